package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/config"
	"github.com/machinetui/machinetui/internal/dump"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/present"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/watch"
)

func (a *app) sourceOptions() source.Options {
	options := source.Options{Findings: a.config.Findings, Program: a.name}
	if a.readOnly {
		options.ReadOnly = "--read-only is set"
	}
	return options
}

// open opens the source that the flags name. A live one is still loading when it returns.
func (a *app) open(ctx context.Context) (*source.Source, error) {
	switch {
	case a.demo && len(a.from) > 0:
		return nil, errors.New("--demo and --from are two sources; give one")
	case a.demo:
		options := a.sourceOptions()
		options.Flags = []string{"--demo"}
		return source.OpenDemo(ctx, options)
	case len(a.from) > 0:
		how, done := a.dumpOptions()
		src, err := source.Read(ctx, a.from, how, a.sourceOptions())
		if done(); err == nil {
			a.sayProblems(src.Problems)
		}
		return src, err
	}
	src, err := a.connect(ctx, a.connection, true)
	if err != nil {
		return nil, fmt.Errorf("%w\nWithout a cluster, try %s --demo, or %[2]s --from PATH for a must-gather or YAML", err, a.name)
	}
	return src, nil
}

// connect opens a live cluster. A credential plugin may use the keyboard only if interactive.
func (a *app) connect(ctx context.Context, flags connectionFlags, interactive bool) (*source.Source, error) {
	options, name := a.sourceOptions(), flags.context()
	options.Flags, options.OCFlags = flags.again()
	if a.config.ReadOnly(name) {
		options.ReadOnly = "the config file lists context " + name + " under readOnlyContexts"
	}
	load := func() (*rest.Config, error) {
		config, err := flags.load()
		if err == nil && config.ExecProvider != nil && !interactive {
			config.ExecProvider.StdinUnavailable = true
		}
		return config, err
	}
	return source.Connect(ctx, source.Cluster{
		Options: watch.Options{Load: load, MAPINamespace: flags.mapiNamespace, CAPINamespace: flags.capiNamespace},
		Context: name, Journal: config.JournalPath(),
	}, options)
}

// dumpOptions shows progress on a long load, until done is called.
func (a *app) dumpOptions() (options dump.Options, done func()) {
	options = dump.Options{Stdin: a.stdin, MAPINamespace: a.connection.mapiNamespace, CAPINamespace: a.connection.capiNamespace}
	shown, next, tty := false, time.Now().Add(5*time.Second), isTerminal(a.stderr)
	options.Progress = func(files int, bytes int64) {
		switch line := fmt.Sprintf("reading: %d files, %d MB", files, bytes>>20); {
		case bytes == 0:
		case tty:
			shown = true
			_, _ = fmt.Fprint(a.stderr, "\r"+line)
		case time.Now().After(next):
			next = time.Now().Add(5 * time.Second)
			a.say("%s", line)
		}
	}
	return options, func() {
		if shown {
			_, _ = fmt.Fprint(a.stderr, "\r\x1b[K")
		}
	}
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
	a.aim = src.WithConnectionFlags
	s, err := src.Store.Until(src.Ctx, func(s *fleet.Snapshot) bool { return s.Loaded })
	if err == nil {
		err = usable(src, s)
	}
	if err != nil {
		src.Close()
		return nil, nil, err
	}
	return src, s, nil
}

// usable refuses to report on a cluster whose machines are out of reach or wholly hidden, as that
// would look like a clean bill of health. Other kinds that cannot be read are named in the report.
func usable(src *source.Source, s *fleet.Snapshot) error {
	seen := false
	for _, h := range s.Kinds {
		machines := h.Kind.Role.IsSet() || h.Kind.Role.IsMachine()
		if h.State == object.Stale && (machines || h.Listed) {
			return fmt.Errorf("cannot read %s: %s", h.Kind, h.Reason)
		}
		seen = seen || h.Listed && (machines || h.Kind.Role == object.Node)
	}
	if !seen && src.Kind != source.Dump {
		return fmt.Errorf("no MachineSet, Machine or Node can be read (%s); ask for the read role in docs/permissions.md", present.Unseen(s))
	}
	return nil
}

// blink is how long the states last that controllers pass through in normal work.
const blink = 3 * time.Second

// awaitSettled waits, within a limit, until no state is in its grace period.
func awaitSettled(src *source.Source, limit time.Duration) *fleet.Snapshot {
	ctx, cancel := context.WithTimeout(src.Ctx, limit)
	defer cancel()
	s, _ := src.Store.Until(ctx, func(s *fleet.Snapshot) bool { return s.Totals.Unsettled == 0 })
	return s
}

// loadSettled also waits for the states that are in their grace period to pass or become findings,
// since a command that runs once has no later frame to report them in.
func (a *app) loadSettled(ctx context.Context) (*source.Source, *fleet.Snapshot, error) {
	src, _, err := a.load(ctx)
	if err != nil {
		return nil, nil, err
	}
	s := awaitSettled(src, blink)
	if s.Totals.Unsettled > 0 && src.Ctx.Err() == nil {
		a.say("waiting to see whether %s will pass...", text.Count(s.Totals.Unsettled, "recent change"))
		grace := a.config.Findings
		s = awaitSettled(src, max(cmp.Or(grace.Settle, fleet.DefaultSettle), cmp.Or(grace.Flip, fleet.DefaultFlip)))
	}
	if err = cmp.Or(context.Cause(src.Ctx), usable(src, s)); err != nil {
		src.Close()
	}
	return src, s, err
}
