package drift

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	machineFailed = register(Rule{
		Name: "machine-failed", Family: LifecycleFamily, Severity: Error,
		Fires: "A machine's phase is Failed, or Cluster API has recorded a failure message. The finding quotes the controller.",
		Quiet: "A failed machine that is already being deleted.",
	})
	provisioningStuck = register(Rule{
		Name: "provisioning-stuck", Family: LifecycleFamily, Severity: Warning,
		Fires: "A machine has no instance 10 minutes after it was created (40 on bare metal).",
		Quiet: "Younger machines.",
	})
	nodeNeverJoined = register(Rule{
		Name: "node-never-joined", Family: LifecycleFamily, Severity: Warning,
		Fires: "A machine is Provisioned but has no Node 15 minutes after it was created (60 on bare metal). A pending CSR is named, if readable.",
		Quiet: "Younger machines.",
	})
	deletionHeld = register(Rule{
		Name: "deletion-held", Family: LifecycleFamily, Severity: Warning,
		Fires: "A machine has been deleting for 10 minutes. The finding names the hook or the drain that holds it.",
		Quiet: "Hooks on machines that are not being deleted, such as etcd's on masters.",
	})
	nodeNotReady = register(Rule{
		Name: "node-not-ready", Family: LifecycleFamily, Severity: Error, Grace: SettleGrace,
		Fires: "A Node is not Ready.",
		Quiet: "For 15 minutes, a Node that reboots into a new config or waits for its network after joining.",
	})
)

func (r *report) lifecycle(m *join.Machine) {
	if m.Shown().Deleting() {
		r.heldDeletion(m)
		return
	}
	o := m.Authoritative()
	if !o.FullyDecoded() {
		return
	}
	overdue := func(patience time.Duration) time.Time {
		if platform, _ := r.Converter.Platform(m.Source(m.Side)); platform == "BareMetal" || platform == "Metal3" {
			patience *= 4
		}
		return o.Created.Add(patience)
	}
	var f Finding
	switch phase := m.Phase(); {
	case m.Failed():
		f = machineFailed.on(o, "failed")
		f.Message = "It has Failed, which is final: " + stopped(cmp.Or(o.Machine.Failure, "no message is recorded"))
		f.Remedy = "Mend the cause, in its set's template if it lies there, then delete the machine yourself so that it is replaced."
	case o.Created.IsZero() || m.Node != nil || m.NodeName() != "":
		return
	case phase == "Provisioned":
		f = nodeNeverJoined.on(o, "no Node")
		f.NotBefore = overdue(r.Timeouts.Joining)
		f.Message = fmt.Sprintf("It was created at %s and is Provisioned, but no Node has joined.", text.Stamp(o.Created))
		f.Remedy = "Read the instance's console log, and check its user data, its route to the API server, and pending CSRs."
		if csr := m.PendingCSR; csr != nil {
			f.relate(csr)
			f.Summary = "CSR pending"
			f.Message += fmt.Sprintf(" Its CSR %s is pending.", csr.Name)
			f.Remedy, f.Commands = "Check that the CSR is this machine's, then approve it.", []string{text.Command("oc", "adm", "certificate", "approve", "csr/"+csr.Name)}
		}
	case phase == "Provisioning" || phase == "Pending" || phase == "" && o.Status != nil:
		f = provisioningStuck.on(o, "still provisioning")
		f.NotBefore = overdue(r.Timeouts.Provisioning)
		f.Message = fmt.Sprintf("It was created at %s and is still %s.", text.Stamp(o.Created), cmp.Or(phase, "without a phase"))
		for _, c := range []object.Condition{o.Condition("InstanceExists"), m.Infra.Condition("InstanceReady"), o.Condition("InfrastructureReady")} {
			if c.False() && c.Message != "" {
				f.Message += " " + c.Type + " is False: " + stopped(c.Message)
				break
			}
		}
		f.Remedy = "Its Events usually name the cause: quota, capacity, permissions or a missing user-data Secret."
	default:
		return
	}
	f.relate(m.Mirror())
	f.Field, f.Want, f.Got = "status.phase", "Running", m.Phase()
	if m.Failed() && f.Got != "Failed" {
		f.Field, f.Want, f.Got = "status.deprecated.v1beta1.failureMessage", "", o.Machine.Failure
	}
	if f.Commands == nil {
		f.Commands = []string{object.Command("describe", o.Ref)}
	}
	r.add(f)
}

