package sim

import (
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/machinetui/machinetui/internal/object"
)

// api is where the controllers write. Each method returns the object as it then is.
type api interface {
	create(role object.Role, manager string, d doc) (doc, error)
	patch(key itemKey, manager string, patchType types.PatchType, patch doc, subresource string) (doc, error)
	remove(key itemKey) (doc, error)
}

// create returns the new object, or nil if the job has failed.
func (c *controllers) create(manager string, role object.Role, d doc) *item {
	if c.err != nil {
		return nil
	}
	r := resources[role]
	d = merge(d, doc{"apiVersion": r.apiVersion(), "kind": r.Name})
	if r.home != "" {
		d = merge(d, nest(r.home, "metadata", "namespace"))
	}
	if d, c.err = c.api.create(role, manager, d); c.err != nil {
		return nil
	}
	c.put(role, d)
	return c.get(role, field[string](d, "metadata", "name"))
}

// patch sends the part of a merge patch that changes something. The item may be nil.
func (c *controllers) patch(manager string, it *item, patch doc) {
	if it != nil && len(patch) > 0 {
		c.send(manager, it, types.MergePatchType, diff(it.doc, merge(it.doc, patch)), "")
	}
}

func (c *controllers) send(manager string, it *item, patchType types.PatchType, patch doc, subresource string) {
	if c.err != nil || len(patch) == 0 {
		return
	}
	meta := merge(field[doc](patch, "metadata"), doc{"resourceVersion": it.ResourceVersion})
	patch["metadata"] = meta
	var d doc
	if d, c.err = c.api.patch(it.key(), manager, patchType, patch, subresource); c.err != nil {
		return
	}
	if finalizers, changed := meta["finalizers"]; changed && finalizers == nil && it.Deleting() {
		c.bury(it)
	} else {
		c.put(it.Role, d)
	}
}

// remove asks for an object's deletion. The item may be nil.
func (c *controllers) remove(it *item) {
	if c.err != nil || it == nil || it.Deleting() {
		return
	}
	if d, err := c.api.remove(it.key()); apierrors.IsNotFound(err) {
		c.bury(it)
	} else if c.err = err; err == nil {
		c.put(it.Role, d)
	}
}

// destroy removes an object and the finalizers that the stand-ins answer for. The item may be nil.
func (c *controllers) destroy(it *item) {
	if c.remove(it); !it.deleting() {
		return
	}
	others := slices.DeleteFunc(slices.Clone(it.Finalizers), func(name string) bool {
		return slices.Contains([]string{syncFinalizer, mapiMachineFinalizer, capiMachineFinalizer, capiSetFinalizer, providerFinalizer}, name)
	})
	var finalizers any
	if len(others) > 0 {
		finalizers = listOf(others...)
	}
	c.patch(syncManager, it, nest(finalizers, "metadata", "finalizers"))
}

// hold adds a finalizer. The item may be nil.
func (c *controllers) hold(manager string, it *item, finalizer string) {
	c.patch(manager, it, holding(it, finalizer))
}

func holding(it *item, finalizer string) doc {
	if it == nil || it.Deleting() || slices.Contains(it.Finalizers, finalizer) {
		return nil
	}
	return nest(append(listOf(it.Finalizers...), finalizer), "metadata", "finalizers")
}

type condition struct{ Type, Status, Reason, Message string }

// conditionIf is True with one reason or False with the other.
func conditionIf(holds bool, conditionType, reason, otherwise string) condition {
	if holds {
		return condition{Type: conditionType, Status: "True", Reason: reason}
	}
	return condition{Type: conditionType, Status: "False", Reason: otherwise}
}

// setStatus merges fields and conditions into the status. A zero is not written over nothing. Only
// a failure to sync is rewritten for its reason or message alone. The item may be nil.
func (c *controllers) setStatus(manager string, it *item, fields doc, conditions ...condition) {
	if it == nil {
		return
	}
	old := field[doc](it.doc, "status")
	status := merge(old, fields)
	for name, value := range fields {
		if value == int64(0) && old[name] == nil {
			delete(status, name)
		}
	}
	for _, want := range conditions {
		have := it.Condition(want.Type)
		failure := want.Type == object.Synchronized && want.Status == "False"
		if have.Status == want.Status && (!failure || have.Reason == want.Reason && have.Message == want.Message) {
			continue
		}
		list := slices.Clone(field[[]any](status, "conditions"))
		i := slices.IndexFunc(list, func(entry any) bool { return entry.(doc)["type"] == want.Type })
		if i < 0 {
			i, list = len(list), append(list, nil)
		}
		since := c.now()
		if have.Status == want.Status {
			since = have.Since
		}
		list[i] = want.on(it, since)
		status["conditions"] = list
	}
	if patch := diff(old, status); len(patch) > 0 {
		c.send(manager, it, types.MergePatchType, doc{"status": patch}, "status")
	}
}

// on spells the condition as the object's API does.
func (c condition) on(it *item, since time.Time) doc {
	d := doc{"type": c.Type, "status": c.Status, "lastTransitionTime": stamp(since)}
	if it.Role == object.CAPISet || it.Role == object.CAPIMachine {
		return merge(d, doc{"reason": c.Reason, "message": c.Message, "observedGeneration": it.Generation})
	}
	for name, text := range map[string]string{"reason": c.Reason, "message": c.Message} {
		if text != "" {
			d[name] = text
		}
	}
	if c.Type == object.Synchronized && c.Status == "False" {
		d["severity"] = "Error"
	}
	return d
}

// event records an Event about an object, once for each message.
func (c *controllers) event(it *item, eventType, reason, source, message string) {
	now := stamp(c.now())
	regarding := doc{"apiVersion": it.APIVersion, "kind": it.Kind, "namespace": it.Namespace, "name": it.Name, "uid": it.UID}
	// An Event is a courtesy, and is refused when it is there already.
	_, _ = c.api.create(object.Event, source, doc{
		"apiVersion": "v1", "kind": "Event", "metadata": doc{"name": it.Name + "." + digest(16, message), "namespace": it.Namespace},
		"involvedObject": regarding, "type": eventType, "reason": reason, "message": message,
		"source": doc{"component": source}, "count": int64(1), "firstTimestamp": now, "lastTimestamp": now,
	})
}

func ownedBy(owner *item) []any {
	return []any{doc{
		"apiVersion": owner.APIVersion, "kind": owner.Kind, "name": owner.Name, "uid": owner.UID,
		"controller": owner.Role != object.CAPICluster, "blockOwnerDeletion": true,
	}}
}
