//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/lab"
	"github.com/machinetui/machinetui/internal/testing/termtest"
)

// gapsOf runs a command that must exit 2 with an incomplete report, and lists the kinds that this names.
func (c *cluster) gapsOf(args ...string) string {
	c.t.Helper()
	cmd := c.command(append(args, "-o", "json")...)
	data, _ := cmd.Output()
	var report struct {
		Complete bool
		Gaps     []struct{ Resource string }
	}
	must(c.t, json.Unmarshal(data, &report))
	if code := cmd.ProcessState.ExitCode(); code != 2 || report.Complete {
		c.t.Errorf("%v: exit %d, with %s", args, code, data)
	}
	var resources []string
	for _, gap := range report.Gaps {
		resources = append(resources, gap.Resource)
	}
	return strings.Join(resources, " ")
}

func TestAForbiddenKindThatIsNeededIsNeverClean(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "healthy-mixed")
	before := filepath.Join(c.home, "before.tar.gz")
	c.run(0, "snapshot", before)
	for pattern, kind := range map[string]string{`/nodes$`: "nodes", `/awsmachines$`: "awsmachines.infrastructure.cluster.x-k8s.io"} {
		forbid(c.proxy, pattern)
		for _, command := range []string{"check", "readiness"} {
			if got := c.gapsOf(command); got != kind {
				t.Errorf("%s names %q, want %q", command, got, kind)
			}
		}
		c.run(2, "diff", before).says("you may not list " + kind)
		c.run(2, "check", "-o", "junit").says(`<error message="a problem may have been missed: you may not list ` + kind)
		c.run(2, "check", "--all-contexts").says("not checked", "could not be read in full")
		if out := c.run(2, "check", "-o", "prometheus"); !down.MatchString(out.text) {
			t.Errorf("machinetui_up is not 0 without %s", kind)
		}
	}
	forbid(c.proxy, `/nodes$`)
	c.dashboard().Sees("nodes not checked").Lacks("no problems").Lacks("✓ No findings")

	forbid(c.proxy, `/(events|machinehealthchecks|clusteroperators)$`)
	c.run(0, "check").says("no problems", "optional kinds")
}

var down = regexp.MustCompile(`(?m)^machinetui_up\{.*\} 0$`)

func TestAKindThatFailsIsNeverClean(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "healthy-mixed")
	c.proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		switch filepath.Base(r.URL.Path) {
		case "nodes", "clusteroperators":
			http.Error(w, "unavailable", http.StatusServiceUnavailable)
			return true
		case "awsmachines":
			panic(http.ErrAbortHandler)
		default:
			return false
		}
	})
	if got, want := c.gapsOf("check"), "awsmachines.infrastructure.cluster.x-k8s.io nodes clusteroperators.config.openshift.io"; got != want {
		t.Errorf("the gaps are %q, want %q", got, want)
	}

	c.proxy.SetMode(lab.Refuse)
	if out := c.run(2, "check", "-o", "prometheus"); !down.MatchString(out.text) {
		t.Error("machinetui_up is not 0 while the server is down")
	}
	c.run(2, "check", "-o", "junit").says(`<error message="cannot connect`)
}

func TestASlowOptionalKindIsWaitedFor(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "healthy-mapi")
	c.proxy.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/events") && !r.URL.Query().Has("watch") {
			time.Sleep(4 * time.Second) // Longer than the first load waits.
		}
		return false
	})
	if out := c.run(0, "check"); strings.Contains(out.text, "not checked") {
		t.Error("the Events were left out")
	}
}

func TestASlowCommandShowsProgressAndErasesIt(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "healthy-mapi")
	seen := make(chan struct{})
	c.proxy.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/nodes") {
			select {
			case <-seen:
			case <-r.Context().Done():
			}
		}
		return false
	})
	term := termtest.Start(t, termtest.Options{Args: []string{"check"}, Env: c.environment()}).Sees("loading: ")
	close(seen)
	if code := term.Wait(); code != 0 || strings.Contains(term.Screen(), "loading") || !strings.Contains(term.Screen(), "no problems") {
		t.Errorf("exit %d, after\n%s", code, term.Screen())
	}
}

