package ui

import (
	"slices"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

// maxFindings bounds the pane of a huge set or Cluster. The rest are on the rows below.
const maxFindings = 60

// findingsOf lists the findings of a row and of all below it, the worst first, but before them the one that n went to.
func findingsOf(row tree.Row, focus string) (listed []*drift.Finding, more int) {
	take := func(findings []*drift.Finding) {
		n := min(len(findings), maxFindings-len(listed))
		listed = append(listed, findings[:n]...)
		more += len(findings) - n
	}
	take(row.Findings())
	for _, g := range groupsOf(row)[1:] {
		take(g.Findings)
	}
	slices.SortStableFunc(listed, drift.WorstFirst)
	listed = append(listed, row.Inherited()...)
	if i := slices.IndexFunc(listed, func(f *drift.Finding) bool { return f.ID() == focus }); i > 0 {
		listed = slices.Concat(listed[i:], listed[:i])
	}
	return listed, more
}

// maxWaits bounds the states in their grace period that the pane lists.
const maxWaits = 10

// waitsOf lists what does not count yet, of a row and of all below it.
func waitsOf(row tree.Row) []fleet.Wait {
	var waits []fleet.Wait
	for _, g := range groupsOf(row) {
		for _, w := range g.Waits {
			ofMachine := row.Kind == tree.MachineRow && (w.Machine == row.Name || w.Shows(row.Machine.Shown()))
			if row.Kind == tree.GroupRow || ofMachine || w.Shows(row.Part) {
				waits = append(waits, w)
			}
		}
	}
	return waits
}

func (d detail) findings() []canvas.Line {
	findings, more := findingsOf(d.row, d.focus)
	var lines []canvas.Line
	for _, f := range findings {
		finding := d.Finding(f, d.Short)
		withKey := canvas.Join(canvas.Space(3), finding[0], d.keyFor(f))
		if withKey.Width() <= d.Width {
			finding[0] = withKey
		}
		lines = append(append(lines, finding...), nil)
	}
	if more > 0 {
		lines = append(lines, canvas.Faint(text.More(more, "", "")+", on the rows below this one"), nil)
	}
	waits := waitsOf(d.row)
	if len(waits) > 0 {
		lines = append(lines, d.Waits(waits, maxWaits, d.Now, d.Short)...)
		lines = append(lines, nil)
	}
	switch {
	case !d.loaded:
		lines = append(lines, canvas.Faint("Findings wait until every kind has loaded."))
	case len(findings)+len(waits) > 0:
	case d.incomplete:
		lines = append(lines, canvas.Faint("No findings in what could be read."))
	default:
		lines = append(lines, canvas.Of(themes.OK, d.OK+" No findings"))
	}
	return slices.Concat(lines, d.changes(), d.facts())
}

// keyFor names the key that clears a finding, if one does.
func (d detail) keyFor(f *drift.Finding) canvas.Line {
	if f.Repairable() {
		return keyHint(d.repairKey, "repairs this")
	}
	if f.Curable() {
		return keyHint(d.repairKey, "plans the remedy")
	}
	if f.Aspect == "" || f.Severity == drift.Info || d.row.In.Machine(f.Machine) == nil {
		return nil
	}
	currency := drift.CurrencyOf(d.Cluster, d.row.In.Set, d.row.In.Machine(f.Machine))
	if !currency.Outdated || currency.Rollout {
		return nil
	}
	return keyHint(d.replaceKey, "replaces the machine")
}

// changes lists how the row differs from the baseline.
func (d detail) changes() []canvas.Line {
	changes := d.ChangesOf(d.row)
	if len(changes) == 0 {
		return nil
	}
	lines := []canvas.Line{canvas.Of(themes.Accent, "Since the baseline").Bold()}
	for _, c := range changes[:min(len(changes), maxFindings)] {
		subject := canvas.Faint(c.Object.Noun() + " " + d.Short(c.Object.Name) + "  ")
		lines = append(lines, canvas.Wrap(canvas.Space(2), canvas.Cat(subject, d.Change(c)), d.Width)...)
	}
	if more := len(changes) - maxFindings; more > 0 {
		lines = append(lines, canvas.Faint("  "+text.More(more, "", "machinetui diff")))
	}
	return append(lines, nil)
}
