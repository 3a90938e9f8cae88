//go:build unix

package termtest

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

const (
	cursorGlyph = "❯"
	nameHeading = "NAME"
)

// Select moves the dashboard's cursor to the first row of the tree whose name cell holds name,
// by pressing g and then j. It unfolds nothing, and the row must have loaded.
func (t *Term) Select(name string) *Term {
	t.tb.Helper()
	// A cursor at the top of a scrolled tree looks as if it had already arrived, and one that
	// has arrived draws nothing, so only time tells them apart.
	t.Press("g")
	time.Sleep(8 * keyGap)
	t.Until("the cursor on the tree's first row", func(screen string) bool { return cursorOn(screen).first })
	for {
		t.settle()
		at := cursorOn(t.Screen())
		if strings.Contains(at.name, name) {
			return t
		}
		t.Press("j").Until(fmt.Sprintf("a row named %q", name), func(screen string) bool {
			next := cursorOn(screen)
			return next.name != "" && next != at
		})
	}
}

// position tells one place of the cursor from the next, even while the tree scrolls under it.
type position struct {
	line        int
	name, above string
	first       bool
}

func cursorOn(screen string) position {
	lines := strings.Split(screen, "\n")
	i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, cursorGlyph) })
	if i < 1 {
		return position{}
	}
	above := nameCell(lines[i-1])
	return position{i, nameCell(lines[i]), above, strings.HasPrefix(above, nameHeading)}
}

// nameCell is a row's first column, without the cursor and the tree's branches.
func nameCell(line string) string {
	line = strings.TrimLeftFunc(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	cell, _, _ := strings.Cut(line, "  ")
	return cell
}
