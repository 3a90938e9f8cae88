package actions

import (
	"context"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/history"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
)

// eventBacklog is how many Events may wait for a slow server. More are dropped, as no write waits for one.
const eventBacklog = 256

// leaveEvents sends an Event for each of a run's writes in the background, until flush is called.
func (r *Run) leaveEvents(ctx context.Context) (flush func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	r.events = make(chan journal.Write, eventBacklog)
	var sender errgroup.Group
	sender.Go(func() (panicked error) {
		defer recoverAs(&panicked)
		forbidden := sets.New[string]()
		for w := range r.events {
			if !forbidden.Has(w.Object.Namespace) && apierrors.IsForbidden(r.sendEvent(ctx, w)) {
				forbidden.Insert(w.Object.Namespace)
			}
		}
		return nil
	})
	return func() {
		defer cancel()
		close(r.events)
		defer r.clock.AfterFunc(leaseTimeout, cancel).Stop()
		_ = sender.Wait() // The job's result does not rest on its Events.
	}
}

// queueEvent passes over Nodes, whose Events belong in a namespace that is not ours, and objects that have just been created.
func (r *Run) queueEvent(w journal.Write) {
	if w.Object.Namespace == "" || w.UID == "" {
		return
	}
	select {
	case r.events <- w:
	default:
	}
}

func (r *Run) sendEvent(ctx context.Context, w journal.Write) error {
	c := r.writer.client
	request := c.rest.Post().AbsPath("/api/v1").Namespace(w.Object.Namespace).Resource("events").Param("fieldManager", object.FieldManager)
	return c.exchange(ctx, request, history.EventOf(w, r.store.Now()))
}
