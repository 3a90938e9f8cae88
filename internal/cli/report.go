package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
)

// reportFlags say how a reading command prints its report.
type reportFlags struct {
	output  *choice
	verbose *bool
}

func addReportFlags(cmd *cobra.Command, verboseUsage string, moreFormats ...string) reportFlags {
	return reportFlags{
		output:  outputFlag(cmd, append([]string{"text", "json", "markdown"}, moreFormats...)...),
		verbose: cmd.Flags().Bool("verbose", false, verboseUsage),
	}
}

func (a *app) rendererFor(flags reportFlags) report.Renderer {
	r := a.renderer()
	r.Verbose = *flags.verbose
	r.ForMarkdown = flags.output.value == "markdown"
	return r
}

// printReport returns the command's exit. The formats for monitors print the clusters of a check in place of the report.
func (a *app) printReport(flags reportFlags, r report.Report, clusters ...report.Cluster) error {
	var printErr error
	switch flags.output.value {
	case "json":
		printErr = a.printJSON(whileBusy(a, "reporting", r.JSON))
	case "junit":
		printErr = report.WriteJUnit(a.stdout, clusters)
	case "prometheus":
		printErr = report.WriteMetrics(a.stdout, clusters)
	default:
		printErr = a.printDocument(a.rendererFor(flags), whileBusy(a, "reporting", r.Document))
	}
	anything, err := r.Outcome()
	return found(cmp.Or(printErr, err), anything)
}

// loader is loadTargets, or loadListed for a command that reports no findings.
type loader func(context.Context, ...plan.Target) (*source.Source, *fleet.Snapshot, error)

// loadSubject loads the source that the flags name, and narrows it to the targets. The caller closes its Source.
func (a *app) loadSubject(ctx context.Context, flags reportFlags, args []string, load loader) (*report.Subject, error) {
	targets, err := plan.ParseTargets(args)
	if err != nil {
		return nil, err
	}
	src, s, err := load(ctx, targets...)
	if err != nil {
		return nil, err
	}
	subject := report.NewSubject(a.rendererFor(flags), src, s)
	if s.Totals.Sets+s.Totals.Machines == 0 {
		err = report.CheckAccess(s)
	}
	if err == nil && len(targets) > 0 {
		subject.Scope, err = scopeOf(s, targets)
	}
	if err != nil {
		src.Close()
		return nil, err
	}
	if reason := restriction(s); reason != "" && a.connection.allNamespaces {
		a.say("warning: -A: %s", text.Line(reason))
	}
	return subject, nil
}

func scopeOf(s *fleet.Snapshot, targets []plan.Target) (*report.Scope, error) {
	located, err := plan.NewIndex(s).Locate(targets)
	if err != nil {
		return nil, withUnseen(err, s)
	}
	places := make([]report.Place, len(located))
	for i, place := range located {
		places[i] = report.Place{Group: place.Group, Machine: place.Member}
	}
	return report.NewScope(s, places), nil
}

// restriction says why some namespaces' machines could not be read, or is empty.
func restriction(s *fleet.Snapshot) string {
	for _, h := range s.Kinds {
		if h.Restricted && h.Kind.Role.IsMachine() {
			return h.Reason
		}
	}
	return ""
}
