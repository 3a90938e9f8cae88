package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/config"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/text"
)

func (a *app) undoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo JOB",
		Short: "Take back one job of the history",
		Long: `Plans the reverse of what the job wrote, from the journal and the cluster as it is now, and runs it
like any other plan. What the job did not change stays as it is. The plan lists what cannot be undone,
and what someone has changed since.`,
		Example: `  machinetui history
  machinetui undo migrate-x7k2p --dry-run
  machinetui undo migrate-x7k2p --reason "CHG-1042 rolled back"`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("name one job to undo; %s history lists them", a.name)
			}
			return nil
		},
		ValidArgsFunction: completeJobs,
	}
	w := a.newWriteCommand(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		job, err := a.findJob(args[0])
		if err != nil {
			return err
		}
		return w.run(cmd.Context(), func(s *fleet.Snapshot) (*actions.Plan, error) { return actions.Undo(s, job), nil })
	}
	return cmd
}

// findJob looks among the jobs of every cluster, as a server's address can change. The planner
// tells by the objects whether the job ran on this one.
func (a *app) findJob(id string) (journal.Job, error) {
	records, damaged, err := journal.Journal{Path: config.JournalPath()}.Read()
	if err != nil {
		return journal.Job{}, fmt.Errorf("cannot read the journal: %w", err)
	}
	for _, note := range damaged {
		a.say("warning: %s", note)
	}
	if len(records) == 0 {
		return journal.Job{}, errors.New("the journal has no jobs; a job is undone by the user who ran it, on the same computer")
	}
	var ids []string
	for _, job := range journal.Jobs(records) {
		if strings.EqualFold(job.ID, id) {
			return job, nil
		}
		ids = append(ids, job.ID)
	}
	return journal.Job{}, fmt.Errorf("the journal has no job %q, and %s history lists those it has; %s", id, a.name, text.Suggest(id, ids))
}

func completeJobs(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	records, _, _ := journal.Journal{Path: config.JournalPath()}.Read() // Completion has nowhere to report.
	var offered []string
	for _, job := range slices.Backward(journal.Jobs(records)) {
		if len(args) == 0 && strings.HasPrefix(job.ID, typed) {
			offered = append(offered, cobra.CompletionWithDesc(text.Line(job.ID), text.Line(text.Stamp(job.Started)+" "+job.Context+" "+job.Reason)))
		}
	}
	return offered, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
