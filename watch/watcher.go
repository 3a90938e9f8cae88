package watch

import (
	"context"
	"errors"
	"path"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/machinetui/machinetui/internal/object"
)

// watcher keeps one kind in one namespace current. After any failure it lists again: a resumed
// watch does not say when it has caught up, so the kind could not be called live.
type watcher struct {
	*run
	*status

	// endpoint is zero until the kind is discovered, and again once it is not found there.
	endpoint endpoint
	// resourceVersion is the newest seen. No later list may be older.
	resourceVersion string
	backoff         time.Duration
	// refusedSince is the start of an unbroken series of 403 or 404 answers.
	refusedSince time.Time
}

func (w *watcher) keepCurrent(ctx context.Context) {
	for ctx.Err() == nil {
		contact, regained := w.board.currentContact()
		if contact.Err() != nil {
			select {
			case <-ctx.Done():
			case <-regained:
			}
			continue
		}
		w.backoff, w.refusedSince = 0, time.Time{}
		for contact.Err() == nil {
			sleep(contact, w.attempt(contact))
		}
	}
}

// attempt lists and watches for as long as that works, and returns the pause before the next attempt.
func (w *watcher) attempt(ctx context.Context) time.Duration {
	started := time.Now()
	if w.endpoint == (endpoint{}) {
		var err error
		if w.endpoint, err = w.discovery.locate(ctx, w.kind, w.namespace); err != nil {
			return w.afterFailure(ctx, err, started)
		}
		w.board.located(w.status, path.Base(w.endpoint.path))
	}
	f := &feed{run: w.run, status: w.status, endpoint: w.endpoint, notBefore: w.resourceVersion}
	var err error
	w.resourceVersion, err = f.reflect(ctx)
	if f.listed {
		w.refusedSince = time.Time{}
	}

	if f.stream != nil {
		w.board.interrupted(ctx, w.status)
		if time.Since(started) > w.timing.grace {
			w.backoff = 0
		}
		// Only a list tells whether the kind is gone or forbidden.
		if err == nil || expired(err) || refusal(err) != object.Live {
			return w.nextBackoff()
		}
		return w.afterFailure(ctx, err, time.Now())
	}
	if f.listed && (refusal(err) == object.Forbidden || apierrors.IsMethodNotSupported(err)) {
		// Polling takes a bounded share of the time, however long the list is.
		took := time.Since(started)
		pause := max(w.timing.poll, min(2*took, w.timing.stall))
		w.board.polled(ctx, w.status, started, time.Now().Add(pause+took+w.timing.patience))
		return pause
	}
	return w.afterFailure(ctx, err, started)
}

func expired(err error) bool { return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) }

// refusal is the state that an error shows the kind to be in: Forbidden, Absent, or else Live.
func refusal(err error) object.State {
	switch {
	case apierrors.IsForbidden(err) && !needsLogin(err):
		return object.Forbidden
	case apierrors.IsNotFound(err), errors.Is(err, errNotServed):
		return object.Absent
	default:
		return object.Live
	}
}

func (w *watcher) afterFailure(ctx context.Context, err error, started time.Time) time.Duration {
	if ctx.Err() != nil {
		return 0
	}
	if state := refusal(err); state != object.Live {
		return w.afterRefusal(ctx, state)
	}
	klog.InfoS("Cannot list or watch", "kind", w.kind.String(), "namespace", w.namespace, "err", err)
	w.suspect()
	w.refusedSince = time.Time{}
	grace := w.timing.grace
	if apierrors.IsTooManyRequests(err) && w.board.healthOf(w.status).State != object.Live {
		// The first request for a kind makes the server fill its cache, and answer 429 meanwhile.
		grace *= 3
	}
	w.board.failed(ctx, w.status, explain(err), started.Add(grace))
	return w.nextBackoff()
}

// afterRefusal empties the kind, but not at the first word: a server that has just started denies
// and disowns kinds until its own caches have filled.
func (w *watcher) afterRefusal(ctx context.Context, state object.State) time.Duration {
	reason := ""
	if state == object.Forbidden {
		reason = "you may not list " + w.kind.String()
		if w.namespace != "" {
			reason += " in " + w.namespace
		}
		reason += ": ask for the role in docs/rbac/read.yaml"
	}
	w.endpoint = endpoint{}

	health := w.board.healthOf(w.status)
	if w.refusedSince.IsZero() {
		w.refusedSince = time.Now()
	}
	confirmation := w.timing.grace
	if health.State == object.Live {
		confirmation /= 2
	}
	if health.Listed && time.Since(w.refusedSince) < confirmation {
		return w.timing.retry
	}
	// The health goes first, so that the objects are never taken for deleted.
	if w.board.refuse(ctx, w.status, state, reason) && health.Listed {
		w.store.Replace(w.kind, nil)
	}
	return w.timing.recheck
}

func (w *watcher) nextBackoff() time.Duration {
	w.backoff = min(max(2*w.backoff, w.timing.retry/20), 2*w.timing.retry)
	return wait.Jitter(w.backoff, 0.25)
}
