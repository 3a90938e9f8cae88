package drift

import (
	"cmp"
	"fmt"
	"time"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/platform"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	machineFailed = register(Rule{
		Name: "machine-failed", Family: LifecycleFamily, Severity: Error,
		Fires: "A machine's phase is Failed, or Cluster API has recorded a failure.",
		Quiet: "A failed machine that is already being deleted.",
		many:  "%s have Failed",
	})
	provisioningStuck = register(Rule{
		Name: "provisioning-stuck", Family: LifecycleFamily, Severity: Warning,
		Fires: "A machine has no instance 10 minutes after it was created (40 on bare metal). With an explicit error it is an `error` at once.",
		Quiet: "Younger machines, and manifests.",
		many:  "%s have no instance",
	})
	nodeNeverJoined = register(Rule{
		Name: "node-never-joined", Family: LifecycleFamily, Severity: Warning,
		Fires: "A machine is Provisioned but has no Node 15 minutes after it was created (60 on bare metal).",
		Quiet: "Younger machines.",
		many:  "%s have an instance but no Node",
	})
	machineUnhealthy = register(Rule{
		Name: "machine-unhealthy", Family: LifecycleFamily, Severity: Warning, Grace: SettleGrace,
		Fires: "A running machine's instance is stopped, gone or cannot be looked up, or a condition of the machine or its infra machine is abnormal.",
		Quiet: "Mirrors, and for 10 minutes a condition that only waits.",
		many:  "%s are unhealthy",
	})
	orphanInfraMachine = register(Rule{
		Name: "orphan-infra-machine", Family: OwnershipFamily, Severity: Warning, Grace: FlipGrace,
		Fires: "No Machine refers to an infra machine.",
		Quiet: "For 2 minutes, one that was just created.",
		many:  "%s have no Machine",
	})
)

// The causes of the lifecycle rules.
const (
	CloudError      Cause = "cloud-error"
	NeverReconciled Cause = "never-reconciled"
	FailedButReady  Cause = "failed-but-ready"
	FailedMaster    Cause = "failed-master"
	InstanceDown    Cause = "instance-down"
	AwaitsCSR       Cause = "awaits-csr"
)

// reaction is how long a running controller may take to act on an object.
const reaction = 2 * time.Minute

// lifecycle reports a machine that is not on its way to Running, or no longer is.
func (r *report) lifecycle(m *join.Machine) {
	// A mirror's status is better than none, when the authoritative copy is out of sight.
	o := m.Shown()
	unseen := m.Authoritative() == nil && !r.Listed(m.Side.MachineRole(), "")
	if m.Authoritative() == nil && !unseen {
		return
	}
	switch phase := m.Phase(); {
	case !o.FullyDecoded():
	case m.Failed():
		r.failed(m)
	case m.NodeName() != "" || phase == "Running":
		r.running(m)
	case m.Node != nil:
		// The rules on Nodes say why it is not linked.
	case phase == "Provisioned":
		r.neverJoined(m)
	case o.Status == nil:
		r.neverReconciled(m)
	default:
		r.notProvisioned(m)
	}
}

// onMachine starts a finding about a machine's phase.
func onMachine(rule *Rule, m *join.Machine, summary string) Finding {
	f := rule.on(m.Shown(), summary)
	f.relate(m.Mirror())
	f.at("status.phase", "Running", m.Phase())
	return f
}

