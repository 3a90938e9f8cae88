package drift

import (
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

type (
	groupCheck = func(*report, *join.Group)
	// A machineCheck's set is nil for a machine that has none.
	machineCheck = func(r *report, set *join.Pair, m *join.Machine)
	// A nodeCheck's machine is nil for a Node that has none.
	nodeCheck = func(*report, *join.Node, *join.Machine)
)

// These are all the checks, by what they run on. None runs on a malformed subject, and none reads another's
// findings, so their order is only that in which findings are shown. supersede.go settles their overlaps.
var (
	setChecks = []groupCheck{
		(*report).setSync,
		(*report).setFlip,
		(*report).setMetadata,
		(*report).setOwnership,
		(*report).replicas,
		(*report).abandonedWork,
		(*report).autoscaled,
		(*report).atMaximum,
		(*report).setHazards,
		(*report).setRecurring,
	}
	deletingSetChecks = []groupCheck{(*report).heldSet}

	machineChecks = []machineCheck{
		(*report).machineSync,
		(*report).machineFlip,
		(*report).machineMetadata,
		(*report).movedTaints,
		(*report).placement,
		(*report).machineOwnership,
		(*report).sharedInstance,
		(*report).lifecycle,
		(*report).remoteNode,
		(*report).pausedHealthChecks,
		(*report).machineRecurring,
	}
	deletingMachineChecks = []machineCheck{(*report).sharedInstance, (*report).heldDeletion}

	nodeChecks = []nodeCheck{
		(*report).nodeOwnership,
		(*report).nodeConfig,
		(*report).heldNode,
		(*report).nodeHealth,
		(*report).nodeFlapping,
	}

	// ownerChecks run on a deployment, a pool or a Cluster API control plane.
	ownerChecks = []groupCheck{
		(*report).abandonedRollout, (*report).autoscaled, (*report).atMaximum, (*report).owner, (*report).forgottenPauses, (*report).ownerRecurring,
	}
	controlPlaneSetChecks = []groupCheck{(*report).controlPlaneSet}
	nodePoolChecks        = []groupCheck{(*report).nodePool}
	clusterChecks         = []groupCheck{(*report).capiCluster}

	// groupChecks run on a group whether or not an object stands for it.
	groupChecks = map[join.GroupKind][]groupCheck{
		join.ControlPlane: {(*report).loadBalancers},
		join.Ownerless:    {(*report).orphans},
		join.OfCluster:    {(*report).autoscalers, (*report).healthChecks, (*report).forgottenPauses},
	}

	clusterWideChecks = []func(*report){
		(*report).pools, (*report).operators, (*report).nodeCeiling, (*report).drainHazard, (*report).abandonedScales,
	}
)

func (r *report) runOnGroup(subject *object.Object, checks []groupCheck, g *join.Group) {
	for _, check := range checks {
		r.guard(subject, func() { check(r, g) })
	}
}

func (r *report) runOnMachine(checks []machineCheck, set *join.Pair, m *join.Machine) {
	for _, check := range checks {
		r.guard(m.Shown(), func() { check(r, set, m) })
	}
}
