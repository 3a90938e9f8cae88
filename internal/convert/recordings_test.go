package convert

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/vectortest"
)

// recorded is a cluster's objects, joined just enough to compare them.
type recorded struct {
	*Converter
	objects []*object.Object
	byKey   map[object.Key]*object.Object
}

func index(objects []*object.Object) recorded {
	r := recorded{objects: objects, byKey: map[object.Key]*object.Object{}}
	var cluster Cluster
	for _, o := range objects {
		r.byKey[o.Key()] = o
		switch o.Role {
		case object.Infrastructure:
			cluster.Infrastructure = o
		case object.InfraCluster:
			cluster.InfraCluster = o
		case object.ClusterVersion:
			cluster.Version = o.Cluster.Version
		}
	}
	r.Converter = New(cluster)
	return r
}

func (r recorded) source(o *object.Object) Source {
	role := object.InfraMachine
	if o.Set != nil {
		role = object.InfraTemplate
	}
	return Source{o, r.byKey[machineSpec(o).InfraRef.Key(role, o.Namespace)]}
}

// pair returns the authoritative copy and its mirror. Either may be nil.
func (r recorded) pair(kind, name string) (authoritative, mirror *object.Object) {
	mapi := r.byKey[object.Key{Role: object.KindOf(object.MAPIGroup, kind).Role, Kind: kind, Namespace: object.MAPINamespace, Name: name}]
	capi := r.byKey[object.Key{Role: object.KindOf(object.CAPIGroup, kind).Role, Kind: kind, Namespace: object.CAPINamespace, Name: name}]
	if mapi == nil || mapi.Migration.Actual == object.CAPI {
		return capi, mapi
	}
	return mapi, capi
}

// drift lists how each mirror differs from the authoritative copy, and each machine from its set.
func (r recorded) drift(t *testing.T) (found []string, compared int) {
	t.Helper()
	compare := func(what string, want, got *object.Object) {
		side := got.Role.Side()
		wantSpec := r.Spec(r.source(want), side)
		gotSpec := r.Spec(r.source(got), side)
		if wantSpec == nil || gotSpec == nil {
			t.Errorf("no Spec for %s or %s", want.Ref, got.Ref)
		}
		compared++
		for _, d := range Compare(wantSpec, gotSpec) {
			found = append(found, what+" "+strings.TrimPrefix(got.Name, "demo-7xk2p-")+" "+d.Path)
		}
	}
	for _, o := range r.objects {
		authoritative, mirror := r.pair(o.Kind, o.Name)
		if o != authoritative {
			continue
		}
		if mirror != nil {
			compare("mirror", o, mirror)
		}
		if set, _ := r.pair("MachineSet", o.Owner("MachineSet")); set != nil {
			compare("machine", set, o)
		}
	}
	slices.Sort(found)
	return found, compared
}

func TestRecordingsDriftOnlyWhereTheyShould(t *testing.T) {
	t.Parallel()
	want := map[string][]string{
		"host-affinity": {"mirror host-pinned placement.tenancy"},
		"mapi-template-edit": {
			"machine worker-us-east-2b-qmfhk instanceType",
			"machine worker-us-east-2b-qmfhk placement.availabilityZone",
			"machine worker-us-east-2b-qmfhk subnet",
		},
	}
	for _, name := range fixture.Names(t) {
		if got, compared := index(fixture.Recording(t, name).Objects()).drift(t); compared == 0 || !slices.Equal(got, want[name]) {
			t.Errorf("%s: %d comparisons found %q, want %q", name, compared, got, want[name])
		}
	}
}

func TestHealthyWorkersHaveNoIssues(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"healthy-mapi", "healthy-mixed", "config-rollout", "stale-infra-metadata"} {
		r := index(fixture.Recording(t, name).Objects())
		for _, o := range r.objects {
			if machineSpec(o) == nil || strings.Contains(o.Name, "master") {
				continue
			}
			report := r.Assess(r.source(o))
			if issues := slices.Concat(report.Errors, report.Warnings, report.Losses, report.Return); len(issues) > 0 || len(report.Notes) > 0 {
				t.Errorf("%s: %s: %v %q", name, o.Ref, issues, report.Notes)
			}
		}
	}
}

func TestPublicClustersDoNotDrift(t *testing.T) {
	t.Parallel()
	dumps, _ := filepath.Glob(filepath.Join(fixture.Reference(t), "public", "must-gather-clean", "*.yaml"))
	total := 0
	for _, path := range dumps {
		var objects []*object.Object
		for _, document := range (vectortest.Case{Path: path}).Documents(t) {
			if o, err := object.Decode(document); err == nil {
				objects = append(objects, o)
			}
		}
		found, compared := index(objects).drift(t)
		total += compared
		if found != nil {
			t.Errorf("%s: %q", path, found)
		}
	}
	if total == 0 {
		t.Errorf("nothing to compare in %q", dumps)
	}
}
