package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/history"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/source"
)

func (a *app) timelineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "timeline [TARGET...]",
		Short: "Tell what has happened, when, and who did it",
		Long: `Prints one line for each flip, launch, deletion, scale, edit, finding and job, oldest first, and then
what is still under way. A recording has all that was watched. For a cluster or a dump, it is rebuilt
from timestamps, conditions, Events and the journal. A target includes all that is below it, and may
be a machine that is gone.`,
		Example: `  machinetui timeline --since 2h
  machinetui timeline machineset/worker-a --verbose
  machinetui timeline --from window.rec -o markdown > incident.md`,
		ValidArgsFunction: a.completeTargets(),
	}
	flags := addReportFlags(cmd, "list every entry, minor ones too, with its field changes")
	since := cmd.Flags().Duration("since", 0, "leave out what ended longer ago than this")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		targets, err := plan.ParseTargets(args)
		if err != nil {
			return err
		}
		if *since < 0 {
			return errors.New("--since must not be negative")
		}
		src, s, err := a.loadHistory(cmd.Context())
		if err != nil {
			return err
		}
		defer src.Close()
		query := history.Query{At: src.Moment(), Minor: *flags.verbose}
		query.Subjects, err = subjectsOf(src, s, targets)
		if err != nil {
			return err
		}
		entries := src.History.Entries(query)
		if *since > 0 {
			entries = slices.DeleteFunc(entries, func(e history.Entry) bool { return s.Now().Sub(e.Time) > *since })
		}
		slices.Reverse(entries)
		subject := report.NewSubject(a.rendererFor(flags), src, s)
		return a.printReport(flags, &report.Timeline{Subject: subject, Entries: entries, UnderWay: src.History.UnderWay(query)})
	}
	return cmd
}

// loadHistory waits for the Events and Leases too, and for no finding.
func (a *app) loadHistory(ctx context.Context) (*source.Source, *fleet.Snapshot, error) {
	a.needsHistory = true
	src, err := a.open(ctx)
	if err != nil {
		return nil, nil, err
	}
	s, err := a.awaitHistory(src)
	if err != nil {
		src.Close()
		return nil, nil, err
	}
	return src, s, nil
}

func (a *app) awaitHistory(src *source.Source) (*fleet.Snapshot, error) {
	a.loaded = src
	s, err := src.Store.Until(src.Ctx, func(s *fleet.Snapshot) bool { return src.Past || !s.Pending() })
	// A recording's timeline tells of its own gaps.
	if err == nil && !src.Past {
		err = cmp.Or(checkUsable(src, s), a.connection.checkNamespaces(src, s))
	}
	if err == nil {
		src.ReadJournal()
	}
	return s, err
}

// subjectsOf finds each target in the fleet or, failing that, in its history. Without targets it is nil.
// The cluster itself is always among them, since a gap in contact concerns every object.
func subjectsOf(src *source.Source, s *fleet.Snapshot, targets []plan.Target) (sets.Set[history.Subject], error) {
	if len(targets) == 0 {
		return nil, nil
	}
	subjects := sets.New(history.Subject{})
	for _, typed := range targets {
		located, err := plan.NewIndex(s).Locate([]plan.Target{typed})
		if err == nil {
			subjects.Insert(subjectOf(located[0].Target))
			continue
		}
		gone := goneSubjects(src, s, typed)
		if len(gone) != 1 {
			return nil, err
		}
		subjects = subjects.Union(gone)
	}
	return subjects, nil
}

func subjectOf(t plan.Target) history.Subject {
	subject := history.Subject{Kind: cmp.Or(t.OwnerKind, history.SetKind), Namespace: t.Namespace, Name: t.Name}
	if t.Machine {
		subject.Kind = history.MachineKind
	}
	return subject
}

func goneSubjects(src *source.Source, s *fleet.Snapshot, typed plan.Target) sets.Set[history.Subject] {
	kind := subjectOf(typed).Kind
	found := sets.New[history.Subject]()
	for _, e := range src.History.Entries(history.Query{At: src.Moment(), Minor: true}) {
		for _, subject := range e.Subjects() {
			named := subject.Name == typed.Name || strings.TrimPrefix(subject.Name, s.ClusterName()+"-") == typed.Name
			if subject.Kind == kind && named && (typed.Namespace == "" || typed.Namespace == e.Object.Namespace) {
				found.Insert(subject)
			}
		}
	}
	return found
}
