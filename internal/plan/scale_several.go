package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// Count is the replicas that one target is to have.
type Count struct {
	Target   Target   `json:"target"`
	Replicas Replicas `json:"replicas"`
}

// ParseCount reads TARGET=N, where N may be a change.
func ParseCount(typed string) (Count, error) {
	target, replicas, _ := strings.Cut(typed, "=")
	targets, err := ParseTargets([]string{target})
	if err != nil {
		return Count{}, err
	}
	c := Count{Target: targets[0]}
	err = c.Replicas.Set(replicas)
	return c, err
}

// planSeveral plans the sets that grow, and then those that shrink. Each count is absolute.
func (r *Scale) planSeveral(s *fleet.Snapshot, p *Plan) {
	var growing, shrinking []*TargetPlan
	var grown []Wait
	added, removed := 0, 0
	planned := map[Target]int32{}
	for _, c := range r.Counts {
		target := holderOf(s, c.Target)
		if earlier, again := planned[target]; again {
			if earlier != c.Replicas.Count {
				p.add(scaledTwice.With(earlier, c.Replicas.Count).on(target))
			}
			continue
		}
		planned[target] = c.Replicas.Count
		tp := planScale(s, c, r.victimsOf(s, c))
		tp.Choices = nil
		for i, wait := range tp.Waits {
			tp.Waits[i].Until = about{wait.Until, target}
		}
		sc, err := findScalable(s, target)
		switch {
		case err != nil || tp.Refused():
			p.include(tp)
		case tp.Empty():
			p.include(tp)
			grown = append(grown, Wait{Until: stillLaunching(sc), Policy: WaitRequired})
		case c.Replicas.Count > sc.replicas():
			added += int(c.Replicas.Count - sc.replicas())
			growing = append(growing, tp)
			grown = append(grown, Wait{Until: newServing(sc, c.Replicas.Count), Policy: WaitRequired})
		default:
			removed += int(sc.replicas() - c.Replicas.Count)
			shrinking = append(shrinking, tp)
		}
	}
	launchTogether(growing)
	for _, tp := range shrinking {
		if len(tp.Steps) > 0 {
			tp.Steps[0].After = slices.Concat(grown, tp.Steps[0].After)
		}
	}
	for _, tp := range slices.Concat(growing, shrinking) {
		tp.sections[WayBack] = nil
		p.include(tp)
	}
	if p.Empty() {
		return
	}
	p.inTurn = len(shrinking) > 0 && len(planned) > 1
	if len(growing) > 0 && len(shrinking) > 0 {
		p.Say(growsFirst)
	}
	if len(shrinking) > 1 {
		p.Say(shrinksInTurn)
	}
	p.Say(restoreCounts)
	p.Summary = fmt.Sprintf("%s to add, %d to remove.", count(added, "machine"), removed)
}

// about tells one target's condition from the others'.
type about struct {
	Condition
	target Target
}

func (c about) String() string { return c.target.Name + ": " + c.Condition.String() }

// launchTogether puts off every wait until the last write.
func launchTogether(work []*TargetPlan) {
	var waits []Wait
	for _, tp := range work {
		waits = append(waits, tp.Waits...)
		tp.Waits = nil
	}
	if len(work) > 0 {
		work[len(work)-1].Waits = waits
	}
}

// victimsOf names the chosen machines that a target has. The first also gets those that none has, and refuses them.
func (r *Scale) victimsOf(s *fleet.Snapshot, c Count) []string {
	has := func(c Count, victim Target) bool {
		return slices.Contains(withDescendants(s, []Target{holderOf(s, c.Target)}), victim)
	}
	var names []string
	for _, victim := range r.Remove {
		stray := !slices.ContainsFunc(r.Counts, func(other Count) bool { return has(other, victim) })
		if has(c, victim) || stray && c == r.Counts[0] {
			names = append(names, victim.Name)
		}
	}
	slices.Sort(names)
	return names
}

// serving holds once the machines that a scale-up adds can take pods.
type serving struct {
	scaleGoal
	ref object.Ref
	// known are the machines from before, and wanted is how many must be in service.
	known  sets.Set[string]
	wanted int
}

func newServing(sc scalable, replicas int32) serving {
	return serving{scaleGoal{sc.Target, replicas}, sc.Shown().Ref, sets.New(namesOf(sc.machines())...), sc.inService() + int(replicas-sc.replicas())}
}

// stillLaunching is for a set that has its count already, as when a plan is made again after its scale-up. Only
// a Node that joined long ago may stay out of service.
func stillLaunching(sc scalable) serving {
	c := newServing(sc, sc.replicas())
	c.known = nil
	c.wanted = int(sc.replicas())
	for _, m := range sc.counted() {
		if !takesPods(m) && m.NodeName() != "" && sc.snapshot.Now().Sub(m.Shown().Created) > time.Hour {
			c.wanted--
		}
	}
	return c
}

func takesPods(m *join.Machine) bool { return nodeReady(m) && unschedulable(m) == "" }

// inService counts the machines that can take pods.
func (sc scalable) inService() int {
	if !sc.seesMachines() || sc.OwnerKind == MachinePool {
		return int(sc.info().Ready)
	}
	return len(slices.DeleteFunc(sc.counted(), func(m *join.Machine) bool { return !takesPods(m) }))
}

func (c serving) String() string { return "the new Nodes of " + c.target.String() + " are Ready" }

func (c serving) commands() []string {
	if c.replicas == 0 {
		return nil // A status leaves out a count of zero.
	}
	return []string{ocWaitField(c.ref, strconv.Itoa(int(c.replicas)), "status", "readyReplicas")}
}

func (c serving) Check(s *fleet.Snapshot) (string, error) {
	now, err := c.find(s)
	if err != nil {
		return "", err
	}
	wanted := min(c.wanted, int(c.replicas))
	if now.inService() >= wanted {
		return "", nil
	}
	waiting := []string{fmt.Sprintf("%s: %d of %d in service", c.target, now.inService(), wanted)}
	for _, m := range join.Living(now.machines()) {
		if !c.known.Has(m.Name) && launchFailed(now, m) {
			return "", launchError(now, m)
		}
		if !takesPods(m) {
			waiting = append(waiting, describeProgress(now, m))
		}
	}
	return text.List(waiting), nil
}
