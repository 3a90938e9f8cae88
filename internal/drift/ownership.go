package drift

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	selectorMismatch = register(Rule{
		Name: "selector-mismatch", Family: OwnershipFamily, Severity: Error, Grace: SettleGrace,
		Fires: "A set's selector misses its own template's labels, or one of the Machines that it owns.",
		Quiet: "The cluster-name key that Cluster API adds to a selector.",
	})
	selectorOverlap = register(Rule{
		Name: "selector-overlap", Family: OwnershipFamily, Severity: Warning,
		Fires: "A set's selector also matches the machines of another set.",
		Quiet: "Sets that share some labels but not all that are selected on.",
	})
	surplusMachines = register(Rule{
		Name: "surplus-machines", Family: OwnershipFamily, Severity: Warning, Grace: FlipGrace,
		Fires: "A set owns more machines than it has replicas.",
		Quiet: "Machines that are being deleted, and those that the selector misses.",
	})
	setGrowing = register(Rule{
		Name: "set-growing", Family: OwnershipFamily, Severity: Error, Grace: FlipGrace,
		Fires: "A set is two or more machines over its replicas, and its newest is still being built.",
		Quiet: "A scale-up.",
	})
	ownerlessMachine = register(Rule{
		Name: "ownerless-machine", Family: OwnershipFamily, Severity: Warning, Grace: SettleGrace,
		Fires: "A Machine is labelled as a set's but has no owner. One that never had a set is only `info`.",
		Quiet: "Control plane Machines.",
	})
	duplicateProviderID = register(Rule{
		Name: "duplicate-provider-id", Family: OwnershipFamily, Severity: Error, Grace: SettleGrace,
		Fires: "Two machines claim one instance.",
		Quiet: "Twins, and masked IDs.",
	})
	danglingReference = register(Rule{
		Name: "dangling-reference", Family: OwnershipFamily, Severity: Error, Grace: SettleGrace,
		Fires: "A `nodeRef`, `infrastructureRef` or owner names something that does not exist, or a Node of another instance.",
		Quiet: "Kinds that cannot be seen, and the Nodes of a workload cluster that plain Cluster API manages from afar.",
	})
)

// Miss is one requirement of a selector that some labels do not meet.
type Miss struct{ Key, Selector, Label string }

func (m Miss) String() string {
	return fmt.Sprintf("%s (the selector wants %s, and the label is %s)", m.Key, m.Selector, cmp.Or(m.Label, "absent"))
}

// SelectorMisses lists where a set's selector does not match its own template.
func SelectorMisses(set *object.Object) []Miss {
	if !set.FullyDecoded() {
		return nil
	}
	return misses(&set.Set.Selector, set.Set.TemplateMetadata.Labels)
}

func misses(selector *metav1.LabelSelector, have map[string]string) []Miss {
	var found []Miss
	for key, want := range selector.MatchLabels {
		if got, ok := have[key]; (!ok || got != want) && !text.Masked(got) && !text.Masked(want) {
			found = append(found, Miss{key, want, got})
		}
	}
	for _, e := range selector.MatchExpressions {
		if !join.Selector(&metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{e}}).Matches(labels.Set(have)) {
			found = append(found, Miss{e.Key, strings.TrimSpace(string(e.Operator) + " " + strings.Join(e.Values, ",")), have[e.Key]})
		}
	}
	slices.SortStableFunc(found, func(a, b Miss) int { return cmp.Compare(a.Key, b.Key) })
	return found
}

func names(machines []*join.Machine) []string {
	names := make([]string, len(machines))
	for i, m := range machines {
		names[i] = m.Name
	}
	return names
}

