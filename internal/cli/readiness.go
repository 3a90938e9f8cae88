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

func toFlag(cmd *cobra.Command, initial string) func() object.Side {
	to := choiceFlag(cmd, "to", "", "the API to put in charge", initial, object.CAPI.Flag(), object.MAPI.Flag())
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

type readinessJSON struct {
	Version int                `json:"version"`
	To      string             `json:"to"`
	Cluster []readiness.Reason `json:"cluster"`
	Items   []readiness.Item   `json:"items"`
}

func (a *app) readinessCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "readiness", Short: "Say what a flip would do to each set and machine", Args: cobra.NoArgs,
		Long: "Gives each set and machine a verdict: ready, risky, blocked or done. It works on a dump, and\nwhile the migration gate is still off. Exits 1 if anything is risky or blocked.",
		Example: `  machinetui readiness
  machinetui readiness --to mapi
  machinetui readiness --from must-gather/ -o markdown`,
	}
	output, to := outputFlag(cmd, "text", "json", "markdown"), toFlag(cmd, object.CAPI.Flag())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		src, s, err := a.loadSettled(cmd.Context())
		if err != nil {
			return err
		}
		defer src.Close()
		report := readiness.Assess(s, to())
		totals := "Readiness for " + to().Title() + ": " + present.ReadinessTotals(report)
		switch output.value {
		case "json":
			err = a.printJSON(readinessJSON{jsonVersion, to().Flag(), report.Cluster, report.Items})
		case "markdown":
			var b strings.Builder
			a.markdownHeading(&b, totals, src, s)
			readinessMarkdown(&b, report)
			_, err = io.WriteString(a.stdout, b.String())
		default:
			lines := append([]canvas.Line{a.heading(src, s), nil}, a.look().Readiness(report, fullName)...)
			err = a.print(append(lines, canvas.Plain(totals).Bold())...)
		}
		return found(err, slices.ContainsFunc(report.Items, func(item readiness.Item) bool { return len(item.Reasons) > 0 }))
	}
	return cmd
}

func fullName(name string) string { return name }

func readinessMarkdown(b *strings.Builder, report readiness.Report) {
	reason := func(r readiness.Reason) {
		for _, fact := range [][2]string{{"Field", r.Field}, {"Reason", r.Message}, {"Remedy", r.Remedy}} {
			if fact[1] != "" {
				fmt.Fprintf(b, "- %s: %s\n", fact[0], text.Markdown(fact[1]))
			}
		}
	}
	for _, hazard := range report.Cluster {
		fmt.Fprintf(b, "\n## The whole cluster: %s\n\n", hazard.Code)
		reason(hazard)
	}
	for _, cause := range report.Causes() {
		fmt.Fprintf(b, "\n## %s\n", cause.Title)
		for _, c := range cause.Cases {
			fmt.Fprintf(b, "\n%s\n", text.Markdown(strings.Join(present.Targets(c.Objects, fullName), ", ")))
			if c.Reason.Code != "" {
				b.WriteString("\n")
				reason(c.Reason)
			}
		}
	}
}
