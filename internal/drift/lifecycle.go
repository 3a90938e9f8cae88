package drift

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/platform"
)

var (
	machineFailed = register(Rule{
		Name: "machine-failed", Family: LifecycleFamily, Severity: Error,
		Fires: "A machine's phase is Failed, or Cluster API has recorded a failure.",
		Quiet: "One that is being deleted.",
		many:  "%s have Failed",
	})
	machineUnhealthy = register(Rule{
		Name: "machine-unhealthy", Family: LifecycleFamily, Severity: Warning, Grace: SettleGrace,
		Fires: "A running machine's instance is stopped, gone or cannot be looked up, or a condition is abnormal.",
		Quiet: "Mirrors, and a wait under 10 minutes.",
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
	FailureLatched  Cause = "failure-latched"
	FailedMaster    Cause = "failed-master"
	InstanceDown    Cause = "instance-down"
	AwaitsCSR       Cause = "awaits-csr"
)

// reaction is how long a running controller may take to act on an object.
const reaction = 2 * time.Minute

// lifecycle reports a machine that is not on its way to Running, or no longer is.
func (r *report) lifecycle(_ *join.Pair, m *join.Machine) {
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
func (r *report) onMachine(rule *Rule, m *join.Machine, summary string) Finding {
	f := rule.on(m.Shown(), summary)
	f.relate(m.Mirror())
	f.at("status.phase", "Running", m.Phase())
	f.zone = r.zoneOf(m)
	if infra := authoritativeInfra(&m.Pair); infra != nil {
		f.template = infra.Annotations[clusterv1.TemplateClonedFromNameAnnotation]
	}
	return f
}

func (r *report) zoneOf(m *join.Machine) string {
	o := m.Shown()
	return cmp.Or(r.Converter.Spec(m.Source(o.Role.Side()), o.Role.Side()).Value(convert.Zone), o.Machine.FailureDomain)
}

func (r *report) failed(m *join.Machine) {
	o := m.Shown()
	f := r.onMachine(machineFailed, m, "failed")
	if m.Phase() != "Failed" {
		f.at("status.deprecated.v1beta1.failureMessage", "", inFailure(o).Text())
	}
	f.Message = fmt.Sprintf("Machine %s has Failed, and will not be retried.", m.Name)
	f.Remedy = "Read its controller's log for the cause."
	d := r.explain(&f, o, Diagnose(r.Cluster, m))
	if d.specific() {
		f.Summary = "failed: " + d.brief()
	}
	if own := inFailure(o); own.Object != d.Object && !strings.Contains(f.Message, own.Text()) {
		f.quote(own)
	}
	serving := nodeHealthy(m)
	if !serving {
		r.explainError(&f, m, d)
	}

	switch {
	case serving && latched(d):
		f.adviseUnlatching(d.Object)
	case serving:
		f.Cause = FailedButReady
		f.many = "%s have Failed, though their Nodes are Ready"
		if m.Node != nil {
			f.relate(m.Node.Object)
		}
		f.Message += fmt.Sprintf(" Node %s is still Ready, so the instance is probably running and the lookup is wrong.", cmp.Or(m.NodeName(), m.LocalNodeName()))
		f.advise("Do not delete this machine: that removes a live Node. Check the provider's credentials, project and region first.", ocDescribe(o))
		if m.ControlPlane() {
			f.Remedy += " It also holds an etcd member."
		}
	case m.ControlPlane():
		f.Cause = FailedMaster
		f.adviseReplacing(m, f.Remedy+" Then")
	default:
		f.adviseReplacing(m, f.Remedy+" A cause in the template fails the next machine too. Then")
		f.cureFailed(m)
	}
	r.add(f)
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

// running reports what has gone wrong below a machine that has had a Node.
func (r *report) running(m *join.Machine) {
	d := best(Diagnose(r.Cluster, m), inReadyFlag(m), r.inNodeConditions(m))
	if !d.Found() {
		return
	}
	f := machineUnhealthy.on(d.Object, d.brief())
	f.relate(m.Shown(), m.Mirror())
	f.atDiagnosis(d)
	f.Since = d.Since
	f.Message = fmt.Sprintf("Machine %s is not healthy.", m.Name)
	r.adviseOn(&f, d)
	down := d.source == fromPowerState || d.Condition.Reason == "InstanceMissing"
	unreachable := d.Condition.Type == "InstanceExists" && !d.Condition.False()
	switch {
	case unreachable:
		f.Cause = CloudError
		f.many = "%s have instances that cannot be looked up"
		f.Message = fmt.Sprintf("Machine %s cannot be managed, as its instance cannot be looked up: a scale or a deletion would hang.", m.Name)
	case down:
		f.Severity = Error
		f.Message = fmt.Sprintf("Machine %s is down.", m.Name)
	case d.weight == fails:
		f.Severity = Error
		f.Cause = CloudError
	case d.weight <= stalls:
		f.NotBefore = after(d.Since, r.Timeouts.Provisioning)
	}
	if !r.explain(&f, m.Shown(), d).specific() {
		f.quote(d)
	}
	switch {
	case unreachable:
		f.Remedy = "Check the provider's credentials, and that its endpoint can be reached."
	case down:
		f.blameInstance(m)
	case nodeHealthy(m) && latched(d):
		f.adviseUnlatching(d.Object)
	case nodeHealthy(m) && d.Object.Role == object.InfraMachine:
		f.Severity = Warning
		f.Message += fmt.Sprintf(" Node %s has joined and is healthy, so its pods are not affected.", m.NodeName())
		f.Remedy += " There is no need to replace the machine at once."
	}
	r.add(f)
}

// inNodeConditions is what a CAPI Machine says against a Node that itself shows no fault. It only
// waits, since the Machine hears of a recovery later than we do.
func (r *report) inNodeConditions(m *join.Machine) Diagnosis {
	if m.Node == nil || m.Authoritative() == nil || inConditions(m.Node.Object, nil).Found() {
		return Diagnosis{}
	}
	d := inConditions(m.Shown(), aboutNode)
	d.weight = min(d.weight, waits)
	return d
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
		f := orphanInfraMachine.on(o, "has no Machine")
		f.at("metadata.ownerReferences", "a Machine that refers to it", o.Owner("Machine"))
		f.NotBefore = after(o.Created, reaction)
		f.Since = o.Created
		f.Message = fmt.Sprintf("%s %s has no Machine, so nothing manages, replaces or removes its instance.", o.Kind, o.Name)
		f.advise("Check at the provider whether the instance runs workloads. Deleting this object terminates it, with no drain.", ocDescribe(o))
		r.add(f)
	}
}
