//go:build unix

package real

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

// shape says which API runs a set, and which its machines.
type shape struct {
	name          string
	set, machines object.Side
}

var (
	onMAPI          = shape{"mapi", object.MAPI, object.MAPI}
	onCAPI          = shape{"capi", object.CAPI, object.CAPI}
	mapiOverCAPI    = shape{"mapi-over-capi", object.MAPI, object.CAPI}
	capiOverMAPI    = shape{"capi-over-mapi", object.CAPI, object.MAPI}
	underDeployment = shape{"deployment", object.CAPI, object.CAPI}

	everyShape = []shape{onMAPI, onCAPI, mapiOverCAPI, capiOverMAPI, underDeployment}
)

// each runs a test on a new set of each shape, side by side.
func each(t *testing.T, shapes []shape, replicas int, test func(*testing.T, *set)) {
	t.Parallel()
	for _, shape := range shapes {
		t.Run(shape.name, func(t *testing.T) { test(t, connect(t).newSet(shape, replicas)) })
	}
}

// set is a MachineSet with its mirror, or a MachineDeployment, that belongs to one test.
type set struct {
	*cluster
	name string
	// target names it to a command.
	target   string
	deployed bool
	// expected holds the rules that may rightly fire on it.
	expected sets.Set[string]
	// beyondRepair is an object on which a finding rightly stays.
	beyondRepair object.Ref
}

// poolLabel is on the Machines and Nodes of a set, with its name.
const poolLabel = "example.com/pool"

var setsMade atomic.Int32

// newSet makes a set whose Nodes have the label tier=gold, and waits until it is at rest.
func (c *cluster) newSet(shape shape, replicas int) *set {
	c.t.Helper()
	s := &set{cluster: c, name: fmt.Sprintf("%s-%04d", shape.name, setsMade.Add(1)), deployed: shape == underDeployment, expected: sets.New[string]()}
	c.t.Cleanup(s.answerForAlarms)
	if s.deployed {
		s.createDeployment(replicas)
	} else {
		s.createSet(replicas)
	}
	s.awaitReady(replicas)
	if !s.deployed {
		s.move(shape)
	}
	return s
}

// createSet copies one of the recording's.
func (s *set) createSet(replicas int) {
	s.t.Helper()
	s.target = "machineset/" + s.name
	model := fixture.Recording(s.t, "healthy-mapi").Patch(object.MAPISet, "2a", fmt.Sprintf(
		`{"spec":{"replicas":%d,"template":{"metadata":{"labels":{%[2]q:%[3]q}},"spec":{"metadata":{"labels":{%[2]q:%[3]q,"tier":"gold"}}}}}}`,
		replicas, poolLabel, s.name)).Find(object.MAPISet, "2a")
	spec, err := json.Marshal(model.Object["spec"])
	must(s.t, err)
	s.create(object.MAPISet, `{"apiVersion":%q,"kind":"MachineSet","metadata":{"name":%q,"labels":{%q:%q}},"spec":%s}`,
		model.GetAPIVersion(), s.name, object.MAPIClusterLabel, clusterName, strings.ReplaceAll(string(spec), model.GetName(), s.name))
}

func (s *set) createDeployment(replicas int) {
	s.t.Helper()
	s.target = "machinedeployment/" + s.name
	s.createTemplate(s.name, "m6i.xlarge")
	s.create(object.Deployment, `{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"MachineDeployment","metadata":{"name":%[1]q},"spec":{
		"clusterName":%[2]q,"replicas":%[3]d,"selector":{"matchLabels":{%[4]q:%[1]q}},
		"template":{"metadata":{"labels":{%[4]q:%[1]q,"tier":"gold"}},"spec":{
			"clusterName":%[2]q,"failureDomain":"us-east-2a","bootstrap":{"dataSecretName":"worker-user-data"},
			"infrastructureRef":{"apiGroup":%[5]q,"kind":"AWSMachineTemplate","name":%[1]q}}}}}`,
		s.name, clusterName, replicas, poolLabel, object.InfraGroup)
}

// createTemplate copies one of the recording's infra templates.
func (s *set) createTemplate(name, instanceType string) {
	s.t.Helper()
	const suffix = "2a-260e35de"
	patch := fmt.Sprintf(`{"spec":{"template":{"spec":{"instanceType":%q}}}}`, instanceType)
	model := fixture.Recording(s.t, "healthy-mapi").Patch(object.InfraTemplate, suffix, patch).Find(object.InfraTemplate, suffix)
	spec, err := json.Marshal(model.Object["spec"])
	must(s.t, err)
	s.create(object.InfraTemplate, `{"apiVersion":%q,"kind":%q,"metadata":{"name":%q},"spec":%s}`, model.GetAPIVersion(), model.GetKind(), name, spec)
}

