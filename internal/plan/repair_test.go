package plan_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

const (
	mirroredMachine = "migrated-us-east-2c-vj9c4"
	mirroredNode    = "ip-10-0-95-58"
)

func TestRepairPlansBesideMirrors(t *testing.T) {
	const (
		taint  = `{"effect":"NoSchedule","key":"dedicated"}`
		always = `{"effect":"NoSchedule","key":"dedicated","propagation":"Always"}`
	)
	onNode := func(patch string) edit { return edit{object.Node, mirroredNode + ".us-east-2.compute.internal", patch} }
	writtenBy := func(manager string) []edit {
		return []edit{onNode(fmt.Sprintf(`{"metadata":{"managedFields":[{"manager":%q,"fieldsV1":{"f:metadata":{"f:labels":{"f:tier":{}}}}}]}}`, manager))}
	}
	aboveNode := []string{"CAPI Machine " + mirroredMachine + " " + dropTier, "AWSMachine " + mirroredMachine + " " + dropTier}
	everyLevel := []string{aboveNode[0], aboveNode[1], "Node " + mirroredNode + " " + dropTier}
	converting := []edit{{object.MAPISet, "2b", template(taints(taint))}, {object.CAPISet, "2b", template(taints(always))}}
	testPlans(t, []planCase{{
		name: "a Node's key is not left to OpenShift's Cluster API", recording: "stale-infra-metadata", edits: writtenBy("cluster-api-controller-manager"),
		plan: repair(keys("tier"), machine(mirroredMachine)), steps: everyLevel,
	}, {
		name: "nor to one of any other name", recording: "stale-infra-metadata", edits: writtenBy("capi-core"),
		plan: repair(keys("tier"), machine(mirroredMachine)), steps: everyLevel,
	}, {
		name: "a key that a mirror out of sync would put back stays", recording: "stale-infra-metadata",
		edits: []edit{{object.MAPIMachine, "vj9c4", `{"status":{"conditions":[{"type":"Synchronized","status":"False","reason":"Failed"}]}}`}},
		plan:  repair(keys("tier"), machine(mirroredMachine)), steps: aboveNode, notes: []string{"stays-on-locked-mirror"},
	}, {
		name: "a mirror's old taint is named, and not patched", edits: []edit{{object.CAPIMachine, "6xqnp", taints(always)}},
		plan: repair(plan.Repair{}, machine("worker-2b-6xqnp")), notes: []string{"unfixed", "unfixed Flip the set before its machines"},
	}, {
		name: "where taints convert, none is moved, and a missing one is set", edits: converting,
		plan:  repair(plan.Repair{MoveTaints: true}, machine("worker-2b-6xqnp")),
		steps: []string{"MAPI Machine worker-2b-6xqnp " + taints(taint)}, notes: []string{"taints-convert"},
		choices: []string{"[x] worker-2b-6xqnp: set taint dedicated:NoSchedule"},
	}})
}

const (
	bothLoadBalancers = `{"spec":{"providerSpec":{"value":{"loadBalancers":[{"name":"int","type":"network"},{"name":"ext","type":"network"}]}}}}`
	noLoadBalancers   = `{"spec":{"providerSpec":{"value":{"loadBalancers":null}}}}`
	dropDisk          = `{"metadata":{"labels":{"disk":null}}}`
	dropTier          = `{"metadata":{"labels":{"tier":null}}}`
)

func repair(request plan.Repair, targets ...plan.Target) planner {
	request.Named = targets
	return request.Plan
}

func keys(keys ...string) plan.Repair { return plan.Repair{Keys: keys} }

func taints(list string) string { return `{"spec":{"taints":[` + list + `]}}` }

func template(body string) string { return `{"spec":{"template":` + body + `}}` }

