package predict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// SelectorMiss is one requirement of a set's selector that some labels do not meet.
type SelectorMiss struct{ Key, Selector, Label string }

func (m SelectorMiss) String() string {
	return fmt.Sprintf("%s (the selector wants %s, and the label is %s)", m.Key, m.Selector, cmp.Or(m.Label, "absent"))
}

// SelectorMisses lists where a set's selector does not match its own template. Such a set counts none
// of the machines that it makes. The set can be nil.
func SelectorMisses(set *object.Object) []SelectorMiss {
	if !set.FullyDecoded() {
		return nil
	}
	return SelectorMissesOn(set, set.Set.TemplateMetadata.Labels)
}

// SelectorMissesOn lists where a set's selector does not match a Machine's labels. Masked values match.
//
// It mirrors both MachineSet controllers, which count and remove only the machines that they select.
func SelectorMissesOn(set *object.Object, machineLabels map[string]string) []SelectorMiss {
	var misses []SelectorMiss
	for key, want := range set.Set.Selector.MatchLabels {
		got, present := machineLabels[key]
		if (!present || got != want) && !text.Masked(got) && !text.Masked(want) {
			misses = append(misses, SelectorMiss{Key: key, Selector: want, Label: got})
		}
	}
	for _, requirement := range set.Set.Selector.MatchExpressions {
		got := machineLabels[requirement.Key]
		masked := text.Masked(got) || slices.ContainsFunc(requirement.Values, text.Masked)
		selector := join.Selector(&metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{requirement}})
		if !masked && !selector.Matches(labels.Set(machineLabels)) {
			want := strings.TrimSpace(string(requirement.Operator) + " " + strings.Join(requirement.Values, ","))
			misses = append(misses, SelectorMiss{Key: requirement.Key, Selector: want, Label: got})
		}
	}
	slices.SortStableFunc(misses, func(a, b SelectorMiss) int { return cmp.Compare(a.Key, b.Key) })
	return misses
}