func (r *report) setOwnership(g *join.Group) {
	s := g.Set
	r.infraReference(&s.Pair)
	if !s.Authoritative().FullyDecoded() {
		return
	}
	if missed := SelectorMisses(s.Authoritative()); len(missed) > 0 {
		r.brokenSelector(g, missed)
		return
	}
	if len(s.Overlaps) > 0 {
		f := selectorOverlap.on(s.Authoritative(), "selector overlaps")
		f.Field, f.Got, f.Related = "spec.selector", metav1.FormatLabelSelector(&s.Shown().Set.Selector), s.Overlaps
		var others []string
		for _, ref := range s.Overlaps {
			others = append(others, ref.Name)
		}
		f.Message = fmt.Sprintf("Its selector (%s) overlaps: it also matches the machines of %s. It would adopt any of them that lost its owner, and then remove machines as surplus.", f.Got, text.List(others))
		f.Remedy = "A selector cannot be changed. Create a set whose selector names itself, move the capacity there, and retire this one."
		f.Want, f.Commands = "a selector that matches only its own machines", []string{object.Command("get", s.Authoritative().Ref, "-o", "yaml")}
		r.add(f)
	}
	r.surplus(g)
}

func (r *report) brokenSelector(g *join.Group, missed []Miss) {
	s := g.Set
	f := selectorMismatch.on(s.Authoritative(), "selector")
	f.Field, f.Want, f.Got = "spec.selector.matchExpressions", missed[0].Label, missed[0].Selector
	if _, plain := s.Authoritative().Set.Selector.MatchLabels[missed[0].Key]; plain {
		f.Field = "spec.selector.matchLabels[" + missed[0].Key + "]"
	}
	f.Since = lastWrite(s.Authoritative())
	var keys []string
	for _, miss := range missed {
		keys = append(keys, miss.String())
	}
	f.Message = fmt.Sprintf("Its selector misses its own template's labels on %s, so it recognises none of the machines that it makes, and cannot be scaled or flipped.", text.List(keys))
	if s.Synchronized().False() {
		f.Message += " It is also why Synchronized is False."
	}
	all := slices.Concat(join.Living(g.Machines), join.Living(s.Orphans))
	if replicas := s.Authoritative().Set.Desired(); len(all) > int(replicas) {
		f.Message += fmt.Sprintf(" It has %s for %s.", text.Count(len(all), "machine"), text.Count(replicas, "replica"))
	}
	if strays := join.Living(s.Orphans); len(strays) > 0 {
		f.Message += fmt.Sprintf(" The surplus machines with no owner are %s.", text.List(names(strays)))
	}
	for _, m := range all {
		f.relate(m.Shown())
	}
	f.Remedy = "The selector is immutable, and changing the labels to match only builds another machine. Create a new set with a matching selector, move the workloads, then retire this set and its machines."
	f.Commands = []string{object.Command("get", s.Authoritative().Ref, "-o", "yaml")}
	r.add(f)
}

func (r *report) surplus(g *join.Group) {
	set := g.Set.Authoritative()
	if set.Set.Replicas == nil || len(g.Machines) <= int(*set.Set.Replicas) || g.Set.Migrating() {
		return
	}
	owned := join.Living(g.Machines)
	over := len(owned) - int(*set.Set.Replicas)
	if over <= 0 {
		return
	}
	slices.SortStableFunc(owned, func(a, b *join.Machine) int { return b.Shown().Created.Compare(a.Shown().Created) })
	newest := owned[0]
	f := surplusMachines.on(set, text.Count(over, "surplus machine"))
	f.Message = fmt.Sprintf("It owns %s for %s, and is not removing the surplus.", text.Count(len(owned), "machine"), text.Count(set.Set.Desired(), "replica"))
	f.Remedy = "Check that its controller is running, and that its selector matches these machines."
	if over >= 2 && newest.NodeName() == "" && !newest.Failed() {
		f = setGrowing.on(set, "keeps growing")
		f.Message = fmt.Sprintf("It owns %s for %s and keeps growing: the surplus %s is being built.", text.Count(len(owned), "machine"), text.Count(set.Set.Desired(), "replica"), newest.Name)
		f.Remedy = "Check whether something changes the labels of its new machines, or whether both of its twins are running."
	} else if over <= unselectedAmong(owned, set) {
		return // The set has replaced the machines that it cannot count, and each has its own finding.
	}
	f.Field, f.Want, f.Got = "spec.replicas", fmt.Sprint(set.Set.Desired()), strconv.Itoa(len(owned))
	f.Since, f.Commands = lastWrite(set), []string{object.Command("describe", set.Ref)}
	for _, m := range owned[:over] {
		f.relate(m.Shown())
	}
	r.add(f)
}