func TestRepairPlans(t *testing.T) {
	stale, worker := machine("worker-2a-8nfmr"), machine("worker-2b-6xqnp")
	const (
		stream  = `{"effect":"NoSchedule","key":"dedicated","value":"stream"}`
		evict   = `{"effect":"NoExecute","key":"evict"}`
		foreign = `{"effect":"NoSchedule","key":"node.kubernetes.io/unschedulable"}`
		stray   = `{"metadata":{"labels":{"stray":"x"},"managedFields":null}}`
	)
	testPlans(t, []planCase{{
		name: "healthy", recording: "healthy-mixed",
		plan:  repair(plan.Repair{Unknown: true, Taints: true}, set("worker-2a"), set("worker-2b"), machine("master-0")),
		notes: []string{"nothing-to-repair"},
	}, {
		name: "a removal goes to every level, from the top down", recording: "mapi-template-edit", plan: repair(keys("disk"), stale),
		steps: []string{
			`MAPI Machine worker-2a-8nfmr {"spec":` + dropDisk + `}`, "CAPI Machine worker-2a-8nfmr " + dropDisk,
			"AWSMachine worker-2a-8nfmr " + dropDisk, "Node ip-10-0-25-207 " + dropDisk,
		},
		choices: []string{"[x] worker-2a-8nfmr: remove label disk"},
	}, {
		name: "a change goes to the top alone, for each machine of a set", recording: "mapi-template-edit", plan: repair(keys("team", "workload"), set("worker-2a")),
		steps: []string{
			`MAPI Machine worker-2a-8nfmr {"metadata":{"labels":{"team":"ranking"}},"spec":{"metadata":{"labels":{"workload":"stream"}}}}`,
			`MAPI Machine worker-2a-rqksv {"metadata":{"labels":{"team":"ranking"}},"spec":{"metadata":{"labels":{"workload":"stream"}}}}`,
		},
		choices: []string{"[x] worker-2a: set label team=ranking on 2 machines", "[x] worker-2a: set label workload=stream on 2 machines"},
		notes:   []string{"keys-change-on-nodes 2", "undo-repair"},
	}, {
		name: "a skipped key", recording: "mapi-template-edit",
		plan:    repair(plan.Repair{Keys: []string{"team", "tier"}, SkipKeys: []string{"tier"}}, stale),
		steps:   []string{`MAPI Machine worker-2a-8nfmr {"metadata":{"labels":{"team":"ranking"}}}`},
		choices: []string{"[x] worker-2a-8nfmr: set label team=ranking", "[ ] worker-2a-8nfmr: remove label tier"},
	}, {
		name: "a toggled choice", recording: "mapi-template-edit",
		plan: func(s *fleet.Snapshot) *plan.Plan {
			options := keys("team", "tier")
			options.Toggled = map[string]bool{repair(options, stale)(s).Choices[1].ID: false}
			return repair(options, stale)(s)
		},
		steps: []string{`MAPI Machine worker-2a-8nfmr {"metadata":{"labels":{"team":"ranking"}}}`},
	}, {
		name: "one machine of a choice, by its finding's ID", recording: "mapi-template-edit",
		plan: func(s *fleet.Snapshot) *plan.Plan {
			options := keys("team")
			i := slices.IndexFunc(s.Findings(), func(f *drift.Finding) bool { return f.Key == "team" && f.Machine == stale.Name })
			options.Toggled = map[string]bool{s.Findings()[i].ID(): false}
			return repair(options, set("worker-2a"))(s)
		},
		steps: []string{`MAPI Machine worker-2a-rqksv {"metadata":{"labels":{"team":"ranking"}}}`},
	}, {
		name: "under Cluster API the locked mirror is left to follow", recording: "stale-infra-metadata", plan: repair(keys("tier"), set("migrated-us-east-2c")),
		steps: []string{"CAPI Machine migrated-us-east-2c-vj9c4 " + dropTier, "AWSMachine migrated-us-east-2c-vj9c4 " + dropTier, "Node ip-10-0-95-58 " + dropTier},
		notes: []string{"unfixed machineset/migrated-us-east-2c", "unfixed template is locked"},
	}, {
		name: "only the infra machine is stale", recording: "stale-infra-metadata", plan: repair(keys("label1", "anno3"), machine("capi-batch-svjr9")),
		steps: []string{`AWSMachine capi-batch-svjr9 {"metadata":{"annotations":{"anno3":null},"labels":{"label1":null}}}`},
	}, {
		name:  "a key of unknown origin stays",
		edits: []edit{{object.MAPIMachine, "6xqnp", stray}, {object.CAPIMachine, "6xqnp", stray}, {object.InfraMachine, "6xqnp", stray}},
		plan:  repair(keys("stray"), worker), choices: []string{"[ ] worker-2b-6xqnp: remove label stray"},
	}, {
		name:  "unless it is asked for",
		edits: []edit{{object.MAPIMachine, "6xqnp", stray}, {object.CAPIMachine, "6xqnp", stray}, {object.InfraMachine, "6xqnp", stray}},
		plan:  repair(plan.Repair{Keys: []string{"stray"}, Unknown: true}, worker),
		steps: []string{
			`MAPI Machine worker-2b-6xqnp {"metadata":{"labels":{"stray":null}}}`, `CAPI Machine worker-2b-6xqnp {"metadata":{"labels":{"stray":null}}}`,
			`AWSMachine worker-2b-6xqnp {"metadata":{"labels":{"stray":null}}}`,
		},
	}, {
		name: "a taint that stops sync is left out", recording: "mapi-template-edit", plan: repair(keys("dedicated"), stale),
		choices: []string{"[ ] worker-2a-8nfmr: set taint dedicated=stream:NoSchedule"},
	}, {
		name: "and is a risk when asked for", recording: "mapi-template-edit", plan: repair(plan.Repair{Keys: []string{"dedicated"}, Taints: true}, stale),
		steps: []string{"MAPI Machine worker-2a-8nfmr " + taints(stream)}, risks: []string{"taint-stops-sync"},
	}, {
		name: "NoExecute", edits: []edit{{object.MAPISet, "2b", template(taints(evict))}}, plan: repair(plan.Repair{Taints: true}, worker),
		steps: []string{"MAPI Machine worker-2b-6xqnp " + taints(evict)}, risks: []string{"taint-stops-sync", "taint-evicts"},
	}, {
		name: "one taint for another keeps the Node's own", plan: repair(plan.Repair{Taints: true, Unknown: true}, worker),
		edits: []edit{
			{object.MAPISet, "2b", template(taints(stream))}, {object.MAPIMachine, "6xqnp", taints(evict)},
			{object.MAPIMachine, "6xqnp", `{"metadata":{"managedFields":null}}`},
			{object.Node, "ip-10-0-41-8.us-east-2.compute.internal", taints(foreign + "," + evict)},
		},
		steps: []string{"MAPI Machine worker-2b-6xqnp " + taints(stream), "Node ip-10-0-41-8 " + taints(foreign+","+stream)},
		risks: []string{"taint-stops-sync", "node-loses-movable-taint"},
	}, {
		name: "a label that moves the Node to another pool", plan: repair(plan.Repair{}, worker),
		edits: []edit{
			{object.MAPISet, "2b", template(`{"spec":{"metadata":{"labels":{"pool":"other"}}}}`)},
			{object.ConfigPool, "master",
				`{"metadata":{"name":"other"},"spec":{"nodeSelector":{"matchLabels":{"pool":"other","node-role.kubernetes.io/master":null}}}}`},
		},
		steps: []string{`MAPI Machine worker-2b-6xqnp {"spec":{"metadata":{"labels":{"pool":"other"}}}}`}, risks: []string{"node-changes-pool worker other"},
	}, {
		name: "load balancers on either side", recording: "master-loadbalancers",
		plan:  repair(plan.Repair{}, machine("master-0"), machine("master-1"), machine("master-2")),
		steps: []string{"MAPI Machine master-0 " + bothLoadBalancers, "CAPI Machine master-1 " + controlPlaneLabel},
	}, {
		name: "a repair that releases a flip", recording: "master-loadbalancers", edits: []edit{{object.MAPIMachine, "master-0", toCAPI}},
		plan:  repair(plan.Repair{}, machine("master-0")),
		steps: []string{"MAPI Machine master-0 " + bothLoadBalancers}, risks: []string{"releases-flip"},
	}, {
		name: "a master that its ControlPlaneMachineSet would replace", recording: "masters-cpms", plan: repair(plan.Repair{}, machine("master-0")),
		edits: []edit{
			{object.MAPIMachine, "master-0", noLoadBalancers},
			{object.ControlPlaneSet, "cluster", template(`{"machines_v1beta1_machine_openshift_io":` + noLoadBalancers + `}`)},
		},
		refusals: []string{"control-plane-set-would-replace ControlPlaneMachineSet"},
	}, {
		name: "and one that it would not", recording: "masters-cpms", plan: repair(plan.Repair{}, machine("master-0")),
		edits: []edit{{object.MAPIMachine, "master-0", noLoadBalancers}}, steps: []string{"MAPI Machine master-0 " + bothLoadBalancers},
	}, {
		name: "a template that a topology decides", recording: "host-affinity",
		edits:    []edit{{object.CAPISet, "host-pinned", `{"metadata":{"labels":{"topology.cluster.x-k8s.io/owned":""}}}`}},
		plan:     repair(plan.Repair{Host: plan.DropAffinity}, set("host-pinned")),
		refusals: []string{"template-decided-elsewhere spec.topology"},
	}, {
		name: "placement is never patched", recording: "mapi-template-edit", plan: repair(plan.Repair{}, set("worker-2b")),
		notes: []string{"unfixed machine/worker-2b-qmfhk", "unfixed instanceType", "unfixed availabilityZone", "unfixed Replace the machine"},
	}, {
		name: "nor a selector", recording: "selector-mismatch", plan: repair(plan.Repair{}, set("worker-2a")),
		notes: []string{"unfixed machineset/worker-2a selector-mismatch"},
	}, {
		name: "nor a stuck flip", recording: "flip-blocked", plan: repair(plan.Repair{}, set("worker-2b")),
		notes: []string{"is-migrating machine/worker-2b-4wsgw"},
	}, {
		name: "which is refused by name", recording: "flip-blocked",
		plan: repair(plan.Repair{}, machine("worker-2b-4wsgw")), refusals: []string{"is-migrating"},
	}, {
		name: "only the host choices that help are offered", recording: "host-affinity", plan: repair(plan.Repair{}, set("host-pinned")),
		choices: []string{"[ ] drop the host affinity", "[ ] give a host ID"}, notes: []string{"host-needs-choice"},
	}, {
		name: "a host choice that does not help", recording: "host-affinity", plan: repair(plan.Repair{Host: plan.HostTenancy}, set("host-pinned")),
		refusals: []string{"host-choice-fails host-tenancy"},
	}})
}

