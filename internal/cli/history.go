package cli

import (
	"fmt"
	"slices"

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
		Use:   "history [JOB]",
		Short: "List past jobs and their writes, with the way to reverse each",
		Long: `Reads the journal, oldest job first. A long job is cut short unless it is named. --context keeps
the jobs that were run through that context. The demo's writes are not recorded.`,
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
		look := a.look()
		look.Verbose = last > 0 || len(args) > 0
		lines := []canvas.Line{canvas.Faint(heading)}
		for _, job := range journal.Jobs(records) {
			lines = append(lines, nil)
			lines = append(lines, slices.Concat(look.JobHeading(job), a.undoLines(job), look.JobWrites(job))...)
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

// undoLines offers the command that undoes a job, if it may have changed anything.
func (a *app) undoLines(job journal.Job) []canvas.Line {
	wrote := slices.ContainsFunc(job.Records, func(r journal.Record) bool { return r.Result != journal.Failed })
	if !wrote || !journal.Undoable(job.Action) {
		return nil
	}
	command := a.name + " " + text.Command(appendFlag([]string{"undo", job.ID}, "context", job.Context)...)
	return []canvas.Line{canvas.Cat(canvas.Faint("  to undo the job: "), canvas.Of(themes.Accent, command))}
}
