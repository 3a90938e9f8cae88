//go:build unix

package termtest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/termios"
	"golang.org/x/sys/unix"
)

// Screen is the text on the screen now, without styles.
func (t *Term) Screen() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.emulator.String()
}

// Raw is all that the program has written, escape sequences included.
func (t *Term) Raw() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.raw.String()
}

// Sees waits for text to be on the screen.
func (t *Term) Sees(text string) *Term {
	t.tb.Helper()
	return t.Until(fmt.Sprintf("%q", text), func(screen string) bool { return strings.Contains(screen, text) })
}

// SeesRow waits for one line to hold all the parts, in any order.
func (t *Term) SeesRow(parts ...string) *Term {
	t.tb.Helper()
	return t.Until(fmt.Sprintf("a line with %q", parts), func(screen string) bool {
		return slices.ContainsFunc(strings.Split(screen, "\n"), func(line string) bool {
			return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
		})
	})
}

// Lacks waits for text to be off the screen. That holds of a screen not yet drawn, so to show
// that something never comes, first wait with Sees for what comes in its place.
func (t *Term) Lacks(text string) *Term {
	t.tb.Helper()
	t.settle()
	return t.Until(fmt.Sprintf("the screen without %q", text), func(screen string) bool { return !strings.Contains(screen, text) })
}

// Until waits for the screen to satisfy a condition, which a failure calls what.
func (t *Term) Until(what string, holds func(screen string) bool) *Term {
	t.tb.Helper()
	if !t.await(func() bool { return holds(t.Screen()) }) {
		t.fail("never saw %s", what)
	}
	return t
}

// Restored waits for the terminal to be as a shell needs it: on the main screen, with a cursor,
// in cooked mode, and reporting neither the mouse nor pastes.
func (t *Term) Restored() *Term {
	t.tb.Helper()
	if !t.await(func() bool { return len(t.leftovers()) == 0 }) {
		t.fail("the terminal is not restored: %s", strings.Join(t.leftovers(), ", "))
	}
	return t
}

func (t *Term) leftovers() []string {
	const cooked = unix.ICANON | unix.ECHO | unix.ISIG
	state, err := termios.GetTermios(int(t.master.Fd()))
	t.mu.Lock()
	defer t.mu.Unlock()
	var found []string
	for name, on := range map[string]bool{
		"raw mode":         err != nil || state.Lflag&cooked != cooked,
		"alternate screen": t.emulator.IsAltScreen(),
		"hidden cursor":    t.emulator.CursorHidden(),
		"bracketed paste":  t.modes[ansi.ModeBracketedPaste],
		"mouse reporting":  t.modes[ansi.ModeMouseNormal] || t.modes[ansi.ModeMouseButtonEvent] || t.modes[ansi.ModeMouseAnyEvent],
	} {
		if on {
			found = append(found, name)
		}
	}
	slices.Sort(found)
	return found
}

// await reports whether the condition came to hold. It gives up early once the program has exited.
func (t *Term) await(holds func() bool) bool {
	deadline := time.After(t.timeout)
	for !holds() {
		select {
		case <-t.changed:
		case <-time.After(100 * time.Millisecond): // terminal modes change without output
		case <-t.exited:
			return holds()
		case <-deadline:
			return holds()
		}
	}
	return true
}

// settle waits for a pause in the output, so that no frame is half drawn.
// A program that never pauses is given a second.
func (t *Term) settle() {
	for limit := time.After(time.Second); ; {
		select {
		case <-t.changed:
		case <-time.After(keyGap):
			return
		case <-limit:
			return
		}
	}
}
