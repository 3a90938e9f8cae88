package cli

import (
	"os"
	"runtime/debug"
)

// Most of the heap is objects that stay, so Go's default would let it grow to twice their size. A
// dashboard is open for hours, and trades more CPU for memory than a command that runs once.
const (
	commandGCPercent   = 60
	dashboardGCPercent = 30
)

func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
