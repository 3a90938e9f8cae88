package actions

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// Selection is what an operator has chosen to move. Of what was chosen in bulk, control plane
// machines and objects that exist only in Cluster API are left out, and listed.
type Selection struct {
	// Named were chosen one by one.
	Named []Target `json:"targets,omitempty"`
	// Swept were chosen in bulk.
	Swept []Target `json:"swept,omitempty"`
	// All sweeps up every set, and every machine without one. Selector sweeps up those whose labels match it.
	All      bool   `json:"all,omitempty"`
	Selector string `json:"selector,omitempty"`
}

// Sweep returns all that the selection chooses in bulk. It fails if Selector is no label selector.
func (sel Selection) Sweep(s *fleet.Snapshot) ([]Target, error) {
	swept := slices.Clone(sel.Swept)
	if !sel.All && sel.Selector == "" {
		return swept, nil
	}
	selector, err := labels.Parse(sel.Selector)
	if err != nil {
		return nil, err
	}
	matches := func(node *join.Node, pair *join.Pair) bool {
		return selector.Empty() || selector.Matches(fleet.MergedLabels(node, pair.Both()))
	}
	for g := range s.Groups.All() {
		if set := g.SetPair(); set != nil {
			if t, _ := TargetOf(g, nil); matches(nil, set) {
				swept = append(swept, t)
			}
			continue
		}
		for _, m := range g.Machines {
			if matches(m.Node, &m.Pair) {
				swept = append(swept, machineTarget(m))
			}
		}
	}
	return swept, nil
}

// scope is a selection as one snapshot has it.
type scope struct {
	targets []Target
	// masters and capiOnly are left out.
	masters, capiOnly []Target
	err               error
}

func (sel Selection) scope(s *fleet.Snapshot, to object.Side) scope {
	swept, err := sel.Sweep(s)
	sc := scope{targets: slices.Clone(sel.Named), err: err}
	named := sets.New(sel.Named...)
	for _, t := range swept {
		sub, found := t.find(s)
		moves := found && sub.Side != to
		switch {
		case named.Has(t):
		case moves && sub.isMaster():
			sc.masters = append(sc.masters, t)
		case moves && sub.MAPI == nil && s.Cluster.Listed(object.MAPISet, ""):
			sc.capiOnly = append(sc.capiOnly, t)
		default:
			sc.targets = append(sc.targets, t)
		}
	}
	sc.targets = unique(sc.targets)
	return sc
}

func (sub subject) isMaster() bool { return sub.machine != nil && sub.machine.ControlPlane() }

// explain tells a plan what the selection leaves out.
func (sc scope) explain(plan *Plan) {
	if sc.err != nil {
		plan.Refusals = append(plan.Refusals, "The selector is not valid: "+sc.err.Error())
	}
	if len(sc.masters) > 0 {
		plan.leaveOut("%s: control plane machines move only when chosen one by one.", listTargets(unique(sc.masters)))
	}
	if len(sc.capiOnly) > 0 {
		plan.leaveOut("%s: only in Cluster API, with no Machine API copy to flip to.", listTargets(sc.capiOnly))
	}
}

func listTargets(targets []Target) string {
	names := make([]string, len(targets))
	for i, t := range targets {
		names[i] = t.String()
	}
	return text.List(names)
}

// Flip plans a flip of the selection.
func (sel Selection) Flip(s *fleet.Snapshot, to object.Side) *Plan {
	sc := sel.scope(s, to)
	plan := Flip(s, sc.targets, to)
	sc.explain(plan)
	return plan
}

// Destination is where a flip or a migration of the selection would go unless told: to Cluster API,
// unless all that can move is there already. For a lone pending flip, it is the side that withdraws it.
func (sel Selection) Destination(s *fleet.Snapshot, migrate bool) object.Side {
	targets := sel.scope(s, object.CAPI).targets
	for _, t := range targets {
		sub, found := t.find(s)
		if !found {
			continue
		}
		split := t.isSet() && sub.group.Tally.MachinesOnCAPI < sub.group.Tally.Machines
		switch {
		case len(targets) == 1 && sub.Pending() && !migrate:
			return sub.Side
		case sub.Side == object.MAPI, migrate && split:
			return object.CAPI
		}
	}
	return object.MAPI
}

// MarshalText spells a target as String does.
func (t Target) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (t *Target) UnmarshalText(data []byte) error {
	words := strings.Split(string(data), "/")
	for _, read := range []Target{{}, {Machine: true}, {OwnerKind: MachineDeployment}, {OwnerKind: MachinePool}} {
		read.Name = words[len(words)-1]
		if len(words) == 3 {
			read.Namespace = words[1]
		}
		if read.Name != "" && read.String() == string(data) {
			*t = read
			return nil
		}
	}
	return fmt.Errorf("%q is no target", data)
}
