package watch

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"
)

// crew runs goroutines that end together, and carries a panic in one of them back to its owner.
type crew struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	panicked error
}

func newCrew(ctx context.Context) (context.Context, *crew) {
	c := &crew{}
	c.ctx, c.cancel = context.WithCancel(ctx)
	return c.ctx, c
}

// start runs work in a goroutine, unless the crew has ended.
func (c *crew) start(work func(context.Context)) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return false
	}
	c.running.Go(func() {
		defer c.catch()
		work(c.ctx)
	})
	return true
}

func (c *crew) catch() {
	value := recover()
	if value == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.panicked == nil {
		c.panicked = fmt.Errorf("%v\n\n%s", value, debug.Stack())
	}
	c.cancel()
}

// finish ends the goroutines and raises the first panic among them. It does not wait long, as
// client-go cannot interrupt a goroutine that waits for a credential plugin.
func (c *crew) finish() {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()

	done := make(chan struct{})
	go func() {
		c.running.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(250 * time.Millisecond):
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.panicked != nil {
		panic(c.panicked)
	}
}

// sleep returns early if ctx ends.
func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
