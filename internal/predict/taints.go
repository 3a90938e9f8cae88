package predict

import (
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// MovedTaints returns the taints that a repair took off a set's template and left to its Nodes.
func MovedTaints(set *object.Object) []object.Taint {
	var taints []object.Taint
	for spelled := range strings.SplitSeq(set.Annotations[object.MovedTaints], ",") {
		pair, effect, ok := strings.Cut(strings.TrimSpace(spelled), ":")
		key, value, _ := strings.Cut(pair, "=")
		if ok && key != "" {
			taints = append(taints, object.Taint{Key: key, Value: value, Effect: effect})
		}
	}
	return taints
}

// UnappliedTaints returns the moved taints that no controller will put on a set's new Nodes.
//
// It mirrors Machine API's nodelink controller and Cluster API's MachineTaintPropagation, which both
// take a new Node's taints from the template alone.
func UnappliedTaints(c *join.Cluster, set *join.Pair) []object.Taint {
	o := set.Authoritative()
	if !o.FullyDecoded() {
		return nil
	}
	moved := MovedTaints(o)
	if set.Side == object.CAPI && !CAPIPassesTaint(c, object.Taint{}) {
		return moved
	}
	return TaintsLacking(o.Set.Template.Taints, moved)
}

// TaintsLacking returns those of want that are not among has. Like Machine API, it goes by key and effect.
func TaintsLacking(has, want []object.Taint) []object.Taint {
	return slices.DeleteFunc(slices.Clone(want), func(t object.Taint) bool {
		return slices.ContainsFunc(has, func(other object.Taint) bool { return other.Key == t.Key && other.Effect == t.Effect })
	})
}
