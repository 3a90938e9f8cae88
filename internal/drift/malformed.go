package drift

import (
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
)

var malformedObject = register(Rule{
	Name: "malformed-object", Family: LifecycleFamily, Severity: Error,
	Fires: "A field has the wrong type, so no other rule checks the object.",
	Quiet: "Unknown fields.",
	many:  "%s are malformed",
})

// wellFormed reports the wrongly typed fields of a pair, and returns whether it has none.
func (r *report) wellFormed(p *join.Pair) bool {
	for _, o := range [...]*object.Object{p.Authoritative(), p.Mirror(), p.Infra} {
		if o != nil && o.Malformed != "" {
			r.malformed(o, o.Malformed)
		}
	}
	if p.MAPI.FullyDecoded() {
		r.guard(p.MAPI, func() { r.providerSpecTypes(p) })
	}
	return !slices.ContainsFunc(r.findings, func(f *Finding) bool { return f.Rule == malformedObject.Name })
}

func (r *report) providerSpecTypes(p *join.Pair) {
	if issue, malformed := r.Converter.Malformed(p.Source(object.MAPI)); malformed {
		_, field := predict.Locate(p, object.MAPI, issue.Field)
		r.malformed(p.MAPI, field+": "+issue.Detail)
	}
}

// malformed reports a problem as object.DescribeTypeError words it.
func (r *report) malformed(o *object.Object, problem string) {
	f := malformedObject.on(o, "malformed object")
	field, detail, _ := strings.Cut(problem, ": ")
	want, got, _ := strings.Cut(strings.TrimPrefix(detail, "want "), ", got ")
	f.at(field, want, got)
	f.because(problem)
	f.Message = fmt.Sprintf("%s was not checked, because it has a field of the wrong type at %s.", o.Ref, problem)
	f.advise("Correct the field.", object.Command("edit", o.Ref))
	if o.Manifest {
		f.advise("Correct the field in the file.")
	}
	r.add(f)
}
