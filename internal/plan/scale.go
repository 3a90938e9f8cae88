package plan

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/predict"
)

const scaleTimeout = 15 * time.Minute

// Scale changes the replicas of sets, deployments and pools, where the change lasts: on the authoritative
// side, and on a set's deployment. Those that grow go before those that shrink.
type Scale struct {
	Selection
	// Replicas are for every target, unless Counts gives each its own.
	Replicas Replicas
	Counts   []Count `json:",omitempty"`
	// EmptyZone works the counts out: zero for the sets of that zone, or for those of them that are named, and
	// as many more in other zones.
	EmptyZone string `json:",omitempty"`
	// History is this cluster's journal, which tells how far the emptying of a zone has come.
	History []journal.Job `json:"-"`
	// Remove are the machines that a scale-down removes first.
	Remove []Target
	// Bounds, if given, are written in place of any replicas.
	Bounds Bounds `json:",omitzero"`
}

// Validate implements Request.
func (r *Scale) Validate() error {
	if r.Bounds.Given() && (r.EmptyZone != "" || len(r.Remove) > 0) {
		return errors.New("--min and --max scale nothing themselves, so they do not go with --empty-zone or --remove")
	}
	chosen := slices.Concat(r.Named, r.Swept)
	if len(chosen) == 0 && r.EmptyZone == "" || slices.ContainsFunc(chosen, func(t Target) bool { return t.Machine }) {
		return errors.New("name one set to scale or several, as machineset/NAME, machinedeployment/NAME or machinepool/NAME")
	}
	for _, t := range chosen {
		if len(r.Counts) > 0 && !slices.ContainsFunc(r.Counts, func(c Count) bool { return c.Target == t }) {
			return fmt.Errorf("%s has no count: write %[1]s=N, or give all the same with --replicas", t)
		}
	}
	return r.Bounds.validate()
}

// Resolve implements Request. A machine that is typed without a namespace is in that of what is scaled.
func (r *Scale) Resolve(index *Index) error {
	if err := r.Selection.Resolve(index); err != nil {
		return err
	}
	r.Counts = slices.Clone(r.Counts)
	for i, c := range r.Counts {
		resolved, err := index.Resolve([]Target{c.Target})
		if err != nil {
			return err
		}
		r.Counts[i].Target = resolved[0]
	}
	victims := slices.Clone(r.Remove)
	for i := range victims {
		if len(r.Named) == 1 {
			victims[i].Namespace = cmp.Or(victims[i].Namespace, r.Named[0].Namespace)
		}
	}
	victims, err := index.Resolve(victims)
	if err != nil {
		return fmt.Errorf("--remove: %w", err)
	}
	for _, victim := range victims {
		if len(r.Named) > 0 && !slices.ContainsFunc(r.Named, func(t Target) bool { return t.Namespace == victim.Namespace }) {
			return fmt.Errorf("--remove: %s is not in the namespace of %s", victim, r.Named[0])
		}
	}
	r.Remove = unique(victims)
	return nil
}

// Form implements Former. Several sets have a line each.
func (r *Scale) Form(s *fleet.Snapshot) []Input {
	var inputs []Input
	for _, t := range r.Named {
		input := Input{Label: "Replicas", Flag: "replicas", Hint: "the number of machines wanted, or a change such as +2 or -1", Required: true}
		sc, err := findScalable(s, t)
		if err == nil {
			input.Hint += fmt.Sprintf(". Now: %s wanted, %d ready", count(sc.replicas(), "replica"), sc.info().Ready)
		}
		if err == nil && len(r.Named) > 1 {
			input.Label = strings.TrimPrefix(path.Join(t.Namespace, t.Name), s.ClusterName()+"-")
			input.Prefix = t.String() + "="
			input.Value = fmt.Sprint(sc.replicas())
		}
		inputs = append(inputs, input)
	}
	return inputs
}

// Toggle implements Chooser.
func (r *Scale) Toggle(c Choice, _ string) error {
	r.Remove = slices.DeleteFunc(slices.Clone(r.Remove), func(t Target) bool { return t.Name == c.ID })
	if !c.Selected {
		r.Remove = append(r.Remove, Target{Machine: true, Namespace: r.Named[0].Namespace, Name: c.ID})
	}
	return nil
}

// Plan implements Request.
func (r Scale) Plan(s *fleet.Snapshot) *Plan {
	if r.Bounds.Given() {
		return r.Bounds.plan(s, &r)
	}
	p := &Plan{Request: &r, Timeout: scaleTimeout}
	if r.EmptyZone != "" {
		r.planZone(s, p)
		return p
	}
	r.settleCounts(s)
	if len(r.Counts) > 1 {
		p.Title = "Scale " + describeTargets(r.targets(s))
		r.planSeveral(s, p)
		return p
	}
	c := r.Counts[0]
	p.Title = "Scale " + c.Target.String()
	if sub, found := holderOf(s, c.Target).find(s); found {
		p.Title = scaleTitle(sub.Target, newScalable(s, sub).replicas(), c.Replicas.Count)
	}
	p.include(planScale(s, c, r.victimsOf(s, c)))
	return p
}

