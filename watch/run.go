package watch

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/machinetui/machinetui/internal/object"
)

// run is what the goroutines of one Run share.
type run struct {
	*Connection
	ctx        context.Context
	group      *errgroup.Group
	store      Store
	health     *healthTracker
	discovery  *discovery
	prefetched prefetched
	// probeRequests asks the monitor to probe now.
	probeRequests chan struct{}
	// serverEndsWatches is set once a watch has ended in good order. Until then, one that outlives
	// its timeout may only mean that the server ignores timeouts.
	serverEndsWatches atomic.Bool
}

// Run fills the store and keeps it current until ctx ends. It is called once. If any of its
// goroutines panics, Run stops the others and panics in the caller's goroutine.
func (c *Connection) Run(ctx context.Context, store Store) {
	group, ctx := errgroup.WithContext(ctx)
	r := &run{
		Connection:    c,
		ctx:           ctx,
		group:         group,
		store:         store,
		health:        newHealthTracker(ctx, store, c),
		probeRequests: make(chan struct{}, 1),
	}
	r.discovery = &discovery{client: c.client, stall: c.timing.stall, spawn: r.spawn}
	c.session.markHeard()
	r.spawn(func() {
		r.prefetch(c.index.likelyKinds())
		r.watchKinds(append(slices.Clone(object.NamedKinds), object.JobLeaseKind)...)
		r.spawn(r.expireLoop)
		r.monitor()
	})
	<-ctx.Done()
	c.session.release()
	if err := group.Wait(); err != nil {
		panic(err)
	}
}

// spawn runs work in a goroutine that Run waits for. A panic in it is the group's only kind of error.
func (r *run) spawn(work func()) {
	r.group.Go(func() (err error) {
		defer func() {
			if value := recover(); value != nil {
				err = fmt.Errorf("%v\n\n%s", value, debug.Stack())
			}
		}()
		work()
		return nil
	})
}

// watchKinds announces those of the kinds that are new as loading, and starts their watchers.
func (r *run) watchKinds(kinds ...object.Kind) {
	for _, target := range r.health.add(kinds) {
		w := &watcher{run: r, target: target, resource: r.index.locate(target.kind)}
		r.spawn(func() { w.keepCurrent(r.ctx) })
	}
}
