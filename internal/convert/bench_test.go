package convert

import (
	"testing"

	"github.com/machinetui/machinetui/internal/object"
)

// convertCold goes from the JSON of the stock AWS set to that of its CAPI objects, with nothing remembered.
func convertCold(tb testing.TB) func() {
	in := vector(tb, awsSet)
	data := in.Object.JSON()
	return func() {
		set, err := object.Decode(data)
		if err != nil || len(New(in.Cluster).Convert(Source{Object: set}).Objects) != 2 {
			tb.Fatal("the stock set does not convert: ", err)
		}
	}
}

func TestAllocationBudget(t *testing.T) {
	if allocations := testing.AllocsPerRun(50, convertCold(t)); allocations > 200 {
		t.Errorf("converting the stock set takes %.0f allocations, want at most 200", allocations)
	}
}

func BenchmarkConvertCold(b *testing.B) {
	convert := convertCold(b)
	b.ReportAllocs()
	for b.Loop() {
		convert()
	}
}

// BenchmarkSibling measures a machine whose provider configuration has been seen before.
func BenchmarkSibling(b *testing.B) {
	in := vector(b, awsMachine)
	c := New(in.Cluster)
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"Spec", func() { c.Spec(in.Source, object.MAPI) }},
		{"OtherSpec", func() { c.Spec(in.Source, object.CAPI) }},
		{"Check", func() { c.Check(in.Source) }},
		{"Assess", func() { c.Assess(in.Source) }},
	} {
		b.Run(step.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				step.run()
			}
		})
	}
}
