//go:build unix

package real

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// spareNode is one of the recording's workers. It takes the pods that a drain moves.
const spareNode = "ip-10-0-22-33.us-east-2.compute.internal"

// app is some pods that start on one Node of a set.
type app struct {
	name string
	// owner is ReplicaSet, DaemonSet, or empty for a pod that has none and can complete.
	owner    string
	replicas int32
	notReady bool
	labels   map[string]string
	// finalizer is left to the test to remove.
	finalizer string
	// budgets need no selector.
	budgets []policyv1.PodDisruptionBudgetSpec
}

// stuck is a pod that its budget never lets go.
var stuck = app{name: "db", owner: "ReplicaSet", replicas: 1, budgets: []policyv1.PodDisruptionBudgetSpec{{MinAvailable: new(intstr.FromInt32(1))}}}

// deploy runs apps in a namespace of the set's name, and waits until their pods and budgets are at rest.
func (s *set) deploy(node string, apps ...app) {
	s.t.Helper()
	ctx := s.t.Context()
	namespaces := plane.typed.CoreV1().Namespaces()
	_, err := namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name}}, metav1.CreateOptions{})
	must(s.t, err)
	s.t.Cleanup(func() { must(s.t, namespaces.Delete(context.Background(), s.name, metav1.DeleteOptions{})) })
	for _, a := range apps {
		must(s.t, a.create(ctx, s.name, node))
	}
	// Budgets come last: a pod's change reaches only one of the budgets that select it, and leaves the others stale.
	for _, a := range apps {
		s.await(func() error { return a.running(ctx, s.name) })
		must(s.t, a.createBudgets(ctx, s.name))
		s.await(func() error { return a.counted(ctx, s.name) })
	}
}

func onNode(name string) corev1.NodeSelectorTerm {
	named := corev1.NodeSelectorRequirement{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{name}}
	return corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{named}}
}

func (a app) template(node string) corev1.PodTemplateSpec {
	pod := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": a.name}},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: a.name, Image: "registry.example.com/" + a.name}},
			// Spreading by a key that no Node has takes the place of the scheduler's default, which would split the pods.
			TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{MaxSkew: 1, TopologyKey: "example.com/none", WhenUnsatisfiable: corev1.ScheduleAnyway}},
			Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution:  &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{onNode(node), onNode(spareNode)}},
				PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: onNode(node)}},
			}},
		},
	}
	for key, value := range a.labels {
		pod.Labels[key] = value
	}
	if a.owner == "" {
		pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	}
	if a.finalizer != "" {
		pod.Finalizers = []string{a.finalizer}
	}
	if a.notReady {
		pod.Spec.Containers[0].ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"false"}}}}
	}
	return pod
}

func (a app) create(ctx context.Context, namespace, node string) (err error) {
	meta := metav1.ObjectMeta{Name: a.name}
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": a.name}}
	pod := a.template(node)
	switch a.owner {
	case "ReplicaSet":
		spec := appsv1.ReplicaSetSpec{Replicas: &a.replicas, Selector: selector, Template: pod}
		_, err = plane.typed.AppsV1().ReplicaSets(namespace).Create(ctx, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})
	case "DaemonSet":
		pod.Spec.Affinity = nil
		pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node}
		spec := appsv1.DaemonSetSpec{Selector: selector, Template: pod}
		_, err = plane.typed.AppsV1().DaemonSets(namespace).Create(ctx, &appsv1.DaemonSet{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})
	default:
		pod.Name = a.name
		_, err = plane.typed.CoreV1().Pods(namespace).Create(ctx, &corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}, metav1.CreateOptions{})
	}
	return err
}

func (a app) createBudgets(ctx context.Context, namespace string) (err error) {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"app": a.name}}
	for i, spec := range a.budgets {
		spec.Selector = selector
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(a.name, "-", i), Labels: selector.MatchLabels}, Spec: spec}
		_, budgetErr := plane.typed.PolicyV1().PodDisruptionBudgets(namespace).Create(ctx, budget, metav1.CreateOptions{})
		err = errors.Join(err, budgetErr)
	}
	return err
}

func (a app) running(ctx context.Context, namespace string) error {
	running := metav1.ListOptions{LabelSelector: "app=" + a.name, FieldSelector: "status.phase=Running"}
	pods, err := plane.typed.CoreV1().Pods(namespace).List(ctx, running)
	if err != nil {
		return err
	}
	return unless(len(pods.Items) == int(a.replicas), "%s has %d running pods", a.name, len(pods.Items))
}

func (a app) counted(ctx context.Context, namespace string) error {
	budgets, err := plane.typed.PolicyV1().PodDisruptionBudgets(namespace).List(ctx, metav1.ListOptions{LabelSelector: "app=" + a.name})
	if err != nil {
		return err
	}
	for _, budget := range budgets.Items {
		status := budget.Status
		counted := a.owner == "" || status.ExpectedPods == a.replicas
		healthy := a.notReady || status.CurrentHealthy == a.replicas
		err = errors.Join(err, unless(status.ObservedGeneration > 0 && counted && healthy, "budget %s has %+v", budget.Name, status))
	}
	return err
}

func (s *set) pods() []corev1.Pod {
	s.t.Helper()
	pods, err := plane.typed.CoreV1().Pods(s.name).List(s.t.Context(), metav1.ListOptions{})
	must(s.t, err)
	return pods.Items
}

// liftBudgets deletes every budget of the set's apps.
func (s *set) liftBudgets() {
	s.t.Helper()
	must(s.t, plane.typed.PolicyV1().PodDisruptionBudgets(s.name).DeleteCollection(s.t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
}
