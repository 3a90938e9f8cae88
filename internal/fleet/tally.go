package fleet

import (
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// Tally counts what a group or the fleet holds.
type Tally struct {
	Sets, SetsOnCAPI, Machines, MachinesOnCAPI int
	Nodes, ReadyNodes, CordonedNodes           int
	// Mirrored counts the sets and machines that carry migration state.
	Mirrored int
	// ByRank counts the findings.
	ByRank drift.ByRank
	// Ignored findings are hidden by the configuration; Unsettled ones are in their grace period.
	Ignored, Unsettled int
	// Underway counts the slow operations, such as a launch or a deletion, that are not overdue yet.
	Underway int

	// ownOnCAPI counts OpenShift's own machines among MachinesOnCAPI.
	ownOnCAPI int
	// ownGroups and hostedGroups count the groups of this cluster's own machines, and those of other clusters.
	ownGroups, hostedGroups int
	// underDeployments and underPools count the groups that have such an owner.
	underDeployments, underPools int
	// draining counts the drains of this cluster's Nodes, and unreadDrains those not yet overdue whose pods cannot be read.
	draining, unreadDrains int
}

// Problems is the number of warnings and errors.
func (t Tally) Problems() int {
	return t.ByRank[drift.RankMigration] + t.ByRank[drift.RankWarning] + t.ByRank[drift.RankError]
}

func (t *Tally) add(other Tally, sign int) {
	t.Sets += sign * other.Sets
	t.SetsOnCAPI += sign * other.SetsOnCAPI
	t.Machines += sign * other.Machines
	t.MachinesOnCAPI += sign * other.MachinesOnCAPI
	t.Nodes += sign * other.Nodes
	t.ReadyNodes += sign * other.ReadyNodes
	t.CordonedNodes += sign * other.CordonedNodes
	t.draining += sign * other.draining
	t.unreadDrains += sign * other.unreadDrains
	t.Mirrored += sign * other.Mirrored
	t.Ignored += sign * other.Ignored
	t.Unsettled += sign * other.Unsettled
	t.Underway += sign * other.Underway
	t.ownOnCAPI += sign * other.ownOnCAPI
	t.ownGroups += sign * other.ownGroups
	t.hostedGroups += sign * other.hostedGroups
	t.underDeployments += sign * other.underDeployments
	t.underPools += sign * other.underPools
	for i, n := range other.ByRank {
		t.ByRank[i] += sign * n
	}
}

// tally counts a group's members.
func tally(g *join.Group) Tally {
	var t Tally
	if set := setPair(g); set != nil {
		t.countPair(set, &t.Sets, &t.SetsOnCAPI)
	}
	for _, m := range g.Machines {
		t.countPair(&m.Pair, &t.Machines, &t.MachinesOnCAPI)
		t.countNode(m.Node)
	}
	for _, n := range g.Nodes {
		t.countNode(n)
	}
	switch {
	case g.ID.Cluster != "":
		t.hostedGroups = 1
	case t.Sets+t.Machines > 0:
		t.ownGroups = 1
		t.ownOnCAPI = t.MachinesOnCAPI
	}
	switch g.ID.Owner.Kind {
	case "MachineDeployment":
		t.underDeployments = 1
	case "MachinePool":
		t.underPools = 1
	}
	return t
}

func (t *Tally) countPair(p *join.Pair, all, onCAPI *int) {
	*all++
	if p.Side == object.CAPI {
		*onCAPI++
	}
	if p.Migration().Actual != "" {
		t.Mirrored++
	}
}

func (t *Tally) countNode(n *join.Node) {
	if n == nil {
		return
	}
	t.Nodes++
	if n.Condition("Ready").True() {
		t.ReadyNodes++
	}
	if n.Node.Unschedulable {
		t.CordonedNodes++
	}
}
