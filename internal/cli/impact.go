package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/internal/report"
)

func (a *app) impactCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "impact TARGET...",
		Short: "Say what draining machines would do, and whether it would block",
		Long: `Lists the pods that a drain would evict, skip or lose, and the budgets and hooks that would hold it.
Budgets are counted over all targets together; a set stands for all its machines. Nothing is evicted.
Exits 1 if a drain would block or be skipped, or a pod would never come back, and 2 if the outcome is unknown.`,
		Example: `  machinetui impact machine/worker-a-x7k2p
  machinetui impact machineset/worker-a -o json
  machinetui impact machine/worker-a-x7k2p --from must-gather/`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completeTargets(),
	}
	flags := addReportFlags(cmd, "list every machine and pod")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := a.loadSubject(cmd.Context(), flags, args, a.loadListed)
		if err != nil {
			return err
		}
		defer s.Source.Close()
		machines, err := s.Machines()
		if err != nil {
			return cmp.Or(report.CheckAccess(s.Snapshot), err)
		}
		done := a.busy("reading pods")
		drain := s.Source.Store.PreviewWorkloads(cmd.Context(), machines).Impact(machines)
		done()
		return a.printReport(flags, report.Impact{Subject: s, Drain: drain})
	}
	return cmd
}
