package actions_test

import (
	"testing"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
)

const (
	toCAPI            = `{"spec":{"authoritativeAPI":"ClusterAPI"}}`
	toMAPI            = `{"spec":{"authoritativeAPI":"MachineAPI"}}`
	templateToCAPI    = `{"spec":{"template":` + toCAPI + `}}`
	templateToMAPI    = `{"spec":{"template":` + toMAPI + `}}`
	controlPlaneLabel = `{"metadata":{"labels":{"cluster.x-k8s.io/control-plane":""}}}`
	migrating         = `{"status":{"authoritativeAPI":"Migrating"}}`
	terminating       = `{"metadata":{"deletionTimestamp":"2026-12-25T02:59:00Z"}}`
	autoscaled        = `{"metadata":{"annotations":{"` + object.MAPIAutoscalerMin + `":"1","` + object.MAPIAutoscalerMax + `":"6"}}}`
)

func flip(to object.Side, targets ...actions.Target) planner {
	return func(s *fleet.Snapshot) *actions.Plan { return actions.Flip(s, targets, to) }
}

func migrate(to object.Side, targets ...actions.Target) planner {
	return func(s *fleet.Snapshot) *actions.Plan { return actions.Migrate(s, targets, to, 2) }
}

func TestFlipPlans(t *testing.T) {
	worker := machine("worker-2b-6xqnp")
	testPlans(t, []planCase{{
		name: "a set", plan: flip(object.CAPI, set("worker-2a"), set("worker-2a")),
		steps: []string{"MAPI MachineSet worker-2a " + toCAPI},
		notes: []string{"2 machines of worker-2a will stay on Machine API", "cannot be cancelled", "neither drains"},
	}, {
		name: "a machine", plan: flip(object.CAPI, worker),
		steps: []string{"MAPI Machine worker-2b-6xqnp " + toCAPI}, notes: []string{"Node ip-10-0-41-8 gains the labels"},
	}, {
		name: "a flip back is requested on the mirror", recording: "healthy-mixed", plan: flip(object.MAPI, set("worker-2a"), machine("worker-2a-tkpcx")),
		steps: []string{"MAPI MachineSet worker-2a " + toMAPI, "MAPI Machine worker-2a-tkpcx " + toMAPI},
	}, {
		name: "already there", plan: flip(object.MAPI, worker), notes: []string{"is already on Machine API"},
	}, {
		name: "a master is labelled first", plan: flip(object.CAPI, machine("master-1")),
		steps: []string{"MAPI Machine master-1 " + controlPlaneLabel, "MAPI Machine master-1 " + toCAPI}, notes: []string{"loses its load balancers"},
	}, {
		name: "a master that has the label", plan: flip(object.CAPI, machine("master-1")),
		edits: []edit{{object.MAPIMachine, "master-1", controlPlaneLabel}, {object.CAPIMachine, "master-1", controlPlaneLabel}},
		steps: []string{"MAPI Machine master-1 " + toCAPI},
	}, {
		name: "a master whose request is waiting still gets the label", plan: flip(object.CAPI, machine("master-1")),
		edits: []edit{{object.MAPIMachine, "master-1", toCAPI}},
		steps: []string{"MAPI Machine master-1 " + controlPlaneLabel}, notes: []string{"requested already"},
	}, {
		name: "a master regains its load balancers before it comes back", recording: "master-loadbalancers", plan: flip(object.MAPI, machine("master-1")),
		steps: []string{"CAPI Machine master-1 " + controlPlaneLabel, "MAPI Machine master-1 " + toMAPI},
	}, {
		name: "withdraw", recording: "flip-blocked", plan: flip(object.MAPI, set("infra-us-east-2c")),
		steps: []string{"MAPI MachineSet infra-us-east-2c " + toMAPI}, notes: []string{"withdrawing it is clean"},
	}, {
		name: "a set that would not count one of its machines", recording: "healthy-mixed", edits: []edit{{object.MAPIMachine, "zhddk", ""}}, plan: flip(object.MAPI, set("worker-2a")),
		steps: []string{"MAPI MachineSet worker-2a " + toMAPI}, risks: []string{"no mirror of worker-2a-zhddk"},
	}, {
		name: "a paused Cluster is a risk", edits: []edit{{object.CAPICluster, "", `{"spec":{"paused":true}}`}}, plan: flip(object.CAPI, set("worker-2a")),
		steps: []string{"MAPI MachineSet worker-2a " + toCAPI}, risks: []string{"Cluster is paused"},
	}, {
		name: "an autoscaled set is a risk", edits: []edit{{object.MAPISet, "2a", autoscaled}, {object.CAPISet, "2a", autoscaled}}, plan: flip(object.CAPI, set("worker-2a")),
		steps: []string{"MAPI MachineSet worker-2a " + toCAPI}, risks: []string{"autoscal"},
	},
		{name: "no revert while Migrating", recording: "flip-blocked", plan: flip(object.CAPI, machine("worker-2b-4wsgw")), refusals: []string{"is Migrating"}},
		{name: "taints", recording: "mapi-template-edit", plan: flip(object.CAPI, set("worker-2a")), refusals: []string{"spec.template.spec.taints"}},
		{name: "a ControlPlaneMachineSet", recording: "masters-cpms", plan: flip(object.CAPI, machine("master-0")), refusals: []string{"ControlPlaneMachineSet"}},
		{name: "host settings", recording: "host-affinity", plan: flip(object.MAPI, set("host-pinned")), refusals: []string{"host"}},
		{name: "only in Cluster API", recording: "healthy-mixed", plan: flip(object.MAPI, set("capi-only-us-east-2c")), refusals: []string{"only in Cluster API"}},
		{name: "no such thing", plan: flip(object.CAPI, worker, set("nope")), refusals: []string{"machineset/nope: it does not exist"}},
		{name: "the twin is forbidden", forbidden: []object.Role{object.MAPIMachine}, plan: flip(object.CAPI, worker), refusals: []string{"forbidden"}},
		{name: "the infra machine is forbidden", forbidden: []object.Role{object.InfraMachine}, plan: flip(object.CAPI, worker), refusals: []string{"destroys the instance"}},
		{name: "a terminating infra machine", edits: []edit{{object.InfraMachine, "6xqnp", terminating}}, plan: flip(object.CAPI, worker), refusals: []string{"destroy the instance"}},
		{name: "deleting", edits: []edit{{object.MAPIMachine, "6xqnp", terminating}}, plan: flip(object.CAPI, worker), refusals: []string{"being deleted"}},
		{name: "provisioning", edits: []edit{{object.MAPIMachine, "6xqnp", `{"status":{"phase":"Provisioning"}}`}}, plan: flip(object.CAPI, worker), refusals: []string{"Provisioning"}},
		{name: "a mirror that is behind", edits: []edit{{object.MAPIMachine, "6xqnp", `{"metadata":{"generation":40}}`}}, plan: flip(object.CAPI, worker), refusals: []string{"not Synchronized"}},
		{name: "the gate is off", edits: []edit{{object.MAPIMachine, "6xqnp", `{"status":{"authoritativeAPI":null}}`}}, plan: flip(object.CAPI, worker), refusals: []string{"feature gate"}},
	})
}

