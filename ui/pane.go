package ui

import (
	"fmt"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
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

// The tabs, from left to right.
const (
	findingsTab = iota
	metadataTab
	specTab
	conditionsTab
	timelineTab
	yamlTab
)

var tabs = []struct {
	title   string
	content func(detail) []canvas.Line
	// ages marks a tab that shows events or ages, and so changes without its row.
	ages bool
}{
	findingsTab:   {"Findings", detail.findings, false},
	metadataTab:   {"Metadata", detail.metadata, false},
	specTab:       {"Spec", detail.spec, false},
	conditionsTab: {"Conditions", detail.conditions, true},
	timelineTab:   {"Timeline", detail.timeline, true},
	yamlTab:       {"YAML", detail.yaml, false},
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
	below      *tree.Branch
	cluster    *join.Cluster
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
	key := paneKey{row: row.ID, tab: p.tab, width: width, focus: m.tree.focus, group: row.In, below: row.Below, cluster: m.snapshot.Cluster}
	if tabs[p.tab].ages {
		key.snapshot = m.snapshot
		key.second = m.now().Unix()
	}
	if key.row != p.key.row || key.tab != p.key.tab || key.focus != p.key.focus {
		p.offset = 0
	}
	if key != p.key {
		p.key = key
		p.lines = tabs[p.tab].content(detail{
			Formatter: m.formatter(width).For(row.Group), row: row, store: m.source.Store, focus: m.tree.focus, loaded: m.snapshot.Loaded,
		})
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
		labels[i] = canvas.Faint(" " + tab.title + " ")
		if i == p.tab {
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
		x -= label.Width() + 1
		if x < 0 {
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
	s.height = height
	s.total = len(lines)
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
