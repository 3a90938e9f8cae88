//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/machinetui/machinetui/internal/object"
)

// evictionCase makes an application of a few pods, spread over the Nodes, under up to two budgets.
func evictionCase(t *testing.T, client kubernetes.Interface, random *rand.Rand, app string, nodes []string) (pods []string) {
	ctx := t.Context()
	labels := map[string]string{"app": app}
	for i := range 1 + random.IntN(3) {
		pod, err := client.CoreV1().Pods(metav1.NamespaceDefault).Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(app, "-", i), Labels: labels},
			Spec:       corev1.PodSpec{NodeName: nodes[i%len(nodes)], Containers: []corev1.Container{{Name: "c", Image: "i"}}},
		}, metav1.CreateOptions{})
		must(t, err)
		pod.Status.Phase = []corev1.PodPhase{corev1.PodPending, corev1.PodSucceeded, corev1.PodRunning}[min(random.IntN(10), 2)]
		ready := []corev1.ConditionStatus{corev1.ConditionFalse, corev1.ConditionTrue}[min(random.IntN(4), 1)]
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}
		_, err = client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		must(t, err)
		pods = append(pods, pod.Name)
	}
	for i := range []int{0, 2, 1}[min(random.IntN(10), 2)] {
		spec := policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}}
		if random.IntN(3) == 0 {
			spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
		}
		budgets := client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceDefault)
		meta := metav1.ObjectMeta{Name: fmt.Sprint(app, "-", i)}
		budget, err := budgets.Create(ctx, &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})
		must(t, err)
		healthy, desired := random.Int32N(5), random.Int32N(3)
		budget.Status = policyv1.PodDisruptionBudgetStatus{
			ObservedGeneration: min(random.Int64N(8), 1),
			CurrentHealthy:     healthy,
			DesiredHealthy:     desired,
			ExpectedPods:       4,
			DisruptionsAllowed: max(healthy-desired, 0),
		}
		_, err = budgets.UpdateStatus(ctx, budget, metav1.UpdateOptions{})
		must(t, err)
	}
	return pods
}

func TestImpactAgreesWithTheServersEvictions(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "healthy-mapi")
	config := c.server.ControllerConfig()
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	must(t, err)
	t.Cleanup(func() {
		ctx := context.Background()
		now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
		must(t, client.CoreV1().Pods(metav1.NamespaceDefault).DeleteCollection(ctx, now, metav1.ListOptions{}))
		must(t, client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceDefault).DeleteCollection(ctx, now, metav1.ListOptions{}))
	})
	args := []string{"impact", "-o", "json"}
	var nodes []string
	for _, machine := range c.list(object.MAPIMachine) {
		if machine.Owner("MachineSet") != "" {
			args = append(args, "machine/"+machine.Name)
			nodes = append(nodes, machine.Machine.NodeName)
		}
	}
	random := rand.New(rand.NewPCG(1, 1))
	podsOf := map[string][]string{}
	for i := range 80 {
		app := fmt.Sprint("app", i)
		podsOf[app] = evictionCase(t, client, random, app, nodes)
	}

	var report struct {
		Budgets []struct {
			Object  object.Ref
			Verdict string
		}
	}
	must(t, json.Unmarshal([]byte(c.run(1, args...).text), &report))
	verdicts := map[string]string{}
	for _, budget := range report.Budgets {
		verdicts[budget.Object.Name] = budget.Verdict
	}

	// The test, and never the product, now evicts for real, so that each eviction spends its budget.
	outcomes := map[bool]int{}
	for app, pods := range podsOf {
		var refusal error
		for _, pod := range pods {
			eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: pod}}
			request := client.PolicyV1().RESTClient().Post().AbsPath("/api/v1/namespaces/default/pods", pod, "eviction").Body(eviction)
			if err := request.MaxRetries(0).Do(t.Context()).Error(); err != nil {
				refusal = err
			}
		}
		verdict := verdicts[app+"-0"]
		held := verdict != "" && verdict != "clear"
		if held != (refusal != nil) {
			t.Errorf("%s: the verdict is %q, and the server answered %v", app, verdict, refusal)
		}
		outcomes[held]++
	}
	if outcomes[true] < 15 || outcomes[false] < 15 {
		t.Errorf("the table is one-sided: %v", outcomes)
	}
}
