package predict_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

func webPod(change func(*object.Pod)) *object.Pod {
	p := &object.Pod{
		NamespacedName: types.NamespacedName{Namespace: "shop", Name: "web"},
		Labels:         labels.Set{"app": "web"},
		Controller:     object.Owner{Kind: "ReplicaSet", Name: "web"},
		Phase:          "Running",
		Ready:          true,
	}
	if change != nil {
		change(p)
	}
	return p
}

func webBudget(name string, healthy, desired, expected int32) *object.Budget {
	return &object.Budget{
		NamespacedName: types.NamespacedName{Namespace: "shop", Name: name},
		Selector:       &metav1.LabelSelector{},
		Allowed:        max(healthy-desired, 0), Healthy: healthy, Desired: desired, ExpectedPods: expected,
	}
}

func TestDrainImpact(t *testing.T) {
	const onMAPI, onCAPI = "worker-us-east-2b-m7z6z", "capi-only-us-east-2c-fdpz5"
	web := webPod(nil)
	bare := webPod(func(p *object.Pod) { p.Controller = object.Owner{} })
	daemon := func(gone bool) *object.Pod {
		return webPod(func(p *object.Pod) {
			p.Controller.Kind = "DaemonSet"
			p.ControllerGone = gone
		})
	}
	labelled := func(value string) *object.Pod {
		return webPod(func(p *object.Pod) { p.Labels["cluster.x-k8s.io/drain"] = value })
	}
	skipLabel := labelled("skip")
	held := func(finalizer string, terminating bool, graceLeft time.Duration) *object.Pod {
		return webPod(func(p *object.Pod) {
			p.Finalizers = []string{finalizer}
			p.Terminating = terminating
			p.GraceEnds = fleettest.Now.Add(graceLeft)
		})
	}
	vm := webPod(func(p *object.Pod) { p.Controller.Kind = "VirtualMachineInstance" })
	vmBudget := webBudget("kubevirt", 1, 1, 1)
	vmBudget.GuardsVM = true
	rule := func(behavior string, selector *metav1.LabelSelector) []*object.DrainRule {
		name := types.NamespacedName{Namespace: object.CAPINamespace, Name: "rule"}
		return []*object.DrainRule{{NamespacedName: name, Behavior: behavior, Pods: []object.PodSelector{{Pod: selector}}}}
	}
	type pods = []*object.Pod
	type budgets = []*object.Budget
	tight := budgets{webBudget("web", 2, 2, 2)}
	stale := webBudget("web", 1, 1, 1)
	stale.Behind = true
	roomy := budgets{webBudget("web", 3, 2, 3)}

	s := fleettest.Store(fixture.Recording(t, "healthy-mixed").Objects()).Snapshot()
	for name, tc := range map[string]struct {
		machines []string
		workload *object.Workload
		want     string
	}{
		"no budget":              {[]string{onMAPI}, &object.Workload{Pods: pods{web}}, "clear evicted"},
		"within the budget":      {[]string{onMAPI}, &object.Workload{Pods: pods{web}, Budgets: roomy}, "clear evicted"},
		"over it only together":  {[]string{onMAPI, onCAPI}, &object.Workload{Pods: pods{web}, Budgets: roomy}, "delayed evicted allows 1 of the 2"},
		"bare pods over it":      {[]string{onMAPI, onCAPI}, &object.Workload{Pods: pods{bare}, Budgets: roomy}, "blocked evicted lost never come back"},
		"a budget with no room":  {[]string{onMAPI}, &object.Workload{Pods: pods{web}, Budgets: tight}, "blocked never allows"},
		"a sick sibling":         {[]string{onMAPI}, &object.Workload{Pods: pods{web}, Budgets: budgets{webBudget("web", 2, 2, 3)}}, "blocked until 3"},
		"stale, with no room":    {[]string{onMAPI}, &object.Workload{Pods: pods{web}, Budgets: budgets{stale}}, "unknown may never"},
		"two budgets":            {[]string{onMAPI}, &object.Workload{Pods: pods{web}, Budgets: append(roomy, webBudget("all", 9, 1, 9))}, "blocked overlaps"},
		"a DaemonSet's pod":      {[]string{onMAPI}, &object.Workload{Pods: pods{daemon(false)}, Budgets: tight}, "clear skipped"},
		"an orphaned one":        {[]string{onMAPI}, &object.Workload{Pods: pods{daemon(true)}, Budgets: tight}, "blocked evicted"},
		"the skip label on MAPI": {[]string{onMAPI}, &object.Workload{Pods: pods{skipLabel}}, "clear evicted"},
		"the skip label on CAPI": {[]string{onCAPI}, &object.Workload{Pods: pods{skipLabel}, Budgets: tight}, "clear skipped"},
		"a rule that waits":      {[]string{onCAPI}, &object.Workload{Pods: pods{web}, Rules: rule("WaitCompleted", nil)}, "unknown awaited MachineDrainRule"},
		"an invalid rule": {
			[]string{onCAPI}, &object.Workload{Rules: rule("Skip", &metav1.LabelSelector{MatchLabels: map[string]string{"a b": ""}})}, "blocked invalid",
		},
		"a finalizer": {[]string{onMAPI}, &object.Workload{Pods: pods{webPod(func(p *object.Pod) {
			p.Terminating = true
			p.Finalizers = []string{"example.com/hold"}
		})}}, "blocked awaited example.com/hold"},
		"a finalizer before the eviction": {[]string{onMAPI}, &object.Workload{Pods: pods{held("example.com/hold", false, 0)}}, "delayed example.com/hold"},
		"a finalizer within the grace": {
			[]string{onMAPI}, &object.Workload{Pods: pods{held("example.com/hold", true, time.Minute)}, ReadAt: fleettest.Now}, "delayed terminating",
		},
		"a finalizer after the grace": {
			[]string{onMAPI}, &object.Workload{Pods: pods{held("example.com/hold", true, -time.Minute)}, ReadAt: fleettest.Now}, "blocked example.com/hold",
		},
		"a Job's running pod": {[]string{onMAPI}, &object.Workload{Pods: pods{held("batch.kubernetes.io/job-tracking", false, 0)}}, "clear"},
		"a Job's terminating pod": {
			[]string{onMAPI}, &object.Workload{Pods: pods{held("batch.kubernetes.io/job-tracking", true, -time.Minute)}, ReadAt: fleettest.Now}, "delayed",
		},
		"a VM and its budget": {[]string{onMAPI}, &object.Workload{Pods: pods{vm}, Budgets: budgets{vmBudget}}, "delayed migrated"},
		"a wait for a pod that restarts": {
			[]string{onCAPI}, &object.Workload{Pods: pods{webPod(func(p *object.Pod) { p.NeverCompletes = true })}, Rules: rule("WaitCompleted", nil)},
			"blocked awaited restartPolicy",
		},
		"a wait for a bare pod": {[]string{onCAPI}, &object.Workload{Pods: pods{bare}, Rules: rule("WaitCompleted", nil)}, "blocked awaited"},
		"a wait for a pod that has completed": {
			[]string{onCAPI}, &object.Workload{Pods: pods{webPod(func(p *object.Pod) { p.Phase = "Succeeded" })}, Rules: rule("WaitCompleted", nil)},
			"blocked awaited",
		},
		"a wait for a pod that is being deleted": {
			[]string{onCAPI}, &object.Workload{Pods: pods{webPod(func(p *object.Pod) { p.Terminating = true })}, Rules: rule("WaitCompleted", nil)},
			"delayed awaited",
		},
		"a VM alone":               {[]string{onMAPI}, &object.Workload{Pods: pods{vm}}, "delayed virtual"},
		"the label in capitals":    {[]string{onCAPI}, &object.Workload{Pods: pods{labelled("SKIP")}, Budgets: tight}, "clear skipped"},
		"the label with no hyphen": {[]string{onCAPI}, &object.Workload{Pods: pods{labelled("WaitCompleted")}, Budgets: tight}, "unknown awaited"},
		"the only labelled master": {[]string{"master-0"}, &object.Workload{Pods: pods{web}, Budgets: tight}, "not-drained skipped hooks"},
		"a master's hook":          {[]string{"master-1"}, &object.Workload{}, "delayed EtcdQuorumOperator"},
		"no permission":            {[]string{onMAPI}, &object.Workload{Unknown: "you may not list pods"}, "unknown may not"},
		"not read":                 {[]string{onMAPI}, nil, "unknown not read"},
	} {
		var victims []*join.Machine
		for _, machine := range tc.machines {
			_, m := s.Machine(join.ID{Name: "demo-7xk2p-" + machine})
			victim := *m
			victim.Workload = tc.workload
			victims = append(victims, &victim)
		}
		impact := predict.DrainImpact(s.Cluster, victims, nil)
		verdict, rest, _ := strings.Cut(tc.want, " ")
		got := fmt.Sprint(impact.Machines[0].Holds)
		for _, pod := range impact.Machines[0].Pods {
			got += " " + string(pod.Fate) + map[bool]string{true: " lost"}[pod.Lost]
		}
		if impact.Verdict.String() != verdict {
			t.Errorf("%s: the drain is %s, want %s: %s", name, impact.Verdict, verdict, got)
		}
		for word := range strings.FieldsSeq(rest) {
			if !strings.Contains(got, word) {
				t.Errorf("%s: %q lacks %q", name, got, word)
			}
		}
	}
}

