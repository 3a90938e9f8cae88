package actions

import (
	"path"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/readiness"
)

// Target names a set or a machine.
type Target struct {
	Machine bool
	// Namespace is empty for the two namespaces that the sync controller mirrors between.
	Namespace string
	Name      string
}

func (t Target) id() join.ID { return join.ID{Namespace: t.Namespace, Name: t.Name} }

func (t Target) String() string {
	if t.Machine {
		return path.Join("machine", t.Namespace) + "/" + t.Name
	}
	return path.Join("machineset", t.Namespace) + "/" + t.Name
}

// subject is a target as a snapshot has it.
type subject struct {
	Target
	*join.Pair
	group *fleet.Group
	// machine is nil for a set.
	machine *join.Machine
}

func (t Target) find(s *fleet.Snapshot) (subject, bool) {
	if t.Machine {
		if g, m := s.Machine(t.id()); m != nil {
			return subject{t, &m.Pair, g, m}, true
		}
	} else if g := s.Set(t.id()); g != nil {
		return subject{t, &g.Set.Pair, g, nil}, true
	}
	return subject{}, false
}

// leaving reports whether a machine is gone or going, as an autoscaler may see to at any time.
func (t Target) leaving(s *fleet.Snapshot) bool {
	sub, found := t.find(s)
	return t.Machine && (!found || sub.Shown().Deleting())
}

// own narrows findings of the subject's group to those that its row carries.
func (sub subject) own(findings []*drift.Finding) []*drift.Finding {
	row := ""
	if sub.machine != nil {
		row = sub.machine.Name
	}
	var own []*drift.Finding
	for _, f := range findings {
		if f.Machine == row {
			own = append(own, f)
		}
	}
	return own
}

// command is the arguments of a machinetui command on the subject.
func (sub subject) command(verb string, flags ...string) []string {
	args := append([]string{verb, sub.String()}, flags...)
	if sub.MAPI != nil && sub.MAPI.Namespace != object.MAPINamespace {
		args = append(args, "--mapi-namespace", sub.MAPI.Namespace)
	}
	if sub.CAPI != nil && sub.CAPI.Namespace != object.CAPINamespace {
		args = append(args, "--capi-namespace", sub.CAPI.Namespace)
	}
	return args
}

func describeTargets(targets []Target) string {
	if len(targets) == 1 {
		return targets[0].String()
	}
	machines := 0
	for _, t := range targets {
		if t.Machine {
			machines++
		}
	}
	return readiness.Subjects(len(targets)-machines, machines)
}

func unique(targets []Target) []Target {
	seen := map[Target]bool{}
	var first []Target
	for _, t := range targets {
		if !seen[t] {
			seen[t], first = true, append(first, t)
		}
	}
	return first
}
