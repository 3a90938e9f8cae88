// Package source opens what the commands and the dashboard work on: a live cluster, a dump or the
// demo. Each becomes the same store and writer, so nothing above needs to know which it has.
package source

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/dump"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/history"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/watch"
)

// Kind says where a source's objects come from.
type Kind string

// The kinds of source.
const (
	Live Kind = "live"
	Dump Kind = "dump"
	Demo Kind = "DEMO"
)

// Source is one open cluster.
type Source struct {
	Kind Kind
	// Context and Server say which live cluster it is; Origin, which files a dump is, or that it is simulated.
	Context, Server, Origin string
	ReadOnly                bool
	// Undated marks a dump in which nothing tells when it was taken.
	Undated bool
	// WithConnectionFlags completes a printed command so that it reaches this cluster, and not the default one.
	WithConnectionFlags func(command string) string
	Store               *fleet.Store
	// History is what has happened in the Store or, for a source that is Past, in the one that it is a moment of.
	History *history.Log
	Writer  *actions.Writer
	// Past marks a dump that is one moment of a recording, or of a watch that has been rewound.
	Past bool
	// Recording is the path that --record writes to, or empty. Recorder is set with it.
	Recording string
	Recorder  *history.Recorder
	// Config reaches the server, for what is read on demand. It is nil for a dump.
	Config func() *rest.Config
	// Problems is the input that could not be read.
	Problems []dump.Problem
	// Incomplete marks input that was cut or partly unreadable, on which no verdict may be clean.
	Incomplete bool
	// ClockSkew is how far the server's clock was ahead of this computer's on connecting.
	ClockSkew time.Duration

	// Ctx ends when the source is closed or has crashed, with the crash as its cause.
	Ctx context.Context
	end context.CancelCauseFunc
	// gatheredLogs are a must-gather's, or nil.
	gatheredLogs *dump.Logs
	// journal is the path of the one that journalRead adds to the History, once.
	journal     string
	journalRead *sync.Once
}

// Options apply to every kind of source.
type Options struct {
	Findings fleet.Options
	// ReadOnly is why writes are forbidden, or empty.
	ReadOnly string
	// Program is how machinetui was called. Flags are those that lead it to this source again, and
	// OCFlags those that lead oc there.
	Program        string
	Flags, OCFlags []string
	// Journal is the path that a dump's undo reads.
	Journal string
	// At is when a dump was taken, or which moment of a recording to open. Zero leaves that to the files.
	At time.Time
	// Rewindable reads a recording beyond At, and opens it at its end.
	Rewindable bool
	// NoHistory leaves the source without a History, which costs a tenth of a large fleet's memory.
	NoHistory bool
}

// withConnectionFlags completes a command of ours or of oc. Any other line of shell stays as it is.
func (o Options) withConnectionFlags(line string) string {
	command, chained := strings.CutSuffix(line, " &&")
	var flags []string
	if arguments, ours := strings.CutPrefix(command, "machinetui "); ours {
		command = cmp.Or(o.Program, "machinetui") + " " + arguments
		flags = o.Flags
	} else if strings.HasPrefix(command, "oc ") || strings.HasSuffix(command, "| oc create -f -") {
		flags = o.OCFlags
	}
	if len(flags) > 0 {
		command += " " + text.Command(flags...)
	}
	if chained {
		command += " &&"
	}
	return command
}

// Cluster is a live cluster to connect to.
type Cluster struct {
	watch.Options
	Context string
	Journal string
}

