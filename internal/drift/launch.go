package drift

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/platform"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	provisioningStuck = register(Rule{
		Name: "provisioning-stuck", Family: LifecycleFamily, Severity: Warning,
		Fires: "A machine has no instance after 10 minutes (40 on bare metal, 2 if paused). An explicit error is an `error` at once.",
		Quiet: "Younger machines, and manifests.",
		many:  "%s have no instance",
	})
	nodeNeverJoined = register(Rule{
		Name: "node-never-joined", Family: LifecycleFamily, Severity: Warning,
		Fires: "A Provisioned machine has no Node after 15 minutes (60 on bare metal), or its CSR has waited 2.",
		Quiet: "Younger machines.",
		many:  "%s have an instance but no Node",
	})
)

// launchTimeout lengthens a timeout on the platforms that install a whole host.
func (r *report) launchTimeout(m *join.Machine, timeout time.Duration) time.Duration {
	return r.platformOf(m).Timeout(timeout)
}

// neverReconciled reports a Machine that a server holds and no controller has touched. One whose status
// a person removed from a file still has its finalizer.
func (r *report) neverReconciled(m *join.Machine) {
	o := m.Shown()
	if o.Created.IsZero() || o.UID == "" || len(o.Finalizers) > 0 || m.ProviderID() != "" {
		return
	}
	f := r.onMachine(provisioningStuck, m, "no controller took it up")
	f.Cause = NeverReconciled
	f.Began = o.Created
	f.NotBefore = o.Created.Add(r.Timeouts.Provisioning)
	f.Message = fmt.Sprintf("Machine %s has no instance: it has no status and no finalizer, so no controller has ever acted on it.", m.Name)
	f.advise("Check that the "+o.Role.Side().Title()+" controllers are running.", r.controllerPods(o))
	r.explain(&f, o, Diagnose(r.Cluster, m))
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
	o := m.Shown()
	f := r.onMachine(provisioningStuck, m, "still provisioning")
	f.Began = o.Created
	f.Message = fmt.Sprintf("Machine %s has no instance, and is still %s.", m.Name, cmp.Or(m.Phase(), "without a phase"))
	if m.ProviderID() != "" {
		f.Message = fmt.Sprintf("Machine %s is still %s, though it has a provider ID.", m.Name, cmp.Or(m.Phase(), "without a phase"))
	}
	f.advise("Read its Events and its controller's log.", ocDescribe(o))
	d := r.explain(&f, o, Diagnose(r.Cluster, m))
	if d.specific() {
		f.Summary = d.brief()
	}
	timeout := r.launchTimeout(m, r.Timeouts.Provisioning)
	switch {
	case d.weight == fails:
		f.Severity = Error
		f.Cause = CloudError
		f.Remedy += " A fix in the template needs a new machine."
	case o.Created.IsZero():
		return
	case m.Side == object.CAPI && o.HasAnnotation(object.CAPIPaused):
		timeout = min(timeout, reaction)
		f.Unexplained = false
		f.Message += " The annotation " + object.CAPIPaused + " pauses it."
		f.curePause(o, "Unless it is paused on purpose, remove the annotation.")
	case m.Side == object.CAPI && m.CAPICluster.Paused():
		f.Unexplained = false
		f.Message += " Its Cluster is paused."
		f.cure(Resume, "Unless the Cluster is paused on purpose, unpause it.", Resuming(m.CAPICluster.Object))
	case !d.specific() && f.Unexplained:
		f.Message += " No condition or Event that was read says why."
	}
	if d.weight != fails {
		f.NotBefore = o.Created.Add(timeout)
	}
	if d.weight < complains && m.ProviderID() != "" {
		r.explainLinking(&f, o)
	}
	switch finality := r.explainError(&f, m, d); {
	case finality == platform.Retried:
		f.Remedy += " The controller keeps retrying, so this can clear by itself."
	case finality == platform.Final && m.Side == object.MAPI:
		f.Remedy += " Machine API does not retry after this error."
	}
	r.add(f)
}

func (r *report) neverJoined(m *join.Machine) {
	o := m.Shown()
	f := r.onMachine(nodeNeverJoined, m, "no Node")
	f.Began = o.Created
	f.Message = fmt.Sprintf("Machine %s has an instance, but no Node has joined.", m.Name)
	f.advise("Read the instance's console log, and check its user data, its route to the API server, and pending CSRs.", ocDescribe(o))
	// What only waits for the Node says nothing new.
	own := append(evidenceOn(r.Cluster, m), inUnreachableCluster(o)).where(func(d Diagnosis) bool { return d.weight > waits })
	d := r.explain(&f, o, own.best())
	switch {
	case d.weight == fails:
	case o.Created.IsZero():
		return
	default:
		f.NotBefore = o.Created.Add(r.launchTimeout(m, r.Timeouts.Joining))
	}
	if d.weight > waits {
		f.Summary = "no Node: " + d.brief()
	}
	if d.weight < complains {
		r.explainLinking(&f, o)
	}
	if d.source != fromPowerState {
		f.blameCSR(m.PendingCSR)
	}
	r.add(f)
}

// inUnreachableCluster is what a CAPI Machine says if its Node cannot be looked for.
func inUnreachableCluster(o *object.Object) Diagnosis {
	d := inConditions(o, func(c object.Condition) bool { return connectionDown(c) && !strings.HasPrefix(c.Message, "Waiting") })
	if d.Found() {
		d.weight = complains
	}
	return d
}
