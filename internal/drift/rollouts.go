package drift

import (
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	pausedWithWork = register(Rule{
		Name: "paused-with-work", Family: OwnerFamily, Severity: Warning, Grace: FlipGrace,
		Fires: "A paused Cluster or deployment holds up a scale, rollout or deletion. An idle paused Cluster is `info`.",
		Quiet: "A paused deployment that is up to date.",
		many:  "%s are paused",
	})
	rolloutStuck = register(Rule{
		Name: "rollout-stuck", Family: OwnerFamily, Severity: Warning, Grace: FlipGrace,
		Fires: "A deployment, pool or control plane is behind, and has not moved for 25 minutes (an hour for a ControlPlaneMachineSet).",
		Quiet: "Outdated machines under `OnDelete`.",
		many:  "%s cannot progress",
	})
)

// PendingWork says what a set or an owner has yet to do, or is empty.
func PendingWork(o *object.Object) string {
	info := o.Set
	if o.Controller != nil {
		info = &o.Controller.SetInfo
	}
	switch {
	case o.Deleting():
		return "its deletion"
	case o.Status == nil || info == nil:
		return ""
	case o.RollingOut():
		return "a rollout"
	case info.Replicas != nil && info.Current != *info.Replicas:
		return fmt.Sprintf("a scale from %d to %d", info.Current, *info.Replicas)
	default:
		return ""
	}
}

// capiCluster checks a Cluster object.
func (r *report) capiCluster(g *join.Group) {
	o := g.Object
	switch {
	case !o.FullyDecoded() || o.Manifest:
	case o.Cluster.Paused:
		r.pausedCluster(g)
	case o.Deleting():
		r.finalizersHold(o)
	case !r.OnOpenShift(o):
		// The conditions that sum up its machines and its control plane are reported on those, where they can be seen.
		types := []string{"InfrastructureReady", "TopologyReconciled", "RemoteConnectionProbe"}
		if r.Of(g.ID).ControlPlane == nil {
			types = append(types, "ControlPlaneAvailable", "ControlPlaneReady", "ControlPlaneInitialized")
		}
		own := func(c object.Condition) bool {
			return c.False() && (slices.Contains(types, c.Type) || ofAnotherPart(c)) && !topologyAtWork(c)
		}
		if d := best(inObject(g.Infra), inFailure(o), inConditions(o, own)); d.Found() {
			r.add(r.onCondition(o, d))
		}
	}
}

// ofAnotherPart reports a condition that a distribution adds to a Cluster for a part of its own, such as an etcd cluster.
func ofAnotherPart(c object.Condition) bool {
	ofMachines := strings.Contains(c.Type, "ControlPlane") || strings.Contains(c.Type, "Machine") || strings.Contains(c.Type, "Worker")
	return c.Type != "Ready" && strings.HasSuffix(c.Type, "Ready") && !ofMachines
}

// topologyAtWork reports whether TopologyReconciled is False only for an upgrade that is under way or was
// deferred on purpose. One that stalls is reported on the control plane or deployment that holds it up.
func topologyAtWork(c object.Condition) bool {
	endsIn := func(suffix string) bool { return strings.HasSuffix(c.Reason, suffix) }
	return c.Type == "TopologyReconciled" && slices.ContainsFunc([]string{"ClusterUpgrading", "UpgradePending", "CreatePending", "UpgradeDeferred"}, endsIn)
}

func (r *report) pausedCluster(g *join.Group) {
	o := g.Object
	f := pausedWithWork.on(o, "paused, work waiting")
	f.at("spec.paused", "false", "true")
	f.Since = lastWrite(o)
	var waiting []string
	for _, child := range g.Children {
		if work := PendingWork(child); work != "" && child.Role.Side() == object.CAPI {
			waiting = append(waiting, fmt.Sprintf("%s of %s %s", work, child.Kind, child.Name))
			f.relate(child)
		}
	}
	if o.Deleting() {
		waiting = append(waiting, "its own deletion")
	}
	f.Message = fmt.Sprintf("Cluster %s is paused, which holds up %s.", o.Name, text.List(waiting))
	if len(waiting) == 0 {
		f.Severity = Info
		f.Summary = "paused"
		f.Message = fmt.Sprintf("Cluster %s is paused, so none of its machines is scaled, updated or remediated.", o.Name)
	}
	f.curePause(o, "Unless a move, a backup or a NodePool's pausedUntil has paused it, unpause it. The waiting work then starts at once.")
	r.add(f)
}

