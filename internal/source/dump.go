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
	"github.com/machinetui/machinetui/internal/text"
)

// Read opens files, read-only. Time stands still at the moment they were collected.
func Read(ctx context.Context, paths []string, how dump.Options, options Options) (*Source, error) {
	d, err := dump.Load(ctx, paths, how)
	if err != nil {
		return nil, err
	}
	taken := cmp.Or(d.Now, time.Now())
	options.Findings.Recorded, options.Findings.Now = true, func() time.Time { return taken }
	options.Findings.Namespaces = object.Namespaces{MAPI: d.MAPINamespace, CAPI: d.CAPINamespace}
	options.ReadOnly = "--from opens files, not a cluster"
	s := newSource(ctx, Dump, options)
	s.Origin, s.Undated, s.Problems = strings.Join(paths, ", "), d.Now.IsZero(), append(d.Problems, mixedClusters(d.Objects)...)
	if s.Origin == "-" {
		s.Origin = "standard input"
	}
	s.Store.Fill(d.Objects, d.Kinds)
	s.Writer, err = actions.NewWriter(actions.WriterOptions{Store: s.Store, ReadOnly: options.ReadOnly})
	return s, err
}

// mixedClusters notices the files of several clusters read as one, by their masters.
func mixedClusters(objects []*object.Object) []dump.Problem {
	var names []string
	for _, o := range objects {
		if name := o.Labels[object.MAPIClusterLabel]; o.Labels[object.MAPIRoleLabel] == "master" && name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) < 2 {
		return nil
	}
	return []dump.Problem{{Message: "the input holds the clusters " + text.List(names) + ", which are shown as one; open each by itself"}}
}
