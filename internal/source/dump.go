package source

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/dump"
	"github.com/machinetui/machinetui/internal/object"
)

// Read opens files, read-only. Time stands still at the moment they were collected.
func Read(ctx context.Context, paths []string, how dump.Options, options Options) (*Source, error) {
	d, err := dump.Load(ctx, paths, how)
	if err != nil {
		return nil, err
	}
	taken := cmp.Or(d.Now, time.Now())
	options.Findings.Recorded = true
	options.Findings.Now = func() time.Time { return taken }
	options.Findings.Namespaces = object.Namespaces{MAPI: d.MAPINamespace, CAPI: d.CAPINamespace}
	options.ReadOnly = "--from opens files, not a cluster"
	s := newSource(ctx, Dump, options)
	s.Undated = d.Now.IsZero()
	s.Problems = d.Problems
	s.Origin = strings.Join(paths, ", ")
	if s.Origin == "-" {
		s.Origin = "standard input"
	}
	s.Incomplete = slices.ContainsFunc(d.Problems, func(p dump.Problem) bool { return p.Incomplete })
	s.Store.Fill(d.Objects, d.Kinds)
	s.Writer, err = actions.NewWriter(actions.WriterOptions{Store: s.Store, ReadOnly: options.ReadOnly})
	return s, err
}
