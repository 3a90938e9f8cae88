package canvas

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/machinetui/machinetui/internal/testing/fixture"
)

func TestNothingOverflowsAndWrappingLosesNothing(t *testing.T) {
	fixture.Seed(t)
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{"a", "worker-us-east-2a", " ", "世界", "é", "e\u0301", "✓", "👍", "\x1b[2J", "\n", "İ", "\xff"}))
	rapid.Check(t, func(t *rapid.T) {
		line := Cat(Plain(strings.Join(pieces.Draw(t, "first"), "")), Faint(strings.Join(pieces.Draw(t, "second"), "")))
		w := rapid.IntRange(10, 60).Draw(t, "width")
		for _, fitted := range []Line{line.Fit(w, "…"), line.CutMiddle(w, "…").Fit(w, "…"), line.Highlight("界").Fit(w, "…"), Spread(line, line, w, "…")} {
			if got := ansi.StringWidth(fitted.String()); got != w {
				t.Fatalf("%q is %d wide, not %d", fitted, got, w)
			}
		}
		var wrapped string
		for _, l := range Wrap(Space(2), line, w) {
			if wrapped += l.String(); ansi.StringWidth(l.String()) > w {
				t.Fatalf("%q is wider than %d", l, w)
			}
		}
		if squeeze := strings.NewReplacer(" ", "").Replace; squeeze(wrapped) != squeeze(line.String()) {
			t.Fatalf("%q wrapped to %q", line, wrapped)
		}
	})
}

func TestTableKeepsHeadingsAndTheUntitledColumn(t *testing.T) {
	lines := Table([][]Line{{Plain("key"), Plain("template")}, {Plain("example.com/cost-center"), Plain("a-rather-long-value"), Plain("never heals")}}, 40, "…")
	if got, want := lines[0].String()+"\n"+lines[1].String(), "key                template\nexamp…cost-center  a-…value  never heals"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
