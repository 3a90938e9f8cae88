package actions

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
)

// RepairOptions are the choices of a repair. The zero value makes the changes that are safe to
// make unasked.
type RepairOptions struct {
	// Keys and Rules each narrow the repair, when not empty. SkipKeys leaves keys out.
	Keys, SkipKeys, Rules []string
	// Causes narrows it to these problems, each named as the field cause of check's JSON names it.
	Causes []string
	// Unknown includes removals of keys of unknown origin; Taints, taints that will stop a sync.
	Unknown, Taints bool
	// MoveTaints takes taints off Machine API templates and Machines, and leaves them on the Nodes.
	MoveTaints bool
	// Toggled overrides the selection of changes, by Choice.ID or by a finding's ID.
	Toggled map[string]bool
	// Host fixes dedicated-host settings: DropAffinity, HostTenancy, or a host's ID.
	Host string
}

// Input labels the value that Toggle needs to select the choice. It is empty if it needs none.
func (c Choice) Input() string {
	if c.ID == HostID && !c.Selected {
		return "Host ID"
	}
	return ""
}

// Toggle returns the options with a choice of their plan reversed. See Choice.Input for the value.
func (o RepairOptions) Toggle(c Choice, value string) (RepairOptions, error) {
	switch {
	case !isHostChoice(c.ID):
		o.Toggled = withToggle(o.Toggled, c.ID, !c.Selected)
	case c.Selected:
		o.Host = ""
	case c.ID == HostID:
		id := strings.TrimSpace(value)
		if err := checkHostID(id); err != nil {
			return o, err
		}
		o.Host = id
	default:
		o.Host = c.ID
	}
	return o, nil
}

func withToggle(toggled map[string]bool, id string, selected bool) map[string]bool {
	copied := map[string]bool{}
	maps.Copy(copied, toggled)
	copied[id] = selected
	return copied
}

// Only returns the options with one of their plan's choices selected, and no other. The choice of
// host settings stays as it is.
func (o RepairOptions) Only(choices []Choice, chosen int) RepairOptions {
	o.Toggled = map[string]bool{}
	for i, c := range choices {
		o.Toggled[c.ID] = i == chosen
	}
	return o
}

// toggledOr is how a choice was toggled, or the default if it was not.
func (o RepairOptions) toggledOr(id string, byDefault bool) bool {
	if selected, toggled := o.Toggled[id]; toggled {
		return selected
	}
	return byDefault
}

func (o RepairOptions) coversKey(key string) bool {
	return len(o.Keys) == 0 || slices.Contains(o.Keys, key)
}

// selects reports whether a finding's edits are to be made. They belong to the choice with that ID.
func (o RepairOptions) selects(f *drift.Finding, choiceID string) bool {
	optedIn := f.Fix.OptIn == "" || f.Fix.StopsSync && o.Taints || !f.Fix.StopsSync && o.Unknown
	selected := optedIn && !slices.Contains(o.SkipKeys, f.Key)
	if len(o.Toggled) == 0 {
		return selected
	}
	return o.toggledOr(f.ID(), o.toggledOr(choiceID, selected))
}

// filter returns the test of whether a finding is within the repair at all.
func (o RepairOptions) filter(s *fleet.Snapshot) func(*drift.Finding) bool {
	ofCauses := sets.New[*drift.Finding]()
	if len(o.Causes) > 0 {
		for _, problem := range drift.Problems(s.Findings()) {
			if slices.Contains(o.Causes, problem.ID) {
				ofCauses.Insert(problem.Findings...)
			}
		}
	}
	return func(f *drift.Finding) bool {
		// A key of unknown origin is only info, and can still be removed on request.
		actionable := f.Severity > drift.Info || len(f.Fix.Edits) > 0
		ofRule := len(o.Rules) == 0 || slices.Contains(o.Rules, f.Rule)
		ofCause := len(o.Causes) == 0 || ofCauses.Has(f)
		return actionable && ofRule && ofCause && o.coversKey(f.Key)
	}
}
