package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/config"
	"github.com/machinetui/machinetui/internal/dump"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
)

func (a *app) sourceOptions() source.Options {
	options := source.Options{Findings: a.config.Findings, Program: a.name, Journal: config.JournalPath(), NoHistory: !a.needsHistory}
	if a.readOnly {
		options.ReadOnly = "--read-only is set"
	}
	return options
}

// open opens the source that the flags name. A live one is still loading when it returns.
func (a *app) open(ctx context.Context) (*source.Source, error) {
	switch {
	case a.demo != noDemo && len(a.from) > 0:
		return nil, errors.New("--demo and --from are two sources; give one")
	case !a.at.IsZero() && len(a.from) == 0:
		return nil, errors.New("--at needs --from: a cluster keeps no past. Make a recording with --record FILE, and open that")
	case a.demo != noDemo:
		options := a.sourceOptions()
		options.Flags = append([]string{a.demo.argument()}, a.connection.namespaceArguments()...)
		return source.Simulate(ctx, a.demo.objects(), a.connection.watchOptions(), options)
	case len(a.from) > 0:
		return a.readAt(ctx, a.from, a.at.Time)
	}
	src, err := a.connect(ctx, a.connection, true)
	if err != nil {
		return nil, fmt.Errorf("%w\nWithout a cluster, try %s --demo, or %[2]s --from PATH for a must-gather or YAML", err, a.name)
	}
	return src, nil
}

// read opens a dump, and warns of what it could not read.
func (a *app) read(ctx context.Context, paths []string) (*source.Source, error) {
	return a.readAt(ctx, paths, time.Time{})
}

// readAt is read for one moment of a recording, or for a dump that was taken then.
func (a *app) readAt(ctx context.Context, paths []string, at time.Time) (*source.Source, error) {
	how, done := a.dumpOptions()
	options := a.sourceOptions()
	options.At = at
	options.Rewindable = a.rewinds
	src, err := source.Read(ctx, paths, how, options)
	done()
	if err != nil {
		return nil, err
	}
	a.sayProblems(src.Problems)
	if err := a.connection.checkAPINamespaces(src); err != nil {
		src.Close()
		return nil, err
	}
	return src, nil
}

// connect opens a live cluster, and stays on the context that is current now. A credential plugin
// may use the keyboard only if interactive.
func (a *app) connect(ctx context.Context, flags connectionFlags, interactive bool) (*source.Source, error) {
	options := a.sourceOptions()
	options.Flags, options.OCFlags = flags.arguments()
	flags = flags.pinned()
	name := flags.overrides.CurrentContext
	if a.config.ReadOnly(name) {
		options.ReadOnly = "the config file lists context " + name + " under readOnlyContexts"
	}
	journal := config.JournalPath()
	if !filepath.IsAbs(journal) {
		options.ReadOnly = cmp.Or(options.ReadOnly, "there is no home directory for the journal of writes; set HOME or XDG_STATE_HOME")
	}
	load := func() (*rest.Config, error) {
		// A source that began with no context has none to pin.
		if current := flags.context(); current != name {
			return nil, fmt.Errorf("the kubeconfig now selects context %s; start again to use it", current)
		}
		config, err := flags.load()
		if err == nil && config.ExecProvider != nil && !interactive {
			config.ExecProvider.StdinUnavailable = true
		}
		return config, err
	}
	cluster := source.Cluster{Options: flags.watchOptions(), Context: name, Journal: journal}
	cluster.Load = load
	if cluster.AllNamespaces {
		// This is read, beside the namespaces of the two APIs, where listing all is forbidden.
		cluster.Namespace = cmp.Or(cluster.Namespace, flags.contextNamespace())
	}
	src, err := source.Connect(ctx, cluster, options)
	if err == nil {
		src.Writer.UseCheckout(a.config.Checkout(name))
	}
	return src, err
}

