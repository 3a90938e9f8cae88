package drift

import (
	"cmp"
	"slices"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// checks are what runs on one kind of subject. Each file adds its own in an init function, beside its rules.
type checks[F any] []check[F]

type check[F any] struct {
	family Family
	run    F
}

// add keeps the checks in the order of their families, so that one may rely on the findings of an earlier family.
func (c *checks[F]) add(family Family, run F) {
	*c = append(*c, check[F]{family, run})
	slices.SortStableFunc(*c, func(a, b check[F]) int { return cmp.Compare(a.family, b.family) })
}

type (
	groupCheck = func(*report, *join.Group)
	// A machineCheck's set is nil for a machine that has none.
	machineCheck = func(r *report, set *join.Pair, m *join.Machine)
	// A nodeCheck's machine is nil for a Node that has none.
	nodeCheck = func(*report, *join.Node, *join.Machine)
)

// No check runs on a malformed subject.
var (
	setChecks, deletingSetChecks         checks[groupCheck]
	machineChecks, deletingMachineChecks checks[machineCheck]
	nodeChecks                           checks[nodeCheck]
	// ownerChecks run on a deployment, a pool or a Cluster API control plane.
	ownerChecks, controlPlaneSetChecks, clusterChecks checks[groupCheck]
	// These run on a group whether or not an object stands for it.
	masterChecks, ownerlessChecks, neighbourChecks checks[groupCheck]
	clusterWideChecks                              checks[func(*report)]
)

func (r *report) runOnGroup(subject *object.Object, all checks[groupCheck], g *join.Group) {
	for _, c := range all {
		r.guard(subject, func() { c.run(r, g) })
	}
}

func (r *report) runOnMachine(all checks[machineCheck], set *join.Pair, m *join.Machine) {
	for _, c := range all {
		r.guard(m.Shown(), func() { c.run(r, set, m) })
	}
}
