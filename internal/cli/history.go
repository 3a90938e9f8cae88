package cli

import (
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/config"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/text"
)

func (a *app) historyCommand() *cobra.Command {
	var last uint
	cmd := &cobra.Command{
		Use:   "history [JOB]",
		Short: "List past jobs, how they ended and their writes, with the way to reverse each",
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
		jobs, scope, err := a.readHistory(args)
		if err != nil {
			return err
		}
		history := report.History{Renderer: a.renderer(), Jobs: jobs, Scope: scope, Last: int(min(last, math.MaxInt32)), Undo: a.undoCommandOf}
		if output.value == "json" {
			return a.printJSON(history.JSON())
		}
		history.Verbose = last > 0 || len(args) > 0
		return a.print(history.Lines()...)
	}
	return cmd
}

// readJournal returns the jobs of every cluster, and warns of the lines that it cannot read.
func (a *app) readJournal() ([]journal.Job, error) {
	jobs, skipped, err := journal.Journal{Path: config.JournalPath()}.Read()
	if err != nil {
		return nil, fmt.Errorf("cannot read the journal: %w", err)
	}
	for _, note := range skipped {
		a.say("warning: %s", note)
	}
	return jobs, nil
}

// readHistory returns the jobs that --context and a job's name select, and words that say which those are.
func (a *app) readHistory(args []string) (jobs []journal.Job, scope string, err error) {
	jobs, err = a.readJournal()
	if err != nil {
		return nil, "", err
	}
	scope = " in " + config.JournalPath()
	if context := a.connection.overrides.CurrentContext; context != "" {
		jobs = slices.DeleteFunc(jobs, func(job journal.Job) bool { return job.Context != context })
		scope = " through context " + context + scope
	}
	if len(args) == 0 {
		return jobs, scope, nil
	}
	jobs = slices.DeleteFunc(jobs, func(job journal.Job) bool { return job.ID != args[0] })
	if len(jobs) == 0 {
		return nil, "", fmt.Errorf("there is no job %s%s; %s history lists those that there are", args[0], scope, a.name)
	}
	return jobs, " of job " + args[0] + scope, nil
}

// undoCommandOf is the command that undoes a job, if any of its writes has a way back.
func (a *app) undoCommandOf(job journal.Job) string {
	reversible := slices.ContainsFunc(job.Records, func(r journal.Record) bool { return r.Result != journal.Failed && r.Undo != "" })
	if !reversible || !actions.Undoable(job.Action) {
		return ""
	}
	args := []string{"undo", job.ID}
	if i := slices.IndexFunc(job.Records, func(r journal.Record) bool { return r.Checkout != "" }); i >= 0 {
		args = append(args, "--git", job.Records[i].Checkout)
	}
	return a.name + " " + text.Command(appendFlag(args, "context", job.Context)...)
}