func (r *report) failed(m *join.Machine) {
	o, d := m.Shown(), Diagnose(r.Cluster, m)
	f := onMachine(machineFailed, m, "failed")
	if m.Phase() != "Failed" {
		f.at("status.deprecated.v1beta1.failureMessage", "", inFailure(o).Text())
	}
	if d.specific() {
		f.Summary = "failed: " + d.brief()
	}
	f.Message = fmt.Sprintf("Machine %s has Failed, and will not be retried.", m.Name)
	f.quote(d)
	if own := inFailure(o); own.Object != d.Object {
		f.quote(own)
	}
	serving := m.Node != nil && m.Node.Condition("Ready").True()
	if !serving {
		r.explainError(&f, m, d)
	}

	switch {
	case serving:
		f.Cause = FailedButReady
		f.relate(m.Node.Object)
		f.Message += fmt.Sprintf(" Node %s is still Ready, so the instance is probably running and the lookup is wrong.", m.Node.Name)
		f.advise("Do not delete this machine: that removes a live Node. Check the provider's credentials, project and region first.", ocDescribe(o))
		if m.ControlPlane() {
			f.Remedy += " It also holds an etcd member."
		}
	case m.ControlPlane():
		f.Cause = FailedMaster
		f.advise(r.masterRemedy(m), etcdHealth(m))
	case m.Group.Kind == join.Ownerless:
		f.advise("Nothing replaces a machine without an owner. Fix the cause, create a new machine, then delete this one.", ocDescribe(o))
	default:
		f.advise("Fix the cause, in the template if it lies there. Then delete the machine yourself, and its owner makes another.", ocDescribe(o))
	}
	r.add(f)
}

func (r *report) masterRemedy(m *join.Machine) string {
	const first = "Check etcd's quorum first: this machine may hold a member, which must be removed before it is replaced. "
	controller, controlled := m.Shown().ControllerRef()
	if controlled {
		return first + "Once the other members are healthy, delete the machine yourself, and its " + controller.Kind + " makes another."
	}
	return first + "Nothing replaces a master without an owner, so create its replacement yourself."
}

// etcdHealth is the command that shows whether a master's etcd has quorum.
func etcdHealth(m *join.Machine) string {
	if controller, ok := m.Shown().ControllerRef(); ok && m.Group.Cluster != "" {
		return object.Command("describe", object.Ref{APIVersion: controller.Group + "/", Kind: controller.Kind, Namespace: m.Shown().Namespace, Name: controller.Name})
	}
	return text.Command("oc", "describe", "clusteroperators.config.openshift.io/etcd")
}

// launchTimeout lengthens a timeout on the platforms that install a whole host.
func (r *report) launchTimeout(m *join.Machine, timeout time.Duration) time.Duration {
	return r.platformOf(m).Timeout(timeout)
}

func (r *report) platformOf(m *join.Machine) *platform.Platform {
	return r.Converter.Descriptor(m.Source(m.Shown().Role.Side()))
}

// explainError says in plain words what a provider's error means, if it is a known one.
func (r *report) explainError(f *Finding, m *join.Machine, d Diagnosis) platform.Finality {
	failure, known := r.platformOf(m).Diagnose(d.Message)
	if known {
		f.Message += " That means " + failure.Cause + "."
	}
	return failure.Finality
}

// neverReconciled reports a Machine that a server holds and no controller has touched. One whose status
// a person removed from a file still has its finalizer.
func (r *report) neverReconciled(m *join.Machine) {
	o := m.Shown()
	if o.Created.IsZero() || o.UID == "" || len(o.Finalizers) > 0 || m.ProviderID() != "" {
		return
	}
	f := onMachine(provisioningStuck, m, "never reconciled")
	f.Cause = NeverReconciled
	f.NotBefore = o.Created.Add(r.Timeouts.Provisioning)
	f.Message = fmt.Sprintf("Machine %s has no instance: it has no status and no finalizer, so no controller has ever acted on it.", m.Name)
	f.quote(Diagnose(r.Cluster, m))
	f.advise("Check that the "+o.Role.Side().Title()+" controllers are running.", r.controllerPods(o))
	r.add(f)
}

// controllerPods is the command that lists the controllers of an object's API.
func (r *report) controllerPods(o *object.Object) string {
	if r.OnOpenShift(o) {
		return text.Command("oc", "get", "pods", "-n", cmp.Or(o.Namespace, r.Namespaces.Of(o.Role.Side())))
	}
	return text.Command("oc", "get", "pods", "-A", "-l", "cluster.x-k8s.io/provider")
}

