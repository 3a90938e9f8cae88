package themes

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/lucasb-eyer/go-colorful"
	"github.com/muesli/termenv"
)

// contrast is WCAG's ratio of two colours.
func contrast(t *testing.T, a, b string) float64 {
	luminance := func(hex string) float64 {
		c, err := colorful.Hex(hex)
		if err != nil {
			t.Fatal(err)
		}
		r, g, b := c.LinearRgb()
		return 0.2126*r + 0.7152*g + 0.0722*b + 0.05
	}
	return max(luminance(a), luminance(b)) / min(luminance(a), luminance(b))
}

func TestTextHasEnoughContrast(t *testing.T) {
	for _, theme := range builtin {
		if theme.name == "terminal" {
			continue // Its colours are the user's own.
		}
		// The terminal's own background shows through, so the extreme one must do as well.
		extreme := map[bool]string{false: "#000000", true: "#ffffff"}[theme.light]
		for role := range Border {
			for _, background := range []string{theme.background, theme.selection, extreme} {
				if ratio := contrast(t, theme.colours[role], background); ratio < 4.5 {
					t.Errorf("%s: %s on %s is %.2f:1", theme.name, roleNames[role], background, ratio)
				}
			}
		}
	}
}

func painted(name string, profile termenv.Profile, lightTerminal bool) string {
	theme, _ := Find(builtin, name, lightTerminal)
	var b strings.Builder
	NewPainter(theme, profile, lightTerminal).Paint(&b, "x", Style{Role: Error}, false)
	return b.String()
}

func TestPainting(t *testing.T) {
	if got := painted("dark", termenv.Ascii, false); got != "x" {
		t.Errorf("without colour: %q", got)
	}
	if got := painted("terminal", termenv.TrueColor, true); got != "\x1b[31mx\x1b[0m" {
		t.Errorf("in the terminal's colours: %q", got)
	}
	if painted(Auto, termenv.TrueColor, true) != painted("light", termenv.TrueColor, true) {
		t.Error("auto is not light on a light terminal")
	}
	matching := painted("light", termenv.TrueColor, true)
	opposite := painted("light", termenv.TrueColor, false)
	if strings.Contains(matching, "48;") || !strings.Contains(opposite, "48;") {
		t.Errorf("only a theme on the wrong terminal paints its background: %q, %q", matching, opposite)
	}
}

func TestEveryGlyphHasAnASCIIStandIn(t *testing.T) {
	plain, fancy := reflect.ValueOf(*GlyphsFor(true)), reflect.ValueOf(*GlyphsFor(false))
	for i := range plain.NumField() {
		a, u := plain.Field(i).String(), fancy.Field(i).String()
		if a == "" || strings.ContainsFunc(a, func(r rune) bool { return r > unicode.MaxASCII }) || u == "" || ansi.StringWidth(u) != len([]rune(u)) {
			t.Errorf("%s is %q and %q", plain.Type().Field(i).Name, a, u)
		}
	}
}

func TestUserThemes(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"mine.yaml":    "\ufeffversion: 1\r\nbase: light\r\nerror: \"#cc0000\"\r\nok: 2\r\n",
		"typo.yaml":    "base: dark\neror: \"#cc0000\"\n",
		"no-quote.yml": "ok: #00ff00\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	all, broken := Load(dir)
	light, _ := Find(all, "light", false)
	if mine, _ := Find(all, "mine", false); !mine.light || mine.colours[Error] != "#cc0000" ||
		mine.colours[OK] != "2" || mine.colours[Text] != light.colours[Text] {
		t.Errorf("mine = %+v", mine)
	}
	for name, want := range map[string]string{"typo": `line 2: unknown key "eror"; did you mean "error"?`, "no-quote": "in quotes"} {
		if err := broken[name]; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %s", name, err, want)
		}
	}
}