func unselectedAmong(machines []*join.Machine, set *object.Object) (n int) {
	for _, m := range machines {
		if o := m.On(set.Role.Side()); o.FullyDecoded() && len(misses(&set.Set.Selector, o.Labels)) > 0 {
			n++
		}
	}
	return n
}

// sharedInstance reports on the first of the machines that have one provider ID.
func (r *report) sharedInstance(m *join.Machine) {
	o := m.Shown()
	if len(m.SameProviderID) > 0 && text.Natural(m.Name, m.SameProviderID[0].Name) < 0 {
		f := duplicateProviderID.on(o, "shared instance")
		f.Field, f.Want, f.Got, f.Related = "spec.providerID", "an instance of its own", m.ProviderID(), slices.Clone(m.SameProviderID)
		f.Since = lastWrite(o)
		f.Message = fmt.Sprintf("Its providerID %s is a duplicate: %s claims the same instance. Deleting either machine terminates it.", f.Got, m.SameProviderID[0].Name)
		f.Remedy = "Find which machine made the instance, and move its workloads off before deleting either."
		f.Commands = []string{object.Command("describe", o.Ref)}
		r.add(f)
	}
}

func (r *report) machineOwnership(s *join.Pair, m *join.Machine) {
	r.infraReference(&m.Pair)
	r.nodeReference(m)
	o, setRole := m.Shown(), object.MAPISet
	if o.Role == object.CAPIMachine {
		setRole = object.CAPISet
	}
	switch {
	case !o.FullyDecoded():
	case m.Group.Kind == join.Ownerless && (len(o.Owners) == 0 || o.Owner("Cluster") != ""):
		r.ownerless(m)
	case m.Group.Kind == join.OfSet && s == nil && r.Listed(setRole, ""):
		f := danglingReference.on(o, "set is gone")
		f.Field, f.Want, f.Got = "metadata.ownerReferences", "a set that exists", m.Group.Name
		f.Message = fmt.Sprintf("Its owner, MachineSet %s, does not exist, so the garbage collector will delete this machine.", m.Group.Name)
		f.Remedy, f.Commands = "Move its workloads off, or remove the owner reference to keep it.", []string{object.Command("edit", o.Ref)}
		r.add(f)
	case s != nil:
		r.unselected(s, m)
	}
}

func (r *report) ownerless(m *join.Machine) {
	f := ownerlessMachine.on(m.Shown(), "no owner")
	f.relate(m.Mirror())
	f.Field, f.Want, f.Since = "metadata.ownerReferences", m.LabelledSet(), lastWrite(m.Shown())
	f.Message = fmt.Sprintf("It is labelled as a machine of %s but has no owner: that set does not count it, and nothing will replace or remove it.", f.Want)
	f.Remedy = "If it is surplus, move its workloads off and delete it yourself. machinetui never deletes."
	f.Commands = []string{object.Command("describe", m.Shown().Ref)}
	if f.Want == "" {
		f.Severity, f.Want, f.Commands = Info, "a MachineSet", nil
		f.Message, f.Remedy = "It has no owner and belongs to no set, so nothing replaces it if it fails.", "Nothing to do, if it was made by hand on purpose."
	}
	r.add(f)
}

