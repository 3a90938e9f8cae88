package drift

import (
	"cmp"
	"fmt"

	"github.com/machinetui/machinetui/internal/text"
)

// How a key differs from its source, as the middle of a title. The second form is for several keys.
var (
	notReached = [2]string{"has not reached", "have not reached"}
	leftOver   = [2]string{"is left over on", "are left over on"}
	unexpected = [2]string{"of unknown origin is on", "of unknown origin are on"}
)

// keyDiffers records how a finding's key differs, for the title and the cases of its problem.
func (f *Finding) keyDiffers(want, got keyValue, unknownOrigin bool) {
	switch {
	case unknownOrigin:
		f.keyVerb = unexpected
		f.detail = f.Key + "=" + got.field()
	case !want.present:
		f.keyVerb = leftOver
		f.detail = f.Key + "=" + got.field()
	case got.present:
		f.keyVerb = notReached
		f.detail = f.Key + "=" + want.field() + ", not " + got.field()
	default:
		f.keyVerb = notReached
		f.detail = f.Key + "=" + want.field()
	}
	f.many = f.keyVerb[1]
}

// keysTitle reads like "10 labels on 50 sets have not reached 500 machines".
func (p *Problem) keysTitle() string {
	first := p.First()
	keys := len(p.Keys())
	noun := cmp.Or(map[Cause]string{LabelDrift: "label", TaintDrift: "taint"}[first.Cause], "annotation")
	subject := text.Count(keys, noun)
	verb := first.keyVerb[min(keys, 2)-1]
	sets := p.Sets()
	switch {
	case first.Machine == "":
		return fmt.Sprintf("%s %s the copies of %s", subject, verb, p.subjects(p.Findings))
	case len(sets) > 1 && first.keyVerb == notReached:
		return fmt.Sprintf("%s on %d sets %s %s", subject, len(sets), verb, p.subjects(p.Findings))
	case len(sets) > 1:
		return fmt.Sprintf("%s %s %s of %d sets", subject, verb, p.subjects(p.Findings), len(sets))
	default:
		return fmt.Sprintf("%s %s %s", subject, verb, p.subjects(p.Findings))
	}
}
