package themes

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/settings"
)

var colourSyntax = regexp.MustCompile(`^(#[0-9a-fA-F]{6}|#[0-9a-fA-F]{3}|25[0-5]|2[0-4][0-9]|1?[0-9]{1,2})$`)

// Load returns the built-in themes and the user's, which are the YAML files in dir. A broken file is
// left out, and its error returned under the theme's name.
func Load(dir string) (all []Theme, broken map[string]error) {
	all = slices.Clone(builtin)
	broken = map[string]error{}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		broken[dir] = err
	}
	for _, entry := range entries {
		extension := filepath.Ext(entry.Name())
		if extension != ".yaml" && extension != ".yml" {
			continue
		}
		name := strings.TrimSuffix(entry.Name(), extension)
		if theme, err := read(filepath.Join(dir, entry.Name())); err != nil {
			broken[name] = err
		} else {
			theme.name = name
			all = append(slices.DeleteFunc(all, func(t Theme) bool { return t.name == name }), theme)
		}
	}
	return all, broken
}

func read(path string) (Theme, error) {
	var names []string
	for _, t := range builtin {
		names = append(names, t.name)
	}
	base := "dark"
	overrides := map[string]string{}
	schema := settings.Schema{"version": settings.Version(1), "base": settings.OneOf(&base, names...)}
	for _, key := range append(roleNames[:], "background", "selection") {
		schema[key] = settings.Scalar(func(value string) error {
			if value == "" {
				return errors.New(`no colour is given; a # begins a comment, so write "#rrggbb" in quotes`)
			}
			if !colourSyntax.MatchString(value) {
				return fmt.Errorf(`%q is no colour: write "#rrggbb", in quotes, or a number from 0 to 255`, value)
			}
			overrides[key] = value
			return nil
		})
	}
	if err := settings.Read(path, schema); err != nil {
		return Theme{}, err
	}
	theme, _ := Find(builtin, base, false)
	for role, key := range roleNames {
		theme.colours[role] = cmp.Or(overrides[key], theme.colours[role])
	}
	theme.background = cmp.Or(overrides["background"], theme.background)
	theme.selection = cmp.Or(overrides["selection"], theme.selection)
	return theme, nil
}
