package sim

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/machinetui/machinetui/internal/object"
)

// eventInterval is the least time between two counts of one Event.
const eventInterval = 20 * time.Second

type recordedEvent struct {
	count int64
	last  time.Time
}

// event records an Event about an object, or counts a repeat of it. An Event is a courtesy, so a
// failure to write one is ignored.
func (c *controllers) event(it *item, eventType, reason, source, message string) {
	ref := object.Ref{APIVersion: "v1", Kind: "Event", Namespace: cmp.Or(it.Namespace, "default"), Name: it.Name + "." + digest(16, message)}
	recorded := c.events[ref]
	if recorded.count > 0 && c.now().Sub(recorded.last) < eventInterval {
		return
	}
	recorded = recordedEvent{recorded.count + 1, c.now()}
	c.events[ref] = recorded
	now := stamp(c.now())
	if recorded.count > 1 {
		repeat := doc{"count": recorded.count, "lastTimestamp": now}
		if it.Role.Side() == object.MAPI && !c.releaseBefore("4.22") {
			repeat = doc{"series": doc{"count": recorded.count, "lastObservedTime": c.now().UTC().Format("2006-01-02T15:04:05.000000Z")}}
		}
		_, _ = c.api.patch(ref, source, types.MergePatchType, repeat, "")
		return
	}
	_, _ = c.api.create(source, doc{
		"apiVersion":     ref.APIVersion,
		"kind":           ref.Kind,
		"metadata":       doc{"name": ref.Name, "namespace": ref.Namespace},
		"involvedObject": doc{"apiVersion": it.APIVersion, "kind": it.Kind, "namespace": it.Namespace, "name": it.Name, "uid": it.UID},
		"type":           eventType,
		"reason":         reason,
		"message":        message,
		"source":         doc{"component": source},
		"count":          recorded.count,
		"firstTimestamp": now,
		"lastTimestamp":  now,
	})
}
