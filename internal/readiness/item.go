package readiness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// assessment gathers the reasons for one pair of twins.
type assessment struct {
	cluster *join.Cluster
	*join.Twins
	to      object.Side
	reasons []Reason
}

func (a *assessment) add(code, field, message, remedy string) {
	if r := (Reason{code, field, strings.TrimSuffix(message, ".") + ".", remedy}); !slices.Contains(a.reasons, r) {
		a.reasons = append(a.reasons, r)
	}
}

// OfSet judges the flip of a group's set.
func OfSet(s *fleet.Snapshot, g *fleet.Group, to object.Side) Item {
	a := &assessment{cluster: s.Cluster, Twins: &g.Set.Twins, to: to}
	return a.judge(func() {
		for _, miss := range drift.SelectorMisses(a.Authoritative()) {
			a.add("selector", "spec.selector", "The selector misses the template's label "+miss.String(), "A selector is immutable: replace the set with one whose selector matches.")
		}
		a.conversion()
		a.staleKeys(drift.SetMatrix(a.Twins), drift.AtTemplate)
		if to == object.CAPI {
			a.setHazards(g.Set)
			a.templateOnNodes(g)
		}
	})
}

// OfMachine judges the flip of one of a group's machines.
func OfMachine(s *fleet.Snapshot, g *fleet.Group, m *join.Machine, to object.Side) Item {
	a := &assessment{cluster: s.Cluster, Twins: &m.Twins, to: to}
	return a.judge(func() {
		a.lifecycle(m)
		a.conversion()
		if set := g.SetTwins(); set != nil && set.CAPI == nil && !m.Synchronized().True() && (set.Synchronized().False() || len(drift.Obstacles(s.Cluster, set, set.Side)) > 0) {
			a.add("set-blocked", "metadata.ownerReferences", "Its set "+set.Name+" does not convert, and a machine cannot be mirrored before its set is", "Mend the set first.")
		}
		a.staleKeys(drift.MachineMatrix(s.Cluster, g.SetTwins(), m), drift.AtMachine)
		if to == object.CAPI && m.Node != nil {
			a.nodeRoles(m.Node, LabelsForNode(m))
		}
	})
}

// judge applies the checks that sets and machines share, and calls more if a flip is conceivable.
func (a *assessment) judge(more func()) Item {
	platform, supported := a.cluster.Converter.Platform(a.Source(a.Shown().Role.Side()))
	item := Item{Object: cmp.Or(a.MAPI, a.CAPI).Ref, Verdict: Ready}
	switch {
	case a.Migrating():
		a.add(Migrating, "status.authoritativeAPI", "It is Migrating, and any write now can wedge the flip", "Wait for the flip to finish. If it does not, machinetui check says why.")
	case a.Side == a.to && a.Pending():
		a.add("flip-pending", "spec.authoritativeAPI", "It is on "+a.to.Title()+", but a flip away is armed and will fire by itself", "Withdraw the request, by flipping it to "+a.to.Flag()+".")
	case a.Side == a.to:
		item.Verdict = Done
	case a.MAPI == nil && a.Side == object.CAPI:
		a.add(NoMAPITwin, "spec.authoritativeAPI", "It exists only in Cluster API, and a flip is requested on the Machine API twin", "Create a MAPI MachineSet of the set's name with authoritativeAPI: ClusterAPI, and wait for it to sync.")
	case !supported:
		a.add("no-sync-controller", "spec.authoritativeAPI", fmt.Sprintf("There is no converter for %s in this release, so a flip would be accepted and never acted on", platform), "Keep it on "+a.Side.Title()+".")
	case a.Declined():
		a.add("control-plane-set", "metadata.ownerReferences", "A ControlPlaneMachineSet owns it, and the sync controller declines such machines on purpose", "Keep it on Machine API. Nothing is wrong with it.")
	case !a.Authoritative().Whole():
		a.add("unverified", "", "The "+a.Side.Title()+" object is unreadable, malformed or cut short, so the flip cannot be predicted", "Run this again with the whole object.")
	default:
		more()
		a.sync()
	}
	slices.SortStableFunc(a.reasons, func(x, y Reason) int { return cmp.Compare(x.rank(), y.rank()) })
	if item.Reasons = append([]Reason{}, a.reasons...); len(a.reasons) > 0 {
		item.Verdict = codes[a.reasons[0].rank()].verdict
	}
	return item
}

var codeOfAspect = map[convert.Aspect]string{
	convert.Taints: "taints", convert.Owner: "owner", convert.Host: "dedicated-host", convert.LoadBalancers: "load-balancers",
}