// move gives a set that is on Machine API another shape, by hand.
func (s *set) move(to shape) {
	s.t.Helper()
	if to == onMAPI {
		return
	}
	machines := s.machines()
	for _, m := range machines {
		s.patch(object.MAPIMachine, m.Name, `{"spec":{"authoritativeAPI":%q}}`, to.machines)
	}
	s.patch(object.MAPISet, s.name, `{"spec":{"authoritativeAPI":%q,"template":{"spec":{"authoritativeAPI":%q}}}}`, to.set, to.machines)
	if to.set == object.CAPI {
		// Cluster API does this about a second after the flip, which puts the mirror behind once more.
		s.await(func() error {
			selector := s.get(object.CAPISet, s.name).Set.Selector
			return unless(selector.MatchLabels[object.CAPIClusterLabel] != "", "Cluster API has not completed the selector of %s", s.name)
		})
	}
	s.awaitReady(len(machines))
}

// owner is the object that holds the replicas and the template: the deployment, or the set's authoritative copy.
func (s *set) owner() *object.Object {
	s.t.Helper()
	if s.deployed {
		return s.get(object.Deployment, s.name)
	}
	mapi := s.get(object.MAPISet, s.name)
	if mapi.Migration.Actual == object.CAPI {
		return s.get(object.CAPISet, s.name)
	}
	return mapi
}

// edit patches the owner.
func (s *set) edit(format string, args ...any) {
	s.t.Helper()
	s.patch(s.owner().Role, s.name, format, args...)
}

// resize changes the template's instance type, which leaves the machines outdated.
func (s *set) resize(instanceType string) {
	s.t.Helper()
	if s.owner().Role == object.MAPISet {
		s.edit(`{"spec":{"template":{"spec":{"providerSpec":{"value":{"instanceType":%q}}}}}}`, instanceType)
	} else {
		s.createTemplate(s.name+"-"+instanceType, instanceType)
		s.edit(`{"spec":{"template":{"spec":{"infrastructureRef":{"name":%q}}}}}`, s.name+"-"+instanceType)
	}
	s.await(s.mirrored)
}

// relabel changes the template's labels for Nodes by a merge patch.
func (s *set) relabel(labels string) {
	s.t.Helper()
	if s.owner().Role == object.MAPISet {
		s.edit(`{"spec":{"template":{"spec":{"metadata":{"labels":%s}}}}}`, labels)
	} else {
		s.edit(`{"spec":{"template":{"metadata":{"labels":%s}}}}`, labels)
	}
	s.await(s.mirrored)
}

// discard has the set deleted when the test ends, for one that is left broken.
func (s *set) discard() {
	role := s.owner().Role
	s.t.Cleanup(func() {
		must(s.t, plane.Resource(role).Delete(context.Background(), s.name, metav1.DeleteOptions{}))
	})
}

// launch says how the set's launches go from now on, in the words of sim.LaunchAnnotation.
func (s *set) launch(outcome string) {
	s.t.Helper()
	s.edit(`{"metadata":{"annotations":{%q:%q}}}`, sim.LaunchAnnotation, outcome)
}

// own lists the set's objects of a role: its Machines of one API, infra machines or Nodes.
func (s *set) own(role object.Role) []*object.Object {
	s.t.Helper()
	return s.list(role, poolLabel+"="+s.name)
}

// machines lists the authoritative copy of each Machine, by name.
func (s *set) machines() []*object.Object {
	s.t.Helper()
	byName := map[string]*object.Object{}
	for _, m := range s.own(object.CAPIMachine) {
		byName[m.Name] = m
	}
	for _, m := range s.own(object.MAPIMachine) {
		if m.Migration.Actual != object.CAPI || byName[m.Name] == nil {
			byName[m.Name] = m
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *object.Object) int { return strings.Compare(a.Name, b.Name) })
}

func namesOf(objects []*object.Object) sets.Set[string] {
	names := sets.New[string]()
	for _, o := range objects {
		names.Insert(o.Name)
	}
	return names
}

// names has every Machine of which either copy exists.
func (s *set) names() sets.Set[string] {
	s.t.Helper()
	return namesOf(s.machines())
}

