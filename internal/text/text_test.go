package text

import (
	"encoding/json"
	"errors"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestLineShowsWhatWouldDriveATerminal(t *testing.T) {
	for in, want := range map[string]string{
		"plain é 世界": "plain é 世界", "\x1b[2J": `\x1b[2J`, "a\r\n\tb": `a\r\n\tb`, "\u009b\x7f": `\u009b\x7f`,
		"\u202eevil\u2066": `\u202eevil\u2066`, "bad\xff": `bad\xff`, "a\u2028b": `a\u2028b`,
	} {
		if got := Line(in); got != want {
			t.Errorf("Line(%q) = %s, want %s", in, got, want)
		}
	}
	if got := Block("a\n\x1b"); got != "a\n"+`\x1b` {
		t.Errorf("Block = %q", got)
	}
}

func TestCommandSurvivesAShell(t *testing.T) {
	words := []string{"it's", "$(id)", "`id`", "a b;c", `{"k":"<&>"}`, "", "*"}
	out, err := exec.CommandContext(t.Context(), "sh", "-c", Command(append([]string{"printf", "%s|"}, words...)...)).Output()
	if want := strings.Join(words, "|") + "|"; err != nil || string(out) != want {
		t.Errorf("the shell saw %q, %v", out, err)
	}
}

func TestMarkdownStaysText(t *testing.T) {
	if got, want := Markdown("<b>[x](y) | `z`\n# h"), "&lt;b&gt;\\[x\\](y) \\| \\`z\\`\\\\n\\# h"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := Fenced("sh", "a ``` b"); !strings.HasPrefix(got, "````sh\n") {
		t.Errorf("the code can close its own fence: %s", got)
	}
}

func TestJSONMeansTheSame(t *testing.T) {
	const value = "\u009b\u202e\U000e0001é"
	document := JSON(`"` + value + `"`)
	var got string
	if err := json.Unmarshal([]byte(document), &got); err != nil || got != value || document != Line(document) {
		t.Errorf("%s reads as %q, %v", document, got, err)
	}
}

func TestYAMLMeansTheSame(t *testing.T) {
	want := map[string]string{"a": "x\u202ey", "b": "yes", "c": "two\nlines \u2066\U000e0001\x1b"}
	data, _ := json.Marshal(want)
	document, err := YAML(data)
	var got map[string]string
	err = errors.Join(err, yaml.Unmarshal([]byte(document), &got))
	if err != nil || !maps.Equal(got, want) || document != Block(document) {
		t.Errorf("%s reads as %q, %v", document, got, err)
	}
}

func TestNaturalOrder(t *testing.T) {
	want := []string{"a-01", "a-2", "a-10", "b"}
	if got := slices.SortedFunc(slices.Values([]string{"b", "a-10", "a-2", "a-01"}), Natural); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestSentence(t *testing.T) {
	for clause, want := range map[string]string{"": "", "no quota": "No quota.", "état inconnu. \n": "État inconnu.", "\xffa": "\xffa."} {
		if got := Sentence(clause); got != want {
			t.Errorf("Sentence(%q) = %q, want %q", clause, got, want)
		}
	}
}
