package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/text"
)

// contextFlags choose several clusters for one report.
type contextFlags struct {
	all         bool
	patterns    []string
	concurrency int
	timeout     time.Duration
}

func (a *app) addContextFlags(cmd *cobra.Command) *contextFlags {
	flags := &contextFlags{}
	f := cmd.Flags()
	f.BoolVar(&flags.all, "all-contexts", false, "report on every context of the kubeconfig, one row each")
	f.StringSliceVar(&flags.patterns, "contexts", nil, "report on the contexts that match these `patterns`, in which * is any text")
	f.IntVar(&flags.concurrency, "concurrency", 48, "how many contexts to read at once")
	f.DurationVar(&flags.timeout, "timeout", 30*time.Second, "how long each of several contexts may take to load")
	cmd.MarkFlagsMutuallyExclusive("all-contexts", "contexts")
	_ = cmd.RegisterFlagCompletionFunc("contexts", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return a.connection.contexts(), cobra.ShellCompDirectiveNoFileComp
	})
	return flags
}

// given is also true of an empty --contexts, which must not fall back on the current context.
func (f *contextFlags) given() bool { return f.all || f.patterns != nil }

// selectContexts validates the flags, and returns the names that they choose in order.
func (a *app) selectContexts(flags *contextFlags, targets []string) ([]string, error) {
	overrides := a.connection.overrides
	oneCluster := cmp.Or(overrides.CurrentContext, overrides.Context.Cluster, overrides.Context.AuthInfo, overrides.ClusterInfo.Server, overrides.AuthInfo.Token)
	switch {
	case len(targets) > 0:
		return nil, errors.New("a target is in one cluster; give targets or several contexts, not both")
	case a.demo != noDemo || len(a.from) > 0:
		return nil, errors.New("--all-contexts and --contexts read the kubeconfig; leave out --demo and --from")
	case oneCluster != "":
		return nil, errors.New("--context, --cluster, --user, --server and --token are for one cluster; leave them out to read several")
	case flags.concurrency < 1:
		return nil, fmt.Errorf("--concurrency must be 1 or more, not %d", flags.concurrency)
	case flags.timeout <= 0:
		return nil, fmt.Errorf("--timeout must be more than 0, not %s", flags.timeout)
	case !flags.all && len(flags.patterns) == 0:
		return nil, errors.New("--contexts is empty; to read every context, pass --all-contexts")
	}
	if _, err := a.connection.loader().RawConfig(); err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	names := a.connection.contexts()
	if len(names) == 0 {
		return nil, errors.New("the kubeconfig has no contexts: log in with oc login, or set KUBECONFIG or --kubeconfig")
	}
	if flags.all {
		return names, nil
	}
	for _, pattern := range flags.patterns {
		if !slices.ContainsFunc(names, func(name string) bool { return text.MatchesAny([]string{pattern}, name) }) {
			return nil, fmt.Errorf("--contexts: no context matches %q; %s", pattern, text.Suggest(pattern, names))
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !text.MatchesAny(flags.patterns, name) }), nil
}

// reportOnContexts reads the chosen contexts side by side, and prints the report on each. One that fails does not stop the others.
func (a *app) reportOnContexts(
	ctx context.Context, contexts *contextFlags, flags reportFlags, targets []string, clusters report.Clusters, reportOn func(*report.Subject) report.Report,
) error {
	names, err := a.selectContexts(contexts, targets)
	if err != nil {
		return err
	}
	clusters.Renderer = a.rendererFor(flags)
	clusters.All = make([]report.Cluster, len(names))
	var group errgroup.Group
	group.SetLimit(contexts.concurrency)
	var read atomic.Int64
	done := a.busyWith(func() string { return fmt.Sprintf("reading: %d of %d contexts", read.Load(), len(names)) })
	for i, name := range names {
		group.Go(func() error {
			defer read.Add(1)
			cluster := &clusters.All[i]
			cluster.Context = name
			cluster.Subject, cluster.Err = a.readContext(ctx, name, contexts.timeout)
			if cluster.Err == nil {
				cluster.Report = reportOn(cluster.Subject)
			}
			return context.Cause(ctx)
		})
	}
	err = group.Wait()
	done()
	if err != nil {
		return err
	}
	return a.printReport(flags, clusters, clusters.All...)
}

// readContext takes one settled snapshot. The timeout covers loading; the grace periods bound the rest.
func (a *app) readContext(ctx context.Context, name string, timeout time.Duration) (*report.Subject, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("not loaded within %s; check the connection, or raise --timeout", timeout)) })
	defer timer.Stop()
	src, err := a.connect(ctx, a.connection.switchedTo(name), false)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	defer src.Close()
	s, err := awaitLoaded(src)
	if err == nil {
		s, err = src.Store.Until(src.Ctx, func(s *fleet.Snapshot) bool { return !s.Pending() })
	}
	if err == nil {
		err = a.connection.checkNamespaces(src, s)
	}
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	timer.Stop()
	s, err = a.settle(src, nil, func(time.Duration, int) {})
	if err != nil {
		return nil, err
	}
	if err := report.CheckAccess(s); err != nil {
		return nil, err
	}
	return a.subject(src, s), nil
}
