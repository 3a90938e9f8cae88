package watch

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/machinetui/machinetui/internal/object"
)

// watcher keeps one target current. After any failure it lists again: a resumed watch does not say
// when it has caught up, so the kind could not be called live.
type watcher struct {
	*run
	target *target

	// resource is zero until the kind is discovered, and again once it is not found there.
	resource servedResource
	// resourceVersion is the newest seen. No later list may be older.
	resourceVersion string
	backoff         wait.Backoff
	// stored is set while the store has a list of the target.
	stored bool
	// refusedSince is the start of an unbroken series of 403 or 404 answers.
	refusedSince time.Time
	// retryAt is when the server asked to be tried again. It outlasts a loss of contact.
	retryAt time.Time
	// watchDied is set from the silent death of a watch until another has ended in good order.
	watchDied bool
	// stopFallback ends the watchers of the target's fallback and waits for them. It is nil while there are none.
	stopFallback func()
}

// keepCurrent runs until ctx ends, and waits while the server is lost.
func (w *watcher) keepCurrent(ctx context.Context) {
	for ctx.Err() == nil {
		contact, reconnected := w.health.currentContact()
		if contact.Err() == nil {
			w.whileConnected(ctx, contact)
			continue
		}
		select {
		case <-ctx.Done():
		case <-reconnected:
		}
	}
}

func (w *watcher) whileConnected(ctx, contact context.Context) {
	// Derived from contact, it ends in the same step that makes the kinds stale.
	connected, cancel := context.WithCancel(contact)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()

	w.resetBackoff()
	w.refusedSince = time.Time{}
	for connected.Err() == nil {
		if throttled := time.Until(w.retryAt); throttled > 0 {
			sleep(connected, throttled)
			continue
		}
		pause := w.attempt(connected)
		sleep(connected, pause)
	}
}

// attempt lists and watches for as long as that works, and returns the pause before the next attempt.
func (w *watcher) attempt(ctx context.Context) time.Duration {
	if w.resource == (servedResource{}) {
		started := time.Now()
		resource, err := w.discovery.locate(ctx, w.target.kind, w.index.versions(w.target.kind.Group))
		if err != nil {
			return w.afterFailure(ctx, err, started)
		}
		w.resource = resource
	}
	w.health.markDiscovered(w.target, w.resource.plural)

	started := time.Now()
	lw := newListWatcher(ctx, w)
	err := lw.listAndWatch()
	if lw.listed {
		w.refusedSince = time.Time{}
	}
	watchDenied := isForbidden(err) || apierrors.IsMethodNotSupported(err)
	switch {
	case lw.stream != nil:
		return w.afterWatch(ctx, lw.stream, err, started)
	case lw.listed && watchDenied:
		return w.afterPoll(ctx, started)
	default:
		return w.afterFailure(ctx, err, started)
	}
}

// afterWatch handles the end of a series of watches, of which last is the latest that was opened.
func (w *watcher) afterWatch(ctx context.Context, last *stream, err error, started time.Time) time.Duration {
	if time.Since(started) > w.timing.grace {
		w.resetBackoff()
	}
	if errors.Is(last.end(), errSilent) && w.serverEndsWatches.Load() {
		w.watchDied = true
		w.health.markWatchDead(ctx, w.target, last.lastEvent)
		return w.backoff.Step()
	}
	w.health.markInterrupted(ctx, w.target)
	expired := apierrors.IsResourceExpired(err) || apierrors.IsGone(err)
	// Only a list tells whether the kind is gone or forbidden.
	if err == nil || expired || isForbidden(err) || isAbsent(err) {
		return w.backoff.Step()
	}
	return w.afterFailure(ctx, err, time.Now())
}

// afterPoll spaces the lists of a kind that may not be watched, so that they take a bounded share of the time.
func (w *watcher) afterPoll(ctx context.Context, started time.Time) time.Duration {
	took := time.Since(started)
	pause := max(w.timing.poll, min(2*took, 6*w.timing.poll))
	if w.target.kind.Role.Optional() {
		pause = 6 * w.timing.poll
	}
	w.health.markPolled(ctx, w.target, started, time.Now().Add(pause+took+w.timing.patience))
	return pause
}

func (w *watcher) afterFailure(ctx context.Context, err error, started time.Time) time.Duration {
	switch {
	case ctx.Err() != nil:
		return 0
	case isForbidden(err):
		return w.afterRefusal(ctx, object.Forbidden)
	case isAbsent(err):
		w.resource = servedResource{}
		return w.afterRefusal(ctx, object.Absent)
	}
	klog.InfoS("Cannot list or watch", "kind", w.target.kind.String(), "namespace", w.target.namespace, "err", err)
	w.probeNow()
	w.refusedSince = time.Time{}
	w.retryAt = time.Now().Add(retryAfter(err))
	grace := w.timing.grace
	if apierrors.IsTooManyRequests(err) && w.health.healthOf(w.target).State != object.Live {
		// The first request for a kind makes the server fill its cache, and answer 429 meanwhile.
		grace *= 3
	}
	w.health.markFailed(ctx, w.target, explain(err), started.Add(grace))
	return w.backoff.Step()
}

// afterRefusal empties the target, but not at the first refusal: a server that has just started
// denies and disowns kinds until its own caches have filled.
func (w *watcher) afterRefusal(ctx context.Context, state object.State) time.Duration {
	if w.stopFallback != nil {
		return w.slowRecheck()
	}
	before := w.health.healthOf(w.target)
	if w.refusedSince.IsZero() {
		w.refusedSince = time.Now()
	}
	confirmation := w.timing.grace
	if before.State == object.Live {
		confirmation /= 2
	}
	if before.Listed && time.Since(w.refusedSince) < confirmation {
		return w.timing.retry
	}

	// The health goes first, so that the objects are never taken for deleted.
	var fallback []*target
	everywhere := false
	if state == object.Forbidden && w.target.namespace == "" && namespaced(w.target.kind) {
		fallback = w.health.fallBack(ctx, w.target)
	} else {
		everywhere = w.health.markRefused(ctx, w.target, state)
	}
	if w.stored && !w.health.healthOf(w.target).Listed {
		w.store.ReplaceIn(w.target.kind, w.target.namespace, nil)
		w.stored = false
	}
	if fallback != nil {
		w.startFallback(fallback)
	}
	if everywhere && !w.target.kind.Role.Optional() {
		return w.timing.recheck
	}
	return w.slowRecheck()
}

func (w *watcher) startFallback(targets []*target) {
	ctx, cancel := context.WithCancel(w.ctx)
	var running sync.WaitGroup
	for _, t := range targets {
		named := &watcher{run: w.run, target: t, resource: w.resource, resourceVersion: w.resourceVersion}
		running.Add(1)
		w.spawn(func() {
			defer running.Done()
			named.keepCurrent(ctx)
		})
	}
	w.stopFallback = func() {
		cancel()
		running.Wait()
		w.stopFallback = nil
	}
}

func (w *watcher) slowRecheck() time.Duration { return wait.Jitter(w.timing.slowRecheck, 0.1) }

func (w *watcher) resetBackoff() {
	limit := 2 * w.timing.retry
	if w.target.kind.Role.Optional() {
		limit = w.timing.slowRecheck
	}
	w.backoff = newBackoff(w.timing.retry/20, limit)
}

func isForbidden(err error) bool { return apierrors.IsForbidden(err) && !needsLogin(err) }

func isAbsent(err error) bool { return apierrors.IsNotFound(err) || errors.Is(err, errNotServed) }
