package convert

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/platform/mapping"
	"github.com/machinetui/machinetui/internal/text"
)

// Field is one value of a Spec. A MAPI path is relative to providerSpec.value, and a CAPI path to the
// infra machine spec, except for failureDomain and bootstrap.dataSecretName, which are the Machine's.
type Field = mapping.Field

// Spec is a provider's configuration in one side's vocabulary, sorted by path, with nothing that
// differs from instance to instance. It is shared, so it must not be changed.
type Spec struct {
	Side   object.Side
	Fields []Field

	summaries map[Aspect]summary
	// filledIn has the paths that a controller may have set.
	filledIn sets.Set[string]
}

// Spec is the source's provider configuration as that side would hold it, or nil if that is unknown.
// On the source's own side it works for any platform, and keeps what a conversion would lose. For the
// other side it is what converts, errors or not. Equal inputs give the same pointer.
func (c *Converter) Spec(src Source, side object.Side) *Spec {
	if machineSpec(src.Object) == nil || src.Object.CutShort || side != object.MAPI && side != object.CAPI {
		return nil
	}
	p := c.providerOf(src)
	if p.text != "" && p.side != side {
		if !c.supports(p.platform) {
			return nil
		}
		p, _ = c.convertProvider(p)
	}
	if p.text == "" {
		return nil
	}
	// A template and its machines, and so their Specs, are the same if nothing else differs.
	p.Machine = mapping.Machine{Zone: p.Zone, UserData: p.UserData}
	return c.specs.get(p, func() *Spec { return c.flatten(p) })
}

func (c *Converter) flatten(p provider) *Spec {
	leaves, ok := p.platform.Vocabulary(p.side).Fields(&c.env, p.text)
	if !ok {
		return nil
	}
	leaves = append(p.machineFields(), leaves...)
	slices.SortStableFunc(leaves, func(a, b mapping.Leaf) int { return strings.Compare(a.Path, b.Path) })
	leaves = slices.CompactFunc(leaves, func(a, b mapping.Leaf) bool { return a.Path == b.Path })

	spec := &Spec{Side: p.side, summaries: summarize(leaves), filledIn: sets.New[string]()}
	for _, leaf := range leaves {
		spec.Fields = append(spec.Fields, leaf.Field)
		if leaf.FilledIn {
			spec.filledIn.Insert(leaf.Path)
		}
	}
	return spec
}

// machineFields are the provider's settings that Cluster API keeps on the Machine.
func (p provider) machineFields() (leaves []mapping.Leaf) {
	if p.Zone != "" {
		leaves = append(leaves, mapping.Leaf{Field: Field{Path: "failureDomain", Value: p.Zone, Aspect: Zone}})
	}
	if p.UserData != "" {
		// A bootstrap provider makes a Secret for each machine.
		leaves = append(leaves, mapping.Leaf{Field: Field{Path: "bootstrap.dataSecretName", Value: p.UserData, Aspect: UserData}, FilledIn: true})
	}
	return leaves
}

// Difference is one path of two Specs. An empty value means that the field is absent.
type Difference struct {
	Path, Want, Got string
	Aspect          Aspect
	// Expected marks two spellings that mean the same, or a value that is masked.
	Expected bool
}

// Compare lists the real differences between two Specs of one side. There are none with a nil Spec.
func Compare(want, got *Spec) (differences []Difference) {
	if want == got || want == nil || got == nil {
		return nil
	}
	align(want.Fields, got.Fields, func(d Difference) {
		if d.Want != d.Got && !d.Expected {
			differences = append(differences, d)
		}
	})
	return differences
}

// SideBySide lists every field of two Specs: real differences, then expected ones, then equal fields.
// Beside a nil Spec nothing is a real difference.
func SideBySide(want, got *Spec) []Difference {
	var differing, expected, equal []Difference
	align(mapping.Value(want).Fields, mapping.Value(got).Fields, func(d Difference) {
		switch {
		case d.Want == d.Got:
			equal = append(equal, d)
		case d.Expected || want == nil || got == nil:
			d.Expected = true
			expected = append(expected, d)
		default:
			differing = append(differing, d)
		}
	})
	return slices.Concat(differing, expected, equal)
}

// align visits each path of two sorted lists once.
func align(want, got []Field, visit func(Difference)) {
	for len(want) > 0 || len(got) > 0 {
		var w, g Field
		switch {
		case len(got) == 0 || len(want) > 0 && want[0].Path < got[0].Path:
			w = want[0]
			want = want[1:]
		case len(want) == 0 || got[0].Path < want[0].Path:
			g = got[0]
			got = got[1:]
		default:
			w = want[0]
			g = got[0]
			want = want[1:]
			got = got[1:]
		}
		d := Difference{Path: cmp.Or(w.Path, g.Path), Want: w.Value, Got: g.Value, Aspect: cmp.Or(w.Aspect, g.Aspect)}
		if d.Want != d.Got {
			defaultForAbsent := w.Default && g.Value == "" || g.Default && w.Value == ""
			unknowable := unknown(d.Want) || unknown(d.Got) || text.Masked(d.Path)
			d.Expected = defaultForAbsent || unknowable
		}
		visit(d)
	}
}

func unknown(value string) bool { return value == mapping.Unknown || text.Masked(value) }
