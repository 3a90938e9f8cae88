package ui

import (
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/themes"
)

func TestOnlyACallbackThatChangesTheFrameReachesTheRenderer(t *testing.T) {
	t.Parallel()
	s := demoScreen(t)
	quiet, ok := s.skipSameFrames(s.model, callback(func() tea.Cmd { return tea.Quit })).(tea.BatchMsg)
	if !ok || quiet[0]() != (tea.QuitMsg{}) {
		t.Errorf("got %#v, want only the callback's command", quiet)
	}
	calls := 0
	msg := s.skipSameFrames(s.model, callback(func() tea.Cmd {
		calls++
		s.notify(themes.OK, "a notice")
		return tea.Quit
	}))
	if _, next := s.Update(msg); calls != 1 || next == nil || next() != (tea.QuitMsg{}) {
		t.Errorf("the callback ran %d times, and gave %#v", calls, msg)
	}
}
