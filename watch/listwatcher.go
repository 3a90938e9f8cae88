package watch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"strconv"
	"time"

	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/machinetui/machinetui/internal/object"
)

// listWatcher is both ends of one reflector, for one list and the watches that follow it: it
// fetches from the server and writes to the store.
type listWatcher struct {
	*watcher
	// attemptCtx ends with the contact or the watcher.
	attemptCtx context.Context
	// served and notBefore are copies of the watcher's resource and version, for a list that outlives the attempt.
	served    servedResource
	notBefore string

	listed, hasObjects bool
	// references and namespaces are those that have been passed on.
	references sets.Set[reference]
	namespaces sets.Set[string]
	// stream is the latest watch that was opened.
	stream *stream
	// failure is why the watches ended. The reflector is not told, as it would retry in silence.
	failure error
}

var errListAgain = errors.New("the watch cannot go on")

func newListWatcher(ctx context.Context, w *watcher) *listWatcher {
	return &listWatcher{
		watcher:    w,
		attemptCtx: ctx,
		served:     w.resource,
		notBefore:  w.resourceVersion,
		references: sets.New[reference](),
		namespaces: sets.New[string](),
	}
}

// listAndWatch runs the reflector until a new list is needed.
func (lw *listWatcher) listAndWatch() error {
	source := listThenWatch{&cache.ListWatch{ListWithContextFunc: lw.list, WatchFuncWithContext: lw.watch}}
	reflector := cache.NewReflectorWithOptions(source, &item{}, lw, cache.ReflectorOptions{Name: lw.target.kind.String()})
	err := reflector.ListAndWatchWithContext(lw.attemptCtx)
	if lw.failure == nil && lw.stream != nil {
		lw.failure = lw.stream.end()
	}
	lw.resourceVersion = cmp.Or(reflector.LastSyncResourceVersion(), lw.notBefore)
	return cmp.Or(lw.failure, err)
}

// listThenWatch turns off the reflector's streaming lists. They are never compressed, and a server
// that ignores the request for one leaves the kind loading for ever.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

// list fetches everything in one response, whatever the page size: pages are read from etcd rather
// than from the server's cache. Compression stays on even for loopback, which may be a tunnel.
// The call may outlive the reflector, so it changes nothing in the listWatcher.
func (lw *listWatcher) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	if options.ResourceVersion == "0" {
		options.ResourceVersion = cmp.Or(lw.notBefore, "0")
	}
	path := lw.served.path(lw.target.namespace)
	open := lw.prefetched.take(path)
	if open == nil {
		open = func() (io.ReadCloser, error) {
			return lw.openList(ctx, lw.target.kind, path, options.ResourceVersion, options.Continue)
		}
	}
	body, err := open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()

	list := &metainternal.List{}
	list.ListMeta, err = readList(body, func(data []byte) error {
		decoded, err := lw.decode(data)
		if err == nil && relevant(decoded.object) {
			list.Items = append(list.Items, decoded)
		}
		return err
	})
	return list, err
}

func (r *run) openList(ctx context.Context, kind object.Kind, path, resourceVersion, page string) (io.ReadCloser, error) {
	query := map[string]string{
		"fieldSelector":   fieldSelector(kind),
		"labelSelector":   labelSelector(kind),
		"resourceVersion": resourceVersion,
		"continue":        page,
	}
	if resourceVersion == "0" {
		// A server that is still filling its cache answers a list that has a limit from etcd, and any other with a 429.
		query["limit"] = strconv.Itoa(math.MaxInt32)
	}
	return r.client.open(ctx, path, query, limits{answer: r.timing.stall, gap: r.timing.stall})
}

// watch asks for a short life. A stream that has died alone is noticed by outliving it, and a
// permission that was withdrawn by the next request.
func (lw *listWatcher) watch(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
	if lw.stream != nil {
		lw.failure = lw.stream.end()
		if lw.failure != nil {
			return nil, errListAgain
		}
		lw.watchDied = false
		lw.serverEndsWatches.Store(true)
		lw.health.markInterrupted(ctx, lw.target)
	}
	life := lw.watchLife()
	query := map[string]string{
		"watch":               "true",
		"allowWatchBookmarks": "true",
		"fieldSelector":       fieldSelector(lw.target.kind),
		"labelSelector":       labelSelector(lw.target.kind),
		"resourceVersion":     options.ResourceVersion,
		"timeoutSeconds":      strconv.Itoa(int(life.Seconds())),
	}
	body, err := lw.client.open(ctx, lw.served.path(lw.target.namespace), query, limits{answer: lw.timing.stall, gap: life + lw.timing.overrun})
	if err != nil {
		lw.failure = err
		return nil, errListAgain
	}
	lw.stream = newStream(body, lw.decode)
	lw.spawn(lw.stream.run)
	if !lw.watchDied {
		lw.health.markWatching(ctx, lw.target)
	}
	return lw.stream, nil
}

// watchLife is how long the next watch is to last, in whole seconds.
func (lw *listWatcher) watchLife() time.Duration {
	life := lw.timing.renew
	role := lw.target.kind.Role
	switch {
	case lw.watchDied:
		return time.Second // Its end proves that watches work again.
	case role == object.Event:
		life = lw.timing.slowRenew // Events have no cache on the server, so each watch reads etcd's history.
	case role.Optional() && !lw.hasObjects:
		life = lw.timing.slowRenew
	case lw.stream == nil:
		// Renewals that are spread out leave no silence to be probed.
		life = max(wait.Jitter(life/2, 1), time.Second)
	}
	return wait.Jitter(life, renewJitter).Round(time.Second)
}

func (lw *listWatcher) decode(data []byte) (*item, error) {
	o, err := object.DecodeAs(data, lw.target.kind, lw.served.apiVersion)
	return &item{o}, err
}

// announce passes on what an object implies, before the store has it: the provider's kinds that it
// refers to are then loading, and the kinds that cannot be read in its namespace are not listed.
func (lw *listWatcher) announce(o *object.Object) {
	lw.hasObjects = true
	for _, ref := range referencesOf(o) {
		if !lw.references.Has(ref) {
			lw.references.Insert(ref)
			lw.watchKinds(ref.kinds()...)
		}
	}
	side := o.Role.Side()
	if side == "" || lw.namespaces.Has(o.Namespace) {
		return
	}
	lw.namespaces.Insert(o.Namespace)
	lw.health.markInUse(side, o.Namespace)
}

// Add, Update, Delete, Replace and Resync make the listWatcher a cache.ReflectorStore.

func (lw *listWatcher) Add(added any) error { return lw.Update(added) }

func (lw *listWatcher) Update(updated any) error {
	if o := updated.(*item).object; relevant(o) {
		lw.announce(o)
		lw.store.Apply(o)
	}
	return nil
}

func (lw *listWatcher) Delete(deleted any) error {
	lw.store.Delete(deleted.(*item).object.Key())
	return nil
}

func (lw *listWatcher) Replace(items []any, _ string) error {
	if lw.stopFallback != nil {
		lw.stopFallback()
	}
	objects := make([]*object.Object, len(items))
	for i := range items {
		objects[i] = items[i].(*item).object
		lw.announce(objects[i])
	}
	lw.store.ReplaceIn(lw.target.kind, lw.target.namespace, objects)
	lw.listed = true
	lw.stored = true
	lw.health.markListed(lw.attemptCtx, lw.target)
	return nil
}

func (*listWatcher) Resync() error { return nil }
