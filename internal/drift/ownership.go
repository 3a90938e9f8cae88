package drift

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	selectorMismatch = register(Rule{
		Name: "selector-mismatch", Family: OwnershipFamily, Severity: Error, Grace: SettleGrace,
		Fires: "A set's selector misses its own template's labels, or one of the Machines that it owns.",
		Quiet: "The cluster-name key that Cluster API adds to a selector.",
		many:  "%s are missed by their own selector",
	})
	selectorOverlap = register(Rule{
		Name: "selector-overlap", Family: OwnershipFamily, Severity: Warning,
		Fires: "A set's selector also matches the machines of another set.",
		Quiet: "Sets that share only some selected labels.",
		many:  "%s select another set's machines",
	})
	ownerlessMachine = register(Rule{
		Name: "ownerless-machine", Family: OwnershipFamily, Severity: Warning, Grace: SettleGrace,
		Fires: "A Machine is labelled as a set's but has no owner. One that never had a set is only `info`.",
		Quiet: "Control plane Machines.",
		many:  "%s have no owner",
	})
	duplicateProviderID = register(Rule{
		Name: "duplicate-provider-id", Family: OwnershipFamily, Severity: Error, Grace: SettleGrace,
		Fires: "Two machines claim one instance.",
		Quiet: "A Machine and its mirror.",
		many:  "%s share their instance with another",
	})
)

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
	if missed := predict.SelectorMisses(s.Authoritative()); len(missed) > 0 {
		r.brokenSelector(g, missed)
		return
	}
	if len(s.Overlaps) > 0 {
		f := selectorOverlap.on(s.Authoritative(), "selects another set's machines")
		f.Field = "spec.selector"
		f.Got = metav1.FormatLabelSelector(&s.Shown().Set.Selector)
		f.Related = s.Overlaps
		var others []string
		for _, ref := range s.Overlaps {
			others = append(others, ref.Name)
		}
		f.Message = fmt.Sprintf("MachineSet %s could adopt another set's machine that lost its owner, and then remove one as surplus: "+
			"its selector (%s) overlaps, and also matches the machines of %s.", s.Name, f.Got, text.List(others))
		f.Remedy = "A selector cannot be changed. Create a set whose selector names itself, move the capacity there, and retire this one."
		f.Want = "a selector that matches only its own machines"
		f.commands = []string{object.Command("get", s.Authoritative().Ref, "-o", "yaml")}
		r.add(f)
	}
	r.surplus(g)
}

func (r *report) brokenSelector(g *join.Group, missed []predict.SelectorMiss) {
	s := g.Set
	f := selectorMismatch.on(s.Authoritative(), "selector misses template")
	f.Cause = TemplateNotSelected
	f.at("spec.selector.matchExpressions", missed[0].Label, missed[0].Selector)
	if _, plain := s.Authoritative().Set.Selector.MatchLabels[missed[0].Key]; plain {
		f.Field = "spec.selector.matchLabels[" + missed[0].Key + "]"
	}
	f.Since = lastWrite(s.Authoritative())
	var keys []string
	for _, miss := range missed {
		keys = append(keys, miss.String())
	}
	f.Message = fmt.Sprintf("MachineSet %s does not count the machines that it now makes, and cannot be scaled or flipped: "+
		"its selector misses its own template's label %s.", s.Name, text.List(keys))
	f.because(text.List(keys))
	if s.Synchronized().False() {
		f.Message += " That is also why Synchronized is False."
	}
	all := slices.Concat(join.Living(g.Machines), join.Living(s.Orphans))
	if replicas := s.Authoritative().Set.Desired(); len(all) > int(replicas) {
		f.Message += fmt.Sprintf(" The set has %s for %s.", text.Count(len(all), "machine"), text.Count(replicas, "replica"))
	}
	if strays := join.Living(s.Orphans); len(strays) > 0 {
		f.Message += fmt.Sprintf(" The surplus machines with no owner are %s.", text.List(names(strays)))
	}
	f.relateMachines(all)
	f.Remedy = "Create a new set with a matching selector by cloning this one, move the workloads, then retire this set and its machines. " +
		"The selector is immutable, and changing the labels to match only builds another machine."
	f.commands = []string{ours("clone", setTarget(s.ID), "NEW-NAME", "--replicas", "+0")}
	r.add(f)
}

