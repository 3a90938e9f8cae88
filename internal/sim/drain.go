package sim

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	mirrorPodAnnotation = "kubernetes.io/config.mirror"
	drainLabel          = "cluster.x-k8s.io/drain"

	skipPod  = "Skip"
	awaitPod = "WaitCompleted"
)

// drainRule is how a drain treats a pod. The zero value evicts it with the first batch.
type drainRule struct {
	behavior string
	order    int64
}

// remainingPod is a pod that holds up a drain.
type remainingPod struct {
	*item
	// awaited marks a pod that is not evicted. It holds the drain until it is deleted, completed or not.
	awaited bool
	// refusal is the server's answer to the eviction, if it did not accept it.
	refusal error
}

// drain cordons a Node, evicts the pods of the lowest order, and returns those of them that are still there.
func (c *controllers) drain(manager string, node *item, ruleFor func(pod *item) drainRule) []remainingPod {
	c.patch(manager, node, nest(true, "spec", "unschedulable"))
	unreachable := node.Condition("Ready").Status == "Unknown"
	pods := where(c.findAll(podRole, node.Name), func(pod *item) bool {
		return !c.neverDrained(pod, unreachable) && ruleFor(pod).behavior != skipPod
	})
	lowest := int64(math.MaxInt64)
	for _, pod := range pods {
		lowest = min(lowest, ruleFor(pod).order)
	}
	var left []remainingPod
	for _, pod := range pods {
		rule := ruleFor(pod)
		if rule.order != lowest {
			continue
		}
		remaining := remainingPod{item: pod, awaited: rule.behavior == awaitPod}
		if !remaining.awaited && !pod.Deleting() {
			remaining.refusal = c.evict(pod, unreachable)
		}
		left = append(left, remaining)
	}
	return left
}

func (c *controllers) neverDrained(pod *item, nodeUnreachable bool) bool {
	abandoned := nodeUnreachable && pod.Deleting() && c.now().Sub(pod.Deleted) > time.Second
	daemon := c.beside(pod).get(daemonSetRole, pod.Owner("DaemonSet")) != nil && !podFinished(pod.doc)
	return abandoned || daemon || pod.HasAnnotation(mirrorPodAnnotation)
}

// evict asks the server to evict a pod, and returns its refusal.
func (c *controllers) evict(pod *item, nodeUnreachable bool) error {
	if c.err != nil {
		return nil
	}
	eviction := doc{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": doc{"name": pod.Name, "namespace": pod.Namespace}}
	if nodeUnreachable {
		eviction["deleteOptions"] = doc{"gracePeriodSeconds": int64(1)}
	}
	d, err := c.api.post(pod.Ref, "eviction", eviction)
	switch {
	case apierrors.IsNotFound(err):
		c.markRemoved(pod)
	case err != nil:
		return err
	default:
		c.put(d)
	}
	return nil
}

// drainRulesFor returns how Cluster API treats each pod of a Machine: by the pod's label, or else
// by the first MachineDrainRule that matches. One invalid selector fails every drain in the namespace.
func (c *controllers) drainRulesFor(m *item) (func(pod *item) drainRule, error) {
	var rules []*item
	for _, rule := range c.find(drainRuleRole, "") {
		forMachine, machineErr := anyEntryMatches(rule, "machines", m.Labels, "clusterSelector", c.clusterOf(m).Labels)
		_, podErr := anyEntryMatches(rule, "pods", nil, "namespaceSelector", nil)
		if err := errors.Join(machineErr, podErr); err != nil {
			return nil, fmt.Errorf("invalid selector in MachineDrainRule %s: %w", rule.Name, err)
		}
		if forMachine {
			rules = append(rules, rule)
		}
	}
	return func(pod *item) drainRule {
		switch strings.ReplaceAll(strings.ToLower(pod.Labels[drainLabel]), "-", "") {
		case "skip":
			return drainRule{behavior: skipPod}
		case "waitcompleted":
			return drainRule{behavior: awaitPod}
		}
		namespaceLabels := labels.Set{"kubernetes.io/metadata.name": pod.Namespace}
		if namespace := c.get(namespaceRole, pod.Namespace); namespace != nil {
			namespaceLabels = labels.Merge(namespace.Labels, namespaceLabels)
		}
		for _, rule := range rules {
			// The selectors were checked above.
			if matches, _ := anyEntryMatches(rule, "pods", pod.Labels, "namespaceSelector", namespaceLabels); matches {
				return drainRule{field[string](rule.doc, "spec", "drain", "behavior"), field[int64](rule.doc, "spec", "drain", "order")}
			}
		}
		return drainRule{}
	}, nil
}

// anyEntryMatches evaluates one list of a MachineDrainRule. Each entry selects an object and what
// the object is in, and whatever is absent matches all.
func anyEntryMatches(rule *item, list string, own labels.Set, outerSelector string, outer labels.Set) (bool, error) {
	entries := docsAt(rule.doc, "spec", list)
	matches := len(entries) == 0
	for _, entry := range entries {
		byOwn, ownErr := parseSelector(field[doc](entry, "selector"))
		byOuter, outerErr := parseSelector(field[doc](entry, outerSelector))
		if err := errors.Join(ownErr, outerErr); err != nil {
			return false, err
		}
		matches = matches || byOwn.Matches(own) && byOuter.Matches(outer)
	}
	return matches, nil
}

// describeForMAPI names the pods as kubectl's drain does, and never the budget.
func describeForMAPI(left []remainingPod) string {
	var causes []string
	for _, pod := range left {
		format := "error when evicting pods/%q -n %q: global timeout reached: 20s"
		switch {
		case pod.refusal == nil:
			format = "error when waiting for pod %q in namespace %q to terminate: global timeout reached: 20s"
		case !apierrors.IsTooManyRequests(pod.refusal):
			causes = append(causes, fmt.Sprintf("error when evicting pods/%q -n %q: %v", pod.Name, pod.Namespace, pod.refusal))
			continue
		}
		causes = append(causes, fmt.Sprintf(format, pod.Name, pod.Namespace))
	}
	if len(causes) == 1 {
		return causes[0]
	}
	return "[" + strings.Join(causes, ", ") + "]"
}

// describeForCAPI gives a line to each cause, with three of its pods at most.
func describeForCAPI(left []remainingPod) string {
	const shown = 3
	podsByCause := map[string][]string{}
	for _, pod := range left {
		podsByCause[pod.cause()] = append(podsByCause[pod.cause()], pod.Namespace+"/"+pod.Name)
	}
	var lines []string
	for cause, pods := range podsByCause {
		noun := "Pod"
		if len(pods) > 1 {
			noun = "Pods"
		}
		if len(pods) > shown {
			pods = append(pods[:shown], fmt.Sprintf("... (%d more)", len(pods)-shown))
		}
		lines = append(lines, fmt.Sprintf("* %s %s: %s", noun, strings.Join(pods, ", "), cause))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func (p remainingPod) cause() string {
	switch {
	case p.awaited:
		return "waiting for completion"
	case p.refusal == nil:
		return "deletionTimestamp set, but still not removed from the Node"
	case apierrors.IsTooManyRequests(p.refusal):
		budget, _ := apierrors.StatusCause(p.refusal, budgetCause)
		return strings.TrimSpace("cannot evict pod as it would violate the pod's disruption budget. " + budget.Message)
	default:
		return "failed to evict Pod, " + p.refusal.Error()
	}
}
