package predict

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/machinetui/machinetui/internal/object"
)

// Eviction is the API server's answer to the eviction of one pod, as things stand.
type Eviction uint8

const (
	// EvictionFree is allowed, and costs no budget anything.
	EvictionFree Eviction = iota
	// EvictionCharged is allowed, and uses up one of its budget's disruptions.
	EvictionCharged
	// EvictionRefused is answered with 429 or 403, by the pod's one budget.
	EvictionRefused
	// EvictionAmbiguous is answered with 500, because several budgets select the pod, whatever they allow.
	EvictionAmbiguous
)

// mostDisruptedPods is how many unconfirmed evictions a budget can record.
const mostDisruptedPods = 2000

// Evict predicts the eviction of a pod, and returns the budgets that decide it.
//
// It mirrors the eviction subresource of kube-apiserver. Webhooks can refuse too, which is not predicted.
func Evict(pod *object.Pod, budgets []*object.Budget) (Eviction, []*object.Budget) {
	if pod.Finished() || pod.Phase == "Pending" || pod.Terminating {
		return EvictionFree, nil
	}
	selecting := slices.DeleteFunc(slices.Clone(budgets), func(b *object.Budget) bool {
		selected, _ := selects(b.Selector, pod.Labels)
		return b.Namespace != pod.Namespace || b.Selector == nil || !selected
	})
	switch len(selecting) {
	case 0:
		return EvictionFree, nil
	case 1:
	default:
		return EvictionAmbiguous, selecting
	}
	b := selecting[0]
	budgetIsMet := b.Healthy >= b.Desired && b.Desired > 0
	switch {
	case !pod.Ready && (b.AlwaysAllow || budgetIsMet):
		return EvictionFree, nil
	case b.Behind || b.Allowed <= 0 || b.Disrupted > mostDisruptedPods:
		return EvictionRefused, selecting
	default:
		return EvictionCharged, selecting
	}
}

// selects reports whether a selector matches, and whether it is valid. One that is absent matches all.
func selects(selector *metav1.LabelSelector, set labels.Set) (matches, valid bool) {
	if selector == nil {
		return true, true
	}
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && compiled.Matches(set), err == nil
}

// PodFate is what a drain does with a pod.
type PodFate string

// The fates.
const (
	PodEvicted PodFate = "evicted"
	// PodSkipped stays until the instance is gone.
	PodSkipped PodFate = "skipped"
	// PodAwaited is not evicted, and the drain waits until something else has deleted it.
	PodAwaited PodFate = "awaited"
)

// drainer is the drain of one machine's Node.
type drainer struct {
	side        object.Side
	unreachable bool
	now         time.Time
	// rules are those that select the machine, in order of name.
	rules []*object.DrainRule
}

// fate mirrors the pod filters of kubectl's drain, which Machine API uses, and of Cluster API's. The
// clause says why a pod is not simply evicted.
func (d drainer) fate(pod *object.Pod) (PodFate, string) {
	switch {
	case pod.Terminating && d.unreachable:
		return PodSkipped, "terminating on an unreachable Node"
	case pod.Controller.Kind == object.DaemonSetKind.Kind && !pod.ControllerGone && !pod.Finished():
		return PodSkipped, "a DaemonSet runs it"
	case pod.Static:
		return PodSkipped, "a static pod"
	}
	switch behavior, source := d.behavior(pod); {
	case behavior == "Skip":
		return PodSkipped, source
	case pod.Terminating:
		return PodAwaited, "already terminating"
	case behavior == "WaitCompleted":
		// Despite the name, Cluster API never looks at the pod's phase.
		return PodAwaited, "until it is deleted, by " + source
	default:
		return PodEvicted, ""
	}
}

const drainLabel = "cluster.x-k8s.io/drain"

// behavior is how Cluster API is told to treat a pod, and what tells it so.
func (d drainer) behavior(pod *object.Pod) (behavior, source string) {
	if d.side != object.CAPI {
		return "", ""
	}
	switch label := pod.Labels[drainLabel]; {
	case strings.EqualFold(label, "Skip"):
		return "Skip", "the label " + drainLabel
	case strings.EqualFold(strings.Replace(label, "-", "", 1), "WaitCompleted"):
		return "WaitCompleted", "the label " + drainLabel
	}
	selectsPod := func(s object.PodSelector) bool {
		byPod, _ := selects(s.Pod, pod.Labels)
		byNamespace, _ := selects(s.Namespace, pod.NamespaceLabels)
		return byPod && byNamespace
	}
	for _, rule := range d.rules {
		if len(rule.Pods) == 0 || slices.ContainsFunc(rule.Pods, selectsPod) {
			return rule.Behavior, "MachineDrainRule " + rule.Name
		}
	}
	return "", ""
}

// rulesFor lists the rules that select a CAPI Machine. One invalid selector fails every drain in its
// namespace, and invalid then names its rule. The Cluster can be nil.
func rulesFor(machine, cluster *object.Object, all []*object.DrainRule) (rules []*object.DrainRule, invalid string) {
	var clusterLabels labels.Set
	if cluster != nil {
		clusterLabels = cluster.Labels
	}
	for _, rule := range all {
		if rule.Namespace != machine.Namespace {
			continue
		}
		matches := func(selector *metav1.LabelSelector, set labels.Set) bool {
			selected, valid := selects(selector, set)
			if !valid {
				invalid = rule.Name
			}
			return selected
		}
		selected := len(rule.Machines) == 0
		for _, s := range rule.Machines {
			byMachine, byCluster := matches(s.Machine, machine.Labels), matches(s.Cluster, clusterLabels)
			selected = selected || byMachine && byCluster
		}
		for _, s := range rule.Pods {
			matches(s.Pod, nil)
			matches(s.Namespace, nil)
		}
		if selected {
			rules = append(rules, rule)
		}
	}
	return rules, invalid
}
