package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/machinetui/machinetui/internal/object"
)

// The field managers of the installer and of an administrator.
const (
	installer     = "cluster-bootstrap"
	administrator = "kubectl-patch"
)

const day = 24 * time.Hour

// history makes a cluster by playing its past to the controllers, on a clock of its own.
type history struct {
	*controllers
	server         *Server
	clock, present time.Time
}

// newHistory starts with a cluster that was installed 41 days ago. Its masters' names get the prefix.
func newHistory(present time.Time, prefix string) *history {
	h := &history{server: NewServer(nil), present: present, clock: present.Add(-41 * day)}
	h.server.now = func() time.Time { return h.clock }
	h.controllers = newControllers(direct{h.server}, Options{Step: 40 * time.Second}, h.server.now)
	h.install(prefix)
	return h
}

// ago moves the clock on to that long before the present.
func (h *history) ago(d time.Duration) {
	h.settle()
	h.clock = h.present.Add(-d)
}

// settle runs the controllers until they rest. They and the script are fixed, so an error is a bug.
func (h *history) settle() {
	for h.err == nil {
		if h.work() {
			continue
		}
		due, waiting := h.queue.nextAlarm()
		if !waiting {
			return
		}
		h.clock = due
	}
	panic(fmt.Errorf("playing the cluster's history: %w", h.err))
}

func (h *history) edit(role object.Role, name string, patch doc) {
	h.patch(administrator, h.get(role, name), patch)
	h.settle()
}

func (h *history) flip(to object.Side, items ...*item) {
	for _, it := range items {
		h.edit(it.Role, it.Name, nest(string(to), "spec", "authoritativeAPI"))
	}
}

// objects is the cluster as it stands.
func (h *history) objects() []*unstructured.Unstructured {
	h.settle()
	var objects []*unstructured.Unstructured
	byName := func(a, b schema.GroupResource) int { return strings.Compare(a.String(), b.String()) }
	for _, name := range slices.SortedFunc(maps.Keys(h.server.tables), byName) {
		for _, r := range h.server.tables[name].sorted() {
			objects = append(objects, &unstructured.Unstructured{Object: decode(r.json)})
		}
	}
	return objects
}

// direct is the API of a server that nobody else uses, without HTTP in between.
type direct struct{ server *Server }

func (d direct) write(key itemKey, manager string) *write {
	r := resources[key.role]
	return &write{table: d.server.tables[r.groupResource()], rowKey: rowKey{r.home, key.name}, manager: manager, trusted: true}
}

func written(r *row, err error) (doc, error) {
	if err != nil {
		return nil, err
	}
	return r.doc(), nil
}

func (d direct) create(role object.Role, manager string, content doc) (doc, error) {
	return written(d.server.create(d.write(itemKey{role: role}, manager), content))
}

func (d direct) patch(key itemKey, manager string, patchType types.PatchType, patch doc, subresource string) (doc, error) {
	w := d.write(key, manager)
	w.subresource = subresource
	return written(d.server.patch(w, patchType, patch))
}

func (d direct) remove(key itemKey) (doc, error) {
	w := d.write(key, "")
	if _, err := d.server.remove(w); err != nil {
		return nil, err
	}
	return written(w.get(w.rowKey))
}
