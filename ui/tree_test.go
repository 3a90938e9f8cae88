package ui

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/machinetui/machinetui/internal/diff"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
	"github.com/machinetui/machinetui/internal/tree"
)

func healthyScreen(t *testing.T, adjust ...func(*Options)) *screen {
	t.Helper()
	return newScreen(t, fixture.Recording(t, "healthy-mapi").Items, fleettest.Kinds(), adjust...).resize(160, 48)
}

// filter types a query and accepts it.
func (s *screen) filter(query string) *screen {
	s.press("esc /")
	s.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(query), Paste: true})
	return s.press("enter")
}

func TestRunNeedsASource(t *testing.T) {
	t.Parallel()
	if err := Run(t.Context(), Options{}); err == nil || errors.Is(err, ErrUnfinished) {
		t.Errorf("Run without a source returned %v", err)
	}
}

func TestHeaderTellsWhatItCannotVouchFor(t *testing.T) {
	t.Parallel()
	healthyScreen(t).sees("no problems", "Nodes Ready")
	healthyScreen(t, func(o *Options) { o.Source.Incomplete = true }).sees("input incomplete").lacks("no problems")
	healthyScreen(t, func(o *Options) { o.Source.ClockSkew = 10 * time.Minute }).sees("clock is 10m behind")
	incomplete := fleettest.Kinds(object.MAPISet, object.MAPIMachine, object.CAPISet, object.CAPIMachine)
	newScreen(t, nil, incomplete).sees("machines not checked").lacks("no problems")

	operator := func(name, condition, status string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "config.openshift.io/v1", "kind": "ClusterOperator", "metadata": map[string]any{"name": name},
			"status": map[string]any{"conditions": []any{map[string]any{"type": condition, "status": status, "message": "it is down"}}},
		}}
	}
	items := append(fixture.Recording(t, "healthy-mapi").Items, operator("machine-api", "Available", "False"), operator("machine-config", "Degraded", "True"))
	newScreen(t, items, fleettest.Kinds()).sees("machine-api operator unavailable", "machine-config operator degraded").at("cluster")
}

func TestFilterHabits(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).resize(160, 48).filter("master-1")
	row, _ := s.tree.row()
	address := row.Addresses()[0].Address
	for query, want := range map[string]int{
		address: 1, address + "/32": 1, "^master-[01]$": 2, "re:master-.": 3, "master not:master-0": 2, "master !-[01]$ !zone:2c": 0,
		"state:running pool:master": 3, "not:state:running": 0, "!phase:running": 0,
	} {
		if got := len(s.press("esc").filter(query).press("*").marks); got != want {
			t.Errorf("%s marks %d rows, want %d: %v", query, got, want, s.marks)
		}
	}
	s.press("esc").filter("!worker").sees("To hide by name, write not:worker")
	s.filter("worker-[").sees("is no regular expression")
}

func TestSortByKeyAndByClick(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).resize(160, 48).press("- S enter g j").sees("NAME↓").at("worker-2c")
	s.send(tea.MouseMsg{X: 6, Y: headerHeight, Button: tea.MouseButtonLeft})
	s.at("worker-2c").press("g j").at("control plane")

	heading := strings.Split(s.text(), "\n")[headerHeight]
	s.send(tea.MouseMsg{X: strings.Index(heading, "AGE"), Y: headerHeight, Button: tea.MouseButtonLeft})
	s.sees("AGE↑").press("g j").at("oracle-2a")
}

func TestAWiderScreenNeverLosesAColumn(t *testing.T) {
	t.Parallel()
	s := demoScreen(t, func(o *Options) { o.Columns = []string{"example.com/team", "team"} }).resize(300, 100).press("+")
	before := 0
	for width := minWidth; width <= 300; width += 2 {
		columns := len(s.resize(width, 30).tree.fitted.Columns())
		if columns < before {
			t.Fatalf("%d columns at width %d, after %d:\n%s", columns, width, before, s.text())
		}
		before = columns
	}
	s.resize(300, 100).sees("NODE", "TEAM", "ranking")
}

func TestPaneKeysAndUnboundKeys(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).press("j 3").sees("[Spec]").press("d").sees("[Conditions]", "esc back")
	s.press("esc y").sees("[YAML]", "apiVersion").press("esc %").sees("% does nothing here. Press ?")
}

func TestKeysCanBeRebound(t *testing.T) {
	t.Parallel()
	s := demoScreen(t, func(o *Options) { o.Keys = map[string]string{"flip": "F", "help": "h"} })
	s.press("j j").sees("F flip").press("F").sees("Flip machine/master-1").press("esc h").sees("Symbols")
	for want, keys := range map[string]map[string]string{
		`did you mean "flip"`:    {"flpi": "F"},
		"is no key":              {"flip": "hyper+f"},
		"already the key":        {"flip": "ctrl+c"},
		"filter would be left w": {"flip": "/"},
	} {
		if _, err := defaultKeys.rebind(keys); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v, want %q", keys, err, want)
		}
	}
}

