package readiness_test

import (
	"strconv"
	"testing"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/readiness"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

// BenchmarkAssess reports on sets of ten machines. Time must grow with their number alone.
func BenchmarkAssess(b *testing.B) {
	for _, machines := range []int{500, 5000} {
		b.Run(strconv.Itoa(machines), func(b *testing.B) {
			s := fleettest.Store(fleettest.Decode(b, sim.Fleet(fleettest.Now, machines/10, 10))).Snapshot()
			for b.Loop() {
				if len(readiness.Assess(s, object.CAPI).Causes()) == 0 {
					b.Fatal("an empty report")
				}
			}
		})
	}
}
