package ui

import (
	"fmt"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/themes"
)

const (
	minWidth, minHeight = 80, 24
	headerHeight        = 3
	// From besideWidth the pane sits beside the tree, and from minBesideWidth it can be put there.
	// From belowHeight there is room below, where its tables have the whole width.
	besideWidth    = 230
	belowHeight    = 48
	minBesideWidth = 160

	minPaneWidth, minPaneHeight = 72, 8
	// The pane has more than these only where the tree leaves it. A finding needs less than a table.
	usualPaneHeight, findingsHeight = 15, 10
	minTreeHeight                   = 6
	maxNoticeLines                  = 6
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
	needs := m.tree.columns().Needs() + gutterWidth + 1
	fitsBeside := m.width >= besideWidth && m.height < belowHeight && needs+minPaneWidth < m.width
	if fitsBeside != m.paneMoved && m.width >= minBesideWidth {
		left := min(max(needs, m.width/2), m.width-minPaneWidth-1)
		return areas{treeWidth: left, treeHeight: body, paneLeft: left + 1, paneWidth: m.width - left - 1, paneHeight: body}
	}
	paneHeight := min(body*2/5, usualPaneHeight)
	if m.pane.tab == findingsTab {
		paneHeight = min(body/4, findingsHeight)
	}
	most := body - max(paneHeight, minPaneHeight)
	const headingAndMargin = 2
	height := min(max(m.tree.count(most)+headingAndMargin, minTreeHeight), most)
	return areas{treeWidth: m.width, treeHeight: height, paneTop: height, paneWidth: m.width, paneHeight: body - height}
}

func (m *model) tooSmall() bool { return m.width < minWidth || m.height < minHeight }

// draw returns the whole screen. It is empty until the terminal's size is known.
func (m *model) draw() string {
	if m.tooSmall() {
		const message = "The terminal is too small: %dx%d. machinetui needs %dx%d. Enlarge it, or press q and use machinetui tree."
		lines := canvas.Wrap(nil, canvas.Plain(fmt.Sprintf(message, m.width, m.height, minWidth, minHeight)), m.width)
		return m.paintScreen(lines[:min(len(lines), m.height)])
	}
	body := m.drawBody()
	for _, o := range m.overlays {
		// A dialog may stand on a page, but two frames would tangle.
		_, isPage := o.(fullScreen)
		if isPage || o == m.top() {
			body = o.draw(m.env, body)
		}
	}
	m.drawNotice(body)
	return m.paintScreen(append(m.header(), body...)) + "\n" + m.footer()
}

// drawNotice overwrites the last lines of the body.
func (m *model) drawNotice(body []canvas.Line) {
	if m.notice == nil || !m.now().Before(m.noticeUntil) {
		return
	}
	notice := canvas.Wrap(canvas.Space(1), m.notice, m.width-1)
	notice = notice[:min(len(notice), maxNoticeLines)]
	for i, line := range notice {
		body[len(body)-len(notice)+i] = line.Fit(m.width, m.glyphs.Ellipsis).Selected()
	}
}

func (m *model) drawBody() []canvas.Line {
	assumed := m.areas()
	m.tree.measure(m.env, assumed.treeHeight)
	a := m.areas() // The rows may need more columns, and so move the pane.
	if a.treeHeight != assumed.treeHeight {
		m.tree.measure(m.env, a.treeHeight)
	}
	rows := fill(m.tree.draw(m.env, m.marks, a.treeWidth), a.treeHeight)
	pane := fill(m.pane.draw(m.env, a.paneWidth, a.paneHeight), a.paneHeight)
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

// paintScreen makes each line as wide as the screen.
func (m *model) paintScreen(lines []canvas.Line) string {
	painted := make([]string, len(lines))
	for i, line := range lines {
		painted[i] = m.paint(line.Fit(m.width, m.glyphs.Ellipsis))
	}
	return strings.Join(painted, "\n")
}

func (m *model) paint(line canvas.Line) string {
	var b strings.Builder
	line.Paint(&b, m.painter)
	return b.String()
}

// rule is a horizontal line with a label towards each end.
func (e env) rule(left, right canvas.Line, width int) canvas.Line {
	dashes := func(n int) canvas.Line { return canvas.Of(themes.Border, strings.Repeat(e.glyphs.Rule, max(n, 0))) }
	left = left.Cut(width-2-right.Width(), e.glyphs.Ellipsis)
	return canvas.Cat(dashes(1), left, dashes(width-2-left.Width()-right.Width()), right, dashes(1))
}

// indent gives lines a margin, and highlights a word in them.
func indent(lines []canvas.Line, word string) []canvas.Line {
	indented := make([]canvas.Line, len(lines))
	for i, line := range lines {
		indented[i] = canvas.Cat(canvas.Space(1), line.Highlight(word))
	}
	return indented
}
