package predict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// DrainVerdict says how a drain will go. A greater one is worse.
type DrainVerdict uint8

const (
	// DrainClear means that nothing holds it.
	DrainClear DrainVerdict = iota
	// DrainDelayed means that it waits for something that the drain itself, or a controller, sets going.
	DrainDelayed
	// DrainUnseen means that nothing is known to block it, but that something could not be read.
	DrainUnseen
	// DrainSkipped means that the instance is terminated with its pods on it.
	DrainSkipped
	// DrainBlocked means that it hangs until someone or something else acts.
	DrainBlocked
)

func (v DrainVerdict) String() string {
	return [...]string{"clear", "delayed", "unknown", "not-drained", "blocked"}[v]
}

// Impact is what deleting some machines at the same time does to their pods.
type Impact struct {
	Machines []MachineImpact
	// Budgets are those that have a say, counted over all of the machines, the worst first.
	Budgets []*BudgetImpact
	Verdict DrainVerdict
}

// MachineImpact is the drain of one machine's Node.
type MachineImpact struct {
	Machine *join.Machine
	Drain   Drain
	// Hooks are those that the deletion waits for.
	Hooks []object.Hook
	Pods  []PodImpact
	// Timeout is when Cluster API abandons the pods that are left. Zero is never.
	Timeout time.Duration
	Verdict DrainVerdict
	// Holds are what gives the verdict, the worst first.
	Holds []Hold
	// Breaches are the budgets that will not protect the pods which they cover here.
	Breaches []Breach
}

// Breach is a budget whose pods die with the instance, because the drain is skipped or times out.
type Breach struct {
	Budget *BudgetImpact
	// Pods are the names of its pods on the machine.
	Pods []string
	// Certain is false if the budget may yet allow the evictions before the timeout.
	Certain bool
}

// HoldCause is the kind of a Hold. It is zero for those that need no remedy of their own.
type HoldCause uint8

// The causes.
const (
	HeldByBudget HoldCause = iota + 1
	HeldByPodFinalizer
	HeldByPause
	HeldByCordonedMaster
	HeldByDrainRule
	// HeldByAwaitedPod is a pod that the drain does not evict, and waits for.
	HeldByAwaitedPod
)

// Hold is one thing that keeps a drain from being clear.
type Hold struct {
	Verdict DrainVerdict
	// Reason is a clause.
	Reason string
	Cause  HoldCause
	// Permanent marks a hold that only a person lifts, or else a drain timeout.
	Permanent bool
	// Budget is set if that is what holds the drain.
	Budget *BudgetImpact
	// Finalizer goes with HeldByPodFinalizer.
	Finalizer string
	// Breach marks a Budget that does not protect its pods. It is among the machine's Breaches.
	Breach bool
	// Timeout is set on a hold that would block, were the drain not abandoned after that long.
	Timeout time.Duration

	// ofPods marks a hold that a drain timeout ends, unlike a hook or a pause.
	ofPods bool
}

// PodImpact is what becomes of one pod.
type PodImpact struct {
	*object.Pod
	Fate PodFate
	// Why is a clause on why it is skipped or awaited.
	Why string
	// Lost marks a pod that nothing recreates, and LosesData one whose emptyDir goes with it.
	Lost, LosesData bool
	Budgets         []*BudgetImpact

	// bypassed are the budgets that would have had a say, had the Node been drained.
	bypassed []*BudgetImpact
}

// BudgetImpact is what one budget does to a drain.
type BudgetImpact struct {
	*object.Budget
	// Pods are those to be evicted that it has a say in.
	Pods    []*object.Pod
	Verdict DrainVerdict
	// Reason is a clause, with the budget as its subject.
	Reason string

	// overlap is another budget that selects one of Pods.
	overlap *object.Budget
	// awaitsReadyPods marks a budget that blocks only until more of its pods are Ready.
	awaitsReadyPods bool
}