func TestBudgetsThatWillNotProtect(t *testing.T) {
	t.Parallel()
	const onCAPI, onMAPI = "fdpz5", "m7z6z"
	const timeout = `{"deletion":{"nodeDrainTimeoutSeconds":45}}`
	inTemplate := patched(object.CAPISet, "capi-only-us-east-2c", `{"spec":{"template":{"spec":`+timeout+`}}}`)
	onMachine := patched(object.CAPIMachine, onCAPI, `{"spec":`+timeout+`}`)
	setPaused := annotated(object.CAPISet, "capi-only-us-east-2c", object.CAPIPaused, "")
	tight, slow, roomy := webBudget("web", 2, 2, 2), webBudget("web", 3, 2, 3), webBudget("web", 4, 2, 4)
	for _, test := range []struct {
		name, machine string
		changes       []change
		budget        *object.Budget
		verdict       predict.DrainVerdict
		breach        string
	}{
		{"the template's timeout", onCAPI, []change{inTemplate}, tight, predict.DrainSkipped, "certain"},
		{"a timeout that the set will overwrite", onCAPI, []change{onMachine}, tight, predict.DrainBlocked, ""},
		{"a timeout that a paused set leaves", onCAPI, []change{onMachine, setPaused}, tight, predict.DrainSkipped, "certain"},
		{"a timeout and a slow budget", onCAPI, []change{inTemplate}, slow, predict.DrainDelayed, "possible"},
		{"a timeout and room", onCAPI, []change{inTemplate}, roomy, predict.DrainClear, ""},
		{"no nodeRef on MAPI", onMAPI, []change{patched(object.MAPIMachine, onMAPI, `{"status":{"nodeRef":null}}`)}, tight, predict.DrainSkipped, "certain"},
		{"no nodeRef on CAPI", onCAPI, []change{patched(object.CAPIMachine, onCAPI, `{"status":{"nodeRef":null}}`)}, tight, predict.DrainBlocked, ""},
		{"excluded, over the budget", onMAPI, []change{annotated(object.MAPIMachine, onMAPI, object.MAPISkipDrain, "")}, slow, predict.DrainSkipped, "certain"},
		{"excluded, within it", onMAPI, []change{annotated(object.MAPIMachine, onMAPI, object.MAPISkipDrain, "")}, roomy, predict.DrainSkipped, ""},
	} {
		s := mixedCluster(t, test.changes)
		victim := *machineEnding(t, s, test.machine)
		victim.Workload = &object.Workload{Pods: []*object.Pod{webPod(nil), webPod(nil)}, Budgets: []*object.Budget{test.budget}}
		got := predict.DrainImpact(s.Cluster, []*join.Machine{&victim}, nil).Machines[0]
		breach := ""
		for _, b := range got.Breaches {
			breach += map[bool]string{true: "certain", false: "possible"}[b.Certain]
		}
		if got.Verdict != test.verdict || breach != test.breach {
			t.Errorf("%s: the drain is %s with breach %q, want %s and %q: %v", test.name, got.Verdict, breach, test.verdict, test.breach, got.Holds)
		}
	}
}
