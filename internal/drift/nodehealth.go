package drift

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	nodeNotReady = register(Rule{
		Name: "node-not-ready", Family: LifecycleFamily, Severity: Error, Grace: SettleGrace,
		Fires: "A Node is not Ready, by its own conditions or else its Machine's.",
		Quiet: "For 15 minutes, a config reboot or a new Node's network, unless its CSR has waited 2.",
		many:  "%s are NotReady",
	})
	nodeUnhealthy = register(Rule{
		Name: "node-unhealthy", Family: LifecycleFamily, Severity: Warning, Grace: SettleGrace,
		Fires: "A Ready Node has pressure or another fault, or Cluster API has lost contact with its cluster.",
		Quiet: "For 15 minutes, a new Node's network.",
		many:  "%s are Ready but unhealthy",
	})
	nodeNotLinked = register(Rule{
		Name: "node-not-linked", Family: LifecycleFamily, Severity: Warning, Grace: SettleGrace,
		Fires: "After 5 minutes a Node is not initialized, or its Machine has no `nodeRef`.",
		Quiet: "Younger Nodes, unless a CSR has waited 2 minutes for the link.",
		many:  "%s are not linked to their Nodes",
	})
	csrPending = register(Rule{
		Name: "csr-pending", Family: LifecycleFamily, Severity: Warning,
		Fires: "A Ready Node's newest CSR has been pending for 2 minutes.",
		Quiet: "Older, abandoned CSRs.",
		many:  "%s wait for a CSR",
	})
)

// The causes of the rules on Nodes.
const (
	NodeUnreachable    Cause = "node-unreachable"
	NodeUninitialized  Cause = "node-uninitialized"
	ClusterUnreachable Cause = "cluster-unreachable"
)

const (
	uninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"
	linkTimeout        = 5 * time.Minute
)

// nodeHealth reports the first thing that is wrong with a Node. Its machine can be nil.
func (r *report) nodeHealth(n *join.Node, m *join.Machine) {
	if n.Deleting() || m != nil && m.Failed() {
		return
	}
	var f Finding
	switch fault := inConditions(n.Object, nil); {
	case slices.ContainsFunc(n.Node.Taints, func(t object.Taint) bool { return t.Key == uninitializedTaint }):
		f = uninitialized(n)
	case notReady(n):
		f = r.notReadyFinding(n, m)
	case m != nil && m.NodeName() == "" && m.Shown().FullyDecoded() && m.Shown().Status != nil:
		f = r.unlinked(n, m)
	case fault.Found():
		f = r.faultyNode(n, fault)
	case n.PendingCSR != nil:
		f = csrPending.on(n.Object, "")
		f.at("status.conditions[Approved]", "True", "pending")
		f.NotBefore = after(n.PendingCSR.Created, reaction)
		f.Began = n.PendingCSR.Created
		f.Message = fmt.Sprintf("Node %s will go NotReady when its kubelet's certificate expires.", n.Name)
		if n.PendingCSR.Request.Serving {
			f.Message = fmt.Sprintf("Logs and exec fail on Node %s once its kubelet has no valid serving certificate.", n.Name)
		}
		f.blameCSR(n.PendingCSR)
	default:
		return
	}
	if m != nil {
		f.relate(m.Shown())
	}
	r.add(f)
}

func notReady(n *join.Node) bool { return n.Condition("Ready").Abnormal(object.Node) }

func uninitialized(n *join.Node) Finding {
	f := nodeNotLinked.on(n.Object, "Node not initialized")
	f.Cause = NodeUninitialized
	f.many = "%s are uninitialized"
	f.Began = n.Created
	f.at("spec.taints", "", uninitializedTaint)
	f.NotBefore = after(n.Created, linkTimeout)
	f.Since = n.Created
	f.Message = fmt.Sprintf("Node %s takes no pods: it still has the taint %s, so the cloud controller has not initialized it.", n.Name, uninitializedTaint)
	f.advise("Read the cloud controller manager's log; its credentials or the Node's name are the usual causes. Do not remove the taint.", ocDescribe(n.Object))
	return f
}

