package actions

import (
	"context"
	"time"

	"k8s.io/utils/clock"
)

// timekeeper is the clock that all waiting goes by. Tests replace it.
type timekeeper struct{ clock clock.WithDelayedExecution }

// withTimeout is context.WithTimeout on the clock.
func (k timekeeper) withTimeout(parent context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	timer := k.clock.AfterFunc(timeout, func() { cancel(context.DeadlineExceeded) })
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// sleep waits on the clock. It fails if ctx ends first.
func (k timekeeper) sleep(ctx context.Context, duration time.Duration) error {
	limited, cancel := k.withTimeout(ctx, duration)
	defer cancel()
	<-limited.Done()
	return context.Cause(ctx)
}
