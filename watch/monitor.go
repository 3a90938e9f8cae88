package watch

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"
)

// monitor decides when the server is lost and when it is back.
func (r *run) monitor(ctx context.Context) {
	for ctx.Err() == nil {
		contact, _ := r.board.currentContact()
		if err := r.probeUntilLost(contact); err != nil {
			r.lose(err)
		}
		if r.probeUntilBack(ctx) {
			klog.InfoS("The server is back", "server", r.session.server)
			r.board.regain()
		}
	}
}

// suspect has the monitor probe now rather than at its usual time.
func (r *run) suspect() {
	select {
	case r.suspicion <- struct{}{}:
	default:
	}
}

func (r *run) lose(err error) {
	klog.InfoS("No contact with the server", "server", r.session.server, "err", err)
	r.board.lose(explain(err))
	if !answered(err) {
		r.session.dropConnections()
	}
}

// answered reports whether the error is a response, which shows that the connection works.
func answered(err error) bool { return errors.As(err, new(*apierrors.StatusError)) }

// probeUntilLost returns the failure that ends the contact, or nil if something else has ended it.
func (r *run) probeUntilLost(contact context.Context) error {
	var failingSince time.Time
	for {
		sleep(contact, r.timing.retry)
		if failingSince.IsZero() {
			select {
			case <-contact.Done():
			case <-r.suspicion:
			case <-time.After(r.timing.probe - r.timing.retry):
			}
		}
		err := r.client.probe(contact, r.timing.patience)
		switch {
		case contact.Err() != nil:
			return nil
		case errors.Is(err, errSilent) && time.Since(r.session.lastHeard()) >= r.timing.patience:
			return err
		case err == nil, errors.Is(err, errSilent):
			// A server that is still sending other answers is only busy.
			failingSince = time.Time{}
		case failingSince.IsZero():
			// One failure proves little: a 401, for one, makes a credential plugin renew its token.
			failingSince = time.Now()
		case !answered(err), needsLogin(err), time.Since(failingSince) >= r.timing.grace:
			return err
		}
	}
}

// probeUntilBack keeps the outage's reason up to date, and returns false if ctx ends first.
func (r *run) probeUntilBack(ctx context.Context) bool {
	for ctx.Err() == nil {
		err := r.probeEagerly(ctx)
		if needsLogin(err) {
			if err = r.session.reload(); err == nil {
				err = r.probeEagerly(ctx)
			}
		}
		if err == nil {
			return true
		}
		if ctx.Err() == nil {
			r.lose(err)
			sleep(ctx, r.timing.retry)
		}
	}
	return false
}

// probeEagerly returns the first result of a few overlapping probes. One that was sent during a
// silence may never be answered, yet cutting it short would lock out a server that is merely slow.
func (r *run) probeEagerly(ctx context.Context) error {
	const probes = 4
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan error, probes)
	for i := range probes {
		r.crew.start(func(context.Context) {
			if sleep(ctx, time.Duration(i)*r.timing.patience/probes); ctx.Err() == nil {
				results <- r.client.probe(ctx, r.timing.patience)
			}
		})
	}
	select {
	case err := <-results:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// keepTime makes data stale when time alone has made it so. It never waits for the server, so it
// also notices what holds up the probes: a credential plugin that hangs, or a suspended process.
func (r *run) keepTime(ctx context.Context) {
	limit := r.timing.probe + r.timing.patience + r.timing.retry
	for ctx.Err() == nil {
		sleep(ctx, r.timing.retry)
		r.board.expire()
		if contact, _ := r.board.currentContact(); contact.Err() == nil && time.Since(r.session.lastHeard()) > limit {
			if r.session.first.ExecProvider != nil {
				r.lose(errNoLogin)
			} else {
				r.lose(errSilent)
			}
		}
	}
}
