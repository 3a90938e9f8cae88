package readiness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// assessment gathers the reasons for one pair of twins.
type assessment struct {
	snapshot *fleet.Snapshot
	cluster  *join.Cluster
	*join.Pair
	to      object.Side
	reasons []Reason
}

func (a *assessment) add(code Code, field, message, remedy string) {
	if r := (Reason{code, field, strings.TrimSuffix(message, ".") + ".", remedy}); !slices.Contains(a.reasons, r) {
		a.reasons = append(a.reasons, r)
	}
}

const (
	selectorRemedy = "A selector is immutable: replace the set with one whose selector matches."
	rerun          = "Run this again where that object can be read whole."
)

var twinRole = map[object.Role]object.Role{
	object.MAPISet: object.CAPISet, object.CAPISet: object.MAPISet, object.MAPIMachine: object.CAPIMachine, object.CAPIMachine: object.MAPIMachine,
}

// OfSet judges the flip of a group's set.
func OfSet(s *fleet.Snapshot, g *fleet.Group, to object.Side) Item {
	a := &assessment{snapshot: s, cluster: s.Cluster, Pair: &g.Set.Pair, to: to}
	return a.judge(func() {
		a.deletion(a.Mirror())
		for _, miss := range drift.SelectorMisses(a.Authoritative()) {
			a.add(SelectorMismatch, "spec.selector", "The selector misses the template's label "+miss.String(), selectorRemedy)
		}
		a.conversion()
		a.staleKeys(drift.SetMatrix(a.Pair), drift.AtTemplate, "spec.template.metadata")
		a.unmirrored(g)
		if to == object.CAPI {
			a.setHazards(g.Set)
			a.templateOnNodes(g)
		}
	})
}

// OfMachine judges the flip of one of a group's machines.
func OfMachine(s *fleet.Snapshot, g *fleet.Group, m *join.Machine, to object.Side) Item {
	a := &assessment{snapshot: s, cluster: s.Cluster, Pair: &m.Pair, to: to}
	return a.judge(func() {
		a.lifecycle(m)
		a.conversion()
		if set := g.SetPair(); set != nil && set.CAPI == nil && !m.Synchronized().True() && (set.Synchronized().False() || len(drift.Obstacles(s.Cluster, set, set.Side)) > 0) {
			a.add(SetBlocked, "metadata.ownerReferences", "Its set "+set.Name+" does not convert, and a machine cannot be mirrored before its set is", "Mend the set first.")
		}
		a.staleKeys(drift.MachineMatrix(s.Cluster, g.SetPair(), m), drift.AtMachine, "metadata")
		for _, key := range drift.StaleHookAnnotations(g.SetPair(), m) {
			a.add(StaleKeys, "metadata.annotations["+key+"]", "The mirror still has the annotation "+key+", which the side in charge no longer asks for. Cluster API would obey it",
				"Remove it from the CAPI Machine after the flip. Admission guards it until then.")
		}
		if to == object.CAPI && m.Node != nil {
			a.nodeRoles(m.Node, LabelsForNode(m))
		}
	})
}

func (a *assessment) setIsMirrored() bool {
	g := a.snapshot.Set(join.ID{Namespace: a.Namespace, Name: a.CAPI.Owner("MachineSet")})
	return g != nil && g.Set.MAPI != nil
}

