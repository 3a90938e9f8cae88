package drift

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// Diagnosis is one thing that an object or an Event says is wrong. The zero Diagnosis says nothing.
type Diagnosis struct {
	// Object says it, or is what the Event is about.
	Object *object.Object
	// Field is where it is said.
	Field string
	// Condition is the condition that says it, if one does.
	Condition       object.Condition
	Reason, Message string
	Since           time.Time

	weight weight
}

// weight ranks diagnoses by how much they explain.
type weight uint8

const (
	// restates only repeats a phase, or sums up other conditions.
	restates weight = iota + 1
	// waits names a step that has not finished, which may be normal.
	waits
	// describes names a state that is not normal.
	describes
	// fails is an explicit error, which needs no grace period.
	fails
)

// These are the words of the upstream controllers and providers.
var (
	summaryMessage = regexp.MustCompile(`^(\d+ of \d+ completed|Instance has not been created|Please check controller logs.*)$`)
	// Some providers report a launch that is under way as an error, in order to be called again.
	progressMessage = regexp.MustCompile(`(?i)requeue|asynchronous operation has not completed|is not done|has not finished|the object has been modified`)
	failureReason   = regexp.MustCompile(`Fail|Error|Invalid|Insufficient|Denied|Unauthorized|Forbidden|Exceeded|Terminated`)
)

// pointsUpstream holds the reasons with which an infra machine waits for its Machine or bootstrap config.
var pointsUpstream = []string{"WaitingForBootstrapData", "WaitingForDataSecret", "InstanceNotCreated", "InternalError"}

// Found reports whether the diagnosis says anything.
func (d Diagnosis) Found() bool { return d.weight > 0 }

// specific reports whether it says more than a phase or a count already does.
func (d Diagnosis) specific() bool { return d.weight > restates }

// Text is what is said: the message, with the reason where that adds to it.
func (d Diagnosis) Text() string {
	// Cluster API writes a message of several causes as a list of bullets.
	message := strings.Join(strings.Fields(strings.ReplaceAll(d.Message, "\n* ", "; ")), " ")
	message = strings.TrimRight(strings.TrimPrefix(message, "* "), ". ")
	switch {
	case d.Reason == "" || strings.Contains(message, d.Reason):
		return message
	case message == "":
		return d.Reason
	default:
		return d.Reason + ": " + message
	}
}

// String is a clause that says who reports what.
func (d Diagnosis) String() string {
	switch c := d.Condition; {
	case !d.Found():
		return ""
	case c.Type != "" && d.Text() == "":
		return d.Object.Kind + " reports " + c.Type + "=" + c.Status
	case c.Type != "":
		return d.Object.Kind + " reports " + c.Type + "=" + c.Status + ", " + d.Text()
	case d.Reason == "" && d.weight == fails:
		return d.Object.Kind + " reports: " + d.Text()
	default:
		return d.Object.Kind + " reports " + d.Text()
	}
}

// brief is the diagnosis in a few words, for the tree.
func (d Diagnosis) brief() string {
	// Controllers wrap errors as "doing this: doing that: cause", and a cloud's code is one CamelCase word among those.
	parts := strings.Split(d.Text(), ": ")
	for _, part := range slices.Backward(parts[1:]) {
		if errorCode.MatchString(part) {
			return part
		}
	}
	return cmp.Or(parts[len(parts)-1], d.Condition.Type+"="+d.Condition.Status)
}

var errorCode = regexp.MustCompile(`^([A-Z][A-Za-z]+\.?){2,}$|^[A-Z_]{8,}$`)

// best is the first of the diagnoses that explain most.
func best(diagnoses ...Diagnosis) Diagnosis {
	var found Diagnosis
	for _, d := range diagnoses {
		if d.weight > found.weight {
			found = d
		}
	}
	return found
}

// inCondition weighs a condition that is abnormal.
func inCondition(o *object.Object, list string, c object.Condition) Diagnosis {
	d := Diagnosis{Object: o, Field: list + "[" + c.Type + "]", Condition: c, Reason: c.Reason, Message: c.Message, Since: c.Since}
	if summaryMessage.MatchString(c.Message) {
		d.Message = ""
	}
	failed := c.Severity == "Error" || failureReason.MatchString(c.Reason)
	switch {
	case slices.Contains(pointsUpstream, c.Reason):
		d.weight = restates
	case c.Severity == "Info" || strings.HasPrefix(c.Reason, "Waiting") || progressMessage.MatchString(c.Message):
		d.weight = waits
	case failed && d.Message != "":
		d.weight = fails
	case failed || d.Message != "" && !strings.HasPrefix(d.Message, "* "):
		d.weight = describes
	case c.Reason != "" || d.Message != "":
		d.weight = waits
	default:
		d.weight = restates
	}
	return d
}

// summaryConditions sum up an object's other conditions, or those of the objects below it.
var summaryConditions = []string{"Ready", "Available", "MachinesReady", "Resized"}

// inConditions is the best that an object's conditions say, of those that pass keep. The object may be nil.
func inConditions(o *object.Object, keep func(object.Condition) bool) Diagnosis {
	if o == nil {
		return Diagnosis{}
	}
	var own, summary Diagnosis
	for _, c := range o.Conditions {
		switch {
		case !c.Abnormal(o.Role) || c.Type == object.Synchronized || keep != nil && !keep(c):
		case slices.Contains(summaryConditions, c.Type):
			summary = best(summary, inCondition(o, "status.conditions", c))
		default:
			own = best(own, inCondition(o, "status.conditions", c))
		}
	}
	return best(own, summary)
}

