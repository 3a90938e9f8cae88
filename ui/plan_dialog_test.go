package ui

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/plan"
)

// plan is the plan on the screen.
func (s *screen) plan() *actions.Prepared {
	s.tb.Helper()
	d, ok := s.top().(*planDialog)
	if !ok || !d.ready() {
		s.tb.Fatalf("no plan in\n%s", s.text())
	}
	return d.plan
}

// commands are those of the plan on the screen.
func (s *screen) commands() string {
	s.tb.Helper()
	return strings.Join(s.plan().Commands(), "\n")
}

// writesOnly checks that the plan on the screen has some words in its commands, and not others.
func (s *screen) writesOnly(has, lacks string) *screen {
	s.tb.Helper()
	commands := s.commands()
	if !strings.Contains(commands, has) || strings.Contains(commands, lacks) {
		s.tb.Fatalf("want %q and no %q in\n%s\n%s", has, lacks, commands, s.text())
	}
	return s
}

// clipboard is what was last copied.
func (s *screen) clipboard() string {
	s.tb.Helper()
	const start = "\x1b]52;c;"
	output := s.output.String()
	at := strings.LastIndex(output, start)
	if at < 0 {
		s.tb.Fatalf("nothing was copied in\n%s", s.text())
	}
	content, err := base64.StdEncoding.DecodeString(strings.TrimSuffix(output[at+len(start):], "\a"))
	if err != nil {
		s.tb.Fatal(err)
	}
	return string(content)
}

func TestOnlyADeliberateYConfirms(t *testing.T) {
	t.Parallel()
	confirmed := func(s *screen) bool { return len(s.runs) > 0 }
	// A flip back has no risk to accept.
	ready := func() *screen { return demoScreen(t).press("/ worker-2b enter") }

	if s := ready().press("fy"); confirmed(s.sees("Flip machineset/worker-2b")) {
		t.Error("the burst that opened the plan confirmed it")
	}
	if confirmed(ready().press("f yy")) {
		t.Error("a burst confirmed")
	}
	s := ready().press("f")
	s.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("y"), Paste: true})
	if confirmed(s) {
		t.Error("a paste confirmed")
	}
	s.resize(40, 10).press("y")
	if confirmed(s) {
		t.Error("a plan that could not be seen was confirmed")
	}

	// A y that is held down from before the plan arrives.
	s = ready()
	planning := s.step(keyMsg("f"))
	s.send(keyMsg("y"))
	s.send(planning())
	for range 20 {
		s.clock = s.clock.Add(30 * time.Millisecond)
		s.send(keyMsg("y"))
	}
	if confirmed(s) {
		t.Error("a held key confirmed")
	}
	if !confirmed(s.press("y")) {
		t.Errorf("a deliberate y did not confirm:\n%s", s.text())
	}
}

func TestRisksNeedTheirOwnKey(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).press("/ cache enter s 0 enter").sees("scale-to-zero").press("y y")
	if len(s.runs) > 0 {
		t.Fatal("y alone passed a risk")
	}
	// A changed plan must be accepted again.
	s.press("a space y")
	if len(s.runs) > 0 {
		t.Fatal("the acceptance outlived its plan")
	}
	s.press("a y")
	if len(s.runs) != 1 {
		t.Fatalf("a, then y, did not confirm:\n%s", s.text())
	}
}

func TestPlanningShowsProgressAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).press("/ cache enter")
	prepare := s.step(keyMsg("m"))
	s.clock = s.clock.Add(2 * time.Second)
	s.refresh().sees("Planning… 2s. Esc cancels.")
	dialog := s.top().(*planDialog)
	arrival := prepare()
	s.refresh().sees("Server dry run of").press("esc")
	s.send(arrival)
	if s.top() != nil || dialog.plan != nil {
		t.Errorf("a cancelled plan arrived:\n%s", s.text())
	}
}

// titleOnly is a request whose plan has only a title.
type titleOnly struct {
	plan.Selection
	title   string
	planned *[]string
}

func (r *titleOnly) Plan(*fleet.Snapshot) *plan.Plan {
	*r.planned = append(*r.planned, r.title)
	return &plan.Plan{Title: r.title}
}

func TestOnlyTheLastOfSeveralRequestsIsPlanned(t *testing.T) {
	t.Parallel()
	s := demoScreen(t)
	d := &planDialog{}
	s.open(d)
	var planned []string
	var requests []tea.Cmd
	for _, title := range []string{"first", "second", "third"} {
		requests = append(requests, d.replan(s.env,
			actions.Request{Action: actions.Flip, Flags: actions.Flip.New().Flags, Request: &titleOnly{title: title, planned: &planned}}))
	}
	for _, request := range slices.Backward(requests) {
		s.send(request())
	}
	if s.plan().Title != "third" || len(planned) != 1 {
		t.Errorf("planned %v, and shows %q", planned, s.plan().Title)
	}
}

func TestMastersMarkedInBulkAreLeftOutAndListed(t *testing.T) {
	t.Parallel()
	demoScreen(t).resize(160, 100).press("/ zone:us-east-2b enter * m").writesOnly("cache-2b", "master-1").sees("Left out", "master-1")
}

func TestMigratingTheWholeDemoFitsOneScreen(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).resize(160, 51).press("* m")
	d := s.top().(*planDialog)
	if d.total > d.height {
		t.Errorf("%d of %d lines are in sight:\n%s", d.height, d.total, s.text())
	}
	s.inOrder("Migrate ", "CHANGE", "Risks")
}

