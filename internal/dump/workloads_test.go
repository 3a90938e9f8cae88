package dump

import (
	"fmt"
	"strings"
	"testing"
)

func pod(namespace, name, node string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata:\n  name: %s\n  namespace: %s\nspec:\n  nodeName: %s\nstatus:\n  phase: Running\n",
		name, namespace, node)
}

func TestWorkloadsSayHowMuchTheyLack(t *testing.T) {
	const budget = "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: web, namespace: shop}\nspec: {selector: {}}\n"
	const noBudgets = "apiVersion: policy/v1\nitems: []\nkind: PodDisruptionBudgetList\nmetadata: {}\n"
	web := pod("shop", "web", "n1")
	dns := pod("openshift-dns", "dns", "n1")
	elsewhere := pod("shop", "cart", "n10")
	platform := files{
		"namespaces/openshift-dns/core/pods.yaml":                   list(dns),
		"namespaces/openshift-dns/pods/dns/dns.yaml":                dns,
		"namespaces/openshift-dns/policy/poddisruptionbudgets.yaml": noBudgets,
	}
	with := func(more files) files {
		for name, content := range platform {
			more[name] = content
		}
		return more
	}
	for name, test := range map[string]struct {
		files         files
		pods, unknown string
		budgets       int
	}{
		"none":        {files{}, "", "holds no pods", 0},
		"must-gather": {with(files{}), "dns", "only 1 namespace of the platform", 0},
		"inspected too": {
			with(files{"namespaces/shop/core/pods.yaml": list(web, elsewhere), "namespaces/shop/policy/poddisruptionbudgets.yaml": list(budget)}),
			"dns web", "", 1,
		},
		"cut":           {with(files{"namespaces/shop/core/pods.yaml": strings.Split(list(web, elsewhere), "kind: List")[0]}), "dns web", "cut short", 0},
		"export":        {files{"pods.yaml": list(web, dns, elsewhere, budget)}, "dns web", "", 1},
		"JSON":          {files{"pods.json": asJSON(t, list(web, dns, elsewhere, budget))}, "dns web", "", 1},
		"no budgets":    {files{"pods.yaml": list(web, dns)}, "dns web", "no PodDisruptionBudgets", 0},
		"one namespace": {files{"pods.yaml": list(web, budget)}, "web", "only one namespace", 1},
		"picked":        {files{"paste.txt": "$ oc get pods,pdb -A -l app=web -o yaml\n" + list(web, dns, budget)}, "dns web", "picked", 1},
	} {
		t.Run(name, func(t *testing.T) {
			test.files[gather+"machines/a.yaml"] = machine("a")
			d := loadText(t, test.files.tar(t))
			wantProblems(t, d)
			w := d.Workloads.Read(t.Context(), []string{"n1"})["n1"]
			var pods []string
			for _, p := range w.Pods {
				pods = append(pods, p.Name)
			}
			unknownAsWanted := strings.Contains(w.Unknown, test.unknown) && (w.Unknown == "") == (test.unknown == "")
			if strings.Join(pods, " ") != test.pods || len(w.Budgets) != test.budgets || !unknownAsWanted {
				t.Errorf("got pods %v, %d budgets and %q", pods, len(w.Budgets), w.Unknown)
			}
		})
	}
}
