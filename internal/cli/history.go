package cli

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/config"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

type historyJSON struct {
	Version int              `json:"version"`
	Writes  []journal.Record `json:"writes"`
}

func (a *app) historyCommand() *cobra.Command {
	var last uint
	cmd := &cobra.Command{
		Use: "history", Short: "List past writes, with the command that reverses each", Args: cobra.NoArgs,
		Long: "Reads the journal, oldest write first. The demo's writes are not recorded.",
		Example: `  machinetui history --last 10
  machinetui history -o json`,
	}
	output := outputFlag(cmd, "text", "json")
	cmd.Flags().UintVar(&last, "last", 0, "only the latest `number` of writes")
	cmd.RunE = func(*cobra.Command, []string) error {
		path := config.JournalPath()
		records, skipped, err := journal.Journal{Path: path}.Read()
		if err != nil {
			return fmt.Errorf("cannot read the journal: %w", err)
		}
		for _, note := range skipped {
			a.say("warning: %s", note)
		}
		heading := text.Count(len(records), "write") + " in " + path
		if last > 0 && last < uint(len(records)) {
			heading = fmt.Sprintf("The last %d of %s", last, heading)
			records = records[uint(len(records))-last:]
		}
		if output.value == "json" {
			return a.printJSON(historyJSON{jsonVersion, orEmpty(records)})
		}
		lines := []canvas.Line{canvas.Faint(heading)}
		for _, r := range records {
			lines = append(append(lines, nil), a.recordLines(r)...)
		}
		return a.print(lines...)
	}
	return cmd
}

func (a *app) recordLines(r journal.Record) []canvas.Line {
	look, indent := a.look(), canvas.Space(2)
	role := map[journal.Result]themes.Role{journal.Applied: themes.OK, journal.Failed: themes.Error, journal.Unknown: themes.Drift}[r.Result]
	lines := []canvas.Line{
		canvas.Join(indent, canvas.Faint(text.Stamp(r.Time)), canvas.Of(role, string(r.Result)), canvas.Plain(r.Action+" "+r.Object.String()).Bold()),
		canvas.Cat(indent, canvas.Faint("on "+strings.TrimSpace(r.Context+" "+r.Server))),
	}
	spell := func(value any) string {
		data, _ := json.Marshal(value) // It was read from JSON.
		if value == nil {
			return "unset"
		}
		return canvas.Plain(string(data)).Cut(160, look.Ellipsis).String() // -o json has it whole.
	}
	for _, c := range r.Changes {
		lines = append(lines, look.Paragraph(indent, themes.Text, fmt.Sprintf("%s: %s %s %s", strings.Join(c.Path, "."), spell(c.Old), look.Arrow, spell(c.New)))...)
	}
	if r.Error != "" {
		lines = append(lines, look.Paragraph(indent, role, r.Error)...)
	}
	switch {
	case r.Result == journal.Failed:
	case r.Result == journal.Unknown:
		lines = append(lines, canvas.Cat(indent, canvas.Faint("It may or may not have been applied: look at the object.")))
	case r.Undo == "":
		lines = append(lines, canvas.Cat(indent, canvas.Faint("No single command reverses it safely.")))
	default:
		if r.Action == "scale" {
			lines = append(lines, canvas.Cat(indent, canvas.Faint("Reversing a scale does not bring back a machine that was removed.")))
		}
		lines = append(lines, canvas.Cat(indent, canvas.Faint("to reverse: "), canvas.Of(themes.Accent, r.Undo)))
	}
	return lines
}
