package dump

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

func FuzzTranscript(f *testing.F) {
	a := machine("a")
	b := machine("b")
	f.Add("$ oc get machine a -o yaml\n" + a + "...\n\n    2. Then\n" + asJSON(f, b))
	f.Add(list(edit(a, "spec:", "spec: &s"), "<<: *s\n"+b))
	f.Add(asJSON(f, list(a, b)))
	f.Add("{code}" + edit(a, "  ", "\u00a0 ", "Running", "'one\n\n    two'") + "[snip]\n")
	f.Fuzz(loadsSanely)
}

func FuzzArchive(f *testing.F) {
	tree := files{gather + "machines/a.yaml": machine("a"), "timestamp": "2026-03-01 10:05:00 +0000 UTC\n"}
	f.Add(tree.tar(f))
	f.Add(gzipped(f, tree.tar(f)))
	f.Add(xzipped(f, tree.tar(f)))
	f.Add(tree.zip(f))
	f.Fuzz(loadsSanely)
}

func loadsSanely(t *testing.T, data string) {
	d, err := tryText(t, data)
	if err != nil {
		return
	}
	if len(d.Objects) == 0 {
		t.Error("no objects and no error")
	}
	for _, o := range d.Objects {
		if o.Name == "" || o.Role == object.Unrelated || !json.Valid(o.JSON()) {
			t.Errorf("loaded %s", o.JSON())
		}
	}
}

// BenchmarkLoad reads 100 copies of a recording, under different names, as one List.
func BenchmarkLoad(b *testing.B) {
	var docs []string
	for _, u := range fixture.Recording(b, "healthy-mixed").Items {
		doc := asYAML(b, u)
		for i := range 100 {
			docs = append(docs, strings.Replace(doc, "\n  name: ", fmt.Sprintf("\n  name: copy-%d-", i), 1))
		}
	}
	for format, text := range map[string]string{"yaml": list(docs...), "json": asJSON(b, list(docs...))} {
		b.Run(format, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if got := len(loadText(b, text).Objects); got != len(docs) {
					b.Fatalf("loaded %d objects, want %d", got, len(docs))
				}
			}
		})
	}
}
