package tree

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/machinetui/machinetui/internal/object"
)

// Selects matches the labels of all that a row stands for: a set's own and its template's, or those of
// a machine, its mirror and its Node.
func Selects(selector labels.Selector, r Row) bool {
	return isConcrete(r) && selector.Matches(r.labels())
}

// layeredLabels is several maps of labels, of which the first that has a key counts.
type layeredLabels []map[string]string

// labels puts the authoritative object's own first.
func (r Row) labels() layeredLabels {
	var objects []*object.Object
	if pair := r.Pair(); pair != nil {
		objects = pair.Both()
	} else {
		objects = r.Objects()
	}
	layers := make(layeredLabels, 0, 3)
	for _, o := range objects {
		layers = append(layers, o.Labels)
		if o.Set != nil {
			layers = append(layers, o.Set.TemplateMetadata.Labels, o.Set.Template.NodeMetadata.Labels)
		}
	}
	if r.Node != nil {
		layers = append(layers, r.Node.Labels)
	}
	return layers
}

func (l layeredLabels) Lookup(key string) (value string, exists bool) {
	for _, layer := range l {
		if value, ok := layer[key]; ok {
			return value, true
		}
	}
	return "", false
}

func (l layeredLabels) Has(key string) bool {
	_, exists := l.Lookup(key)
	return exists
}

func (l layeredLabels) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}
