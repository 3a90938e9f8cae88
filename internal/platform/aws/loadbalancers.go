package aws

import (
	"errors"
	"fmt"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/platform/mapping"
	"github.com/machinetui/machinetui/internal/text"
)

// loadBalancersSince is the first release in which a master with load balancers converts.
var loadBalancersSince = mapping.OpenShift(4, 21)

type loadBalancer = machinev1.LoadBalancerReference

// The two directions disagree on what a control plane Machine is: the role says so on the way to
// Cluster API, and a label that nothing adds says so on the way back.
var loadBalancers = rule{
	Aspect: mapping.LoadBalancers,
	MAPI: paths{{Name: "loadBalancers", Aspect: mapping.LoadBalancers, Show: showLoadBalancers,
		Effect: "they are written back only for a Machine labelled " + object.CAPIControlPlaneLabel}},
	ToCAPI: func(r *run, m *mapiSpec, _ *capiSpec) {
		const path = "loadBalancers"
		listed := m.LoadBalancers
		switch {
		case r.Master && !r.Set && r.Release.Reached(loadBalancersSince):
			checkMaster(r, listed)
		case len(listed) == 0:
		case !r.Release.Reached(loadBalancersSince):
			r.Refuse(path, "lists %s, and no load balancer converts before OpenShift %s", names(listed), loadBalancersSince)
		case r.Set:
			r.Refuse(path, "lists %s, and Cluster API cannot register a set's machines with a load balancer", names(listed))
		default:
			r.RefuseEarly(path, "lists %s, and Cluster API registers only control plane machines with a load balancer", names(listed))
		}
	},
	ToMAPI: func(r *run, _ *capiSpec, m *mapiSpec) {
		if !r.ControlPlane || !r.Release.Reached(loadBalancersSince) {
			return
		}
		cluster := clusterSpec(r.InfraCluster)
		switch {
		case cluster != nil:
			var faults []fault
			m.LoadBalancers, faults = expected(cluster)
			for _, f := range faults {
				r.Refuse(f.field, "%v", f)
			}
		case r.Origin != "":
			m.LoadBalancers = origin(r).LoadBalancers
		default:
			m.LoadBalancers = []loadBalancer{{Name: mapping.Unknown}}
			r.Lack("controlPlaneLoadBalancer", "is unknown: a control plane machine takes it from the AWSCluster, which is missing; add it to the input")
		}
	},
}

func showLoadBalancers(value any) string {
	list, ok := value.([]any)
	if !ok {
		return mapping.Inline(value)
	}
	shown := mapping.Each(list, func(item any) string {
		name := mapping.Inline(mapping.Take(item, "name"))
		kind := mapping.Inline(mapping.Take(item, "type"))
		if kind != "" {
			kind = "(" + kind + ")"
		}
		return mapping.Join(" ", name, kind, mapping.Inline(item))
	})
	slices.Sort(shown)
	return mapping.Join(", ", slices.Compact(shown)...)
}

func names(list []loadBalancer) string {
	return text.List(mapping.Each(list, func(lb loadBalancer) string { return lb.Name }))
}

func checkMaster(r *run, listed []loadBalancer) {
	const path = "loadBalancers"
	cluster := clusterSpec(r.InfraCluster)
	if cluster == nil {
		r.Note("no AWSCluster: it is assumed to have the master's own load balancers, from which the operator builds it")
		if n := len(listed); n != 1 && n != 2 {
			r.RefuseEarly(path, "lists %s, and a master must list the one or two of the AWSCluster", text.Count(n, "load balancer"))
		}
		return
	}
	want, faults := expected(cluster)
	if len(faults) > 0 {
		r.RefuseEarly(path, "cannot be matched: %v", faults[0])
		return
	}
	for i, lb := range listed {
		at := slices.IndexFunc(want, named(lb.Name))
		switch {
		case at < 0:
			r.RefuseEarly(mapping.Item(path, i)+".name", "is %q, and the AWSCluster has only %s", lb.Name, names(want))
		case want[at].Type != lb.Type:
			r.RefuseEarly(mapping.Item(path, i)+".type", "is %q, and the AWSCluster makes %s %s", lb.Type, lb.Name, want[at].Type)
		}
	}
	if missing := slices.DeleteFunc(want, func(lb loadBalancer) bool { return slices.ContainsFunc(listed, named(lb.Name)) }); len(missing) > 0 {
		r.RefuseEarly(path, "lacks %s, and a master must list every load balancer of the AWSCluster", names(missing))
	}
}

func named(name string) func(loadBalancer) bool {
	return func(lb loadBalancer) bool { return lb.Name == name }
}

// fault is what is wrong with one load balancer of the AWSCluster.
type fault struct{ field, problem string }

func (f fault) Error() string { return "the AWSCluster's " + f.field + " " + f.problem }

func expected(cluster *capiClusterSpec) (want []loadBalancer, faults []fault) {
	add := func(field string, spec *loadBalancerSpec) {
		switch {
		case spec == nil:
			faults = append(faults, fault{field, "is missing"})
		case mapping.Value(spec.Name) == "":
			faults = append(faults, fault{field, "has no name"})
		case spec.LoadBalancerType == loadBalancerNLB:
			want = append(want, loadBalancer{Name: *spec.Name, Type: machinev1.NetworkLoadBalancerType})
		case spec.LoadBalancerType == loadBalancerClassic, spec.LoadBalancerType == loadBalancerELB:
			want = append(want, loadBalancer{Name: *spec.Name, Type: machinev1.ClassicLoadBalancerType})
		default:
			faults = append(faults, fault{field, fmt.Sprintf("has type %q, and only nlb, elb and classic convert", spec.LoadBalancerType)})
		}
	}
	add("controlPlaneLoadBalancer", cluster.ControlPlaneLoadBalancer)
	if secondary := cluster.SecondaryControlPlaneLoadBalancer; secondary != nil {
		add("secondaryControlPlaneLoadBalancer", secondary)
	}
	return want, faults
}

// LoadBalancers is what a MAPI master must list, given the infra cluster, which may be nil.
func LoadBalancers(infraCluster *object.Object) ([]machinev1.LoadBalancerReference, error) {
	cluster := clusterSpec(infraCluster)
	if cluster == nil {
		return nil, errors.New("there is no readable AWSCluster to take the load balancers from")
	}
	want, faults := expected(cluster)
	if len(faults) > 0 {
		return nil, faults[0]
	}
	return want, nil
}
