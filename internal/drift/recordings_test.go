package drift_test

import (
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/dump"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

var capiRoles = []object.Role{object.CAPISet, object.CAPIMachine, object.CAPICluster, object.InfraMachine, object.InfraTemplate, object.InfraCluster}

// gateOff leaves the cluster as it would be without the migration: Machine API alone, with no flip state.
func gateOff(c *fixture.Cluster) {
	for _, role := range capiRoles {
		c.Remove(role, "")
	}
	for _, u := range c.Items {
		unstructured.RemoveNestedField(u.Object, "metadata", "annotations", object.CAPIMachineOfNode)
	}
	for _, u := range c.Items {
		if role := fixture.RoleOf(u); role == object.MAPISet || role == object.MAPIMachine {
			for _, path := range []string{"spec.authoritativeAPI", "spec.template.spec.authoritativeAPI", "status.authoritativeAPI",
				"status.synchronizedGeneration", "status.conditions"} {
				unstructured.RemoveNestedField(u.Object, strings.Split(path, ".")...)
			}
		}
	}
}

// asV1beta1 respells the core Cluster API objects as releases up to 4.20 store them.
func asV1beta1(c *fixture.Cluster) {
	for _, u := range c.Items {
		move := func(from, to string) {
			if value, found, _ := unstructured.NestedFieldCopy(u.Object, strings.Split(from, ".")...); found {
				unstructured.RemoveNestedField(u.Object, strings.Split(from, ".")...)
				_ = unstructured.SetNestedField(u.Object, value, strings.Split(to, ".")...)
			}
		}
		if u.GroupVersionKind().Group != object.CAPIGroup {
			continue
		}
		u.SetAPIVersion(object.CAPIGroup + "/v1beta1")
		move("spec.deletion.order", "spec.deletePolicy")
		move("status.conditions", "status.v1beta2.conditions")
		move("status.deprecated.v1beta1.conditions", "status.conditions")
		move("status.initialization.infrastructureProvisioned", "status.infrastructureReady")
		for _, path := range [][]string{{"spec"}, {"spec", "template", "spec"}} {
			found, _, _ := unstructured.NestedFieldNoCopy(u.Object, path...)
			spec, _ := found.(map[string]any)
			if ref, ok := spec["infrastructureRef"].(map[string]any); ok {
				ref["apiVersion"], ref["namespace"] = object.InfraGroup+"/v1beta2", object.CAPINamespace
				delete(ref, "apiGroup")
				delete(spec, "deletion")
			}
		}
	}
}

// unrecordedForm has no record of who set a key, so an extra one is only info.
const unrecordedForm = "without managedFields"

// The forms in which the same cluster may reach us.
var forms = map[string]edit{"as recorded": nil, unrecordedForm: withoutManagers, "as v1beta1": asV1beta1}

func TestEveryFaultIsNamed(t *testing.T) {
	t.Parallel()
	for recording, faults := range fixture.Faults(t) {
		for name, form := range forms {
			s := judge(t, recording, form)
			found := problems(s)
			if name == unrecordedForm {
				found = s.Findings()
			}
			for _, fault := range faults {
				is := func(r object.Ref) bool {
					return r.Kind == fault.Kind && r.Group() == fault.APIGroup && r.Name == fault.Name
				}
				if !slices.ContainsFunc(found, func(f *drift.Finding) bool {
					return (is(f.Object) || slices.ContainsFunc(f.Related, is)) && strings.Contains(strings.ToLower(f.Field+" "+f.Message),
						strings.ToLower(fault.Keyword))
				}) {
					t.Errorf("%s %s: nothing names %+v", recording, name, fault)
				}
			}
		}
	}
}

// brief lists the warnings and errors as "rule name key", without the part that all names share.
func brief(s *fleet.Snapshot) []string {
	var lines []string
	for _, f := range problems(s) {
		lines = append(lines, strings.TrimSpace(f.Rule+" "+strings.TrimPrefix(f.Object.Name, "demo-7xk2p-")+" "+f.Key))
	}
	slices.Sort(lines)
	return lines
}

func drifted(names string, keys ...string) (lines []string) {
	for name := range strings.FieldsSeq(names) {
		for _, key := range keys {
			lines = append(lines, "metadata-drift "+name+" "+key)
		}
	}
	return lines
}

// extraKeys are the findings for which managedFields is the only evidence.
var extraKeys = slices.Concat(
	drifted("worker-us-east-2a-8nfmr worker-us-east-2a-rqksv", "tier", "example.com/ticket", "disk"),
	drifted("capi-batch-svjr9 capi-batch-tlc6b", "label1", "label5", "label7", "anno3", "anno5", "anno7"),
	drifted("migrated-us-east-2c-vj9c4", "example.com/ticket"))

// Holding the whole list keeps out all that only looks odd.
func TestNothingElseIsNamed(t *testing.T) {
	t.Parallel()
	for recording, want := range map[string][]string{
		"config-rollout": {"config-late-node " + lateJoiner},
		"flip-blocked": {"sync-failed infra-us-east-2c", "flip-blocked infra-us-east-2c", "flip-blocked infra-us-east-2c-mx45m",
			"flip-stuck worker-us-east-2b-4wsgw"},
		"host-affinity": {"sync-failed host-any", "dedicated-host host-pinned"},
		"mapi-template-edit": slices.Concat([]string{"sync-failed worker-us-east-2a"}, slices.Repeat([]string{"placement-drift worker-us-east-2b-qmfhk"}, 3),
			drifted("worker-us-east-2a-8nfmr worker-us-east-2a-rqksv",
				"team", "shift", "tier", "example.com/owner", "example.com/runbook", "example.com/ticket", "workload", "gpu", "disk", "dedicated")),
		"master-loadbalancers": {"load-balancers master-0", "load-balancers master-1"},
		"selector-mismatch": {"selector-mismatch worker-us-east-2a",
			"ownerless-machine worker-us-east-2a-4kgp6", "ownerless-machine worker-us-east-2a-l4jpk", "ownerless-machine worker-us-east-2a-wqwcx"},
		"stale-infra-metadata": slices.Concat(drifted("capi-batch-svjr9 capi-batch-tlc6b", "label1", "label5", "label7", "anno3", "anno5", "anno7"),
			drifted("migrated-us-east-2c-vj9c4", "tier", "example.com/ticket"), drifted("migrated-us-east-2c", "tier")),
	} {
		slices.Sort(want)
		for name, form := range forms {
			got := brief(judge(t, recording, form))
			want := slices.Clone(want)
			if name == unrecordedForm {
				want = slices.DeleteFunc(want, func(line string) bool { return slices.Contains(extraKeys, line) })
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s %s:\n got %q\nwant %q", recording, name, got, want)
			}
		}
	}
}

func TestWhatOnlyLooksOddIsNotEvenRelated(t *testing.T) {
	t.Parallel()
	for recording, innocent := range map[string][]string{
		"config-rollout":       {"ip-10-0-20-83.", "ip-10-0-17-208.", "ip-10-0-61-59.", "master"},
		"host-affinity":        {"host-any-ok"},
		"mapi-template-edit":   {"mc929"},
		"master-loadbalancers": {"master-2"},
		"selector-mismatch":    {"master"},
	} {
		for _, f := range problems(judge(t, recording, nil)) {
			for _, ref := range append([]object.Ref{f.Object}, f.Related...) {
				if slices.ContainsFunc(innocent, func(name string) bool { return strings.Contains(ref.Name, name) }) {
					t.Errorf("%s: %s is named by %s", recording, ref, spell(f))
				}
			}
		}
	}
}

func TestHealthyClustersAreSilent(t *testing.T) {
	t.Parallel()
	sights := map[string][]object.Role{
		"everything": nil, "MAPI only": capiRoles, "CAPI only": {object.MAPISet, object.MAPIMachine, object.ControlPlaneSet, object.Autoscaler},
	}
	for _, h := range fleettest.Kinds() {
		sights["without "+h.Kind.String()] = []object.Role{h.Kind.Role}
	}
	healthyForms := maps.Clone(forms)
	healthyForms["with the gate off"] = gateOff
	for _, recording := range []string{"healthy-mapi", "healthy-mixed", "masters-cpms"} {
		for formName, form := range healthyForms {
			c := fixture.Recording(t, recording)
			if form != nil {
				form(c)
			}
			objects := c.Objects()
			for sight, forbidden := range sights {
				t.Run(fmt.Sprint(recording, "/", formName, "/", sight), func(t *testing.T) {
					expectSilence(t, fleettest.Store(objects, forbidden...).Snapshot())
				})
			}
		}
	}
}

// A pasted report holds a few objects, perhaps cut short, and what it lacks is unknown.
func TestPartsOfAHealthyClusterAreSilent(t *testing.T) {
	t.Parallel()
	objects := fixture.Recording(t, "healthy-mixed").Objects()
	var partial []object.Health
	for _, h := range fleettest.Kinds() {
		partial = append(partial, object.Health{Kind: h.Kind, State: object.Partial})
	}
	for i, o := range objects {
		cut, err := object.Decode(fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,"metadata":{"name":%q,"namespace":%q}}`, o.APIVersion, o.Kind, o.Name,
			o.Namespace))
		if err != nil {
			t.Fatal(err)
		}
		cut.CutShort = true
		others := slices.Delete(slices.Clone(objects), i, i+1)
		for name, part := range map[string][]*object.Object{"only": {o}, "without": others, "cutting": append(slices.Clone(others), cut)} {
			t.Run(name+" "+o.String(), func(t *testing.T) { expectSilence(t, recorded(part, partial, fleettest.Now)) })
		}
	}
}

func TestSickClustersInPartRaiseNothingNew(t *testing.T) {
	t.Parallel()
	for _, recording := range fixture.Names(t) {
		objects := fixture.Recording(t, recording).Objects()
		named := map[string]bool{}
		for _, f := range problems(fleettest.Store(objects).Snapshot()) {
			for _, ref := range append([]object.Ref{f.Object}, f.Related...) {
				named[ref.Name] = true
			}
		}
		for _, h := range fleettest.Kinds() {
			s := fleettest.Store(objects, h.Kind.Role).Snapshot()
			checkForm(t, s)
			for _, f := range problems(s) {
				if !named[f.Object.Name] {
					t.Errorf("%s without %s: false alarm: %s", recording, h.Kind, spell(f))
				}
			}
		}
	}
}

func recorded(objects []*object.Object, kinds []object.Health, now time.Time) *fleet.Snapshot {
	store := fleet.NewStore(fleet.Options{Recorded: true, Now: func() time.Time { return now }})
	store.Fill(objects, kinds)
	return store.Snapshot()
}

func TestPublicClustersAreSilent(t *testing.T) {
	t.Parallel()
	root := filepath.Join(fixture.Reference(t), "public")
	clusters := 0
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		t.Run(strings.TrimPrefix(path, root), func(t *testing.T) {
			d, err := dump.Load(t.Context(), []string{path}, dump.Options{})
			whole := strings.Contains(path, "must-gather-clean")
			switch {
			case whole && err != nil:
				t.Fatal(err)
			case err != nil:
				t.Skip(err)
			case whole:
				clusters++
			}
			expectSilence(t, recorded(d.Objects, d.Kinds, d.Now))
		})
		return nil
	})
	if err != nil || clusters == 0 {
		t.Fatalf("%d clusters were judged: %v", clusters, err)
	}
}

func TestDemoShowsItsFaultsAndNoOthers(t *testing.T) {
	t.Parallel()
	s := fleettest.Store(fleettest.Decode(t, sim.Demo(fleettest.Now))).Snapshot()
	checkForm(t, s)
	var got []string
	for g := range s.Groups.All() {
		for _, f := range g.Findings {
			if f.Severity > drift.Info {
				got = append(got, strings.TrimSpace(g.ID.String()+": "+f.Rule+" "+f.Key))
			}
		}
	}
	want := []string{
		"control plane: load-balancers",
		"batch-2a: metadata-drift queue",
		"ci-2c: selector-mismatch",
		"infra-2c: sync-failed", "infra-2c: flip-blocked",
		"oracle-2a: dedicated-host",
		"search-2b: metadata-drift team", "search-2b: metadata-drift tier", "search-2b: placement-drift",
		"spot-2c: config-late-node",
		"ownerless machines: ownerless-machine",
	}
	slices.Sort(got)
	slices.Sort(want)
	got = slices.Compact(got)
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}

func TestSimulatedFleetHasNoFindings(t *testing.T) {
	t.Parallel()
	for _, f := range fleettest.Store(fleettest.Decode(t, sim.Fleet(fleettest.Now, 7, 3))).Snapshot().Findings() {
		t.Error(spell(f))
	}
}
