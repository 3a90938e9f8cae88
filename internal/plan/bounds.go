package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/readiness"
)

var (
	boundsAlready      = note("bounds-already", "%s has the bounds %s already.")
	boundsIncomplete   = refusal("bounds-incomplete", "it has no bounds yet, so give both --min and --max.")
	boundsCrossed      = refusal("bounds-crossed", "its minimum, %d, would be above its maximum, %d.")
	scalersUnseen      = refusal("scalers-unseen", "a MachineAutoscaler would undo the write, and those cannot be read.")
	scalerNeedsMaximum = refusal("scaler-needs-maximum", "a MachineAutoscaler's maximum is 1 or more. To stop autoscaling, delete %s yourself.")
	boundsOnScaler     = note("bounds-on-scaler", "%s is patched, since it overwrites the set's annotations.")
	noAutoscalerRuns   = note("no-autoscaler-runs", "Nothing autoscales until there is a ClusterAutoscaler named default.")
	boundsUnread       = risk(RiskCode(readiness.AutoscalingLost), "bounds-unread", "The autoscaler will probably not heed the bounds: %s.")
	replicasOutside    = risk(RiskAutoscaled, "replicas-outside", "It has %s, outside %s, and the autoscaler may leave it there. Scale it too.")
	autoscalingBegins  = risk(RiskAutoscaled, "autoscaling-begins", "The autoscaler may now add machines, and drain and remove idle ones, within %s.")
	autoscalingEnds    = note("autoscaling-ends", "%s is no longer autoscaled.")
)

// Bounds are an autoscaler's least and most replicas. One that is nil stays as it is.
type Bounds struct{ Min, Max *int32 }

// Given reports whether either bound is.
func (b Bounds) Given() bool { return b.Min != nil || b.Max != nil }

func (b Bounds) validate() error {
	if b.Min != nil && b.Max != nil && *b.Min > *b.Max {
		return fmt.Errorf("the minimum, %d, must not be above the maximum, %d", *b.Min, *b.Max)
	}
	return nil
}

// boundsPaths are the fields of the minimum and the maximum.
type boundsPaths struct{ min, max []string }

var (
	scalerBounds = boundsPaths{[]string{"spec", "minReplicas"}, []string{"spec", "maxReplicas"}}
	mapiBounds   = boundsPaths{annotationPath(object.MAPIAutoscalerMin), annotationPath(object.MAPIAutoscalerMax)}
	capiBounds   = boundsPaths{annotationPath(object.CAPIAutoscalerMin), annotationPath(object.CAPIAutoscalerMax)}
	everyBound   = [][]string{scalerBounds.min, scalerBounds.max, mapiBounds.min, mapiBounds.max, capiBounds.min, capiBounds.max}
)

func setsBounds(step Step) bool {
	return slices.ContainsFunc(everyBound, func(path []string) bool {
		_, changed := step.sets(path)
		return changed
	})
}

func changesBounds(writes []pastWrite) bool {
	return slices.ContainsFunc(everyBound, func(path []string) bool { return changesField(writes, path) })
}

// boundsHolder is where bounds last, and are read by the autoscaler.
func boundsHolder(sub subject) (*object.Object, boundsPaths) {
	switch {
	case sub.Side == object.CAPI:
		return sub.CAPI, capiBounds
	case sub.group.Set.Autoscaler != nil:
		return sub.group.Set.Autoscaler, scalerBounds
	default:
		return sub.MAPI, mapiBounds
	}
}

// number reads a bound, from a field or an annotation. It is nil if there is none.
func number(value any) *int32 {
	parsed, err := strconv.ParseInt(fmt.Sprint(value), 10, 32)
	if err != nil {
		return nil
	}
	return new(int32(parsed))
}

// BoundsForm asks for the bounds of some sets, starting from the present ones of the first.
func BoundsForm(s *fleet.Snapshot, targets []Target) []Input {
	least := Input{Label: "Minimum", Flag: "min", Hint: "the fewest machines that the autoscaler leaves", Required: true}
	most := Input{Label: "Maximum", Flag: "max", Hint: "the most machines that the autoscaler makes", Required: true}
	if sub, found := targets[0].find(s); found && sub.Authoritative() != nil {
		holder, paths := boundsHolder(sub)
		if value := number(holder.Field(paths.min...)); value != nil {
			least.Value = fmt.Sprint(*value)
		}
		if value := number(holder.Field(paths.max...)); value != nil {
			most.Value = fmt.Sprint(*value)
		}
	}
	return []Input{least, most}
}

// plan gives each target of a request the bounds. Those of a deployment's set are the deployment's.
func (b Bounds) plan(s *fleet.Snapshot, r Request) *Plan {
	targets := r.Chosen().Holders(s).Named
	p := &Plan{Request: r, Title: "Set the autoscaler's bounds of " + describeTargets(targets), Timeout: repairTimeout}
	if b.Min != nil && b.Max != nil {
		p.Title += " to " + predict.Bounds{Min: fmt.Sprint(*b.Min), Max: fmt.Sprint(*b.Max)}.String()
	}
	for _, t := range targets {
		p.include(planTarget(s, t, b.planTarget))
	}
	p.concludeSwitches()
	return p
}

