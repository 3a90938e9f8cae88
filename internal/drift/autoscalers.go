package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	outsideBounds = register(Rule{
		Name: "outside-autoscaler-bounds", Family: OwnerFamily, Severity: Warning, Grace: FlipGrace,
		Fires: "Replicas are outside the autoscaler's bounds.",
		Quiet: "Bounds that no autoscaler reads.",
		many:  "%s are outside their autoscalers' bounds",
	})
	autoscalerIdle = register(Rule{
		Name: "autoscaler-idle", Family: OwnerFamily, Severity: Warning, Grace: FlipGrace,
		Fires: "A MachineAutoscaler names no Machine API set, or there is no ClusterAutoscaler.",
		Quiet: "Kinds that cannot be seen.",
		many:  "%s scale nothing",
	})
	autoscalerCapped = register(Rule{
		Name: "autoscaler-capped", Family: OwnerFamily, Severity: Warning, Grace: SettleGrace,
		Fires: "Pods are pending because a group is at its maximum, or Nodes exceed `maxNodesTotal`. Just that many is `info`.",
		Quiet: "A group that no pod waits for, or whose bounds are equal.",
		many:  "%s are at their autoscalers' maximum",
	})
	noScaleFromZero = register(Rule{
		Name: "cannot-scale-from-zero", Family: OwnerFamily, Severity: Warning, Grace: FlipGrace,
		Fires: "An autoscaled set is at zero, and nothing tells its CPU and memory. With replicas left, a minimum of zero is `info`.",
		Quiet: "Capacity annotations, or a template's `status.capacity`.",
		many:  "%s cannot scale up from zero",
	})
)

// The causes of autoscaler-idle.
const (
	NoTarget            Cause = "no-target"
	UnsupportedTarget   Cause = "unsupported-target"
	NoClusterAutoscaler Cause = "no-cluster-autoscaler"
)

// autoscalers checks a Cluster's MachineAutoscalers.
func (r *report) autoscalers(g *join.Group) {
	var withTarget []*object.Object
	for _, a := range g.Autoscalers {
		switch {
		case !a.FullyDecoded():
		case a.Scaler.UnsupportedTarget != "":
			const supported = object.MAPIGroup + "/v1beta1 MachineSet"
			f := autoscalerIdle.on(a.Object, "cannot autoscale this kind")
			f.Cause = UnsupportedTarget
			f.at("spec.scaleTargetRef", supported, a.Scaler.UnsupportedTarget)
			f.Since = a.Created
			f.Message = fmt.Sprintf("MachineAutoscaler %s scales nothing: its target is a %s, and only a %s is supported.",
				a.Name, a.Scaler.UnsupportedTarget, supported)
			f.advise("Point it at a Machine API set. A Cluster API set takes min-size and max-size annotations instead.", object.Command("edit", a.Ref))
			r.add(f)
		case a.HasTarget:
			withTarget = append(withTarget, a.Object)
		case r.Listed(object.MAPISet, ""):
			f := autoscalerIdle.on(a.Object, "autoscaled set is gone")
			f.Cause = NoTarget
			f.at("spec.scaleTargetRef.name", "a MachineSet that exists", a.Scaler.Set)
			f.Since = a.Created
			f.Message = fmt.Sprintf("MachineAutoscaler %s scales nothing: MachineSet %s does not exist.", a.Name, a.Scaler.Set)
			f.advise("Point it at a set that exists, or remove it yourself.", object.Command("edit", a.Ref))
			r.add(f)
		}
	}
	if len(withTarget) == 0 || r.ClusterAutoscaler != nil || !r.Listed(object.ClusterAutoscaler, "") {
		return
	}
	f := autoscalerIdle.on(withTarget[0], "no ClusterAutoscaler")
	f.Cause = NoClusterAutoscaler
	f.relate(withTarget...)
	f.at("spec.scaleTargetRef", "the ClusterAutoscaler default", "none")
	f.Since = withTarget[0].Created
	f.Message = fmt.Sprintf("Nothing autoscales: there is no ClusterAutoscaler named default to act on %s.", text.Count(len(withTarget), "MachineAutoscaler"))
	f.advise("Create a ClusterAutoscaler named default.", text.Command("oc", "get", "clusterautoscalers.autoscaling.openshift.io"))
	r.add(f)
}

// scaled is a set, deployment or pool that an autoscaler drives. Its infra template and MachineAutoscaler can be nil.
type scaled struct {
	object, infra, scaler *object.Object
	bounds                predict.Bounds
	least, replicas, most int
}

// scaledOf reports false for a group that no autoscaler drives. The bounds of a deployment's set are the deployment's.
func scaledOf(c *join.Cluster, g *join.Group) (scaled, bool) {
	var s scaled
	var scaling predict.Autoscaling
	var replicas *int32
	switch {
	case g.Set != nil && g.Set.Authoritative().FullyDecoded() && g.ID.Owner.Name == "":
		s = scaled{object: g.Set.Authoritative(), infra: authoritativeInfra(&g.Set.Pair), scaler: g.Set.Autoscaler}
		scaling = predict.SetAutoscaling(c, g.Set, g.Set.Side)
		replicas = s.object.Set.Replicas
	case g.ID.Kind == join.OfOwner && g.Object.FullyDecoded():
		s = scaled{object: g.Object, infra: g.Infra}
		scaling = predict.SetAutoscaling(c, &join.Set{Pair: join.Pair{CAPI: g.Object, Side: object.CAPI}}, object.CAPI)
		replicas = s.object.Controller.Replicas
	}
	if !scaling.Active || replicas == nil || s.object.Manifest {
		return scaled{}, false
	}
	s.bounds = scaling.Bounds
	s.replicas = int(*replicas)
	s.least, _ = strconv.Atoi(s.bounds.Min)
	s.most, _ = strconv.Atoi(s.bounds.Max)
	return s, s.most > 0
}

