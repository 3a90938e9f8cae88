//go:build unix

package history_test

import (
	"bytes"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/history"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

func twoThousandMachines(b *testing.B) []*object.Object {
	return fleettest.Decode(b, sim.Fleet(fleettest.Now, 200, 10))
}

// churn makes the events of some machines: both copies and the Node, each with a condition that moves on.
type churn struct {
	objects []*object.Object
	texts   [][]byte
	sent    int
}

func newChurn(all []*object.Object, machines int) *churn {
	c := &churn{}
	counts := map[object.Role]int{}
	for _, o := range all {
		if (o.Role.IsMachine() || o.Role == object.Node) && counts[o.Role] < machines && bytes.Contains(o.Status.Bytes(), []byte(transitionTime)) {
			counts[o.Role]++
			c.objects = append(c.objects, o)
			c.texts = append(c.texts, o.JSON())
		}
	}
	return c
}

const transitionTime = `"lastTransitionTime":"`

// next decodes an event, as a watcher does.
func (c *churn) next(b *testing.B) *object.Object {
	text := c.texts[c.sent%len(c.texts)]
	c.sent++
	stamp := text[bytes.LastIndex(text, []byte(transitionTime))+len(transitionTime):]
	copy(stamp, fleettest.Now.Add(-time.Duration(c.sent)*time.Second).Format(time.RFC3339))
	o, err := object.Decode(text)
	must(b, err)
	return o
}

// BenchmarkEvent stores an event and takes a snapshot, without and with history. Decoding, which both need, is left out.
func BenchmarkEvent(b *testing.B) {
	objects := twoThousandMachines(b)
	events := make([]*object.Object, 0, 12_000)
	for c := newChurn(objects, 2000); len(events) < 2*len(c.texts); {
		events = append(events, c.next(b))
	}
	run := func(b *testing.B, store *fleet.Store) {
		store.Snapshot()
		b.ReportAllocs()
		defer reportCPU(b)()
		for i := 0; b.Loop(); i++ {
			store.Apply(events[i%len(events)])
			store.Snapshot()
		}
	}
	b.Run("bare", func(b *testing.B) {
		store := fleet.NewStore(fleet.Options{Now: func() time.Time { return fleettest.Now }})
		store.Fill(objects, fleettest.Kinds())
		run(b, store)
	})
	b.Run("history", func(b *testing.B) { run(b, watch(b, objects, fleettest.Now, history.DefaultBudget).Store) })
}

// BenchmarkSeek seeks in 100,000 events: by one second, to any moment while a tenth of the fleet is busy, and the same while all of it is.
func BenchmarkSeek(b *testing.B) {
	const events, gap = 100_000, 36 * time.Millisecond
	objects := twoThousandMachines(b)
	for _, busy := range []struct {
		name     string
		machines int
	}{{"200 busy", 200}, {"2000 busy", 2000}} {
		c := watch(b, objects, fleettest.Now, 256<<20)
		for churn := newChurn(objects, busy.machines); churn.sent < events; {
			c.clock.Add(gap.Milliseconds())
			c.Apply(churn.next(b))
		}
		run := func(name string, stride time.Duration) {
			b.Run(busy.name+"/"+name, func(b *testing.B) {
				player := c.log.NewPlayer()
				player.Seek(c.Now())
				defer reportCPU(b)()
				for back := stride; b.Loop(); back += stride {
					player.Seek(c.Now().Add(-(back % (events * gap))))
				}
			})
		}
		run("step", time.Second)
		run("anywhere", 2221*time.Second)
		b.Run(busy.name+"/first step", func(b *testing.B) {
			defer reportCPU(b)()
			for b.Loop() {
				c.log.NewPlayer().Seek(c.Now().Add(-time.Second))
			}
		})
	}
}

func heap() float64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}

// BenchmarkHourOfChurn is 100,000 events and 20,000 happenings, which is more than either budget holds.
func BenchmarkHourOfChurn(b *testing.B) {
	objects := twoThousandMachines(b)
	sets := slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return o.Role != object.MAPISet })
	for b.Loop() {
		churn := newChurn(objects, 2000)
		// The store gets versions of its own, which are freed as they are replaced.
		own := slices.Clone(objects)
		for range churn.texts {
			own = append(own, churn.next(b))
		}
		c := watch(b, own, fleettest.Now, history.DefaultBudget)
		before := heap()
		for i := range 100_000 {
			c.clock.Add(36)
			c.Apply(churn.next(b))
			if i%5 == 0 {
				c.Apply(c.patched(sets[i/5%len(sets)], `{"metadata":{"labels":{"round":"%d"}}}`, i))
				c.Snapshot()
			}
		}
		b.ReportMetric(heap()-before, "MB")
		b.ReportMetric(c.Now().Sub(c.log.Oldest()).Minutes(), "minutes-kept")
		runtime.KeepAlive(churn)
	}
}

// BenchmarkIdleDay has the first state, every Node's heartbeats, and each sign of life with its own flush.
func BenchmarkIdleDay(b *testing.B) {
	objects := twoThousandMachines(b)
	nodes := slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return o.Role != object.Node })
	for b.Loop() {
		c := watch(b, objects, fleettest.Now, history.DefaultBudget)
		var file bytes.Buffer
		flush := history.RecordByHand(c.log, &file)
		for second := range 24 * 60 * 60 {
			c.clock.Add(1000)
			for i := second % 300; i < len(nodes); i += 300 {
				c.Apply(new(*nodes[i]))
			}
			must(b, flush())
		}
		b.ReportMetric(float64(file.Len())/1e6, "MB")
	}
}

// reportCPU adds the process's CPU time for each operation since it was called, which a busy machine does not inflate.
func reportCPU(b *testing.B) (done func()) {
	used := func() int64 {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	runtime.GC()
	start := used()
	return func() { b.ReportMetric(float64(used()-start)/1e3/float64(b.N), "cpu-µs/op") }
}
