package drift

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/object"
)

// fix edits the topmost wrong map, and each one below that will not follow by itself.
func (p *propagationPath) fix(key string, mismatches []mismatch) Fix {
	top := mismatches[0]
	fix := Fix{Value: top.want.text, Removes: !top.want.present}
	for _, m := range mismatches {
		belowMachine := top.level == AtMachine && m.level != AtMachine
		// A removal is not passed on reliably, and a CAPI Machine passes nothing to its infra machine.
		passedOn := m.locked || m.want.present && (m.level != AtInfra || p.side == object.MAPI)
		switch {
		case belowMachine && m.heals && passedOn:
		case m.locked:
			fix.Partial = true
		default:
			fix.Edits = append(fix.Edits, p.edits(key, m)...)
		}
		if m.unknownOrigin {
			fix.OptIn = unknownOriginOptIn
		}
		if m.level == AtNode {
			fix.ReachesNode = true
		}
	}
	return fix
}

func (p *propagationPath) edits(key string, m mismatch) []Edit {
	edit := func(key string, v keyValue) Edit {
		e := Edit{Object: m.object, Path: slices.Concat(m.fieldPath(), []string{key})}
		if v.present {
			e.Value = v.text
		}
		return e
	}
	literalInTemplate := len(p.template) == 2 && lookup(p.template[0].raw, key).present
	if m.level != AtMachine || !m.holdsRoleAsValue(key) || literalInTemplate {
		return []Edit{edit(key, m.want)}
	}
	labels := p.template[0].raw
	if len(p.template) == 1 {
		own, _ := convert.MetadataToMAPI(object.Metadata{Labels: labels})
		labels = own.Labels
	}
	var edits []Edit
	for _, key := range []string{object.MAPIRoleLabel, object.MAPITypeLabel} {
		if want := lookup(labels, key); want != lookup(m.raw, key) {
			edits = append(edits, edit(key, want))
		}
	}
	return edits
}

// patchCommands spells edits of labels and annotations as one oc patch for each object.
func patchCommands(edits []Edit) []string {
	var commands []string
	patch := map[string]any{}
	for i, e := range edits {
		_ = unstructured.SetNestedField(patch, e.Value, e.Path...) // The patch holds nothing but maps on the way.
		if i == len(edits)-1 || edits[i+1].Object != e.Object {
			data, _ := json.Marshal(patch) // Maps of strings always marshal.
			commands = append(commands, object.PatchCommand(e.Object.Ref, string(data)))
			clear(patch)
		}
	}
	return commands
}
func (p *propagationPath) commandsForAll(key string, mismatches []mismatch) []string {
	var edits []Edit
	for _, m := range mismatches {
		edits = append(edits, p.edits(key, m)...)
	}
	return patchCommands(edits)
}

// copyToTemplate gives a set's template what its deployment's has. A key that only the set has is of unknown origin.
func (p *propagationPath) copyToTemplate(key string, want keyValue) Fix {
	template := &p.template[0]
	edit := Edit{Object: template.object, Path: append(template.fieldPath(), key)}
	if !want.present {
		return Fix{Edits: []Edit{edit}, Removes: true, OptIn: unknownOriginOptIn}
	}
	edit.Value = want.text
	return Fix{Edits: []Edit{edit}, Value: want.text}
}
