package drift

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// keyDifference is how a key differs from its source.
type keyDifference uint8

const (
	notReached keyDifference = iota + 1
	leftOver
	unexpected
)

// keyVerbs word it as the middle of a title, for one key and for several.
var keyVerbs = [...]struct{ one, several string }{
	notReached: {"has not reached", "have not reached"},
	leftOver:   {"is left over on", "are left over on"},
	unexpected: {"is of unknown origin on", "are of unknown origin on"},
}

// keyDiffers records how a finding's key differs, for the title and the cases of its problem.
func (f *Finding) keyDiffers(want, got keyValue, unknownOrigin bool) {
	switch {
	case unknownOrigin:
		f.difference = unexpected
		f.detail = f.Key + "=" + got.field()
	case !want.present:
		f.difference = leftOver
		f.detail = f.Key + "=" + got.field()
	case got.present:
		f.difference = notReached
		f.detail = f.Key + "=" + want.field() + ", not " + got.field()
	default:
		f.difference = notReached
		f.detail = f.Key + "=" + want.field()
	}
	f.many = keyVerbs[f.difference].several
}

// keysTitle reads like "10 labels on 50 sets have not reached 500 machines".
func (p *Problem) keysTitle() string {
	first := p.First()
	keys := p.Keys()
	noun := cmp.Or(map[Cause]string{LabelDrift: "label", TaintDrift: "taint"}[first.Cause], "annotation")
	subject := text.Count(len(keys), noun)
	verb := keyVerbs[first.difference].several
	if len(keys) == 1 {
		subject = "The " + noun + " " + keys[0]
		verb = keyVerbs[first.difference].one
	}
	sets := p.Sets()
	switch {
	case first.Machine == "":
		return fmt.Sprintf("%s %s the copies of %s", subject, verb, p.subjects(p.Findings))
	case len(sets) > 1 && first.difference == notReached:
		return fmt.Sprintf("%s on %d sets %s %s", subject, len(sets), verb, p.subjects(p.Findings))
	case len(sets) > 1:
		return fmt.Sprintf("%s %s %s of %d sets", subject, verb, p.subjects(p.Findings), len(sets))
	default:
		return fmt.Sprintf("%s %s %s", subject, verb, p.subjects(p.Findings))
	}
}

// describeHolders lists the objects on which a key is wrong.
func describeHolders(mismatches []mismatch) string {
	var holders []string
	for _, m := range mismatches {
		if m.level == AtMirror {
			holders = append(holders, "the "+m.object.Role.Side().Short()+" mirror")
		} else {
			holders = append(holders, "the "+m.object.Noun())
		}
	}
	return text.List(slices.Compact(holders))
}

func (p *propagationPath) describe(key, where string, mismatches []mismatch) string {
	top := mismatches[0]
	source := "the template"
	switch {
	case p.machine == nil:
		source = "the authoritative set"
	case top.level != AtMachine && (p.template == nil || top.want != mergedValue(p.template, key)):
		source = "its Machine"
	}

	var clause string
	switch {
	case lacksEvidence(mismatches):
		return text.Sentence(fmt.Sprintf("%s %s is %s on %s; %s does not have it, and nothing records who set it", p.noun(), key, top.got, where, source))
	case !top.want.present:
		clause = fmt.Sprintf("is left over as %s on %s; %s does not have it", top.got, where, source)
	case !top.got.present:
		clause = fmt.Sprintf("is missing from %s; %s has it as %s", where, source, top.want)
	default:
		clause = fmt.Sprintf("is %s on %s; %s has %s", top.got, where, source, top.want)
	}
	message := text.Sentence(p.noun() + " " + key + " " + clause)
	if top.holdsRoleAsValue(key) {
		message += fmt.Sprintf(" Machine API spells a role as %s, which is %s.", object.MAPIRoleLabel, lookup(top.raw, object.MAPIRoleLabel))
	}
	return message + " " + prognosis(mismatches)
}

// holdsRoleAsValue reports whether the key is a role that this map, a MAPI Machine's own labels, spells as two other keys.
func (m *metadataMap) holdsRoleAsValue(key string) bool {
	return m.in == object.Labels && m.object.Role == object.MAPIMachine && isRole(key) && !lookup(m.raw, key).present
}

func prognosis(mismatches []mismatch) string {
	i := slices.IndexFunc(mismatches, func(m mismatch) bool { return !m.heals })
	switch {
	case lacksEvidence(mismatches):
		return "The template does not have these keys, and nothing records who set them."
	case i < 0:
		return willHeal
	case mismatches[i].level == AtMachine && mismatches[i].object.Role == object.MAPIMachine:
		return "This never heals: a template edit does not reach an existing Machine API machine."
	case mismatches[i].want.present:
		return "This never heals: a Machine API set does not update existing machines."
	default:
		return "This never heals: no controller removes it."
	}
}
