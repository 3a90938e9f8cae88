package actions

import (
	"encoding/json"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
)

// SavedPlan is a plan as JSON, for pipelines and for approval. No list is null, and nothing in it
// changes with a heartbeat or a resourceVersion.
type SavedPlan struct {
	// Action is the command that made the plan.
	Action  string `json:"action"`
	Title   string `json:"title"`
	Summary string `json:"summary"`
	// ClusterUID is that of the cluster's Infrastructure object, or empty if that cannot be seen.
	ClusterUID string `json:"clusterUID"`
	// Request is what the planner was asked. Only a migration has one.
	Request      json.RawMessage `json:"request,omitempty"`
	Refusals     []savedCause    `json:"refusals"`
	Risks        []savedCause    `json:"risks"`
	Skipped      []savedCause    `json:"skipped"`
	Sets         []savedSet      `json:"sets"`
	Order        []string        `json:"order"`
	NodeEffects  []string        `json:"nodeEffects"`
	Irreversible []string        `json:"irreversible"`
	WayBack      []string        `json:"wayBack"`
	LeftOut      []string        `json:"leftOut"`
	Notes        []string        `json:"notes"`
	Checks       []string        `json:"checks"`
	Unchecked    []string        `json:"unchecked"`
	// Targets are those that the plan has work for, in order.
	Targets []Target    `json:"targets"`
	Steps   []savedStep `json:"steps"`
}

type savedCause struct {
	Code    RiskCode `json:"code,omitempty"`
	Message string   `json:"message"`
	Targets []Target `json:"targets"`
}

type savedSet struct {
	// Set is empty for the machines that have none.
	Set      string     `json:"set"`
	Changes  []string   `json:"changes"`
	Machines []Target   `json:"machines"`
	Writes   int        `json:"writes"`
	Skipped  int        `json:"skipped"`
	Risks    []RiskCode `json:"risks"`
}

type savedStep struct {
	Target  Target     `json:"target"`
	Purpose string     `json:"purpose"`
	Object  object.Ref `json:"object"`
	// UID is empty for an object that the step creates.
	UID     string           `json:"uid"`
	Patch   any              `json:"patch"`
	Changes []journal.Change `json:"changes"`
}

// Save returns the plan, which was made from s, as it is written to a file.
func (p *Plan) Save(s *fleet.Snapshot) SavedPlan {
	saved := SavedPlan{
		Action:       p.action,
		Title:        p.Title,
		Summary:      p.Summary,
		ClusterUID:   clusterUID(s),
		Refusals:     saveCauses(p.RefusalGroups()),
		Risks:        saveCauses(p.RiskGroups()),
		Skipped:      saveCauses(p.SkippedGroups()),
		Sets:         []savedSet{},
		Order:        listOf(p.Order),
		NodeEffects:  listOf(p.NodeEffects),
		Irreversible: listOf(p.Irreversible),
		WayBack:      listOf(p.WayBack),
		LeftOut:      listOf(p.LeftOut),
		Notes:        listOf(p.Notes),
		Checks:       listOf(p.Checks),
		Unchecked:    listOf(p.Unchecked),
		Targets:      listOf(p.targets()),
		Steps:        []savedStep{},
	}
	if p.request != nil {
		saved.Request = marshal(p.request)
	}
	for _, row := range p.Sets() {
		saved.Sets = append(saved.Sets, saveSet(row))
	}
	for _, pt := range p.parts {
		for _, step := range pt.steps {
			saved.Steps = append(saved.Steps, saveStep(pt.target, step))
		}
	}
	return saved
}

func clusterUID(s *fleet.Snapshot) string {
	if s.Cluster.Infrastructure == nil {
		return ""
	}
	return s.Cluster.Infrastructure.UID
}

func saveCauses(causes []Cause) []savedCause {
	saved := make([]savedCause, len(causes))
	for i, c := range causes {
		saved[i] = savedCause{Code: c.Code, Message: c.Message, Targets: listOf(c.Targets)}
	}
	return saved
}

func saveSet(row *SetRow) savedSet {
	saved := savedSet{
		Changes:  listOf(row.Changes),
		Machines: listOf(row.Machines),
		Writes:   row.Writes,
		Skipped:  row.Skipped,
		Risks:    listOf(row.Risks),
	}
	if row.Set != (Target{}) {
		saved.Set = row.Set.String()
	}
	return saved
}

func saveStep(t Target, step Step) savedStep {
	var patch any
	_ = json.Unmarshal([]byte(step.Patch()), &patch) // Decoded, as it is when it is read from a file.
	return savedStep{
		Target:  t,
		Purpose: step.Purpose,
		Object:  step.object.Ref,
		UID:     step.object.UID,
		Patch:   patch,
		Changes: listOf(step.changes),
	}
}

// listOf keeps an empty list from being null in JSON.
func listOf[T any](list []T) []T { return append([]T{}, list...) }
