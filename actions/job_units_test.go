package actions_test

import (
	"context"
	"errors"
	"testing"

	"github.com/machinetui/machinetui/actions"
)

// script records which pieces of a scripted job ran, in order.
type script struct{ ran chan string }

func newScript() script { return script{make(chan string, 16)} }

func (s script) does(name string, err error) func(context.Context) error {
	return func(ctx context.Context) error {
		s.ran <- name
		return errors.Join(err, context.Cause(ctx))
	}
}

func (s script) hangs(name string) func(context.Context) error {
	return func(ctx context.Context) error {
		s.ran <- name
		<-ctx.Done()
		return context.Cause(ctx)
	}
}

func (s script) rest() (names []string) {
	close(s.ran)
	for name := range s.ran {
		names = append(names, name)
	}
	return names
}

func TestAUnitThatFailsOrIsSkippedIsBackedOut(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi"))
	s := newScript()
	status := r.run(actions.ScriptedJob(s.does("clean up", nil),
		actions.ScriptedUnit{Name: "a", Run: s.does("a", actions.Skip("its drain would block")), BackOut: s.does("back a", nil)},
		actions.ScriptedUnit{Name: "b", Run: s.does("b", errors.New("no capacity")), BackOut: s.does("back b", errors.New("denied"))},
		actions.ScriptedUnit{Name: "c", Run: s.does("c", nil)},
	), followed, "machineset/b: no capacity; machineset/b is left half done, as backing out failed: denied")
	equal(t, "ran", s.rest(), []string{"a", "back a", "b", "back b", "clean up"})
	equal(t, "skipped", status.Skipped, []string{"machineset/a: its drain would block"})
}

func TestAStopBacksOutAndASecondEndsThatToo(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi"))
	s := newScript()
	run := r.start(actions.ScriptedJob(s.does("clean up", nil), actions.ScriptedUnit{Name: "a", Run: s.hangs("a"), BackOut: s.does("back a", nil)}))
	<-s.ran
	run.Stop()
	if err := r.until(run, "the end", finished).Err; err == nil || err.Error() != "machineset/a: stopped on request" {
		t.Errorf("ended with %v", err)
	}
	equal(t, "ran", s.rest(), []string{"back a", "clean up"})

	s = newScript()
	run = r.start(actions.ScriptedJob(nil, actions.ScriptedUnit{Name: "a", Run: s.hangs("a"), BackOut: s.hangs("back a")}))
	for range 2 {
		<-s.ran
		run.Stop()
	}
	r.ended(r.until(run, "the end", finished), "left half done")
}

func TestAPanicInAUnitIsAFailure(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi"))
	r.run(actions.ScriptedJob(nil, actions.ScriptedUnit{Name: "a", Run: func(context.Context) error { panic("oops") }}), followed, "internal error: oops")
}
