package fleet_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

func eachSize(b *testing.B, run func(*testing.B, []*object.Object)) {
	for _, machines := range []int{200, 2000, 20000} {
		b.Run(fmt.Sprint(machines), func(b *testing.B) {
			objects := fleettest.Decode(b, sim.Fleet(fleettest.Now, machines/10, 10))
			runtime.GC() // Making the fleet leaves far more garbage than using it.
			run(b, objects)
		})
	}
}

func loaded(objects []*object.Object) *fleet.Store {
	store := fleet.NewStore(fleet.Options{Now: func() time.Time { return fleettest.Now }})
	store.Fill(objects, fleettest.Kinds())
	store.Snapshot()
	return store
}

// BenchmarkLoad is the way from decoded objects to the first snapshot, with every rule run.
func BenchmarkLoad(b *testing.B) {
	eachSize(b, func(b *testing.B, objects []*object.Object) {
		b.ReportAllocs()
		var machines int
		for b.Loop() {
			machines = loaded(objects).Snapshot().Totals.Machines
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*machines), "ns/machine")
	})
}

func BenchmarkEvent(b *testing.B) {
	eachSize(b, func(b *testing.B, objects []*object.Object) { benchmarkEvent(b, objects, object.MAPIMachine) })
}

func BenchmarkEventInOneSetOf2000(b *testing.B) {
	objects := fleettest.Decode(b, sim.Fleet(fleettest.Now, 1, 2000))
	b.Run("machine", func(b *testing.B) { benchmarkEvent(b, objects, object.MAPIMachine) })
	b.Run("set", func(b *testing.B) { benchmarkEvent(b, objects, object.MAPISet) })
}

// benchmarkEvent changes one object back and forth, and takes a snapshot each time.
func benchmarkEvent(b *testing.B, objects []*object.Object, role object.Role) {
	store := loaded(objects)
	original := objects[slices.IndexFunc(objects, func(o *object.Object) bool { return o.Role == role && o.Labels[object.MAPIRoleLabel] != "master" })]
	changed := *original
	changed.Status = object.NewRaw(append(slices.Clone(changed.Status.Bytes()), ' '))
	versions, last := [2]*object.Object{&changed, original}, store.Snapshot()
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		store.Apply(versions[i%2])
		next := store.Snapshot()
		if next == last {
			b.Fatal("the event changed nothing")
		}
		last = next
	}
}
