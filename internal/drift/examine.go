package drift

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// Timeouts is how long the slow operations may take before they are findings.
type Timeouts struct {
	Provisioning, Joining, Deletion time.Duration
}

// DefaultTimeouts suits a cloud. Bare metal gets four times as long to provision and join.
var DefaultTimeouts = Timeouts{Provisioning: 10 * time.Minute, Joining: 15 * time.Minute, Deletion: 10 * time.Minute}

// Checker runs the rules on the parts of one cluster.
type Checker struct {
	*join.Cluster
	Timeouts Timeouts
}

// report gathers the findings of one call.
type report struct {
	Checker
	findings []Finding
}

func (r *report) add(f Finding) { r.findings = append(r.findings, f) }

// Group returns the findings about a group as a whole. They depend on all its members.
func (e Checker) Group(g *join.Group) []Finding {
	r := &report{Checker: e}
	if g.ID.Kind == join.ControlPlane {
		r.loadBalancers(g.Machines)
	}
	if g.Set != nil && g.Set.Shown() != nil {
		r.guard(g.Set.Shown(), func() { r.set(g) })
	}
	return r.findings
}

func (r *report) set(g *join.Group) {
	s := g.Set
	if !r.wellFormed(&s.Pair) || s.Shown().Deleting() {
		return
	}
	r.setOwnership(g)
	r.setSync(g)
	r.flip(&s.Pair, nil)
	r.setMetadata(s)
	r.setHazards(s)
}

// Machine returns the findings about one machine. They depend on it and on its set's own objects,
// which are nil for a machine without a set.
func (e Checker) Machine(s *join.Pair, m *join.Machine) []Finding {
	r := &report{Checker: e}
	r.guard(m.Shown(), func() { r.machine(s, m) })
	for i := range r.findings {
		r.findings[i].Machine = m.Name
	}
	return r.findings
}

// SameForMachines reports whether two versions of a set give its machines the same findings, as they
// do when only its counters have moved.
func SameForMachines(a, b *join.Pair) bool {
	same := func(a, b *object.Object) bool {
		return a == b || a.FullyDecoded() && b.FullyDecoded() && a.Ref == b.Ref && a.Migration == b.Migration && bytes.Equal(a.Spec, b.Spec) &&
			a.Condition(object.Synchronized) == b.Condition(object.Synchronized) && reflect.DeepEqual(a.Owners, b.Owners)
	}
	return a.Side == b.Side && a.Infra == b.Infra && same(a.MAPI, b.MAPI) && same(a.CAPI, b.CAPI)
}

func (r *report) machine(s *join.Pair, m *join.Machine) {
	if !r.wellFormed(&m.Pair) {
		return
	}
	r.lifecycle(m)
	r.sharedInstance(m)
	if m.Shown().Deleting() {
		return
	}
	r.machineSync(s, m)
	r.flip(&m.Pair, s)
	r.machineMetadata(s, m)
	r.placement(s, m)
	r.machineOwnership(s, m)
	if m.Node != nil {
		r.node(m.Node, m)
	}
}

// Node returns the findings about a Node that has no machine.
func (e Checker) Node(n *join.Node) []Finding {
	r := &report{Checker: e}
	r.guard(n.Object, func() { r.node(n, nil) })
	return r.findings
}

func (r *report) node(n *join.Node, m *join.Machine) {
	if n.Malformed != "" {
		r.malformed(n.Object, n.Malformed)
		return
	}
	r.nodeReadiness(n, m)
	r.nodeConfig(n, m)
}

// ClusterWide returns the findings about no one machine. onCAPI is how many Cluster API runs.
func (e Checker) ClusterWide(onCAPI int) []Finding {
	r := &report{Checker: e}
	r.pools()
	r.drainHazard(onCAPI)
	return r.findings
}

var malformedObject = register(Rule{
	Name: "malformed-object", Family: LifecycleFamily, Severity: Error,
	Fires: "A field has the wrong type, in the object or in its providerSpec. No other rule judges that object.",
	Quiet: "Fields that machinetui does not know.",
})

func (r *report) wellFormed(t *join.Pair) bool {
	before := len(r.findings)
	for _, o := range [...]*object.Object{t.Authoritative(), t.Mirror(), t.Infra} {
		if o != nil && o.Malformed != "" {
			r.malformed(o, o.Malformed)
		}
	}
	if t.MAPI.FullyDecoded() {
		if issue, malformed := r.Converter.Malformed(t.Source(object.MAPI)); malformed {
			_, field := Locate(t, object.MAPI, issue.Field)
			r.malformed(t.MAPI, field+": "+issue.Detail)
		}
	}
	return len(r.findings) == before
}

func (r *report) malformed(o *object.Object, problem string) {
	f := malformedObject.on(o, "malformed")
	field, detail, _ := strings.Cut(problem, ": ")
	f.Field = field
	if types, ok := strings.CutPrefix(detail, "want "); ok {
		f.Want, f.Got, _ = strings.Cut(types, ", got ")
	}
	f.Message = fmt.Sprintf("%s cannot be read at %s.", o.Ref, problem)
	f.Remedy = "Correct the field."
	f.Commands = []string{object.Command("edit", o.Ref)}
	r.add(f)
}

// guard turns a panic over one odd object into a finding on its row, so that the rest of the
// cluster is still shown.
func (r *report) guard(o *object.Object, examine func()) {
	defer func() {
		if cause := recover(); cause != nil {
			r.malformed(o, fmt.Sprint("spec: machinetui failed on it: ", cause))
		}
	}()
	examine()
}