// longGrace is the termination grace period from which a pod delays a drain noticeably.
const longGrace = 10 * time.Minute

// DrainImpact predicts the deletion of the victims, each by its own authoritative API. Their workloads must
// have been read. masters are all control plane machines; they matter only if a victim is one.
func DrainImpact(c *join.Cluster, victims, masters []*join.Machine) Impact {
	var impact Impact
	budgets := budgetTallies{evicted: budgetImpacts{}, all: budgetImpacts{}}
	for _, m := range victims {
		impact.Machines = append(impact.Machines, machineImpact(c, m, masters, budgets))
	}
	budgets.evicted.decide()
	budgets.all.decide()
	impact.Budgets = slices.SortedFunc(maps.Values(budgets.evicted), func(a, b *BudgetImpact) int {
		return cmp.Or(cmp.Compare(b.Verdict, a.Verdict), cmp.Compare(a.String(), b.String()))
	})
	for i := range impact.Machines {
		m := &impact.Machines[i]
		m.addBudgetHolds()
		m.applyTimeout()
		slices.SortStableFunc(m.Holds, worseHoldFirst)
		if len(m.Holds) > 0 {
			m.Verdict = m.Holds[0].Verdict
		}
		impact.Verdict = max(impact.Verdict, m.Verdict)
	}
	return impact
}

// SharedHolds lists, once each, what holds several of the machines, the worst first. It returns each
// machine's other holds beside them, in the order of Machines.
func (impact Impact) SharedHolds() (shared []Hold, own [][]Hold) {
	machines := map[Hold]int{}
	for _, m := range impact.Machines {
		for _, hold := range m.Holds {
			machines[hold.General()]++
		}
	}
	own = make([][]Hold, len(impact.Machines))
	listed := sets.New[Hold]()
	for i, m := range impact.Machines {
		for _, hold := range m.Holds {
			general := hold.General()
			switch {
			case machines[general] == 1:
				own[i] = append(own[i], hold)
			case !listed.Has(general):
				listed.Insert(general)
				general.Reason += " (" + text.Count(machines[general], "machine") + ")"
				shared = append(shared, general)
			}
		}
	}
	slices.SortStableFunc(shared, worseHoldFirst)
	return shared, own
}

// General leaves out which of a budget's pods are on the machine.
func (h Hold) General() Hold {
	if h.Budget != nil {
		h.Reason = h.budgetReason(nil)
	}
	return h
}

// budgetReason words the hold of a budget, with those of its pods that are given.
func (h Hold) budgetReason(pods []string) string {
	budget := "PodDisruptionBudget " + h.Budget.String()
	if len(pods) > 0 {
		budget += ", which covers " + text.List(pods) + ","
	}
	switch {
	case h.Timeout > 0:
		return abandoned(h.Timeout, budget+" "+h.Budget.Reason)
	case h.Verdict == DrainSkipped:
		return "the pods die although " + budget + " " + h.Budget.Reason
	default:
		return budget + " " + h.Budget.Reason
	}
}

func abandoned(timeout time.Duration, reason string) string {
	return fmt.Sprintf("after %s Cluster API destroys the instance under the pods that are left, as %s", timeout, reason)
}

func worseHoldFirst(a, b Hold) int { return cmp.Compare(b.Verdict, a.Verdict) }

// Reasons lists the clauses of the holds that have the verdict.
func (m MachineImpact) Reasons(verdict DrainVerdict) []string {
	var reasons []string
	for _, hold := range m.Holds {
		if hold.Verdict == verdict {
			reasons = append(reasons, hold.Reason)
		}
	}
	return reasons
}

// PodNames lists the pods that pass keep, as NAMESPACE/NAME.
func (m MachineImpact) PodNames(keep func(PodImpact) bool) []string {
	var names []string
	for _, pod := range m.Pods {
		if keep(pod) {
			names = append(names, pod.String())
		}
	}
	return names
}
