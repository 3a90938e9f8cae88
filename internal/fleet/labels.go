package fleet

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// MergedLabels are what a label selector matches a set or a machine by: the labels of its Node, if it
// has one, and those of its copies and their templates. The first copy's own win.
func MergedLabels(node *join.Node, copies []*object.Object) labels.Set {
	all := labels.Set{}
	if node != nil {
		maps.Copy(all, node.Labels)
	}
	for _, o := range slices.Backward(copies) {
		if o.Set != nil {
			maps.Copy(all, o.Set.Template.NodeMetadata.Labels)
			maps.Copy(all, o.Set.TemplateMetadata.Labels)
		}
		maps.Copy(all, o.Labels)
	}
	return all
}
