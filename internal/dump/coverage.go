package dump

import (
	"maps"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/object"
)

// origin is how an object came to be in the input.
type origin uint8

const (
	// loose is a document on its own, which may have been picked or exported with all the others.
	loose origin = iota
	// picked was asked for by name or by selector.
	picked
	// listed came in a List, or from the place where a tool gathers its kind.
	listed
)

// coverage decides for which kinds an object that is not in the dump does not exist.
type coverage struct {
	// empty holds the kinds that were listed and had no objects.
	empty []object.Kind
	// damaged holds the resources of which some objects may have been lost.
	damaged map[string]bool
}

func newCoverage() coverage { return coverage{damaged: map[string]bool{}} }

// smallestCluster is the fewest machines that are taken for a cluster and not for a sample.
const smallestCluster = 3

// tally is what the input has of one kind.
type tally struct {
	present, listed bool
	// loose holds the names of the loose objects.
	loose                 map[string]bool
	controlPlane, workers bool
}

func (c coverage) kinds(all []found) []object.Health {
	tallies := map[object.Kind]*tally{}
	of := func(kind object.Kind) *tally {
		if tallies[kind] == nil {
			tallies[kind] = &tally{loose: map[string]bool{}}
		}
		return tallies[kind]
	}
	for _, kind := range c.empty {
		of(kind).listed = true
	}
	for _, o := range all {
		of(object.KindOf(o.Group(), o.Kind)).add(o)
		if kind, ok := referredKind(o.Object); ok {
			of(kind)
		}
	}
	// People pick objects along one machine or one set. Only an export spans the whole cluster.
	exported := false
	for kind, t := range tallies {
		exported = exported || onePerMachine(kind.Role) && len(t.loose) >= smallestCluster && t.controlPlane && t.workers
	}

	infra := slices.DeleteFunc(slices.Collect(maps.Keys(tallies)), func(k object.Kind) bool { return !isInfra(k.Role) })
	slices.SortFunc(infra, func(a, b object.Kind) int { return strings.Compare(a.String(), b.String()) })
	var kinds []object.Health
	for _, kind := range slices.Concat(object.FixedKinds, infra) {
		t, h := of(kind), object.Health{Kind: kind, State: object.Uncollected}
		enough := len(t.loose) >= smallestCluster || len(t.loose) > 0 && !onePerMachine(kind.Role)
		switch {
		case c.damaged[kind.String()]:
			h.State, h.Reason = object.Partial, "some of the input is broken or cut short; collect it again"
		case t.listed || exported && enough:
			h.State, h.Listed = object.Live, true
		case t.present:
			h.State, h.Reason = object.Partial, "the input holds single objects; list them all with oc get "+kind.String()+" -A -o yaml"
		}
		kinds = append(kinds, h)
	}
	return kinds
}

func (t *tally) add(o found) {
	t.present = true
	t.listed = t.listed || o.origin == listed
	if o.origin != loose {
		return
	}
	t.loose[o.Name] = true
	controlPlane := o.HasLabel("node-role.kubernetes.io/master") || o.HasLabel("node-role.kubernetes.io/control-plane") ||
		o.HasLabel("cluster.x-k8s.io/control-plane") || o.Labels["machine.openshift.io/cluster-api-machine-role"] == "master"
	if o.Role == object.Node || o.Role.IsMachine() {
		t.controlPlane = t.controlPlane || controlPlane
		t.workers = t.workers || !controlPlane || o.HasLabel("node-role.kubernetes.io/worker")
	}
}

func onePerMachine(role object.Role) bool {
	return role.IsMachine() || role == object.InfraMachine || role == object.Node
}

// referredKind is the infra kind that a CAPI object points at.
func referredKind(o *object.Object) (object.Kind, bool) {
	var ref object.LocalRef
	switch o.Role {
	case object.CAPISet:
		ref = o.Set.Template.InfraRef
	case object.CAPIMachine:
		ref = o.Machine.InfraRef
	case object.CAPICluster:
		ref = o.Cluster.InfraRef
	}
	kind := object.KindOf(ref.Group, ref.Kind)
	return kind, isInfra(kind.Role)
}
