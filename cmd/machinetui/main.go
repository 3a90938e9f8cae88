// Command machinetui is a terminal dashboard for moving OpenShift clusters from Machine API to Cluster API.
package main

import (
	"os"
	"runtime/debug"

	"github.com/machinetui/machinetui/internal/bootterm"
	"github.com/machinetui/machinetui/internal/cli"
)

func main() {
	bootterm.Restore()
	if os.Getenv("GOGC") == "" {
		// Most of the heap is objects that stay, so the default would let it grow to twice their size.
		// Less than this would slow the first screen.
		debug.SetGCPercent(60)
	}
	os.Exit(cli.Main(os.Args, os.Stdin, os.Stdout, os.Stderr))
}
