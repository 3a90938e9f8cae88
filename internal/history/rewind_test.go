package history_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/history"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

type moment struct {
	at       time.Time
	objects  []*object.Object
	findings []string
}

func replay(t *testing.T, file []byte) *history.Recording {
	t.Helper()
	recording, err := history.Replay(t.Context(), bytes.NewReader(file), fleet.Options{}, history.Reach{})
	must(t, err)
	return recording
}

func record(c *cluster) (end func() []byte) {
	var file bytes.Buffer
	recorder := c.log.Record(&file)
	return func() []byte {
		_, err := recorder.Close()
		must(c, err)
		return file.Bytes()
	}
}

func TestEveryMomentIsAsItWasLiveAndInTheRecording(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"replace-capi", "blocked-drain"} {
		tr := readTrace(t, name)
		c := tr.start(t)
		end := record(c)
		var moments []moment
		tr.play(c, func() { moments = append(moments, moment{c.Now(), c.Objects(), findings(c.Snapshot())}) })
		master := c.find(object.MAPIMachine, "demo-7xk2p-master-0")
		c.patch(object.Node, master.Machine.NodeName, `{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`)
		for range 4 { // Its grace period ends on the way.
			c.wait(4 * time.Second)
			moments = append(moments, moment{c.Now(), c.Objects(), findings(c.Snapshot())})
		}
		recording := replay(t, end())

		live := slices.DeleteFunc(story(c.log, time.Time{}), isFinding)
		replayed := slices.DeleteFunc(story(recording.Log, time.Time{}), isFinding)
		if !slices.Equal(live, replayed) {
			t.Errorf("%s: the recording tells\n%s\nwant\n%s", name, strings.Join(replayed, "\n"), strings.Join(live, "\n"))
		}
		random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // It only orders the seeks.
		visits := slices.Clone(moments[len(moments)-4:])
		for range 40 {
			visits = append(visits, moments[random.IntN(len(moments))])
		}
		rewound, reopened := c.log.NewPlayer(), recording.NewPlayer()
		for _, m := range visits {
			for _, player := range []*history.Player{rewound, reopened} {
				if got := findings(player.Seek(m.at)); !slices.Equal(got, m.findings) {
					t.Fatalf("%s at %s has the findings %q, and had %q", name, m.at, got, m.findings)
				}
			}
			if got := len(rewound.Store.Objects()); got != len(m.objects) {
				t.Fatalf("%s at %s has %d objects, and had %d", name, m.at, got, len(m.objects))
			}
			for _, o := range m.objects {
				if got := rewound.Store.Current(o.Key()); !o.Same(got) || !slices.Equal(o.Trail, got.Trail) {
					t.Fatalf("%s at %s has\n%s\nand had\n%s", name, m.at, got.Save(), o.Save())
				}
			}
		}
	}
}

func TestAHeadLosesNoField(t *testing.T) {
	t.Parallel()
	for _, name := range fixture.Names(t) {
		for _, o := range fixture.Recording(t, name).Objects() {
			head, _ := o.Head(object.Head{})
			if got := head.With(o.Spec.Bytes(), o.Status.Bytes()); !gocmp.Equal(got, o, gocmp.Exporter(func(reflect.Type) bool { return true })) {
				t.Fatalf("%s: %s came back as\n%+v\nwant\n%+v", name, o.Ref, got, o)
			}
		}
	}
}

func TestTheOldestGoesFirst(t *testing.T) {
	t.Parallel()
	c := watch(t, fixture.Recording(t, "healthy-mapi").Objects(), fleettest.Now, 64<<10)
	player := c.log.NewPlayer()
	gone := c.launch(0)
	player.Seek(c.Now())
	c.remove(gone)
	for replicas := range 500 {
		c.wait(time.Second)
		c.scale("oc", replicas+2)
	}
	oldest := c.log.Oldest()
	seconds := int32(oldest.Sub(fleettest.Now).Seconds())
	player.Seek(fleettest.Now)
	if got := player.Store.Current(c.find(object.MAPISet, set).Key()).Set.Desired(); seconds < 200 || got != seconds+1 || player.Store.Current(gone.Key()) != nil {
		t.Errorf("the oldest moment is %ds in, with %d replicas", seconds, got)
	}
	if entries := c.log.Entries(history.Query{}); len(entries) > 50 || !entries[0].Time.Equal(c.Now()) {
		t.Errorf("the timeline has %d entries, the newest of %s", len(entries), entries[0].Time)
	}
}

func TestARecordingThatIsCutOpensUpToItsLastWholeEntry(t *testing.T) {
	t.Parallel()
	c := healthy(t)
	end := record(c)
	want := map[time.Time]int32{c.Now(): 1}
	for replicas := range 40 {
		c.wait(time.Second)
		c.scale("oc", replicas+2)
		want[c.Now()] = int32(replicas + 2)
	}
	file := end()
	opened := 0
	for size := len(file) - 1; size > 0; size -= 1 + (len(file)-size)/2 {
		recording, err := history.Replay(t.Context(), bytes.NewReader(file[:size]), fleet.Options{}, history.Reach{})
		if err != nil {
			continue
		}
		opened++
		player := recording.NewPlayer()
		s := player.Seek(recording.End)
		got := player.Store.Current(c.find(object.MAPISet, set).Key()).Set.Desired()
		if !recording.Cut || recording.Damage != "" || got != want[recording.End] || s.Totals.Machines != c.Snapshot().Totals.Machines {
			t.Errorf("cut to %d bytes: %+v, with %d replicas and %d machines", size, recording, got, s.Totals.Machines)
		}
	}
	if opened < 10 {
		t.Errorf("only %d of the cuts opened", opened)
	}
}

