package drift

import (
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// fault is one place at which a key is not as it should be.
type fault struct {
	*place
	want, got value
	// heals is set when a controller puts the place right once the level above it is.
	heals bool
	// locked is set when admission refuses an edit of the place.
	locked bool
	// unexplained marks a removal of a key whose origin nothing records.
	unexplained bool
}

func verdictOf(faults []fault) Verdict {
	for _, f := range faults {
		if !f.heals {
			return NeverHeal
		}
	}
	return WillHeal
}

// judgement follows one key down a chain.
type judgement struct {
	*chain
	key    string
	faults []fault
	// fromTemplate is the template's value; onMachine and forNode are what the machine should pass on.
	fromTemplate, onMachine, forNode value
}

// judge lists the places at which a key is wrong, from the top down.
func (c *chain) judge(key string) []fault {
	j := judgement{chain: c, key: key, fromTemplate: union(c.template, key)}
	if c.machine == nil {
		j.judgeMirrorTemplate()
		return j.faults
	}
	j.judgeMachine()
	j.judgeMirror()
	j.judgeInfra()
	j.judgeNode()
	return j.faults
}

func (j *judgement) expect(f fault) {
	f.got = f.at(j.key)
	if f.got != f.want && !text.Masked(f.got.text) && !text.Masked(f.want.text) {
		j.faults = append(j.faults, f)
	}
}

func (j *judgement) origin(p *place) origin {
	if isRole(j.key) && !at(p.raw, j.key).present {
		return max(originOf(p.object, p.in, object.MAPIRoleLabel), originOf(p.object, p.in, object.MAPITypeLabel))
	}
	return originOf(p.object, p.in, j.key)
}

// leftOver decides whether a key that a place has and its source lacks is drift, going by the
// places that are asked. A mirror's record counts too, since sync hides who set a key on the other side.
func (j *judgement) leftOver(asked ...[]place) (stale, unexplained bool) {
	found := unknownOrigin
	for _, places := range asked {
		for i := range places {
			if places[i].at(j.key).present {
				found = max(found, j.origin(&places[i]))
			}
		}
	}
	if found == unknownOrigin {
		return !platformKey(j.key), true
	}
	return found == inherited, false
}

func (j *judgement) judgeMachine() {
	for i := range j.machine {
		p := &j.machine[i]
		f := fault{place: p, want: p.at(j.key)}
		switch wanted, required := j.wantedOnMachine(i); {
		case j.template == nil:
		case required:
			f.want, f.heals = wanted, j.propagating && j.side == object.CAPI
		case !f.want.present:
		case j.fromTemplate.present && j.machineMerged:
			f.want = j.fromTemplate
		default:
			if stale, unexplained := j.leftOver(j.machine, j.ownMirrorKeys()); stale {
				f.want, f.unexplained = value{}, unexplained
				f.heals = j.propagating && j.side == object.CAPI && onlyAppliedBySet(p, j.key)
			}
		}
		j.expect(f)
		if f.want.present {
			j.onMachine = f.want
		}
		if p.forNode() || j.side == object.CAPI {
			j.forNode = f.want
		}
	}
}

// ownMirrorKeys is the mirror, if a person set the key there while it was in charge.
func (j *judgement) ownMirrorKeys() []place {
	for i := range j.mirror {
		if j.mirror[i].at(j.key).present && j.origin(&j.mirror[i]) == ownKey {
			return j.mirror
		}
	}
	return nil
}

// wantedOnMachine is what the template asks of one of the machine's maps.
func (j *judgement) wantedOnMachine(i int) (wanted value, required bool) {
	if j.side == object.CAPI || !j.fromTemplate.present {
		return j.fromTemplate, j.fromTemplate.present
	}
	if onlyInCAPI(j.key) && len(j.template) == 1 {
		return value{}, false
	}
	last := len(j.template) - 1
	wanted, twice := j.template[min(i, last)].at(j.key), j.template[min(1-i, last)].at(j.key).present
	has, otherHas := j.machine[i].at(j.key).present, j.machine[1-i].at(j.key).present
	switch {
	case (j.templateMerged || j.machineMerged) && isRole(j.key):
		// A flip forgets which role is the Machine's own, so either map will do.
		return j.fromTemplate, j.machine[i].forNode() && (has || !otherHas) || has && j.fromTemplate.text == ""
	case j.templateMerged && twice && otherHas && !has:
		// The flip copied the key between the template's maps; an older machine has just the original.
		return value{}, false
	default:
		return wanted, wanted.present
	}
}

// onlyAppliedBySet reports whether Cluster API alone owns the key, and so removes it by itself.
func onlyAppliedBySet(p *place, key string) bool {
	applied := false
	for _, m := range p.object.Managers {
		if m.Owns(p.in, key) {
			if applied = m.Name == "capi-machineset" || m.Name == "capi-machineset-metadata"; !applied {
				return false
			}
		}
	}
	return applied
}

// removedAbove reports whether the machine itself is about to lose the key.
func (j *judgement) removedAbove() (removed, unexplained bool) {
	for _, f := range j.faults {
		if f.level == AtMachine && !f.want.present {
			return true, f.unexplained
		}
	}
	return false, false
}

// judgeCopy checks a CAPI mirror or an infra machine. Both gain keys from above, and keep the ones
// that are removed there.
func (j *judgement) judgeCopy(places []place, want value, follows bool) {
	f := fault{place: &places[0], want: want, heals: true, locked: places[0].level == AtMirror && guarded(j.key)}
	if !want.present {
		stale, unexplained := j.leftOver(places)
		if removed, above := j.removedAbove(); removed && j.origin(f.place) != ownKey {
			stale, unexplained = true, above
		}
		if !stale {
			return
		}
		f.unexplained, f.heals = unexplained, j.propagating && onlyAppliedBySet(f.place, j.key)
	} else if f.heals = follows; !follows && j.side == object.MAPI {
		return // The failed sync is the cause, and has its own finding.
	}
	j.expect(f)
}

func (j *judgement) judgeMirror() {
	switch {
	case j.mirror == nil:
	case j.side == object.MAPI:
		j.judgeCopy(j.mirror, j.wantedInCAPI(), j.syncing)
	case j.syncing:
		j.judgeMAPIMirror(j.onMachine, true)
	}
}

// wantedInCAPI is what the CAPI objects of a MAPI machine should hold. A CAPI set adds keys there
// that Machine API cannot carry.
func (j *judgement) wantedInCAPI() value {
	if j.onMachine.present {
		return j.onMachine
	}
	return j.fromTemplate
}

// judgeMAPIMirror checks both maps of a MAPI mirror, which only the sync controller may write.
func (j *judgement) judgeMAPIMirror(want value, removalHeals bool) {
	if onlyInCAPI(j.key) {
		return
	}
	for i := range j.mirror {
		p := &j.mirror[i]
		// Of several roles, the Machine's own labels get one at random.
		if want.present && !p.forNode() && isRole(j.key) {
			continue
		}
		if has := p.at(j.key).present; has || !union(j.mirror, j.key).present {
			j.expect(fault{place: p, want: want, heals: want.present || removalHeals, locked: true})
		}
	}
}

func (j *judgement) judgeMirrorTemplate() {
	switch {
	case j.mirror == nil || !j.syncing:
	case j.side == object.MAPI:
		j.expect(fault{place: &j.mirror[0], want: j.fromTemplate, heals: true, locked: true})
	default:
		// Sync merges the labels of a MAPI template, and replaces its annotations.
		j.judgeMAPIMirror(j.fromTemplate, j.in == object.Annotations)
	}
}

func (j *judgement) judgeInfra() {
	switch {
	case j.infra == nil || at(j.infraTemplate, j.key).present:
	case j.side == object.MAPI:
		j.judgeCopy(j.infra, j.wantedInCAPI(), j.syncing)
	case j.fromTemplate.present:
		j.judgeCopy(j.infra, j.fromTemplate, j.propagating)
	case !j.onMachine.present:
		// A CAPI Machine's own keys do not reach the infra machine, so only strangers count.
		j.judgeCopy(j.infra, value{}, false)
	}
}

func (j *judgement) judgeNode() {
	if j.node == nil {
		return
	}
	f := fault{place: &j.node[0], want: j.forNode, heals: true}
	passedOn := j.side == object.MAPI || j.passesAll || upstreamPassesOn(j.in, j.key)
	switch removed, unexplained := j.removedAbove(); {
	case f.want.present && !passedOn:
		return
	case f.want.present:
	case !f.at(j.key).present:
		return
	case j.leftOnNode(j.key):
		f.heals = j.side == object.CAPI && recorded(f.object, j.record(), j.key)
	case removed && j.origin(f.place) == unknownOrigin && !platformKey(j.key) && f.at(j.key) == union(j.machine, j.key):
		f.heals, f.unexplained = false, unexplained
	default:
		return
	}
	j.expect(f)
}

func (c *chain) record() string {
	if c.in == object.Labels {
		return object.LabelsFromMachine
	}
	return object.AnnotationsFromMachine
}

// leftOnNode reports whether something records that a Node has the key from its Machine.
func (c *chain) leftOnNode(key string) bool {
	node := c.node[0].object
	if c.side == object.MAPI && onlyInCAPI(key) {
		return false // A flip back leaves these behind by design.
	}
	switch originOf(node, c.in, key) {
	case ownKey:
		return false
	case inherited:
		return true
	default:
		return recorded(node, c.record(), key)
	}
}
