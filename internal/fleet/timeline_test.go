package fleet_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

func (c *cluster) entries() []fleet.Entry {
	return c.Timeline.Entries(math.MaxInt, func(*fleet.Entry) bool { return true })
}

func event(t *testing.T, name, kind string, count int) *object.Object {
	o, err := object.Decode(fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Event","metadata":{"name":%q},
		"type":"Warning","reason":"Failed","message":"no luck","count":%d,
		"involvedObject":{"apiVersion":"v1","kind":%q,"name":%q}}`, name, count, kind, node))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestTimelineEntries(t *testing.T) {
	c := start(t, "healthy-mapi", fleet.Options{})
	c.Timeline.AddWrite(c.Snapshot().Set(join.ID{Name: set}).Set.MAPI, "scale to 2")
	c.patch(object.MAPISet, set, `{"spec":{"replicas":2}}`)
	c.patch(object.CAPISet, set, `{"spec":{"replicas":2}}`)
	c.patch(object.MAPIMachine, machine, `{"spec":{"authoritativeAPI":"ClusterAPI"},"status":{"authoritativeAPI":"Migrating"}}`)
	c.patch(object.MAPIMachine, machine, `{"status":{"phase":"Failed"}}`)
	c.patch(object.MAPIMachine, machine, `{"status":{"phase":"Running"}}`)
	c.patch(object.InfraMachine, machine, `{"metadata":{"uid":"new"}}`)
	c.patch(object.Node, node, `{"metadata":{"labels":{"not":"followed"}}}`)
	c.patch(object.Node, node, ready("False"))
	for _, e := range []*object.Object{event(t, "a", "Node", 1), event(t, "a", "Node", 1), event(t, "a", "Node", 2), event(t, "b", "Pod", 1)} {
		c.Apply(e)
	}
	c.Delete(object.Key{Role: object.Node, Kind: "Node", Name: node})

	want := []string{
		"write MAPI MachineSet: scale to 2",
		"change MAPI MachineSet: replicas 1 -> 2",
		"change CAPI MachineSet: replicas 1 -> 2",
		"change MAPI Machine: requested authority MachineAPI -> ClusterAPI",
		"change MAPI Machine: authority MachineAPI -> Migrating",
		"change MAPI Machine: phase Running -> Failed",
		"finding MAPI Machine: machine-failed: Machine demo-7xk2p-worker-us-east-2b-6xqnp has Failed",
		"change MAPI Machine: phase Failed -> Running",
		"cleared MAPI Machine: machine-failed: Machine demo-7xk2p-worker-us-east-2b-6xqnp has Failed",
		"change AWSMachine: recreated",
		"change Node: Ready True -> False",
		"event Node: Failed: no luck",
		"event Node: Failed: no luck",
		"change Node: deleted",
	}
	var got []string
	for _, e := range slices.Backward(c.entries()) {
		firstClause, _, _ := strings.Cut(e.Text, ",")
		got = append(got, fmt.Sprintf("%s %s: %s", e.Cause, e.Object.Noun(), firstClause))
		if e.Object.Kind != "Node" && e.Set != set {
			t.Errorf("%q is filed under the set %q", e.Text, e.Set)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestTheFirstListIsNoNews(t *testing.T) {
	if entries := start(t, "mapi-template-edit", fleet.Options{}).entries(); len(entries) > 0 {
		t.Errorf("the timeline starts with %+v", entries)
	}
}

func TestAKubernetesEventPublishesASnapshot(t *testing.T) {
	c := start(t, "healthy-mapi", fleet.Options{})
	before := c.Snapshot()
	c.Apply(event(t, "a", "Node", 1))
	if after := c.Snapshot(); after == before || !slices.Equal(slices.Collect(after.Groups.All()), slices.Collect(before.Groups.All())) {
		t.Error("want a new snapshot of the same groups")
	}
}

func TestTimelineIsBounded(t *testing.T) {
	const length, longest = 4096, 512
	c := start(t, "healthy-mapi", fleet.Options{})
	o := c.Snapshot().Set(join.ID{Name: set}).Set.MAPI
	c.Apply(event(t, "a", "Node", 1))
	for i := range 2 * length {
		c.now = c.now.Add(time.Second)
		c.Timeline.AddWrite(o, fmt.Sprint(i, " ", strings.Repeat("é", longest)))
	}
	entries := c.entries()
	newest, oldest := entries[0].Text, entries[len(entries)-1].Text
	if len(entries) != length || !strings.HasPrefix(newest, fmt.Sprint(2*length-1, " ")) || !strings.HasPrefix(oldest, fmt.Sprint(length, " ")) {
		t.Errorf("%d entries from %.8q back to %.8q", len(entries), newest, oldest)
	}
	if len(newest) > longest+len("...") || !utf8.ValidString(newest) {
		t.Errorf("an entry was kept as %q", newest)
	}
	c.Apply(event(t, "a", "Node", 1))
	if latest := c.Timeline.Entries(1, func(*fleet.Entry) bool { return true }); len(latest) != 1 || latest[0].Cause != fleet.Told {
		t.Error("an Event that has left the timeline is still remembered")
	}
}