// dumpOptions shows progress on a long load, until done is called.
func (a *app) dumpOptions() (options dump.Options, done func()) {
	const logEvery = 5 * time.Second
	nextLog := time.Now().Add(logEvery)
	options = a.connection.dumpOptions()
	options.Stdin = a.stdin
	options.Progress = func(files int, bytes int64) {
		line := fmt.Sprintf("reading: %s, %.1f MB", text.Count(files, "file"), float64(bytes)/1e6)
		switch {
		case bytes == 0:
		case a.showsStatus():
			a.status.draw(line)
		case time.Now().After(nextLog):
			nextLog = time.Now().Add(logEvery)
			a.say("%s", line)
		}
	}
	return options, func() { a.status.draw("") }
}

func (a *app) sayProblems(problems []dump.Problem) {
	for _, p := range problems {
		a.say("warning: %s", text.Line(p.String()))
	}
}

// load opens the source and waits until every kind has reported. The caller closes it.
func (a *app) load(ctx context.Context) (*source.Source, *fleet.Snapshot, error) {
	src, err := a.open(ctx)
	if err != nil {
		return nil, nil, err
	}
	a.loaded = src
	defer a.busyLoading(src)()
	s, err := awaitLoaded(src)
	if err == nil {
		err = a.connection.checkNamespaces(src, s)
	}
	if err != nil {
		src.Close()
		return nil, nil, err
	}
	return src, s, nil
}

// checkNamespaces keeps a mistyped namespace from passing for a healthy cluster.
func (c connectionFlags) checkNamespaces(src *source.Source, s *fleet.Snapshot) error {
	return cmp.Or(c.checkAPINamespaces(src), c.checkNamespace(s))
}

// checkAPINamespaces refuses a --mapi-namespace or --capi-namespace that holds nothing of its API.
func (c connectionFlags) checkAPINamespaces(src *source.Source) error {
	given := object.Namespaces{MAPI: c.mapiNamespace, CAPI: c.capiNamespace}
	pair := []string{given.Of(object.MAPI), given.Of(object.CAPI)}
	if c.namespace != "" && !c.allNamespaces && !slices.Contains(pair, c.namespace) {
		return nil // Neither is read.
	}
	for _, side := range []object.Side{object.MAPI, object.CAPI} {
		namespace := given.Of(side)
		usual := object.Namespaces{}.Of(side)
		inNamespace := func(o *object.Object) bool { return o.Namespace == namespace && o.Role.Side() == side }
		if namespace == usual || slices.ContainsFunc(src.Store.Objects(), inNamespace) {
			continue
		}
		advice := "check its name, or leave out the flag"
		if src.Store.Snapshot().State(side.MachineRole()) == object.Forbidden {
			advice = "check its name, or " + report.AskForReadRole
		}
		return fmt.Errorf("--%s-namespace: no %s object can be seen in namespace %s; %s", side.Flag(), side.Title(), text.Line(namespace), advice)
	}
	return nil
}

// checkNamespace refuses a -n that holds no machines.
func (c connectionFlags) checkNamespace(s *fleet.Snapshot) error {
	if c.namespace == "" || c.allNamespaces || s.Totals.Sets+s.Totals.Machines > 0 {
		return nil
	}
	for g := range s.Groups.All() {
		if g.Object != nil {
			return nil
		}
	}
	return cmp.Or(report.CheckAccess(s), fmt.Errorf("namespace %s has no sets or machines; check its name, or pass -A for every namespace", c.namespace))
}

func awaitLoaded(src *source.Source) (*fleet.Snapshot, error) {
	s, err := src.Store.Until(src.Ctx, func(s *fleet.Snapshot) bool { return s.Loaded })
	if err != nil {
		return nil, err
	}
	return s, checkUsable(src, s)
}

// checkUsable refuses a cluster whose machines are out of reach, or of which nothing can be shown.
// Other kinds that cannot be read are named in the report.
func checkUsable(src *source.Source, s *fleet.Snapshot) error {
	anyListed := false
	for _, h := range s.Kinds {
		role := h.Kind.Role
		setOrMachine := role.IsSet() || role.IsMachine()
		lostContact := h.Listed && !role.Optional()
		if h.State == object.Stale && (setOrMachine || lostContact) {
			return fmt.Errorf("cannot read %s: %s", h.Kind, h.Reason)
		}
		if h.Listed && (setOrMachine || role == object.Node) {
			anyListed = true
		}
	}
	if anyListed || src.Kind == source.Dump {
		return nil
	}
	return cmp.Or(report.CheckAccess(s), fmt.Errorf("no MachineSet, Machine or Node can be read (%s); %s", report.Unseen(s), report.AskForReadRole))
}

