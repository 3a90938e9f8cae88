package drift

import (
	"fmt"
	"strings"

	"github.com/machinetui/machinetui/internal/object"
)

var operatorDegraded = register(Rule{
	Name: "operator-degraded", Family: OwnerFamily, Severity: Error, Grace: SettleGrace,
	Fires: "The machine-api, cluster-api, machine-config or machine-approver operator is unavailable. Lesser trouble is a `warning`.",
	Quiet: "One that is Progressing, or not installed.",
	many:  "%s are degraded",
})

// operatorDuties says what stops when an operator does.
var operatorDuties = map[string]string{
	"machine-api":      "Machine API's machines may not be created or deleted",
	"cluster-api":      "Flips and Cluster API's machines may not progress",
	"machine-config":   "Nodes may not boot or update",
	"machine-approver": "New Nodes may not join",
}

// failingController is the condition of one of an operator's controllers that shows trouble, or zero. The
// cluster-api operator never sums these up in Degraded.
func failingController(operator *object.Object) object.Condition {
	for _, c := range operator.Conditions {
		if strings.HasSuffix(c.Type, "Degraded") && c.True() || strings.HasSuffix(c.Type, "Available") && c.False() {
			return c
		}
	}
	return object.Condition{}
}

func (r *report) operators() {
	for _, o := range r.Operators {
		f := operatorDegraded.on(o, o.Name+" operator unavailable")
		state := "unavailable"
		c := o.Condition("Available")
		if !c.Abnormal(o.Role) {
			state = "degraded"
			c = o.Condition("Degraded")
			f.Severity = Warning
			f.Summary = o.Name + " operator degraded"
		}
		if !c.Abnormal(o.Role) {
			c = failingController(o)
		}
		if !c.Abnormal(o.Role) {
			continue
		}
		d := inCondition(o, "status.conditions", c)
		f.atDiagnosis(d)
		f.Since = c.Since
		f.Message = fmt.Sprintf("%s: the %s operator is %s.", operatorDuties[o.Name], o.Name, state)
		f.because(o.Name + " " + state)
		f.quote(d)
		f.advise("Read the log of the operator, and of the pods that it names. Scale or flip nothing until it is well.", ocDescribe(o))
		r.add(f)
	}
}
