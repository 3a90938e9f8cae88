package actions

import "strings"

// Cause is one risk or refusal, with every target that it is about.
type Cause struct {
	// Code is empty for a refusal.
	Code    RiskCode
	Message string
	// Targets is empty if it is about the whole plan.
	Targets []Target
}

// RefusalGroups returns Refusals with each cause said once.
func (p *Plan) RefusalGroups() []Cause { return p.groupRefusals(p.Refusals) }

// SkippedGroups returns Skipped with each cause said once.
func (p *Plan) SkippedGroups() []Cause { return p.groupRefusals(p.Skipped) }

// attribute remembers which target a part's refusals are about.
func (p *Plan) attribute(pt *part) {
	if p.refused == nil {
		p.refused = map[string]Target{}
	}
	for _, refusal := range pt.refusals {
		p.refused[refusal] = pt.target
	}
}

func (p *Plan) groupRefusals(refusals []string) []Cause {
	entries := make([]Risk, len(refusals))
	for i, refusal := range refusals {
		t := p.refused[refusal]
		entries[i] = Risk{Target: t, Message: strings.TrimPrefix(refusal, t.String()+": ")}
	}
	return groupByCause(entries)
}

// groupByCause gathers the entries that share a code and a message, in order of first appearance.
func groupByCause(entries []Risk) []Cause {
	var causes []Cause
	index := map[Risk]int{}
	for _, entry := range entries {
		key := Risk{Code: entry.Code, Message: entry.Message}
		i, known := index[key]
		if !known {
			i = len(causes)
			index[key] = i
			causes = append(causes, Cause{Code: entry.Code, Message: entry.Message})
		}
		if entry.Target != (Target{}) {
			causes[i].Targets = append(causes[i].Targets, entry.Target)
		}
	}
	return causes
}
