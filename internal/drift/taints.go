package drift

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

// taintID is what makes a taint unique on an object.
func taintID(t object.Taint) string { return t.Key + ":" + t.Effect }

func findTaint(taints []object.Taint, id string) *object.Taint {
	i := slices.IndexFunc(taints, func(t object.Taint) bool { return taintID(t) == id })
	if i < 0 {
		return nil
	}
	return &taints[i]
}

func taintCell(t *object.Taint) Cell {
	if t == nil {
		return Cell{}
	}
	return Cell{Value: t.Value, Present: true}
}

// taintCheck follows one taint from the template to the Node.
type taintCheck struct {
	// taint is any level's copy.
	taint object.Taint
	// These are nil where the taint is absent, or should be.
	inTemplate, onMachine, onNode, want *object.Taint

	machineWrong, nodeWrong bool
	unknownOrigin           bool
	verdict                 Verdict
}

// checkTaints follows every taint that the template or the Machine has, or that the Node is on record
// as having from its Machine. The set can be nil.
func checkTaints(c *join.Cluster, set *join.Pair, m *join.Machine) []taintCheck {
	machine := m.Authoritative()
	if !machine.FullyDecoded() {
		return nil
	}
	hasTemplate := set != nil && set.Authoritative().FullyDecoded()
	hasNode := nodeLinked(m) && m.Node.FullyDecoded()
	var inTemplate, onNode []object.Taint
	if hasTemplate {
		inTemplate = set.Authoritative().Set.Template.Taints
	}
	if hasNode {
		onNode = m.Node.Node.Taints
	}
	inherited := slices.DeleteFunc(slices.Clone(onNode), func(t object.Taint) bool {
		return !predict.FromMachine(m.Node.Object, object.TaintsFromMachine, taintID(t))
	})

	var checks []taintCheck
	for _, taint := range slices.Concat(inTemplate, machine.Machine.Taints, inherited) {
		id := taintID(taint)
		if slices.ContainsFunc(checks, func(t taintCheck) bool { return taintID(t.taint) == id }) {
			continue
		}
		t := taintCheck{
			taint:      taint,
			inTemplate: findTaint(inTemplate, id),
			onMachine:  findTaint(machine.Machine.Taints, id),
			onNode:     findTaint(onNode, id),
		}
		t.want = t.inTemplate
		if t.inTemplate == nil && t.onMachine != nil {
			origin := originOf(machine, object.Taints, taint.Key)
			if !hasTemplate || origin == originLocal {
				t.want = t.onMachine
			} else {
				t.unknownOrigin = origin == originUnknown
			}
		}
		reachesNode := hasNode && (m.Side == object.MAPI || predict.CAPIPassesTaint(c, taint))
		t.machineWrong = taintCell(t.want) != taintCell(t.onMachine)
		t.nodeWrong = reachesNode && taintCell(t.want) != taintCell(t.onNode)
		t.verdict = t.outlook(set, m)
		checks = append(checks, t)
	}
	return checks
}

func (t *taintCheck) outlook(set *join.Pair, m *join.Machine) Verdict {
	// Machine API copies a template's taints once, and only ever adds taints to a Node.
	machineStays := t.machineWrong && (m.Side == object.MAPI || set.Side == object.MAPI)
	nodeStays := t.nodeWrong && t.onNode != nil && m.Side == object.MAPI
	switch {
	case t.unknownOrigin:
		return UnknownOrigin
	case machineStays || nodeStays:
		return NeverHeal
	case t.machineWrong || t.nodeWrong:
		return WillHeal
	default:
		return Consistent
	}
}

func (t *taintCheck) row() KeyRow {
	row := KeyRow{Kind: "taint", Key: taintID(t.taint), Verdict: t.verdict}
	row.Cells[AtTemplate] = taintCell(t.inTemplate)
	row.Cells[AtMachine] = taintCell(t.onMachine)
	row.Cells[AtNode] = taintCell(t.onNode)
	row.Cells[AtMachine].Wrong = t.machineWrong && !t.unknownOrigin
	row.Cells[AtNode].Wrong = t.nodeWrong && !t.unknownOrigin
	return row
}

func (r *report) taints(set *join.Pair, m *join.Machine) {
	for _, t := range checkTaints(r.Cluster, set, m) {
		if t.verdict != Consistent {
			r.add(t.finding(r.Cluster, set, m))
		}
	}
	if !m.MirrorCurrent() {
		return
	}
	for _, taint := range predict.StaleMirrorTaints(set, m) {
		r.add(staleTaintFinding(m, taint))
	}
}

// StaleMirrorTaint is the cause of a metadata-drift finding about a taint that only a CAPI mirror has.
const StaleMirrorTaint Cause = "stale-mirror-taint"

