package watch

import (
	"context"
	"io"
	"sync"

	"github.com/machinetui/machinetui/internal/object"
)

// prefetched are the first lists of the kinds that are found by reference, asked for before any object has named
// them. That saves a round trip. One that no watcher takes is dropped unread, so a wrong guess changes no result.
type prefetched struct {
	mu     sync.Mutex
	byPath map[string]func() (io.ReadCloser, error)
}

// prefetch must precede the first watcher.
func (r *run) prefetch(kinds []object.Kind) {
	r.prefetched.byPath = map[string]func() (io.ReadCloser, error){}
	for _, kind := range kinds {
		served := r.index.locate(kind)
		if served == (servedResource{}) {
			continue
		}
		path := served.path(r.scope.preferred(kind)[0])
		ctx, cancel := context.WithCancel(r.ctx)
		open := sync.OnceValues(func() (io.ReadCloser, error) { return r.openList(ctx, kind, path, "0", "") })
		r.prefetched.byPath[path] = open
		r.spawn(func() { _, _ = open() })
		r.spawn(func() {
			sleep(ctx, r.timing.linger)
			if r.prefetched.take(path) != nil {
				cancel()
			}
		})
	}
}

// take returns nil for a list that was not asked for, or has been taken.
func (p *prefetched) take(path string) func() (io.ReadCloser, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	open := p.byPath[path]
	delete(p.byPath, path)
	return open
}
