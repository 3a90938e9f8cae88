package ui

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/themes"
)

// binding is the only source for dispatch, the footer, the help page and the manual's key tables.
type binding struct {
	keys []string
	// hint is the footer's word for it; without one it stays out of the footer.
	hint, help string
	// refusal says why it cannot run now. It may be nil, and so may refused, which hears of a refusal.
	refusal func() string
	refused func()
	run     func() tea.Cmd
	// confirms marks a key that agrees to something; global, one that works on every screen.
	confirms, global bool
}

func (b binding) why() string {
	if b.refusal == nil {
		return ""
	}
	return b.refusal()
}

func (b binding) label() string { return strings.Join(b.names(), " ") }

func (b binding) names() []string {
	names := slices.Clone(b.keys)
	if i := slices.Index(names, " "); i >= 0 {
		names[i] = "space"
	}
	return names
}

func keys(names ...string) []string { return names }

// do adapts a change of state that starts no command.
func do(f func()) func() tea.Cmd { return func() tea.Cmd { f(); return nil } }

func (m *model) bindings() []binding {
	if top := m.top(); top != nil {
		return append(top.bindings(m), m.globalKeys()...)
	}
	return slices.Concat(m.actionKeys(), m.treeKeys(), m.viewKeys(), m.globalKeys())
}

func (m *model) actionKeys() []binding {
	flip := "flip"
	if row, ok := m.tree.row(); ok && len(m.marks) == 0 && row.Pair() != nil && row.Pair().Pending() {
		flip = "withdraw"
	} else if len(m.marks) > 0 {
		flip = "flip marked"
	}
	return []binding{
		{keys: keys("f"), hint: flip, help: "Flip the row, or the marked rows; withdraw a pending flip", refusal: m.flipRefusal, run: m.flip},
		{keys: keys("m"), hint: "migrate", help: "Migrate the set with its machines, or the marked rows", refusal: m.migrateRefusal, run: m.migrate},
		{keys: keys("s"), hint: "scale", help: "Scale the set", refusal: m.scaleRefusal, run: do(m.scale)},
		{keys: keys("r"), hint: "repair", help: "Repair the row and all below it, or the marked rows", refusal: m.repairRefusal, run: m.repair},
		{keys: keys("o"), hint: "progress", help: "Open the progress of the latest write", refusal: m.progressRefusal, run: do(m.showProgress)},
	}
}

func (m *model) treeKeys() []binding {
	t := m.tree
	return append([]binding{
		{keys: keys("/"), hint: "filter", help: "Filter by text, terms and label selectors", run: do(m.editFilter)},
		{keys: keys("!"), hint: "problems", help: "Show only the rows with a warning or an error", run: do(t.toggleProblems)},
		{keys: keys("n"), hint: "next", help: "Go to the next finding", refusal: m.findingsRefusal, run: do(func() { m.walk(1) })},
		{keys: keys("N"), help: "Go to the previous finding", refusal: m.findingsRefusal, run: do(func() { m.walk(-1) })},
		{keys: keys("enter"), hint: "fold", help: "Fold or unfold the row", refusal: m.foldRefusal, run: do(t.toggle)},
		{keys: keys("left", "h"), help: "Fold the row, or go to its parent", run: do(t.fold)},
		{keys: keys("right", "l"), help: "Unfold the row, or go into it", run: do(t.unfold)},
		{keys: keys("-"), help: "Fold every group", run: do(func() { t.foldAll(false) })},
		{keys: keys("+", "="), help: "Unfold every group", run: do(func() { t.foldAll(true) })},
		{keys: keys(" "), hint: "mark", help: "Mark or unmark the row", refusal: m.markRefusal, run: do(m.mark)},
		{keys: keys("*"), help: "Mark every row that the filter matches", run: do(m.markMatches)},
		{keys: keys("esc"), help: "Clear the marks, then the filter", run: do(m.back)},
	}, movementKeys(t.move, func() int { return m.areas().treeHeight - 1 })...)
}

