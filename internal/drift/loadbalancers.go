package drift

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

var loadBalancers = register(Rule{
	Name: "load-balancers", Family: PlacementFamily, Severity: Error, Grace: SettleGrace,
	Fires: "An AWS master does not list the cluster's load balancers, on either side of a flip. Without an AWSCluster, the other masters are the measure.",
	Quiet: "The order of the list, and a master that has not been flipped yet.",
})

func absentFrom(listed, expected []convert.LoadBalancer) []convert.LoadBalancer {
	return slices.DeleteFunc(slices.Clone(expected), func(lb convert.LoadBalancer) bool {
		return slices.Contains(listed, lb) || text.Masked(lb.Name)
	})
}

func (r *report) onAWS(m *join.Machine) bool {
	if !m.MAPI.FullyDecoded() || m.MAPI.Machine.ProviderSpec == "" {
		return false
	}
	platform, _ := r.Converter.Platform(m.Source(object.MAPI))
	return platform == "AWS"
}

// failsOnLoadBalancers reports whether a master's failed sync is the group's to explain, since the
// other masters may be needed to tell what it lacks.
func (r *report) failsOnLoadBalancers(m *join.Machine) bool {
	if m.Group.Kind != join.ControlPlane || m.Side != object.MAPI || m.OwnedByCPMS() || !m.Synchronized().False() || !r.onAWS(m) {
		return false
	}
	expected, _ := r.Converter.LoadBalancers() // Nothing can be missing when nothing is known.
	listed := convert.ListedLoadBalancers(m.MAPI)
	return len(listed) == 0 || len(absentFrom(listed, expected)) > 0
}

func (r *report) loadBalancers(masters []*join.Machine) {
	masters = slices.DeleteFunc(join.Living(masters), func(m *join.Machine) bool { return !r.onAWS(m) })
	expected, err := r.Converter.LoadBalancers()
	for _, m := range masters {
		listed := convert.ListedLoadBalancers(m.MAPI)
		want := expected
		if err != nil && len(listed) == 0 {
			for _, sibling := range masters {
				want = append(want, absentFrom(want, convert.ListedLoadBalancers(sibling.MAPI))...)
			}
		}
		// A master cannot be flipped without load balancers, so a mirror that has none has lost them.
		flipped := m.Side == object.CAPI && m.CAPI.FullyDecoded() && !m.CAPI.HasLabel(object.CAPIControlPlaneLabel)
		switch missing := absentFrom(listed, want); {
		case len(missing) > 0, len(listed) == 0 && flipped:
			r.add(r.loadBalancerFinding(m, listed, want, missing))
		case r.failsOnLoadBalancers(m):
			f := r.syncFailure(&m.Pair)
			f.Machine = m.Name
			r.add(f)
		}
	}
}

func (r *report) loadBalancerFinding(m *join.Machine, listed, want, missing []convert.LoadBalancer) Finding {
	f := loadBalancers.on(m.MAPI, "load balancers")
	f.Machine, f.Aspect, f.Since = m.Name, convert.LoadBalancers, lastWrite(m.MAPI, m.CAPI)
	const unnamed = "the cluster's load balancers"
	f.Field, f.Want, f.Got = "spec.providerSpec.value.loadBalancers", cmp.Or(spell(want), unnamed), spell(listed)
	lacking := cmp.Or(spell(missing), unnamed)
	f.Message = fmt.Sprintf("This master's loadBalancers lack %s, so Machine API will neither register it with them nor deregister it.", lacking)
	switch {
	case m.Side == object.MAPI:
		if m.Synchronized().False() && !m.OwnedByCPMS() {
			f.Message += " It is also why Synchronized is False."
		}
		// Entries that the cluster does not know of may still carry traffic, so they stay.
		list := append(slices.Clone(want), slices.DeleteFunc(slices.Clone(listed), func(lb convert.LoadBalancer) bool {
			return slices.ContainsFunc(want, func(w convert.LoadBalancer) bool { return w.Name == lb.Name })
		})...)
		value, _ := json.Marshal(list) // Two strings always marshal.
		f.Remedy = "Put the list back in its providerSpec."
		f.Commands = []string{object.PatchCommand(m.MAPI.Ref, `{"spec":{"providerSpec":{"value":{"loadBalancers":`+string(value)+`}}}}`)}
		f.Fix.Edits = []Edit{{Object: m.MAPI, Path: strings.Split(f.Field, "."), Value: list}}
	case m.CAPI.FullyDecoded() && !m.CAPI.HasLabel(object.CAPIControlPlaneLabel):
		f.Object, f.Related = m.CAPI.Ref, []object.Ref{m.MAPI.Ref}
		f.Message = fmt.Sprintf("The flip dropped %s from the loadBalancers of this master's Machine API mirror, because the CAPI Machine lacks the label %s. Synchronized stays True, but sync fails once it is flipped back.", lacking, object.CAPIControlPlaneLabel)
		f.Remedy = "Label the CAPI Machine; the sync controller then restores the list."
		f.Commands = []string{object.Command("label", m.CAPI.Ref, object.CAPIControlPlaneLabel+"=")}
		f.Fix.Edits = []Edit{{Object: m.CAPI, Path: []string{"metadata", "labels", object.CAPIControlPlaneLabel}, Value: ""}}
	default:
		f.Remedy = "The sync controller restores the list while the CAPI Machine has the label " + object.CAPIControlPlaneLabel + ". Check that it does, and that the controller is running."
		f.Commands = []string{operatorPods(m.CAPI)}
	}
	return f
}

func spell(list []convert.LoadBalancer) string {
	names := make([]string, len(list))
	for i, lb := range list {
		names[i] = lb.Name + " (" + lb.Type + ")"
	}
	return text.List(names)
}