// judge applies the checks that sets and machines share, and calls more if a flip is conceivable.
func (a *assessment) judge(more func()) Item {
	platform, supported := a.cluster.Converter.Platform(a.Source(a.Shown().Role.Side()))
	item := Item{Object: cmp.Or(a.MAPI, a.CAPI).Ref, Verdict: Ready}
	switch {
	case a.Migrating():
		a.add(Migrating, "status.authoritativeAPI", "It is Migrating, and any write now can wedge the flip", "Wait for the flip to finish. If it does not, machinetui check says why.")
	case a.Side == a.to && a.Pending():
		a.add(FlipPending, "spec.authoritativeAPI", "It is on "+a.to.Title()+", but a flip away is armed and will fire by itself", "Withdraw the request, by flipping it to "+a.to.Flag()+".")
	case a.Side == a.to:
		item.Verdict = Done
	case a.MAPI == nil && a.HasSyncFinalizer() && !a.cluster.Listed(twinRole[a.CAPI.Role], ""):
		a.add(Unverified, "", "Its Machine API twin cannot be seen, so the flip cannot be predicted", rerun)
	case a.MAPI == nil && a.Side == object.CAPI && a.CAPI.Machine != nil && a.setIsMirrored():
		a.add(NoMAPICopy, "spec.authoritativeAPI", "It has no Machine API mirror yet, and a flip is requested on that twin", "Its set has one. Once the set is Synchronized, restart the sync controller, which then mirrors older machines.")
	case a.MAPI == nil && a.Side == object.CAPI:
		a.add(NoMAPICopy, "spec.authoritativeAPI", "It exists only in Cluster API, and a flip is requested on the Machine API twin", "Create a MAPI MachineSet of the set's name with authoritativeAPI: ClusterAPI, and wait for it to sync.")
	case platform == "":
		a.add(Unverified, "", "Nothing says which platform it is on, so the flip cannot be predicted", "Run this again where the Infrastructure can be read.")
	case !supported:
		a.add(NoSyncController, "spec.authoritativeAPI", fmt.Sprintf("There is no converter for %s in this release, so a flip would be accepted and never acted on", platform), "Keep it on "+a.Side.Title()+".")
	case a.OwnedByCPMS():
		a.add(OwnedByCPMS, "metadata.ownerReferences", "A ControlPlaneMachineSet owns it, and the sync controller declines such machines on purpose", "Keep it on Machine API. Nothing is wrong with it.")
	case !a.Authoritative().FullyDecoded():
		a.add(Unverified, "", "The "+a.Side.Title()+" object is unreadable, malformed or cut short, so the flip cannot be predicted", rerun)
	default:
		more()
		a.sync()
	}
	slices.SortStableFunc(a.reasons, func(x, y Reason) int { return cmp.Compare(x.rank(), y.rank()) })
	if item.Reasons = append([]Reason{}, a.reasons...); len(a.reasons) > 0 {
		item.Verdict = Codes[a.reasons[0].rank()].Verdict
	}
	return item
}

// sync adds the controller's own word, where the converter has not already explained it.
func (a *assessment) sync() {
	switch sync := a.Synchronized(); {
	case slices.ContainsFunc(a.reasons, Reason.Blocks):
	case sync.False():
		a.add(NotSynchronized, "status.conditions[Synchronized]", "It is not Synchronized, because "+drift.SyncCause(a.cluster, a.Pair, nil), "Mend that first. A flip requested now would wait, armed.")
	case a.Migration().Actual != "" && !a.MirrorCurrent():
		a.add(SyncBehind, "status.synchronizedGeneration", "It is not Synchronized yet, because "+drift.SyncCause(a.cluster, a.Pair, nil), "Wait a moment. If it lasts, check that the sync controller is running.")
	default:
		for _, d := range drift.MirrorDifferences(a.cluster, a.Pair) {
			a.add(MirrorDiffers, d.Path, fmt.Sprintf("In the mirror that would take charge the field is %s, not %s", cmp.Or(d.Got, "unset"), cmp.Or(d.Want, "unset")), "Wait for the sync controller to overwrite the mirror.")
		}
	}
	if !a.Synchronized().True() || a.CAPI != nil && a.Infra != nil {
		return
	}
	role := twinRole[a.MAPI.Role]
	if a.CAPI != nil {
		role = a.CAPI.InfraKey().Role
	}
	// What a dump lacks is said once, for the whole cluster.
	if state := a.snapshot.State(role); state != object.Uncollected && state != object.Partial {
		a.add(Unverified, "", "Its Cluster API twin or infra object is missing or cannot be read, so it cannot be checked", "Run machinetui check, with permission to read both.")
	}
}

func (a *assessment) lifecycle(m *join.Machine) {
	a.deletion(m.Mirror(), m.Infra)
	switch phase := m.Phase(); {
	case m.Shown().Deleting():
	case m.Failed():
		a.add(Failed, "status.phase", "It has Failed, so it has no instance to hand over", "Replace the machine.")
	case phase == "Provisioning" || phase == "Pending" || phase == "" && m.Shown().Status != nil && m.ProviderID() == "":
		a.add(Provisioning, "status.phase", "It is still "+cmp.Or(phase, "Provisioning")+", and admission refuses a flip until it has an instance", "Wait until it is Provisioned or Running.")
	}
}

// deletion checks the object in charge, and the others, which a flip would unpause.
func (a *assessment) deletion(others ...*object.Object) {
	if a.Shown().Deleting() {
		a.add(Deleting, "metadata.deletionTimestamp", "It is being deleted", "Let the deletion finish.")
		return
	}
	doomed := "the instance"
	if a.Shown().Set != nil {
		doomed = "its machines"
	}
	for _, o := range others {
		if o.Deleting() {
			a.add(MirrorTerminating, "metadata.deletionTimestamp", "Its "+o.Noun()+" has a deletionTimestamp, so a flip would destroy "+doomed, "Do not flip it. Replace it instead.")
		}
	}
}
