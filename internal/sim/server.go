package sim

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/object"
)

// Server is an API server inside the process. It runs no goroutine, so there is nothing to stop.
type Server struct {
	now func() time.Time
	// tables is fixed once NewServer returns.
	tables map[schema.GroupResource]*table

	// mu guards revision and the contents of every table.
	mu       sync.Mutex
	revision int64
}

type table struct {
	resource
	rows map[rowKey]*row
	// history holds every change after the revision forgotten, in order.
	history   []change
	forgotten int64
	// changed is closed and replaced at each change.
	changed chan struct{}
}

type rowKey struct{ namespace, name string }

// row is one version of an object. Only a written row keeps its doc, as a large fleet is much
// smaller as text.
type row struct {
	rowKey
	json    []byte
	written doc
}

func (r *row) doc() doc {
	if r.written != nil {
		return r.written
	}
	return decode(r.json)
}

// NewServer serves a copy of the objects. Beside the kinds that machinetui reads on AWS, it serves
// any other kind found among them, and each kind in the version that its objects have.
func NewServer(objects []*unstructured.Unstructured) *Server {
	s := &Server{now: time.Now, tables: map[schema.GroupResource]*table{}, revision: 1}
	for _, r := range resources {
		s.table(r)
	}
	for _, u := range objects {
		s.revision = max(s.revision, revisionOf(u.GetResourceVersion()))
	}
	for _, u := range objects {
		d := u.Object
		key := rowKey{u.GetNamespace(), u.GetName()}
		r := resourceOf(refOf(d))
		t := s.table(r)
		t.version = r.version
		if revisionOf(u.GetResourceVersion()) == 0 {
			d = merge(d, nest(strconv.FormatInt(s.revision, 10), "metadata", "resourceVersion"))
		}
		if u.GetUID() == "" {
			d = merge(d, nest(s.newUID(t, key), "metadata", "uid"))
		}
		t.rows[key] = &row{rowKey: key, json: encode(d)}
	}
	return s
}

// Config reaches the server without a socket.
func (s *Server) Config() *rest.Config {
	return &rest.Config{
		Host:      "https://demo.invalid",
		Transport: transport{s},
		QPS:       -1,
		// Typed clients would otherwise send protobuf.
		ContentConfig: rest.ContentConfig{ContentType: "application/json"},
	}
}

func (s *Server) table(r resource) *table {
	if s.tables[r.groupResource()] == nil {
		s.tables[r.groupResource()] = &table{resource: r, rows: map[rowKey]*row{}, changed: make(chan struct{})}
	}
	return s.tables[r.groupResource()]
}

func (s *Server) tableOf(role object.Role) *table { return s.tables[resources[role].groupResource()] }

func (s *Server) newUID(t *table, key rowKey) string {
	return uuid.NewSHA1(uuid.Nil, encode([]any{t.String(), key.namespace, key.name, s.revision})).String()
}

func revisionOf(resourceVersion string) int64 { return parseInt(resourceVersion) }

func (t *table) get(key rowKey) (*row, error) {
	if r := t.rows[key]; r != nil {
		return r, nil
	}
	return nil, apierrors.NewNotFound(t.groupResource(), key.name)
}

func (t *table) sorted() []*row {
	return slices.SortedFunc(maps.Values(t.rows), func(a, b *row) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	})
}

// write is one request to change an object. The methods that take it need s.mu.
type write struct {
	*table
	rowKey
	subresource, manager string
	dryRun               bool
	// applied is the body of a server-side apply, which here adds and changes but never removes.
	applied doc
	// trusted marks a controller, which admission lets pass.
	trusted bool
	// warning is set by admission.
	warning string
}

func (s *Server) create(w *write, d doc) (*row, error) {
	w.name = field[string](d, "metadata", "name")
	if prefix := field[string](d, "metadata", "generateName"); w.name == "" && prefix != "" {
		w.name = prefix + utilrand.String(5)
	}
	if w.name == "" {
		return nil, apierrors.NewBadRequest("metadata.name or metadata.generateName is required")
	}
	if w.rows[w.rowKey] != nil {
		return nil, apierrors.NewAlreadyExists(w.groupResource(), w.name)
	}
	meta := doc{"name": w.name, "uid": s.newUID(w.table, w.rowKey), "creationTimestamp": stamp(s.now()), "deletionTimestamp": nil}
	if w.namespace != "" {
		meta["namespace"] = w.namespace
	}
	d = merge(d, doc{"apiVersion": w.apiVersion(), "kind": w.Name, "metadata": meta})
	if w.Role != object.Node {
		delete(d, "status")
	}
	if w.Role == podRole {
		d["status"] = doc{"phase": "Pending"}
	}
	return s.store(w, nil, d)
}

var serverOwnedMetadata = []string{
	"name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields",
}

