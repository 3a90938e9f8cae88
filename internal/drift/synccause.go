package drift

import (
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// Locate finds the object and field that a converter issue is about. The converter spells paths as
// for a Machine, even those of a set's template or of an infra object.
func Locate(t *join.Pair, side object.Side, field string) (*object.Object, string) {
	o := t.On(side)
	rest, inSpec := strings.CutPrefix(field, "spec.")
	top, _, _ := strings.Cut(strings.SplitN(rest, "[", 2)[0], ".")
	switch {
	case !inSpec || slices.Contains(setFields, top) || strings.HasPrefix(rest, "deletion.order"):
		return o, field
	case side == object.CAPI && t.Infra != nil && !slices.Contains(capiMachineFields, top):
		o = t.Infra
	}
	if o.Role.IsSet() || o.Role == object.InfraTemplate {
		return o, "spec.template." + field
	}
	return o, field
}

var (
	setFields         = []string{"template", "selector", "replicas", "deletePolicy", "machineNaming"}
	capiMachineFields = []string{"version", "deletion", "bootstrap", "failureDomain", "readinessGates", "taints", "minReadySeconds", "infrastructureRef", "clusterName"}
)

// Obstacles are the reasons for which the converter, or its target, refuses one side's twin.
func Obstacles(c *join.Cluster, t *join.Pair, side object.Side) []convert.Issue {
	if !t.On(side).FullyDecoded() || side == object.CAPI && !t.Infra.FullyDecoded() {
		return nil
	}
	errs, warnings := c.Converter.Check(t.Source(side))
	var obstacles []convert.Issue
	for _, issue := range errs {
		if !issue.Unknown {
			obstacles = append(obstacles, issue)
		}
	}
	for _, issue := range warnings {
		if issue.Rejected {
			obstacles = append(obstacles, issue)
		}
	}
	return obstacles
}

// syncSource is the side that the sync controller converts. That is the side in charge, except that
// a MAPI object which is born asking for Cluster API must first be converted to it.
func syncSource(t *join.Pair) object.Side {
	if t.CAPI == nil && strings.HasSuffix(t.Synchronized().Reason, "ToCAPI") {
		return object.MAPI
	}
	return t.Side
}

// SyncCause says in a clause why the twins are not in step.
func SyncCause(c *join.Cluster, t, set *join.Pair) string {
	sync := t.Synchronized()
	platform, supported := c.Converter.Platform(t.Source(object.MAPI))
	switch {
	case t.OwnedByCPMS():
		return "a ControlPlaneMachineSet owns it, and the sync controller declines such machines"
	case !supported:
		return "no sync controller runs on " + platform
	case sync.False():
		if t.MAPI.Set != nil && len(SelectorMisses(t.Shown())) > 0 {
			return "its selector does not match its template's labels"
		}
		if obstacles := Obstacles(c, t, syncSource(t)); len(obstacles) > 0 {
			_, field := Locate(t, syncSource(t), obstacles[0].Field)
			return Clause(field, obstacles[0])
		}
		if set != nil && set.CAPI == nil && set.Synchronized().False() {
			return "its set has no Cluster API mirror"
		}
		return `the sync controller reports "` + sync.Message + `"`
	case sync.Type == "":
		return "the sync controller has not reported on it"
	case !sync.True():
		return "Synchronized is " + sync.Status + " (" + sync.Reason + ")"
	case t.Authoritative() == nil:
		return "its " + t.Side.Title() + " twin cannot be seen"
	default:
		return "the sync controller has not mirrored its latest generation"
	}
}

// failsThroughSet reports whether a machine's sync trouble only repeats its set's.
func (r *report) failsThroughSet(s *join.Pair, m *join.Machine) bool {
	switch {
	case s == nil || !s.Synchronized().False():
		return false
	case m.MAPI == nil:
		return s.Side == object.CAPI && r.Listed(object.MAPIMachine, "")
	case !m.Synchronized().False():
		return false
	case s.CAPI == nil && m.CAPI == nil:
		return true
	}
	own, ofSet := Obstacles(r.Cluster, &m.Pair, m.Side), Obstacles(r.Cluster, s, s.Side)
	return len(own) > 0 && !slices.ContainsFunc(own, func(issue convert.Issue) bool {
		return !slices.ContainsFunc(ofSet, func(other convert.Issue) bool { return other.Field == issue.Field })
	})
}