func TestFooters(t *testing.T) {
	t.Parallel()
	demoScreen(t).sees("n first problem", "m migrate").press("j").lacks("first problem")
	demoScreen(t, func(o *Options) { o.Source.Kind = source.Dump }).resize(160, 48).press("j j").sees("/ filter").lacks("f flip")
}

func TestSaveHasRowsBeyondTheScreen(t *testing.T) {
	s := demoScreen(t)
	t.Chdir(t.TempDir())
	s.press("ctrl+s").sees("Saved").lacks("worker-2b")
	files, _ := filepath.Glob("machinetui-*.txt")
	if len(files) != 1 {
		t.Fatalf("saved %v", files)
	}
	saved, err := os.ReadFile(files[0])
	if err != nil || !strings.Contains(string(saved), "worker-2b") || strings.Contains(string(saved), "\x1b") {
		t.Errorf("saved %q, %v", saved, err)
	}
}

func TestOutdatedMachines(t *testing.T) {
	t.Parallel()
	healthyScreen(t).lacks("UP-TO-DATE")
	s := demoScreen(t).resize(160, 48).filter("uptodate:false").at("search-2b-js4qh").sees("UP-TO-DATE", "1/2", "outdated")
	s.press("3").sees("Outdated: it differs", "r6i.2xlarge").press("k").sees("Outdated: 1 of 2 machines", "instanceType is r6i.xlarge, not r6i.2xlarge")

	// The count follows an edit of the template, though no machine has changed.
	for _, item := range demo() {
		if fixture.RoleOf(item) == object.MAPISet && item.GetName() == "search-2b" {
			edited := item.DeepCopy()
			if err := unstructured.SetNestedField(edited.Object, "r7i.large", "spec", "template", "spec", "providerSpec", "value", "instanceType"); err != nil {
				t.Fatal(err)
			}
			s.source.Store.Apply(fleettest.Decode(t, []*unstructured.Unstructured{edited})[0])
		}
	}
	s.refresh().sees("0/2", "Outdated: 2 of 2 machines")
}

func TestBaselineMarksWhatChanged(t *testing.T) {
	t.Parallel()
	before := healthyScreen(t).snapshot
	withBaseline := func(o *Options) {
		o.Baseline = diff.NewBaseline(before)
		o.BaselineName = "backups/monday.tar.gz"
	}
	healthyScreen(t, withBaseline).sees("baseline monday.tar.gz").lacks("CHANGED")

	c := fixture.Recording(t, "healthy-mapi").Patch(object.MAPISet, "2a", `{"spec":{"replicas":7}}`)
	s := newScreen(t, c.Items, fleettest.Kinds(), withBaseline).resize(160, 48).sees("CHANGED")
	for id, row := range s.tree.shown {
		scaled := id.Kind == tree.GroupRow && strings.HasSuffix(id.Group.Name, "2a")
		if got := row.cells.Of[tree.Changed].String(); (got == "replicas") != scaled || !scaled && got != "" {
			t.Errorf("%v is marked %q", id, got)
		}
	}
	s.filter("worker 2a$").sees("Since the baseline", "replicas")
}

func TestConditionsPaneQuotesTheFinding(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).resize(400, 48).filter("master-0").press("4")
	row, _ := s.tree.row()
	s.press("z").sees("Cause  " + row.Findings()[0].Message)
}

func TestLogsAreOfTheRow(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).resize(160, 48).filter("infra-2c-97h69").press("L")
	s.sees("machine-api-migration", "Reconciler error", "nodelink-controller").lacks("pglxb")
	first := s.text()
	s.clock = s.clock.Add(logRefresh)
	if s.refresh().text() != first {
		t.Errorf("a second read repeated lines:\n%s", s.text())
	}
	s.press("esc").filter("batch-2a").press("L").sees("capi-controller-manager", "capa-controller-manager").lacks("machineset-controller")
	s.source.Config = nil
	s.press("esc L").sees("A dump's logs are not read")
}

func TestOthersJobsShowAndThenHowTheyEnded(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).resize(160, 48)
	lease := &coordinationv1.Lease{
		TypeMeta:   metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"},
		ObjectMeta: metav1.ObjectMeta{Namespace: object.MAPINamespace, Name: "job"},
	}
	object.Job{ID: "j1", User: "kube:admin", Title: "Migrate 2 sets", Reason: "CHG-42", Done: 3, Total: 8, Paused: true}.Hold(lease, s.clock)
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(lease)
	if err != nil {
		t.Fatal(err)
	}
	s.source.Store.Apply(fleettest.Decode(t, []*unstructured.Unstructured{{Object: content}})[0])
	s.refresh().sees(`kube:admin 3/8 paused Migrate 2 sets for "CHG-42"`)
	s.clock = s.clock.Add(object.JobLeaseDuration)
	s.refresh().sees("kube:admin 3/8 abandoned Migrate 2 sets")
	s.clock = s.clock.Add(endAnnounced)
	s.refresh().lacks("kube:admin")
}
