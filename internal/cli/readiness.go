package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/present"
	"github.com/machinetui/machinetui/internal/readiness"
	"github.com/machinetui/machinetui/internal/text"
)

// toFlag adds --to, which is required unless it has an initial value.
func toFlag(cmd *cobra.Command, initial string) func() object.Side {
	to := choiceFlag(cmd, "to", "", "the API to make authoritative", initial, object.CAPI.Flag(), object.MAPI.Flag())
	if initial == "" {
		_ = cmd.MarkFlagRequired("to")
	}
	return func() object.Side {
		if to.value == object.MAPI.Flag() {
			return object.MAPI
		}
		return object.CAPI
	}
}

func (a *app) readinessCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "readiness [TARGET...]",
		Short: "Say what a flip would do to each set and machine",
		Long: `A flip makes the other API authoritative for a set or machine. Each gets a verdict: ready, risky,
blocked or done. This works on a dump, and while the migration gate is still off.
Exits 1 if anything is risky or blocked, and 2 if the machines could not all be seen.`,
		Example: `  machinetui readiness
  machinetui readiness machineset/worker-a --to mapi
  machinetui readiness --from must-gather/ -o markdown
  machinetui readiness --all-contexts`,
		ValidArgsFunction: a.completeTargets(""),
	}
	output := outputFlag(cmd, "text", "json", "markdown")
	to := toFlag(cmd, object.CAPI.Flag())
	contexts := a.addContextFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if contexts.given() {
			return a.readinessOfContexts(cmd.Context(), contexts, args, to(), output.value)
		}
		return a.reportOn(cmd.Context(), args, func(s *subject) error {
			report := newReadinessReport(s, to())
			return found(a.printReadiness(report, output.value), report.failed())
		})
	}
	return cmd
}

// readinessReport is the verdicts on one subject.
type readinessReport struct {
	*subject
	readiness.Report
}

func newReadinessReport(s *subject, to object.Side) *readinessReport {
	report := readiness.Assess(s.snapshot, to)
	report.Items = slices.DeleteFunc(report.Items, func(item readiness.Item) bool { return !s.scope.contains(item.Object) })
	return &readinessReport{subject: s, Report: report}
}

func (r *readinessReport) failed() bool {
	return slices.ContainsFunc(r.Items, func(item readiness.Item) bool { return len(item.Reasons) > 0 })
}

// summary is the report's verdict in one line.
func (r *readinessReport) summary() canvas.Line {
	totals := "Readiness for " + r.To.Title() + ": " + present.ReadinessTotals(r.Report)
	if namespaces := present.Namespaces(r.snapshot); len(namespaces) > 0 {
		totals += ", reading only " + text.List(namespaces)
	}
	return canvas.Join(canvas.Space(2), canvas.Plain(totals).Bold(), r.look.Blindness(r.snapshot))
}

// forPeople is the report with the namespace in each name that needs one, as a target spells it.
func (r *readinessReport) forPeople() readiness.Report {
	report := r.Report
	report.Items = slices.Clone(report.Items)
	for i, item := range report.Items {
		report.Items[i].Object.Name = r.look.Name(item.Object)
	}
	return report
}

type readinessJSON struct {
	Version int                `json:"version"`
	To      string             `json:"to"`
	Cluster []readiness.Reason `json:"cluster"`
	Items   []readiness.Item   `json:"items"`
	coverageJSON
}

func (r *readinessReport) document() readinessJSON {
	return readinessJSON{Version: jsonVersion, To: r.To.Flag(), Cluster: r.Cluster, Items: r.Items, coverageJSON: r.coverage()}
}

func (a *app) printReadiness(r *readinessReport, format string) error {
	switch format {
	case "json":
		return a.printJSON(r.document())
	case "markdown":
		_, err := io.WriteString(a.stdout, a.readinessMarkdown(r))
		return err
	default:
		look := r.look
		look.ShowNamespaces = false // forPeople has added them.
		lines := []canvas.Line{a.heading(r.source, r.snapshot), nil}
		lines = append(lines, look.Readiness(r.forPeople(), fullName)...)
		lines = append(lines, r.summary())
		return a.print(append(lines, r.caveatLines()...)...)
	}
}

func (a *app) readinessMarkdown(r *readinessReport) string {
	var b strings.Builder
	writeReason := func(reason readiness.Reason) {
		b.WriteString("\n")
		markdownFact(&b, "Field", reason.Field)
		markdownFact(&b, "Reason", reason.Message)
		markdownFact(&b, "Remedy", reason.Remedy)
	}
	a.markdownHeading(&b, text.Markdown(r.summary().String()), r.subject)
	for _, hazard := range r.Cluster {
		fmt.Fprintf(&b, "\n## The whole cluster: %s\n", hazard.Code)
		writeReason(hazard)
	}
	for _, cause := range r.forPeople().Causes() {
		fmt.Fprintf(&b, "\n## %s\n", cause.Title)
		for _, c := range cause.Cases {
			fmt.Fprintf(&b, "\n%s\n", text.Markdown(strings.Join(present.Targets(c.Objects, fullName), ", ")))
			if c.Reason.Code != "" {
				writeReason(c.Reason)
			}
		}
	}
	return b.String()
}
