package sim

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// evictionTimeout is how long a budget holds an eviction against a pod that has not begun to terminate.
const evictionTimeout = 2 * time.Minute

// runBudget is the disruption controller, which keeps a PodDisruptionBudget's status.
func (c *controllers) runBudget(budget *item) {
	selector := budgetSelector(budget.doc)
	pods := where(c.find(podRole, ""), func(pod *item) bool { return selector.Matches(labels.Set(pod.Labels)) })
	disrupted := doc{}
	var healthy int64
	for _, pod := range pods {
		evicted := field[string](budget.doc, "status", "disruptedPods", pod.Name)
		expires := parseStamp(evicted).Add(evictionTimeout)
		switch {
		case pod.Deleting():
		case evicted != "" && c.now().Before(expires):
			disrupted[pod.Name] = evicted
			c.queue.addAt(c.job, expires)
		case podReady(pod.doc):
			healthy++
		}
	}

	expected, desired := c.expectedPods(budget, pods)
	allowed := max(0, healthy-desired)
	if expected == 0 {
		allowed = 0
	}
	c.setStatus(workloadManager, budget, doc{
		"observedGeneration": budget.Generation,
		"expectedPods":       expected,
		"desiredHealthy":     desired,
		"currentHealthy":     healthy,
		"disruptionsAllowed": allowed,
		"disruptedPods":      exactly(disrupted),
	}, conditionIf(allowed > 0, "DisruptionAllowed", "SufficientPods", "InsufficientPods"))
}

// expectedPods counts the pods themselves for a plain minAvailable, and otherwise what their controllers ask for.
func (c *controllers) expectedPods(budget *item, pods []*item) (expected, desiredHealthy int64) {
	minAvailable := at(budget.doc, "spec", "minAvailable")
	if count, plain := minAvailable.(int64); plain {
		return int64(len(pods)), count
	}
	counted := map[*item]bool{}
	for _, pod := range pods {
		owner := c.get(replicaSetRole, pod.Owner("ReplicaSet"))
		if owner != nil && !counted[owner] {
			counted[owner] = true
			expected += field[int64](owner.doc, "spec", "replicas")
		}
	}
	if maxUnavailable := at(budget.doc, "spec", "maxUnavailable"); maxUnavailable != nil {
		return expected, max(0, expected-shareOf(expected, maxUnavailable, roundUp))
	}
	return expected, shareOf(expected, minAvailable, roundUp)
}

const (
	roundUp   = true
	roundDown = false
)

// shareOf reads a number, or a percentage of total. Anything else is zero.
func shareOf(total int64, value any, up bool) int64 {
	percentage, isText := value.(string)
	if !isText {
		count, _ := value.(int64)
		return count
	}
	share, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.FromString(percentage)), int(total), up)
	return int64(share)
}
