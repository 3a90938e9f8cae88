package predict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

func (m *MachineImpact) hold(verdict DrainVerdict, format string, args ...any) {
	m.Holds = append(m.Holds, Hold{Verdict: verdict, Reason: fmt.Sprintf(format, args...)})
}

func (m *MachineImpact) podHold(verdict DrainVerdict, format string, args ...any) {
	m.Holds = append(m.Holds, Hold{Verdict: verdict, Reason: fmt.Sprintf(format, args...), ofPods: true})
}

func machineImpact(c *join.Cluster, m *join.Machine, masters []*join.Machine, budgets budgetTallies) MachineImpact {
	o := m.Shown()
	impact := MachineImpact{Machine: m, Drain: MachineDrain(c, m, m.Side), Timeout: DrainTimeout(m)}
	if !impact.Drain.SkipsHooks() && impact.Drain != NothingToDrain {
		impact.Hooks = o.Hooks(object.PreDrain)
	}
	impact.Hooks = append(impact.Hooks, o.Hooks(object.PreTerminate)...)
	for _, hook := range impact.Hooks {
		impact.hold(DrainDelayed, "the %s hook %s holds it until %s removes that", hook.Stage, hook.Name, cmp.Or(hook.Owner, "its owner"))
	}

	if m.Side == object.CAPI && (o.HasAnnotation(object.CAPIPaused) || m.CAPICluster.Paused()) {
		const reason = "Cluster API does nothing while the Machine or its Cluster is paused"
		impact.Holds = append(impact.Holds, Hold{Verdict: DrainBlocked, Reason: reason, Cause: HeldByPause, Permanent: true})
	}

	switch {
	case impact.Drain == NothingToDrain:
		return impact
	case impact.Drain.SkipsHooks():
		impact.hold(DrainSkipped, "%s, so pre-drain hooks are skipped too", impact.Drain.Reason())
	case impact.Drain.Skipped():
		impact.hold(DrainSkipped, "%s", impact.Drain.Reason())
	case impact.Drain == DrainUnknown:
		impact.hold(DrainUnseen, "%s", impact.Drain.Reason())
	}
	if other := cordonedMaster(m, masters); other != nil && impact.Drain == Drained {
		reason := "Machine API drains no master while another is cordoned, and Node " + other.Name + " is"
		impact.Holds = append(impact.Holds, Hold{Verdict: DrainBlocked, Reason: reason, Cause: HeldByCordonedMaster})
	}
	switch {
	case m.NodeElsewhere():
		impact.podHold(DrainUnseen, "its pods are in another cluster")
	case m.Workload == nil:
		impact.podHold(DrainUnseen, "its pods were not read")
	default:
		impact.addPods(budgets)
	}
	return impact
}

// cordonedMaster mirrors isDrainAllowed in machine-api-operator's drain controller.
func cordonedMaster(m *join.Machine, masters []*join.Machine) *join.Node {
	if m.Side != object.MAPI || !m.ControlPlane() || m.Node == nil || m.Node.Node.Unschedulable {
		return nil
	}
	for _, other := range masters {
		if other.Node != nil && other.Node.Node.Unschedulable {
			return other.Node
		}
	}
	return nil
}

func (m *MachineImpact) addPods(budgets budgetTallies) {
	machine, workload := m.Machine, m.Machine.Workload
	if workload.Unknown != "" {
		m.podHold(DrainUnseen, "%s", workload.Unknown)
	}
	d := drainer{side: machine.Side, now: workload.ReadAt, unreachable: machine.Node != nil && machine.Node.Condition("Ready").Status == "Unknown"}
	if d.side == object.CAPI && !m.Drain.Skipped() {
		if workload.RulesUnknown != "" && workload.Unknown == "" {
			m.hold(DrainUnseen, "%s", workload.RulesUnknown)
		}
		var invalid string
		d.rules, invalid = rulesFor(machine.Shown(), machine.CAPICluster.Object, workload.Rules)
		if invalid != "" {
			reason := "MachineDrainRule " + invalid + " has an invalid selector, which fails every drain"
			m.Holds = append(m.Holds, Hold{Verdict: DrainBlocked, Reason: reason, Cause: HeldByDrainRule, Permanent: true, ofPods: true})
		}
	}
	for _, pod := range workload.Pods {
		p := PodImpact{Pod: pod}
		p.Fate, p.Why = d.fate(pod)
		// A DaemonSet's pod and a static one belong to their Node, and a finished one has nothing left to lose.
		ofNode := pod.Controller.Kind == object.DaemonSetKind.Kind || pod.Static
		if !ofNode && !pod.Finished() && !pod.Terminating {
			p.Lost = pod.Controller.Name == ""
			// A virtual machine's pod has emptyDirs for KubeVirt's own use.
			p.LosesData = pod.EmptyDir && !pod.RunsVM()
		}
		var deciding []*BudgetImpact
		if p.Fate == PodEvicted {
			deciding = budgets.all.charge(pod, workload.Budgets)
		}
		if m.Drain.Skipped() {
			p.Fate = PodSkipped
			p.Why = "it dies with the instance"
			p.bypassed = deciding
		}
		if p.Fate == PodEvicted {
			p.Budgets = budgets.evicted.charge(pod, workload.Budgets)
		}
		m.addPodHolds(p, d)
		m.Pods = append(m.Pods, p)
	}
}

// jobTracking is a finalizer that the Job controller removes as soon as it has counted the pod.
const jobTracking = "batch.kubernetes.io/job-tracking"

