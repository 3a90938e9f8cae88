package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

var deletionHeld = register(Rule{
	Name: "deletion-held", Family: LifecycleFamily, Severity: Warning,
	Fires: "A machine, a set or an owner has been deleting for 10 minutes. The finding names the step, and what holds it.",
	Quiet: "Hooks on machines that are not being deleted, such as etcd's on masters.",
	many:  "%s are stuck deleting",
})

// The causes of deletion-held: the step at which a deletion stands.
const (
	HeldByPause     Cause = "held-by-pause"
	HeldByHook      Cause = "held-by-hook"
	HeldByDrain     Cause = "held-by-drain"
	HeldByVolumes   Cause = "held-by-volumes"
	HeldByInstance  Cause = "held-by-instance"
	HeldByNode      Cause = "held-by-node"
	HeldByFinalizer Cause = "held-by-finalizer"
)

// deletionStep is where a machine's deletion stands.
type deletionStep struct {
	cause Cause
	// hookStage is set for HeldByHook.
	hookStage string
	// condition is the one that tells of the step, if there is one.
	condition object.Condition
}

// capiSteps lists Cluster API's steps in order, with the reason that the Deleting condition gives each,
// and the condition that is False meanwhile in v1beta1.
var capiSteps = []struct {
	step              deletionStep
	reason, condition string
}{
	{deletionStep{cause: HeldByHook, hookStage: object.PreDrain}, "WaitingForPreDrainHook", "PreDrainDeleteHookSucceeded"},
	{deletionStep{cause: HeldByDrain}, "DrainingNode", "DrainingSucceeded"},
	{deletionStep{cause: HeldByVolumes}, "WaitingForVolumeDetach", "VolumeDetachSucceeded"},
	{deletionStep{cause: HeldByHook, hookStage: object.PreTerminate}, "WaitingForPreTerminateHook", "PreTerminateDeleteHookSucceeded"},
	{deletionStep{cause: HeldByInstance}, "WaitingForInfrastructureDeletion", ""},
	{deletionStep{cause: HeldByFinalizer}, "WaitingForBootstrapDeletion", ""},
	{deletionStep{cause: HeldByNode}, "DeletingNode", ""},
}

// reportedStep is the step that a CAPI Machine's conditions name.
func reportedStep(o *object.Object) (deletionStep, bool) {
	deleting := o.Condition("Deleting")
	for _, s := range capiSteps {
		if deleting.True() && deleting.Reason == s.reason {
			s.step.condition = deleting
			return s.step, true
		}
	}
	// A step that timed out stays False, so the last such is the current one.
	for _, s := range slices.Backward(capiSteps) {
		if c := o.Condition(s.condition); c.False() {
			s.step.condition = c
			return s.step, true
		}
	}
	return deletionStep{}, false
}

func (r *report) stepOfDeletion(m *join.Machine) deletionStep {
	o := m.Authoritative()
	switch {
	case o == nil:
		return deletionStep{cause: HeldByFinalizer}
	case m.Side == object.CAPI && (o.HasAnnotation(object.CAPIPaused) || m.CAPICluster.Paused()):
		return deletionStep{cause: HeldByPause}
	}
	if step, ok := reportedStep(o); ok {
		return step
	}
	drain := predict.MachineDrain(r.Cluster, m, m.Side)
	nodeGone := m.Node == nil && r.Listed(object.Node, "")
	// Machine API records no condition while a drain is blocked, only once it is done.
	draining := m.Side == object.MAPI && drain == predict.Drained && !nodeGone && !o.Condition("Drained").True()
	switch {
	case len(o.Hooks(object.PreDrain)) > 0 && !drain.SkipsHooks() && drain != predict.NothingToDrain:
		return deletionStep{cause: HeldByHook, hookStage: object.PreDrain}
	case draining || o.Condition("Drained").False():
		return deletionStep{cause: HeldByDrain, condition: o.Condition("Drained")}
	case len(o.Hooks(object.PreTerminate)) > 0:
		return deletionStep{cause: HeldByHook, hookStage: object.PreTerminate}
	case m.Infra.Deleting() && m.Side == object.CAPI, deletionError(m).specific():
		return deletionStep{cause: HeldByInstance}
	default:
		return deletionStep{cause: HeldByFinalizer, condition: o.Condition("Deleting")}
	}
}

// deletionError is what the provider says about removing a machine's instance.
func deletionError(m *join.Machine) Diagnosis {
	o, infra := m.Shown(), authoritativeInfra(&m.Pair)
	aboutDeletion := func(reason string) bool {
		return strings.Contains(reason, "Delete") || strings.Contains(reason, "Terminate")
	}
	lookup := func(c object.Condition) bool {
		return c.Type == "InstanceExists" && !c.False() || c.Type == "InfrastructureReady"
	}
	return best(
		inFailure(m.Host),
		inEvents(infra, m.Events, aboutDeletion),
		inEvents(o, m.Events, aboutDeletion),
		inConditions(infra, nil),
		inConditions(o, lookup),
	)
}

// onDeletion starts a finding about an object that is being deleted.
func (r *report) onDeletion(o *object.Object, cause Cause) Finding {
	f := deletionHeld.on(o, "deletion stuck")
	f.Cause = cause
	f.at("metadata.deletionTimestamp", "", text.Stamp(o.Deleted))
	f.NotBefore = o.Deleted.Add(r.Timeouts.Deletion)
	f.Commands = []string{ocDescribe(o)}
	return f
}

