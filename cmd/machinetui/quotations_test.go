package main

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/internal/testing/fixture"
)

// quotation matches a fenced block below a comment such as <!-- from internal/drift/rules.go -->.
var quotation = regexp.MustCompile("(?s)<!-- from (\\S+) -->\\s*```\\w*\n(.*?)```")

// unindented lets a page quote code that is nested in its file.
func unindented(code string) string {
	return "\n" + regexp.MustCompile(`(?m)^\t+`).ReplaceAllString(code, "")
}

func TestTheDocsQuoteTheSourceAsItIs(t *testing.T) {
	root := os.DirFS("../..")
	checked := 0
	for _, page := range fixture.ManualPages(t, root) {
		text, err := fs.ReadFile(root, page)
		if err != nil {
			t.Fatal(err)
		}
		quotations := quotation.FindAllStringSubmatch(string(text), -1)
		if len(quotations) != strings.Count(string(text), "\n<!-- from ") {
			t.Errorf("%s has a from comment with no fenced block below it", page)
		}
		for _, q := range quotations {
			checked++
			source, err := fs.ReadFile(root, q[1])
			if err != nil || !strings.Contains(unindented(string(source)), unindented(q[2])) {
				t.Errorf("%s quotes what %s does not have (%v):\n%s", page, q[1], err, q[2])
			}
		}
	}
	if checked == 0 {
		t.Error("no quotation was found")
	}
}
