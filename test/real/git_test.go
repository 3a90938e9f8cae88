//go:build unix

package real

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

// managedSet is a set that an applier keeps as its file says.
type managedSet struct {
	*set
	*applier
}

func (c *cluster) newManagedSet(style applyStyle, replicas int) managedSet {
	s := &set{cluster: c, name: fmt.Sprintf("git-%04d", setsMade.Add(1)), expected: sets.New[string]()}
	s.target = "machineset/" + s.name
	c.t.Cleanup(s.answerForAlarms)
	manifest, err := os.ReadFile(filepath.Join("testdata", "set.yaml"))
	must(c.t, err)
	file := filepath.Join(c.t.TempDir(), "set.yaml")
	must(c.t, os.WriteFile(file, []byte(strings.NewReplacer("NAME", s.name, "REPLICAS", fmt.Sprint(replicas)).Replace(string(manifest))), 0o600))
	managed := managedSet{s, c.startApplier(style, file)}
	c.await(func() error { return unless(c.get(object.CAPISet, s.name) != nil, "%s has no mirror", s.name) })
	s.awaitReady(replicas)
	return managed
}

func (m managedSet) inGit(code int, args ...string) output {
	m.t.Helper()
	return m.write(code, slices.Concat(args[:1], []string{m.target}, args[1:], []string{"--git", filepath.Dir(m.file)})...)
}

// agrees checks that the set comes to rest, and that applying its file then neither fails nor changes a spec.
func (m managedSet) agrees(replicas int) {
	m.t.Helper()
	m.awaitReady(replicas)
	generations := func() [2]int64 {
		return [2]int64{m.get(object.MAPISet, m.set.name).Generation, m.get(object.CAPISet, m.set.name).Generation}
	}
	awaitRounds := func(n int) int {
		from := m.progress()
		m.await(func() error {
			rounds := m.progress()
			return unless(rounds >= from+n, "the applier is at round %d", rounds)
		})
		return from
	}
	awaitRounds(1)
	before := generations()
	from := awaitRounds(2)

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lastFailure > from || m.skips && m.lastFailure > 0 || len(m.pruned) > 0 || generations() != before {
		content, _ := os.ReadFile(m.file)
		m.t.Fatalf("after round %d the generations are %v, not %v; pruned: %v; failures: %v\n%s",
			from, generations(), before, m.pruned, m.failures[max(len(m.failures)-2, 0):], content)
	}
}

// migrates moves the set and its machines, and loses none.
func (m managedSet) migrates(to object.Side) {
	m.t.Helper()
	machines := m.names()
	if out := m.inGit(0, "migrate", "--to", to.Flag()); strings.Contains(out.stdout, "managed-by") {
		m.t.Error("a change through Git still has the risk managed-by")
	}
	m.agrees(machines.Len())
	m.isOn(to)
	if !m.names().Equal(machines) {
		m.t.Fatalf("the machines are %v, and were %v", sets.List(m.names()), sets.List(machines))
	}
}

func TestAManagedSetMigratesAndComesBack(t *testing.T) {
	m := connect(t).newManagedSet(applyStyle{name: "client-side"}, 1)
	m.migrates(object.CAPI)
	m.migrates(object.MAPI)
}

func TestAManagedSetsWholeLife(t *testing.T) {
	if !fixture.Long() {
		t.Skip("a soak")
	}
	t.Parallel()
	for _, style := range []applyStyle{{"argo", false, true}, {"flux", true, true}, {"client-side", false, false}, {"server-side", true, false}} {
		t.Run(style.name, func(t *testing.T) {
			m := connect(t).newManagedSet(style, 1)
			m.expect("placement-drift", "machine-outdated", "replica-mismatch")
			m.inGit(0, "scale", "--replicas", "2")
			m.inGit(0, "edit", "--set", "size=m6i.2xlarge")
			m.agrees(2)

			// The flip comes through Git while nothing runs, and the next run hands over.
			m.hold(true)
			m.inGit(1, "flip", "--to", "capi", "--timeout", "2s").says("still waiting for Git")
			m.inGit(1, "scale", "--replicas", "3").says("asks for Cluster API")
			m.hold(false)
			m.await(func() error { return unless(m.owner().Role == object.CAPISet, "it has not flipped") })
			m.agrees(2)
			m.inGit(1, "scale", "--replicas", "3").says("applies only its mirror")
			m.migrates(object.CAPI)

			m.inGit(0, "scale", "--replicas", "3")
			m.inGit(0, "edit", "--set", "size=m6i.4xlarge", "--set", "disk=200")
			m.agrees(3)
			m.migrates(object.MAPI)

			m.inGit(0, "scale", "--replicas", "2")
			m.inGit(0, "edit", "--set", "size=m6i.2xlarge")
			m.agrees(2)
			m.migrates(object.CAPI)
			m.write(0, "undo", m.lastJob(), "--git", filepath.Dir(m.file))
			m.agrees(2)
			m.isOn(object.MAPI)
			t.Logf("applies that failed on the way: %d", len(m.failures))
		})
	}
}

func TestWhatIsDoneOnCallToAManagedSetLasts(t *testing.T) {
	if !fixture.Long() {
		t.Skip("a soak")
	}
	m := connect(t).newManagedSet(applyStyle{"argo", false, true}, 1)
	m.expect(anyRule)
	inGit := []string{"--git", filepath.Dir(m.file)}
	inFile := func(text string) bool {
		content, err := os.ReadFile(m.file)
		must(t, err)
		return strings.Contains(string(content), text)
	}

	m.inGit(0, "scale", "--min", "1", "--max", "4")
	m.agrees(1)
	m.holds(inFile(object.MAPIAutoscalerMax) && m.owner().Annotations[object.MAPIAutoscalerMax] == "4", "the maximum is 4, through Git")
	m.write(0, append([]string{"undo", m.lastJob()}, inGit...)...)
	m.agrees(1)
	m.holds(!inFile(object.MAPIAutoscalerMax) && !m.owner().HasAnnotation(object.MAPIAutoscalerMax), "the bounds are gone from both")

	m.inGit(0, "cordon")
	m.holds(m.own(object.Node)[0].Node.Unschedulable && !inFile("unschedulable"), "the cordon went to the cluster")
	m.inGit(0, "uncordon")
	role, check := m.somethingToPause()
	m.write(0, append([]string{"pause", check}, inGit...)...)
	m.holds(m.get(role, m.set.name).Paused(), "the health check is paused")

	m.inGit(0, "edit", "--set", "label.team=search")
	m.inGit(0, "repair")
	m.holds(inFile("search") && m.own(object.Node)[0].Labels["team"] == "search", "the label is in Git and on the Node")

	m.inGit(0, "clone", m.name+"-copy", "--replicas", "0")
	m.holds(inFile("name: "+m.name+"-copy") && m.get(object.MAPISet, m.name+"-copy") != nil, "the clone came through Git")
}
