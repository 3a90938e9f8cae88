package dump

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/machinetui/machinetui/internal/dump/scan"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

func recordedDocuments(t *testing.T) []scan.Document {
	var docs []scan.Document
	for _, u := range fixture.Recording(t, "healthy-mapi").Items {
		text, err := yaml.Marshal(u.Object)
		check(t, err)
		if header := (scan.Header{APIVersion: u.GetAPIVersion(), Kind: u.GetKind(), HasBody: true}); header.Wanted() {
			docs = append(docs, scan.Document{Header: header, Text: text, Line: 1})
		}
	}
	return docs
}

// outcome is all that decoding a document gives.
func outcome(doc *rawDocument) (lines []string) {
	for _, o := range doc.objects {
		lines = append(lines, string(o.Save()))
	}
	for _, p := range doc.notes.problems {
		lines = append(lines, p.String())
	}
	return lines
}

func TestRepeatedBlocksAreParsedOnce(t *testing.T) {
	t.Parallel()
	var w workspace
	for _, doc := range recordedDocuments(t) {
		whole := &rawDocument{Document: doc}
		whole.decodeYAML()
		for range 3 {
			if got := (&rawDocument{Document: doc}); !got.decodeWithRepeats(&w) || !slices.Equal(outcome(got), outcome(whole)) {
				t.Fatalf("got %q\nwant %q", outcome(got), outcome(whole))
			}
		}
		if rest, _ := w.cut(doc.Text); len(rest) > len(doc.Text)/2 && doc.Kind != "Event" {
			t.Errorf("the parser would still read\n%s", rest)
		}
	}
}

func TestWhatCameBeforeChangesNoDocument(t *testing.T) {
	t.Parallel()
	fixture.Seed(t)
	docs := recordedDocuments(t)
	pieces := []string{
		"a:", "- b:", "labels:", "<<:", "c: |", "c: |+", "c: >-", `d: "open`, `shut"`, "e: {", "}", "f: &x 1", "g: *x", "- 1", "1,", "", "# h:",
		"name: again", "time: 2026-01-01 00:00:00Z", "? i:", "'j':", "k: yes", "\tl: 1", "m: {{ value }}",
	}
	rapid.Check(t, func(t *rapid.T) {
		doc := rapid.SampledFrom(docs).Draw(t, "document")
		lines := slices.Collect(strings.Lines(string(doc.Text)))
		at := rapid.IntRange(1, len(lines)-1).Draw(t, "line")
		indent := len(lines[at]) - len(strings.TrimLeft(lines[at], " "))
		for i, piece := range rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 4).Draw(t, "pieces") {
			lines = slices.Insert(lines, at+i, strings.Repeat(" ", indent)+piece+"\n")
			indent = max(indent+2*rapid.IntRange(-1, 1).Draw(t, "step"), 0)
		}
		edited := []byte(strings.Join(lines, ""))
		decode := func(w *workspace, text []byte) []string {
			raw := &rawDocument{Document: doc}
			raw.Text = bytes.Clone(text)
			raw.decode(w)
			return outcome(raw)
		}
		want := decode(&workspace{}, edited)
		var w workspace
		decode(&w, doc.Text)
		for range 3 {
			if got := decode(&w, edited); !slices.Equal(got, want) {
				t.Fatalf("got %q\nwant %q", got, want)
			}
		}
	})
}
