package tree

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/themes"
)

// The machine config daemon asks for a drain in the first annotation, and its controller answers in the second.
const (
	desiredDrain     = "machineconfiguration.openshift.io/desiredDrain"
	lastAppliedDrain = "machineconfiguration.openshift.io/lastAppliedDrain"
)

// replicas is how many machines a group has ready, and how many it should.
type replicas struct {
	ready, wanted int
	// reported is false where no status says what is ready, as in a manifest.
	reported bool
}

func (r *replicas) add(other replicas) {
	r.ready += other.ready
	r.wanted += other.wanted
	r.reported = r.reported || other.reported
}

// replicasOf takes the word of the group's set or controller, and counts the members of any other group.
func replicasOf(g *fleet.Group) replicas {
	if pair := g.SetPair(); pair != nil {
		set := pair.Shown()
		return replicas{int(set.Set.Ready), int(set.Set.Desired()), set.Status != nil}
	}
	if o := g.Object; o != nil && o.Controller != nil && (o.Status != nil || len(g.Machines) == 0) {
		wanted := int(o.Controller.Current)
		if o.Controller.Replicas != nil {
			wanted = int(*o.Controller.Replicas)
		}
		return replicas{int(o.Controller.Ready), wanted, o.Status != nil}
	}
	counted := replicas{wanted: len(g.Machines) + len(g.Nodes)}
	count := func(ready, reported bool) {
		counted.reported = counted.reported || reported
		if ready {
			counted.ready++
		}
	}
	for _, n := range g.Nodes {
		count(n.Condition("Ready").True(), n.Status != nil)
	}
	for _, m := range g.Machines {
		count(m.Phase() == "Running" && !nodeDown(m), m.Phase() != "")
	}
	return counted
}

// Replicas is how many machines under a group's row are ready, and how many should be. Ready is known only if reported.
func (r Row) Replicas() (ready, wanted int, reported bool) {
	total := replicasOf(r.In)
	if r.Below != nil && r.Controller() == nil {
		total.add(r.Below.replicas)
	}
	return total.ready, total.wanted, total.reported
}

func state(r Row) canvas.Line {
	switch {
	case r.Kind == GroupRow:
		return groupState(r)
	case r.Kind == MachineRow:
		return machineState(r.Machine)
	case r.Kind == NodeRow:
		return nodeState(r.Node)
	case r.Part.Deleting():
		return canvas.Faint("Deleting")
	case r.Kind == HostRow && r.Part.Host.PoweredOff:
		return canvas.Of(themes.Drift, "powered off")
	case r.Kind == HostRow:
		return canvas.Faint(r.Part.Host.State)
	case r.Part.Infra.Ready:
		return canvas.Faint(cmp.Or(r.Part.Infra.InstanceState, "ready"))
	default:
		return canvas.Faint(r.Part.Infra.InstanceState)
	}
}

func groupState(r Row) canvas.Line {
	own := r.In.Object
	if pair := r.Pair(); pair != nil {
		own = pair.Shown()
	}
	ready, wanted, reported := r.Replicas()
	switch {
	case own.Deleting():
		return canvas.Of(themes.Drift, "Deleting")
	case own != nil && own.Cluster != nil && own.Cluster.Paused:
		return canvas.Of(themes.Drift, "Paused")
	case reported && ready == wanted:
		return canvas.Plain(fmt.Sprintf("%d/%d", ready, wanted))
	case reported:
		return canvas.Of(themes.Drift, fmt.Sprintf("%d/%d", ready, wanted))
	case r.Pair() != nil || r.Controller() != nil:
		return canvas.Faint(fmt.Sprintf("?/%d", wanted))
	default:
		return nil
	}
}

func machineState(m *join.Machine) canvas.Line {
	switch phase := m.Phase(); {
	case phase == "Deleting" && drainingToDelete(m):
		return canvas.Of(themes.Accent, "Draining")
	case phase != "Deleting" && m.Failed():
		return canvas.Of(themes.Error, "Failed")
	case phase != "Running":
		return canvas.Of(themes.Drift, phase)
	case nodeDown(m):
		return canvas.Of(themes.Error, "NotReady")
	case m.Node != nil && m.Node.Node.Unschedulable:
		return cordonState(m.Node)
	default:
		return canvas.Plain(phase)
	}
}

// nodeDown takes the Machine's word for a Node that is in another cluster.
func nodeDown(m *join.Machine) bool {
	if m.NodeElsewhere() {
		ready := m.Shown().Condition("NodeReady")
		return ready.False() || ready.Reason == "NodeReadyUnknown"
	}
	if m.Node == nil {
		return false
	}
	ready := m.Node.Condition("Ready")
	return ready.Type != "" && !ready.True()
}

func drainingToDelete(m *join.Machine) bool {
	o := m.Shown()
	if o.Role == object.CAPIMachine {
		return o.Condition("Deleting").Reason == "DrainingNode" || o.Condition("DrainingSucceeded").False()
	}
	cordoned := m.Node != nil && m.Node.Node.Unschedulable
	return cordoned && !o.Condition("Drained").True() && !o.Condition("Drainable").False()
}