// synchronized fails for a MAPI object that is in a flip, or whose mirror is behind.
func synchronized(mapi, capi *object.Object) error {
	authoritative := mapi
	if mapi.Migration.Actual == object.CAPI {
		authoritative = capi
	}
	if capi == nil {
		return fmt.Errorf("%s has no mirror", mapi.Ref)
	}
	caughtUp := mapi.Migration.Actual == mapi.Migration.Requested && mapi.Migration.SynchronizedGeneration == authoritative.Generation
	return errors.Join(
		unless(caughtUp && mapi.Condition(object.Synchronized).True(), "%s has %+v and %+v", mapi.Ref, mapi.Migration, mapi.Condition(object.Synchronized)),
		unless(authoritative.Condition(object.Paused).False(), "the controller of %s has not taken it up", authoritative.Ref))
}

// mirrored fails unless the set and its Machines are all synchronized.
func (s *set) mirrored() error {
	if s.deployed {
		return nil
	}
	err := synchronized(s.get(object.MAPISet, s.name), s.get(object.CAPISet, s.name))
	mapi, capi := s.own(object.MAPIMachine), s.own(object.CAPIMachine)
	if !namesOf(mapi).Equal(namesOf(capi)) {
		return fmt.Errorf("%s has the Machines %v and %v", s.name, sets.List(namesOf(mapi)), sets.List(namesOf(capi)))
	}
	for i := range mapi {
		err = errors.Join(err, synchronized(mapi[i], capi[i]))
	}
	return err
}

// awaitReady waits until the set has exactly that many Machines, running and mirrored, and as many Ready Nodes.
func (s *set) awaitReady(replicas int) {
	s.t.Helper()
	s.await(func() error {
		owner := s.owner()
		var desired, ready int32
		if s.deployed {
			desired, ready = owner.Controller.Desired(), owner.Controller.Ready
		} else {
			desired, ready = owner.Set.Desired(), owner.Set.Ready
		}
		machines, nodes := s.machines(), s.own(object.Node)
		counted := slices.Equal([]int{int(desired), int(ready), len(machines), len(nodes)}, slices.Repeat([]int{replicas}, 4))
		err := unless(counted, "%s has %d of %d ready, %d Machines and %d Nodes, want %d", s.name, ready, desired, len(machines), len(nodes), replicas)
		for _, node := range nodes {
			err = errors.Join(err, unless(node.Condition("Ready").True(), "%s is not Ready", node.Ref))
		}
		for _, m := range machines {
			err = errors.Join(err, unless(m.Machine.Phase == "Running" && !m.Deleting(), "%s is %s", m.Ref, m.Machine.Phase))
		}
		return errors.Join(err, s.mirrored())
	})
}

// rests checks that the set comes to rest with its replicas, that no job has left anything of its own, and that check is silent.
func (s *set) rests(replicas int) {
	s.t.Helper()
	s.awaitReady(replicas)
	for _, o := range slices.Concat(s.own(object.MAPIMachine), s.own(object.CAPIMachine), s.own(object.Node), []*object.Object{s.owner()}) {
		for key := range o.Annotations {
			if key == "machinetui.dev/replacing" || strings.HasSuffix(key, "/delete-machine") || strings.HasSuffix(key, "/scale-down-disabled") {
				s.t.Errorf("%s keeps the annotation %s", o.Ref, key)
			}
		}
	}
	// With no grace, check is silent only once nothing is left to settle.
	s.await(func() (err error) {
		var report checkReport
		out := s.try("check", s.target, "-o", "json", s.config(noGrace))
		out.decode(&report)
		for _, f := range report.Findings {
			err = errors.Join(err, unless(f.Severity == "info" || f.Object == s.beyondRepair, "check says: %s", f.Message))
		}
		return errors.Join(err, unless(out.code == 0 || s.beyondRepair.Name != "", "check exits %d", out.code))
	})
}

// isOn checks which API runs the set and each machine, and will run new ones.
func (s *set) isOn(side object.Side) {
	s.t.Helper()
	mapi := s.get(object.MAPISet, s.name)
	if side == object.MAPI && mapi.Set.Template.Authority != side {
		s.t.Errorf("the template is on %s, want %s", mapi.Set.Template.Authority, side)
	}
	for _, o := range append(s.own(object.MAPIMachine), mapi) {
		if o.Migration.Actual != side {
			s.t.Errorf("%s is on %s, want %s", o.Ref, o.Migration.Actual, side)
		}
	}
}

// expect lets rules fire on the set, because the test gives them cause.
func (s *set) expect(rules ...string) { s.expected.Insert(rules...) }

// anyRule, given to expect, is for a set that a test breaks in many ways.
const anyRule = "*"

func (s *set) answerForAlarms() {
	for raised, message := range plane.alarms.claim(s.name) {
		if !s.expected.HasAny(raised.rule, anyRule) {
			s.t.Errorf("check raised %s on %s: %s", raised.rule, raised.about, message)
		}
	}
}
