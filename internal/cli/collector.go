package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
)

// pace is how many bytes the heap may grow by before it is collected, or growthPercent if that is more. Nearly all
// of the heap is objects that stay, so Go's default collects too often while it is small and too seldom once it is large.
type pace int

const (
	commandPace pace = 40 << 20
	// dashboardPace is tighter, as a dashboard stays open.
	dashboardPace pace = 12 << 20

	growthPercent = 30
)

var (
	currentPace atomic.Pointer[pace]
	startPacing sync.Once
)

// gcPercent is the GOGC that keeps the pace, for a heap of which so many bytes are live.
func (p pace) gcPercent(live int) int {
	// Go treats a smaller heap as one of this size.
	const least = 4 << 20
	return max(growthPercent, int(p)/(max(live, least)/100))
}

// setPace does nothing if the user has set GOGC.
func setPace(p pace) {
	if os.Getenv("GOGC") != "" {
		return
	}
	currentPace.Store(&p)
	applyPace()
	startPacing.Do(applyPaceAfterEachCycle)
}

func applyPace() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(currentPace.Load().gcPercent(int(live[0].Value.Uint64()))) //nolint:gosec // A heap fits an int.
}

func applyPaceAfterEachCycle() {
	runtime.AddCleanup(new(*int), func(struct{}) {
		applyPace()
		applyPaceAfterEachCycle()
	}, struct{}{})
}