// AtMaximum is the group's set or owner if its autoscaler may not grow it, and this cluster's pods may be waiting for that.
func AtMaximum(c *join.Cluster, g *join.Group) *object.Object {
	s, ok := scaledOf(c, g)
	hostsOurPods := g.ID.Cluster == "" || !c.Several
	if !ok || s.replicas != s.most || s.least == s.most || !hostsOurPods {
		return nil
	}
	return s.object
}

func (r *report) atMaximum(g *join.Group) {
	o := AtMaximum(r.Cluster, g)
	if o == nil || len(r.InquiryInto(o).PendingPods) == 0 {
		return
	}
	s, _ := scaledOf(r.Cluster, g)
	pods := r.InquiryInto(o).PendingPods
	f := autoscalerCapped.on(o, "autoscaler at its maximum")
	f.Grace = NoGrace
	f.relate(s.scaler)
	f.at("spec.replicas", "below "+s.bounds.Max, s.bounds.Max)
	f.Message = fmt.Sprintf("Pods are pending because an autoscaled group may not grow, and %s %s is at its maximum of %d. They are %s.",
		o.Kind, o.Name, s.most, text.List(pods))
	f.advise("If those pods would fit its Nodes, raise its maximum.", object.Command("edit", cmp.Or(s.scaler, o).Ref))
	r.add(f)
}

func (r *report) nodeCeiling() {
	o := r.ClusterAutoscaler
	if !o.FullyDecoded() || o.Autoscaling.MaxNodes == 0 || r.counts.Nodes < o.Autoscaling.MaxNodes {
		return
	}
	f := autoscalerCapped.on(o, "cluster at its Node limit")
	f.at("spec.resourceLimits.maxNodesTotal", "above "+strconv.Itoa(r.counts.Nodes), strconv.Itoa(o.Autoscaling.MaxNodes))
	f.Message = fmt.Sprintf("No set can scale up: the cluster has %s, masters included, and the ClusterAutoscaler's maxNodesTotal is %d.",
		text.Count(r.counts.Nodes, "Node"), o.Autoscaling.MaxNodes)
	f.advise("Unless that ceiling is meant, raise it.", object.Command("edit", o.Ref))
	if r.counts.Nodes == o.Autoscaling.MaxNodes {
		f.Severity = Info
	}
	r.add(f)
}

// autoscaled checks what an autoscaler scales against its bounds.
func (r *report) autoscaled(g *join.Group) {
	s, ok := scaledOf(r.Cluster, g)
	if !ok {
		return
	}
	o := s.object
	if s.replicas < s.least || s.replicas > s.most {
		f := outsideBounds.on(o, "outside autoscaler's "+s.bounds.String())
		f.relate(s.scaler)
		f.at("spec.replicas", s.bounds.String(), strconv.Itoa(s.replicas))
		f.Since = lastWrite(o)
		f.detail = fmt.Sprintf("%d, outside %s", s.replicas, s.bounds)
		f.Message = fmt.Sprintf("%s %s has %s, outside its autoscaler's bounds (%s), and the autoscaler may leave it there.",
			o.Kind, o.Name, text.Count(s.replicas, "replica"), s.bounds)
		f.advise("Scale it into its bounds, or change them.", ocDescribe(o))
		r.add(f)
	}
	capacityUnknown := o.Role.Side() == object.CAPI && s.infra == nil
	if s.least > 0 && s.replicas > 0 || capacityUnknown || hasCapacity(o, s.infra) {
		return
	}
	f := noScaleFromZero.on(o, "cannot scale from zero")
	f.relate(s.scaler)
	f.at("metadata.annotations["+capacityPrefix+"cpu]", "present", "absent")
	f.Since = lastWrite(o)
	f.Message = fmt.Sprintf("The autoscaler cannot scale %s %s up from zero, as nothing tells it the CPU and memory of a machine.", o.Kind, o.Name)
	f.advise("Annotate it with "+capacityPrefix+"cpu and /memory, or raise its minimum to 1.", object.Command("edit", o.Ref))
	if s.replicas > 0 {
		f.Severity = Info
	}
	r.add(f)
}

const capacityPrefix = "capacity.cluster-autoscaler.kubernetes.io/"

// hasCapacity reports whether the autoscaler knows the size of a machine without seeing a Node.
func hasCapacity(o, infra *object.Object) bool {
	cpu := slices.ContainsFunc([]string{capacityPrefix + "cpu", "machine.openshift.io/vCPU"}, o.HasAnnotation)
	memory := slices.ContainsFunc([]string{capacityPrefix + "memory", "machine.openshift.io/memoryMb"}, o.HasAnnotation)
	return cpu && memory || infra != nil && infra.Field("status", "capacity") != nil
}