func (r *report) heldDeletion(m *join.Machine) {
	o, step := m.Shown(), r.stepOfDeletion(m)
	f := r.onDeletion(o, step.cause)
	f.relate(m.Mirror())
	heldBy := func(summary, what string) {
		f.Summary = summary
		f.Message = fmt.Sprintf("The deletion of Machine %s is held by %s.", m.Name, what)
		if step.condition.Message != "" {
			f.quote(inCondition(o, "status.conditions", step.condition))
		}
	}
	switch step.cause {
	case HeldByPause:
		heldBy("deletion paused", "a pause of the Machine or its Cluster")
		f.Remedy = "Unless it is paused on purpose, lift the pause. The deletion then goes on at once."
	case HeldByHook:
		heldBy("held by a hook", describeHooks(o.Hooks(step.hookStage), step.hookStage))
		f.Remedy = "The hook's owner must remove it; check that controller. Removing the hook yourself skips the work that it protects."
	case HeldByDrain:
		heldBy("held by a drain", "the drain of Node "+m.NodeName())
		r.explainDrain(&f, m)
	case HeldByVolumes:
		heldBy("held by volumes", "volumes that are still attached to Node "+m.NodeName())
		f.Remedy = "Find the VolumeAttachments of that Node, and read its CSI driver's log."
	case HeldByInstance:
		heldBy("held by the cloud", "the removal of its instance")
		d := deletionError(m)
		f.quote(d)
		if d.weight == fails {
			f.NotBefore = o.Deleted
		}
		f.Remedy = "Fix what the provider reports. Removing the finalizer would leave the instance running."
	case HeldByNode:
		heldBy("held by its Node", "the removal of Node "+m.NodeName())
		f.Remedy = "Check that the Node's cluster can be reached, and that the Node has no finalizer."
	default:
		heldBy("deletion stuck", describeFinalizers(o))
		if m.NodeName() != "" && m.Node == nil && !m.NodeElsewhere() && r.Listed(object.Node, "") {
			f.Message += fmt.Sprintf(" Node %s is already gone.", m.NodeName())
		}
		f.Remedy = "Read its controller's log. Removing a finalizer can leave the instance running."
	}
	r.add(f)
}

func (r *report) explainDrain(f *Finding, m *join.Machine) {
	i := slices.IndexFunc(m.Events, func(e *object.Object) bool {
		return strings.HasSuffix(e.Event.Reason, "DrainNode") || e.Event.Reason == "DrainRequeued"
	})
	if i >= 0 {
		e := m.Events[i].Event
		f.quote(Diagnosis{Object: m.Shown(), Reason: e.Reason, Message: e.Message, weight: describes})
	}
	f.Remedy = "Find the pod that will not leave, and the PodDisruptionBudget or finalizer that holds it."
	if !m.NodeElsewhere() {
		f.Commands = []string{text.Command("oc", "get", "pods", "-A", "--field-selector", "spec.nodeName="+m.NodeName())}
	}
	if m.Workload != nil {
		r.nameHolders(f, m)
	}
	if m.Node != nil && m.Node.Condition("Ready").Status == "Unknown" {
		f.relate(m.Node.Object)
		f.Summary = "held by a dead Node"
		f.Message += " That Node is unreachable (Ready is Unknown), so its pods cannot finish terminating."
		f.Remedy = "Bring the Node back. If its instance is certainly off, find the pods that remain; budgets still apply to them."
	}
}

// nameHolders names the pods and budgets that hold a drain now.
func (r *report) nameHolders(f *Finding, m *join.Machine) {
	impact := predict.DrainImpact(r.Cluster, []*join.Machine{m}, nil).Machines[0]
	left := impact.PodNames(func(p predict.PodImpact) bool { return p.Fate != predict.PodSkipped })
	if len(left) > 0 {
		f.Message += " Pods left: " + text.List(left) + "."
	}
	switch blockers := impact.Reasons(predict.DrainBlocked); {
	case len(blockers) > 0:
		f.Message += " The drain is blocked: " + strings.Join(blockers, "; ") + "."
		f.Remedy = "Have the application's owner add a replica, make its pods Ready, or relax the budget. The drain then goes on by itself."
	case m.Workload.Unknown != "":
		f.Message += " Which pods and budgets hold it is not certain, as " + m.Workload.Unknown + "."
	}
}

func describeHooks(hooks []object.Hook, stage string) string {
	var each []string
	for _, h := range hooks {
		each = append(each, fmt.Sprintf("the %s hook %s (owner %s)", stage, h.Name, cmp.Or(h.Owner, "unnamed")))
	}
	return cmp.Or(text.List(each), "a "+stage+" hook")
}

func describeFinalizers(o *object.Object) string {
	switch len(o.Finalizers) {
	case 0:
		return "its finalizers"
	case 1:
		return "the finalizer " + o.Finalizers[0]
	default:
		return "the finalizers " + text.List(o.Finalizers)
	}
}

// finalizersHold reports the deletion of an object that is no Machine, and waits for none.
func (r *report) finalizersHold(o *object.Object) {
	f := r.onDeletion(o, HeldByFinalizer)
	f.Message = fmt.Sprintf("The deletion of %s %s is held by %s.", o.Kind, o.Name, describeFinalizers(o))
	if deleting := o.Condition("Deleting"); deleting.Message != "" {
		f.quote(inCondition(o, "status.conditions", deleting))
	}
	f.Remedy = "Check the controller that owns the finalizer. Removing it yourself skips that controller's clean-up."
	r.add(f)
}

// heldGroup reports the deletion of a set or an owner, unless what is below it is being deleted and so says why.
func (r *report) heldGroup(o *object.Object, g *join.Group) {
	machinesDeleting := len(join.Living(g.Machines)) < len(g.Machines)
	if !machinesDeleting && !slices.ContainsFunc(g.Children, (*object.Object).Deleting) {
		r.finalizersHold(o)
	}
}
