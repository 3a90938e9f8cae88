package actions

import (
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// The values of Target.OwnerKind.
const (
	MachineDeployment = "MachineDeployment"
	MachinePool       = "MachinePool"
)

// Target names a set, a machine, a MachineDeployment or a MachinePool.
type Target struct {
	Machine bool
	// OwnerKind is MachineDeployment or MachinePool. It is empty for a set or a machine.
	OwnerKind string
	// Namespace is empty for the two namespaces that the sync controller mirrors between.
	Namespace string
	Name      string
}

// TargetOf names a machine or, if m is nil, what the group stands for. It reports false for a group
// that no action takes, such as the control plane's.
func TargetOf(g *fleet.Group, m *join.Machine) (Target, bool) {
	switch {
	case m != nil:
		return machineTarget(m), true
	case g.SetPair() != nil:
		return Target{Namespace: g.ID.Namespace, Name: g.ID.Name}, true
	case g.ID.Kind == join.OfOwner && g.Object != nil:
		return Target{OwnerKind: g.ID.Owner.Kind, Namespace: g.ID.Namespace, Name: g.ID.Owner.Name}, true
	default:
		return Target{}, false
	}
}

func machineTarget(m *join.Machine) Target {
	return Target{Machine: true, Namespace: m.Namespace, Name: m.Name}
}

func (t Target) id() join.ID { return join.ID{Namespace: t.Namespace, Name: t.Name} }

func (t Target) isSet() bool { return !t.Machine && t.OwnerKind == "" }

// String is the target as the command line takes it.
func (t Target) String() string {
	kind := "machineset"
	switch {
	case t.Machine:
		kind = "machine"
	case t.OwnerKind != "":
		kind = strings.ToLower(t.OwnerKind)
	}
	return path.Join(kind, t.Namespace) + "/" + t.Name
}

// subject is a target as a snapshot has it.
type subject struct {
	Target
	// Pair holds a deployment or pool as a Cluster API object without a mirror.
	*join.Pair
	group *fleet.Group
	// machine is nil unless the target is one. Only a set's group has a Set.
	machine *join.Machine
}

func (t Target) find(s *fleet.Snapshot) (subject, bool) {
	switch {
	case t.Machine:
		if g, m := s.Machine(t.id()); m != nil {
			return subject{Target: t, Pair: &m.Pair, group: g, machine: m}, true
		}
	case t.isSet():
		if g := s.Set(t.id()); g != nil {
			return subject{Target: t, Pair: &g.Set.Pair, group: g}, true
		}
	default:
		if g := s.Owner(t.OwnerKind, t.id()); g != nil && g.Object != nil {
			pair := &join.Pair{ID: t.id(), CAPI: g.Object, Infra: g.Infra, Side: object.CAPI, CAPICluster: s.Cluster.Of(g.ID)}
			return subject{Target: t, Pair: pair, group: g}, true
		}
	}
	return subject{}, false
}

// leaving reports whether a machine is gone or going, as an autoscaler may see to at any time.
func (t Target) leaving(s *fleet.Snapshot) bool {
	sub, found := t.find(s)
	return t.Machine && (!found || sub.Shown().Deleting())
}

// withDescendants follows each target with the sets and machines below it, and lists none twice.
func withDescendants(s *fleet.Snapshot, targets []Target) []Target {
	var all []Target
	for _, t := range targets {
		all = append(all, t)
		sub, found := t.find(s)
		if !found || t.Machine {
			continue
		}
		for _, m := range sub.group.Machines {
			all = append(all, machineTarget(m))
		}
		start, end := s.Below(sub.group.ID)
		for i := start; i < end; i++ {
			g := s.Groups.At(i)
			if set, ok := TargetOf(g, nil); ok {
				all = append(all, set)
			}
			for _, m := range g.Machines {
				all = append(all, machineTarget(m))
			}
		}
	}
	return unique(all)
}

// own narrows findings of the subject's group to those that its row carries.
func (sub subject) own(findings []*drift.Finding) []*drift.Finding {
	var own []*drift.Finding
	for _, f := range findings {
		if f.Machine == sub.row() {
			own = append(own, f)
		}
	}
	return own
}

// row is the subject's name in Finding.Machine.
func (sub subject) row() string {
	if sub.machine == nil {
		return ""
	}
	return sub.machine.Name
}

// command is the arguments of a machinetui command on the subject.
func (sub subject) command(verb string, flags ...string) []string {
	args := append([]string{verb, sub.String()}, flags...)
	if sub.Namespace != "" {
		return args
	}
	if sub.MAPI != nil && sub.MAPI.Namespace != object.MAPINamespace {
		args = append(args, "--mapi-namespace", sub.MAPI.Namespace)
	}
	if sub.CAPI != nil && sub.CAPI.Namespace != object.CAPINamespace {
		args = append(args, "--capi-namespace", sub.CAPI.Namespace)
	}
	return args
}

// describeTargets names a single target, and counts several by kind.
func describeTargets(targets []Target) string {
	switch len(targets) {
	case 0:
		return "nothing"
	case 1:
		return targets[0].String()
	}
	counts := map[string]int{}
	for _, t := range targets {
		counts[t.noun()]++
	}
	var kinds []string
	for _, noun := range []string{MachineDeployment, MachinePool, "set", "machine"} {
		if counts[noun] > 0 {
			kinds = append(kinds, text.Count(counts[noun], noun))
		}
	}
	return text.List(kinds)
}

func (t Target) noun() string {
	switch {
	case t.Machine:
		return "machine"
	case t.isSet():
		return "set"
	default:
		return t.OwnerKind
	}
}

func unique(targets []Target) []Target {
	seen := sets.New[Target]()
	var first []Target
	for _, t := range targets {
		if !seen.Has(t) {
			seen.Insert(t)
			first = append(first, t)
		}
	}
	return first
}
