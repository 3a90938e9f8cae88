package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/present"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
)

var severities = map[string]drift.Severity{
	drift.Info.String():    drift.Info,
	drift.Warning.String(): drift.Warning,
	drift.Error.String():   drift.Error,
}

// policy decides which findings fail a check.
type policy struct {
	failOn drift.Severity
	// baseline is nil unless --baseline was given.
	baseline baseline
}

func (p policy) fails(f *drift.Finding) bool { return f.Severity >= p.failOn && !p.baseline.has(f) }

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [TARGET...]",
		Short: "List what is wrong, why, and what to do",
		Long: `Runs every rule once. Exits 1 if there is a warning or an error; info alone is clean.
Exits 2 if the machines may not be read, or if nothing was found in input that is incomplete.`,
		Example: `  machinetui check
  machinetui check machineset/worker-a --fail-on error
  machinetui check --from must-gather.tar.gz -o markdown > case.md
  machinetui check -o json > before.json
  machinetui check --baseline before.json
  machinetui check --contexts 'prod-*' -o junit`,
		ValidArgsFunction: a.completeTargets(""),
	}
	output := outputFlag(cmd, "text", "json", "markdown", "junit", "prometheus")
	failOn := choiceFlag(cmd, "fail-on", "", "the lowest severity that makes the exit code 1", "warning", "warning", "error")
	baselinePath := cmd.Flags().String("baseline", "", "fail only on findings that this `file` lacks: a dump, or the output of check -o json")
	contexts := a.addContextFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("baseline", "all-contexts", "contexts")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p := policy{failOn: severities[failOn.value]}
		if contexts.given() {
			return a.checkContexts(cmd.Context(), contexts, args, p, output.value)
		}
		if cmd.Flags().Changed("baseline") {
			var err error
			p.baseline, err = a.loadBaseline(cmd.Context(), *baselinePath)
			if err != nil {
				return fmt.Errorf("--baseline: %w", err)
			}
		}
		return a.reportOn(cmd.Context(), args, func(s *subject) error {
			report := newCheckReport(s, p)
			return found(a.printCheck(report, output.value), report.failed())
		})
	}
	return cmd
}

// checkReport is the findings on one subject, worst first.
type checkReport struct {
	*subject
	policy
	findings []*drift.Finding
}