func (m *MachineImpact) addPodHolds(p PodImpact, d drainer) {
	if p.Fate == PodSkipped {
		return
	}
	finalizers := strings.Join(slices.DeleteFunc(slices.Clone(p.Finalizers), func(f string) bool { return f == jobTracking }), ", ")
	graceOver := p.Terminating && (p.Finished() || !p.GraceEnds.After(d.now))
	if graceOver && finalizers != "" {
		reason := fmt.Sprintf("pod %s is terminating, and held by the finalizer %s", p.NamespacedName, finalizers)
		m.Holds = append(m.Holds, Hold{Verdict: DrainBlocked, Reason: reason, Cause: HeldByPodFinalizer, Finalizer: finalizers, ofPods: true})
		return
	}
	guardedByKubeVirt := slices.ContainsFunc(p.Budgets, func(b *BudgetImpact) bool { return b.GuardsVM })
	switch {
	case p.Fate == PodAwaited && !p.Terminating:
		m.Holds = append(m.Holds, awaitingDeletion(p))
	case p.Fate == PodAwaited:
		m.podHold(DrainDelayed, "it waits for pod %s, %s", p.NamespacedName, p.Why)
	case p.RunsVM() && !p.Finished() && !guardedByKubeVirt:
		m.podHold(DrainDelayed, "pod %s runs a virtual machine, which KubeVirt first migrates or stops; one that must migrate and cannot stays for good",
			p.NamespacedName)
	case p.GracePeriod >= longGrace && !d.unreachable && !p.Finished():
		m.podHold(DrainDelayed, "pod %s may take %s to stop", p.NamespacedName, p.GracePeriod)
	}
	// On an unreachable Node, no drain waits for a pod that it has evicted.
	if finalizers != "" && p.Fate == PodEvicted && !d.unreachable {
		reason := fmt.Sprintf("pod %s stays after its eviction until a controller removes the finalizer %s", p.NamespacedName, finalizers)
		m.Holds = append(m.Holds, Hold{Verdict: DrainDelayed, Reason: reason, Cause: HeldByPodFinalizer, Finalizer: finalizers, ofPods: true})
	}
}

// awaitingDeletion is the hold of a pod that the drain waits for, and that nothing has deleted yet.
func awaitingDeletion(p PodImpact) Hold {
	hold := Hold{Verdict: DrainBlocked, Cause: HeldByAwaitedPod, ofPods: true}
	var outlook string
	switch {
	case p.NeverCompletes && !p.Finished():
		hold.Permanent = true
		outlook = "with restartPolicy Always the pod never ends"
	case p.Controller.Name == "":
		hold.Permanent = true
		outlook = "no controller deletes the pod, even once it has completed"
	case p.Finished():
		outlook = "the pod has ended, but its " + p.Controller.Kind + " has not deleted it"
	default:
		hold.Verdict = DrainUnseen
		outlook = "its " + p.Controller.Kind + " may keep the pod once it has completed"
	}
	hold.Reason = fmt.Sprintf("it waits for pod %s, %s, and %s", p.NamespacedName, p.Why, outlook)
	return hold
}

func (m *MachineImpact) addBudgetHolds() {
	podsOf := map[*BudgetImpact][]string{}
	var inOrder []*BudgetImpact
	for _, pod := range m.Pods {
		for _, b := range slices.Concat(pod.Budgets, pod.bypassed) {
			if podsOf[b] == nil && b.Verdict != DrainClear {
				inOrder = append(inOrder, b)
			}
			podsOf[b] = append(podsOf[b], pod.Name)
		}
	}
	for _, b := range inOrder {
		hold := Hold{Verdict: b.Verdict, Cause: HeldByBudget, Budget: b, Breach: m.Drain.Skipped() || m.Timeout > 0, ofPods: true}
		hold.Permanent = b.Verdict == DrainBlocked && !b.awaitsReadyPods && !m.Drain.Skipped()
		switch {
		case m.Drain.Skipped():
			hold.Verdict = DrainSkipped
		case m.Timeout > 0 && b.Verdict == DrainBlocked:
			hold.Verdict = DrainSkipped
			hold.Timeout = m.Timeout
		}
		if hold.Breach {
			m.Breaches = append(m.Breaches, Breach{Budget: b, Pods: podsOf[b], Certain: hold.Verdict == DrainSkipped})
		}
		hold.Reason = hold.budgetReason(podsOf[b])
		m.Holds = append(m.Holds, hold)
	}
}

// applyTimeout mirrors nodeDrainTimeoutExceeded in Cluster API's Machine controller: once the timeout has
// run out, the deletion goes on whatever pods are left.
func (m *MachineImpact) applyTimeout() {
	if m.Timeout == 0 || m.Drain.Skipped() {
		return
	}
	mayRunOut := false
	for i := range m.Holds {
		hold := &m.Holds[i]
		if hold.ofPods && hold.Verdict == DrainBlocked {
			hold.Verdict = DrainSkipped
			hold.Timeout = m.Timeout
			hold.Reason = abandoned(m.Timeout, hold.Reason)
		}
		mayRunOut = mayRunOut || hold.ofPods
	}
	runsOut := slices.ContainsFunc(m.Holds, func(h Hold) bool { return h.Timeout > 0 })
	if mayRunOut && !runsOut {
		m.hold(DrainDelayed, "after %s at most, Cluster API destroys the instance under any pods that are left, whatever their budgets", m.Timeout)
	}
}