// inProviderStatus is the best that a MAPI Machine's providerStatus says. Older providers give a failure the status True.
func inProviderStatus(o *object.Object) Diagnosis {
	var found Diagnosis
	for _, c := range o.Machine.ProviderConditions {
		if c.Abnormal(o.Role) || failureReason.MatchString(c.Reason) {
			found = best(found, inCondition(o, "status.providerStatus.conditions", c))
		}
	}
	return found
}

// inFailure is the error that a controller recorded in an object's status. The object may be nil.
func inFailure(o *object.Object) Diagnosis {
	d := Diagnosis{Object: o, Field: "status.errorMessage", weight: fails}
	switch {
	case o == nil:
	case o.Machine != nil:
		d.Reason = o.Machine.FailureReason
		d.Message = o.Machine.Failure
	case o.Set != nil:
		d.Message = o.Set.Failure
	case o.Controller != nil:
		d.Message = o.Controller.Failure
	case o.Infra != nil:
		d.Message = o.Infra.Failure
	case o.Host != nil:
		d.Message = o.Host.Failure
	}
	if d.Text() == "" {
		return Diagnosis{}
	}
	if o.Role.Side() == object.CAPI {
		d.Field = "status.failureMessage"
	}
	return d
}

// inObject is the best that an object's status says. The object may be nil.
func inObject(o *object.Object) Diagnosis { return best(inFailure(o), inConditions(o, nil)) }

// inEvents is the best of the Warning Events on one object whose reason passes keep. An Event outlives its
// cause, so callers ask only about the step that the object is still in.
func inEvents(o *object.Object, events []*object.Object, keep func(reason string) bool) Diagnosis {
	var found Diagnosis
	for _, event := range events {
		e := event.Event
		if o == nil || !e.Warning() || e.Regarding.Key() != o.Key() || !keep(e.Reason) {
			continue
		}
		d := Diagnosis{Object: o, Field: "events[" + e.Reason + "]", Reason: e.Reason, Message: e.Message, weight: describes}
		switch {
		case progressMessage.MatchString(e.Message):
			d.weight = restates
		case failureReason.MatchString(e.Reason):
			d.weight = fails
		}
		found = best(found, d)
	}
	return found
}

func anyReason(string) bool { return true }

// Diagnose follows a machine's chain to the deepest object that says something specific about what is
// wrong with it. It does not look at the Node, or at a mirror, whose status lags.
func Diagnose(c *join.Cluster, m *join.Machine) Diagnosis {
	o := m.Shown()
	infra := authoritativeInfra(&m.Pair)
	// Until an instance exists, its Events can only be about making one.
	launching := m.ProviderID() == "" && m.NodeName() == ""
	aboutLaunch := func(string) bool { return launching }
	var provider Diagnosis
	if launching || m.Failed() {
		provider = inProviderStatus(o)
	}
	return best(
		inFailure(m.Host),
		inObject(m.Bootstrap),
		inObject(infra),
		inFailure(o),
		provider,
		inInstanceState(c, m),
		inEvents(infra, m.Events, aboutLaunch),
		inEvents(o, m.Events, aboutLaunch),
		inConditions(o, notAboutNode),
	)
}

// authoritativeInfra is the pair's infra object, unless that is a paused mirror.
func authoritativeInfra(p *join.Pair) *object.Object {
	if p.Side != object.CAPI {
		return nil
	}
	return p.Infra
}

// nodeConditions are those in which a CAPI Machine repeats the state of its Node.
var nodeConditions = []string{"NodeReady", "NodeHealthy"}

func notAboutNode(c object.Condition) bool {
	sumsUpNode := slices.Contains(summaryConditions, c.Type) && strings.Contains(c.Message, "* Node")
	return !slices.Contains(nodeConditions, c.Type) && !sumsUpNode
}

// inInstanceState reports an instance that is powered off or gone.
func inInstanceState(c *join.Cluster, m *join.Machine) Diagnosis {
	d := Diagnosis{Field: "status.instanceState", weight: describes}
	o, infra := m.Shown(), authoritativeInfra(&m.Pair)
	instanceDown := func(state string) bool {
		return state != "" && c.Converter.Descriptor(m.Source(o.Role.Side())).NotRunning(state)
	}
	switch {
	case m.NodeName() == "" && m.Phase() != "Provisioned":
		// An instance is made powered off on some platforms.
		return Diagnosis{}
	case m.Host != nil && m.Host.Host.PoweredOff && m.NodeName() != "":
		d.Object = m.Host
		d.Field = "status.poweredOn"
		d.Message = "that it is powered off"
	case infra != nil && instanceDown(infra.Infra.InstanceState):
		d.Object = infra
		d.Message = "that its instance is " + infra.Infra.InstanceState
	case instanceDown(o.Machine.InstanceState):
		d.Object = o
		d.Field = "metadata.annotations[" + object.MAPIInstanceState + "]"
		d.Message = "that its instance is " + o.Machine.InstanceState
	default:
		return Diagnosis{}
	}
	return d
}
