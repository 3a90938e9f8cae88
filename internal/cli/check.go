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
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/present"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
)

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "check", Short: "List what is wrong, why, and what to do", Args: cobra.NoArgs,
		Long: "Runs every rule once. Exits 1 if there is a warning or an error; info alone is clean.",
		Example: `  machinetui check
  machinetui check --from must-gather.tar.gz -o markdown > case.md
  machinetui check -o json | jq '.findings[] | select(.severity == "error")'`,
	}
	output := outputFlag(cmd, "text", "json", "markdown")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		src, s, err := a.loadSettled(cmd.Context())
		if err != nil {
			return err
		}
		defer src.Close()
		findings := s.Findings()
		slices.SortStableFunc(findings, func(a, b *drift.Finding) int { return cmp.Compare(b.Severity, a.Severity) })
		switch output.value {
		case "json":
			err = a.printJSON(a.checkDocument(src, s, findings))
		case "markdown":
			_, err = io.WriteString(a.stdout, a.checkMarkdown(src, s, findings))
		default:
			err = a.print(a.checkText(src, s, findings)...)
		}
		return found(err, s.Totals.Problems() > 0)
	}
	return cmd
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
}

type unseenJSON struct {
	Resource string `json:"resource"`
	State    string `json:"state"`
}

type checkJSON struct {
	Version  int           `json:"version"`
	Findings []findingJSON `json:"findings"`
	Unseen   []unseenJSON  `json:"unseen"`
	Ignored  int           `json:"ignored"`
	Unread   []string      `json:"unread"`
}

func (a *app) checkDocument(src *source.Source, s *fleet.Snapshot, findings []*drift.Finding) checkJSON {
	document := checkJSON{jsonVersion, []findingJSON{}, []unseenJSON{}, s.Totals.Ignored, []string{}}
	for _, f := range findings {
		document.Findings = append(document.Findings, findingJSON{
			f.Rule, f.Severity.String(), f.Object, orEmpty(f.Related), f.Field, f.Want, f.Got, f.Message, a.look().Remedy(f), f.Repairable(),
		})
	}
	for _, h := range s.Unseen() {
		document.Unseen = append(document.Unseen, unseenJSON{h.Kind.String(), h.State.String()})
	}
	for _, p := range src.Problems {
		document.Unread = append(document.Unread, p.String())
	}
	return document
}

func (a *app) checkText(src *source.Source, s *fleet.Snapshot, findings []*drift.Finding) []canvas.Line {
	look := a.look()
	lines := []canvas.Line{a.heading(src, s), nil}
	repairable := 0
	for _, f := range findings {
		lines = append(append(lines, look.Finding(f, fullName)...), nil)
		if f.Repairable() {
			repairable++
		}
	}
	lines = append(lines, look.Verdict(s))
	if repairable > 0 && src.Kind != source.Dump {
		lines = append(lines, canvas.Faint(fmt.Sprintf("%d can be mended by: %s", repairable, src.WithConnectionFlags("machinetui repair --all"))))
	}
	return append(lines, a.unseenLines(s)...)
}

func (a *app) markdownHeading(b *strings.Builder, title string, src *source.Source, s *fleet.Snapshot) {
	fmt.Fprintf(b, "# %s\n\n- Cluster: %s\n- Report: %s, by machinetui %s\n", title, text.Markdown(a.heading(src, s).String()), src.AsOf(), text.Markdown(buildVersion()))
	if unseen := present.Unseen(s); unseen != "" {
		fmt.Fprintf(b, "- Unknown, so not judged (%s)\n", text.Markdown(unseen))
	}
	for _, p := range src.Problems {
		fmt.Fprintf(b, "- Not read: %s\n", text.Markdown(p.String()))
	}
}

func (a *app) checkMarkdown(src *source.Source, s *fleet.Snapshot, findings []*drift.Finding) string {
	var b strings.Builder
	a.markdownHeading(&b, "machinetui check", src, s)
	fmt.Fprintf(&b, "- Result: %s\n", a.look().Verdict(s))
	for _, f := range findings {
		fmt.Fprintf(&b, "\n## %s: %s (%s)\n\n%s\n\n", f.Severity, text.Markdown(f.Object.String()), f.Rule, text.Markdown(f.Message))
		var related []string
		for _, ref := range f.Related {
			related = append(related, ref.String())
		}
		for _, fact := range [][2]string{{"Field", f.Field}, {"Wanted", f.Want}, {"Found", f.Got}, {"Also on", strings.Join(related, ", ")}, {"Remedy", f.Remedy}} {
			if fact[1] != "" {
				fmt.Fprintf(&b, "- %s: %s\n", fact[0], text.Markdown(fact[1]))
			}
		}
		if len(f.Commands) > 0 {
			b.WriteString("\n" + text.Fenced("sh", strings.Join(a.look().WithFlags(f.Commands...), "\n")))
		}
	}
	return b.String()
}