func nodeState(n *join.Node) canvas.Line {
	switch ready := n.Condition("Ready"); {
	case ready.Type == "":
		return nil
	case !ready.True():
		return canvas.Of(themes.Error, "NotReady")
	case n.Node.Unschedulable:
		return cordonState(n)
	default:
		return canvas.Plain("Ready")
	}
}

// cordonState is in the accent colour, since someone meant it: the Node is not broken.
func cordonState(n *join.Node) canvas.Line {
	desired := n.Annotations[desiredDrain]
	if strings.HasPrefix(desired, "drain-") && desired != n.Annotations[lastAppliedDrain] {
		return canvas.Of(themes.Accent, "Draining")
	}
	return canvas.Of(themes.Accent, "Cordoned")
}

// revision numbers the templates of a deployment, on it and on its sets.
const revision = "machinedeployment.clusters.x-k8s.io/revision"

// RollingOut reports whether a deployment, pool or control plane has machines that its template has left behind.
func RollingOut(o *object.Object) bool {
	if o == nil || o.Controller.Inactive {
		return false
	}
	if o.Role == object.ControlPlaneSet {
		return o.Condition("Progressing").True()
	}
	outdated := o.Controller.UpToDate != nil && *o.Controller.UpToDate < o.Controller.Current
	condition := o.Condition("RollingOut")
	return condition.True() || outdated && !condition.False()
}

// UpToDate is the number of a controller's machines that match its template.
func UpToDate(o *object.Object) int {
	if o.Controller.UpToDate == nil {
		return 0
	}
	return int(*o.Controller.UpToDate)
}

func (f Formatter) rollout(r Row) canvas.Line {
	if r.Kind == GroupRow && r.Pair() != nil {
		return generation(r.Pair().Shown(), r.In.Set.Owner)
	}
	o := r.Controller()
	switch {
	case o == nil:
		return nil
	case o.Controller.Paused || o.HasAnnotation(object.CAPIPaused):
		return canvas.Of(themes.Drift, "paused")
	case RollingOut(o):
		_, wanted, _ := r.Replicas()
		return f.Bar(min(UpToDate(o), wanted), wanted, 5, themes.Accent)
	default:
		return nil
	}
}

// generation tells the set that a rollout fills from those that it empties.
func generation(set, deployment *object.Object) canvas.Line {
	switch {
	case !RollingOut(deployment) || !set.HasAnnotation(revision) || !deployment.HasAnnotation(revision):
		return nil
	case set.Annotations[revision] == deployment.Annotations[revision]:
		return canvas.Of(themes.Accent, "new")
	default:
		return canvas.Faint("old")
	}
}

// Autoscaling is what an autoscaler does with the row's set, deployment or pool. A deployment's row speaks for its sets.
func (r Row) Autoscaling(c *join.Cluster) predict.Autoscaling {
	if o := r.Controller(); o != nil {
		return predict.SetAutoscaling(c, &join.Set{Pair: join.Pair{CAPI: o, Side: object.CAPI}}, object.CAPI)
	}
	if r.Kind != GroupRow || r.Pair() == nil || r.In.Set.Owner != nil {
		return predict.Autoscaling{}
	}
	return predict.SetAutoscaling(c, r.In.Set, r.In.Set.Side)
}

func (f Formatter) autoscale(r Row) canvas.Line {
	switch scaling := r.Autoscaling(f.Cluster); {
	case scaling.Active:
		return canvas.Plain(scaling.Bounds.String())
	case scaling.Lost:
		return canvas.Of(themes.Drift, scaling.Bounds.String()+" off")
	default:
		return nil
	}
}

// HealthChecks are those that act on a machine, or on the machines of a set or an owner.
func (r Row) HealthChecks() []*object.Object {
	switch pair := r.Pair(); {
	case r.Part != nil || r.Group.Kind == join.OfCluster:
		return nil
	case pair != nil:
		return pair.HealthChecks
	case r.Below != nil && r.Below.Groups[0].SetPair() != nil:
		return r.Below.Groups[0].SetPair().HealthChecks
	case r.Group.Kind != join.Ownerless && len(r.In.Machines) > 0:
		return r.In.Machines[0].HealthChecks
	default:
		return nil
	}
}

// healthChecks is empty on a machine's row if the row above says the same.
func (f Formatter) healthChecks(r Row) canvas.Line {
	checks := r.HealthChecks()
	if len(checks) == 0 {
		return nil
	}
	if r.Kind == MachineRow && slices.Equal(checks, Row{ID: ID{Group: r.Group}, In: r.In}.HealthChecks()) {
		return nil
	}
	bound := " " + f.Limit(checks[0])
	if len(checks) > 1 {
		bound += fmt.Sprintf(" +%d", len(checks)-1)
	}
	limit := canvas.Faint(bound)
	name := canvas.Faint(f.For(r.Group).Short(checks[0].Name))
	return canvas.Cat(name.Cut(widestCell-limit.Width(), f.Ellipsis), limit)
}

// Limit is how many machines may be unhealthy for a health check still to remediate: a most, or a range.
func (f Formatter) Limit(check *object.Object) string {
	limit := check.HealthCheck.Limit
	if strings.HasPrefix(limit, "[") {
		return limit
	}
	return f.AtMost + limit
}
