package ui

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/internal/text"
)

// rebound gives each binding the key that the configuration names for it, and takes that key from any
// other. A binding keeps its remaining keys, so that the messages which name them stay true.
func (m *model) rebound(bindings []binding) []binding {
	for action, key := range m.options.Keys {
		if key == "space" {
			key = " "
		}
		for i := range bindings {
			b := &bindings[i]
			b.keys = slices.DeleteFunc(b.keys, func(k string) bool { return k == key })
			if b.name == action {
				b.keys = slices.Insert(b.keys, 0, key)
			}
		}
	}
	return slices.DeleteFunc(bindings, func(b binding) bool { return len(b.keys) == 0 })
}

// checkKeys refuses a configuration that names no action or no key, or that takes an action's last key.
func (m *model) checkKeys() error {
	defaults := m.mainKeys()
	var names []string
	for _, b := range defaults {
		names = append(names, b.name)
	}
	taken := map[string]string{}
	for _, b := range m.globalKeys() {
		taken[b.keys[0]] = b.name
	}
	for _, action := range slices.Sorted(maps.Keys(m.options.Keys)) {
		key := m.options.Keys[action]
		switch {
		case !slices.Contains(names, action):
			return fmt.Errorf("keys: unknown action %q; %s", action, text.Suggest(action, names))
		case !isKey(key):
			return fmt.Errorf("keys: %s: %q is no key; write one character, or a name such as f5, ctrl+k or space", action, key)
		case taken[key] != "":
			return fmt.Errorf("keys: %s: %s is already the key of %s", action, key, taken[key])
		default:
			taken[key] = action
		}
	}
	rebound := m.rebound(m.mainKeys())
	for _, b := range defaults {
		if !slices.ContainsFunc(rebound, sameAs(b)) {
			return fmt.Errorf("keys: %s would be left without a key; give it another in place of %s", b.name, strings.Join(b.keyNames(), ", "))
		}
	}
	return nil
}

func sameAs(b binding) func(binding) bool {
	return func(other binding) bool { return other.name == b.name }
}

func isKey(name string) bool {
	for k := tea.KeyF20; k <= tea.KeyBackspace; k++ {
		if k != tea.KeyRunes && name != "" && k.String() == name {
			return true
		}
	}
	return name == "space" || utf8.RuneCountInString(name) == 1
}
