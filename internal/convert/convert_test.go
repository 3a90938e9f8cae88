package convert

import (
	"reflect"
	"testing"

	"github.com/machinetui/machinetui/internal/convert/vectortest"
)

func TestVectors(t *testing.T) {
	cases := vectortest.Cases(t)
	if len(cases) != 114 {
		t.Errorf("found %d vectors, want 114", len(cases))
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			in := load(t, c)
			r := New(in.Cluster).Convert(in.Source)
			c.Check(t, r.To.Flag(), r.Objects, fields(r.Errors), fields(rejections(r.Warnings, false)))

			errors, warnings := New(in.Cluster).Check(in.Source)
			if !reflect.DeepEqual(errors, r.Errors) || !reflect.DeepEqual(warnings, r.Warnings) {
				t.Errorf("Check gives %v and %v, Convert %v and %v", errors, warnings, r.Errors, r.Warnings)
			}
			if assessed := in.assess().Result; !reflect.DeepEqual(assessed, r) {
				t.Errorf("Assess gives %v, Convert %v", assessed, r)
			}
		})
	}
}