func TestHostChoicesMakeANewTemplate(t *testing.T) {
	const id = "h-0123456789abcdef0"
	for _, c := range []struct{ set, choice, want string }{
		{"host-pinned", plan.DropAffinity, "default host "},
		{"host-pinned", id, "host host " + id},
		{"host-any", plan.HostTenancy, "default host "},
	} {
		s := fleettest.Store(fixture.Recording(t, "host-affinity").Objects()).Snapshot()
		p := repair(plan.Repair{Host: c.choice}, set(c.set))(s)
		if len(p.Steps()) != 2 {
			t.Fatalf("%s: steps %q, refusals %q", c.choice, stepsOf(p), p.Words(plan.Refusal))
		}
		var created unstructured.Unstructured
		must(t, json.Unmarshal(p.Steps()[0].Patch(), &created))
		var settings []string
		for _, field := range []string{"hostAffinity", "tenancy", "hostID"} {
			value, _, _ := unstructured.NestedString(created.Object, "spec", "template", "spec", field)
			settings = append(settings, value)
		}
		if got := strings.Join(settings, " "); got != c.want || created.GetName() == long(c.set) ||
			strings.Contains(string(p.Steps()[0].Patch()), "blockOwnerDeletion") {
			t.Errorf("%s: got %q in %s, want %q under a new name", c.choice, got, string(p.Steps()[0].Patch()), c.want)
		}
		equal(t, "the second step", stepsOf(p)[1:],
			[]string{shorten("CAPI MachineSet " + c.set + " " + template(`{"spec":{"infrastructureRef":{"name":"`+created.GetName()+`"}}}`))})
	}
}