func (r *report) notReadyFinding(n *join.Node, m *join.Machine) Finding {
	ready := n.Condition("Ready")
	f := nodeNotReady.on(n.Object, "Node not ready")
	f.at("status.conditions[Ready]", "True", ready.Status)
	f.Since = ready.Since
	f.Began = ready.Since
	f.detail = n.Labels[object.NodeZoneLabel]
	f.Message = fmt.Sprintf("Node %s is NotReady.", n.Name)
	f.advise("Check that the instance is running and its kubelet is healthy.", ocDescribe(n.Object))
	if !ready.False() {
		f.Cause = NodeUnreachable
		f.Summary = "Node unreachable"
		f.many = "%s are unreachable"
		f.Message = fmt.Sprintf("Node %s is NotReady and unreachable.", n.Name)
	}
	f.quote(inCondition(n.Object, "status.conditions", ready))

	justJoined := ready.False() && ready.Since.Sub(n.Created) < time.Minute && strings.Contains(strings.ToLower(ready.Message), "network")
	state := n.Annotations[object.ConfigState]
	if justJoined || state == "Working" || state == "Rebooting" {
		f.NotBefore = ready.Since.Add(r.Timeouts.Joining)
	}
	if !r.blameMachine(&f, m) {
		f.blameCSR(n.PendingCSR)
	}
	return f
}

// blameMachine quotes what a dead Node's machine says, and reports whether that is a stopped instance.
func (r *report) blameMachine(f *Finding, m *join.Machine) bool {
	if m == nil {
		return false
	}
	f.quotesMachine = true
	f.zone = r.zoneOf(m)
	d := Diagnose(r.Cluster, m)
	if d.specific() {
		f.quote(d)
	}
	down := inInstanceState(r.Cluster, m)
	if down.weight <= waits {
		return false
	}
	if d != down {
		f.quote(down)
	}
	f.blameInstance(m)
	return true
}

// blameCSR makes a kubelet's pending CSR the finding's cause, and ends its grace once an approver has had its time. The CSR may be nil.
func (f *Finding) blameCSR(csr *object.Object) {
	if csr == nil {
		return
	}
	f.Cause = AwaitsCSR
	f.many = "%s wait for a CSR to be approved"
	f.Summary = "certificate not approved"
	f.relate(csr)
	f.overdueBy(after(csr.Created, reaction))
	f.Message += fmt.Sprintf(" The kubelet's CSR %s is pending.", csr.Name)
	f.advise("Check that the CSR is this Node's and still its newest, as the kubelet makes another every 15 minutes. Then approve it.",
		text.Command("oc", "get", "csr", "--sort-by=.metadata.creationTimestamp"))
	f.orCure(ApproveCSR, approving(csr))
}

func (r *report) unlinked(n *join.Node, m *join.Machine) Finding {
	f := nodeNotLinked.on(m.Shown(), "Node not linked")
	f.relate(n.Object, m.Mirror())
	f.at("status.nodeRef", n.Name, "")
	f.Began = n.Created
	f.NotBefore = after(n.Created, linkTimeout)
	f.Since = n.Created
	f.Message = fmt.Sprintf("Node %s has joined, but Machine %s has no nodeRef, so it is not counted as ready and would not be drained.", n.Name, m.Name)
	f.advise("Read the log of the controller that links Nodes, and compare the two provider IDs.", r.controllerPods(m.Shown()))
	if csr := n.PendingCSR; csr != nil {
		f.relate(csr)
		f.overdueBy(after(csr.Created, reaction))
		f.Message += fmt.Sprintf(" The kubelet's CSR %s stays pending until it is linked.", csr.Name)
	}
	return f
}

func (r *report) faultyNode(n *join.Node, fault Diagnosis) Finding {
	f := nodeUnhealthy.on(n.Object, fault.Condition.Type)
	f.atDiagnosis(fault)
	f.Since = fault.Since
	f.Message = fmt.Sprintf("Node %s is Ready but not healthy, so pods may be evicted or kept off it.", n.Name)
	f.advise("Find what uses up or breaks that on the Node, in its Events and its kubelet's log.", ocDescribe(n.Object))
	if fault.Condition.Type == "NetworkUnavailable" {
		f.Severity = Error
		f.many = "%s have no network"
		f.Remedy = "Check the network plugin's pod on that Node, and the cloud controller's routes."
		f.NotBefore = after(n.Created, r.Timeouts.Joining)
		f.Message = fmt.Sprintf("Node %s has no network, so no pod is scheduled on it.", n.Name)
	}
	f.quote(fault)
	return f
}
