package predict

import (
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// FlipStep is a step of a flip in Migrating.
type FlipStep uint8

// The steps, in order.
const (
	// PauseUnseen means that an object which must confirm its pause cannot be seen.
	PauseUnseen FlipStep = iota
	// RequestPause is the migration controller annotating a Cluster API object.
	RequestPause
	// ConfirmPause is the object's own controller reporting Paused=True.
	ConfirmPause
	// HandOver is the migration controller making the other side authoritative.
	HandOver
)

// FlipWait is what a flip in Migrating waits for.
type FlipWait struct {
	Step FlipStep
	// Object is the one on which the step will show.
	Object *object.Object
	To     object.Side
}

// String completes "the flip waits for".
func (w FlipWait) String() string {
	switch w.Step {
	case PauseUnseen:
		return "the Cluster API side to report Paused=True, which cannot be seen"
	case RequestPause:
		return "the migration controller to pause the " + w.Object.Noun()
	case ConfirmPause:
		return "the " + w.Object.Noun() + " to report Paused=True"
	default:
		return "the migration controller to hand over to " + w.To.Title()
	}
}

// NextFlipStep says what a pair in Migrating waits for. It mirrors cluster-capi-operator's migration controllers.
func NextFlipStep(p *join.Pair) FlipWait {
	to := p.Side.Other()
	leaving := []*object.Object{p.Authoritative()}
	if p.Side == object.CAPI && p.MAPI.Machine != nil {
		leaving = append(leaving, p.Infra)
	}
	for _, o := range leaving {
		switch {
		case o == nil:
			return FlipWait{Step: PauseUnseen, Object: p.MAPI, To: to}
		case p.Side == object.CAPI && !o.HasAnnotation(object.CAPIPaused):
			return FlipWait{Step: RequestPause, Object: o, To: to}
		case !o.Condition(object.Paused).True():
			return FlipWait{Step: ConfirmPause, Object: o, To: to}
		}
	}
	return FlipWait{Step: HandOver, Object: p.MAPI, To: to}
}