func (b Bounds) planTarget(s *fleet.Snapshot, sub subject, tp *TargetPlan) {
	tp.add(boundsObstacle(s, sub))
	if tp.Refused() {
		return
	}
	holder, paths := boundsHolder(sub)
	least := cmp.Or(b.Min, number(holder.Field(paths.min...)))
	most := cmp.Or(b.Max, number(holder.Field(paths.max...)))
	switch {
	case least == nil || most == nil:
		tp.Say(boundsIncomplete)
	case *least > *most:
		tp.Say(boundsCrossed, *least, *most)
	case *most == 0 && holder.Role == object.Autoscaler:
		tp.Say(scalerNeedsMaximum, holder.Ref)
	}
	if tp.Refused() {
		return
	}
	wanted := predict.Bounds{Min: fmt.Sprint(*least), Max: fmt.Sprint(*most)}
	step := Step{Purpose: "set the bounds to " + wanted.String(), Object: holder}
	if holder.Role == object.Autoscaler {
		step.change(*least, paths.min...)
		step.change(*most, paths.max...)
	} else {
		step.change(wanted.Min, paths.min...)
		step.change(wanted.Max, paths.max...)
	}
	if len(step.Changes) == 0 {
		tp.Say(boundsAlready, sub.Target, wanted)
		return
	}
	tp.turn(s, sub, step)
}

func boundsObstacle(s *fleet.Snapshot, sub subject) *Remark {
	o := sub.Authoritative()
	switch {
	case sub.Migrating():
		return whyMigrating(sub)
	case !o.FullyDecoded():
		return copyUnreadable.With(sub.Side.Title())
	case o.Deleting():
		return beingDeleted.With()
	case sub.Side == object.MAPI && s.State(object.Autoscaler) != object.Absent && !s.Cluster.Listed(object.Autoscaler, ""):
		return scalersUnseen.With()
	}
	// No count is within a NodePool's bounds, which it writes over any others.
	if override, overridden := predict.ReplicasOverride(o, sub.CAPICluster.Object, -1); overridden {
		return ownerWouldUndo.With(override.Advice())
	}
	return nil
}

// autoscalingAfter predicts the subject's autoscaling once a step has changed its bounds.
func autoscalingAfter(s *fleet.Snapshot, sub subject, step Step) predict.Autoscaling {
	changed := *step.Object
	changed.Annotations = map[string]string{}
	maps.Copy(changed.Annotations, step.Object.Annotations)
	set := join.Set{Pair: *sub.Pair}
	if sub.IsSet() {
		set = *sub.group.Set
	}
	if changed.Role == object.Autoscaler {
		scaler := *changed.Scaler
		if value, changes := step.sets(scalerBounds.min); changes {
			scaler.Min = *cmp.Or(number(value), new(int32))
		}
		if value, changes := step.sets(scalerBounds.max); changes {
			scaler.Max = *cmp.Or(number(value), new(int32))
		}
		changed.Scaler = &scaler
		set.Autoscaler = &changed
		return predict.SetAutoscaling(s.Cluster, &set, sub.Side)
	}
	for _, c := range step.Changes {
		key := c.Path[len(c.Path)-1]
		delete(changed.Annotations, key)
		if value, kept := c.New.(string); kept {
			changed.Annotations[key] = value
		}
	}
	if sub.Side == object.CAPI {
		set.CAPI = &changed
	} else {
		set.MAPI = &changed
	}
	return predict.SetAutoscaling(s.Cluster, &set, sub.Side)
}

func weighBounds(s *fleet.Snapshot, sub subject, step Step, tp *TargetPlan) {
	sc := newScalable(s, sub)
	after := autoscalingAfter(s, sub, step)
	weighManager(step.Object, tp)
	if step.Object.Role == object.Autoscaler {
		tp.Say(boundsOnScaler, step.Object.Ref)
	}
	switch {
	case after.Lost && after.Why != predict.BoundsOfOtherAPI:
		tp.Say(boundsUnread, after.Why)
		return
	case !after.Active:
		tp.Say(autoscalingEnds, sub.Target)
		return
	case !sc.autoscaling().Active:
		tp.Say(autoscalingBegins, after.Bounds)
	}
	least := cmp.Or(number(after.Bounds.Min), new(int32))
	if most := number(after.Bounds.Max); sc.replicas() < *least || most != nil && sc.replicas() > *most {
		tp.Say(replicasOutside, count(sc.replicas(), "replica"), after.Bounds)
	}
	if s.Cluster.OnOpenShift(sub.Shown()) && s.Cluster.ClusterAutoscaler == nil && s.Cluster.Listed(object.ClusterAutoscaler, "") {
		tp.Say(noAutoscalerRuns)
	}
}
