package ui

import (
	"slices"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
)

// binding is the only source for dispatch, the footer, the help page and the manual's key tables.
type binding struct {
	// name is what the configuration calls it. Only the keys of the tree's screen have one.
	name string
	keys []string
	// hint is the footer's word for it; without one it stays out of the footer.
	// Neighbours with the same help share a line of the help page.
	hint, help string
	// refusal says why it cannot run now. It may be nil, and so may refused, which hears of a refusal.
	refusal func() string
	refused func()
	run     func() tea.Cmd
	// confirms marks a key that agrees to something; global, one that works on every screen; writes, one that opens a plan.
	confirms, global, writes bool
}

func (b binding) why() string {
	if b.refusal == nil {
		return ""
	}
	return b.refusal()
}

func (b binding) label() string { return strings.Join(b.keyNames(), " ") }

func (b binding) keyNames() []string {
	names := slices.Clone(b.keys)
	if i := slices.Index(names, " "); i >= 0 {
		names[i] = "space"
	}
	return names
}

func keys(names ...string) []string { return names }

// do adapts a change of state that starts no command.
func do(f func()) func() tea.Cmd {
	return func() tea.Cmd {
		f()
		return nil
	}
}

// unless is the refusal, or nothing if ok.
func unless(ok bool, refusal string) string {
	if ok {
		return ""
	}
	return refusal
}

func (m *model) bindings() []binding {
	if top := m.top(); top != nil {
		return append(top.bindings(m), m.globalKeys()...)
	}
	return append(m.rebound(m.mainKeys()), m.globalKeys()...)
}

// mainKeys are those of the tree's screen, before the configuration changes them.
func (m *model) mainKeys() []binding {
	return slices.Concat(m.writeKeys(), m.treeKeys(), m.cursorKeys(), m.paneKeys(), m.pageKeys(), m.otherKeys())
}

// keyOf is the first key of an action of the tree's screen, for messages to name. It is empty if there is no such action.
func (m *model) keyOf(action string) string {
	for _, b := range m.rebound(m.mainKeys()) {
		if b.name == action {
			return b.keyNames()[0]
		}
	}
	return ""
}

func (m *model) treeKeys() []binding {
	t := m.tree
	return []binding{
		{name: "filter", keys: keys("/"), hint: "filter", help: "Filter by text, terms and labels", run: do(m.editFilter)},
		{name: "problems", keys: keys("!"), hint: "problems", help: "Show only the rows with a problem", run: do(t.toggleProblems)},
		{name: "next", keys: keys("n"), hint: "next", help: "Go to the next, or previous, finding", refusal: m.findingsRefusal, run: do(func() { m.walk(1) })},
		{name: "previous", keys: keys("N"), help: "Go to the next, or previous, finding", refusal: m.findingsRefusal, run: do(func() { m.walk(-1) })},
		{name: "sort", keys: keys("S"), help: "Sort by a column, or click its title", refusal: m.rowRefusal, run: do(m.sortMenu)},
		{name: "toggle", keys: keys("enter"), hint: "fold", help: "Fold or unfold the row", refusal: m.foldRefusal, run: do(t.toggle)},
		{name: "fold-all", keys: keys("-"), help: "Fold, or unfold, every group", run: do(func() { t.foldAll(false) })},
		{name: "unfold-all", keys: keys("+", "="), help: "Fold, or unfold, every group", run: do(func() { t.foldAll(true) })},
		{name: "mark", keys: keys(" "), hint: "mark", help: "Mark or unmark the row", refusal: m.markRefusal, run: do(m.toggleMark)},
		{name: "mark-all", keys: keys("*"), help: "Mark every row that the filter matches", run: do(m.markMatches)},
		{name: "back", keys: keys("esc"), help: "Clear the marks, then the filter", run: do(m.back)},
	}
}

func (m *model) cursorKeys() []binding {
	t := m.tree
	return append(movementKeys(t.move, func() int { return m.areas().treeHeight - 1 }), []binding{
		{name: "fold", keys: keys("left", "h"), help: "Go out of, or into, the row", run: do(t.fold)},
		{name: "unfold", keys: keys("right", "l"), help: "Go out of, or into, the row", run: do(t.unfold)},
	}...)
}

func (m *model) paneKeys() []binding {
	roomBeside := func() string {
		return unless(m.width >= leastBesideWidth, "The pane needs 160 columns to stand beside the tree.")
	}
	return append(m.tabKeys(), []binding{
		{name: "zoom", keys: keys("z"), hint: "zoom", help: "Zoom the pane, to search it", run: do(m.zoom)},
		{name: "describe", keys: keys("d"), help: "Zoom the conditions, or the YAML", refusal: m.rowRefusal, run: do(func() { m.zoomTab(conditionsTab) })},
		{name: "yaml", keys: keys("y"), help: "Zoom the conditions, or the YAML", refusal: m.rowRefusal, run: do(func() { m.zoomTab(yamlTab) })},
		{name: "pane-down", keys: keys("J"), help: "Scroll the pane down, or up", run: do(func() { m.pane.scrollBy(3) })},
		{name: "pane-up", keys: keys("K"), help: "Scroll the pane down, or up", run: do(func() { m.pane.scrollBy(-3) })},
		{name: "move-pane", keys: keys("p"), help: "Put the pane beside, or below", refusal: roomBeside, run: do(func() { m.paneMoved = !m.paneMoved })},
	}...)
}

