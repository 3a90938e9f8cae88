package drift

import (
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/object"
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

func (k *keyCheck) originIn(m *metadataMap) keyOrigin {
	if isRole(k.key) && !lookup(m.raw, k.key).present {
		return max(originOf(m.object, m.in, object.MAPIRoleLabel), originOf(m.object, m.in, object.MAPITypeLabel))
	}
	return originOf(m.object, m.in, k.key)
}

// originOfExtra says where a key comes from that the maps have and their source lacks.
func (k *keyCheck) originOfExtra(levels ...[]metadataMap) keyOrigin {
	origin := originUnknown
	var value string
	for _, maps := range levels {
		for i := range maps {
			if v := maps[i].get(k.key); v.present {
				origin = max(origin, k.originIn(&maps[i]))
				value = v.text
			}
		}
	}
	switch {
	case origin != originUnknown:
		return origin
	case k.lingersInMirrorTemplate(value):
		return originInherited
	case platformKey(k.key) || k.setByTool(value):
		return originLocal
	default:
		return originUnknown
	}
}

// lingersInMirrorTemplate reports whether the set's mirror shows that the template once had the key.
func (k *keyCheck) lingersInMirrorTemplate(value string) bool {
	if k.set == nil || k.fromTemplate.present {
		return false
	}
	return mergedValue(mapsOf(k.set.Mirror(), AtMirror, k.in), k.key) == keyValue{value, true}
}

// setByTool recognises keys that no template supplies. A backup or fleet tool marks the set as well as
// its machines, and a provider notes the instance's ID.
func (k *keyCheck) setByTool(value string) bool {
	onSet := k.set != nil && lookup(mapIn(k.set.Shown().Metadata, k.in), k.key).present
	return onSet || value != "" && strings.HasSuffix(k.subject.ProviderID(), "/"+value)
}

func (k *keyCheck) checkMachine() {
	followsSet := k.setPropagates && k.side == object.CAPI
	for i := range k.machine {
		m := mismatch{metadataMap: &k.machine[i], want: k.machine[i].get(k.key)}
		wanted, required := k.wantedOnMachine(i)
		switch {
		case k.template == nil:
		case required:
			m.want = wanted
			m.heals = followsSet
		case !m.want.present:
		case k.fromTemplate.present && k.machineMerged:
			m.want = k.fromTemplate
		default:
			// The mirror's record counts too, since sync hides who set a key on the other side.
			origin := k.originOfExtra(k.machine, k.mirrorIfLocal())
			if origin != originLocal {
				m.want = keyValue{}
				m.unknownOrigin = origin == originUnknown
				m.heals = followsSet && onlyAppliedBySet(m.metadataMap, k.key)
			}
		}
		k.expect(m)
		if m.want.present {
			k.onMachine = m.want
		}
		if m.forNode() || k.side == object.CAPI {
			k.forNode = m.want
		}
	}
	// A doubt about one of MAPI's two maps must not hide drift in the other.
	if len(k.mismatches) == 2 && k.mismatches[0].unknownOrigin != k.mismatches[1].unknownOrigin {
		k.mismatches = slices.DeleteFunc(k.mismatches, func(m mismatch) bool { return m.unknownOrigin })
	}
}

// mirrorIfLocal is the mirror, if someone set the key there while it was authoritative.
func (k *keyCheck) mirrorIfLocal() []metadataMap {
	for i := range k.mirror {
		if k.mirror[i].get(k.key).present && k.originIn(&k.mirror[i]) == originLocal {
			return k.mirror
		}
	}
	return nil
}

// wantedOnMachine is what the template asks of one of the machine's maps.
func (k *keyCheck) wantedOnMachine(i int) (wanted keyValue, required bool) {
	if k.side == object.CAPI || !k.fromTemplate.present {
		return k.fromTemplate, k.fromTemplate.present
	}
	if onlyInCAPI(k.key) && len(k.template) == 1 {
		return keyValue{}, false
	}
	last := len(k.template) - 1
	wanted = k.template[min(i, last)].get(k.key)
	inOtherTemplateMap := k.template[min(1-i, last)].get(k.key).present
	inThisMap := k.machine[i].get(k.key).present
	inOtherMap := k.machine[1-i].get(k.key).present
	switch {
	case (k.templateMerged || k.machineMerged) && isRole(k.key):
		// A flip forgets which role is the Machine's own, so either map will do.
		neededForNode := k.machine[i].forNode() && (inThisMap || !inOtherMap)
		return k.fromTemplate, neededForNode || inThisMap && k.fromTemplate.text == ""
	case k.templateMerged && inOtherTemplateMap && inOtherMap && !inThisMap:
		// The flip copied the key between the template's maps; an older machine has just the original.
		return keyValue{}, false
	default:
		return wanted, wanted.present
	}
}

// onlyAppliedBySet reports whether Cluster API alone owns the key, and so removes it by itself.
func onlyAppliedBySet(m *metadataMap, key string) bool {
	applied := false
	for _, manager := range m.object.Managers {
		if !manager.Owns(m.in, key) {
			continue
		}
		if manager.Name != "capi-machineset" && manager.Name != "capi-machineset-metadata" {
			return false
		}
		applied = true
	}
	return applied
}

// extraOnMachine is the mismatch by which the machine itself should lose the key, or nil.
func (k *keyCheck) extraOnMachine() *mismatch {
	for i := range k.mismatches {
		if m := &k.mismatches[i]; m.level == AtMachine && !m.want.present {
			return m
		}
	}
	return nil
}

// checkCopy checks a CAPI mirror or an infra machine. Both gain keys from above, and keep the ones
// that are removed there.
func (k *keyCheck) checkCopy(maps []metadataMap, want keyValue, follows bool) {
	m := mismatch{metadataMap: &maps[0], want: want, heals: follows}
	m.locked = m.level == AtMirror && predict.GuardedOnCAPIMirror(k.cluster, k.in, k.key)
	switch {
	case want.present && !follows && k.side == object.MAPI:
		return // The failed sync is the cause, and has its own finding.
	case want.present:
	case !m.get(k.key).present:
		return
	default:
		origin := k.originOfExtra(maps)
		above := k.extraOnMachine()
		switch {
		case above != nil && k.originIn(m.metadataMap) != originLocal:
			m.unknownOrigin = above.unknownOrigin
		case origin == originLocal:
			return
		default:
			m.unknownOrigin = origin == originUnknown
		}
		m.heals = k.setPropagates && onlyAppliedBySet(m.metadataMap, k.key)
	}
	k.expect(m)
}

func (k *keyCheck) checkMirror() {
	switch {
	case k.mirror == nil:
	case k.side == object.MAPI:
		k.checkCopy(k.mirror, k.wantedInCAPI(), k.syncing)
	case k.syncing:
		k.checkMAPIMirror(k.onMachine, true)
	}
}

// wantedInCAPI is what the CAPI objects of a MAPI machine should hold. A CAPI set adds keys there
// that Machine API cannot carry.
func (k *keyCheck) wantedInCAPI() keyValue {
	if k.onMachine.present {
		return k.onMachine
	}
	return k.fromTemplate
}

// checkMAPIMirror checks both maps of a MAPI mirror, which only the sync controller should write.
func (k *keyCheck) checkMAPIMirror(want keyValue, removalHeals bool) {
	if onlyInCAPI(k.key) {
		return
	}
	inNeitherMap := !mergedValue(k.mirror, k.key).present
	for i := range k.mirror {
		m := &k.mirror[i]
		// Of several roles, the Machine's own labels get one at random.
		if want.present && !m.forNode() && isRole(k.key) {
			continue
		}
		if inNeitherMap || m.get(k.key).present {
			k.expect(mismatch{metadataMap: m, want: want, heals: want.present || removalHeals, locked: true})
		}
	}
}

func (k *keyCheck) checkMirrorTemplate() {
	switch {
	case k.mirror == nil || !k.syncing:
	case k.side == object.MAPI:
		k.expect(mismatch{metadataMap: &k.mirror[0], want: k.fromTemplate, heals: true, locked: true})
	default:
		// Sync merges the labels of a MAPI template, and replaces its annotations.
		k.checkMAPIMirror(k.fromTemplate, k.in == object.Annotations)
	}
}

// fromInfraTemplate reports whether the key goes straight from the infra template to the infra machine.
func (k *keyCheck) fromInfraTemplate() bool {
	return k.set != nil && k.set.Infra != nil && lookup(mapIn(k.set.Infra.Infra.TemplateMetadata, k.in), k.key).present
}

func (k *keyCheck) checkInfra() {
	switch {
	case k.infra == nil || k.fromInfraTemplate():
	case k.side == object.MAPI:
		k.checkCopy(k.infra, k.wantedInCAPI(), k.syncing)
	case k.fromTemplate.present:
		k.checkCopy(k.infra, k.fromTemplate, k.setPropagates)
	case !k.onMachine.present:
		// A CAPI Machine's own keys do not reach the infra machine, so only extra ones count.
		k.checkCopy(k.infra, keyValue{}, false)
	}
}

func (k *keyCheck) checkNode() {
	if k.node == nil {
		return
	}
	m := mismatch{metadataMap: &k.node[0], want: k.forNode, heals: true}
	got := m.get(k.key)
	above := k.extraOnMachine()
	switch {
	case m.want.present && k.side == object.CAPI && !predict.CAPIPassesKey(k.cluster, k.subject, k.in, k.key):
		return
	case m.want.present:
	case !got.present:
		return
	case k.inheritedByNode(k.key):
		m.heals = k.side == object.CAPI && predict.FromMachine(m.object, nodeRecord(k.in), k.key)
	case above != nil && k.copiedFromMachine(m.metadataMap):
		m.heals = false
		m.unknownOrigin = above.unknownOrigin
	default:
		return
	}
	k.expect(m)
}

// copiedFromMachine reports whether a Node's key has no recorded writer, and the value that its Machine supplies.
func (k *keyCheck) copiedFromMachine(node *metadataMap) bool {
	supplied := k.machine[len(k.machine)-1].get(k.key)
	return k.originIn(node) == originUnknown && !platformKey(k.key) && node.get(k.key) == supplied
}

// inheritedByNode reports whether something records that the Node has the key from its Machine.
func (p *propagationPath) inheritedByNode(key string) bool {
	if p.side == object.MAPI && onlyInCAPI(key) {
		return false // A flip back leaves these behind by design.
	}
	node := p.node[0].object
	origin := originOf(node, p.in, key)
	return origin == originInherited || origin == originUnknown && predict.FromMachine(node, nodeRecord(p.in), key)
}