func (r *report) notProvisioned(m *join.Machine) {
	o, d := m.Shown(), Diagnose(r.Cluster, m)
	f := onMachine(provisioningStuck, m, "still provisioning")
	f.Message = fmt.Sprintf("Machine %s has no instance, and is still %s.", m.Name, cmp.Or(m.Phase(), "without a phase"))
	switch {
	case d.weight == fails:
		f.Severity = Error
		f.Cause = CloudError
		f.advise("Fix what the error names. A change to the template applies only to new machines.", ocDescribe(d.Object))
	case o.Created.IsZero():
		return
	case d.specific():
		f.advise("Look at what it waits for.", ocDescribe(d.Object))
	default:
		f.Message += " Nothing that was read says why."
		f.advise("Read its Events and its controller's log.", ocDescribe(o))
	}
	if d.weight != fails {
		f.NotBefore = o.Created.Add(r.launchTimeout(m, r.Timeouts.Provisioning))
	}
	if d.specific() {
		f.Summary = d.brief()
		f.quote(d)
	}
	switch finality := r.explainError(&f, m, d); {
	case finality == platform.Retried:
		f.Remedy += " The controller keeps retrying, so this can clear by itself."
	case finality == platform.Final && m.Side == object.MAPI:
		f.Remedy += " Machine API gives up on this error, so the machine must then be replaced."
	}
	r.add(f)
}

func (r *report) neverJoined(m *join.Machine) {
	o, d := m.Shown(), Diagnose(r.Cluster, m)
	if o.Created.IsZero() && d.weight != fails {
		return
	}
	f := onMachine(nodeNeverJoined, m, "no Node")
	f.Message = fmt.Sprintf("Machine %s has an instance, but no Node has joined.", m.Name)
	f.advise("Read the instance's console log, and check its user data, its route to the API server, and pending CSRs.", ocDescribe(o))
	if d.weight != fails {
		f.NotBefore = o.Created.Add(r.launchTimeout(m, r.Timeouts.Joining))
	}
	if d.weight >= describes {
		f.Summary = "no Node: " + d.brief()
		f.quote(d)
	}
	if unreachable := inConditions(o, connectionDown); unreachable.Found() {
		f.quote(unreachable)
	}
	f.blameCSR(m.PendingCSR)
	r.add(f)
}

// running reports what has gone wrong below a machine that has had a Node.
func (r *report) running(m *join.Machine) {
	d := Diagnose(r.Cluster, m)
	if !d.Found() || r.nodeExplains(m) {
		return
	}
	f := machineUnhealthy.on(d.Object, d.brief())
	f.relate(m.Shown(), m.Mirror())
	f.atDiagnosis(d)
	f.Since = d.Since
	f.Message = fmt.Sprintf("Machine %s is not healthy.", m.Name)
	f.advise("Fix what the controller reports.", ocDescribe(d.Object))
	switch {
	case d.Condition.Type == "InstanceExists" && !d.Condition.False():
		f.Cause = CloudError
		f.Message = fmt.Sprintf("Machine %s cannot be managed, as its instance cannot be looked up: a scale or a deletion would hang.", m.Name)
		f.Remedy = "Check the provider's credentials, and that its endpoint can be reached."
	case d.Condition.Type == "" && d.weight == describes:
		f.Severity = Error
		f.Cause = InstanceDown
		f.Remedy = "Start the instance at the provider, or replace the machine if it is gone."
	case d.weight == fails:
		f.Severity = Error
		f.Cause = CloudError
	case d.weight <= waits:
		f.NotBefore = after(d.Since, r.Timeouts.Provisioning)
	}
	f.quote(d)
	r.add(f)
}

// orphans reports the infra machines that no Machine refers to.
func (r *report) orphans(g *join.Group) {
	for _, o := range g.InfraMachines {
		if o.Manifest && o.UID == "" || !o.FullyDecoded() {
			continue
		}
		if o.Deleting() {
			r.finalizersHold(o)
			continue
		}
		f := orphanInfraMachine.on(o, "no Machine")
		f.at("metadata.ownerReferences", "a Machine that refers to it", o.Owner("Machine"))
		f.NotBefore = after(o.Created, reaction)
		f.Since = o.Created
		f.Message = fmt.Sprintf("%s %s has no Machine, so nothing manages, replaces or removes its instance.", o.Kind, o.Name)
		f.advise("Check at the provider whether the instance runs workloads. Deleting this object terminates it, with no drain.", ocDescribe(o))
		r.add(f)
	}
}