// settleCounts gives each target an absolute count. A change is applied once: planned again after its own
// write, it must not move on.
func (r *Scale) settleCounts(s *fleet.Snapshot) {
	r.Counts = slices.Clone(r.Counts)
	if len(r.Counts) == 0 {
		for _, t := range r.targets(s) {
			r.Counts = append(r.Counts, Count{t, r.Replicas})
		}
	}
	for i, c := range r.Counts {
		if sub, found := holderOf(s, c.Target).find(s); found {
			r.Counts[i].Replicas = Replicas{Count: c.Replicas.From(newScalable(s, sub).replicas())}
		}
	}
}

func planScale(s *fleet.Snapshot, c Count, remove []string) *TargetPlan {
	return planTarget(s, holderOf(s, c.Target), func(s *fleet.Snapshot, sub subject, tp *TargetPlan) {
		(&scaling{scalable: newScalable(s, sub), named: c.Target, wanted: c.Replicas.Count, remove: remove, work: tp}).plan()
	})
}

func scaleTitle(t Target, current, wanted int32) string {
	switch {
	case wanted > current:
		return fmt.Sprintf("Scale %s up, from %d to %d", t, current, wanted)
	case wanted < current:
		return fmt.Sprintf("Scale %s down, from %d to %d", t, current, wanted)
	default:
		return fmt.Sprintf("Scale %s to %d", t, wanted)
	}
}

func scalePurpose(from, to int32) string { return fmt.Sprintf("scale from %d to %d", from, to) }

// scaling plans one change of replicas.
type scaling struct {
	scalable
	// named is what the operator asked to scale, which may be a set of the deployment that is.
	named  Target
	wanted int32
	remove []string
	work   *TargetPlan
}

func (sc *scaling) plan() {
	tp := sc.work
	current := sc.replicas()
	tp.add(sc.refusal())
	if tp.Refused() {
		return
	}
	o := sc.Authoritative()
	request := patchStep(o, scalePurpose(current, sc.wanted), sc.wanted, replicasPath...)
	request.Undo = sc.command("scale", "--replicas", fmt.Sprint(current))
	if len(request.Changes) == 0 && len(sc.remove) == 0 {
		tp.Say(alreadyScaled, sc.Target, count(current, "replica"))
		return
	}

	tp.Change = fmt.Sprintf("%d → %d replicas", current, sc.wanted)
	switch {
	case sc.named != sc.Target:
		tp.Say(ownerScaledInstead, sc.Target, sc.named)
	case sc.Mirror() != nil:
		tp.Say(authoritativePatched, sc.Side.Title(), o.Noun())
	}
	sc.weighSize(current)
	sc.weighOtherWriters()
	if sc.wanted > current {
		sc.explainGrowth()
	} else if preflight := sc.preflight(); preflight.Held() {
		tp.Say(noGrowingBack, preflight.Reason)
	}
	removal := sc.shrink(&request)
	if len(request.Changes) > 0 {
		tp.Steps = append(tp.Steps, request)
		tp.Say(restoreCount, command(request.Undo))
	}
	tp.Waits = sc.waits(removal)
}

func (sc *scaling) refusal() *Remark {
	if sc.wanted < 0 {
		return negativeReplicas.With(sc.wanted, sc.replicas())
	}
	if sc.named != sc.Target && (sc.set == nil || sc.set.ID.Name != sc.named.Name) {
		return notOnlySet.With(sc.named, sc.Target)
	}
	return sc.obstacle(sc.wanted)
}

// weighSize catches a slipped digit.
func (sc *scaling) weighSize(current int32) {
	change := int64(sc.wanted) - int64(current)
	switch {
	case sc.wanted == 0 && current > 0:
		sc.work.Say(scaleToZero)
	case change > 10 && change > int64(current):
		sc.work.Say(largeIncrease, count(change, "machine"), current)
	case -change > 3 && -change > int64(sc.wanted):
		sc.work.Say(largeDecrease, current)
	}
}

func (sc *scaling) weighOtherWriters() {
	tp := sc.work
	if autoscaling := sc.autoscaling(); autoscaling.Active {
		tp.Say(autoscalerMayUndo, autoscaling.Bounds)
	}
	addManagedRisk(sc.Authoritative(), tp)
	if sc.Pending() {
		tp.Say(scaleDuringFlip)
	}
	if why := predict.Halted(sc.Pair); why != "" {
		tp.Say(halted, why)
	}
	if replaceUnderWay(sc.group) {
		tp.Say(stopsReplace, sc.Target)
	}
}

// explainGrowth says what to expect of a scale-up, and why it may make fewer machines than it asks for.
func (sc *scaling) explainGrowth() {
	tp := sc.work
	tp.harmless = true
	if sc.Migration().Actual != "" {
		tp.Say(newMachinesRunBy, sc.Name, sc.set.Set.SideOfNewMachines().Title())
	}
	tp.add(sc.heldByDeletions())
	if preflight := sc.preflight(); preflight.Held() {
		tp.Say(preflightHolds, preflight.Reason, preflight.Remedy())
	}
	sc.explainNewMachines(tp)
}

// heldByDeletions names the machines that are being deleted and keep a set from making others, or is nil.
func (sc scalable) heldByDeletions() *Remark {
	if sc.set == nil {
		return nil
	}
	deleting := predict.TakingUpReplicas(sc.set.Set.Shown(), sc.set.Machines)
	if len(deleting) == 0 {
		return nil
	}
	return deletionsCount.With(list(namesOf(deleting)))
}
