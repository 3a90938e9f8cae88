package sim

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/machinetui/machinetui/internal/object"
)

type condition struct{ Type, Status, Reason, Message string }

// conditionIf is True with one reason or False with the other.
func conditionIf(holds bool, conditionType, reason, otherwise string) condition {
	if holds {
		return condition{Type: conditionType, Status: "True", Reason: reason}
	}
	return condition{Type: conditionType, Status: "False", Reason: otherwise}
}

// explicit is a count that setStatus writes even when it is zero.
type explicit int64

// setStatus merges fields and conditions into the status. A zero is not written over nothing.
// The item may be nil.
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
		if count, isExplicit := value.(explicit); isExplicit {
			status[name] = int64(count)
		}
	}
	for _, want := range conditions {
		list := slices.Clone(field[[]any](status, "conditions"))
		i := slices.IndexFunc(list, func(entry any) bool { return entry.(doc)["type"] == want.Type })
		if i < 0 {
			status["conditions"] = append(list, want.on(it, c.now()))
			continue
		}
		have := list[i].(doc)
		switch {
		case have["status"] != want.Status:
			list[i] = want.on(it, c.now())
		case want.rewords(have):
			list[i] = want.on(it, parseStamp(field[string](have, "lastTransitionTime")))
		}
		status["conditions"] = list
	}
	if patch := diff(old, status); len(patch) > 0 {
		c.send(manager, it, types.MergePatchType, doc{"status": patch}, "status")
	}
}

// rewords reports whether a condition is worth writing for its reason or message alone. Most are
// not, so that a recorded cluster keeps the real controllers' words.
func (c condition) rewords(have doc) bool {
	explains := c.failsSync() || c.Type == deletingCondition
	return explains && (field[string](have, "reason") != c.Reason || field[string](have, "message") != c.Message)
}

func (c condition) failsSync() bool { return c.Type == object.Synchronized && c.Status == "False" }

// on spells the condition as the object's API does.
func (c condition) on(it *item, since time.Time) doc {
	d := doc{"type": c.Type, "status": c.Status, "lastTransitionTime": stamp(since)}
	if it.Role == budgetRole || it.Role.Side() == object.CAPI && it.Group() != object.InfraGroup {
		return merge(d, doc{"reason": c.Reason, "message": c.Message, "observedGeneration": it.Generation})
	}
	for name, text := range map[string]string{"reason": c.Reason, "message": c.Message} {
		if text != "" {
			d[name] = text
		}
	}
	if c.failsSync() {
		d["severity"] = "Error"
	}
	return d
}
