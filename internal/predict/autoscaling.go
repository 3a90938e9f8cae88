package predict

import (
	"cmp"
	"strconv"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// Bounds are an autoscaler's limits for a set. They are text because annotations may hold anything.
type Bounds struct{ Min, Max string }

func (b Bounds) String() string { return cmp.Or(b.Min, "0") + "-" + b.Max }

// enabled reports whether the autoscaler takes the set on. It skips one whose maximum is zero.
func (b Bounds) enabled() bool { return b.Max != "" && b.Max != "0" }

// Autoscaling is what the cluster autoscaler does with a set. It is zero for a set with no bounds.
type Autoscaling struct {
	Bounds Bounds
	// Active means that the autoscaler drives the set, and may undo a scale.
	Active bool
	// Lost means that the set has bounds, but only where the autoscaler does not look. No alert says so.
	Lost bool
}

// SetAutoscaling predicts the autoscaling of a set while side is authoritative: pass s.Side for now,
// and the other side for after a flip.
//
// It mirrors OpenShift's cluster autoscaler, which drives only Machine API sets through 4.22, and later
// reads each API's own annotations. The sync controller does not translate them.
func SetAutoscaling(c *join.Cluster, s *join.Set, side object.Side) Autoscaling {
	inMAPI := mapiBounds(s)
	inCAPI := annotatedBounds(object.CAPIAutoscalerMin, object.CAPIAutoscalerMax, s.Owner, s.Shown())
	readsCAPI := !c.OnOpenShift(s.Shown()) || c.Converter.Release().AtLeast(4, 23)
	switch {
	case side == object.MAPI && inMAPI.enabled():
		return Autoscaling{Bounds: inMAPI, Active: true}
	case side == object.MAPI && inCAPI.enabled():
		return Autoscaling{Bounds: inCAPI, Lost: true}
	case inCAPI.enabled() && (readsCAPI || !inMAPI.enabled()):
		// Where OpenShift's autoscaler does not read these keys, they were written for another that does.
		return Autoscaling{Bounds: inCAPI, Active: true}
	case inMAPI.enabled():
		return Autoscaling{Bounds: inMAPI, Lost: true}
	default:
		return Autoscaling{}
	}
}

func mapiBounds(s *join.Set) Bounds {
	if s.Autoscaler != nil {
		scaler := s.Autoscaler.Scaler
		return Bounds{Min: strconv.Itoa(int(scaler.Min)), Max: strconv.Itoa(int(scaler.Max))}
	}
	return annotatedBounds(object.MAPIAutoscalerMin, object.MAPIAutoscalerMax, cmp.Or(s.MAPI, s.CAPI))
}

// annotatedBounds reads the first of the objects that has a maximum. Any of them can be nil.
func annotatedBounds(minKey, maxKey string, objects ...*object.Object) Bounds {
	for _, o := range objects {
		if o != nil && o.HasAnnotation(maxKey) {
			return Bounds{Min: o.Annotations[minKey], Max: o.Annotations[maxKey]}
		}
	}
	return Bounds{}
}
