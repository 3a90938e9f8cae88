package mapping

import "strings"

// Aspect is what a field is about, where a column, rule or remedy depends on that. It is empty otherwise.
type Aspect string

// The aspects.
const (
	Zone          Aspect = "zone"
	Region        Aspect = "region"
	Subnet        Aspect = "subnet"
	Tenancy       Aspect = "tenancy"
	Host          Aspect = "host"
	InstanceType  Aspect = "instance type"
	Image         Aspect = "image"
	Disk          Aspect = "disk"
	Spot          Aspect = "spot"
	FixedAddress  Aspect = "fixed address"
	AddressPool   Aspect = "address pool"
	UserData      Aspect = "user data"
	LoadBalancers Aspect = "load balancers"
	Taints        Aspect = "taints"
	Owner         Aspect = "owner"
)

// Subject is the grammatical subject that an issue's Detail leaves out.
type Subject uint8

const (
	// OfField is for a Detail such as "is 9, and only 1 to 7 convert".
	OfField Subject = iota
	// OfObject is for a Detail such as "is owned by a ControlPlaneMachineSet".
	OfObject
	// Standalone is for a Detail that has its own subject.
	Standalone
)

// Issue is an error, a warning or a loss.
type Issue struct {
	// Field is a path in the source. It is shaped as for a Machine even in a set, as the sync
	// controller's own messages are.
	Field   string  `json:"field"`
	Detail  string  `json:"detail"`
	Subject Subject `json:"-"`
	Aspect  Aspect  `json:"-"`
	// Rejected marks a warning: the source converts, but the target's schema or webhook refuses the result.
	Rejected bool `json:"-"`
	// Inferred marks what was read from source and never seen to happen. Detail is worded as a likelihood.
	Inferred bool `json:"-"`
	// Unknown marks an error that only says an input is missing, and so is no verdict on the cluster.
	Unknown bool `json:"-"`
}

// Clause words the issue as a whole clause, given what to call the object and the field.
func (i Issue) Clause(object, field string) string {
	detail := strings.TrimSuffix(i.Detail, ".")
	switch i.Subject {
	case OfObject:
		return object + " " + detail
	case Standalone:
		return "in the field " + field + ", " + detail
	default:
		return "the field " + field + " " + detail
	}
}
