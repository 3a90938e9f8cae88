package dump

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/width"

	"github.com/machinetui/machinetui/internal/object"
)

// header is the little that is read of a document before deciding whether to decode it.
type header struct {
	apiVersion, kind string
	// hasBody is set by metadata or a spec, which tell an object from a reference to one.
	hasBody bool
}

func (h header) classify() object.Kind {
	return object.KindOf(object.Ref{APIVersion: h.apiVersion}.Group(), h.kind)
}

func (h header) wanted() bool {
	role := h.classify().Role
	return role != object.Unrelated && role != object.JobLease
}

func (h header) inMachineGroup() bool {
	group := object.Ref{APIVersion: h.apiVersion}.Group()
	return group == object.MAPIGroup || strings.HasSuffix(group, object.CAPIGroup)
}

// confidential reports whether the document's content must not be searched or quoted.
func (h header) confidential() bool { return h.kind == "Secret" || h.kind == "ConfigMap" }

// withDefaults fills in what the header leaves out.
func (h header) withDefaults(implied header) header {
	if h.kind == "" || h.kind == implied.kind {
		h.apiVersion = cmp.Or(h.apiVersion, implied.apiVersion)
		h.kind = implied.kind
	}
	return h
}

// item is what a List implies of its items: nothing, unless it is typed.
func (h header) item() header {
	if kind, ok := strings.CutSuffix(h.kind, "List"); ok && kind != "" {
		return header{apiVersion: h.apiVersion, kind: kind}
	}
	return header{}
}

// isList reports whether a document that has items is a List. One cut short has no kind yet.
func (h header) isList() bool { return h.kind == "" || strings.HasSuffix(h.kind, "List") }

// defect says why a header that was surely meant for a wanted kind does not name one, or is empty.
func (h header) defect() string {
	group := object.Ref{APIVersion: h.apiVersion}.Group()
	meant := func(k object.Kind) bool {
		return strings.EqualFold(k.Name, strings.Trim(width.Fold.String(h.kind), " ."))
	}
	inGroup := func(k object.Kind) bool { return strings.EqualFold(k.Group, strings.TrimSpace(group)) }
	switch {
	case !h.hasBody:
		return ""
	case h.kind == "" && (h.apiVersion == "v1" || h.inMachineGroup()):
		return "an object has no kind, so it is left out; add the kind, or " + exportAgain
	case h.apiVersion == "" && slices.ContainsFunc(object.NamedKinds, meant):
		return "a " + h.kind + " has no apiVersion, so it is left out; add the apiVersion, or " + exportAgain
	case slices.ContainsFunc(object.NamedKinds, func(k object.Kind) bool { return meant(k) && (inGroup(k) || group == "") }):
		return "the apiVersion or kind of a " + h.kind + " is misspelled, so it is left out; correct it, or " + exportAgain
	default:
		return ""
	}
}
