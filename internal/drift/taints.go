package drift

import (
	"fmt"
	"slices"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// taintID is what makes a taint unique on an object.
func taintID(t object.Taint) string { return t.Key + ":" + t.Effect }

func findTaint(taints []object.Taint, id string) *object.Taint {
	if i := slices.IndexFunc(taints, func(t object.Taint) bool { return taintID(t) == id }); i >= 0 {
		return &taints[i]
	}
	return nil
}

func taintCell(t *object.Taint) Cell {
	if t == nil {
		return Cell{}
	}
	return Cell{Value: t.Value, Present: true}
}

// taintJudgement follows one taint from the template to the Node.
type taintJudgement struct {
	row KeyRow
	// taint is any level's copy; want is nil when it should be gone.
	taint, want *object.Taint
	unexplained bool
}

func judgeTaints(c *join.Cluster, s *join.Pair, m *join.Machine) []taintJudgement {
	machine := m.Authoritative()
	if !machine.FullyDecoded() {
		return nil
	}
	var template, onNode []object.Taint
	hasTemplate, hasNode := s != nil && s.Authoritative().FullyDecoded(), joined(m) && m.Node.FullyDecoded()
	if hasTemplate {
		template = s.Authoritative().Set.Template.Taints
	}
	if hasNode {
		onNode = m.Node.Node.Taints
	}
	fromMachine := slices.DeleteFunc(slices.Clone(onNode), func(t object.Taint) bool {
		return !recorded(m.Node.Object, object.TaintsFromMachine, taintID(t))
	})
	var judgements []taintJudgement
	for _, t := range slices.Concat(template, machine.Machine.Taints, fromMachine) {
		id := taintID(t)
		if slices.ContainsFunc(judgements, func(j taintJudgement) bool { return j.row.Key == id }) {
			continue
		}
		has, nodeHas := findTaint(machine.Machine.Taints, id), findTaint(onNode, id)
		j := taintJudgement{row: KeyRow{Kind: "taint", Key: id}, taint: &t, want: findTaint(template, id)}
		cells := &j.row.Cells
		cells[AtTemplate], cells[AtMachine], cells[AtNode] = taintCell(j.want), taintCell(has), taintCell(nodeHas)
		if origin := originOf(machine, object.Taints, t.Key); j.want == nil && (!hasTemplate || origin == ownKey) {
			j.want = has
		} else if j.want == nil && has != nil {
			j.unexplained = origin == unknownOrigin
		}
		// Cluster API passes taints on from 4.23, and some only while a Node first joins.
		passedOn := m.Side == object.MAPI || t.Propagation != "OnInitialization" && c.Converter.AtLeast(23)
		cells[AtMachine].Wrong = taintCell(j.want) != taintCell(has)
		cells[AtNode].Wrong = hasNode && passedOn && taintCell(j.want) != taintCell(nodeHas)
		switch {
		case cells[AtMachine].Wrong && (m.Side == object.MAPI || s.Side == object.MAPI), cells[AtNode].Wrong && nodeHas != nil && m.Side == object.MAPI:
			j.row.Verdict = NeverHeal
		case cells[AtMachine].Wrong || cells[AtNode].Wrong:
			j.row.Verdict = WillHeal
		}
		judgements = append(judgements, j)
	}
	return judgements
}

func (r *report) taints(s *join.Pair, m *join.Machine) {
	for _, j := range judgeTaints(r.Cluster, s, m) {
		if j.row.Verdict != MirrorCurrent {
			r.add(taintFinding(s, m, j))
		}
	}
}

func taintFinding(s *join.Pair, m *join.Machine, j taintJudgement) Finding {
	var wrong []*object.Object
	var where []string
	onMachine, onNode := j.row.Cells[AtMachine], j.row.Cells[AtNode]
	got, source := onNode, "its Machine"
	if onMachine.Wrong {
		wrong, got, source = append(wrong, m.Authoritative()), onMachine, "the template"
	}
	if onNode.Wrong {
		wrong = append(wrong, m.Node.Object)
	}
	f := metadataDrift.on(wrong[0], "taint")
	f.Cause = TaintDrift
	f.Fix = Fix{Value: taintCell(j.want).Value, Removes: j.want == nil, ReachesNode: onNode.Wrong}
	f.Field, f.Key, f.Since = "spec.taints", j.taint.Key, lastWrite(append(slices.Clone(wrong), m.Authoritative())...)
	if onMachine.Wrong {
		f.Since = lastWrite(append(slices.Clone(wrong), s.Authoritative())...)
	}
	for _, o := range wrong {
		f.relate(o)
		where = append(where, "the "+o.Noun())
	}
	if got.Present {
		f.Got = object.Taint{Key: j.taint.Key, Value: got.Value, Effect: j.taint.Effect}.String()
	}
	switch {
	case j.want == nil:
		f.Message = fmt.Sprintf("Taint %s is left over in spec.taints of %s; %s does not have it.", f.Got, text.List(where), source)
	case !got.Present:
		f.Want = j.want.String()
		f.Message = fmt.Sprintf("Taint %s is missing from spec.taints of %s; %s has it.", f.Want, text.List(where), source)
	default:
		f.Want = j.want.String()
		f.Message = fmt.Sprintf("Taint %s is in spec.taints of %s; %s has %s.", f.Got, text.List(where), source, f.Want)
	}
	f.Field += "[" + j.row.Key + "]"
	if j.row.Verdict == WillHeal {
		f.Message += " It will heal when its controller next runs."
	} else {
		f.Message += " It never heals: Machine API does not update the taints of existing machines and Nodes."
	}
	f.Remedy, f.Commands = "Repair it from the top down.", []string{object.Command("edit", wrong[0].Ref)}
	if onMachine.Wrong && m.Side == object.CAPI {
		f.Remedy = "Cluster API takes taints only from a Cluster API set. Bring the set and the machine to the same side."
		return f
	}
	for _, o := range wrong {
		// A Node gains a missing taint from its Machine, but keeps an old or removed one.
		if o.Role == object.Node && onMachine.Wrong && !onNode.Present {
			continue
		}
		edit := Edit{Object: o, Path: []string{"spec", "taints"}, Taint: j.taint}
		if j.want != nil {
			edit.Value = object.Taint{Key: j.want.Key, Value: j.want.Value, Effect: j.want.Effect}
		}
		f.Fix.Edits = append(f.Fix.Edits, edit)
	}
	switch {
	case j.unexplained:
		f.Fix.OptIn, f.Remedy = unknownOriginOptIn, "Nothing records who set it. If it is not wanted, repair it with --include-unknown."
	case j.want != nil && onMachine.Wrong && m.Synchronized().True():
		f.Fix.OptIn, f.Fix.StopsSync = "any taint on a mirrored MAPI Machine stops its sync", true
		f.Remedy = "A taint on a mirrored MAPI Machine stops its sync, and so its flip. To add it all the same, repair with --include-taints."
	}
	return f
}