func (m *model) tabKeys() []binding {
	bindings := []binding{
		{name: "next-pane", keys: keys("tab"), hint: "pane", help: "Show the next, or previous, pane", run: do(func() { m.pane.turn(1) })},
		{name: "previous-pane", keys: keys("shift+tab"), help: "Show the next, or previous, pane", run: do(func() { m.pane.turn(-1) })},
	}
	for i, tab := range tabs {
		bindings = append(bindings, binding{
			name: "pane-" + strings.ToLower(tab.title), keys: keys(strconv.Itoa(i + 1)), help: "Show that pane",
			run: do(func() { m.pane.tab = i }),
		})
	}
	return bindings
}

func (m *model) pageKeys() []binding {
	return append(m.listKeys(), []binding{
		{name: "logs", keys: keys("L"), hint: "logs", help: "Follow the controllers' logs about the row", refusal: m.logsRefusal, run: do(m.showLogs)},
		{name: "timeline", keys: keys("T"), help: "Show the timeline of the whole fleet", run: do(m.showTimeline)},
		{name: "kinds", keys: keys("w"), help: "Show which kinds can be read", run: do(m.showKinds)},
	}...)
}

func (m *model) otherKeys() []binding {
	return []binding{
		{name: "copy", keys: keys("c"), hint: "copy", help: "Copy a name, a finding or a command", refusal: m.rowRefusal, run: do(m.copyMenu)},
		{name: "save", keys: keys("ctrl+s"), help: "Save the tree, as shown, to a new file", refusal: m.rowRefusal, run: m.saveTree},
		{name: "context", keys: keys("x"), help: "Switch to another kubeconfig context", refusal: m.contextRefusal, run: m.showContexts},
		{name: "theme", keys: keys("t"), help: "Try the next theme", run: do(m.nextTheme)},
		{name: "help", keys: keys("?"), hint: "help", help: "Show this help", run: do(m.showHelp)},
		{name: "quit", keys: keys("q"), hint: "quit", help: "Quit; asks first during a write", run: m.quit},
	}
}

func (m *model) globalKeys() []binding {
	return []binding{
		{name: "interrupt", keys: keys("ctrl+c"), help: "Quit; pressed twice, without asking", run: m.quit, global: true},
		{name: "suspend", keys: keys("ctrl+z"), help: "Suspend to the shell", run: func() tea.Cmd { return tea.Suspend }, global: true},
		{name: "redraw", keys: keys("ctrl+l"), help: "Redraw the screen", run: redraw, global: true},
	}
}

func redraw() tea.Cmd {
	return func() tea.Msg { return repaint{} }
}

// far is a move that reaches the end of anything.
const far = 1 << 30

func movementKeys(move func(int), page func() int) []binding {
	return []binding{
		{name: "down", keys: keys("down", "j"), help: "Move down, or up", run: do(func() { move(1) })},
		{name: "up", keys: keys("up", "k"), help: "Move down, or up", run: do(func() { move(-1) })},
		{name: "page-down", keys: keys("pgdown", "ctrl+f", "ctrl+d"), help: "Move down a page", run: do(func() { move(page()) })},
		{name: "page-up", keys: keys("pgup", "ctrl+b", "ctrl+u"), help: "Move up a page", run: do(func() { move(-page()) })},
		{name: "top", keys: keys("g", "home"), help: "Go to the top, or the bottom", run: do(func() { move(-far) })},
		{name: "bottom", keys: keys("G", "end"), help: "Go to the top, or the bottom", run: do(func() { move(far) })},
	}
}

// keyTable is the keys of one screen.
type keyTable struct {
	title    string
	bindings []binding
}

func (m *model) keyTables() []keyTable {
	tables := []keyTable{
		{"Acting", m.rebound(m.writeKeys())},
		{"The tree", m.rebound(m.treeKeys())},
		{"Panes", m.rebound(m.paneKeys())},
		{"Moving", m.rebound(m.cursorKeys())},
		{"Pages", m.rebound(m.pageKeys())},
		{"The rest", append(m.rebound(m.otherKeys()), m.globalKeys()...)},
		// A page moves as the tree does, which is said once.
		{"In a page or a zoomed pane", slices.DeleteFunc((&page{}).bindings(m), isMovement)},
	}
	return append(tables, m.dialogKeyTables()...)
}

func isMovement(b binding) bool {
	return slices.ContainsFunc(movementKeys(nil, nil), sameAs(b))
}

// lines gathers the neighbouring bindings that have the same help.
func (t keyTable) lines() [][]binding {
	var lines [][]binding
	for i, b := range t.bindings {
		if i > 0 && t.bindings[i-1].help == b.help {
			lines[len(lines)-1] = append(lines[len(lines)-1], b)
		} else {
			lines = append(lines, []binding{b})
		}
	}
	return lines
}
