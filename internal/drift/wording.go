package drift

import (
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/convert"
)

// verbs open the converter's details that take their field as the subject.
var verbs = []string{"is", "has", "lists", "lacks", "names", "looks", "points", "becomes", "gains", "come", "cannot"}

// Clause words a converter's issue as a clause about the field.
func Clause(field string, issue convert.Issue) string {
	detail := strings.TrimSuffix(issue.Detail, ".")
	switch first, _, _ := strings.Cut(detail, " "); {
	case issue.Aspect == convert.Owner:
		return "it " + detail
	case slices.Contains(verbs, first):
		return "the field " + field + " " + detail
	case first == "hostAffinity" && strings.Contains(detail, ": "):
		return "it has " + detail // These list the host settings, and then say what is wrong with them.
	default:
		return "in the field " + field + ", " + detail
	}
}

// Sentence gives a clause a capital and a full stop.
func Sentence(clause string) string {
	if clause == "" {
		return ""
	}
	return stopped(strings.ToUpper(clause[:1]) + clause[1:])
}

// stopped ends text with a full stop, and leaves its case alone, as a quotation needs.
func stopped(text string) string { return strings.TrimRight(text, ". \n") + "." }
