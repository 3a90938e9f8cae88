package cli

import "testing"

func TestAHeapGrowsToTheFloorAndThenByThePercent(t *testing.T) {
	t.Parallel()
	p := pace{floor: 24 << 20, percent: 30}
	for liveMB, want := range map[int]int{0: 600, 4: 500, 12: 100, 20: 30, 500: 30} {
		if got := p.gcPercent(liveMB << 20); got != want {
			t.Errorf("with %d MB live: got %d%%, want %d%%", liveMB, got, want)
		}
	}
}
