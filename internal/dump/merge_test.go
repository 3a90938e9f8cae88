package dump

import (
	"strings"
	"testing"
	"time"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

func TestNewestWins(t *testing.T) {
	old := machine("a")
	newer := edit(old, "Running", "Deleting")
	for name, docs := range map[string][]string{
		"resourceVersion, as a number": {edit(newer, `"10"`, `"100"`), edit(old, `"10"`, `"99"`)},
		"generation":                   {edit(newer, "  name:", "  generation: 2\n  name:"), old},
		"recreated":                    {edit(newer, "uid-a", "other", "2026", "2027", `"10"`, `"1"`), old},
		"later in the input":           {old, newer},
		"whole over cut short":         {newer, edit(old, "status:", "  ...\nstatus:")},
	} {
		t.Run(name, func(t *testing.T) {
			d := loadText(t, documents(docs[0], machine("b"), docs[1]))
			wantNames(t, d, "a b")
			if got := d.Objects[0].Machine.Phase; got != "Deleting" {
				t.Errorf("the older version won: phase %s", got)
			}
		})
	}
}

func TestNamesakes(t *testing.T) {
	masked := machine("ip-xxx-xxx-xxx-xxx")
	d := loadText(t, list(masked, edit(masked, "uid-", "other-")))
	wantProblems(t, d, "masked to the one name")
	wantState(t, d, machines, object.Partial)

	cluster := "apiVersion: config.openshift.io/v1\nkind: Infrastructure\nmetadata: {name: cluster, uid: east}\nstatus: {infrastructureName: east}\n"
	wantProblems(t, loadText(t, list(machine("a"), cluster, edit(cluster, "east", "west"))), "mixes the clusters east and west")
}

func TestCoverage(t *testing.T) {
	a, b, c := machine("a"), machine("b"), machine("c")
	nodes := documents(node("n1", "master"), node("n2", "worker"), node("n3", "worker"))
	const none = "apiVersion: machine.openshift.io/v1beta1\nitems: []\nkind: MachineList\n---\n"
	for name, tc := range map[string]struct {
		text string
		want object.State
	}{
		"List":                    {list(a), object.Live},
		"listed by a command":     {"$ oc -n x get machines.machine.openshift.io,nodes -n x -o yaml > f\n" + list(a), object.Live},
		"listed, then one picked": {list(a) + "$ oc get machine b -o yaml\n" + b, object.Live},
		"List of names":           {"[me@host ~]$ oc get machines a b -o yaml\n" + list(a, b), object.Partial},
		"List of kind/name":       {"# kubectl get machine/a machine/b -ojson\n" + asJSON(t, list(a, b)), object.Partial},
		"List by selector":        {"$ oc get machines -l x=y -o yaml\n" + list(a), object.Partial},
		"List with an elision":    {edit(list(a, b), "kind: List", "...\nkind: List"), object.Partial},
		"empty typed List":        {none + nodes, object.Live},
		"empty typed JSON List":   {asJSON(t, none) + nodes, object.Live},
		"empty untyped List":      {edit(none, "MachineList", "List") + nodes, object.Uncollected},
		"a few objects":           {documents(a, b, c), object.Partial},
		"one set with its Nodes":  {documents(a, b, c, edit(nodes, "master", "worker")), object.Partial},
		"whole cluster":           {documents(a, b, c, nodes), object.Live},
		"all Nodes, one Machine":  {documents(a, nodes), object.Partial},
		"whole cluster, cut":      {documents(nodes, a, b, strings.TrimSuffix(c, "status:\n  phase: Running\n")), object.Partial},
		"named one by one":        {nodes + "$ oc get machine a\n" + a + "$ oc get machine b\n" + b + "$ oc get machine c\n" + c, object.Partial},
	} {
		t.Run(name, func(t *testing.T) { wantState(t, loadText(t, tc.text), machines, tc.want) })
	}
}

func TestInfraKindThatIsOnlyReferredTo(t *testing.T) {
	d := loadText(t, string(fixture.Recording(t, "healthy-mixed").Remove(object.InfraMachine, "").JSON()))
	wantState(t, d, "awsmachines.infrastructure.cluster.x-k8s.io", object.Uncollected)
	wantState(t, d, "awsmachinetemplates.infrastructure.cluster.x-k8s.io", object.Live)
}

func TestNamespaces(t *testing.T) {
	in := func(namespace, name string) string { return edit(machine(name), object.MAPINamespace, namespace) }
	text := documents(in("one", "a"), in("two", "b"), in("two", "c"), in("''", "d"))
	for _, tc := range []struct {
		opts        Options
		used, names string
		problems    []string
	}{
		{Options{}, "two", "b c d", []string{"those in one are left out"}},
		{Options{MAPINamespace: "one"}, "one", "a d", []string{"those in two are left out"}},
		{Options{AllNamespaces: true}, "two", "a b c d", nil},
	} {
		tc.opts.Stdin = strings.NewReader(text)
		d, err := Load(t.Context(), []string{"-"}, tc.opts)
		check(t, err)
		wantNames(t, d, tc.names)
		wantProblems(t, d, tc.problems...)
		if d.MAPINamespace != tc.used || d.CAPINamespace != object.CAPINamespace {
			t.Errorf("used %s and %s, want %s and the default", d.MAPINamespace, d.CAPINamespace, tc.used)
		}
	}
}

func TestNow(t *testing.T) {
	const (
		start = "2026-03-01 12:00:00.91501602 +0200 CEST m=+1.65\n"
		end   = "2026-03-01 10:05:00 +0000 UTC m=+138.3\n"
		event = "apiVersion: v1\nkind: Event\nlastTimestamp: 2026-02-02T00:00:00Z\nmetadata: {name: e, namespace: openshift-machine-api}\n"
	)
	heartbeat := node("n1", "worker") + "status:\n  conditions:\n  - lastHeartbeatTime: 2026-02-01T00:00:00Z\n"
	for want, tree := range map[string]files{
		"2026-03-01T10:05:00Z": {"a.yaml": machine("a"), "timestamp": start + end, "image/timestamp": start},
		"2026-03-01T10:00:00Z": {"a.yaml": machine("a"), "timestamp": start},
		"2026-01-01T00:00:00Z": {"a.yaml": machine("a"), "timestamp": "soon"},
		"2026-02-01T00:00:00Z": {"a.yaml": machine("a"), "n.yaml": heartbeat},
		"2026-02-02T00:00:00Z": {"a.yaml": machine("a"), "e.yaml": event},
		"0001-01-01T00:00:00Z": {"n.yaml": node("n1", "worker")},
	} {
		if got := loadPaths(t, tree.dir(t)).Now.Format(time.RFC3339); got != want {
			t.Errorf("now is %s, want %s", got, want)
		}
	}
}
