package tree

import (
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/diff"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

var topicWords = [...]string{
	diff.Authority: "authority", diff.Replicas: "replicas", diff.Template: "template", diff.Placement: "placement", diff.Settings: "settings", diff.Nodes: "Node",
}

// ChangesOf lists how the row's own objects differ from the baseline. A group's include its removed machines.
func (f Formatter) ChangesOf(r Row) []diff.Change {
	if f.Changes == nil {
		return nil
	}
	group := f.Changes(r.In)
	switch {
	case r.Kind == GroupRow:
		return group.Own
	case r.Kind == MachineRow:
		return group.Machine(r.Machine)
	case r.Kind == NodeRow && r.Machine == nil:
		return group.Node(r.Node)
	default:
		return nil
	}
}

// changedBelow reports whether a row under a group's differs from the baseline.
func (f Formatter) changedBelow(r Row) bool {
	if f.Changes == nil || r.Kind != GroupRow {
		return false
	}
	if r.Below != nil {
		for _, g := range r.Below.Groups {
			if f.Changes(g).Any {
				return true
			}
		}
	}
	return f.Changes(r.In).Any
}

func (f Formatter) changed(r Row) canvas.Line {
	var words []string
	removed := 0
	for _, change := range f.ChangesOf(r) {
		word := topicWords[change.Topic]
		switch {
		case change.Type == diff.Removed && r.Kind == GroupRow:
			removed++
			continue
		case change.Type == diff.Added && r.Kind == MachineRow && change.Object != r.Machine.Shown().Ref:
			word = "Node added"
		case change.Type == diff.Removed:
			word = "Node removed"
		case change.Type == diff.Added:
			word = "added"
		}
		if !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	if removed > 0 {
		words = append(words, text.Count(removed, "machine")+" gone")
	}
	if len(words) == 0 && f.changedBelow(r) {
		return canvas.Of(themes.Accent, f.Down+" below")
	}
	return canvas.Of(themes.Accent, strings.Join(words, ", "))
}