// hooks lists a Machine's hooks of one stage, each with its owner.
func hooks(o *object.Object, stage, annotationPrefix string) []string {
	var held []string
	for _, h := range o.Machine.Hooks {
		if h.Stage == stage {
			held = append(held, fmt.Sprintf("%s hook %s (owner %s)", stage, h.Name, h.Owner))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(o.Annotations)) {
		if name, ok := strings.CutPrefix(key, annotationPrefix); ok && o.Role == object.CAPIMachine {
			held = append(held, fmt.Sprintf("%s hook %s (owner %s)", stage, name, o.Annotations[key]))
		}
	}
	return held
}

func (r *report) heldDeletion(m *join.Machine) {
	o := m.Shown()
	f := deletionHeld.on(o, "held by a hook")
	f.relate(m.Mirror())
	f.Field, f.Got, f.NotBefore = "metadata.deletionTimestamp", text.Stamp(o.Deleted), o.Deleted.Add(r.Timeouts.Deletion)
	f.Remedy = "The hook's owner must remove it; check that controller. Removing the hook yourself skips the work that it protects."
	f.Commands = []string{object.Command("describe", o.Ref)}
	drained, deleting := o.Condition("Drained"), o.Condition("Deleting")
	var cause string
	switch preDrain, preTerminate := hooks(o, "preDrain", object.PreDrainHookPrefix), hooks(o, "preTerminate", object.PreTerminateHookPrefix); {
	case len(preDrain) > 0:
		cause = "the " + text.List(preDrain)
	case drained.False() || deleting.Reason == "DrainingNode":
		f.Summary, cause = "held by a drain", "the drain of its Node: "+cmp.Or(drained.Message, deleting.Message, "no message is recorded")
		f.Remedy = "Find the pod that will not leave; a PodDisruptionBudget is the usual cause."
		f.Commands = []string{text.Command("oc", "get", "pods", "-A", "--field-selector", "spec.nodeName="+m.NodeName())}
	case len(preTerminate) > 0:
		cause = "the " + text.List(preTerminate)
	default:
		f.Summary, cause = "deletion stuck", strings.TrimSuffix("its finalizers ("+text.List(o.Finalizers)+")", " ()")
		if deleting.True() {
			cause += ". Its controller says: " + cmp.Or(deleting.Message, deleting.Reason)
		}
		f.Remedy = "Its Events and its controller's log say what it waits for."
	}
	f.Message = fmt.Sprintf("It has been deleting since %s, held by %s", f.Got, stopped(cause))
	r.add(f)
}

func (r *report) nodeReadiness(n *join.Node, m *join.Machine) {
	ready := n.Condition("Ready")
	if ready.Type == "" || ready.True() || n.Deleting() || m != nil && m.Failed() {
		return
	}
	f := nodeNotReady.on(n.Object, "not ready")
	f.Field, f.Want, f.Got, f.Since = "status.conditions[Ready]", "True", ready.Status, ready.Since
	f.Message = stopped(fmt.Sprintf("It is NotReady: Ready is %s (%s). %s", ready.Status, cmp.Or(ready.Reason, "no reason is given"), Sentence(ready.Message)))
	f.Remedy, f.Commands = "Check that the instance is running and its kubelet is healthy.", []string{object.Command("describe", n.Ref)}
	if m != nil {
		f.relate(m.Shown())
	}
	state := n.Annotations[object.ConfigState]
	joining := ready.False() && ready.Since.Sub(n.Created) < time.Minute && strings.Contains(strings.ToLower(ready.Message), "network")
	if joining || state == "Working" || state == "Rebooting" {
		f.NotBefore = ready.Since.Add(r.Timeouts.Joining)
	}
	r.add(f)
}
