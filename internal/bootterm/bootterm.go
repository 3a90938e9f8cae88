// Package bootterm keeps bubbletea from querying the terminal before main, which stalls every
// command for five seconds on a terminal that does not answer.
//
// bubbletea skips the query when TERM is dumb. This package imports only os, and its path sorts
// before os/signal, which bubbletea needs, so its init runs first. A test on a silent PTY holds that.
package bootterm

import "os"

var term, termWasSet = os.LookupEnv("TERM")

func init() { _ = os.Setenv("TERM", "dumb") }

// Restore puts TERM back. It is the first thing that main does.
func Restore() {
	if termWasSet {
		_ = os.Setenv("TERM", term)
	} else {
		_ = os.Unsetenv("TERM")
	}
}