func newCheckReport(s *subject, p policy) *checkReport {
	findings := slices.DeleteFunc(s.snapshot.Findings(), func(f *drift.Finding) bool { return !s.scope.concerns(f) })
	slices.SortStableFunc(findings, func(a, b *drift.Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return &checkReport{subject: s, policy: p, findings: findings}
}

func (r *checkReport) failed() bool { return slices.ContainsFunc(r.findings, r.fails) }

func (r *checkReport) newFindings() []*drift.Finding {
	return slices.DeleteFunc(slices.Clone(r.findings), r.baseline.has)
}

func (r *checkReport) bySeverity() (counts [drift.Error + 1]int) {
	for _, f := range r.findings {
		counts[f.Severity]++
	}
	return counts
}

// verdict sums up the findings in scope, and says what was looked at.
func (r *checkReport) verdict() canvas.Line {
	scoped := *r.snapshot
	scoped.Totals = r.totals()
	scoped.Totals.BySeverity = r.bySeverity()
	scoped.Totals.Ignored = r.snapshot.Totals.Ignored
	scoped.Totals.Unsettled = r.snapshot.Totals.Unsettled
	return canvas.Join(canvas.Faint(" "+r.look.Dot+" "), r.look.Verdict(&scoped), canvas.Faint(present.Checked(&scoped)))
}

// baselineNote accounts for the findings that text and Markdown leave out. It is empty without a baseline.
func (r *checkReport) baselineNote() string {
	if r.baseline == nil {
		return ""
	}
	added := len(r.newFindings())
	return fmt.Sprintf("%s since the baseline; %d already in it, and not shown.", text.Count(added, "new finding"), len(r.findings)-added)
}

func (a *app) printCheck(r *checkReport, format string) error {
	switch format {
	case "json":
		return a.printJSON(r.document())
	case "markdown":
		_, err := io.WriteString(a.stdout, a.checkMarkdown(r))
		return err
	case "junit":
		return writeJUnit(a.stdout, []checkResult{{report: r}})
	case "prometheus":
		return writeMetrics(a.stdout, []checkResult{{context: r.source.Context, report: r}})
	default:
		return a.print(a.checkText(r)...)
	}
}

type findingJSON struct {
	Rule       string       `json:"rule"`
	Severity   string       `json:"severity"`
	Object     object.Ref   `json:"object"`
	Related    []object.Ref `json:"related"`
	Field      string       `json:"field"`
	Want       string       `json:"want"`
	Got        string       `json:"got"`
	Message    string       `json:"message"`
	Remedy     string       `json:"remedy"`
	Repairable bool         `json:"repairable"`
	InBaseline bool         `json:"inBaseline,omitempty"`
}

type checkJSON struct {
	Version  int           `json:"version"`
	Findings []findingJSON `json:"findings"`
	Ignored  int           `json:"ignored"`
	coverageJSON
}

func (r *checkReport) document() checkJSON {
	document := checkJSON{Version: jsonVersion, Findings: []findingJSON{}, Ignored: r.snapshot.Totals.Ignored, coverageJSON: r.coverage()}
	for _, f := range r.findings {
		document.Findings = append(document.Findings, findingJSON{
			Rule:       f.Rule,
			Severity:   f.Severity.String(),
			Object:     f.Object,
			Related:    orEmpty(f.Related),
			Field:      f.Field,
			Want:       f.Want,
			Got:        f.Got,
			Message:    f.Message,
			Remedy:     r.look.Remedy(f),
			Repairable: f.Repairable(),
			InBaseline: r.baseline.has(f),
		})
	}
	return document
}

func (a *app) checkText(r *checkReport) []canvas.Line {
	lines := []canvas.Line{a.heading(r.source, r.snapshot), nil}
	repairable := 0
	for _, f := range r.newFindings() {
		lines = append(lines, r.look.Finding(f, fullName)...)
		lines = append(lines, nil)
		if f.Repairable() {
			repairable++
		}
	}
	lines = append(lines, r.verdict())
	if note := r.baselineNote(); note != "" {
		lines = append(lines, canvas.Plain(note))
	}
	// repair --all would reach beyond a report that was narrowed.
	whole := r.scope == nil && r.baseline == nil
	if repairable > 0 && whole && r.source.Kind != source.Dump {
		command := r.source.WithConnectionFlags("machinetui repair --all")
		lines = append(lines, canvas.Faint(fmt.Sprintf("%d can be fixed by: %s", repairable, command)))
	}
	return append(lines, r.caveatLines()...)
}

func (a *app) checkMarkdown(r *checkReport) string {
	var b strings.Builder
	a.markdownHeading(&b, "machinetui check", r.subject)
	markdownFact(&b, "Result", r.verdict().String())
	markdownFact(&b, "Baseline", r.baselineNote())
	for _, f := range r.newFindings() {
		fmt.Fprintf(&b, "\n## %s: %s (%s)\n\n%s\n\n", f.Severity, text.Markdown(r.look.Object(f.Object)), f.Rule, text.Markdown(f.Message))
		var related []string
		for _, ref := range f.Related {
			related = append(related, r.look.Object(ref))
		}
		markdownFact(&b, "Field", f.Field)
		markdownFact(&b, "Wanted", f.Want)
		markdownFact(&b, "Found", f.Got)
		markdownFact(&b, "Also on", strings.Join(related, ", "))
		markdownFact(&b, "Remedy", f.Remedy)
		if len(f.Commands) > 0 {
			b.WriteString("\n" + text.Fenced("sh", strings.Join(r.look.WithFlags(f.Commands...), "\n")))
		}
	}
	return b.String()
}
