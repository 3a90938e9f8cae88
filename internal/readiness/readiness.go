// Package readiness says what a flip would do to each set and machine, before it is requested.
// It needs no migration state, so it also works while the feature gate is off.
package readiness

import (
	"cmp"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// Verdict is the answer for one set or machine.
type Verdict string

// The verdicts. Done is already on the side asked for.
const (
	Ready   Verdict = "ready"
	Risky   Verdict = "risky"
	Blocked Verdict = "blocked"
	Done    Verdict = "done"
)

// Reason is one thing that blocks a flip or makes it risky. Its Code is stable.
type Reason struct {
	Code    Code   `json:"code"`
	Field   string `json:"field"`
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
}

// Item is the verdict on one set or machine.
type Item struct {
	Object  object.Ref `json:"object"`
	Verdict Verdict    `json:"verdict"`
	Reasons []Reason   `json:"reasons"`
}

// Report covers a whole fleet.
type Report struct {
	To object.Side
	// Cluster holds the hazards that would otherwise be repeated on every item.
	Cluster []Reason
	Items   []Item
}

// Assess judges every set and machine for a flip to one side.
func Assess(s *fleet.Snapshot, to object.Side) Report {
	report := Report{To: to, Cluster: ClusterWide(s, to), Items: []Item{}}
	for g := range s.Groups.All() {
		if g.SetPair() != nil {
			report.Items = append(report.Items, OfSet(s, g, to))
		}
		for _, m := range g.Machines {
			report.Items = append(report.Items, OfMachine(s, g, m, to))
		}
	}
	return report
}

// ClusterWide lists the hazards that concern every flip to one side.
func ClusterWide(s *fleet.Snapshot, to object.Side) []Reason {
	reasons := []Reason{}
	c, info := s.Cluster, s.Cluster.Info()
	if c.PredatesMigration() {
		reasons = append(reasons, Reason{
			Code: OldRelease, Field: "status.desired.version", Remedy: "Upgrade to 4.19 or later, and run this again there.",
			Message: "OpenShift " + info.Version + " has no migration controller. The verdicts are for the newest release.",
		})
	}
	if s.Totals.Mirrored == 0 && !info.MigrationGate && s.Totals.Sets+s.Totals.Machines > s.Totals.SetsOnCAPI+s.Totals.MachinesOnCAPI {
		gate := "The MachineAPIMigration feature gate is off, so"
		if c.FeatureGate == nil {
			gate = "Nothing has migration state, so the MachineAPIMigration feature gate is probably off, and"
		}
		reasons = append(reasons, Reason{
			Code: GateOff, Field: "spec.featureSet", Message: gate + " nothing can be flipped yet. The verdicts say what would happen with it on.",
			Remedy: "The gate comes with the TechPreviewNoUpgrade feature set, which cannot be undone and blocks minor upgrades.",
		})
	}
	if to == object.CAPI && !c.Drains {
		reasons = append(reasons, Reason{Code: DrainSkipped, Field: "metadata.labels[" + object.CAPIControlPlaneLabel + "]", Message: drift.DrainHazard, Remedy: drift.DrainRemedy})
	}
	if info.Paused {
		reasons = append(reasons, Reason{Code: ClusterPaused, Field: "spec.paused", Message: "The CAPI Cluster is paused, so Cluster API runs nothing that is handed to it.", Remedy: "Clear spec.paused on the Cluster."})
	}
	needed := []object.Role{object.MAPISet, object.MAPIMachine, object.Node, object.Infrastructure, object.ClusterVersion}
	if s.Totals.Mirrored > 0 {
		needed = append(needed, object.CAPISet, object.CAPIMachine, object.InfraTemplate, object.InfraMachine)
	}
	var unseen []string
	for _, h := range s.Unseen() {
		if slices.Contains(needed, h.Kind.Role) {
			unseen = append(unseen, h.Kind.String())
		}
	}
	if len(unseen) > 0 {
		reasons = append(reasons, Reason{Code: Unseen, Message: "The verdicts were reached without a full list of " + text.List(unseen) + ".", Remedy: "Collect these, or get permission to read them, for a complete answer."})
	}
	return reasons
}

// Count is how many sets and machines have the verdict.
func (r Report) Count(v Verdict) (sets, machines int) {
	return count(slices.DeleteFunc(slices.Clone(r.Items), func(item Item) bool { return item.Verdict != v }))
}

func count(items []Item) (sets, machines int) {
	for _, item := range items {
		if item.Object.Kind == "MachineSet" {
			sets++
		}
	}
	return sets, len(items) - sets
}

// Cause gathers the items that share a reason's code, or that are plainly ready or done.
type Cause struct {
	Verdict Verdict
	// Title reads like "14 sets blocked by taints".
	Title string
	// Cases split the items by the reason's exact words.
	Cases []Case
}

// Case is one reason with the objects that have it. The reason is zero for ready and done objects.
type Case struct {
	Reason  Reason
	Objects []object.Ref
}

// Causes groups the report: what blocks, what is risky, then what is ready and done.
func (r Report) Causes() []Cause {
	var causes []Cause
	add := func(v Verdict, predicate string, reasonsOf func(Item) []Reason) {
		cause := Cause{Verdict: v}
		var items []Item
		cases := map[Reason]int{}
		for _, item := range r.Items {
			if item.Verdict != v {
				continue
			}
			reasons := reasonsOf(item)
			if len(reasons) > 0 {
				items = append(items, item)
			}
			for _, reason := range reasons {
				if _, known := cases[reason]; !known {
					cases[reason], cause.Cases = len(cause.Cases), append(cause.Cases, Case{Reason: reason})
				}
				c := &cause.Cases[cases[reason]]
				c.Objects = append(c.Objects, item.Object)
			}
		}
		if len(items) > 0 {
			cause.Title = Subjects(count(items)) + " " + predicate
			causes = append(causes, cause)
		}
	}
	for _, c := range Codes {
		add(c.Verdict, map[Verdict]string{Blocked: "blocked by ", Risky: "at risk from "}[c.Verdict]+c.cause, func(item Item) []Reason {
			return slices.DeleteFunc(slices.Clone(item.Reasons), func(r Reason) bool { return r.Code != c.Name })
		})
	}
	plain := func(Item) []Reason { return []Reason{{}} }
	add(Ready, "ready", plain)
	add(Done, "already on "+r.To.Title(), plain)
	return causes
}

// Subjects words a count of sets and machines.
func Subjects(sets, machines int) string {
	var parts []string
	if sets > 0 {
		parts = append(parts, text.Count(sets, "set"))
	}
	if machines > 0 {
		parts = append(parts, text.Count(machines, "machine"))
	}
	return cmp.Or(strings.Join(parts, " and "), "nothing")
}