// Connect opens a live cluster. The store fills in the background.
func Connect(ctx context.Context, cluster Cluster, options Options) (*Source, error) {
	connection, err := watch.Connect(ctx, cluster.Options)
	if err != nil {
		return nil, err
	}
	options.Findings.Namespaces = object.Namespaces{MAPI: cluster.MAPINamespace, CAPI: cluster.CAPINamespace}
	if options.Findings.Now == nil {
		options.Findings.Now = connection.Now
	}
	var s *Source
	snapshot := func() *fleet.Snapshot { return s.Store.Snapshot() }
	options.Findings.ReadWorkloads, options.Findings.PreviewWorkloads, err = liveWorkloads(connection.Config(), snapshot)
	if err != nil {
		return nil, err
	}
	options.Findings.ReadLinked = (&linkedReader{config: connection.Config}).read
	s = newSource(ctx, Live, options)
	s.ClockSkew = connection.ClockSkew()
	s.Context = cluster.Context
	s.Config = connection.Config
	s.Server = connection.Config().Host
	if address, err := url.Parse(s.Server); err == nil && address.Host != "" {
		s.Server = address.Host
	}
	s.Writer, err = actions.NewWriter(actions.WriterOptions{
		Config:   connection.Config(),
		Store:    s.Store,
		History:  s.History,
		ReadOnly: options.ReadOnly,
		Context:  cluster.Context,
		Flags:    options.OCFlags,
		Journal:  cluster.Journal,
	})
	if err != nil {
		s.Close()
		return nil, err
	}
	s.spawn(func() error {
		connection.Run(s.Ctx, s.Store)
		return nil
	})
	s.spawn(func() error {
		s.Store.FollowDrains(s.Ctx)
		return nil
	})
	s.spawn(func() error {
		s.Store.FollowInquiries(s.Ctx)
		return nil
	})
	return s, nil
}

// demoStep slows the demo's controllers enough for each stage of a flip to be seen.
const demoStep = 600 * time.Millisecond

// Simulate serves the objects inside this process, with stand-in controllers, and connects to them as to any cluster.
// It sets scope.Load.
func Simulate(ctx context.Context, objects []*unstructured.Unstructured, scope watch.Options, options Options) (*Source, error) {
	server := sim.NewServer(objects)
	scope.Load = func() (*rest.Config, error) { return server.Config(), nil }
	s, err := Connect(ctx, Cluster{Options: scope}, options)
	if err != nil {
		return nil, err
	}
	s.Kind = Demo
	s.Server = ""
	s.Origin = "simulated cluster"
	s.spawn(func() error { return sim.Run(s.Ctx, server.Config(), sim.Options{Step: demoStep}) })
	return s, nil
}

func newSource(ctx context.Context, kind Kind, options Options) *Source {
	s := &Source{Kind: kind, ReadOnly: options.ReadOnly != "", WithConnectionFlags: options.withConnectionFlags}
	options.Findings.ReadLogs = s.lastErrors
	s.journal = options.Journal
	s.journalRead = &sync.Once{}
	if options.NoHistory {
		s.Store = fleet.NewStore(options.Findings)
	} else {
		s.Store, s.History = history.NewStore(options.Findings, history.DefaultBudget)
	}
	s.Ctx, s.end = context.WithCancelCause(ctx)
	return s
}

// Crash is the cause with which a source ends when its background work fails.
type Crash struct{ error }

// Recovered describes a panic. Call it in the deferred function, while the stack is still the panic's.
func Recovered(cause any) Crash {
	return Crash{fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())}
}

// spawn runs background work. A panic there ends the source rather than the process, which must
// first restore the terminal.
func (s *Source) spawn(work func() error) {
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				s.end(Recovered(cause))
			}
		}()
		if err := work(); err != nil {
			s.end(Crash{err})
		}
	}()
}

// Close stops the background work, without waiting for it.
func (s *Source) Close() { s.end(nil) }

// Name is the cluster's own name, or else what the operator opened.
func (s *Source) Name(snapshot *fleet.Snapshot) string {
	return cmp.Or(snapshot.ClusterName(), s.Context, s.Server, s.Origin)
}

// Describe names the cluster fully, for wherever a write is confirmed or a report is headed.
func (s *Source) Describe(snapshot *fleet.Snapshot) string {
	switch {
	case s.Past:
		return fmt.Sprintf("%s (recording, %s)", s.Name(snapshot), s.AsOf())
	case s.Kind == Demo:
		return s.Name(snapshot) + " (DEMO: nothing real is changed)"
	case s.Kind == Dump:
		return fmt.Sprintf("%s (dump, %s)", s.Name(snapshot), s.AsOf())
	default:
		return fmt.Sprintf("%s (context %s, %s)", s.Name(snapshot), cmp.Or(s.Context, "none"), s.Server)
	}
}

// AsOf says when the objects were as they are shown.
func (s *Source) AsOf() string {
	if s.Undated {
		return "undated"
	}
	return "as of " + text.Stamp(s.Store.Now())
}
