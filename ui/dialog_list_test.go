package ui

import (
	"slices"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/readiness"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

// listOn is the list on the screen.
func listOn[T any](s *screen) *list[T] {
	s.tb.Helper()
	l, ok := s.top().(*list[T])
	if !ok {
		s.tb.Fatalf("no list in\n%s", s.text())
	}
	return l
}

func TestEnterGoesToEachProblemsRowThroughAnyFilterOrFold(t *testing.T) {
	t.Parallel()
	for _, s := range []*screen{demoScreen(t), hubScreen(t)} {
		listed := 0
		for i, row := range listOn[*drift.Problem](s.press("I")).table.rows {
			listed += len(row.value.Findings)
			s.press("esc - / zone:mars enter I")
			listOn[*drift.Problem](s).scrollBy(i)
			at, _ := s.press("enter").tree.row()
			if !slices.Contains(at.Findings(), row.value.First()) {
				t.Errorf("%s led to %+v", row.id, at.ID)
			}
		}
		if want := len(s.snapshot.Findings()); listed != want {
			t.Errorf("%d of %d findings are listed", listed, want)
		}
	}
}

func TestRepairingAProblemLeavesTheOthers(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).resize(160, 48).press("I")
	l := listOn[*drift.Problem](s)
	repairable := 0
	for i, row := range l.table.rows {
		if !row.value.Repairable() {
			continue
		}
		repairable++
		l.cursor = i
		commands := s.press("r").commands()
		for _, other := range l.table.rows {
			key := other.value.First().Key
			if key == "" || !other.value.Repairable() {
				continue
			}
			if written := strings.Contains(commands, `"`+key+`"`); written != slices.Contains(row.value.Keys(), key) {
				t.Errorf("the repair of %s, for the key %s:\n%s", row.id, key, commands)
			}
		}
		s.press("esc")
	}
	if repairable < 2 {
		t.Errorf("only %d problems could be repaired", repairable)
	}
}

func TestNoProblemsIsSaidOnlyOfWhatWasSeen(t *testing.T) {
	t.Parallel()
	items := sim.Fleet(fleettest.Now, 1, 1)
	newScreen(t, items, fleettest.Kinds()).press("I").sees("no problems", "checked 1 set").press("enter r u c j").lacks("Not seen")
	newScreen(t, items, fleettest.Kinds(object.CSR)).press("I").sees("Not seen:", "forbidden: certificatesigningrequests")
}

func TestListKeepsItsCursorAsTheFleetChanges(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).press("R / worker-2a enter")
	l := listOn[readinessRow](s)
	before := l.row().id
	rows := len(l.table.rows)
	for _, role := range []object.Role{object.MAPIMachine, object.CAPIMachine} {
		s.source.Store.Delete(object.Key{Role: role, Kind: "Machine", Namespace: object.Namespaces{}.Of(role.Side()), Name: "master-0"})
	}
	s.refresh()
	if l.row().id != before || len(l.table.rows) != rows-1 {
		t.Errorf("the cursor went from %s to %s, and %d rows became %d", before, l.row().id, rows, len(l.table.rows))
	}
}

func TestAReadingForTheOtherDirectionIsDropped(t *testing.T) {
	t.Parallel()
	s := demoScreen(t)
	read := s.update(keyMsg("R"))
	late := read()
	want := s.press("tab").sees("Readiness for Machine API").text()
	s.send(late)
	if s.text() != want {
		t.Errorf("it became\n%s", s.text())
	}
}

func TestReadinessMigratesWhatIsMarked(t *testing.T) {
	t.Parallel()
	demoScreen(t).press("R / cache enter m").writesOnly("cache-2b", "worker-2a").press("esc enter").at("cache-2b")
	demoScreen(t).press("R / cache enter space / worker-2a enter m").writesOnly("cache-2b", "worker-2a")
	demoScreen(t).press("R / search enter r").writesOnly("search-2b", "cache-2b")
	demoScreen(t).press("R tab / cache enter m").sees("to Machine API")

	s := demoScreen(t).press("R *")
	for _, row := range listOn[readinessRow](s).table.rows {
		movable := row.value.Verdict == readiness.Ready || row.value.Verdict == readiness.Risky
		if marked := s.marks[row.value.target] != unmarked; marked != movable {
			t.Errorf("%s is %s, and marked is %v", row.id, row.value.Verdict, marked)
		}
	}
	s.press("m").writesOnly("cache-2b", "master-1")
}

func TestHistoryListsJobsNewestFirstWithTheirReasons(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).resize(160, 48).press("H").sees("Nothing has been written").press("U").sees("No row is selected").press("esc")
	s.watchesWrites = true
	for _, set := range []string{"cache-2b", "worker-2a"} {
		plan := s.press("/ ctrl+u " + set + " enter s +1 enter").plan()
		options := actions.RunOptions{AcceptRisk: true, NoWait: true, Reason: "more of " + set}
		if status := s.source.Writer.NewRun(plan, options).Execute(t.Context()); status.Err != nil {
			t.Fatal(status.Err)
		}
		s.press("esc")
	}
	rows := listOn[journal.Job](s.press("H").sees("more of cache-2b", "spec.replicas")).table.rows
	if len(rows) != 2 || rows[0].value.Reason != "more of worker-2a" {
		t.Errorf("the history is\n%s", s.text())
	}
	s.press("j U").sees("Undo", rows[1].value.ID)
}

func TestTheCursorReturnsFromARowThatSankAndWent(t *testing.T) {
	t.Parallel()
	of := func(ids string) *table[string] {
		rows := &table[string]{}
		for id := range strings.FieldsSeq(ids) {
			rows.rows = append(rows.rows, tableRow[string]{id: id})
		}
		return rows
	}
	l := &list[string]{table: of("a b c d")}
	l.scrollBy(1)
	l.replace(of("a c d b"))
	l.replace(of("a c d"))
	if got := l.row().id; got != "c" {
		t.Errorf("the cursor is on %s, want c", got)
	}
}
