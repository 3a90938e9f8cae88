// Command machinetui is a terminal dashboard for moving OpenShift clusters from Machine API to Cluster API.
package main

import (
	"os"

	"github.com/machinetui/machinetui/internal/bootterm"
	"github.com/machinetui/machinetui/internal/cli"
)

func main() {
	bootterm.Restore()
	os.Exit(cli.Main(os.Args, os.Stdin, os.Stdout, os.Stderr))
}
