package sim

import (
	"bytes"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

// writesOn runs the controllers over the objects until they rest, and lists what they changed.
func writesOn(t *testing.T, objects []*unstructured.Unstructured, options Options) (writes []string) {
	t.Helper()
	server := NewServer(objects)
	c := newControllers(direct{server}, options, func() time.Time { return time.Time{} })
	before := map[itemKey]doc{}
	for _, u := range objects {
		before[c.put(u.Object).key()] = u.Object
	}
	for jobs := 0; c.work(); jobs++ {
		if c.err != nil || jobs > 10*len(objects) {
			t.Fatalf("after %d jobs, %v: error %v", jobs, c.job, c.err)
		}
	}
	for _, table := range server.tables {
		for _, change := range table.history {
			patch := diff(before[itemKey{table.Role, change.namespace, change.name}], merge(change.doc(), nest(nil, "metadata", "managedFields")))
			writes = append(writes, table.String()+" "+change.name+" "+string(encode(patch)))
		}
	}
	return writes
}

func TestControllersLeaveRecordingsAsRecorded(t *testing.T) {
	for _, name := range fixture.Names(t) {
		t.Run(name, func(t *testing.T) {
			stuck := func(kind, name string) bool { return kind == "AWSMachine" && strings.HasSuffix(name, "4wsgw") }
			for _, write := range writesOn(t, fixture.Recording(t, name).Items, Options{Ignore: stuck}) {
				// The recording's failure for host-any was injected, and today's controllers clear it.
				if injected := regexp.MustCompile(`host-any(-qx84w)?[ "]`); !injected.MatchString(write) {
					t.Error(write)
				}
			}
		})
	}
}

func TestMadeClustersAreAtRest(t *testing.T) {
	now := time.Now()
	for name, objects := range map[string][]*unstructured.Unstructured{
		"demo": demo(), "fleet": Fleet(now, 4, 3), "empty sets": Fleet(now, 2, 0), "no sets": Fleet(now, 0, 0),
	} {
		for _, write := range writesOn(t, objects, Options{}) {
			t.Errorf("%s: %s", name, write)
		}
	}
}

func TestDemoAndHubDifferOnlyInTheirTimes(t *testing.T) {
	t.Parallel()
	now := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	times := regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]{8}Z`)
	first := encode(Demo(now))
	if !bytes.Equal(times.ReplaceAll(first, nil), times.ReplaceAll(encode(demo()), nil)) {
		t.Error("two demos differ in more than their times")
	}
	if !bytes.Equal(times.ReplaceAll(encode(Hub(now)), nil), times.ReplaceAll(encode(hub()), nil)) {
		t.Error("two hubs differ in more than their times")
	}
	for _, text := range times.FindAll(first, -1) {
		if string(text) > stamp(now.Add(-5*time.Minute)) {
			t.Fatalf("%s is too recent for a fault to count as settled", text)
		}
	}
}

func TestDemoHoldsItsFaults(t *testing.T) {
	failing := map[string]string{}
	machines := map[string]bool{}
	oldConfig := 0
	var staleKey []string
	for _, o := range decodeAll(t, demo()) {
		if sync := o.Condition(object.Synchronized); sync.Type != "" && !sync.True() {
			failing[regexp.MustCompile(`-[a-z0-9]{5}$`).ReplaceAllString(o.Name, "-*")] = sync.Reason
		}
		if o.Role.IsMachine() {
			machines[o.Name] = true
		}
		if o.HasLabel("queue") {
			staleKey = append(staleKey, o.Kind)
		}
		if o.Annotations[object.DesiredConfig] == renderedConfig("worker", 1) {
			oldConfig++
		}
	}
	equal(t, "failures to sync", failing, map[string]string{
		"ci-2c": "FailedToUpdateCAPIMachineSet", "oracle-2a": "FailedToConvertCAPIMachineSetToMAPI",
		"infra-2c": "FailedToConvertMAPIMachineSetToCAPI", "infra-2c-*": "FailedToConvertMAPIMachineToCAPI",
		"master-0": "FailedToConvertMAPIMachineToCAPI",
	})
	equal(t, "machines", len(machines), 30)
	equal(t, "holders of the stale key", staleKey, []string{"AWSMachine"})
	equal(t, "Nodes left on the old config", oldConfig, 1)
}

func TestFleetObjectsAreDistinct(t *testing.T) {
	names := map[object.Key]bool{}
	uids := map[string]bool{}
	instances := map[string]bool{}
	counts := map[object.Role]int{}
	objects := decodeAll(t, Fleet(time.Now(), 5, 60))
	for _, o := range objects {
		names[o.Key()] = true
		uids[o.UID] = true
		counts[o.Role]++
		if o.Node != nil {
			instances[o.Node.ProviderID] = true
		}
	}
	for _, o := range objects {
		for _, owner := range o.Owners {
			if !uids[string(owner.UID)] {
				t.Fatalf("the owner of %s does not exist", o)
			}
		}
	}
	equal(t, "names and UIDs", []int{len(names), len(uids)}, []int{len(objects), len(objects)})
	equal(t, "sets, Machines and instances", []int{counts[object.CAPISet], counts[object.MAPIMachine], len(instances)}, []int{5, 303, 303})
}

func decodeAll(t *testing.T, objects []*unstructured.Unstructured) (decoded []*object.Object) {
	t.Helper()
	for _, u := range objects {
		o, err := newItem(u.Object)
		if err != nil || o.Malformed != "" {
			t.Fatalf("decoding %s: %v %+v", u.GetName(), err, o)
		}
		decoded = append(decoded, o.Object)
	}
	return decoded
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func BenchmarkDemo(b *testing.B) {
	for b.Loop() {
		Demo(time.Now())
	}
}

func BenchmarkFleetOf20000(b *testing.B) {
	for b.Loop() {
		Fleet(time.Now(), 200, 100)
	}
}
