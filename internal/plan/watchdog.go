package plan

import (
	"fmt"
	"slices"
	"sync"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
)

// Watchdog finds the errors that have appeared since a job began. It is safe for concurrent use.
type Watchdog struct {
	known drift.Known

	mu sync.Mutex
	// clean is the groups as they last were without a new error. Only those that differ are looked at again.
	clean fleet.Groups
}

// NewWatchdog takes the errors of a snapshot as known.
func NewWatchdog(s *fleet.Snapshot) *Watchdog {
	d := &Watchdog{known: drift.Known{}, clean: s.Groups}
	for g := range s.Groups.All() {
		d.known.Add(g.Raw...)
	}
	return d
}

// NewError returns the first new error.
func (d *Watchdog) NewError(s *fleet.Snapshot) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for g := range s.Groups.Since(d.clean) {
		for _, f := range g.Findings {
			if isNewError(d.known, f) {
				return fmt.Errorf("a new error appeared on %s: %s", f.Object, f.Message)
			}
		}
	}
	d.clean = s.Groups
	return nil
}

// StaysHealthy holds once any new error about a target has either passed or outlasted its grace period, so
// that the job cannot outrun the finding that would stop it.
func (d *Watchdog) StaysHealthy(t Target) Condition { return staysHealthy{d, t} }

type staysHealthy struct {
	*Watchdog
	target Target
}

func (staysHealthy) String() string { return "it stays healthy" }

func (c staysHealthy) Check(s *fleet.Snapshot) (string, error) {
	g, findings := c.target.Findings(s)
	if g == nil {
		return "", ErrGone
	}
	for _, f := range findings {
		if isNewError(c.known, f) && (g.Tally.Unsettled > 0 || slices.Contains(g.Findings, f)) {
			return "it to settle: " + f.Summary, c.NewError(s)
		}
	}
	return "", nil
}
