//go:build unix

package real

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/machinetui/machinetui/internal/object"
)

const drainLabel = "cluster.x-k8s.io/drain"

// drainAttempt is how long each API takes over one attempt at a drain, or waits before the next.
const drainAttempt = 20 * time.Second

func (d dice) budget() policyv1.PodDisruptionBudgetSpec {
	var spec policyv1.PodDisruptionBudgetSpec
	amount := new(intstr.Parse(pick(d, "0", "1", "1", "2", "50%", "100%")))
	if d.oneIn(2) {
		spec.MinAvailable = amount
	} else {
		spec.MaxUnavailable = amount
	}
	if d.oneIn(3) {
		spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
	}
	return spec
}

func (d dice) app(name string) app {
	a := app{name: name, owner: pick(d, "ReplicaSet", "ReplicaSet", "ReplicaSet", "DaemonSet", ""), replicas: 1, notReady: d.oneIn(5)}
	if a.owner == "DaemonSet" {
		return a
	}
	if a.owner == "ReplicaSet" {
		a.replicas += d.Int32N(2)
	}
	if d.oneIn(5) {
		a.labels = map[string]string{drainLabel: pick(d, "skip", "Skip", "wait-completed", "WaitCompleted")}
	}
	if d.oneIn(8) {
		a.finalizer = "example.com/hold"
	}
	for range pick(d, 0, 1, 1, 1, 1, 1, 1, 2) {
		a.budgets = append(a.budgets, d.budget())
	}
	return a
}

type impactReport struct {
	Verdict  string
	Machines []struct {
		Pods []struct {
			Object object.Ref
			Fate   string
		}
	}
}

func TestImpactSaysHowTheDrainEnds(t *testing.T) {
	generate(t, 5, 150, func(c *cluster, d dice) {
		s := c.newSet(pick(d, everyShape...), 1)
		s.expect(anyRule)
		s.discard()
		machine := s.machines()[0]
		var apps []app
		for i := range 1 + d.IntN(2) {
			apps = append(apps, d.app(fmt.Sprint("app", i)))
		}
		s.deploy(machine.Machine.NodeName, apps...)
		// A set that has a timeout does not convert, so it is left to deployments. They overwrite a Machine's own.
		const timeout = `{"deletion":{"nodeDrainTimeoutSeconds":30}}`
		if s.deployed && d.oneIn(2) {
			s.edit(`{"spec":{"template":{"spec":%s}}}`, timeout)
			s.await(func() error {
				return unless(s.get(machine.Role, machine.Name).Generation > machine.Generation, "the timeout has not reached the Machine")
			})
		}

		var impact impactReport
		s.try("impact", "machine/"+machine.Name, "-o", "json", s.config(noGrace)).decode(&impact)
		before := s.pods()
		s.edit(`{"spec":{"replicas":0}}`)
		ended := s.followDrain(machine, impact.Verdict == "blocked")
		s.t.Logf("%s was predicted for %s, and the drain ended: %t", impact.Verdict, machine.Ref, ended)
		if ended == (impact.Verdict == "blocked") || impact.Verdict == "unknown" {
			s.t.Fatalf("the verdict was wrong for %+v", apps)
		}
		if ended {
			s.holdFates(impact, before)
		}
	})
}

// followDrain waits for a Machine to go, and reports whether it has. If it is expected to stay, it
// is given up once its controller has made a whole attempt and then had time for another.
func (s *set) followDrain(machine *object.Object, expectedToStay bool) (ended bool) {
	s.t.Helper()
	var held time.Time
	s.await(func() error {
		s.releasePods()
		live := s.get(machine.Role, machine.Name)
		if ended = live == nil; ended {
			return nil
		}
		if held.IsZero() && s.reportsHold(live) {
			held = time.Now()
			s.completePods()
		}
		// Machine API reports at the end of an attempt, in which it has retried every few seconds.
		retried := !held.IsZero() && (machine.Role == object.MAPIMachine || time.Since(held) > drainAttempt+5*time.Second)
		return unless(expectedToStay && retried, "%s is still there: %s", machine.Ref, live.Condition("Deleting").Message)
	})
	return ended
}

// reportsHold reports whether a Machine's controller has said that pods are left after an attempt.
func (s *set) reportsHold(machine *object.Object) bool {
	s.t.Helper()
	if machine.Role == object.CAPIMachine {
		return strings.Contains(machine.Condition("Deleting").Message, "Drain not completed")
	}
	requeued := metav1.ListOptions{FieldSelector: "reason=DrainRequeued,involvedObject.name=" + machine.Name}
	events, err := plane.typed.CoreV1().Events(machine.Namespace).List(s.t.Context(), requeued)
	must(s.t, err)
	return len(events.Items) > 0
}

// releasePods is the controller of the apps' finalizer, which lets a terminating pod go.
func (s *set) releasePods() {
	s.t.Helper()
	for _, pod := range s.pods() {
		if pod.DeletionTimestamp != nil && len(pod.Finalizers) > 0 {
			s.patchPod(pod.Name, `{"metadata":{"finalizers":null}}`)
		}
	}
}

// completePods lets the awaited pods that can complete do so, which must not end the wait.
func (s *set) completePods() {
	s.t.Helper()
	for _, pod := range s.pods() {
		awaited := strings.HasPrefix(strings.ToLower(pod.Labels[drainLabel]), "wait")
		if awaited && pod.Spec.RestartPolicy == corev1.RestartPolicyNever {
			s.patchPod(pod.Name, `{"status":{"phase":"Succeeded"}}`, "status")
		}
	}
}

func (s *set) patchPod(name, patch string, subresource ...string) {
	s.t.Helper()
	_, err := plane.typed.CoreV1().Pods(s.name).Patch(s.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	if !apierrors.IsNotFound(err) {
		must(s.t, err)
	}
}

// holdFates checks what has become of each pod, before the garbage collector finds those of the Node that is gone.
func (s *set) holdFates(impact impactReport, before []corev1.Pod) {
	s.t.Helper()
	after := s.pods()
	var err error
	abandoned := false
	for _, predicted := range impact.Machines[0].Pods {
		named := func(pod corev1.Pod) bool { return pod.Name == predicted.Object.Name }
		pod := before[slices.IndexFunc(before, named)]
		if owner := metav1.GetControllerOf(&pod); owner != nil && owner.Kind == "DaemonSet" {
			err = errors.Join(err, unless(predicted.Fate == "skipped", "%s is said to be %s", pod.Name, predicted.Fate))
			continue // Its controller deletes it with the Node.
		}
		left := slices.ContainsFunc(after, named)
		switch {
		case predicted.Fate == "skipped":
			err = errors.Join(err, unless(left, "%s was evicted", pod.Name))
		case left:
			abandoned = true
		case len(pod.Finalizers) > 0:
			err = errors.Join(err, unless(impact.Verdict != "clear", "the finalizer of %s held the drain", pod.Name))
		}
	}
	must(s.t, err)
	if abandoned != (impact.Verdict == "not-drained") {
		s.t.Errorf("the verdict was %s, and pods were abandoned: %t", impact.Verdict, abandoned)
	}
}
