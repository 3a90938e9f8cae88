package drift

import (
	"cmp"
	"slices"

	"github.com/machinetui/machinetui/internal/object"
)

// Family is a heading in the manual under which related rules are listed.
type Family uint8

// The families, in the order of the manual.
const (
	SyncFamily Family = iota
	FlipFamily
	MetadataFamily
	PlacementFamily
	OwnershipFamily
	ConfigFamily
	LifecycleFamily
	OwnerFamily
	HazardFamily
)

func (f Family) String() string {
	return [...]string{
		SyncFamily:      "Sync",
		FlipFamily:      "Flips",
		MetadataFamily:  "Metadata",
		PlacementFamily: "Placement and spec",
		OwnershipFamily: "Ownership",
		ConfigFamily:    "Machine config",
		LifecycleFamily: "Lifecycle",
		OwnerFamily:     "Owners, health checks and autoscalers",
		HazardFamily:    "Hazards",
	}[f]
}

// Rule describes one kind of finding.
type Rule struct {
	// Name is stable: scripts and config files use it.
	Name     string
	Family   Family
	Severity Severity
	Grace    Grace
	// MigrationOnly is that of its findings, unless one says otherwise.
	MigrationOnly bool
	// Fires and Quiet tell the manual when the rule reports a finding, and when it does not.
	Fires, Quiet string
	// many is the title of several findings, with %s for their count and noun.
	many string
}

// Rules lists every rule, in the order of the manual.
var Rules []*Rule

// register adds a rule to Rules. Call it from a package-level declaration.
func register(rule Rule) *Rule {
	Rules = append(Rules, &rule)
	slices.SortFunc(Rules, func(a, b *Rule) int {
		return cmp.Or(cmp.Compare(a.Family, b.Family), cmp.Compare(a.Name, b.Name))
	})
	return &rule
}

// on starts a finding of this rule.
func (r *Rule) on(o *object.Object, summary string) Finding {
	return Finding{Rule: r.Name, Severity: r.Severity, Grace: r.Grace, MigrationOnly: r.MigrationOnly, Object: o.Ref, Summary: summary, many: r.many}
}

// RuleNames lists the names of all rules.
func RuleNames() []string {
	names := make([]string, len(Rules))
	for i, rule := range Rules {
		names[i] = rule.Name
	}
	return names
}
