package actions

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// Migration returns what the saved plan's planner was asked, or why the plan cannot be run.
func (saved SavedPlan) Migration() (MigrateOptions, error) {
	var options MigrateOptions
	switch {
	case saved.Action != "migrate":
		return options, fmt.Errorf("it is a plan of %s, and only one of migrate can be run from a file", saved.Action)
	case len(saved.Request) == 0:
		return options, errors.New("its request is missing")
	}
	if err := json.Unmarshal(saved.Request, &options); err != nil {
		return options, fmt.Errorf("its request is damaged: %w", err)
	}
	return options, nil
}

// Replan plans the saved migration again, and refuses it unless it comes out the same. Nothing in
// the file is sent to the cluster: it only has to equal what the planner would send now.
func (saved SavedPlan) Replan(s *fleet.Snapshot) (*Plan, error) {
	options, err := saved.Migration()
	if err != nil {
		return nil, err
	}
	refused := func(why ...string) *Plan { return &Plan{Title: saved.Title, action: saved.Action, Refusals: why} }
	if len(saved.Refusals) > 0 {
		return refused("the plan was refused when it was made: " + saved.Refusals[0].Message), nil
	}
	if !saved.isFor(s) {
		return refused("the plan was made for another cluster: the UIDs in it are not those of this one."), nil
	}
	plan := PlanMigration(s, options)
	differences := saved.differences(plan.Save(s))
	if len(differences) == 0 {
		return plan, nil
	}
	plan = refused()
	for _, d := range differences {
		pt := &part{target: d.target, refusals: []string{"the plan would now differ: " + d.how}}
		if d.target != (Target{}) {
			pt.refusals[0] = d.target.String() + ": " + pt.refusals[0]
		}
		plan.add(pt)
	}
	return plan, nil
}

// isFor tells the cluster by its Infrastructure object or, if that cannot be seen, by the objects to be written.
func (saved SavedPlan) isFor(s *fleet.Snapshot) bool {
	if here := clusterUID(s); here != "" && saved.ClusterUID != "" {
		return here == saved.ClusterUID
	}
	return len(saved.Steps) == 0 || slices.ContainsFunc(saved.Steps, func(step savedStep) bool {
		sub, found := step.Target.find(s)
		return found && slices.ContainsFunc(sub.Both(), func(o *object.Object) bool { return o.UID == step.UID })
	})
}

// difference is one way in which a plan is not the one that was approved.
type difference struct {
	// target is zero if it is about the whole plan.
	target Target
	how    string
}

// differences says how a fresh plan departs from the saved one. It gives each target one cause,
// and leaves out the changes that only follow from those.
func (saved SavedPlan) differences(now SavedPlan) []difference {
	before := saved.byTarget()
	after := now.byTarget()
	var found []difference
	for _, t := range unique(slices.Concat(saved.mentioned(), now.mentioned())) {
		if how := before[t].differenceTo(after[t]); how != "" {
			found = append(found, difference{t, how})
		}
	}
	if len(found) > 0 {
		return found
	}
	for _, c := range now.Refusals {
		found = append(found, difference{how: c.Message})
	}
	if !slices.Equal(saved.Targets, now.Targets) {
		found = append(found, difference{how: orderDifference(saved.Targets, now.Targets)})
	}
	found = append(found, sentenceDifferences("of Nodes", saved.NodeEffects, now.NodeEffects)...)
	return append(found, sentenceDifferences("is irreversible", saved.Irreversible, now.Irreversible)...)
}

func orderDifference(before, after []Target) string {
	for i := range min(len(before), len(after)) {
		if before[i] != after[i] {
			return fmt.Sprintf("the order has %s in place %d, not %s.", after[i], i+1, before[i])
		}
	}
	return "the order has another length."
}

func sentenceDifferences(topic string, before, after []string) []difference {
	var found []difference
	for _, sentence := range sets.List(sets.New(after...).Delete(before...)) {
		found = append(found, difference{how: "it adds to what it says " + topic + ": " + sentence})
	}
	for _, sentence := range sets.List(sets.New(before...).Delete(after...)) {
		found = append(found, difference{how: "it drops from what it says " + topic + ": " + sentence})
	}
	return found
}

// mentioned lists the targets that a plan works on or passes over, and the zero one for the plan itself.
func (saved SavedPlan) mentioned() []Target {
	targets := append(slices.Clone(saved.Targets), Target{})
	for _, step := range saved.Steps {
		targets = append(targets, step.Target)
	}
	for _, c := range slices.Concat(saved.Skipped, saved.Refusals) {
		targets = append(targets, c.Targets...)
	}
	return targets
}

// savedWork is what a saved plan holds for one target.
type savedWork struct {
	planned bool
	// blocked is why the target is skipped or refused.
	blocked string
	uids    []string
	// writes are each an object and its patch.
	writes []string
	// risks are each a code and its message.
	risks []string
}

func (saved SavedPlan) byTarget() map[Target]savedWork {
	work := map[Target]savedWork{}
	update := func(t Target, change func(*savedWork)) {
		w := work[t]
		change(&w)
		work[t] = w
	}
	for _, t := range saved.Targets {
		update(t, func(w *savedWork) { w.planned = true })
	}
	for _, step := range saved.Steps {
		update(step.Target, func(w *savedWork) {
			w.uids = append(w.uids, step.UID)
			w.writes = append(w.writes, fmt.Sprintf("%s on the %s", marshal(step.Patch), step.Object.Noun()))
		})
	}
	for _, c := range slices.Concat(saved.Skipped, saved.Refusals) {
		for _, t := range c.Targets {
			update(t, func(w *savedWork) { w.blocked = c.Message })
		}
	}
	for _, c := range saved.Risks {
		targets := c.Targets
		if len(targets) == 0 {
			targets = []Target{{}}
		}
		// Other jobs come and go, and are looked for when the plan is shown.
		if c.Code == riskOtherJob {
			continue
		}
		for _, t := range targets {
			update(t, func(w *savedWork) { w.risks = append(w.risks, string(c.Code)+": "+c.Message) })
		}
	}
	return work
}

func (before savedWork) differenceTo(after savedWork) string {
	newRisks := sets.List(sets.New(after.risks...).Delete(before.risks...))
	goneRisks := sets.List(sets.New(before.risks...).Delete(after.risks...))
	switch {
	case before.blocked == "" && after.blocked != "":
		return "now blocked: " + after.blocked
	case before.planned && !after.planned:
		return "no longer to be moved: moved, deleted or left out since."
	case !before.planned && after.planned:
		return "now to be moved, which was not approved."
	case before.blocked != "" && after.blocked == "":
		return "no longer skipped."
	case !slices.Equal(before.writes, after.writes):
		return fmt.Sprintf("the writes are now %s, not %s.", spellWrites(after.writes), spellWrites(before.writes))
	case !slices.Equal(before.uids, after.uids):
		return "deleted and created again."
	case len(newRisks) > 0:
		return "a new risk, " + newRisks[0]
	case len(goneRisks) > 0:
		return "no longer the risk " + goneRisks[0]
	}
	return ""
}

func spellWrites(writes []string) string { return cmp.Or(text.List(writes), "none") }
