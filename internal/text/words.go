package text

import (
	"fmt"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/fvbommel/sortorder"
	"k8s.io/apimachinery/pkg/util/duration"
)

// Command joins words into a shell command, quoting each that needs it.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shellescape.Quote(Line(word))
	}
	return strings.Join(quoted, " ")
}

// Count is a number with its noun: "1 machine", "3 machines".
func Count[N ~int | ~int32 | ~int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List joins items as prose, and counts those beyond the fifth.
func List(items []string) string {
	const most = 5
	switch n := len(items); {
	case n > most+1:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), n-most)
	case n > 1:
		return strings.Join(items[:n-1], ", ") + " and " + items[n-1]
	default:
		return strings.Join(items, "")
	}
}

// Age is the time from then to now in one unit, or empty when then is unknown.
func Age(then, now time.Time) string {
	if then.IsZero() {
		return ""
	}
	return duration.ShortHumanDuration(max(now.Sub(then), 0))
}

// Stamp is a moment in UTC, as objects spell it.
func Stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Natural orders names as people do: worker-2 before worker-10.
func Natural(a, b string) int {
	switch {
	case a == b:
		return 0
	case sortorder.NaturalLess(a, b):
		return -1
	default:
		return 1
	}
}

// Masked reports whether a value was blanked out by an obfuscator, which makes it unknown.
func Masked(value string) bool {
	return strings.Contains(value, "xxxx") || strings.Contains(value, "xxx.xxx") || strings.Contains(value, "xxx-xxx") ||
		strings.Contains(value, "x-ipv") || strings.Contains(value, "x-mac-") || strings.Contains(value, "-000000000")
}
