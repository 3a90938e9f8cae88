package cli

import "testing"

func TestAHeapGrowsByThePaceOrByThePercent(t *testing.T) {
	t.Parallel()
	for liveMB, want := range map[int]int{0: 600, 4: 600, 12: 200, 48: 50, 80: 30, 500: 30} {
		if got := pace(24 << 20).gcPercent(liveMB << 20); got != want {
			t.Errorf("with %d MB live: got %d%%, want %d%%", liveMB, got, want)
		}
	}
}