// Each problem that check reports is repaired by its ID, and no other with it.
func TestACauseIsRepairedAlone(t *testing.T) {
	t.Parallel()
	s := fleettest.Store(fixture.Recording(t, "mapi-template-edit").Objects()).Snapshot()
	everything := plan.TargetsOf(s, s.Findings())
	repaired := 0
	for _, problem := range drift.Problems(s.Findings()) {
		if !problem.Repairable() {
			continue
		}
		repaired++
		want := sets.New[string]()
		for _, f := range problem.Findings {
			want.Insert(plan.RepairChoiceID(s.Group(f.Group), f))
		}
		got := sets.New[string]()
		for _, c := range repair(plan.Repair{Causes: []string{problem.ID}}, everything...)(s).Choices {
			got.Insert(c.ID)
		}
		equal(t, problem.Title(), sets.List(got), sets.List(want))
	}
	if repaired < 2 {
		t.Errorf("only %d problems can be repaired", repaired)
	}
}

func TestTheSummaryCountsFindingsAndNotRows(t *testing.T) {
	t.Parallel()
	s := fleettest.Store(edited(t, "mapi-template-edit").Objects()).Snapshot()
	p := plan.Repair{Selection: plan.Selection{All: true}}.Plan(s)
	if want := "18 findings to fix, with 8 writes."; p.Summary != want {
		t.Errorf("got %q, want %q", p.Summary, want)
	}
}

