package ui

import (
	"fmt"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

// detail is what a pane's content is made from.
type detail struct {
	tree.Formatter
	row    tree.Row
	store  *fleet.Store
	focus  string
	loaded bool
}

var tabs = []struct {
	title   string
	content func(detail) []canvas.Line
}{
	{"Findings", detail.findings}, {"Metadata", detail.metadata}, {"Spec", detail.spec},
	{"Conditions", detail.conditions}, {"Timeline", detail.timeline}, {"YAML", detail.yaml},
}

// pane is the detail of the row under the cursor.
type pane struct {
	scroller
	tab   int
	key   paneKey
	lines []canvas.Line
}

// paneKey is all that a pane's content depends on.
type paneKey struct {
	row        tree.ID
	tab, width int
	focus      string
	group      *fleet.Group
	// snapshot and second are set for the tabs that show events and ages.
	snapshot *fleet.Snapshot
	second   int64
}

func (p *pane) turn(by int) { p.tab = (p.tab + by + len(tabs)) % len(tabs) }

func (p *pane) content(m *model, width int) []canvas.Line {
	row, ok := m.tree.row()
	if !ok {
		return nil
	}
	key := paneKey{row: row.ID, tab: p.tab, width: width, focus: m.tree.focus, group: row.In}
	if title := tabs[p.tab].title; title == "Timeline" || title == "Conditions" {
		key.snapshot, key.second = m.snapshot, m.now().Unix()
	}
	if key.row != p.key.row || key.tab != p.key.tab || key.focus != p.key.focus {
		p.offset = 0
	}
	if key != p.key {
		p.key, p.lines = key, tabs[p.tab].content(detail{m.formatter(width), row, m.source.Store, m.tree.focus, m.snapshot.Loaded})
	}
	return p.lines
}

func (p *pane) draw(m *model, width, height int) []canvas.Line {
	lines := p.visible(p.content(m, width-2), height-1)
	more := p.position(m)
	if more != nil {
		more = canvas.Cat(more, canvas.Of(themes.Accent, "z").Bold(), canvas.Faint(" zoom "))
	}
	return append([]canvas.Line{m.rule(p.tabBar(m), more, width)}, indent(lines)...)
}

func (p *pane) tabLabels() []canvas.Line {
	labels := make([]canvas.Line, len(tabs))
	for i, tab := range tabs {
		if labels[i] = canvas.Faint(" " + tab.title + " "); i == p.tab {
			labels[i] = canvas.Of(themes.Accent, "["+tab.title+"]").Bold()
		}
	}
	return labels
}

func (p *pane) tabBar(m *model) canvas.Line {
	return canvas.Join(canvas.Of(themes.Border, m.glyphs.Rule), p.tabLabels()...)
}

func (p *pane) clickTab(x int) {
	for i, label := range p.tabLabels() {
		if x -= label.Width() + 1; x < 0 {
			p.tab = i
			return
		}
	}
}

// rule is a horizontal line with a label towards each end.
func (m *model) rule(left, right canvas.Line, width int) canvas.Line {
	dashes := func(n int) canvas.Line { return canvas.Of(themes.Border, strings.Repeat(m.glyphs.Rule, max(n, 0))) }
	left = left.Cut(width-2-right.Width(), m.glyphs.Ellipsis)
	return canvas.Cat(dashes(1), left, dashes(width-2-left.Width()-right.Width()), right, dashes(1))
}

func indent(lines []canvas.Line) []canvas.Line {
	indented := make([]canvas.Line, len(lines))
	for i, line := range lines {
		indented[i] = canvas.Cat(canvas.Space(1), line)
	}
	return indented
}

// scroller is a window on lines that may change under it.
type scroller struct{ offset, height, total int }

func (s *scroller) scrollBy(lines int) { s.offset = max(min(s.offset+lines, s.total-s.height), 0) }

func (s *scroller) pageSize() int { return max(s.height-1, 1) }

func (s *scroller) visible(lines []canvas.Line, height int) []canvas.Line {
	s.height, s.total = height, len(lines)
	s.scrollBy(0)
	return lines[s.offset:min(s.offset+height, len(lines))]
}

// position says how many lines are out of sight.
func (s *scroller) position(m *model) canvas.Line {
	var parts []string
	if s.offset > 0 {
		parts = append(parts, fmt.Sprint(m.glyphs.Up, s.offset))
	}
	if below := s.total - s.offset - s.height; below > 0 {
		parts = append(parts, fmt.Sprint(m.glyphs.Down, below))
	}
	if parts == nil {
		return nil
	}
	return canvas.Faint(" " + strings.Join(parts, " ") + " ")
}