func (a *assessment) conversion() {
	report := a.cluster.Converter.Assess(a.Source(a.Side))
	explain := func(code string, issue convert.Issue, remedy string) {
		o, field := drift.Locate(a.Twins, a.Side, issue.Field)
		a.add(code, field, capitalise(issue.Detail), cmp.Or(remedy, drift.ObstacleRemedy(o, issue)))
	}
	for _, issue := range report.Errors {
		if issue.Unknown {
			explain("unverified", issue, "Run this again where that object can be read.")
		} else {
			explain(cmp.Or(codeOfAspect[issue.Aspect], "conversion-error"), issue, "")
		}
	}
	for _, issue := range report.Warnings {
		if issue.Rejected {
			explain(cmp.Or(codeOfAspect[issue.Aspect], "rejected"), issue, "")
		} else {
			explain("conversion-warning", issue, "Remove the field, or accept that it has no effect after the flip.")
		}
	}
	losesLoadBalancers := false
	for _, issue := range report.Losses {
		if issue.Aspect == convert.LoadBalancers && a.to == object.CAPI {
			losesLoadBalancers = true
			_, field := drift.Locate(a.Twins, a.Side, issue.Field)
			a.add(MasterLoadBalancers, field, "This master would lose its load balancers (loadBalancers), and would then fail to sync if flipped back",
				"Label it "+object.CAPIControlPlaneLabel+" before the flip. machinetui flip and migrate do that for you.")
		} else {
			explain("loss", issue, "Express it in a form that converts, or accept the loss.")
		}
	}
	for _, issue := range report.Return {
		if !losesLoadBalancers || issue.Aspect != convert.LoadBalancers {
			a.add("no-way-back", issue.Field, "It could not be flipped back: "+issue.Detail, "Change the field first, or accept that the flip is one way.")
		}
	}
}

// sync adds the controller's own word, where the converter has not already explained it.
func (a *assessment) sync() {
	switch sync := a.Synchronized(); {
	case slices.ContainsFunc(a.reasons, Reason.Blocks):
	case sync.False():
		a.add(NotSynchronized, "status.conditions[Synchronized]", "It is not Synchronized: "+drift.SyncCause(a.cluster, a.Twins, nil), "Mend that first. A flip requested now would wait, armed.")
	case a.Migration().Actual != "" && !a.InStep():
		a.add(SyncBehind, "status.synchronizedGeneration", "It is not Synchronized yet: "+drift.SyncCause(a.cluster, a.Twins, nil), "Wait a moment. If it lasts, check that the sync controller is running.")
	default:
		for _, d := range drift.MirrorDifferences(a.cluster, a.Twins) {
			a.add("mirror-differs", d.Path, fmt.Sprintf("The mirror that would take charge has %s, not %s", cmp.Or(d.Got, "no value"), cmp.Or(d.Want, "none")), "Wait for the sync controller to overwrite the mirror.")
		}
	}
	if a.Migration().Actual != "" && a.Synchronized().True() && (a.CAPI == nil || a.Infra == nil) {
		a.add("unverified", "", "Its Cluster API twin or infra object is missing or cannot be read, so it cannot be checked", "Run machinetui check, with permission to read both.")
	}
}

func (a *assessment) lifecycle(m *join.Machine) {
	phase := m.Phase()
	switch {
	case phase == "Deleting":
		a.add("deleting", "metadata.deletionTimestamp", "It is being deleted", "Let the deletion finish.")
		return
	case phase == "Failed":
		a.add("failed", "status.phase", "It has Failed, so it has no instance to hand over", "Replace the machine.")
	case phase == "Provisioning" || phase == "Pending" || phase == "" && m.Shown().Status != nil && m.ProviderID() == "":
		a.add("provisioning", "status.phase", "It is still "+cmp.Or(phase, "Provisioning")+", and admission refuses a flip until it has an instance", "Wait until it is Provisioned or Running.")
	}
	for _, o := range []*object.Object{m.Mirror(), m.Infra} {
		if o.Deleting() {
			a.add("mirror-terminating", "metadata.deletionTimestamp", "Its "+o.Noun()+" has a deletionTimestamp, so a flip would destroy the instance", "Do not flip it. Replace the machine instead.")
		}
	}
}

func capitalise(s string) string {
	// Field names keep their case.
	if first, _, _ := strings.Cut(s, " "); first == "" || first != strings.ToLower(first) || strings.ContainsAny(first, ".:[/") {
		return s
	}
	return strings.ToUpper(s[:1]) + s[1:]
}