// transientTimeout is how long the states last that controllers pass through in normal work.
const transientTimeout = 3 * time.Second

// loadListed is load, and waits for the optional kinds that are late.
func (a *app) loadListed(ctx context.Context, _ ...plan.Target) (*source.Source, *fleet.Snapshot, error) {
	src, _, err := a.load(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer a.busyLoading(src)()
	// A watcher gives up on a list that makes no progress, which bounds this wait.
	s, err := src.Store.Until(src.Ctx, func(s *fleet.Snapshot) bool { return src.Past || !s.Pending() })
	if err != nil {
		src.Close()
		return nil, nil, err
	}
	return src, s, nil
}

// loadSettled is loadTargets for the whole cluster.
func (a *app) loadSettled(ctx context.Context) (*source.Source, *fleet.Snapshot, error) {
	return a.loadTargets(ctx)
}

// loadTargets is loadListed, followed by settle.
func (a *app) loadTargets(ctx context.Context, targets ...plan.Target) (*source.Source, *fleet.Snapshot, error) {
	src, _, err := a.loadListed(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer a.busy("checking")()
	s, err := a.settle(src, targets, func(limit time.Duration, changes int) {
		a.say("Waiting up to %s for %s to settle.", limit, text.Count(changes, "change"))
	})
	if err != nil {
		src.Close()
		return nil, nil, err
	}
	return src, s, nil
}

// settle waits for the states that are in their grace period to pass or
// become findings, since a command that runs once has no later frame to report them in. It then reads
// what explains the findings. It calls announce before a long wait. With targets, only their groups are waited for.
func (a *app) settle(src *source.Source, targets []plan.Target, announce func(limit time.Duration, changes int)) (*fleet.Snapshot, error) {
	if src.Past {
		s := src.Store.ExplainDrains(src.Ctx) // Its time stands still.
		return s, checkUsable(src, s)
	}
	if src.Kind != source.Dump {
		src.Store.AwaitJobs(src.Ctx, src.Store.Snapshot().Jobs())
	}
	groups := groupsOf(src.Store.Snapshot(), targets)
	if changes := awaitSettled(src, groups, transientTimeout); changes > 0 && src.Ctx.Err() == nil {
		grace := a.config.Findings
		limit := max(cmp.Or(grace.Settle, fleet.DefaultSettle), cmp.Or(grace.Flip, fleet.DefaultFlip))
		announce(limit, changes)
		awaitSettled(src, groups, limit)
	}
	s := src.Store.Explain(src.Ctx)
	return s, cmp.Or(context.Cause(src.Ctx), checkUsable(src, s))
}

// groupsOf lists the groups at and below some targets. It is nil without targets, which stands for every group.
func groupsOf(s *fleet.Snapshot, targets []plan.Target) []join.GroupID {
	if len(targets) == 0 {
		return nil
	}
	groups := []join.GroupID{}
	places, _ := plan.NewIndex(s).Locate(targets) // The command reports a target that does not exist.
	for _, place := range places {
		groups = append(groups, place.Group.ID)
		for i, end := s.Below(place.Group.ID); i < end && place.Member == nil; i++ {
			groups = append(groups, s.Groups.At(i).ID)
		}
	}
	return groups
}

// awaitSettled waits, within a limit, until no state of the groups is in its grace period. It returns how many still are.
func awaitSettled(src *source.Source, groups []join.GroupID, limit time.Duration) (unsettled int) {
	ctx, cancel := context.WithTimeout(src.Ctx, limit)
	defer cancel()
	_, _ = src.Store.Until(ctx, func(s *fleet.Snapshot) bool { // Running out of time leaves the count.
		unsettled = 0
		if groups == nil {
			unsettled = s.Totals.Unsettled
		}
		for _, id := range groups {
			if g := s.Group(id); g != nil {
				unsettled += g.Tally.Unsettled
			}
		}
		return unsettled == 0
	})
	return unsettled
}
