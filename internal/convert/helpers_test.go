package convert

import (
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/vectortest"
)

// input is a source with its cluster, to be edited and then converted.
type input struct {
	tb testing.TB
	Source
	Cluster
}

func decode(tb testing.TB, data []byte) *object.Object {
	tb.Helper()
	o, err := object.Decode(data)
	if err != nil {
		tb.Fatal(err)
	}
	return o
}

func load(tb testing.TB, c vectortest.Case) *input {
	tb.Helper()
	in := &input{tb: tb}
	for _, document := range c.Documents(tb) {
		switch o := decode(tb, document); o.Role {
		case object.Infrastructure:
			in.Infrastructure = o
		case object.InfraCluster:
			in.InfraCluster = o
		case object.InfraMachine, object.InfraTemplate:
			in.Infra = o
		default:
			in.Object = o
		}
	}
	return in
}

func vector(tb testing.TB, name string) *input {
	tb.Helper()
	cases := vectortest.Cases(tb)
	i := slices.IndexFunc(cases, func(c vectortest.Case) bool { return c.Name == name })
	if i < 0 {
		tb.Fatalf("no vector %s", name)
	}
	return load(tb, cases[i])
}

func patched(tb testing.TB, o *object.Object, patch string) *object.Object {
	tb.Helper()
	data, err := jsonpatch.MergePatch(o.JSON(), []byte(patch))
	if err != nil {
		tb.Fatalf("%s: %v", patch, err)
	}
	return decode(tb, data)
}

// patch applies a merge patch to the set or Machine. An empty one changes nothing.
func (in *input) patch(patch string) *input {
	if patch != "" {
		in.Object = patched(in.tb, in.Object, patch)
	}
	return in
}

// provider applies a merge patch to the providerSpec or the infra machine spec. An empty one changes nothing.
func (in *input) provider(patch string) *input {
	if patch == "" {
		return in
	}
	target := &in.Infra
	if in.Infra == nil {
		target = &in.Object
		patch = `{"providerSpec":{"value":` + patch + `}}`
	}
	if in.Object.Set != nil {
		patch = `{"template":{"spec":` + patch + `}}`
	}
	*target = patched(in.tb, *target, `{"spec":`+patch+`}`)
	return in
}

func (in *input) on(version string) *input {
	in.Version = version
	return in
}

func (in *input) assess() Report { return New(in.Cluster).Assess(in.Source) }

func (in *input) spec(side object.Side) *Spec { return New(in.Cluster).Spec(in.Source, side) }

// sourceOf reads a conversion's objects as the next source.
func sourceOf(tb testing.TB, r Result) Source {
	tb.Helper()
	if len(r.Objects) == 0 {
		tb.Fatalf("no objects: %v", r.Errors)
	}
	src := Source{Object: decode(tb, r.Objects[0])}
	if len(r.Objects) > 1 {
		src.Infra = decode(tb, r.Objects[1])
	}
	return src
}

func fields(issues []Issue) (names []string) {
	for _, issue := range issues {
		names = append(names, issue.Field)
	}
	return names
}

// wantFields checks the set of fields that the issues name. P abbreviates the providerSpec.
func wantFields(tb testing.TB, what string, issues []Issue, want ...string) {
	tb.Helper()
	got := fields(issues)
	for i := range got {
		got[i] = strings.Replace(got[i], "spec.providerSpec.value", "P", 1)
	}
	slices.Sort(got)
	if !slices.Equal(slices.Compact(got), slices.Sorted(slices.Values(want))) {
		tb.Errorf("%s are on %q, want %q\n%v", what, got, want, issues)
	}
}

func rejections(issues []Issue, rejected bool) []Issue {
	return slices.DeleteFunc(slices.Clone(issues), func(i Issue) bool { return i.Rejected != rejected })
}