func TestTogglingChoices(t *testing.T) {
	t.Parallel()
	s := fleettest.Store(fixture.Recording(t, "host-affinity").Objects()).Snapshot()
	var options plan.Repair
	giveID := repair(options, set("host-pinned"))(s).Choices[1]
	if err := options.Toggle(giveID, "i-0abc"); err == nil || giveID.Input == "" {
		t.Errorf("%+v took an instance's ID", giveID)
	}
	must(t, options.Toggle(giveID, " h-0123456789abcdef0 "))
	p := repair(options, set("host-pinned"))(s)
	must(t, options.Toggle(p.Choices[1], ""))
	if p.Empty() || options.Host != "" {
		t.Errorf("steps %q, and then the host %q", stepsOf(p), options.Host)
	}
}

// BenchmarkRepair plans for one set whose template has gained ten labels. Time must grow with the size alone.
func BenchmarkRepair(b *testing.B) {
	for _, size := range []int{500, 5000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			s := driftingFleet(b, size)
			targets := plan.TargetsOf(s, s.Findings())
			for b.Loop() {
				if p := repair(plan.Repair{}, targets...)(s); len(p.Steps()) != size {
					b.Fatalf("%d steps", len(p.Steps()))
				}
			}
		})
	}
}

func driftingFleet(tb testing.TB, machines int) *fleet.Snapshot {
	tb.Helper()
	added := map[string]string{}
	for i := range 10 {
		added["example.com/key"+strconv.Itoa(i)] = "v"
	}
	items := sim.Fleet(fleettest.Now, 1, machines)
	for _, u := range items {
		if u.GetKind() != "MachineSet" || u.GetNamespace() != object.MAPINamespace {
			continue
		}
		if err := unstructured.SetNestedStringMap(u.Object, added, "spec", "template", "spec", "metadata", "labels"); err != nil {
			tb.Fatal(err)
		}
	}
	return fleettest.Store(fleettest.Decode(tb, items)).Snapshot()
}
