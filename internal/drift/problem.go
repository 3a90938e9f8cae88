package drift

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/text"
)

// Problem is the findings that have one cause: one rule, one remedy, and the same words from the
// controller or the cloud.
type Problem struct {
	// ID stays the same while the cause lasts, whichever objects show it and however it is worded.
	// Problems that differ only in their advice share it.
	ID string
	// Key tells the problem from all others in one list.
	Key string
	// Findings are never empty, and keep the order in which they were given.
	Findings []*Finding
}

// Problems groups findings by cause, worst first: by rank, then what concerns the whole cluster,
// then what has spread furthest.
func Problems(findings []*Finding) []*Problem {
	var problems []*Problem
	bySignature := map[signature]*Problem{}
	for _, f := range findings {
		s := f.signature()
		p := bySignature[s]
		if p == nil {
			p = &Problem{ID: s.causeID, Key: s.causeID + s.many + s.message + s.remedy}
			bySignature[s] = p
			problems = append(problems, p)
		}
		p.Findings = append(p.Findings, f)
	}
	clusterWideFirst := func(p *Problem) int {
		if p.First().Group.Kind == join.ClusterWide {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(problems, func(a, b *Problem) int {
		return cmp.Or(
			WorstFirst(a.First(), b.First()),
			cmp.Compare(clusterWideFirst(a), clusterWideFirst(b)),
			cmp.Compare(len(b.Findings), len(a.Findings)),
		)
	})
	return problems
}

// First is the finding that speaks for the rest.
func (p *Problem) First() *Finding { return p.Findings[0] }

// Severity is that of every finding.
func (p *Problem) Severity() Severity { return p.First().Severity }

// Repairable reports whether a repair clears every finding without further choices.
func (p *Problem) Repairable() bool { return p.First().Repairable() }

// Title says in one line what is wrong with how many: "40 Nodes are unreachable".
// With a single finding, it names the object.
func (p *Problem) Title() string {
	first := p.First()
	switch {
	case len(p.Findings) == 1:
		return first.Object.String()
	case first.Rule == metadataDrift.Name:
		return p.keysTitle()
	default:
		return strings.Replace(first.many, "%s", p.subjects(p.Findings), 1) + p.inCommon()
	}
}

// inCommon names the zone or the template that the machines of several sets share, which may well be the cause.
func (p *Problem) inCommon() string {
	all := func(value func(*Finding) string) bool {
		return value(p.First()) != "" && !slices.ContainsFunc(p.Findings, func(f *Finding) bool { return value(f) != value(p.First()) })
	}
	switch {
	case len(p.Sets()) < 2:
		return ""
	case all(func(f *Finding) string { return f.template }):
		return ", all from the template " + p.First().template
	case all(func(f *Finding) string { return f.zone }):
		return ", all in " + p.First().zone
	default:
		return ""
	}
}

// Message explains the cause, below the title. If it is about the first of several findings alone, example is set.
func (p *Problem) Message() (message string, example bool) {
	first := p.First()
	switch {
	case len(p.Findings) == 1:
		return first.messageBelowName(), false
	case first.sharedMessage == "":
		return first.Message, true
	default:
		return first.sharedMessage, false
	}
}

// messageBelowName does not repeat the object's name: "This Node must drain". Only the opening
// clause changes, so what a controller said stays as it was.
func (f *Finding) messageBelowName() string {
	nouns := []string{f.Object.Noun() + " ", f.Object.Kind + " ", "Master ", "Pool "}
	// A template may be named after its set, so only a set or a machine goes by its name alone.
	if role := f.Object.Key().Role; role.IsSet() || role.IsMachine() {
		nouns = append(nouns, "")
	}
	clause, _, _ := strings.Cut(f.Message, ": ")
	words := " " + withoutPunctuation.Replace(clause+" ")
	for _, noun := range nouns {
		named := noun + f.Object.Name
		at := strings.Index(words, " "+named+" ")
		if at >= 0 {
			return text.Capital(f.Message[:at] + "this " + f.subjectNoun() + f.Message[at+len(named):])
		}
	}
	return f.Message
}

// withoutPunctuation keeps each word in its place.
var withoutPunctuation = strings.NewReplacer(", ", "  ", ". ", "  ")

// Remedy is what to do about all the findings.
func (p *Problem) Remedy() string {
	if len(p.Findings) == 1 {
		return p.First().Remedy
	}
	return cmp.Or(p.First().sharedRemedy, p.First().Remedy)
}

// Began is when the oldest of the findings arose, or zero if no object tells.
func (p *Problem) Began() time.Time {
	var began time.Time
	for _, f := range p.Findings {
		if began.IsZero() || !f.Began.IsZero() && f.Began.Before(began) {
			began = f.Began
		}
	}
	return began
}

// Case is the findings of a problem that are alike in detail too, such as those about one label or one zone.
type Case struct {
	// Detail may be empty.
	Detail   string
	Findings []*Finding
}

// Cases splits the problem by its findings' details.
func (p *Problem) Cases() []Case {
	var cases []Case
	index := map[string]int{}
	for _, f := range p.Findings {
		i, known := index[f.detail]
		if !known {
			i = len(cases)
			index[f.detail] = i
			cases = append(cases, Case{Detail: f.detail})
		}
		cases[i].Findings = append(cases[i].Findings, f)
	}
	return cases
}

// Keys lists the labels, annotations or taints concerned.
func (p *Problem) Keys() []string {
	return distinct(p.Findings, func(f *Finding) string { return f.Key })
}

// Sets lists the sets in which the problem shows.
func (p *Problem) Sets() []join.ID {
	return distinct(p.Findings, func(f *Finding) join.ID {
		if f.Group.Kind != join.OfSet {
			return join.ID{}
		}
		return f.Group.Set()
	})
}

// Machines lists the machines whose rows carry the findings.
func (p *Problem) Machines() []join.ID { return distinct(p.Findings, (*Finding).machineID) }

// subjects counts what the findings are about: "3 machines".
func (p *Problem) subjects(findings []*Finding) string {
	return text.Count(len(distinct(findings, (*Finding).Subject)), p.First().subjectNoun())
}

// distinct lists the values that are not zero, once each and in order.
func distinct[T comparable](findings []*Finding, value func(*Finding) T) []T {
	var values []T
	var zero T
	seen := map[T]bool{zero: true}
	for _, f := range findings {
		if v := value(f); !seen[v] {
			seen[v] = true
			values = append(values, v)
		}
	}
	return values
}

// Subjects lists what the case's findings are about, once each.
func (c Case) Subjects() []Subject { return distinct(c.Findings, (*Finding).Subject) }

// Subject is what a report counts and names for a finding.
type Subject struct{ Namespace, Name string }

// Subject is the finding's object, except that a key's drift is its machine's at whichever level it shows.
func (f *Finding) Subject() Subject {
	if f.Rule == metadataDrift.Name && f.Machine != "" {
		return Subject{Namespace: f.Group.Namespace, Name: f.Machine}
	}
	return Subject{Namespace: f.Object.Namespace, Name: f.Object.Name}
}

func (f *Finding) subjectNoun() string {
	role := f.Object.Key().Role
	switch {
	case role.IsMachine(), f.Rule == metadataDrift.Name && f.Machine != "":
		return "machine"
	case role.IsSet():
		return "set"
	default:
		return f.Object.Kind
	}
}

func (f *Finding) machineID() join.ID {
	if f.Machine == "" {
		return join.ID{}
	}
	return join.ID{Namespace: f.Group.Namespace, Name: f.Machine}
}
