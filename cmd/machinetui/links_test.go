package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/internal/testing/fixture"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```.*?^```")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func prose(t *testing.T, root fs.FS, page string) string {
	t.Helper()
	text, err := fs.ReadFile(root, page)
	if err != nil {
		t.Fatal(err)
	}
	return fencedBlock.ReplaceAllString(string(text), "")
}

// anchors spells a page's headings as GitHub does.
func anchors(text string) (all []string) {
	for _, h := range heading.FindAllStringSubmatch(text, -1) {
		all = append(all, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return all
}

func TestTheManualsLinksResolve(t *testing.T) {
	root := os.DirFS("../..")
	checked := 0
	for _, page := range append(fixture.ManualPages(t, root), "CHANGELOG.md") {
		for _, l := range link.FindAllStringSubmatch(prose(t, root, page), -1) {
			if strings.Contains(l[1], "://") {
				continue
			}
			checked++
			file, anchor, _ := strings.Cut(l[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := fs.Stat(root, target); err != nil {
				t.Errorf("%s links to %s: %v", page, l[1], err)
			} else if anchor != "" && !slices.Contains(anchors(prose(t, root, target)), anchor) {
				t.Errorf("%s links to %s, and there is no such heading", page, l[1])
			}
		}
	}
	if checked == 0 {
		t.Error("no link was found")
	}
}
