package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	validation "k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/watch"
)

// historyLength is how many changes of a kind a watch may lag by before it expires.
const historyLength = 4096

type change struct {
	revision int64
	event    watch.EventType
	*row
}

func (t *table) record(c change) {
	t.history = append(t.history, c)
	if len(t.history) == 2*historyLength {
		t.forgotten = t.history[historyLength-1].revision
		t.history = slices.Clone(t.history[historyLength:])
	}
	close(t.changed)
	t.changed = make(chan struct{})
}

// filter is the part of a table that a request asks for.
type filter struct {
	namespace string
	labels    labels.Selector
	fields    fields.Selector
}

func (f filter) matches(r *row) bool {
	if f.namespace != "" && f.namespace != r.namespace {
		return false
	}
	if f.labels.Empty() && f.fields.Empty() {
		return true
	}
	u := unstructured.Unstructured{Object: r.doc()}
	values := fields.Set{}
	for _, term := range f.fields.Requirements() {
		if value := at(u.Object, strings.Split(term.Field, ".")...); value != nil {
			values[term.Field] = fmt.Sprint(value)
		}
	}
	return f.labels.Matches(labels.Set(u.GetLabels())) && f.fields.Matches(values)
}

func (s *Server) listOrWatch(req *http.Request, t *table, namespace string) (io.ReadCloser, error) {
	query := req.URL.Query()
	byLabel, labelErr := labels.Parse(query.Get("labelSelector"))
	byField, fieldErr := fields.ParseSelector(query.Get("fieldSelector"))
	if err := errors.Join(labelErr, fieldErr); err != nil {
		return nil, err
	}
	if query.Get("sendInitialEvents") == "true" {
		return nil, apierrors.NewInvalid(schema.GroupKind{Group: "meta.k8s.io", Kind: "ListOptions"}, "",
			validation.ErrorList{validation.Forbidden(validation.NewPath("sendInitialEvents"), "list first, then watch")})
	}
	f := filter{namespace, byLabel, byField}
	if watching := query.Get("watch"); watching != "true" && watching != "1" {
		return s.list(t, f), nil
	}
	w := &stream{server: s, table: t, filter: f, after: revisionOf(query.Get("resourceVersion"))}
	w.ctx, w.stop = context.WithCancel(req.Context())
	if seconds := parseInt(query.Get("timeoutSeconds")); seconds > 0 {
		w.timeout = time.After(time.Duration(seconds) * time.Second)
	}
	w.bookmarks = query.Get("allowWatchBookmarks") == "true"
	if w.after == 0 {
		var rows []*row
		rows, w.after = s.snapshot(t, f)
		for _, r := range rows {
			w.send(watch.Added, r.json)
		}
	}
	return w, nil
}

func (s *Server) snapshot(t *table, f filter) ([]*row, int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(t.sorted(), func(r *row) bool { return !f.matches(r) }), s.revision
}

func (s *Server) list(t *table, f filter) io.ReadCloser {
	rows, revision := s.snapshot(t, f)
	const opening = `{"apiVersion":%q,"kind":"%sList","metadata":{"resourceVersion":"%d"},"items":[`
	parts := net.Buffers{fmt.Appendf(nil, opening, t.apiVersion(), t.Name, revision)}
	for i, r := range rows {
		if i > 0 {
			parts = append(parts, []byte(","))
		}
		parts = append(parts, r.json)
	}
	parts = append(parts, []byte("]}"))
	return io.NopCloser(&parts)
}

// stream is the body of a watch. The reader pulls changes from the history, so a slow one holds up nobody.
type stream struct {
	server *Server
	table  *table
	filter filter
	ctx    context.Context
	stop   context.CancelFunc
	// timeout is nil for a watch that never ends by itself.
	timeout   <-chan time.Time
	bookmarks bool

	after  int64
	ended  bool
	unread bytes.Buffer
}

func (w *stream) Read(p []byte) (int, error) {
	for w.unread.Len() == 0 {
		if w.ended {
			return 0, io.EOF
		}
		changed := w.catchUp()
		if w.unread.Len() == 0 {
			select {
			case <-changed:
			case <-w.timeout:
				w.end()
			case <-w.ctx.Done():
				return 0, io.EOF
			}
		}
	}
	return w.unread.Read(p)
}

func (w *stream) Close() error {
	w.stop()
	return nil
}

// end closes a watch that has timed out, with a bookmark to go on from.
func (w *stream) end() {
	w.catchUp()
	if w.bookmarks && !w.ended {
		w.send(watch.Bookmark, encode(merge(w.table.typeMeta(), nest(strconv.FormatInt(w.after, 10), "metadata", "resourceVersion"))))
	}
	w.ended = true
}

// catchUp sends the changes that are new, and returns a channel that closes at the next.
func (w *stream) catchUp() <-chan struct{} {
	w.server.mu.Lock()
	defer w.server.mu.Unlock()
	w.ended = w.after < w.table.forgotten
	if w.ended {
		w.send(watch.Error, encode(statusOf(apierrors.NewResourceExpired("too old resource version"))))
		return nil
	}
	history := w.table.history
	unseen := sort.Search(len(history), func(i int) bool { return history[i].revision > w.after })
	for _, c := range history[unseen:] {
		if w.filter.matches(c.row) {
			w.send(c.event, c.json)
		}
	}
	w.after = max(w.after, w.server.revision)
	return w.table.changed
}

func (w *stream) send(event watch.EventType, data []byte) {
	fmt.Fprintf(&w.unread, "{\"type\":%q,\"object\":%s}\n", event, data)
}
