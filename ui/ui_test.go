package ui

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"

	tea "github.com/charmbracelet/bubbletea"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
	"github.com/machinetui/machinetui/internal/tree"
)

func TestCursorStaysOnItsObject(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).press("j j j j j j").at("batch-2a-zlkz8")
	store := s.source.Store
	remove := func(name string) {
		for _, role := range []object.Role{object.MAPIMachine, object.CAPIMachine} {
			store.Delete(object.Key{Role: role, Kind: "Machine", Namespace: object.Namespaces{}.Of(role.Side()), Name: name})
		}
	}
	remove("master-1")
	remove("batch-2a-hqr8c")
	s.refresh().at("batch-2a-zlkz8").lacks("master-1")
	remove("batch-2a-zlkz8")
	s.refresh().at("batch-2a")
}

func TestNextWalksEveryProblemAndUnfolds(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).press("-")
	var forwards []string
	for range s.snapshot.Totals.Problems() {
		row, _ := s.press("n").tree.row()
		if !slices.ContainsFunc(s.tree.visible, func(r tree.Row) bool { return r.ID == row.ID }) || slices.Contains(forwards, s.tree.focus) {
			t.Fatalf("%s is out of sight, or came twice:\n%s", s.tree.focus, s.text())
		}
		forwards = append(forwards, s.tree.focus)
	}
	if s.press("n").tree.focus != forwards[0] {
		t.Errorf("after the last finding came %s", s.tree.focus)
	}
	for _, want := range slices.Backward(forwards) {
		if got := s.press("N").tree.focus; got != want {
			t.Fatalf("N went to %s, want %s", got, want)
		}
	}
}

func TestFilterDrivesMarking(t *testing.T) {
	t.Parallel()
	for query, want := range map[string]int{
		"worker-2a": 4, "api:capi": 15, "sync:false": 6, "rule:metadata-drift": 3, "severity:error zone:us-east-2a": 3,
		"api:migrating": 1, "type:g5": 3, "team=ranking": 1, "team in (ranking, search)": 3, "pool:master": 3,
	} {
		s := demoScreen(t).press("/")
		s.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(query), Paste: true})
		if got := len(s.press("enter *").marks); got != want {
			t.Errorf("%s marks %d rows, want %d: %v", query, got, want, s.marks)
		}
	}
	demoScreen(t).press("/ zon:a enter").sees(`unknown term "zon"; did you mean "zone"?`)
	demoScreen(t).press("/ api:cpai enter").sees(`did you mean "capi"?`)
	demoScreen(t).press("/ master-1 enter").at("master-1").press("/ -none enter").sees("Nothing matches").press("esc").at("master-1")
}

func TestLargeFleetStartsFolded(t *testing.T) {
	t.Parallel()
	newScreen(t, sim.Fleet(fleettest.Now, 12, 10), fleettest.Kinds()).sees("123 machines", "▸ pool-000", "no problems").lacks("├─")
	newScreen(t, sim.Fleet(fleettest.Now, 2, 2), fleettest.Kinds()).sees("▾ pool-000")
}

func TestSweep(t *testing.T) {
	t.Parallel()
	sweep(t, demoScreen(t, func(o *Options) { o.ASCII = true }), 0)
	sweep(t, demoScreen(t), 1)
}

