package drift

import (
	"fmt"
	"slices"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// connectionDown reports a condition that is unknown because the workload cluster cannot be reached.
func connectionDown(c object.Condition) bool {
	return slices.Contains([]string{clusterv1.ConnectionDownReason, clusterv1.NodeInspectionFailedV1Beta1Reason, clusterv1.InspectionFailedReason}, c.Reason)
}

// remoteNodeFault is what a CAPI Machine says of a Node that cannot be seen.
func (r *report) remoteNodeFault(m *join.Machine) Diagnosis {
	outOfSight := m.NodeElsewhere() || m.Node == nil && !r.Listed(object.Node, "")
	if !outOfSight || m.NodeName() == "" || m.Failed() {
		return Diagnosis{}
	}
	return inConditions(m.Shown(), aboutNode)
}

// remoteNode reports a Node that cannot be seen, by its Machine's conditions.
func (r *report) remoteNode(_ *join.Pair, m *join.Machine) {
	d := r.remoteNodeFault(m)
	if !d.Found() {
		return
	}
	o := m.Shown()
	f := nodeNotReady.on(o, "Node not ready")
	f.many = "%s have a Node that is not ready"
	f.Message = fmt.Sprintf("Node %s of Machine %s is not healthy.", m.NodeName(), m.Name)
	f.Remedy = "Check that the instance is running, then look at the Node in its own cluster."
	switch {
	case connectionDown(d.Condition):
		f = nodeUnhealthy.on(o, "Node state unknown")
		f.Cause = ClusterUnreachable
		f.many = "%s have a Node whose cluster cannot be reached"
		f.because(m.Group.Namespace + " " + m.Group.Cluster)
		f.Message = fmt.Sprintf("The state of Node %s is unknown, as Cluster API cannot reach its cluster.", m.NodeName())
		f.Remedy = "Check the workload cluster's API server, and the route to it."
	case o.Condition("NodeReady").True():
		f = nodeUnhealthy.on(o, "Node unhealthy")
		f.many = "%s have a Node that is Ready but unhealthy"
		f.Message = fmt.Sprintf("Node %s of Machine %s is Ready but not healthy.", m.NodeName(), m.Name)
		f.Remedy = "Look at the Node in its own cluster."
	case d.Since.Sub(o.Created) < r.launchTimeout(m, r.Timeouts.Joining):
		// A new Node is NotReady until its network is up.
		f.NotBefore = after(o.Created, r.launchTimeout(m, r.Timeouts.Joining))
	}
	f.atDiagnosis(d)
	f.Since = d.Since
	f.commands = []string{ocDescribe(o)}
	f.quote(d)
	r.blameMachine(&f, m)
	r.add(f)
}