func TestPatchesAreFoldedBehindAKey(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).resize(160, 48).press("/ cache enter f")
	s.lacks("oc patch")
	s.press("v").sees("oc patch", string(s.plan().Steps()[0].Patch()))
	s.press("v").lacks("oc patch")
}

func TestCopiedCommandsHaveTheirWaits(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).press("/ cache enter m c").sees("Copied the oc commands")
	if copied := s.clipboard(); copied != s.commands() || !strings.Contains(copied, "oc wait") {
		t.Errorf("copied:\n%s", copied)
	}
}

func TestMigrationOptions(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).resize(160, 51).press("* m")
	all := s.plan()
	if safer := s.press("O").plan(); len(safer.Words(plan.Risk)) >= len(all.Words(plan.Risk)) || len(safer.Steps()) >= len(all.Steps()) {
		t.Errorf("skipping the risky left %d of %d risks", len(safer.Words(plan.Risk)), len(all.Words(plan.Risk)))
	}
	if again := s.press("O").plan(); len(again.Steps()) != len(all.Steps()) {
		t.Errorf("taking the risky in again gave %d steps, want %d", len(again.Steps()), len(all.Steps()))
	}
	if slower := s.press("- - - - -").plan(); slices.Equal(slower.Words(plan.Order), all.Words(plan.Order)) {
		t.Errorf("the pace is unchanged: %q", slower.Words(plan.Order))
	}
	s.press("tab").sees("to Machine API")
}

func TestScaleTakesARelativeCount(t *testing.T) {
	t.Parallel()
	demoScreen(t).press("/ cache enter s +2 enter").writesOnly(`"replicas":4`, "delete-machine")
	demoScreen(t).press("/ cache enter s -1 enter").writesOnly(`"replicas":1`, `"replicas":-1`)
	s := demoScreen(t).press("/ cache enter s many enter")
	if p, ok := s.top().(*form); !ok || p.err == nil {
		t.Errorf("a word passed for a count:\n%s", s.text())
	}
}

func TestActingInAHub(t *testing.T) {
	t.Parallel()
	hubScreen(t).filter("namespace:payments prod-general").press("s +1 enter").
		writesOnly("machinedeployment", "analytics").writesOnly("-n payments", "machinesets")
	hubScreen(t).filter("cluster:staging spot").press("s +1 enter").writesOnly("machinepool", "machinesets")
}

func TestReplaceReadsThePodsBeforeItsPlan(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).resize(160, 48).press("/ search enter")
	s.press("u")
	outdated := len(s.plan().Drains())
	d := s.top().(*planDialog)
	d.choice = slices.IndexFunc(d.choices, func(c plan.Choice) bool { return c.ID == "include-current" })
	if all := len(s.press("space").plan().Drains()); outdated != 1 || all <= outdated {
		t.Errorf("%d are replaced, and %d with the current ones:\n%s", outdated, all, s.text())
	}
}

func TestOneJobAtATime(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).press("/ worker-2a enter m a y esc")
	s.press("m").sees("A job is under way").press("u").sees("A job is under way")
}

func TestAChoiceThatTakesAValueAsksForIt(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).resize(160, 48).press("/ oracle enter r")
	d := s.top().(*planDialog)
	d.choice = slices.IndexFunc(d.choices, func(c plan.Choice) bool { return c.Input != "" })
	s.press("space nonsense enter")
	if p, ok := s.top().(*prompt); !ok || p.err == nil {
		t.Fatalf("nonsense passed for a host:\n%s", s.text())
	}
	s.press("ctrl+u h-0123456789abcdef0 enter").writesOnly("h-0123456789abcdef0", "nonsense")
}

func TestCopy(t *testing.T) {
	t.Parallel()
	if got := demoScreen(t).press("/ master-0 enter c enter").sees("Copied the name").clipboard(); got != "master-0" {
		t.Errorf("copied %q", got)
	}
}

// longRisks shows a plan whose risks run off the screen, however briefly they are worded.
func longRisks(t *testing.T) *screen {
	t.Helper()
	s := demoScreen(t).press("* m")
	d := s.top().(*planDialog)
	d.preface = strings.Repeat("The cluster has changed. ", 40)
	s.send(d.replan(s.env, d.request)())
	return s.sees("Press a to read on")
}

func TestNoRiskIsAcceptedUnseen(t *testing.T) {
	t.Parallel()
	s := longRisks(t)
	d := s.top().(*planDialog)
	seen := s.text()
	for presses := 0; !d.accepted; presses++ {
		if presses > 10 {
			t.Fatalf("a does not accept in\n%s", s.text())
		}
		seen += s.press("a").text()
	}
	for _, code := range s.plan().RiskCodes() {
		if !strings.Contains(seen, string(code)) {
			t.Errorf("%s was accepted, and never on screen", code)
		}
	}
}

func TestRisksAreAcceptedOnlyOnceTheyHaveBeenDrawn(t *testing.T) {
	t.Parallel()
	hammer := func(s *screen, gap time.Duration) bool {
		for range 30 {
			s.clock = s.clock.Add(gap)
			s.send(keyMsg("a"))
		}
		return s.top().(*planDialog).accepted
	}
	s := longRisks(t)
	if hammer(s, 0) {
		t.Error("keys between two frames accepted risks that the renderer never drew")
	}
	if !hammer(s, typedAhead) {
		t.Errorf("reading on to the end did not accept:\n%s", s.text())
	}

	s = demoScreen(t).press("*")
	planning := s.step(keyMsg("m"))
	s.send(keyMsg("a"))
	s.send(planning())
	if hammer(s, 40*time.Millisecond) {
		t.Error("a key that was held from before the plan arrived accepted its risks")
	}
}