func TestMigratePlans(t *testing.T) {
	testPlans(t, []planCase{{
		name: "machines, then sets with the template first, then masters", plan: migrate(object.CAPI, machine("master-0"), set("worker-2a"), set("worker-2c")),
		steps: []string{
			"MAPI Machine worker-2a-4gg8d " + toCAPI, "MAPI Machine worker-2a-pzcg6 " + toCAPI,
			"MAPI MachineSet worker-2a " + templateToCAPI, "MAPI MachineSet worker-2a " + toCAPI,
			"MAPI MachineSet worker-2c " + templateToCAPI, "MAPI MachineSet worker-2c " + toCAPI,
			"MAPI Machine master-0 " + controlPlaneLabel, "MAPI Machine master-0 " + toCAPI,
		},
		notes: []string{"machine/worker-2a-4gg8d goes first, alone", "up to 2 objects"},
	}, {
		name: "back, with the template last", recording: "healthy-mixed", edits: []edit{{object.MAPISet, "2a", templateToCAPI}}, plan: migrate(object.MAPI, set("worker-2a")),
		steps: []string{
			"MAPI Machine worker-2a-tkpcx " + toMAPI, "MAPI Machine worker-2a-zhddk " + toMAPI,
			"MAPI MachineSet worker-2a " + toMAPI, "MAPI MachineSet worker-2a " + templateToMAPI,
		},
	}, {
		name: "it resumes, and leaves a locked template alone", recording: "healthy-mixed", plan: migrate(object.CAPI, set("worker-2a")),
		steps: []string{"MAPI Machine worker-2a-wrzls " + toCAPI},
	}, {
		name: "only the template is left", edits: []edit{{object.MAPISet, "2c", templateToCAPI}}, plan: migrate(object.MAPI, set("worker-2c")),
		steps: []string{"MAPI MachineSet worker-2c " + templateToMAPI},
	}, {
		name: "blocked objects are skipped", edits: []edit{{object.MAPIMachine, "4gg8d", `{"status":{"phase":"Failed"}}`}}, plan: migrate(object.CAPI, set("worker-2a")),
		steps:   []string{"MAPI Machine worker-2a-pzcg6 " + toCAPI, "MAPI MachineSet worker-2a " + templateToCAPI, "MAPI MachineSet worker-2a " + toCAPI},
		skipped: []string{"machine/worker-2a-4gg8d"},
	}, {
		name: "pending requests the other way are withdrawn, and a stuck flip is skipped", recording: "flip-blocked",
		plan:    migrate(object.MAPI, set("infra-us-east-2c"), set("worker-2b")),
		steps:   []string{"MAPI Machine infra-us-east-2c-mx45m " + toMAPI, "MAPI MachineSet infra-us-east-2c " + toMAPI},
		skipped: []string{"machine/worker-2b-4wsgw: it is Migrating"},
	},
		{name: "all blocked", recording: "flip-blocked", plan: migrate(object.CAPI, set("infra-us-east-2c")), refusals: []string{"taints", "taints"}},
		{name: "all done", plan: migrate(object.MAPI, set("worker-2a")), notes: []string{"nothing left to move"}},
	})
}