// sweep presses random keys, but never y on its own, at random sizes.
func sweep(t *testing.T, s *screen, seed uint64) {
	t.Helper()
	var pool []string
	for _, table := range defaultKeys {
		for _, b := range table.bindings {
			pool = append(pool, b.keyNames()...)
		}
	}
	pool = slices.DeleteFunc(pool, func(k string) bool { return k == "y" || k == "ctrl+s" })
	pool = append(pool, "fy", "ry", "may", "ayy", "1", "0", "2b", "api:capi", "世界", "backspace", "esc", "esc", "enter", "j", "j")
	steps := 600
	if fixture.Long() {
		steps = 10000
	}
	random := rand.New(rand.NewPCG(seed, 0))
	typed := strings.NewReplacer("世", "", "界", "")
	for range steps {
		switch random.IntN(25) {
		case 0:
			s.resize(70+random.IntN(190), 20+random.IntN(50))
		case 1:
			s.resize(random.IntN(90), random.IntN(30)).fits()
			s.press("j").resize(80, 24)
		case 2:
			s.send(tea.MouseMsg{X: random.IntN(s.width), Y: random.IntN(s.height), Button: tea.MouseButton(1 + random.IntN(5))})
		default:
			s.press(pool[random.IntN(len(pool))])
		}
		s.fits()
		if s.options.ASCII && strings.ContainsFunc(typed.Replace(s.View()), func(r rune) bool { return r > unicode.MaxASCII }) {
			t.Fatalf("--ascii drew more than ASCII:\n%s", s.text())
		}
	}
	if len(s.writes)+len(s.runs) > 0 {
		t.Fatalf("seed %d wrote without a confirmation: %v", seed, s.writes)
	}
}

func TestHostileTextIsShownNotObeyed(t *testing.T) {
	t.Parallel()
	const hostile = `\u001b]0;owned\u0007\u001b[2J\r\u202e\u009b`
	c := fixture.Recording(t, "mapi-template-edit").
		Patch(object.MAPISet, "2a", `{"spec":{"template":{"metadata":{"annotations":{"note":"`+hostile+`"}}}}}`).
		Patch(object.MAPIMachine, "8nfmr", `{"status":{"phase":"`+hostile+`","conditions":[{"type":"Synchronized","status":"False","message":"`+hostile+`"}]}}`).
		Patch(object.Infrastructure, "cluster", `{"status":{"infrastructureName":"`+hostile+`"}}`)
	s := newScreen(t, c.Items, fleettest.Kinds()).resize(160, 48).press("/ 8nfmr enter").sees(`\x1b]0;owned\a`)
	for _, key := range strings.Fields("tab tab tab tab tab tab tab L esc r esc f esc R esc T esc c j enter") {
		drawn := styledRun.ReplaceAllString(s.press(key).View(), "$2")
		if i := strings.IndexFunc(drawn, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }); i >= 0 {
			t.Fatalf("after %s the frame has %q", key, drawn[i:min(i+20, len(drawn))])
		}
	}
}

func TestChangedCellFlashes(t *testing.T) {
	t.Parallel()
	c := fixture.Recording(t, "healthy-mapi")
	s := newScreen(t, c.Items, fleettest.Kinds(), live)
	flashing := func() bool { return strings.Contains(s.View(), "\x1b[7;") }
	before := flashing()
	scaled := c.Patch(object.MAPISet, "2a", `{"spec":{"replicas":7}}`).Find(object.MAPISet, "2a")
	s.source.Store.Apply(fleettest.Decode(t, []*unstructured.Unstructured{scaled})[0])
	during := s.refresh().sees("2/7") != nil && flashing()
	s.clock = s.clock.Add(flashTime)
	s.refresh()
	if before || !during || flashing() {
		t.Errorf("flashing before, during and after the change: %v, %v, %v", before, during, flashing())
	}
}

func TestMouse(t *testing.T) {
	t.Parallel()
	s := demoScreen(t)
	click := func(x, y int) *screen {
		s.send(tea.MouseMsg{X: x, Y: y, Button: tea.MouseButtonLeft})
		return s
	}
	click(10, headerHeight+6).at("batch-2a").sees("batch-2a-zlkz8")
	click(10, headerHeight+6).lacks("batch-2a-zlkz8")
	click(14, headerHeight+s.areas().paneTop).sees("[Metadata]")
	s.send(tea.MouseMsg{X: 10, Y: 5, Button: tea.MouseButtonWheelUp})
	s.at("master-0")
}
