package ui

import (
	"fmt"
	"testing"

	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

// BenchmarkScreen shows that neither a key nor a frame grows with the fleet. Every group is
// unfolded, and the cursor is in the middle of them.
func BenchmarkScreen(b *testing.B) {
	for _, size := range []struct{ sets, perSet int }{{20, 10}, {200, 10}, {2000, 10}, {1, 2000}} {
		b.Run(fmt.Sprintf("%dx%d", size.sets, size.perSet), func(b *testing.B) {
			s := newScreen(b, sim.Fleet(fleettest.Now, size.sets, size.perSet), fleettest.Kinds()).resize(160, 48).press("+")
			s.tree.move(size.sets * size.perSet / 2)
			b.Run("frame", func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					s.Update(nil)
				}
			})
			b.Run("key", func(b *testing.B) {
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					s.Update(keyMsg([]string{"j", "k"}[i/20%2]))
				}
			})
		})
	}
}
