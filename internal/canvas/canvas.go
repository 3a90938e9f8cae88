// Package canvas is styled text that can be measured, cut and wrapped before it is painted. All text
// enters through Of, which makes it safe, so nothing from a cluster can drive the terminal.
package canvas

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

type span struct {
	text     string
	width    int
	style    themes.Style
	selected bool
}

// Line is one line of styled text. Its methods return new lines.
type Line []span

// Of is text in a role.
func Of(role themes.Role, s string) Line {
	if s == "" {
		return nil
	}
	s = text.Line(s)
	return Line{{text: s, width: width(s), style: themes.Style{Role: role}}}
}

// Plain is text in the ordinary role.
func Plain(s string) Line { return Of(themes.Text, s) }

// Faint is text that can be skipped.
func Faint(s string) Line { return Of(themes.Faint, s) }

// Space is n blanks.
func Space(n int) Line {
	if n <= 0 {
		return nil
	}
	return Line{{text: strings.Repeat(" ", n), width: n}}
}

// Cat puts lines end to end.
func Cat(parts ...Line) Line { return slices.Concat(parts...) }

// Join puts a separator between the parts that are not empty.
func Join(separator Line, parts ...Line) Line {
	var line Line
	for _, part := range parts {
		if len(line) > 0 && len(part) > 0 {
			line = append(line, separator...)
		}
		line = append(line, part...)
	}
	return line
}

func width(s string) int {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return ansi.StringWidth(s)
		}
	}
	return len(s)
}

// Width is the number of cells.
func (l Line) Width() int {
	w := 0
	for _, s := range l {
		w += s.width
	}
	return w
}

// String is the text without its styles.
func (l Line) String() string {
	if len(l) == 1 {
		return l[0].text
	}
	var b strings.Builder
	for _, s := range l {
		b.WriteString(s.text)
	}
	return b.String()
}

func (l Line) restyled(change func(*span)) Line {
	l = slices.Clone(l)
	for i := range l {
		change(&l[i])
	}
	return l
}

// Bold makes the line bold.
func (l Line) Bold() Line { return l.restyled(func(s *span) { s.style.Bold = true }) }

// Reverse swaps the line's colours.
func (l Line) Reverse() Line { return l.restyled(func(s *span) { s.style.Reverse = true }) }

// Selected puts the line on the selection's background.
func (l Line) Selected() Line { return l.restyled(func(s *span) { s.selected = true }) }

// As gives the whole line one role and nothing else.
func (l Line) As(role themes.Role) Line {
	return l.restyled(func(s *span) {
		s.style = themes.Style{Role: role}
		s.selected = false
	})
}

// Slice is the cells from one column up to another. A wide character that is cut becomes a blank.
func (l Line) Slice(from, to int) Line {
	var out Line
	at := 0
	for _, s := range l {
		start := max(from-at, 0)
		end := min(to-at, s.width)
		at += s.width
		if start >= end {
			continue
		}
		if s.width == len(s.text) {
			s.text = s.text[start:end]
		} else if end-start < s.width {
			s.text = ansi.Truncate(ansi.Cut(s.text, start, end), end-start, "")
			s.text += strings.Repeat(" ", end-start-width(s.text))
		}
		s.width = end - start
		out = append(out, s)
	}
	return out
}

// Cut shortens the line to at most w cells, ending in the ellipsis if anything is lost.
func (l Line) Cut(w int, ellipsis string) Line {
	if l.Width() <= w {
		return l
	}
	if w < 1 {
		return nil
	}
	return Cat(l.Slice(0, w-1), Faint(ellipsis))
}

// CutMiddle is Cut for names, whose ends tell them apart.
func (l Line) CutMiddle(w int, ellipsis string) Line {
	total := l.Width()
	if total <= w || w < 7 {
		return l.Cut(w, ellipsis)
	}
	tail := w * 2 / 3
	return Cat(l.Slice(0, w-tail-1), Faint(ellipsis), l.Slice(total-tail, total))
}

// Fit cuts or pads the line to exactly w cells.
func (l Line) Fit(w int, ellipsis string) Line {
	l = l.Cut(w, ellipsis)
	return Cat(l, Space(w-l.Width()))
}

// Spread puts left and right at the two ends of w cells. Left gives way.
func Spread(left, right Line, w int, ellipsis string) Line {
	right = right.Cut(w, ellipsis)
	return Cat(left.Cut(w-right.Width()-min(2, right.Width()), ellipsis).Fit(w-right.Width(), ellipsis), right)
}

// Wrap breaks text into lines of at most w cells, at spaces where it can. The first line starts
// with lead, and the others are indented as far.
func Wrap(lead, body Line, w int) []Line {
	room := max(w-lead.Width(), 8)
	var lines []Line
	for body.Width() > room {
		head := ansi.Truncate(body.Slice(0, room+3).String(), room+1, "")
		end := max(width(ansi.Truncate(head, room, "")), 1)
		skip := 0
		if space := strings.LastIndexByte(head, ' '); space > len(head)/3 {
			end = width(head[:space])
			skip = 1
		}
		lines = append(lines, Cat(lead, body.Slice(0, end)))
		lead = Space(lead.Width())
		body = body.Slice(end+skip, body.Width())
	}
	return append(lines, Cat(lead, body))
}

// Highlight reverses each occurrence of a word, whatever its case.
func (l Line) Highlight(word string) Line {
	if word == "" {
		return l
	}
	word = strings.ToLower(word)
	rest := strings.ToLower(l.String())
	at := 0
	for {
		before, after, found := strings.Cut(rest, word)
		if !found {
			return l
		}
		start := at + width(before)
		at = start + width(word)
		rest = after
		l = Cat(l.Slice(0, start), l.Slice(start, at).Reverse(), l.Slice(at, l.Width()))
	}
}

// Paint appends the line with its escape sequences.
func (l Line) Paint(b *strings.Builder, p *themes.Painter) {
	for _, s := range l {
		p.Paint(b, s.text, s.style, s.selected)
	}
}

// TrimRight drops the blanks at the end.
func (l Line) TrimRight() Line {
	s := l.String()
	return l.Slice(0, l.Width()-(len(s)-len(strings.TrimRight(s, " "))))
}
