package drift_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

func annotate(role object.Role, suffix, key, value string) edit {
	return func(c *fixture.Cluster) {
		c.Patch(role, suffix, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, key, value))
	}
}

// recordOnMAPISet puts a replace's record on the set, of one replica, and on its mirror.
func recordOnMAPISet(fields string) edit {
	record := `{"for":"demo-7xk2p-` + mapiSet + `",` + fields + `}`
	return edits(annotate(object.MAPISet, mapiSet, object.Replacing, record), annotate(object.CAPISet, mapiSet, object.Replacing, record))
}

func replaceLease(age time.Duration) edit { return jobLease("replace", age) }

// jobLease announces a job on the set, whose Lease was last renewed a while ago.
func jobLease(action string, age time.Duration) edit {
	job := `{"id":"job-x7k2p","action":"` + action + `","title":"Its title","done":2,"total":5,"targets":["machineset/demo-7xk2p-` + mapiSet + `"]}`
	return add(fmt.Sprintf(`{"apiVersion":"coordination.k8s.io/v1","kind":"Lease",
		"metadata":{"name":"machinetui-job-0","namespace":%q,"annotations":{%q:%q}},
		"spec":{"holderIdentity":"job-x7k2p","leaseDurationSeconds":10,"renewTime":%q}}`,
		object.MAPINamespace, object.JobLabel, job, fleettest.Now.Add(-age).Format("2006-01-02T15:04:05.000000Z")))
}

var oneShort = recordOnMAPISet(`"named":["old"],"round":{"old":["old"],"removeFirst":true,"replicas":2,"extra":-1}`)

var _ = addScenarios([]scenario{
	{
		rule: "replace-abandoned", name: "killed after the removal", edit: edits(oneShort, replaceLease(time.Minute)),
		says: []string{"warning", "asks for 1 machine in place of 2", "machinetui replace machine/old --remove-first"},
	},
	{rule: "replace-abandoned", name: "still running", edit: edits(oneShort, replaceLease(time.Second))},
	{rule: "replace-abandoned", name: "stopped between machines", edit: recordOnMAPISet(`"whole":{}`), says: []string{"info", "--include-current"}},
	{rule: "replace-abandoned", name: "a damaged record", edit: recordOnMAPISet(`"round":{}`), says: []string{"damaged", "oc annotate"}},
	{
		rule: "mark-abandoned", name: "on the authoritative copy", edit: annotate(object.MAPIMachine, onMAPI, object.MAPIOldDeleteMachine, object.MarkedByReplace),
		says: []string{"first to go", `delete-machine":""`},
	},
	{
		rule: "mark-abandoned", name: "on a Machine API mirror", edit: annotate(object.MAPIMachine, "tkpcx", object.MAPIDeleteMachine, object.MarkedByScale),
		says: []string{"a scale that did not finish"},
	},
	{
		rule: "mark-abandoned", name: "held by a job",
		edit: edits(annotate(object.MAPIMachine, onMAPI, object.MAPIOldDeleteMachine, object.MarkedByReplace), replaceLease(time.Second)),
	},
	{rule: "mark-abandoned", name: "a person's", edit: annotate(object.MAPIMachine, onMAPI, object.MAPIOldDeleteMachine, "true")},
	{rule: "scale-abandoned", name: "killed", edit: jobLease("scale", time.Minute), says: []string{"Its title", "step 3 of 5", "machinetui history job-x7k2p"}},
	{rule: "scale-abandoned", name: "still running", edit: jobLease("scale", time.Second)},
	{rule: "scale-abandoned", name: "long ago", edit: jobLease("scale", 2*object.JobTroubleShown)},
})

func TestARunningJobIsNotCalledStopped(t *testing.T) {
	t.Parallel()
	marked := annotate(object.MAPIMachine, onMAPI, object.MAPIOldDeleteMachine, object.MarkedByReplace)
	for _, w := range judge(t, "healthy-mixed", edits(oneShort, marked, replaceLease(time.Second))).Waits() {
		t.Errorf("it waits to say: %s", w.Message)
	}
}