func (m *model) viewKeys() []binding {
	return append(m.tabKeys(), []binding{
		{keys: keys("z"), hint: "zoom", help: "Zoom the pane, to read, scroll and search it", run: do(m.zoom)},
		{keys: keys("J"), help: "Scroll the pane down", run: do(func() { m.pane.scrollBy(3) })},
		{keys: keys("K"), help: "Scroll the pane up", run: do(func() { m.pane.scrollBy(-3) })},
		{keys: keys("p"), help: "Put the pane beside or below the tree", run: do(func() { m.paneMoved = !m.paneMoved }),
			refusal: func() string {
				return unless(m.width >= leastBesideWidth, "The pane needs 160 columns to stand beside the tree.")
			}},
		{keys: keys("c"), hint: "copy", help: "Copy a name, a finding or a command", refusal: m.rowRefusal, run: do(m.copyMenu)},
		{keys: keys("R"), hint: "readiness", help: "Show what a flip would do to each set and machine", refusal: m.loadedRefusal, run: m.showReadiness},
		{keys: keys("T"), help: "Show the timeline of the whole fleet", run: do(m.showTimeline)},
		{keys: keys("w"), help: "Show which kinds are live, stale, forbidden or absent", run: do(m.showKinds)},
		{keys: keys("x"), help: "Switch to another kubeconfig context", refusal: m.contextRefusal, run: do(m.contextMenu)},
		{keys: keys("t"), help: "Try the next theme", run: do(m.nextTheme)},
		{keys: keys("?"), hint: "help", help: "Show the keys, the filter's terms and the symbols", run: do(m.showHelp)},
		{keys: keys("q"), hint: "quit", help: "Quit; it asks first if a write is unfinished", run: m.quit},
	}...)
}

func (m *model) tabKeys() []binding {
	return []binding{
		{keys: keys("tab"), hint: "pane", help: "Show the next pane", run: do(func() { m.pane.turn(1) })},
		{keys: keys("shift+tab"), help: "Show the previous pane", run: do(func() { m.pane.turn(-1) })},
	}
}

func (m *model) globalKeys() []binding {
	return []binding{
		{keys: keys("ctrl+c"), help: "Quit; pressed twice, without asking", run: m.quit, global: true},
		{keys: keys("ctrl+z"), help: "Suspend to the shell", run: func() tea.Cmd { return tea.Suspend }, global: true},
		{keys: keys("ctrl+l"), help: "Redraw the screen", run: func() tea.Cmd { return tea.ClearScreen }, global: true},
	}
}

// far is a move that reaches the end of anything.
const far = 1 << 30

func movementKeys(move func(int), page func() int) []binding {
	return []binding{
		{keys: keys("down", "j"), help: "Move down", run: do(func() { move(1) })},
		{keys: keys("up", "k"), help: "Move up", run: do(func() { move(-1) })},
		{keys: keys("pgdown", "ctrl+f", "ctrl+d"), help: "Move down a page", run: do(func() { move(page()) })},
		{keys: keys("pgup", "ctrl+b", "ctrl+u"), help: "Move up a page", run: do(func() { move(-page()) })},
		{keys: keys("g", "home"), help: "Go to the top", run: do(func() { move(-far) })},
		{keys: keys("G", "end"), help: "Go to the bottom", run: do(func() { move(far) })},
	}
}

// keyTable is the keys of one screen.
type keyTable struct {
	title    string
	bindings []binding
}

func (m *model) keyTables() []keyTable {
	// The pages and dialogs move as the tree does, which is said once.
	own := func(o overlay) []binding {
		return slices.DeleteFunc(o.bindings(m), isMovement)
	}
	return []keyTable{
		{"Acting", m.actionKeys()}, {"The tree", m.treeKeys()}, {"Panes and pages", m.viewKeys()},
		{"In a page or a zoomed pane", own(&readinessPage{})},
		{"In a plan", own(&planDialog{})}, {"In a write's progress", own(&runDialog{})},
		{"Everywhere", m.globalKeys()},
	}
}

func isMovement(b binding) bool {
	return slices.ContainsFunc(movementKeys(nil, nil), func(other binding) bool { return other.help == b.help })
}

// footer shows the keys that can run now. When they do not all fit, the last two, which lead out, stay.
func (m *model) footer() canvas.Line {
	var hints []canvas.Line
	total := 0
	for _, b := range m.bindings() {
		if b.hint != "" && b.why() == "" {
			hints = append(hints, canvas.Cat(canvas.Of(themes.Accent, b.names()[0]).Bold(), canvas.Faint(" "+b.hint)))
			total += hints[len(hints)-1].Width() + 2
		}
	}
	for last := len(hints) - 3; total > m.width && last >= 0; last-- {
		total -= hints[last].Width() + 2
		hints = slices.Delete(hints, last, last+1)
	}
	return canvas.Cat(canvas.Space(1), canvas.Join(canvas.Space(2), hints...))
}
