package ui

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/actions"
)

func TestEveryActionHasABindingAndAHandler(t *testing.T) {
	t.Parallel()
	s := demoScreen(t)
	s.rewound = true
	handled := sets.New[string]()
	for _, o := range []overlay{
		nil, &page{}, &menu{}, &palette{}, &switcher{}, &prompt{}, &question{yes: s.quit}, &planDialog{request: actions.Flip.New()}, &runDialog{quit: s.quit},
		newList(problemsLister{s}), newList(historyLister{}), newReadinessList(s, s.marks), newList(zonesLister{}), &form{fields: make([]field, 2)},
		newActivity(s, false),
	} {
		s.overlays = []overlay{o}
		bindings, screen := s.active()
		handled = handled.Union(sets.KeySet(screen))
		actionOf := map[string]string{}
		for _, b := range bindings {
			for _, name := range b.Keys() {
				if other := actionOf[name]; other != "" {
					t.Errorf("in %T, %q is the key of both %s and %s", o, name, other, b.action)
				}
				actionOf[name] = b.action
			}
		}
	}
	bound := sets.New[string]()
	for _, b := range defaultKeys.where(func(keySection, binding) bool { return true }) {
		bound.Insert(b.action)
	}
	if !bound.Equal(handled) {
		t.Errorf("without a handler: %v; without a binding: %v", sets.List(bound.Difference(handled)), sets.List(handled.Difference(bound)))
	}
}

func TestAKeyThatOpensAPlanHasOneMeaning(t *testing.T) {
	t.Parallel()
	// An action of a dialog is named dialog.verb.
	verb := func(b binding) string { return b.action[strings.LastIndex(b.action, ".")+1:] }
	all := defaultKeys.where(func(keySection, binding) bool { return true })
	for _, writing := range defaultKeys.where(func(_ keySection, b binding) bool { return b.is(writes) }) {
		for _, other := range all {
			if sets.New(other.Keys()...).HasAny(writing.Keys()...) && verb(other) != verb(writing) {
				t.Errorf("%s is the key of both %s and %s", writing.firstKey(), writing.action, other.action)
			}
		}
	}
}

func TestTheSpinnerTurnsOnlyWhileSomethingIsWaitedFor(t *testing.T) {
	t.Parallel()
	s := demoScreen(t)
	if s.update(s.spinner.Tick()) != nil {
		t.Error("an idle dashboard asked for another tick")
	}
	reading := s.update(keyMsg("R"))
	s.sees(s.spinner.View() + " Converting")
	before := s.text()
	if s.update(s.spinner.Tick()) == nil || s.text() == before {
		t.Error("the spinner stands still while the list is read")
	}
	s.send(reading())
	if s.update(s.spinner.Tick()) != nil || strings.Contains(s.text(), "Converting") {
		t.Error("the spinner still turns after the list was read")
	}
}
