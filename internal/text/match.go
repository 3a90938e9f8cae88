package text

import (
	"regexp"
	"slices"
	"strings"
)

// MatchesAny reports whether s is one of the patterns, in which * stands for any text, slashes included.
func MatchesAny(patterns []string, s string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if !strings.Contains(pattern, "*") {
			return pattern == s
		}
		matched, _ := regexp.MatchString("^"+strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")+"$", s)
		return matched
	})
}
