package drift

import (
	"fmt"
	"log"
	"reflect"
	"runtime/debug"
	"slices"
	"time"
	"unique"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

var internalError = register(Rule{
	Name: "internal-error", Family: LifecycleFamily, Severity: Error,
	Fires: "A rule crashed: a bug in machinetui, whose stack is in the log. The other rules still ran.",
	Quiet: "Anything else.",
	many:  "%s could not be checked in full",
})

// Timeouts are how long the slow operations may take before they are findings.
type Timeouts struct {
	Provisioning, Joining, Deletion time.Duration
}

// DefaultTimeouts suit a cloud. Bare metal gets four times as long to provision and join.
var DefaultTimeouts = Timeouts{Provisioning: 10 * time.Minute, Joining: 15 * time.Minute, Deletion: 10 * time.Minute}

// Checker runs the rules on the parts of one cluster.
type Checker struct {
	*join.Cluster
	Timeouts Timeouts
}

// report gathers the findings of one call.
type report struct {
	Checker
	findings []*Finding
	// counts are set for the cluster-wide checks.
	counts Counts
}

// Counts are the machines that Cluster API runs for this cluster, and all its Nodes.
type Counts struct{ OnCAPI, Nodes int }

func (r *report) add(f Finding) { r.findings = append(r.findings, &f) }

// Group returns the findings about a group as a whole. They depend on all its members.
func (c Checker) Group(g *join.Group) []*Finding {
	r := &report{Checker: c}
	switch {
	case g.Set != nil && g.Set.Shown() != nil:
		r.set(g)
	case g.Object != nil:
		r.groupObject(g)
	}
	r.runOnGroup(nil, groupChecks[g.ID.Kind], g)
	return r.shownIn(g.ID)
}

// shownIn places the findings in the tree, and returns them in the least room: a sick fleet has many, mostly in the same words.
func (r *report) shownIn(group join.GroupID) []*Finding {
	for i, f := range r.findings {
		f.Group = group
		if i > 0 && slices.Equal(f.Related, r.findings[i-1].Related) {
			f.Related = r.findings[i-1].Related
		} else {
			f.Related = slices.Clip(slices.Clone(f.Related))
		}
		for _, words := range []*string{&f.Field, &f.Summary, &f.Message, &f.Remedy, &f.detail} {
			*words = unique.Make(*words).Value()
		}
	}
	return r.findings
}

func (r *report) set(g *join.Group) {
	s := g.Set
	switch {
	case !r.wellFormed(&s.Pair):
	case s.Shown().Deleting():
		r.runOnGroup(s.Shown(), deletingSetChecks, g)
	default:
		r.runOnGroup(s.Shown(), setChecks, g)
	}
}

// groupObject checks the Cluster, the control plane or the owner that a group stands for.
func (r *report) groupObject(g *join.Group) {
	o := g.Object
	switch {
	case o.Malformed != "":
		r.malformed(o, o.Malformed)
	case o.Role == object.CAPICluster:
		r.runOnGroup(o, clusterChecks, g)
	case o.Role == object.NodePool:
		r.runOnGroup(o, nodePoolChecks, g)
	case o.Role == object.ControlPlaneSet:
		r.runOnGroup(o, controlPlaneSetChecks, g)
	default:
		r.runOnGroup(o, ownerChecks, g)
	}
}

// Machine returns the findings about one machine. They depend on it and on its set's own objects,
// which are nil for a machine without a set.
func (c Checker) Machine(s *join.Pair, m *join.Machine) []*Finding {
	r := &report{Checker: c}
	r.machine(s, m)
	r.supersede()
	for _, f := range r.findings {
		f.Machine = m.Name
	}
	return r.shownIn(m.Group)
}

// SameForMachines reports whether two versions of a set give its machines the same findings, as they
// do when only its counters have moved.
func SameForMachines(a, b *join.Pair) bool {
	return a.Side == b.Side && a.Infra == b.Infra && sameButForCounters(a.MAPI, b.MAPI) && sameButForCounters(a.CAPI, b.CAPI)
}

func sameButForCounters(a, b *object.Object) bool {
	if a == b || !a.FullyDecoded() || !b.FullyDecoded() {
		return a == b
	}
	sameSync := a.Migration == b.Migration && a.Condition(object.Synchronized) == b.Condition(object.Synchronized)
	return a.Ref == b.Ref && sameSync && a.Equal(b.Metadata) && a.Spec.Equal(b.Spec) && reflect.DeepEqual(a.Owners, b.Owners)
}

func (r *report) machine(s *join.Pair, m *join.Machine) {
	switch {
	case !r.wellFormed(&m.Pair):
	case m.Shown().Deleting():
		r.runOnMachine(deletingMachineChecks, s, m)
	default:
		r.runOnMachine(machineChecks, s, m)
		if m.Node != nil {
			r.node(m.Node, m)
		}
	}
}

// Node returns the findings about a Node that has no machine.
func (c Checker) Node(n *join.Node) []*Finding {
	r := &report{Checker: c}
	r.node(n, nil)
	for _, f := range r.findings {
		f.Cure = Cure{} // machinetui writes to no Node that lacks a machine.
	}
	return r.shownIn(join.GroupID{Kind: join.LooseNodes})
}

func (r *report) node(n *join.Node, m *join.Machine) {
	if n.Malformed != "" {
		r.malformed(n.Object, n.Malformed)
		return
	}
	for _, check := range nodeChecks {
		r.guard(n.Object, func() { check(r, n, m) })
	}
}

// ClusterWide returns the findings about no one machine.
func (c Checker) ClusterWide(counts Counts) []*Finding {
	r := &report{Checker: c, counts: counts}
	for _, check := range clusterWideChecks {
		r.guard(nil, func() { check(r) })
	}
	return r.shownIn(join.GroupID{Kind: join.ClusterWide})
}

// guard runs a check. One that panics costs only its own findings. The subject can be nil.
func (r *report) guard(subject *object.Object, check func()) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		if subject == nil {
			subject = &object.Object{Ref: object.Ref{Kind: "Cluster"}}
		}
		log.Printf("a rule panicked on %s: %v\n%s", subject.Ref, cause, debug.Stack())
		f := internalError.on(subject, "internal error")
		f.at("internal", "", fmt.Sprint(cause))
		f.because(f.Got)
		f.Message = fmt.Sprintf("Findings may be missing here, because of a bug in machinetui and not in your cluster: %v.", cause)
		f.advise("Run again with --log-file, and report the bug with the stack from that file at https://github.com/machinetui/machinetui/issues.",
			"machinetui check --log-file machinetui.log")
		r.add(f)
	}()
	check()
}
