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
	"github.com/machinetui/machinetui/internal/platform"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

var loadBalancers = register(Rule{
	Name: "load-balancers", Family: PlacementFamily, Severity: Error, Grace: SettleGrace,
	Fires: "An AWS master lacks the AWSCluster's load balancers or, without one, the other masters'.",
	Quiet: "Their order, and a master not yet flipped.",
	many:  "%s lack their load balancers",
})

// failsOnLoadBalancers reports whether a master's failed sync is the group's to explain, since the
// other masters may be needed to tell what it lacks.
func (r *report) failsOnLoadBalancers(m *join.Machine) bool {
	syncedMaster := m.Group.Kind == join.ControlPlane && m.Side == object.MAPI && !m.NeverMirrored()
	return syncedMaster && m.Synchronized().False() && predict.LoadBalancersOf(r.Cluster, &m.Pair).FailsSync()
}

func (r *report) loadBalancers(g *join.Group) {
	masters := join.Living(g.Machines)
	states := make([]predict.LoadBalancers, len(masters))
	var listedByAny []platform.LoadBalancer
	for i, m := range masters {
		states[i] = predict.LoadBalancersOf(r.Cluster, &m.Pair)
		for _, lb := range states[i].Listed {
			if !slices.Contains(listedByAny, lb) {
				listedByAny = append(listedByAny, lb)
			}
		}
	}
	for i, m := range masters {
		state := states[i]
		if !state.Applies {
			continue
		}
		if len(state.Expected) == 0 && len(state.Listed) == 0 {
			state.Expected = listedByAny
		}
		// A master cannot be flipped without load balancers, so a mirror that has none has lost them.
		lostInFlip := len(state.Listed) == 0 && m.Side == object.CAPI && state.DroppedOnCAPI
		switch {
		case len(state.Missing()) > 0, lostInFlip:
			r.add(loadBalancerFinding(m, state))
		case r.failsOnLoadBalancers(m):
			f := r.syncFailure(&m.Pair)
			f.Machine = m.Name
			r.add(f)
		}
	}
}

func loadBalancerFinding(m *join.Machine, state predict.LoadBalancers) Finding {
	const unnamed = "the cluster's load balancers"
	path := strings.Split(state.Field, ".")
	missing := cmp.Or(listLoadBalancers(state.Missing()), unnamed)

	f := loadBalancers.on(m.MAPI, "load balancers missing")
	f.Machine = m.Name
	f.Aspect = convert.LoadBalancers
	f.Since = lastWrite(m.MAPI, m.CAPI)
	f.Field = state.Field
	f.Want = cmp.Or(listLoadBalancers(state.Expected), unnamed)
	f.Got = listLoadBalancers(state.Listed)
	f.Message = fmt.Sprintf("Master %s will not be added to or removed from the API's load balancers: its %s lack %s.", m.Name, path[len(path)-1], missing)
	f.because(missing)
	switch {
	case m.Side == object.MAPI:
		if m.Synchronized().False() && !m.NeverMirrored() {
			f.Message += " That is also why Synchronized is False."
		}
		f.Remedy = "Repair puts the list back in its providerSpec."
		f.commands = []string{object.PatchCommand(m.MAPI.Ref, mergePatch(path, state.Restored()))}
		f.Fix.Edits = []Edit{{Object: m.MAPI, Path: path, Value: state.Restored()}}
	case state.DroppedOnCAPI:
		f.MigrationOnly = true
		f.Summary = "mirror lacks load balancers"
		f.Object = m.CAPI.Ref
		f.Related = []object.Ref{m.MAPI.Ref}
		f.Message = fmt.Sprintf("Sync will fail if %s is flipped back: the flip dropped %s from its Machine API mirror, "+
			"because the CAPI Machine lacks the label %s. Until then Synchronized stays True.", m.Name, missing, object.CAPIControlPlaneLabel)
		f.Remedy = "Repair labels the CAPI Machine, and the sync controller then restores the list."
		f.commands = []string{object.Command("label", m.CAPI.Ref, object.CAPIControlPlaneLabel+"=")}
		f.Fix.Edits = []Edit{{Object: m.CAPI, Path: []string{"metadata", "labels", object.CAPIControlPlaneLabel}, Value: ""}}
	default:
		f.Remedy = "The sync controller restores the list while the CAPI Machine has the label " + object.CAPIControlPlaneLabel +
			". Check that it does, and that the controller is running."
		f.commands = []string{operatorPods(m.CAPI)}
	}
	return f
}

func mergePatch(path []string, list []platform.LoadBalancer) string {
	var patch any = list
	for _, key := range slices.Backward(path) {
		patch = map[string]any{key: patch}
	}
	data, _ := json.Marshal(patch) // Maps and strings always marshal.
	return string(data)
}

func listLoadBalancers(list []platform.LoadBalancer) string {
	names := make([]string, len(list))
	for i, lb := range list {
		names[i] = lb.Name + " (" + lb.Type + ")"
	}
	return text.List(names)
}
