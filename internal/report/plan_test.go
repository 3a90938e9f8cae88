package report_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
	"github.com/machinetui/machinetui/themes"
)

func migrateAll(s *fleet.Snapshot, width int) report.Plan {
	request := plan.Migrate{Selection: plan.Selection{All: true}, To: object.CAPI, Concurrency: plan.DefaultConcurrency}
	prepared := actions.Prepared{Plan: request.Plan(s), Action: actions.Migrate, Snapshot: s}
	return report.Plan{Renderer: report.Renderer{Glyphs: themes.GlyphsFor(false), Width: width}, Plan: prepared.Save(), Unfold: "--verbose"}
}

func planLines(v report.Plan) []string {
	var lines []string
	for _, line := range v.Lines(v.Headline(), v.Body()) {
		lines = append(lines, line.String())
	}
	return lines
}

func ticket(v report.Plan) string {
	v.ForMarkdown = true
	return report.Markdown(report.Title(v.Plan.Title), v.Body())
}

func generatedFleet(tb testing.TB, sets, perSet int) *fleet.Snapshot {
	return fleettest.Store(fleettest.Decode(tb, sim.Fleet(time.Now(), sets, perSet))).Snapshot()
}

func TestTheDemosMigrationFitsOneScreen(t *testing.T) {
	t.Parallel()
	view := migrateAll(fleettest.Store(fleettest.Decode(t, sim.Demo(time.Now()))).Snapshot(), 160)
	lines := planLines(view)
	folded := strings.Join(lines, "\n")
	// The command adds where it runs, a blank line and its question, below the shell's prompt.
	if len(lines)+4 > 48 {
		t.Errorf("%d lines:\n%s", len(lines), folded)
	}
	if strings.Contains(folded, "oc patch") || strings.Contains(folded, `{"spec"`) || !strings.HasPrefix(lines[1], "SET ") {
		t.Errorf("want the sets below the headline, and no patch or command:\n%s", folded)
	}
	for _, risk := range view.Plan.Risks {
		if !strings.Contains(folded, " "+risk.Code+" ") {
			t.Errorf("the risk %s is not shown", risk.Code)
		}
	}

	view.Verbose = true
	view.WholeCommands = true
	unfolded := strings.Join(planLines(view), "\n")
	for _, step := range view.Plan.Steps {
		patch := string(plan.Marshal(step.Patch))
		if !strings.Contains(unfolded, "  "+patch+"\n") || !strings.Contains(unfolded, "'"+patch+"'") {
			t.Errorf("unfolded, the plan lacks the patch or the command of %s", step.ObjectName())
		}
	}
}

func TestAFoldedPlanIsShortWhateverItsSize(t *testing.T) {
	t.Parallel()
	view := migrateAll(generatedFleet(t, 90, 2), 80)
	var many []string
	for i := range 5000 {
		many = append(many, fmt.Sprintf("machine/worker-%d has something to say that takes up about one line.", i))
		view.Plan.Skipped = append(view.Plan.Skipped, actions.SavedCause{Message: many[i]})
	}
	view.Plan.Unchecked = many
	view.Plan.NodeEffects = many
	view.Plan.LeftOut = many
	view.Plan.Notes = many
	view.Plan.Irreversible = []string{strings.Join(many, " ")}
	view.Plan.Warnings = many
	for format, lines := range map[string][]string{"text": planLines(view), "Markdown": strings.Split(ticket(view), "\n")} {
		if len(lines) > 300 || !strings.Contains(strings.Join(lines, "\n"), "4992 more (--verbose lists them)") {
			t.Errorf("the %s has %d lines, or does not say what it leaves out:\n%.3000s", format, len(lines), strings.Join(lines, "\n"))
		}
	}
}

func TestAPlansMarkdownKeepsTextAsText(t *testing.T) {
	t.Parallel()
	const hostile = "<img src=x> [a](b) |\n# heading"
	view := migrateAll(generatedFleet(t, 1, 1), 80)
	view.Plan.Summary = hostile
	view.Plan.Skipped = []actions.SavedCause{{Message: hostile}}
	view.Plan.Notes = []string{hostile}
	markdown := ticket(view)
	if strings.Contains(markdown, "<img") || strings.Contains(markdown, "[a]") || strings.Contains(markdown, "\n# heading") {
		t.Errorf("the text has become markup:\n%s", markdown)
	}
	for _, heading := range []string{"Scope", "Order", "Risks", "Effects on Nodes", "Irreversible", "The way back"} {
		if strings.Count(markdown, "\n## "+heading+"\n") != 1 {
			t.Errorf("want one section %q:\n%s", heading, markdown)
		}
	}
}

func BenchmarkPlanView(b *testing.B) {
	for _, sets := range []int{10, 100} {
		view := migrateAll(generatedFleet(b, sets, 50), 160)
		for _, view.Verbose = range []bool{false, true} {
			b.Run(fmt.Sprintf("machines=%d/unfolded=%t", sets*50, view.Verbose), func(b *testing.B) {
				for b.Loop() {
					view.Lines(view.Body())
				}
			})
		}
	}
}

func TestNoKindOfRiskIsFoldedAway(t *testing.T) {
	t.Parallel()
	view := migrateAll(generatedFleet(t, 1, 1), 160)
	view.Plan.Risks = nil
	for i := range 9 {
		view.Plan.Risks = append(view.Plan.Risks, actions.SavedCause{Code: "drain-skipped", Remark: "undrained", Message: fmt.Sprint("undrained ", i)})
	}
	view.Plan.Risks = append(view.Plan.Risks, actions.SavedCause{Code: "drain-skipped", Remark: "budget", Message: "a budget is overridden"})
	if folded := strings.Join(planLines(view), "\n"); !strings.Contains(folded, "a budget is overridden") || strings.Contains(folded, "undrained 8") {
		t.Errorf("got\n%s", folded)
	}
	view.RisksInFull = 10
	if whole := strings.Join(planLines(view), "\n"); !strings.Contains(whole, "undrained 8") {
		t.Errorf("got\n%s", whole)
	}
}
