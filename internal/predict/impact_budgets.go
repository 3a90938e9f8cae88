package predict

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

type budgetImpacts map[types.NamespacedName]*BudgetImpact

// budgetTallies count the pods that are evicted, and those together with the ones that die undrained.
type budgetTallies struct{ evicted, all budgetImpacts }

func (all budgetImpacts) decide() {
	for _, b := range all {
		b.decide()
	}
}

// charge enters a pod's eviction with the budgets that have a say in it, and returns those.
func (all budgetImpacts) charge(pod *object.Pod, budgets []*object.Budget) []*BudgetImpact {
	answer, deciding := Evict(pod, budgets)
	var charged []*BudgetImpact
	for i, budget := range deciding {
		b := all[budget.NamespacedName]
		if b == nil {
			b = &BudgetImpact{Budget: budget}
			all[budget.NamespacedName] = b
		}
		b.Pods = append(b.Pods, pod)
		if answer == EvictionAmbiguous {
			b.overlap = deciding[(i+1)%len(deciding)]
		}
		charged = append(charged, b)
	}
	return charged
}

// decide gives the budget's verdict on all of its pods together. The server judges each eviction alone,
// so several pods would each pass a dry run against an allowance of one.
func (b *BudgetImpact) decide() {
	wanted := int32(len(b.Pods))
	var neverBack int32
	for _, pod := range b.Pods {
		if pod.Controller.Name == "" {
			neverBack++
		}
	}
	b.Verdict = DrainBlocked
	switch {
	case b.overlap != nil:
		b.Reason = "overlaps with " + b.overlap.Name + ", and no pod under two budgets can be evicted"
	case b.GuardsVM && wanted > b.Allowed:
		b.Verdict = DrainDelayed
		b.Reason = "holds its virtual machine until KubeVirt has migrated it, or for good if it cannot migrate"
	case b.Behind && b.Desired >= b.ExpectedPods:
		b.Verdict = DrainUnseen
		b.Reason = "refuses evictions until its controller has caught up, and may never allow one"
	case b.Behind || b.Disrupted > mostDisruptedPods:
		b.Verdict = DrainDelayed
		b.Reason = "refuses evictions until its controller has caught up"
	case wanted <= b.Allowed:
		b.Verdict = DrainClear
		b.Reason = fmt.Sprintf("allows the %s needed", text.Count(wanted, "disruption"))
	case b.SyncError != "":
		b.Reason = "allows no disruption, as its controller fails: " + b.SyncError
	case b.Desired >= b.ExpectedPods:
		b.Reason = fmt.Sprintf("never allows a disruption: it needs %d Ready of %s", b.Desired, text.Count(b.ExpectedPods, "pod"))
	case b.Allowed <= 0:
		b.awaitsReadyPods = true
		b.Reason = fmt.Sprintf("allows no disruption until %d of its %s are Ready, and has %d", b.Desired+1, text.Count(b.ExpectedPods, "pod"), b.Healthy)
	case neverBack >= b.Allowed:
		b.Reason = fmt.Sprintf("allows %d of the %d disruptions needed, and pods with no controller never come back", b.Allowed, wanted)
	default:
		b.Verdict = DrainDelayed
		b.Reason = fmt.Sprintf("allows %d of the %d disruptions needed, and the rest only as replacements become Ready", b.Allowed, wanted)
	}
}
