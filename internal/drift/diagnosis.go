package drift

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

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

// Found reports whether the diagnosis says anything.
func (d Diagnosis) Found() bool { return d.weight > 0 }

// specific reports whether it says more than a phase or a count already does.
func (d Diagnosis) specific() bool { return d.weight > restates }

var bullets = strings.NewReplacer(":\n* ", ": ", ":\n  * ", ": ", "\n* ", "; ", "\n  * ", "; ")

// Text is what is said: the message, with the reason where that adds to it.
func (d Diagnosis) Text() string {
	// Cluster API writes a message of several causes as a list of bullets.
	message := strings.Join(strings.Fields(bullets.Replace(d.Message)), " ")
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