// update stores what edit makes of the object, as far as the subresource may change it.
func (s *Server) update(w *write, edit func(*row) (doc, error)) (*row, error) {
	current, err := w.get(w.rowKey)
	if err != nil {
		return nil, err
	}
	old := current.doc()
	d, err := edit(current)
	if err != nil {
		return nil, err
	}
	for _, precondition := range []string{"resourceVersion", "uid"} {
		if want := field[string](d, "metadata", precondition); want != "" && want != at(old, "metadata", precondition) {
			return nil, apierrors.NewConflict(w.groupResource(), w.name,
				errors.New("the object has been modified; please apply your changes to the latest version and try again"))
		}
	}
	switch w.subresource {
	case "status":
		d = merge(old, doc{"status": exactly(field[doc](d, "status"))})
	case "scale":
		d = merge(old, nest(at(d, "spec", "replicas"), "spec", "replicas"))
	default:
		kept := doc{}
		for _, name := range serverOwnedMetadata {
			kept[name] = at(old, "metadata", name)
		}
		d = merge(d, doc{"apiVersion": old["apiVersion"], "kind": old["kind"], "metadata": kept, "status": nil})
		if old["status"] != nil {
			d["status"] = old["status"]
		}
	}
	return s.store(w, old, d)
}

// store admits and commits a new version of an object. Old is nil for a new object.
func (s *Server) store(w *write, old, d doc) (*row, error) {
	d = withDefaults(w.Role, old, d)
	if err := s.admit(w, old, d); err != nil {
		return nil, err
	}
	if w.applied == nil && reflect.DeepEqual(old, d) {
		return w.get(w.rowKey)
	}
	meta := doc{"managedFields": managedFields(w, old, d, s.now())}
	if w.Group != "" && (old == nil || !reflect.DeepEqual(old["spec"], d["spec"])) {
		meta["generation"] = field[int64](old, "metadata", "generation") + 1
	}
	event := watch.Modified
	if old == nil {
		event = watch.Added
	} else if expired(d) {
		event = watch.Deleted
	}
	return s.commit(w, event, merge(d, doc{"metadata": meta})), nil
}

// withDefaults drops empty metadata and restores a removed authoritativeAPI, as a real server does.
func withDefaults(role object.Role, old, d doc) doc {
	for _, name := range []string{"labels", "annotations", "finalizers", "ownerReferences"} {
		if at(d, "metadata", name) != nil && len(field[doc](d, "metadata", name))+len(field[[]any](d, "metadata", name)) == 0 {
			d = merge(d, nest(nil, "metadata", name))
		}
	}
	if (role == object.MAPISet || role == object.MAPIMachine) && requested(d) == "" && (old == nil || requested(old) != "") {
		d = merge(d, nest(string(object.MAPI), "spec", "authoritativeAPI"))
	}
	return d
}

// expired reports whether nothing holds back the deletion of an object any longer.
func expired(d doc) bool {
	meta := field[doc](d, "metadata")
	return meta["deletionTimestamp"] != nil && len(field[[]any](meta, "finalizers")) == 0 && field[int64](meta, "deletionGracePeriodSeconds") == 0
}

// remove deletes an object, or marks it for deletion while it has finalizers or a grace period.
// Options are DeleteOptions, or nil.
func (s *Server) remove(w *write, options doc) (*row, error) {
	current, err := w.get(w.rowKey)
	if err != nil {
		return nil, err
	}
	d := current.doc()
	grace := gracePeriod(w.Role, d, options)
	meta := doc{"deletionTimestamp": stamp(s.now().Add(time.Duration(grace) * time.Second))}
	if w.Role == podRole {
		meta["deletionGracePeriodSeconds"] = grace
	}
	deleting := at(d, "metadata", "deletionTimestamp") != nil
	switch {
	case expired(merge(d, doc{"metadata": meta})):
		return s.commit(w, watch.Deleted, d), nil
	case !deleting:
		meta["generation"] = field[int64](d, "metadata", "generation") + 1
	case grace >= field[int64](d, "metadata", "deletionGracePeriodSeconds"):
		return current, nil
	}
	return s.commit(w, watch.Modified, merge(d, doc{"metadata": meta})), nil
}

// gracePeriod is zero for all but a pod that a kubelet has yet to stop.
func gracePeriod(role object.Role, d, options doc) int64 {
	if role != podRole || at(d, "spec", "nodeName") == nil || podFinished(d) {
		return 0
	}
	for _, choice := range []any{options["gracePeriodSeconds"], at(d, "spec", "terminationGracePeriodSeconds")} {
		if seconds, given := choice.(int64); given {
			return seconds
		}
	}
	return 30
}

func (s *Server) commit(w *write, event watch.EventType, d doc) *row {
	if w.dryRun {
		return &row{w.rowKey, encode(d), d}
	}
	s.revision++
	d = merge(d, nest(strconv.FormatInt(s.revision, 10), "metadata", "resourceVersion"))
	r := &row{w.rowKey, encode(d), d}
	w.rows[w.rowKey] = r
	if event == watch.Deleted {
		delete(w.rows, w.rowKey)
	}
	w.record(change{s.revision, event, &row{rowKey: r.rowKey, json: r.json}})
	return r
}
