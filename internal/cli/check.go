package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/internal/history"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/tree"
)

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [TARGET...]",
		Short: "List what is wrong, why, and what to do",
		Long: `Lists each cause once, worst first, with the objects that show it and the remedy.
An error is broken now, a warning has drifted or is stuck, and info is by design or a hazard.

Exits 1 if there is a warning or an error.
Exits 2 if the machines or a kind that the rules need cannot be read, or if the input is incomplete
and shows no problem.`,
		Example: `  machinetui check
  machinetui check machineset/worker-a --fail-on error
  machinetui check --from must-gather.tar.gz -o markdown > case.md
  machinetui check -o json > before.json
  machinetui check --baseline before.json
  machinetui check --contexts 'prod-*' -o junit`,
		ValidArgsFunction: a.completeTargets(),
	}
	flags := addReportFlags(cmd, "list every finding in full, with the patches that would repair it", "junit", "prometheus")
	failOn := choiceFlag(cmd, "fail-on", "", "the lowest severity that makes the exit code 1", "warning", "warning", "error")
	baselinePath := cmd.Flags().String("baseline", "", "fail only on findings that this `file` lacks: a dump, or the output of check -o json")
	contexts := a.addContextFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("baseline", "all-contexts", "contexts")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		policy := report.Policy{FailOn: report.Severities[failOn.value]}
		if contexts.given() {
			clusters := report.Clusters{Command: "check", To: object.CAPI}
			return a.reportOnContexts(ctx, contexts, flags, args, clusters, func(s *report.Subject) report.Report { return report.NewCheck(s, policy) })
		}
		if cmd.Flags().Changed("baseline") {
			var err error
			policy.Baseline, err = a.loadBaseline(ctx, *baselinePath)
			if err != nil {
				return fmt.Errorf("--baseline: %w", err)
			}
		}
		a.needsHistory = flags.output.value == "markdown"
		s, err := a.loadSubject(ctx, flags, args, a.loadTargets)
		if err == nil {
			defer s.Source.Close()
			err = policy.Baseline.CheckCluster(s)
		}
		if err != nil {
			return errors.Join(err, a.printUnread(ctx, err, flags.output.value))
		}
		check := report.NewCheck(s, policy)
		if s.ForMarkdown {
			check.Inventory = tree.Inventory(s)
			check.Timeline, err = a.timelineOf(s, args)
			if err != nil {
				return err
			}
		}
		cluster := report.Cluster{Subject: s, Report: check}
		// A JUnit suite goes by the cluster's name, unless there are several.
		if flags.output.value != "junit" {
			cluster.Context = s.Source.Context
		}
		return a.printReport(flags, cluster.Report, cluster)
	}
	return cmd
}

// timelineOf is what has happened to the targets, as the timeline command tells it.
func (a *app) timelineOf(s *report.Subject, args []string) (*report.Timeline, error) {
	targets, err := plan.ParseTargets(args)
	if err != nil {
		return nil, err
	}
	if _, err := a.awaitHistory(s.Source); err != nil {
		return nil, err
	}
	query := history.Query{At: s.Source.Moment()}
	query.Subjects, err = subjectsOf(s.Source, s.Snapshot, targets)
	if err != nil {
		return nil, err
	}
	entries := s.Source.History.Entries(query)
	slices.Reverse(entries)
	return &report.Timeline{Subject: s, Entries: entries}, nil
}

// printUnread tells the formats that are read without the exit code that there is no report, and why.
func (a *app) printUnread(ctx context.Context, cause error, format string) error {
	if ctx.Err() != nil {
		return nil //nolint:nilerr // Whoever interrupted the command expects no report.
	}
	cluster := report.Cluster{Err: cause}
	if a.demo == noDemo && len(a.from) == 0 {
		cluster.Context = a.connection.context()
	}
	switch format {
	case "json":
		return a.printJSON(report.UnreadJSON(cluster))
	case "junit":
		return report.WriteJUnit(a.stdout, []report.Cluster{cluster})
	case "prometheus":
		return report.WriteMetrics(a.stdout, []report.Cluster{cluster})
	default:
		return nil
	}
}
