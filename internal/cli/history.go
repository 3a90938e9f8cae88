package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/config"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/present"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// mostWritesOfAJob is how many of a job's applied writes are shown unless it is asked for by name.
const mostWritesOfAJob = 20

type historyJSON struct {
	Version int              `json:"version"`
	Writes  []journal.Record `json:"writes"`
}

func (a *app) historyCommand() *cobra.Command {
	var last uint
	cmd := &cobra.Command{
		Use:   "history [JOB]",
		Short: "List past jobs and their writes, with the way to reverse each",
		Long: `Reads the journal, oldest job first. --context keeps the jobs that were run through that context.
The demo's writes are not recorded.`,
		Example: `  machinetui history --context prod --last 10
  machinetui history migrate-x7k2p -o json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	output := outputFlag(cmd, "text", "json")
	cmd.Flags().UintVar(&last, "last", 0, "only the latest `number` of writes")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		records, scope, err := a.readHistory(args)
		if err != nil {
			return err
		}
		heading := text.Count(len(records), "write") + scope
		if last > 0 && last < uint(len(records)) {
			heading = fmt.Sprintf("The last %d of %s", last, heading)
			records = records[uint(len(records))-last:]
		}
		if output.value == "json" {
			return a.printJSON(historyJSON{jsonVersion, orEmpty(records)})
		}
		view := historyView{Renderer: a.look(), program: a.name, whole: last > 0 || len(args) > 0}
		lines := []canvas.Line{canvas.Faint(heading)}
		for _, job := range journal.Jobs(records) {
			lines = append(lines, nil)
			lines = append(lines, view.job(job)...)
		}
		return a.print(lines...)
	}
	return cmd
}

// readHistory returns the writes that --context and a job's name select, and words that say which those are.
func (a *app) readHistory(args []string) (records []journal.Record, scope string, err error) {
	path := config.JournalPath()
	records, skipped, err := journal.Journal{Path: path}.Read()
	if err != nil {
		return nil, "", fmt.Errorf("cannot read the journal: %w", err)
	}
	for _, note := range skipped {
		a.say("warning: %s", note)
	}
	scope = " in " + path
	if context := a.connection.overrides.CurrentContext; context != "" {
		records = slices.DeleteFunc(records, func(r journal.Record) bool { return r.Context != context })
		scope = " through context " + context + scope
	}
	if len(args) == 0 {
		return records, scope, nil
	}
	var names []string
	for _, job := range journal.Jobs(records) {
		if job.ID == args[0] {
			return job.Records, " of job " + job.ID + scope, nil
		}
		names = append(names, job.ID)
	}
	if len(names) == 0 {
		return nil, "", fmt.Errorf("there is no job%s", scope)
	}
	return nil, "", fmt.Errorf("there is no job %s%s; %s", args[0], scope, text.Suggest(args[0], names))
}

// historyView draws jobs from the journal.
type historyView struct {
	present.Renderer
	program string
	// whole shows every write, however many a job has.
	whole bool
}

var resultRoles = map[journal.Result]themes.Role{journal.Applied: themes.OK, journal.Failed: themes.Error, journal.Unknown: themes.Drift}

func (v historyView) job(job journal.Job) []canvas.Line {
	indent := canvas.Space(2)
	where := job.Action + " on " + strings.TrimSpace(job.Context+" "+job.Server)
	if job.User != "" {
		where += ", by " + job.User
	}
	lines := []canvas.Line{
		canvas.Join(indent, canvas.Plain(job.ID).Bold(), canvas.Faint(text.Stamp(job.Started)), canvas.Plain(text.Count(len(job.Records), "write"))),
		canvas.Cat(indent, canvas.Faint(where)),
	}
	if job.Reason != "" {
		lines = append(lines, v.Paragraph(canvas.Faint("  reason: "), themes.Text, job.Reason)...)
	}
	if slices.ContainsFunc(job.Records, func(r journal.Record) bool { return r.Result != journal.Failed }) {
		command := appendFlag([]string{"undo", job.ID}, "context", job.Context)
		lines = append(lines, canvas.Cat(indent, canvas.Faint("to undo the job: "), canvas.Of(themes.Accent, v.program+" "+text.Command(command...))))
	}
	hidden := 0
	for i, r := range job.Records {
		if !v.whole && i >= mostWritesOfAJob && r.Result == journal.Applied {
			hidden++
			continue
		}
		lines = append(lines, v.record(r)...)
	}
	if hidden > 0 {
		more := fmt.Sprintf("and %d more applied; %s %s lists them", hidden, v.program, text.Command("history", job.ID))
		lines = append(lines, canvas.Cat(indent, canvas.Faint(more)))
	}
	return lines
}

func (v historyView) record(r journal.Record) []canvas.Line {
	indent := canvas.Space(4)
	role := resultRoles[r.Result]
	lines := []canvas.Line{canvas.Cat(canvas.Space(2), canvas.Of(role, string(r.Result)), canvas.Plain(" "+r.Object.String()))}
	for _, c := range r.Changes {
		change := fmt.Sprintf("%s: %s %s %s", strings.Join(c.Path, "."), v.value(c.Old), v.Arrow, v.value(c.New))
		lines = append(lines, v.Paragraph(indent, themes.Text, change)...)
	}
	if r.Error != "" {
		lines = append(lines, v.Paragraph(indent, role, r.Error)...)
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

// value spells a field's value, cut short if it is long; -o json has it whole.
func (v historyView) value(value any) string {
	if value == nil {
		return "unset"
	}
	data, _ := json.Marshal(value) // It was read from JSON.
	return canvas.Plain(string(data)).Cut(160, v.Ellipsis).String()
}
