package text

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest offers the valid spelling that is nearest to a wrong one, and lists them all if they are few.
func Suggest(wrong string, valid []string) string {
	if len(valid) == 0 {
		return "there are none"
	}
	distance := func(s string) int {
		if wrong != "" && strings.HasSuffix(s, wrong) {
			return 0
		}
		return levenshtein.ComputeDistance(strings.ToLower(wrong), strings.ToLower(s))
	}
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) > max(2, len(wrong)/2) && len(valid) > 1 && len(valid) <= 14 {
		return fmt.Sprintf("the nearest is %q, of %s", nearest, strings.Join(valid, ", "))
	}
	return fmt.Sprintf("did you mean %q?", nearest)
}