// sharedInstance reports on the first of the machines that have one provider ID.
func (r *report) sharedInstance(_ *join.Pair, m *join.Machine) {
	o := m.Shown()
	if len(m.SameProviderID) > 0 && text.Natural(m.Name, m.SameProviderID[0].Name) < 0 {
		f := duplicateProviderID.on(o, "shares its instance")
		f.at("spec.providerID", "an instance of its own", m.ProviderID())
		f.Related = slices.Clone(m.SameProviderID)
		f.Since = lastWrite(o)
		f.Message = fmt.Sprintf("Deleting either machine terminates the instance of both: %s and %s have the duplicate providerID %s.",
			m.Name, m.SameProviderID[0].Name, f.Got)
		f.Remedy = "Find which machine made the instance, and move its workloads off before deleting either."
		f.commands = []string{object.Command("describe", o.Ref)}
		r.add(f)
	}
}

func (r *report) machineOwnership(s *join.Pair, m *join.Machine) {
	r.infraReference(&m.Pair)
	r.nodeReference(m)
	o := m.Shown()
	setRole := o.Role.Side().SetRole()
	switch {
	case !o.FullyDecoded():
	case m.Group.Kind == join.Ownerless && (len(o.Owners) == 0 || o.Owner("Cluster") != ""):
		r.ownerless(m)
	case m.Group.Kind == join.OfSet && s == nil && r.Listed(setRole, ""):
		f := danglingReference.on(o, "set is gone")
		f.Cause = SetGone
		f.many = "%s belong to a set that is gone"
		f.detail = m.Group.Name
		f.at("metadata.ownerReferences", "a set that exists", m.Group.Name)
		f.Message = fmt.Sprintf("The garbage collector will delete Machine %s: its owner, MachineSet %s, does not exist.", m.Name, m.Group.Name)
		f.Remedy = "Move its workloads off, or remove the owner reference to keep it."
		f.commands = []string{object.Command("edit", o.Ref)}
		r.add(f)
	case s != nil:
		r.unselected(s, m)
	}
}

func (r *report) ownerless(m *join.Machine) {
	f := ownerlessMachine.on(m.Shown(), "no owner")
	f.Cause = OwnerLost
	f.relate(m.Mirror())
	f.Field = "metadata.ownerReferences"
	f.Want = m.LabelledSet()
	f.Since = lastWrite(m.Shown())
	f.Message = fmt.Sprintf("Nothing will replace or remove Machine %s: it is labelled as one of %s but has no owner, so that set does not count it.",
		m.Name, f.Want)
	f.sharedMessage = fmt.Sprintf("Nothing will replace or remove these machines: "+
		"they are labelled as those of %s, but that set does not own or count them.", f.Want)
	f.advise("If the machine is surplus, see what its drain would do, then delete it yourself.",
		ours("impact", machineTarget(m.ID)), object.Command("delete", m.Shown().Ref, "--interactive"))
	f.sharedRemedy = "For each that is surplus, see what its drain would do, then delete it yourself."
	if m.LabelledSet() == "" {
		f.Cause = NeverOwned
		f.Severity = Info
		f.Want = "a MachineSet"
		f.commands = nil
		f.Message = fmt.Sprintf("Nothing replaces Machine %s if it fails: it has no owner and belongs to no set.", m.Name)
		f.sharedMessage = "Nothing replaces these machines if they fail: they belong to no set."
		f.Remedy = "Nothing to do, if that is on purpose."
		f.sharedRemedy = f.Remedy
	}
	r.add(f)
}

// unselected reports a machine that its own set's selector misses.
func (r *report) unselected(s *join.Pair, m *join.Machine) {
	set := s.Authoritative()
	o := m.On(s.Side)
	if !set.FullyDecoded() || !o.FullyDecoded() || len(predict.SelectorMisses(set)) > 0 {
		return
	}
	sameKey := func(a, b predict.SelectorMiss) bool { return a.Key == b.Key }
	for _, miss := range slices.CompactFunc(predict.SelectorMissesOn(set, o.Labels), sameKey) {
		f := selectorMismatch.on(m.Shown(), "not counted by its set")
		f.Cause = MachineNotSelected
		f.relate(o, set)
		f.at("metadata.labels["+miss.Key+"]", miss.Selector, miss.Label)
		f.Key = miss.Key
		f.Since = lastWrite(o, set)
		f.Message = fmt.Sprintf("MachineSet %s does not count its Machine %s, and builds another: its selector misses the label %s.", s.Name, m.Name, miss)
		f.many = "%s are missed by their set's selector"
		f.detail = miss.Key
		f.Remedy = "Restore the label. The set then removes a machine if it has too many."
		f.commands = []string{object.Command("edit", m.Shown().Ref)}
		r.add(f)
	}
}
