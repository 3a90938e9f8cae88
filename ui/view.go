package ui

import (
	"fmt"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/themes"
)

const (
	leastWidth, leastHeight = 80, 24
	headerHeight            = 3
	// From besideWidth the pane sits beside the tree, and from leastBesideWidth it can be put there.
	// From belowHeight there is room below, where its tables have the whole width.
	besideWidth      = 230
	belowHeight      = 48
	leastBesideWidth = 160

	leastPaneWidth, leastPaneHeight = 72, 8
	leastTreeHeight                 = 6
	mostNoticeLines                 = 6
)

// areas divides the body, between header and footer, into the tree and the pane.
type areas struct {
	treeWidth, treeHeight int
	paneLeft, paneTop     int
	paneWidth, paneHeight int
}

// areas gives the pane what the tree does not need. Unless asked to, it never costs the tree a column.
func (m *model) areas() areas {
	body := m.height - headerHeight - 1
	needs := m.tree.layout.Needs() + gutterWidth + 1
	fitsBeside := m.width >= besideWidth && m.height < belowHeight && needs+leastPaneWidth < m.width
	if fitsBeside != m.paneMoved && m.width >= leastBesideWidth {
		left := min(max(needs, m.width/2), m.width-leastPaneWidth-1)
		return areas{treeWidth: left, treeHeight: body, paneLeft: left + 1, paneWidth: m.width - left - 1, paneHeight: body}
	}
	most := body - max(body*2/5, leastPaneHeight)
	const headingAndMargin = 2
	height := min(max(m.tree.count(most)+headingAndMargin, leastTreeHeight), most)
	return areas{treeWidth: m.width, treeHeight: height, paneTop: height, paneWidth: m.width, paneHeight: body - height}
}

func (m *model) tooSmall() bool { return m.width < leastWidth || m.height < leastHeight }

// draw returns the whole screen. It is empty until the terminal's size is known.
func (m *model) draw() []canvas.Line {
	if m.tooSmall() {
		const message = "The terminal is too small: %dx%d. machinetui needs %dx%d. Enlarge it, or press q and use machinetui tree."
		return canvas.Wrap(nil, canvas.Plain(fmt.Sprintf(message, m.width, m.height, leastWidth, leastHeight)), m.width)
	}
	body := m.drawOverlays(m.drawBody())
	m.drawNotice(body)
	footer := m.footer()
	if p, ok := m.top().(*prompt); ok && p.title == "" {
		footer = p.line(m, m.width)
	}
	return append(append(m.header(), body...), footer.Fit(m.width, m.glyphs.Ellipsis).Selected())
}

// drawNotice overwrites the last lines of the body.
func (m *model) drawNotice(body []canvas.Line) {
	if m.notice == nil || !m.now().Before(m.noticeUntil) {
		return
	}
	notice := canvas.Wrap(canvas.Space(1), m.notice, m.width-1)
	notice = notice[:min(len(notice), mostNoticeLines)]
	for i, line := range notice {
		body[len(body)-len(notice)+i] = line.Fit(m.width, m.glyphs.Ellipsis).Selected()
	}
}

func (m *model) drawBody() []canvas.Line {
	assumed := m.areas()
	m.measureTree(assumed.treeHeight)
	a := m.areas() // The rows may need more columns, and so move the pane.
	if a.treeHeight != assumed.treeHeight {
		m.measureTree(a.treeHeight)
	}
	rows := fill(m.drawTree(a.treeWidth), a.treeHeight)
	pane := fill(m.pane.draw(m, a.paneWidth, a.paneHeight), a.paneHeight)
	if a.paneLeft == 0 {
		return append(rows, pane...)
	}
	for i := range rows {
		rows[i] = canvas.Cat(rows[i].Fit(a.treeWidth, m.glyphs.Ellipsis), canvas.Of(themes.Border, m.glyphs.Trunk), pane[i])
	}
	return rows
}

// fill pads or cuts lines to a height.
func fill(lines []canvas.Line, height int) []canvas.Line {
	filled := make([]canvas.Line, height)
	copy(filled, lines)
	return filled
}

// paint is the last word on size: no line is wider than the screen, and there are no more than fit.
func (m *model) paint(lines []canvas.Line) string {
	var b strings.Builder
	b.Grow(len(m.frame) + 256)
	for i, line := range lines[:min(len(lines), m.height)] {
		if i > 0 {
			b.WriteByte('\n')
		}
		line.Fit(m.width, m.glyphs.Ellipsis).Paint(&b, m.painter)
	}
	return b.String()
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
