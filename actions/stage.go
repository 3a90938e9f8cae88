package actions

import (
	"time"

	"github.com/machinetui/machinetui/internal/fleet"
)

// stage is something that the cluster must come to show.
type stage struct {
	text string
	// check says whether it does, or else what it waits for. An error means that it never will.
	check func(*fleet.Snapshot) (done bool, waiting string, err error)
	// hold is how long it must then stay so.
	hold time.Duration
	// lenient marks a courtesy to a controller: it is waited for briefly, and never fails by timing out.
	// In a run that does not wait, all are taken so but the vital ones, which guard against destruction.
	lenient, vital bool
	// oc is the same wait as commands, for those who make the writes by hand.
	oc []string
}
