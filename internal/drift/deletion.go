package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

var deletionHeld = register(Rule{
	Name: "deletion-held", Family: LifecycleFamily, Severity: Warning,
	Fires: "A deletion has taken 10 minutes; 2 if a pod's finalizer or a pause holds it; at once if a budget can never allow its drain.",
	Quiet: "Hooks on machines that are not being deleted.",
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

// onDeletion starts a finding about an object that is being deleted.
func (r *report) onDeletion(o *object.Object, cause Cause) Finding {
	f := deletionHeld.on(o, "deletion stuck")
	f.Cause = cause
	f.Began = o.Deleted
	f.at("metadata.deletionTimestamp", "", text.Stamp(o.Deleted))
	f.NotBefore = o.Deleted.Add(r.Timeouts.Deletion)
	f.commands = []string{ocDescribe(o)}
	return f
}

func (r *report) heldDeletion(_ *join.Pair, m *join.Machine) {
	o := m.Shown()
	step := r.stepOfDeletion(m)
	f := r.onDeletion(o, step.cause)
	f.relate(m.Mirror())
	heldBy := func(summary, what string) {
		f.Summary = summary
		f.many = "%s are stuck deleting: " + summary
		f.Message = fmt.Sprintf("The deletion of Machine %s is held by %s.", m.Name, what)
		if step.condition.Message != "" {
			f.quote(inCondition(o, "status.conditions", step.condition))
		}
	}
	switch step.cause {
	case HeldByPause:
		heldBy("deletion paused", "a pause of the Machine or its Cluster")
		if o.HasAnnotation(object.CAPIPaused) {
			// A paused Cluster has a finding of its own meanwhile.
			f.overdueBy(o.Deleted.Add(reaction))
		}
		f.Remedy = "Unless it is paused on purpose, lift the pause. The deletion then goes on at once."
		f.curePauseOf(m)
	case HeldByHook:
		heldBy("held by a hook", describeHooks(o.Hooks(step.hookStage), step.hookStage))
		f.because(describeHooks(o.Hooks(step.hookStage), step.hookStage))
		f.Remedy = "The hook's owner must remove it; check that controller. Removing the hook yourself skips the work that it protects."
		if _, etcd := predict.EtcdHook(m); etcd && step.hookStage == object.PreDrain {
			f.advise(etcdHookRemedy(m.Side), etcdHealth(m))
		}
	case HeldByDrain:
		heldBy("held by a drain", "the drain of Node "+m.NodeName())
		r.explainDrain(&f, m)
	case HeldByVolumes:
		heldBy("held by volumes", "volumes that are still attached to Node "+m.NodeName())
		f.Remedy = "Find the VolumeAttachments of that Node, and read its CSI driver's log."
	case HeldByInstance:
		heldBy("held by the cloud", "the removal of its instance")
		d := deletionError(r.Cluster, m)
		if d.weight == fails {
			f.NotBefore = o.Deleted
		}
		f.Remedy = "Read the provider's log for why it does not remove the instance."
		r.explain(&f, o, d)
		if m.ProviderID() == "" && m.Infra.Deleting() && f.Unexplained {
			f.Message += " Its " + m.Infra.Kind + " has recorded no instance, and some providers never let go of such a one."
			f.advise("Look for an instance of this name at the provider. Only if there is none, remove the finalizer of the "+m.Infra.Kind+".", ocDescribe(m.Infra))
			break
		}
		f.Remedy += " Removing the finalizer would leave the instance running."
	case HeldByNode:
		heldBy("held by its Node", "the removal of Node "+m.NodeName())
		f.Remedy = "Check that the Node's cluster can be reached, and that the Node has no finalizer."
	default:
		heldBy("held by a finalizer", describeFinalizers(o))
		f.because(describeFinalizers(o))
		if m.NodeName() != "" && m.Node == nil && !m.NodeElsewhere() && r.Listed(object.Node, "") {
			f.Message += fmt.Sprintf(" Node %s is already gone.", m.NodeName())
		}
		f.Remedy = "Read its controller's log."
		r.explain(&f, o, inFailure(o))
		f.Remedy += " Removing a finalizer can leave the instance running."
	}
	if down := nodeDown(m); down.Found() && step.cause == HeldByHook {
		f.quote(down)
		f.Remedy += " Its Node is down, which the hook's owner may be waiting on: bring the kubelet back if you can."
	}
	r.add(f)
}

// nodeDown is what says that a machine's Node is not Ready: the Node, or the Machine if that is out of sight.
func nodeDown(m *join.Machine) Diagnosis {
	if m.Node != nil {
		return inConditions(m.Node.Object, func(c object.Condition) bool { return c.Type == "Ready" })
	}
	return inConditions(m.Shown(), func(c object.Condition) bool {
		return slices.Contains(nodeConditions, c.Type) && c.Message != "" && !strings.Contains(c.Reason, "Delet") && !connectionDown(c)
	})
}

func etcdHookRemedy(side object.Side) string {
	if side == object.CAPI {
		return "The etcd operator never releases its hook on Cluster API. " +
			"Add a new master, and remove the hook only once etcd has a healthy member in this one's place."
	}
	return "Do not remove the hook: that risks etcd's quorum. It is released once a new master is running and has taken over this one's member."
}

func (r *report) explainDrain(f *Finding, m *join.Machine) {
	i := slices.IndexFunc(m.Events, func(e *object.Object) bool {
		return e.Event.Reason == "FailedDrainNode" || e.Event.Reason == "DrainRequeued"
	})
	if i >= 0 {
		e := m.Events[i].Event
		f.quote(Diagnosis{Object: m.Shown(), Reason: e.Reason, Message: e.Message, weight: describes})
	}
	f.Remedy = "Find the pod that will not leave, and the PodDisruptionBudget or finalizer that holds it."
	if !m.NodeElsewhere() {
		f.commands = []string{text.Command("oc", "get", "pods", "-A", "--field-selector", "spec.nodeName="+m.NodeName()), ours("impact", machineTarget(m.ID))}
	}
	if m.Workload != nil {
		r.nameHolders(f, m)
	}
	if down := nodeDown(m); down.Condition.Status == "Unknown" {
		f.quote(down)
		f.Summary = "held by a dead Node"
		f.many = "%s are stuck deleting: held by a dead Node"
		f.Message += " That Node is unreachable (Ready is Unknown), so its pods cannot finish terminating."
		f.Remedy = "Bring the Node back. If its instance is certainly off, find the pods that remain; budgets still apply to them."
	}
}

// nameHolders names the pods and budgets that hold a drain now. A hold that will not pass ends the grace period.
func (r *report) nameHolders(f *Finding, m *join.Machine) {
	impact := predict.DrainImpact(r.Cluster, []*join.Machine{m}, nil).Machines[0]
	left := impact.PodNames(func(p predict.PodImpact) bool { return p.Fate != predict.PodSkipped })
	if len(left) > 0 {
		f.Message += " Pods left: " + text.List(left) + "."
	}
	var blockers, remedies, delays []string
	for _, hold := range impact.Holds {
		// A hold that a drain timeout will end blocks until then.
		if hold.Verdict != predict.DrainBlocked && hold.Timeout == 0 {
			if hold.Verdict == predict.DrainDelayed || hold.Cause == predict.HeldByAwaitedPod {
				delays = append(delays, hold.Reason)
			}
			continue
		}
		blockers = append(blockers, hold.Reason)
		if remedy := drainRemedy(hold); !slices.Contains(remedies, remedy) {
			remedies = append(remedies, remedy)
		}
		switch {
		case hold.Permanent:
			f.NotBefore = time.Time{}
		case hold.Cause == predict.HeldByPodFinalizer:
			f.overdueBy(m.Shown().Deleted.Add(reaction))
		}
	}
	switch {
	case len(blockers) > 0:
		f.Message += " The drain is blocked: " + strings.Join(blockers, "; ") + "."
		f.because(strings.Join(blockers, "; "))
		f.Remedy = strings.Join(remedies, " ") + " The drain then goes on by itself."
	case m.Workload.Unknown != "":
		f.Message += " Which pods and budgets hold it is not certain, as " + m.Workload.Unknown + "."
	case len(delays) > 0:
		f.Message += " It is delayed: " + strings.Join(delays, "; ") + "."
	}
}

// drainRemedy is what lifts a hold that blocks a drain.
func drainRemedy(hold predict.Hold) string {
	switch hold.Cause {
	case predict.HeldByBudget:
		return "Have the application's owner add a replica, make its pods Ready, or relax the budget."
	case predict.HeldByPodFinalizer:
		return "Have the controller that owns the pod's finalizer remove it; removing it yourself skips that controller's clean-up."
	case predict.HeldByCordonedMaster:
		return "Let the work on the other master finish, and uncordon it once that is over."
	case predict.HeldByDrainRule:
		return "Correct the selector of that MachineDrainRule."
	case predict.HeldByAwaitedPod:
		return "Have the pod's owner delete it once its work is done."
	default:
		return "See what machinetui impact says about that pod."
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
	f.Summary = "held by a finalizer"
	f.Message = fmt.Sprintf("The deletion of %s %s is held by %s.", o.Kind, o.Name, describeFinalizers(o))
	f.because(describeFinalizers(o))
	if deleting := o.Condition("Deleting"); deleting.Message != "" {
		f.quote(inCondition(o, "status.conditions", deleting))
	}
	f.Remedy = "Check the controller that owns the finalizer."
	if o.Role.Side() != "" {
		r.explain(&f, o, conditionsOf(o).where(func(d Diagnosis) bool { return d.weight == fails && !d.Since.Before(o.Deleted) }).best())
	}
	f.Remedy += " Removing the finalizer yourself skips its controller's clean-up."
	r.add(f)
}

// heldNode reports a Node whose own deletion does not finish, though its machine lives.
func (r *report) heldNode(n *join.Node, _ *join.Machine) {
	if n.Deleting() {
		r.finalizersHold(n.Object)
	}
}

func (r *report) heldSet(g *join.Group) { r.heldGroup(g.Set.Shown(), g) }

// heldGroup reports the deletion of a set or an owner, unless what is below it is being deleted and so says why.
func (r *report) heldGroup(o *object.Object, g *join.Group) {
	machinesDeleting := len(join.Living(g.Machines)) < len(g.Machines)
	if !machinesDeleting && !slices.ContainsFunc(g.Children, (*object.Object).Deleting) {
		r.finalizersHold(o)
	}
}
