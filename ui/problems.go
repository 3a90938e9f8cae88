package ui

import (
	"cmp"
	"fmt"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/internal/tree"
	"github.com/machinetui/machinetui/themes"
)

// problemsLister lists the fleet's findings by cause, worst first.
type problemsLister struct{ navigator }

func (problemsLister) title() string { return "All problems" }

func (problemsLister) waiting() string { return "Grouping the findings" }

func (problemsLister) reader(e env) func() *table[*drift.Problem] {
	s := e.snapshot
	format := e.formatter(0)
	format.Renderer.Now = format.Now
	return func() *table[*drift.Problem] { return problemsTable(s, format) }
}

func problemsTable(s *fleet.Snapshot, format tree.Formatter) *table[*drift.Problem] {
	t := &table[*drift.Problem]{
		summary: format.Verdict(s),
		empty:   text.Sentence("nothing was found: " + report.Checked(s)),
		columns: []tableColumn{{title: "PROBLEM", yields: true}, {title: "WHERE", yields: true, isName: true}, {title: "AGE"}, {title: "FIX"}},
		detail: func(p *drift.Problem, width int) []canvas.Line {
			sized := format.For(p.First().Group)
			sized.Width = width
			return sized.Problem(p, sized.Short)
		},
	}
	if unseen := report.Unseen(s); unseen != "" {
		t.empty += " Not seen: " + unseen + "."
	}
	for _, p := range drift.Problems(s.Findings()) {
		t.rows = append(t.rows, problemRow(p, format.For(p.First().Group)))
	}
	return t
}

func problemRow(p *drift.Problem, format tree.Formatter) tableRow[*drift.Problem] {
	first := p.First()
	what := p.Title()
	if len(p.Findings) == 1 {
		what = text.Capital(format.Phrase(first))
	}
	var age canvas.Line
	if began := p.Began(); !began.IsZero() {
		age = canvas.Faint(text.Age(began, format.Now))
	}
	names := make([]string, len(p.Findings))
	for i, f := range p.Findings {
		names[i] = f.Subject().Name
	}
	return tableRow[*drift.Problem]{
		id:    p.Key,
		name:  first.Rule,
		cells: []canvas.Line{canvas.Cat(format.Ranked(first.Rank(), ""), canvas.Plain(what)), problemPlace(p, format), age, problemFix(p)},
		words: first.Severity.String() + " " + first.Rule + " " + first.Message + " " + strings.Join(names, " "),
		value: p,
		size:  len(p.Findings),
	}
}

// problemPlace names the one object that shows a problem or, if several do, the first of their groups. It counts the others.
func problemPlace(p *drift.Problem, format tree.Formatter) canvas.Line {
	place := func(f *drift.Finding) string {
		name := cmp.Or(f.Machine, f.Object.Name)
		isCatchAll := f.Group.Kind == join.Ownerless || f.Group.Kind == join.LooseNodes || f.Group.Kind == join.ClusterWide
		if len(p.Findings) > 1 && !isCatchAll {
			name = tree.Title(format.Cluster, f.Group)
		}
		return when(f.Group.Namespace != "", f.Group.Namespace+"/") + format.Short(name)
	}
	places := sets.New[string]()
	for _, f := range p.Findings {
		places.Insert(place(f))
	}
	others := places.Len() - 1
	return canvas.Cat(canvas.Plain(place(p.First())), canvas.Faint(when(others > 0, fmt.Sprintf(" +%d", others))))
}

// problemFix names the action that clears a problem, if one does.
func problemFix(p *drift.Problem) canvas.Line {
	switch {
	case plan.Repairable(p.First()):
		return canvas.Of(themes.Accent, "repair")
	case p.First().Outdated:
		return canvas.Of(themes.Accent, "replace")
	default:
		return nil
	}
}

func (pl problemsLister) handlers(h host, l *list[*drift.Problem]) handlers {
	e := h.current()
	problem := func() *drift.Problem { return l.row().value }
	anyRow := l.refusal(func(*drift.Problem) string { return "" })
	repairRefusal := l.refusal(func(p *drift.Problem) string {
		return cmp.Or(e.planRefusal(), e.findingsRepairRefusal(p.Findings[:1]))
	})
	replaceRefusal := l.refusal(func(p *drift.Problem) string {
		return cmp.Or(e.planRefusal(), e.jobRefusal(), unless(p.First().Outdated, "Only outdated machines are replaced from here."))
	})
	copyRefusal := l.refusal(func(p *drift.Problem) string {
		return unless(len(p.First().Commands()) > 0, "This problem has no command.")
	})
	return handlers{
		"problems.go": {refusal: anyRow, run: do(func() {
			l.close(h)
			pl.goToFinding(problem().First())
		})},
		"problems.repair":  {refusal: repairRefusal, run: func() tea.Cmd { return repairProblem(h, problem()) }},
		"problems.replace": {refusal: replaceRefusal, run: func() tea.Cmd { return replaceProblem(h, problem()) }},
		"problems.copy": {refusal: copyRefusal, run: func() tea.Cmd {
			p := problem()
			renderer := e.renderer(0)
			return h.copy("the remedy", func() string { return strings.Join(renderer.ProblemCommands(p), "\n") })
		}},
	}
}

func repairProblem(h host, p *drift.Problem) tea.Cmd {
	if !plan.Repairable(p.First()) {
		h.open(&manualRemedy{finding: p.First()})
		return nil
	}
	repair := &plan.Repair{Causes: []string{p.ID}}
	repair.Named = plan.TargetsOf(h.current().snapshot, p.Findings)
	repair.All = len(repair.Named) == 0
	return openPlan(h, &planDialog{request: actions.Repair.Of(repair)})
}

// replaceProblem takes the machines that carry the findings, and the sets that carry them for their machines.
func replaceProblem(h host, p *drift.Problem) tea.Cmd {
	return ask(h, actions.Replace, plan.Selection{Named: plan.TargetsOf(h.current().snapshot, p.Findings)}, "")
}