func staleTaintFinding(m *join.Machine, taint object.Taint) Finding {
	f := metadataDrift.on(m.CAPI, "taints differ")
	f.Cause = StaleMirrorTaint
	f.Key = taint.Key
	f.at("spec.taints["+taintID(taint)+"]", "", taint.String())
	f.Since = lastWrite(m.MAPI, m.CAPI)
	f.Message = fmt.Sprintf("A flip of %s would put the taint %s on its Node: it is left over on the CAPI mirror, and sync does not remove it.", m.Name, taint)
	f.keyDiffers(keyValue{}, keyValue{}, false)
	f.detail = taint.String()
	f.advise(predict.StaleTaintRemedy, object.Command("get", m.CAPI.Ref, "-o", "yaml"))
	return f
}

func (t *taintCheck) finding(c *join.Cluster, set *join.Pair, m *join.Machine) Finding {
	var wrong []*object.Object
	got := t.onNode
	source := m.Authoritative()
	if t.machineWrong {
		wrong = append(wrong, m.Authoritative())
		got = t.onMachine
		source = set.Authoritative()
	}
	if t.nodeWrong {
		wrong = append(wrong, m.Node.Object)
	}
	f := metadataDrift.on(wrong[0], "taints differ")
	f.Cause = TaintDrift
	f.Key = t.taint.Key
	f.relate(wrong...)
	f.at("spec.taints["+taintID(t.taint)+"]", spellTaint(t.want), spellTaint(got))
	f.Since = lastWrite(append(slices.Clone(wrong), source)...)
	f.Message = t.describe(wrong, got)
	f.keyDiffers(keyValue{present: t.want != nil}, keyValue{}, t.unknownOrigin)
	f.detail = cmp.Or(spellTaint(t.want), spellTaint(got))
	f.because(string(t.verdict))
	f.commands = []string{object.Command("edit", wrong[0].Ref)}
	if t.unknownOrigin {
		f.Severity = Info
	}
	if t.machineWrong && m.Side == object.CAPI {
		f.Remedy = "Cluster API takes taints only from a Cluster API set. Bring the set and the machine to the same side."
		return f
	}

	f.Fix = t.fix(wrong)
	stopsSync := !c.Evidence.ConvertsTaints
	f.movesTaints = stopsSync && t.want == nil && t.machineWrong && t.onNode != nil && !t.unknownOrigin && m.Synchronized().False()
	switch {
	case f.movesTaints:
		f.Remedy = "To keep the Node tainted, repair with --move-taints. A plain repair removes the taint from the Node too, which lets any pod onto it."
	case t.unknownOrigin:
		f.Fix.OptIn = unknownOriginOptIn
		f.Remedy = unknownOriginRemedy
	case stopsSync && t.want != nil && t.machineWrong && m.Synchronized().True():
		f.Fix.OptIn = "any taint on a mirrored MAPI Machine stops its sync"
		f.Fix.StopsSync = true
		f.Remedy = "A taint on a mirrored MAPI Machine stops its sync, and so its flip. To add it all the same, repair with --include-taints."
	case t.want != nil:
		f.Remedy = fmt.Sprintf("Repair sets the taint %s.", t.want)
		f.sharedRemedy = "Repair sets each taint on the Machines and their Nodes."
	case t.machineWrong && t.nodeWrong:
		f.Remedy = "To keep the Node tainted, remove the taint from the Machine only. Repair removes it from both, which lets any pod onto the Node."
	default:
		f.Remedy = "Repair removes the taint."
	}
	return f
}

func spellTaint(t *object.Taint) string {
	if t == nil {
		return ""
	}
	return t.String()
}

func (t *taintCheck) describe(wrong []*object.Object, got *object.Taint) string {
	var holders []string
	for _, o := range wrong {
		holders = append(holders, "the "+o.Noun())
	}
	where := "spec.taints of " + text.List(holders)
	source := "its Machine"
	if t.machineWrong {
		source = "the template"
	}
	outlook := willHeal
	if t.verdict == NeverHeal {
		outlook = "This never heals: Machine API does not update the taints of existing machines and Nodes."
	}
	switch {
	case t.unknownOrigin:
		return fmt.Sprintf("Taint %s is in %s; %s does not have it, and nothing records who set it.", got, where, source)
	case t.want == nil:
		return fmt.Sprintf("Taint %s is left over in %s; %s does not have it. %s", got, where, source, outlook)
	case got == nil:
		return fmt.Sprintf("Taint %s is missing from %s; %s has it. %s", t.want, where, source, outlook)
	default:
		return fmt.Sprintf("Taint %s is in %s; %s has %s. %s", got, where, source, t.want, outlook)
	}
}

func (t *taintCheck) fix(wrong []*object.Object) Fix {
	fix := Fix{Value: taintCell(t.want).Value, Removes: t.want == nil, ReachesNode: t.nodeWrong}
	for _, o := range wrong {
		// A Node gains a missing taint from its Machine, but keeps an old or removed one.
		if o.Role == object.Node && t.machineWrong && t.onNode == nil {
			continue
		}
		edit := Edit{Object: o, Path: []string{"spec", "taints"}, Taint: new(t.taint)}
		if t.want != nil {
			edit.Value = object.Taint{Key: t.want.Key, Value: t.want.Value, Effect: t.want.Effect}
		}
		fix.Edits = append(fix.Edits, edit)
	}
	return fix
}