func TestARunCountsItsTasksBetweenItsLinesAndErasesThat(t *testing.T) {
	t.Parallel()
	args := []string{"migrate", "--demo", "machineset/cache-2b", "--to", "capi", "--yes", "--accept-risk"}
	term := termtest.Start(t, termtest.Options{Args: args, Height: 50}).Sees(" of 3 done: ")
	if code := term.Wait(); code != 0 || strings.Contains(term.Screen(), "of 3 done") || !strings.Contains(term.Screen(), "[3/3]") {
		t.Errorf("exit %d, after\n%s", code, term.Screen())
	}
}

func TestATenantNeedsNoNodes(t *testing.T) {
	t.Parallel()
	unwanted := func(u *unstructured.Unstructured) bool {
		return u.GetNamespace() != "payments" || fixture.RoleOf(u).Optional()
	}
	c := serve(t, slices.DeleteFunc(sim.Hub(time.Now()), unwanted))
	c.logIn("read.yaml", "read-all.yaml")
	forbid(c.proxy, `/(nodes|certificatesigningrequests)$|openshift\.io/v\w+/.`)
	c.run(0, "check", "-n", "payments", "--fail-on", "error").says("forbidden: ", "nodes")
}

func TestAMistypedNamespaceIsAnError(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "healthy-mapi")
	c.logIn("read.yaml", "read-all.yaml")
	for _, flag := range []string{"--mapi-namespace", "--capi-namespace"} {
		c.run(2, "check", flag, "typo").says(flag, "namespace typo")
		c.run(2, "check", flag, "typo", "--all-contexts").says(flag, "namespace typo")
		if code := c.terminal(flag, "typo").Sees("namespace typo").Wait(); code != 2 {
			t.Errorf("the dashboard exits %d", code)
		}
	}
}

// guardedPod runs a pod on the Node, under a budget with one Ready pod that allows no disruption.
func (c *cluster) guardedPod(node string) (setExpectedPods func(int32)) {
	t := c.t
	client, err := kubernetes.NewForConfig(c.server.ControllerConfig())
	must(t, err)
	pods := client.CoreV1().Pods(metav1.NamespaceDefault)
	budgets := client.PolicyV1().PodDisruptionBudgets(metav1.NamespaceDefault)
	meta := metav1.ObjectMeta{Name: "db", Labels: map[string]string{"app": "db"}}
	spec := corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "c", Image: "i"}}}
	pod, err := pods.Create(t.Context(), &corev1.Pod{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{})
	must(t, err)
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	_, err = pods.UpdateStatus(t.Context(), pod, metav1.UpdateOptions{})
	must(t, err)
	selecting := policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: meta.Labels}}
	budget, err := budgets.Create(t.Context(), &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: selecting}, metav1.CreateOptions{})
	must(t, err)
	t.Cleanup(func() {
		now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
		must(t, pods.Delete(context.Background(), meta.Name, now))
		must(t, budgets.Delete(context.Background(), meta.Name, now))
	})
	return func(expected int32) {
		budget.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: 1, CurrentHealthy: 1, DesiredHealthy: 1, ExpectedPods: expected}
		budget, err = budgets.UpdateStatus(t.Context(), budget, metav1.UpdateOptions{})
		must(t, err)
	}
}

func TestADrainThatCanNeverEndCountsAtOnce(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "healthy-mapi")
	machine := c.get(object.MAPIMachine, "4gg8d")
	setExpectedPods := c.guardedPod(machine.Machine.NodeName)
	setExpectedPods(1)
	term := c.dashboard().Sees("no problems")
	must(t, c.server.Resource(object.MAPIMachine).Delete(t.Context(), machine.Name, metav1.DeleteOptions{}))
	term.SeesRow("4gg8d", "▲ held by a drain")
	c.run(1, "check").says("deletion-held", "never allows a disruption")
	c.run(1, "check", "--all-contexts")

	setExpectedPods(2)
	c.run(0, "check").says("under way", "held by a drain", "a warning in 9m", "until 2 of its 2 pods are Ready")
	forbid(c.proxy, `/pods$`)
	if got := c.gapsOf("check"); got != "pods" {
		t.Errorf("the gaps are %q", got)
	}
}
