package ui

import (
	"fmt"
	"html"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/tree"
)

// TestGeneratedKeyTables keeps the end of the manual's page equal to the bindings.
func TestGeneratedKeyTables(t *testing.T) {
	const path, marker = "../docs/keys.md", "<!-- From here on, make generate writes this page. -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var b strings.Builder
	prose, _, _ := strings.Cut(string(page), marker)
	b.WriteString(prose + marker + "\n## Filter terms\n\nA row must match every term. Its ancestors stay in the tree.\n\n| Term | Matches |\n|---|---|\n")
	for _, term := range tree.Terms {
		fmt.Fprintf(&b, "| `%s` | %s |\n", term.Example, term.Meaning)
	}
	// The keys that the config file can name share one table. Each dialog has its own.
	var dialogs strings.Builder
	b.WriteString("\n## In the tree\n\n| Key | Does | Name in the [config file](config.md) |\n|---|---|---|\n")
	for _, table := range defaultKeys.documented() {
		if !table.configurable {
			fmt.Fprintf(&dialogs, "\n## %s\n\n| Key | Does |\n|---|---|\n", table.title)
		}
		for _, line := range table.lines() {
			var keys, names []string
			for _, binding := range line {
				keys = append(keys, "`"+strings.Join(binding.keyNames(), "` `")+"`")
				if !binding.is(global) {
					names = append(names, binding.action)
				}
			}
			row := fmt.Sprintf("| %s | %s |", strings.Join(keys, ", "), line[0].Help().Desc)
			if table.configurable {
				fmt.Fprintf(&b, "%s %s |\n", row, strings.Join(names, ", "))
			} else {
				fmt.Fprintln(&dialogs, row)
			}
		}
	}
	fixture.Golden(t, path, b.String()+dialogs.String())
}

// TestGeneratedPicture keeps the README's picture equal to what the demo draws.
func TestGeneratedPicture(t *testing.T) {
	const width, treeHeight, activityHeight = 124, 34, 20
	rows := demoScreen(t).resize(width, treeHeight).press("/ search-2b-js enter esc enter tab")
	// The activity view goes without the header, which the tree has shown.
	activity := demoScreen(t).resize(width, headerHeight+activityHeight+1).press("a")
	activity.announce(colleaguesJob(activity.clock))
	frame := append([]string{rows.View(), ""}, strings.Split(activity.View(), "\n")[headerHeight:]...)
	fixture.Golden(t, "../docs/demo.svg", svg(strings.Join(frame, "\n"), width, treeHeight+activityHeight+2))
}

var (
	styledRun  = regexp.MustCompile("(?:\x1b\\[([0-9;]*)m)?([^\x1b]*)")
	trueColour = regexp.MustCompile(`([34])8;2;(\d+);(\d+);(\d+)`)
	oneGlyph   = regexp.MustCompile(`[!-~]+(?: [!-~]+)*|[^ -~]`)
)

// svg draws a frame. Each symbol gets its own place, since fonts disagree on their widths.
func svg(frame string, width, height int) string {
	const cellWidth, cellHeight, margin, paper = 8, 18, 10, "#16161a"
	var shapes, letters strings.Builder
	for y, line := range strings.Split(frame, "\n") {
		x := 0
		for _, run := range styledRun.FindAllStringSubmatch(line, -1) {
			colours := map[string]string{}
			for _, c := range trueColour.FindAllStringSubmatch(run[1], -1) {
				colours[c[1]] = fmt.Sprintf("rgb(%s,%s,%s)", c[2], c[3], c[4])
			}
			attributes := ";" + trueColour.ReplaceAllString(run[1], "") + ";"
			weight := ""
			if strings.Contains(attributes, ";7;") {
				colours["3"], colours["4"] = paper, colours["3"]
			}
			if strings.Contains(attributes, ";1;") {
				weight = ` font-weight="bold"`
			}
			left := margin + x*cellWidth
			top := margin + y*cellHeight
			w := ansi.StringWidth(run[2])
			if colours["4"] != "" {
				fmt.Fprintf(&shapes, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`+"\n", left, top, w*cellWidth, cellHeight, colours["4"])
			}
			for _, at := range oneGlyph.FindAllStringIndex(run[2], -1) {
				word := run[2][at[0]:at[1]]
				fmt.Fprintf(&letters, `<text x="%d" y="%d" textLength="%d" fill="%s"%s>%s</text>`+"\n",
					left+ansi.StringWidth(run[2][:at[0]])*cellWidth, top+13, ansi.StringWidth(word)*cellWidth, colours["3"], weight, html.EscapeString(word))
			}
			x += w
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="'DejaVu Sans Mono',Menlo,Consolas,monospace" font-size="13.3">
<title>machinetui --demo</title>
<rect width="100%%" height="100%%" rx="8" fill="%s"/>
<g shape-rendering="crispEdges">
%s</g>
%s</svg>
`, width*cellWidth+2*margin, height*cellHeight+2*margin, paper, &shapes, &letters)
}
