package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
)

var themeNames = []string{"auto", "dark", "light"}

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFormat1OpensHoweverItWasSaved(t *testing.T) {
	data, err := os.ReadFile("testdata/format-1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	want := Config{Theme: "light", Mouse: true, readOnlyContexts: []string{"prod-*"}, Findings: fleet.Options{
		Settle: 20 * time.Second, Flip: 2 * time.Minute,
		Timeouts:   drift.Timeouts{Provisioning: 30 * time.Minute, Joining: 45 * time.Minute, Deletion: time.Hour},
		IgnoreKeys: []string{"cost-center", "example.com/*"}, IgnoreRules: []string{"image-drift"},
	}}
	clean := string(data)
	for name, content := range map[string]string{
		"clean": clean, "windows": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), "browser": strings.ReplaceAll(clean, "  ", "\u00a0\u00a0"),
		"titled": "# My settings\n---\n" + clean, "utf-16": "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
	} {
		if got, err := Load(write(t, content), themeNames); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	if !want.ReadOnly("prod-east/api:6443/admin") || want.ReadOnly("preprod-east") {
		t.Error("prod-* matches the wrong contexts")
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for content, want := range map[string]string{
		"mouse: true\nthem: dark":               `line 2: unknown key "them"; did you mean "theme"?`,
		"theme: drak":                           `line 1: theme: unknown value "drak"; did you mean "dark"?`,
		"mouse: ture":                           `did you mean "true"?`,
		"grace:\n  setle: 5s":                   `line 2: grace: unknown key "setle"; did you mean "settle"?`,
		"grace:\n  flip: 5":                     `line 2: grace: flip: "5" is not a duration`,
		"grace: 5s":                             "line 1: grace: want lines of key: value",
		"ignore:\n  rules:\n  - metadata-drfit": `line 3: ignore: rules: unknown value "metadata-drfit"; did you mean "metadata-drift"?`,
		"readonlyContexts: [a]":                 `did you mean "readOnlyContexts"?`,
		"mouse: true\nmouse: false":             "line 2: mouse is already set on line 1",
		"mouse: true\n---\nreadOnlyContexts: a": "line 2: a second document",
		"version: 2":                            "upgrade machinetui",
		"theme: [dark":                          "line 1",
	} {
		if _, err := Load(write(t, content), themeNames); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error = %v, want %s", content, err, want)
		}
	}
}

func TestOnlyANamedFileMustExist(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	if _, err := Load("", themeNames); err != nil {
		t.Error(err)
	}
	if _, err := Load(filepath.Join(t.TempDir(), "absent.yaml"), themeNames); err == nil {
		t.Error("a file that was asked for and is absent gave no error")
	}
}

func TestColumnsAndKeys(t *testing.T) {
	c, err := Load(write(t, "columns: [team, tier]\nkeys:\n  flip: F\n"), themeNames)
	if err != nil || !reflect.DeepEqual(c, Config{Columns: []string{"team", "tier"}, Keys: map[string]string{"flip": "F"}}) {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestWithoutAHomeTheCurrentFolderIsNotUsed(t *testing.T) {
	t.Chdir(t.TempDir())
	planted := filepath.Join(".config", "machinetui")
	if err := os.CopyFS(planted, fstest.MapFS{"config.yaml": {Data: []byte("mouse: true")}}); err != nil {
		t.Fatal(err)
	}
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("XDG_STATE_HOME", "")
	for _, home := range []string{"", "."} {
		t.Setenv("HOME", home)
		if c, err := Load("", themeNames); err != nil || c.Mouse {
			t.Errorf("HOME=%q: read %+v, %v", home, c, err)
		}
		if ThemeDir() != "" || filepath.IsAbs(JournalPath()) {
			t.Errorf("HOME=%q: themes in %q, the journal in %q", home, ThemeDir(), JournalPath())
		}
	}
}
