// Package config reads the optional config file, and knows where the user's files live.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/settings"
	"github.com/machinetui/machinetui/internal/text"
)

// Config is the file's content. The zero value is the defaults.
type Config struct {
	Theme        string
	Mouse, ASCII bool
	// Findings holds the grace periods and what to ignore.
	Findings         fleet.Options
	readOnlyContexts []string
}

// Load reads the file at file, or the usual one, which need not exist. Themes are the valid names.
func Load(file string, themes []string) (Config, error) {
	var c Config
	f := &c.Findings
	err := settings.Read(cmp.Or(file, filepath.Join(configDir(), "config.yaml")), settings.Schema{
		"version": settings.Version(1),
		"theme":   settings.OneOf(&c.Theme, themes...),
		"mouse":   settings.Bool(&c.Mouse),
		"ascii":   settings.Bool(&c.ASCII),
		"grace": settings.Map(settings.Schema{
			"settle":       settings.Duration(&f.Settle),
			"flip":         settings.Duration(&f.Flip),
			"provisioning": settings.Duration(&f.Timeouts.Provisioning),
			"joining":      settings.Duration(&f.Timeouts.Joining),
			"deletion":     settings.Duration(&f.Timeouts.Deletion),
		}),
		"ignore": settings.Map(settings.Schema{
			"keys":  settings.List(&f.IgnoreKeys, nil),
			"rules": settings.List(&f.IgnoreRules, settings.Among(drift.RuleNames()...)),
		}),
		"readOnlyContexts": settings.List(&c.readOnlyContexts, nil),
	})
	if file == "" && errors.Is(err, fs.ErrNotExist) {
		return c, nil
	} else if err != nil {
		return c, fmt.Errorf("config: %w", err)
	}
	return c, nil
}

// ReadOnly reports whether a kubeconfig context may never be written to.
func (c Config) ReadOnly(context string) bool { return text.MatchesAny(c.readOnlyContexts, context) }

// ThemeDir holds the user's themes.
func ThemeDir() string { return filepath.Join(configDir(), "themes") }

// JournalPath is the journal of writes.
func JournalPath() string {
	return filepath.Join(xdgDir("XDG_STATE_HOME", ".local", "state"), "journal.jsonl")
}

func configDir() string { return xdgDir("XDG_CONFIG_HOME", ".config") }

// xdgDir follows the XDG layout on every system, as kubectl's neighbours do, so that one manual fits all.
func xdgDir(variable string, belowHome ...string) string {
	base := os.Getenv(variable)
	if !filepath.IsAbs(base) {
		home, _ := os.UserHomeDir() // Without one, the working directory stands in.
		base = filepath.Join(home, filepath.Join(belowHome...))
	}
	return filepath.Join(base, "machinetui")
}
