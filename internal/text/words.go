package text

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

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
func List(items []string) string { return ListUpTo(items, 5) }

// ListUpTo names the first items, and counts the rest if they are more than one.
func ListUpTo(items []string, most int) string {
	switch n := len(items); {
	case n > most+1:
		return strings.Join(items[:most], ", ") + " " + More(n-most, "", "")
	case n > 1:
		return strings.Join(items[:n-1], ", ") + " and " + items[n-1]
	default:
		return strings.Join(items, "")
	}
}

// More accounts for what a list leaves out: "and 3 more pods (--verbose lists them)". The noun, and
// the flag, key or command that lists the rest, may be empty. With nothing left out, it is empty.
func More(n int, noun, lister string) string {
	if n <= 0 {
		return ""
	}
	more := "and " + Count(n, "more "+noun)
	if noun == "" {
		more = fmt.Sprintf("and %d more", n)
	}
	if lister != "" {
		more += " (" + lister + " lists them)"
	}
	return more
}

// Sentence gives a clause a capital and one full stop. An empty clause stays empty.
func Sentence(clause string) string {
	if clause == "" {
		return ""
	}
	return Stopped(Capital(clause))
}

// Capital makes the first letter a capital.
func Capital(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if first == utf8.RuneError {
		return s
	}
	return string(unicode.ToUpper(first)) + s[size:]
}

var endsInHash = regexp.MustCompile(`(-[0-9a-f]{6})[0-9a-f]{26}$`)

// ShortHash cuts the 32-digit hash at the end of a name to its first 6. It is for prose, as no command takes the result.
func ShortHash(name string) string { return endsInHash.ReplaceAllString(name, "$1") }

// Stopped ends text with one full stop and leaves its case alone, as a quotation needs.
func Stopped(s string) string { return strings.TrimRight(s, ". \n") + "." }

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

// masks are what obfuscators put in place of names, addresses and IDs.
var masks = []string{"xxxx", "xxx.xxx", "xxx-xxx", "x-ipv", "x-mac-", "-000000000"}

// Masked reports whether a value was blanked out by an obfuscator, which makes it unknown.
func Masked(value string) bool {
	return slices.ContainsFunc(masks, func(mask string) bool { return strings.Contains(value, mask) })
}
