package drift

import (
	"slices"

	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

// mismatch is one map in which a key is not as it should be.
type mismatch struct {
	*metadataMap
	want, got keyValue
	// heals is set when a controller corrects the map once the level above it is right.
	heals bool
	// locked is set when an edit of the map is refused or undone.
	locked bool
	// unknownOrigin marks an extra key of which nothing records who set it.
	unknownOrigin bool
}

func verdictOf(mismatches []mismatch) Verdict {
	if slices.ContainsFunc(mismatches, func(m mismatch) bool { return !m.heals }) {
		return NeverHeal
	}
	return WillHeal
}

// lacksEvidence reports whether the mismatches are only an extra key that may well belong where it is.
// A Machine passes such a key on like any other, so its copies below are no evidence.
func lacksEvidence(mismatches []mismatch) bool {
	if mismatches[0].level == AtMachine {
		return mismatches[0].unknownOrigin
	}
	return !slices.ContainsFunc(mismatches, func(m mismatch) bool { return !m.unknownOrigin })
}

// keyCheck follows one key down a path.
type keyCheck struct {
	*propagationPath
	key        string
	mismatches []mismatch
	// fromTemplate is the template's value; onMachine and forNode are what the machine should pass on.
	fromTemplate, onMachine, forNode keyValue
}

// findMismatches lists the maps in which a key is wrong, from the top down.
func (p *propagationPath) findMismatches(key string) []mismatch {
	k := keyCheck{propagationPath: p, key: key, fromTemplate: mergedValue(p.template, key)}
	if p.machine == nil {
		k.checkMirrorTemplate()
		return k.mismatches
	}
	k.checkMachine()
	k.checkMirror()
	k.checkInfra()
	k.checkNode()
	return k.mismatches
}

// expect records m unless its map has the wanted value, or a value is masked.
func (k *keyCheck) expect(m mismatch) {
	m.got = m.get(k.key)
	if m.got == m.want || text.Masked(m.got.text) || text.Masked(m.want.text) {
		return
	}
	if m.level == AtNode && m.want.present && predict.ValueHidden(m.object, k.in, k.key) {
		return
	}
	k.mismatches = append(k.mismatches, m)
}
