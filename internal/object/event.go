package object

import (
	"cmp"
	"strings"
	"time"
)

// EventInfo is a Kubernetes Event.
type EventInfo struct {
	Regarding             Ref
	Type, Reason, Message string
	Count                 int32
	Last                  time.Time
}

// Warning reports whether the Event is of that type.
func (e *EventInfo) Warning() bool { return e.Type == "Warning" }

// AboutDrain reports whether the Event tells of a drain. Machine API records even a blocked one as Normal.
func (e *EventInfo) AboutDrain() bool { return strings.HasPrefix(e.Reason, "Drain") }

// NotTriggerScaleUp is the reason of the autoscaler's Event on a pod for which it adds no machine.
const NotTriggerScaleUp = "NotTriggerScaleUp"

// AtMaximum reports whether the Event says that a pod is pending because a group may not grow.
func (e *EventInfo) AtMaximum() bool {
	return e.Reason == NotTriggerScaleUp && strings.Contains(e.Message, "max node group size reached")
}

// The annotations of the Events that our own writes leave.
const (
	EventJob    = "machinetui.dev/job"
	EventUser   = "machinetui.dev/user"
	EventReason = "machinetui.dev/reason"
	// EventType and EventWhat are the type and the message of the write's entry in a timeline.
	EventType = "machinetui.dev/type"
	EventWhat = "machinetui.dev/what"
)

func (o *Object) decodeEvent(data []byte) {
	var w struct {
		InvolvedObject Ref       `json:"involvedObject"`
		Type           string    `json:"type"`
		Reason         string    `json:"reason"`
		Message        string    `json:"message"`
		Count          int32     `json:"count"`
		LastTimestamp  time.Time `json:"lastTimestamp"`
		EventTime      time.Time `json:"eventTime"`
		// From 4.22 Machine API counts repeats here.
		Series struct {
			Count int32     `json:"count"`
			Last  time.Time `json:"lastObservedTime"`
		} `json:"series"`
	}
	o.readPart(NewRaw(data), &w, "")
	o.Event = &EventInfo{
		Regarding: w.InvolvedObject,
		Type:      w.Type,
		Reason:    w.Reason,
		Message:   w.Message,
		Count:     cmp.Or(w.Series.Count, w.Count),
		Last:      cmp.Or(w.Series.Last, w.LastTimestamp, w.EventTime, o.Created),
	}
}
