package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// Verdict sums up the fleet's findings. It is "no problems" only if all that the rules need could be read.
func (r Renderer) Verdict(s *fleet.Snapshot) canvas.Line {
	verdict := r.Counts(s.Totals.ByRank)
	// A loss of contact has a banner of its own.
	if h, stale := s.Stale(); !stale || !h.Listed {
		verdict = canvas.Join(canvas.Space(2), verdict, r.Blindness(s))
		if len(verdict) == 0 {
			verdict = r.cleanVerdict(s)
		}
	}
	if s.Totals.Ignored > 0 {
		verdict = canvas.Join(canvas.Space(2), verdict, canvas.Faint(fmt.Sprintf("%d ignored by config", s.Totals.Ignored)))
	}
	return verdict
}

func (r Renderer) cleanVerdict(s *fleet.Snapshot) canvas.Line {
	switch {
	case s.Groups.Len() == 0:
		return canvas.Faint("nothing to check")
	case s.Totals.Unsettled > 0:
		return canvas.Faint("settling")
	case s.Totals.Underway > 0:
		return canvas.Cat(canvas.Of(themes.OK, r.OK+" no problems"), canvas.Faint(fmt.Sprintf(", %s under way", text.Count(s.Totals.Underway, "change"))))
	default:
		return canvas.Of(themes.OK, r.OK+" no problems")
	}
}

// Blindness says why no verdict on the fleet can be clean, or is empty.
func (r Renderer) Blindness(s *fleet.Snapshot) canvas.Line {
	gaps := s.Gaps()
	switch {
	case r.Incomplete:
		return r.Flagged(drift.Warning, "input incomplete")
	case len(MissingAccess(s)) > 0:
		return r.Flagged(drift.Warning, "machines not checked")
	case len(gaps) == 0:
		return nil
	case slices.ContainsFunc(gaps, func(g fleet.Gap) bool { return !g.Pending }):
		return r.Flagged(drift.Warning, nameGaps(gaps)+" not checked")
	default:
		return canvas.Faint("loading " + nameGaps(gaps))
	}
}

// nameGaps counts the gaps, or names the only one if a header has room for it.
func nameGaps(gaps []fleet.Gap) string {
	const longest = 18
	switch kind := gaps[0].Kind; {
	case len(gaps) > 1 || len(kind.Resource) > longest:
		return text.Count(len(gaps), "kind")
	case kind.Role.IsSet() || kind.Role.IsMachine():
		return kind.Role.Side().Short() + " " + kind.Resource
	default:
		return kind.Resource
	}
}

// MissingAccess lists the forbidden kinds of set and Machine if they leave us blind: neither API can
// be read in full, or the one that can is empty. Otherwise it is nil.
func MissingAccess(s *fleet.Snapshot) []object.Kind {
	var forbidden []object.Kind
	for _, h := range s.Kinds {
		if h.State == object.Forbidden && (h.Kind.Role.IsSet() || h.Kind.Role.IsMachine()) {
			forbidden = append(forbidden, h.Kind)
		}
	}
	readable := func(set, machine object.Role) bool { return s.Cluster.Listed(set, "") && s.Cluster.Listed(machine, "") }
	oneAPIReadable := readable(object.MAPISet, object.MAPIMachine) || readable(object.CAPISet, object.CAPIMachine)
	if oneAPIReadable && s.Totals.Sets+s.Totals.Machines > 0 {
		return nil
	}
	return forbidden
}

// Checked counts what a verdict covers.
func Checked(s *fleet.Snapshot) string {
	t := s.Totals
	checked := "checked " + text.List([]string{text.Count(t.Sets, "set"), text.Count(t.Machines, "machine"), text.Count(t.Nodes, "Node")})
	if namespaces := Namespaces(s); len(namespaces) > 0 {
		checked += ", reading only " + text.List(namespaces)
	}
	return checked
}

// Namespaces lists the namespaces whose sets and machines were read, or is empty if all were.
func Namespaces(s *fleet.Snapshot) []string {
	namespaces := sets.New[string]()
	for _, h := range s.Kinds {
		if h.Listed && h.Namespaces != "" && (h.Kind.Role.IsSet() || h.Kind.Role.IsMachine()) {
			namespaces.Insert(strings.Split(h.Namespaces, ", ")...)
		}
	}
	return sets.List(namespaces)
}

// Unseen names the kinds that could not be seen, by reason, or is empty. Optional kinds are only
// counted, unless they are few.
func Unseen(s *fleet.Snapshot) string {
	const mostOptional = 2
	unseen := s.Unseen()
	var clauses []string
	for _, state := range []object.State{object.Forbidden, object.Stale, object.Loading, object.Uncollected, object.Partial} {
		var required, optional []string
		for _, h := range unseen {
			inDump := state == object.Uncollected || state == object.Partial
			inBothAPIs := h.Kind.Role.IsSet() || h.Kind.Role.IsMachine()
			switch {
			case h.State != state:
			case h.Kind.Role.Optional():
				optional = append(optional, h.Kind.Resource)
			case inDump && !inBothAPIs:
				// A missing permission needs the full name, for a role.
				required = append(required, h.Kind.Resource)
			default:
				required = append(required, h.Kind.String())
			}
		}
		if len(optional) > mostOptional {
			optional = []string{text.Count(len(optional), "optional kind")}
		}
		if kinds := slices.Concat(required, slices.Compact(optional)); len(kinds) > 0 {
			clauses = append(clauses, state.String()+": "+strings.Join(kinds, ", "))
		}
	}
	return strings.Join(clauses, "; ")
}

// ClockSkew words how far the server's clock is ahead of this computer's. It is empty for a difference too small to matter.
func ClockSkew(ahead time.Duration) string {
	const tolerated = 30 * time.Second
	if ahead.Abs() < tolerated {
		return ""
	}
	direction := "behind"
	if ahead < 0 {
		direction = "ahead of"
	}
	return fmt.Sprintf("this computer's clock is %s %s the server's", duration.HumanDuration(ahead.Abs().Round(time.Second)), direction)
}