// owner checks a deployment, a pool or a Cluster API control plane.
func (r *report) owner(g *join.Group) {
	o := g.Object
	if !o.FullyDecoded() || o.Status == nil || r.Of(g.ID).Paused() {
		return
	}
	c := o.Controller
	work := PendingWork(o)
	// A deployment's sets say themselves when a machine is missing or not ready.
	setsSpeak := len(g.Children) > 0 && desiredBelow(g) == c.Desired()
	short := c.Replicas != nil && c.Ready < *c.Replicas && !setsSpeak && r.allWell(g.Machines)
	switch {
	case o.HasAnnotation(object.CAPIPaused) && work != "":
		r.pausedOwner(o, work, "metadata.annotations["+object.CAPIPaused+"]")
	case o.Deleting():
		r.heldGroup(o, g)
	case o.Role == object.ControlPlane && len(g.Machines) == 0 && wentDown(o):
		r.controlPlaneDown(o)
	case c.Paused && o.RollingOut():
		r.pausedOwner(o, "a rollout", "spec.paused")
	case o.RollingOut() || short || work != "" && !setsSpeak:
		r.stuckOwner(g)
	case inObject(g.Infra).Found():
		r.add(r.onCondition(o, inObject(g.Infra)))
	default:
		r.failingCondition(o, func() bool { return r.allWell(g.Machines) && !slices.ContainsFunc(g.Children, unwellSet) })
	}
}

func desiredBelow(g *join.Group) int32 {
	var sum int32
	for _, set := range g.Children {
		sum += set.Set.Desired()
	}
	return sum
}

func unwellSet(set *object.Object) bool {
	return set.Set.Ready < set.Set.Desired() || inObject(set).Found()
}

func (r *report) pausedOwner(o *object.Object, work, field string) {
	f := pausedWithWork.on(o, "paused, work waiting")
	f.at(field, "not paused", "paused")
	f.Since = lastWrite(o)
	f.Message = fmt.Sprintf("%s %s is paused, which holds up %s.", o.Kind, o.Name, work)
	f.curePause(o, "Unless it is paused on purpose, unpause it. The waiting work then starts at once, and a rollout replaces machines.")
	r.add(f)
}

func (r *report) stuckOwner(g *join.Group) {
	o := g.Object
	c := g.Object.Controller
	f := rolloutStuck.on(o, "rollout stuck")
	f.at("status.readyReplicas", fmt.Sprint(c.Desired()), fmt.Sprint(c.Ready))
	f.Since = lastWrite(o)
	f.Message = fmt.Sprintf("%s %s cannot progress: it wants %s, and has %d, with %d ready.",
		o.Kind, o.Name, text.Count(c.Desired(), "machine"), c.Current, c.Ready)
	if o.RollingOut() && c.UpToDate != nil {
		f.at("status.upToDateReplicas", fmt.Sprint(c.Desired()), fmt.Sprint(*c.UpToDate))
		f.Message = fmt.Sprintf("The rollout of %s %s is stuck with %d of %s up to date.", o.Kind, o.Name, *c.UpToDate, text.Count(c.Desired(), "machine"))
	}
	f.advise("Run check on its newest machine, or on the one that it is removing, and read its controller's log.", ocDescribe(o))

	all := append(evidence{inObject(g.Infra)}, eventsOn(g.Infra, g.Events)...)
	moving := append([]*object.Object{o}, g.Children...)
	for _, m := range g.Machines {
		all = append(all, Diagnose(r.Cluster, m))
		moving = append(moving, m.Shown())
	}
	for _, owner := range slices.Concat(g.Children, []*object.Object{o}) {
		all = append(all, inScalingUp(owner), inObject(owner))
	}
	d := r.explain(&f, o, append(all, eventsOn(o, g.Events)...).best())
	if d.weight < complains && o.Role == object.MachinePool {
		r.explainLinking(&f, o)
	}
	r.explainPreflight(&f, r.Of(g.ID), o, d)
	// An error on a set or a machine is reported there at once. Here it counts once it has stopped the owner.
	if ownError := d.weight == fails && (d.Object == o || d.Object == g.Infra); !ownError {
		f.NotBefore = after(lastActivity(moving...), r.Timeouts.Provisioning+r.Timeouts.Joining)
	}
	r.add(f)
}
