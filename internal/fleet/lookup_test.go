package fleet_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

func TestWhatSnapshotsShareStaysTrue(t *testing.T) {
	fixture.Seed(t)
	all := versions(t)
	rapid.Check(t, func(t *rapid.T) {
		store := fleettest.Store(nil)
		for _, of := range all {
			store.Apply(of[0])
		}
		var before fleet.Groups
		for _, of := range rapid.Permutation(all).Draw(t, "order")[:8] {
			s := store.Snapshot()
			changed := slices.Collect(s.Groups.Since(before))
			for g := range s.Groups.All() {
				if !slices.Contains(changed, g) && !slices.Contains(slices.Collect(before.All()), g) {
					t.Fatalf("%v changed, and Since does not say so", g.ID)
				}
				if g.SetPair() != nil && s.Set(g.ID.Set()) != g {
					t.Fatalf("the set of %v is not found", g.ID)
				}
				for _, m := range g.Machines {
					if _, found := s.Machine(m.ID); found != m {
						t.Fatalf("machine %v is not found", m.ID)
					}
				}
			}
			before = s.Groups
			if n := rapid.IntRange(0, len(of)).Draw(t, "version"); n < len(of) {
				store.Apply(of[n])
			} else {
				store.Delete(of[0].Key())
			}
		}
	})
}