// unselected reports a machine that its own set's selector misses. A drifted label is then the
// same cause, so that finding becomes this one.
func (r *report) unselected(s *join.Pair, m *join.Machine) {
	set, o := s.Authoritative(), m.On(s.Side)
	if !set.FullyDecoded() || !o.FullyDecoded() || len(SelectorMisses(set)) > 0 {
		return
	}
	sameKey := func(a, b Miss) bool { return a.Key == b.Key }
	for _, miss := range slices.CompactFunc(misses(&set.Set.Selector, o.Labels), sameKey) {
		f := selectorMismatch.on(m.Shown(), "not selected")
		f.Cause = MachineNotSelected
		f.relate(o, set)
		f.Field, f.Want, f.Got, f.Key = "metadata.labels["+miss.Key+"]", miss.Selector, miss.Label, miss.Key
		f.Since = lastWrite(o, set)
		f.Message = fmt.Sprintf("Its set owns it, but the selector misses it on %s, so the set does not count it and builds another.", miss)
		f.Remedy, f.Commands = "Restore the label. The set then removes a machine if it has too many.", []string{object.Command("edit", m.Shown().Ref)}
		if i := slices.IndexFunc(r.findings, func(d Finding) bool { return d.Cause == LabelDrift && d.Key == miss.Key }); i >= 0 {
			f.Fix, f.Commands = r.findings[i].Fix, r.findings[i].Commands
			f.Fix.Risk = "Set " + s.Name + " will count " + m.Name + " again, and remove a machine if it then has too many."
			r.findings = slices.Delete(r.findings, i, i+1)
		}
		r.add(f)
	}
}

func (r *report) infraReference(t *join.Pair) {
	if !t.CAPI.FullyDecoded() || t.Infra != nil || t.CAPI.Deleting() {
		return
	}
	ref := t.CAPI.InfraKey()
	_, field := Locate(t, object.CAPI, "spec.infrastructureRef")
	if ref.Name == "" || !r.Listed(ref.Role, ref.Kind) || t.Side == object.MAPI && t.Synchronized().False() {
		return
	}
	f := danglingReference.on(t.CAPI, "no "+ref.Kind)
	f.relate(t.MAPI)
	f.Field, f.Want, f.Got = field, "one that exists", ref.Name
	f.Message = fmt.Sprintf("Its infrastructureRef names %s %s, which does not exist.", ref.Kind, ref.Name)
	f.Remedy, f.Commands = "Recreate it, or point the reference at one that exists.", []string{object.Command("describe", t.CAPI.Ref)}
	if t.Side == object.MAPI {
		f.Severity = Warning
		f.Remedy, f.Commands = "The sync controller recreates a mirror's. Check that it is running.", []string{operatorPods(t.CAPI)}
	}
	r.add(f)
}

func (r *report) nodeReference(m *join.Machine) {
	o, name := m.Shown(), m.NodeName()
	if name == "" || text.Masked(name) || m.Failed() || m.MAPI == nil && !r.OnOpenShift(o) {
		return
	}
	f := danglingReference.on(o, "Node is gone")
	f.Field, f.Want, f.Got = "status.nodeRef", "a Node that exists", name
	switch instance := m.ProviderID(); {
	case m.Node == nil && r.Listed(object.Node, ""):
		f.Message = fmt.Sprintf("Its nodeRef names Node %s, which does not exist.", name)
		f.Remedy = "If the instance still runs, restarting its kubelet registers the Node again. Otherwise replace the machine."
	case m.Node != nil && len(m.SameProviderID) == 0 && differentInstances(instance, m.Node.Node.ProviderID):
		f.relate(m.Node.Object)
		f.Summary, f.Field, f.Want, f.Got = "wrong Node", "spec.providerID", m.Node.Node.ProviderID, instance
		f.Message = fmt.Sprintf("Its nodeRef names Node %s, whose providerID is %s, not %s. Deleting this machine would drain another instance's Node.", name, f.Want, f.Got)
		f.Remedy = "Find which instance still runs before deleting either."
	default:
		return
	}
	f.relate(m.Mirror())
	f.Commands = []string{object.Command("describe", o.Ref)}
	r.add(f)
}

// differentInstances compares provider IDs by their last part, as the rest has several spellings.
func differentInstances(a, b string) bool {
	return a != "" && b != "" && !text.Masked(a) && !text.Masked(b) && !strings.EqualFold(path.Base(a), path.Base(b))
}