func TestARecordingOfAnotherVersionOrWithDamageSaysSo(t *testing.T) {
	t.Parallel()
	plain := string(gunzip(t, record(healthy(t))()))
	zipped := func(text string) io.Reader {
		var file bytes.Buffer
		w := gzip.NewWriter(&file)
		_, err := io.WriteString(w, text)
		must(t, errors.Join(err, w.Close()))
		return &file
	}
	_, err := history.Replay(t.Context(), zipped(strings.Replace(plain, ":1,", ":2,", 1)), fleet.Options{}, history.Reach{})
	if err == nil || !strings.Contains(err.Error(), "upgrade machinetui") {
		t.Errorf("a later version gave %v", err)
	}
	const entry = `{"time":"2030-01-01T00:00:00Z",`
	for _, line := range []string{"nonsense", entry + `"put":{"kind":"Node","apiVersion":"v1"}}`, entry + `"pods":{}}`} {
		recording, err := history.Replay(t.Context(), zipped(plain+line+"\n"), fleet.Options{}, history.Reach{})
		if err != nil || recording.Damage == "" {
			t.Errorf("%s gave %+v, %v", line, recording, err)
		}
	}
}

func TestARecordingHoldsNoMoreThanASnapshot(t *testing.T) {
	t.Parallel()
	const secret = "hunter2hunter2"
	c := healthy(t)
	end := record(c)
	c.patch(object.MAPIMachine, machine, `{"metadata":{"annotations":{"note":%q}},"spec":{"providerSpec":{"value":{"userData":%[1]q}}}}`, secret)
	c.setSync("False", "cannot reach https://admin:"+secret+"@example.com/?token="+secret)
	c.announce(object.Job{ID: "j", Outcome: "failed", Error: `Get "https://example.com/?token=` + secret + `": refused`})
	c.SetHealth(object.Health{Kind: object.KindOf("", "Node"), State: object.Stale, Reason: "https://admin:" + secret + "@example.com does not answer"})
	c.wait(time.Minute)
	file := end()
	if bytes.Contains(gunzip(t, file), []byte(secret)) {
		t.Error("the recording has the secret")
	}
	if told := strings.Join(story(replay(t, file).Log, time.Time{}), "\n"); !strings.Contains(told, "job j: failed") || !strings.Contains(told, "stale") {
		t.Errorf("the recording lacks the job or the gap:\n%s", told)
	}
}

func TestAValueThatBecomesPublicIsNoDrift(t *testing.T) {
	t.Parallel()
	c := healthy(t)
	end := record(c)
	annotate := func(role object.Role, name string) {
		c.patch(role, name, `{"metadata":{"annotations":{"team":"search"}}}`)
	}
	c.patch(object.MAPIMachine, machine, `{"spec":{"metadata":{"annotations":{"team":"search"}}}}`)
	annotate(object.CAPIMachine, machine)
	c.patch(object.MAPISet, set, `{"metadata":{"labels":{"owner":"search"}}}`)
	annotate(object.InfraMachine, machine)
	annotate(object.Node, c.node())
	c.patch(object.MAPISet, set, `{"spec":{"template":{"spec":{"metadata":{"annotations":{"tier":"gold"}}}}}}`)
	c.wait(time.Minute)
	recording := replay(t, end())
	if got, want := findings(recording.NewPlayer().Seek(recording.End)), findings(c.Snapshot()); !slices.Equal(got, want) || len(want) == 0 {
		t.Errorf("the recording has the findings\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestAFullDiskEndsTheRecordingAndNotTheWatch(t *testing.T) {
	t.Parallel()
	c := healthy(t)
	if _, err := c.log.Record(fullDisk{}).Close(); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("the recording ended with %v", err)
	}
	c.scale("oc", 2)
	c.tells("scale 2b: scaled from 1 to 2 [oc]")
}

func TestWhatWasReadOnDemandIsKeptForItsTime(t *testing.T) {
	t.Parallel()
	c := healthy(t)
	end := record(c)
	inquiry := &object.Inquiry{Subject: c.find(object.MAPISet, set).Ref, PendingPods: []string{"shop/cart"}}
	c.wait(time.Second)
	c.Apply(inquiry.Object())
	c.Apply(&object.Object{Ref: object.Ref{Name: c.node()}, Role: object.NodeWorkload, Workload: &object.Workload{}})
	then := c.Now()
	c.wait(time.Second)
	c.Delete(inquiry.Object().Key())
	for _, log := range []*history.Log{c.log, replay(t, end()).Log} {
		player := log.NewPlayer()
		for at, want := range map[time.Time]int{fleettest.Now: 0, then: 2, c.Now(): 1} {
			player.Seek(at)
			if got := player.Store.OnDemand(); len(got) != want {
				t.Errorf("at %s there are %d, want %d", at, len(got), want)
			}
		}
	}
}
