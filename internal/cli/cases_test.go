package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/internal/object"
)

const casesDir = "testdata/cases"

// labelledCase is an input with the right answer to one command. Text is compared without case.
type labelledCase struct {
	File, Why string
	Command   []string
	Want      struct {
		// Silent asks for nothing above info.
		Silent bool
		// Object asks for a finding on it or related to it, at MinSeverity or worse, that has every keyword.
		Object      string
		MinSeverity string `json:"min_severity"`
		Keywords    []string
		Contains    []string `json:"stdout_contains"`
		Lacks       []string `json:"stdout_lacks"`
		Exit        *int
	}
}

func TestLabelledCases(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(casesDir, "cases.json"))
	if err != nil {
		t.Fatal(err)
	}
	var cases []labelledCase
	if err := json.Unmarshal(data, &cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		t.Run(c.File, func(t *testing.T) {
			t.Log(c.Why)
			args := append(slices.Clone(c.Command), "--from", filepath.Join(casesDir, c.File))
			switch {
			case c.Want.Silent:
				invoke(t, exitClean, nil, args...)
			case c.Want.Object != "":
				c.checkFindings(t, invoke(t, -1, nil, append(args, "-o", "json")...))
			default:
				c.checkText(t, args)
			}
		})
	}
}

func (c labelledCase) checkFindings(t *testing.T, run invocation) {
	var report struct{ Findings []json.RawMessage }
	run.decode(&report)
	severities := []string{"info", "warning", "error"}
	for _, raw := range report.Findings {
		var f struct {
			Severity string
			Object   object.Ref
			Related  []object.Ref
		}
		if err := json.Unmarshal(raw, &f); err != nil {
			t.Fatal(err)
		}
		names := slices.ContainsFunc(append(f.Related, f.Object), func(ref object.Ref) bool { return ref.Name == c.Want.Object })
		severe := slices.Index(severities, f.Severity) >= slices.Index(severities, c.Want.MinSeverity)
		lacksKeyword := slices.ContainsFunc(c.Want.Keywords, func(word string) bool { return !mentions(string(raw), word) })
		if names && severe && !lacksKeyword {
			return
		}
	}
	t.Errorf("no %s on %s with %q in\n%s", c.Want.MinSeverity, c.Want.Object, c.Want.Keywords, run.stdout)
}

func (c labelledCase) checkText(t *testing.T, args []string) {
	code := -1
	if c.Want.Exit != nil {
		code = *c.Want.Exit
	}
	run := invoke(t, code, nil, args...)
	if run.stdout == "" {
		t.Fatalf("no report: %s", run.stderr)
	}
	for _, phrase := range c.Want.Contains {
		if !mentions(run.stdout, phrase) {
			t.Errorf("no %q in\n%s", phrase, run.stdout)
		}
	}
	for _, phrase := range c.Want.Lacks {
		if mentions(run.stdout, phrase) {
			t.Errorf("%q in\n%s", phrase, run.stdout)
		}
	}
}

// mentions ignores case and where lines wrap.
func mentions(text, phrase string) bool {
	unwrapped := strings.Join(strings.Fields(text), " ")
	return strings.Contains(strings.ToLower(unwrapped), strings.ToLower(phrase))
}
