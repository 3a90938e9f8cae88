//go:build unix

package termtest

import (
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
)

// keyGap is the least time between two inputs: a very fast typist's.
const keyGap = 25 * time.Millisecond

// namedKeys are xterm's sequences, under bubbletea's names.
var namedKeys = map[string]string{
	"enter": "\r", "esc": "\x1b", "tab": "\t", "shift+tab": "\x1b[Z", "space": " ",
	"backspace": "\x7f", "delete": "\x1b[3~",
	"up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D",
	"home": "\x1b[H", "end": "\x1b[F", "pgup": "\x1b[5~", "pgdown": "\x1b[6~",
}

func sequence(key string) (string, bool) {
	if utf8.RuneCountInString(key) == 1 {
		return key, true
	}
	if letter, ok := strings.CutPrefix(key, "ctrl+"); ok && len(letter) == 1 {
		return string(letter[0] & 0x1f), true
	}
	if plain, ok := strings.CutPrefix(key, "alt+"); ok {
		rest, ok := sequence(plain)
		return "\x1b" + rest, ok
	}
	text, ok := namedKeys[key]
	return text, ok
}

// Press sends keys one by one: single characters, or names such as "enter", "pgdown" and "ctrl+c".
// The program has read each before the next is sent, so they never arrive merged.
func (t *Term) Press(keys ...string) *Term {
	t.tb.Helper()
	for _, key := range keys {
		text, ok := sequence(key)
		if !ok {
			t.fail("there is no key named %q; use Type for text", key)
		}
		t.Type(text)
	}
	return t
}

// Type sends text in one burst, as keys arrive over a slow link.
func (t *Term) Type(text string) *Term {
	t.tb.Helper()
	time.Sleep(time.Until(t.lastInput.Add(keyGap)))
	if t.hasExited() {
		t.fail("cannot send %q: the program has exited", text)
	}
	if _, err := t.master.WriteString(text); err != nil {
		t.fail("sending %q: %v", text, err)
	}
	for deadline := time.Now().Add(t.timeout); t.inputPending(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.fail("the program did not read %q", text)
		}
	}
	t.lastInput = time.Now()
	return t
}

// Paste sends text as a paste, which is bracketed if the program has asked for that.
func (t *Term) Paste(text string) *Term {
	t.tb.Helper()
	t.mu.Lock()
	bracketed := t.modes[ansi.ModeBracketedPaste]
	t.mu.Unlock()
	if bracketed {
		text = ansi.BracketedPasteStart + text + ansi.BracketedPasteEnd
	}
	return t.Type(text)
}

// inputPending reports whether the program has yet to read what was sent.
// It uses select because macOS cannot poll a terminal.
func (t *Term) inputPending() (pending bool) {
	conn, err := t.slave.SyscallConn()
	if err != nil {
		return false
	}
	_ = conn.Control(func(fd uintptr) {
		var readable unix.FdSet
		readable.Set(int(fd))
		n, err := unix.Select(int(fd)+1, &readable, nil, nil, &unix.Timeval{})
		pending = n > 0 || errors.Is(err, unix.EINTR)
	})
	return pending
}
