package drift

import (
	"slices"

	"github.com/machinetui/machinetui/internal/object"
)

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
