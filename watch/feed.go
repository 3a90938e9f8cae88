package watch

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/machinetui/machinetui/internal/object"
)

// feed is both ends of one reflector, for one list and the watches that follow it: it fetches from
// the server and writes to the store.
type feed struct {
	*run
	*status
	endpoint endpoint
	// notBefore is the oldest resource version that the list may have; empty for any.
	notBefore string

	listed bool
	// stream is the latest watch that was opened.
	stream *stream
	// failure is why the watches ended. The reflector is not told, as it would retry in silence.
	failure error
}

var errListAgain = errors.New("the watch cannot go on")

// reflect runs the reflector until a new list is needed, and returns the newest resource version.
func (f *feed) reflect(ctx context.Context) (string, error) {
	source := listThenWatch{&cache.ListWatch{ListWithContextFunc: f.list, WatchFuncWithContext: f.watch}}
	reflector := cache.NewReflectorWithOptions(source, &item{}, f, cache.ReflectorOptions{Name: f.kind.String()})
	err := reflector.ListAndWatchWithContext(ctx)
	if f.failure == nil && f.stream != nil {
		f.failure = f.stream.end()
	}
	return cmp.Or(reflector.LastSyncResourceVersion(), f.notBefore), cmp.Or(f.failure, err)
}

// listThenWatch turns off the reflector's streaming lists. They are never compressed, and a server
// that ignores the request for one leaves the kind loading for ever.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

// list fetches everything in one response, whatever the page size: pages are read from etcd rather
// than from the server's cache. Compression stays on, as it is faster even on loopback.
// The call may outlive the reflector, so it changes nothing in the feed.
func (f *feed) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	if options.ResourceVersion == "0" {
		options.ResourceVersion = cmp.Or(f.notBefore, "0")
	}
	query := map[string]string{"resourceVersion": options.ResourceVersion}
	body, err := f.client.open(ctx, f.endpoint.path, query, limits{answer: f.timing.stall, gap: f.timing.stall})
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()

	list, decode := &metainternal.List{}, f.decoder()
	list.ResourceVersion, err = readList(body, func(data []byte) error {
		decoded, err := decode(data)
		list.Items = append(list.Items, decoded)
		return err
	})
	return list, err
}

// watch asks for a short life, so that a stream that has died alone is noticed by outliving it.
func (f *feed) watch(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
	if f.stream != nil {
		f.board.interrupted(ctx, f.status)
		if f.failure = f.stream.end(); f.failure != nil {
			return nil, errListAgain
		}
	}
	life := wait.Jitter(f.timing.renew, 0.2).Round(time.Second)
	query := map[string]string{
		"watch":               "true",
		"allowWatchBookmarks": "true",
		"resourceVersion":     options.ResourceVersion,
		"timeoutSeconds":      strconv.Itoa(int(life.Seconds())),
	}
	body, err := f.client.open(ctx, f.endpoint.path, query, limits{answer: f.timing.stall, gap: life + f.timing.patience})
	if err != nil {
		f.failure = err
		return nil, errListAgain
	}
	f.stream = startStream(f.crew, body, f.decoder())
	f.board.watching(ctx, f.status)
	return f.stream, nil
}

// decoder returns a function for one goroutine to decode objects with. It follows their references
// at once, so a provider's kinds are announced, and loading, before the referrer reaches the store.
func (f *feed) decoder() func([]byte) (*item, error) {
	var followed reference
	return func(data []byte) (*item, error) {
		o, err := object.DecodeAs(data, f.kind, f.endpoint.apiVersion)
		if err != nil {
			return nil, err
		}
		if ref := referenceOf(o); ref != followed {
			followed = ref
			f.watchKinds(ref.kinds()...)
		}
		return &item{o}, nil
	}
}

// Add, Update, Delete, Replace and Resync make the feed a cache.ReflectorStore.

func (f *feed) Add(added any) error { return f.Update(added) }

func (f *feed) Update(updated any) error {
	f.store.Apply(updated.(*item).object)
	return nil
}

func (f *feed) Delete(deleted any) error {
	f.store.Delete(deleted.(*item).object.Key())
	return nil
}

func (f *feed) Replace(items []any, _ string) error {
	objects := make([]*object.Object, len(items))
	for i := range items {
		objects[i] = items[i].(*item).object
	}
	if f.kind.Role == object.Event {
		// The list of one namespace says nothing about the Events of the other.
		for _, o := range objects {
			f.store.Apply(o)
		}
	} else {
		f.store.Replace(f.kind, objects)
	}
	f.listed = true
	f.board.listed(f.status)
	return nil
}

func (*feed) Resync() error { return nil }
