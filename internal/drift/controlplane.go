package drift

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

var controlPlaneDegraded = register(Rule{
	Name: "control-plane-degraded", Family: OwnerFamily, Severity: Error, Grace: FlipGrace,
	Fires: "A ControlPlaneMachineSet is Degraded, or an index has no machine, or two for an hour (a `warning` if inactive). A hosted or " +
		"managed control plane went down.",
	Quiet: "An index that is being replaced.",
	many:  "%s are degraded",
})

// replacement is how long two masters may share an index while etcd moves its member.
const replacement = time.Hour

// controlPlaneSet checks a ControlPlaneMachineSet against its machines.
func (r *report) controlPlaneSet(g *join.Group) {
	o := g.Object
	if !o.FullyDecoded() || o.Status == nil {
		return
	}
	f := controlPlaneDegraded.on(o, "control plane degraded")
	if o.Controller.Inactive {
		f.Severity = Warning
	}
	f.at("spec.replicas", fmt.Sprint(o.Controller.Desired()), strconv.Itoa(len(g.Machines)))
	f.advise("Check etcd's quorum before you create or delete any master.", ocDescribe(o),
		text.Command("oc", "describe", "clusteroperators.config.openshift.io/etcd"))

	byIndex := mastersByIndex(g.Machines)
	doubled := doubledIndex(byIndex)
	degraded := inConditions(o, func(c object.Condition) bool { return c.Type != "Available" || r.allWell(g.Machines) })
	switch {
	case byIndex != nil && len(byIndex) < int(o.Controller.Desired()) && r.Listed(object.MAPIMachine, ""):
		f.Summary = "master missing"
		f.Message = fmt.Sprintf("The control plane has machines in %d of its %d indexes%s, so it has less room to lose a master.",
			len(byIndex), o.Controller.Desired(), describeGap(byIndex))
	case doubled != nil:
		f.Summary = "master half replaced"
		f.Message = fmt.Sprintf("Two masters share an index, so a replacement has not finished: %s and %s.", doubled[0].Name, doubled[1].Name)
		f.relate(doubled[0].Shown(), doubled[1].Shown())
		if !degraded.Found() {
			f.NotBefore = after(lastActivity(doubled[0].Shown(), doubled[1].Shown()), replacement)
		}
	case degraded.Found():
		f.atDiagnosis(degraded)
		f.Message = fmt.Sprintf("ControlPlaneMachineSet %s is degraded, and may not replace a master.", o.Name)
	default:
		r.stalledControlPlane(g)
		return
	}
	f.Since = degraded.Since
	if cause := o.Condition("Degraded"); cause.True() {
		degraded = inCondition(o, "status.conditions", cause)
	}
	f.quote(degraded)
	r.add(f)
}

// wentDown reports whether a Cluster API control plane has been initialized, and is not available now.
func wentDown(o *object.Object) bool {
	initialized := o.Field("status", "initialized") == true || o.Field("status", "initialization", "controlPlaneInitialized") == true
	if available := o.Condition("Available"); available.Type != "" {
		return initialized && available.False()
	}
	// A managed service's own conditions say more, and some are not ready all through an update.
	return initialized && len(o.Conditions) == 0 && o.Field("status", "ready") == false
}

// controlPlaneDown reports a control plane that has no Machines to show why it is down.
func (r *report) controlPlaneDown(o *object.Object) {
	f := controlPlaneDegraded.on(o, "API server down")
	f.Cause = ControllerError
	f.at("status.ready", "true", "false")
	f.Since = lastWrite(o)
	f.Message = fmt.Sprintf("The API server of Cluster %s is down, so no Node can join or be drained: %s %s is not available.", o.ClusterName(), o.Kind, o.Name)
	if available := o.Condition("Available"); available.False() {
		d := inCondition(o, "status.conditions", available)
		f.atDiagnosis(d)
		f.Since = available.Since
		f.quote(d)
	}
	f.advise("Look at its API server's and etcd's pods, or at its page at the provider. Scale or replace nothing until it is back.", ocDescribe(o))
	r.add(f)
}

// stalledControlPlane reports a ControlPlaneMachineSet that has masters to replace, and replaces none.
func (r *report) stalledControlPlane(g *join.Group) {
	o := g.Object
	progressing := o.Condition("Progressing")
	if !o.RollingOut() {
		return
	}
	f := rolloutStuck.on(o, "rollout stuck")
	f.at("status.conditions[Progressing]", "False", "True")
	f.Began = progressing.Since
	moving := []*object.Object{o}
	for _, m := range g.Machines {
		moving = append(moving, m.Shown())
	}
	f.NotBefore = after(lastActivity(moving...), replacement)
	f.Message = fmt.Sprintf("The rollout of ControlPlaneMachineSet %s has not moved for an hour.", o.Name)
	f.quote(inCondition(o, "status.conditions", progressing))
	f.advise("Read its operator's log. Check etcd's quorum before you create or delete any master.", ocDescribe(o), r.controllerPods(o))
	r.add(f)
}

// mastersByIndex groups masters by the number that their names end in. It is nil if a name has none,
// as the operator then goes by failure domain.
func mastersByIndex(machines []*join.Machine) map[int][]*join.Machine {
	byIndex := map[int][]*join.Machine{}
	for _, m := range machines {
		index, err := strconv.Atoi(m.Name[strings.LastIndex(m.Name, "-")+1:])
		if err != nil {
			return nil
		}
		byIndex[index] = append(byIndex[index], m)
	}
	return byIndex
}

func doubledIndex(byIndex map[int][]*join.Machine) []*join.Machine {
	for _, index := range slices.Sorted(maps.Keys(byIndex)) {
		if len(byIndex[index]) > 1 {
			return byIndex[index]
		}
	}
	return nil
}

// describeGap names the first index that is missing between two others, if one is.
func describeGap(byIndex map[int][]*join.Machine) string {
	indexes := slices.Sorted(maps.Keys(byIndex))
	for i := 1; i < len(indexes); i++ {
		if indexes[i] != indexes[i-1]+1 {
			return fmt.Sprintf(" (none in index %d)", indexes[i-1]+1)
		}
	}
	return ""
}
