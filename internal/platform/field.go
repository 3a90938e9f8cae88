package platform

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/platform/mapping"
)

// Aspect is what a field is about.
type Aspect = mapping.Aspect

// The aspects that a Field can have.
const (
	Zone         = mapping.Zone
	Region       = mapping.Region
	InstanceType = mapping.InstanceType
	Image        = mapping.Image
	Subnet       = mapping.Subnet
	Disk         = mapping.Disk
	Spot         = mapping.Spot
	Tenancy      = mapping.Tenancy
	Host         = mapping.Host
	FixedAddress = mapping.FixedAddress
	AddressPool  = mapping.AddressPool
	UserData     = mapping.UserData
)

// Field is one row of a platform's table of fields. It feeds the columns, the Spec pane and drift.
type Field struct {
	Aspect Aspect
	// MAPI is a path in providerSpec.value, and CAPI one in the infra machine's spec. Either may be empty.
	// List items are spelled [], as in disks[].sizeGb. The row holds for everything below the path too.
	MAPI, CAPI string

	// If restricts the aspect to where the map that holds the field passes a test.
	If func(parent map[string]any) bool
	// FilledIn marks a field that a webhook or the provider sets on a machine whose template leaves it out.
	FilledIn bool
	// Default is a value that means the same as leaving the field out.
	Default string
	// Marker is for a map whose presence is itself a setting, even when it is empty.
	Marker bool
	// MovesTo is the path, beside this one, to which a webhook moves the value.
	MovesTo string

	// Show makes one value of everything below the path.
	Show func(value any) string
	// Format words the value for a column.
	Format func(value string) string
	// Minor keeps the value out of a column, unless nothing else tells the aspect.
	Minor bool
}

// commonFields are alike on every platform.
var commonFields = []Field{
	{Aspect: UserData, MAPI: "userDataSecret.name"},
	{MAPI: "userDataSecret", FilledIn: true},
	{MAPI: "credentialsSecret", FilledIn: true},
}

func (p *Platform) newVocabulary(side object.Side) *mapping.Vocabulary {
	var paths []mapping.Path
	for rank, field := range slices.Concat(p.Fields, commonFields) {
		path := mapping.Path{
			Name: field.MAPI, Aspect: field.Aspect, If: field.If, FilledIn: field.FilledIn, Marker: field.Marker, SameAs: field.MovesTo,
			Show: field.Show, Column: mapping.Column{Rank: rank, Format: field.Format, Minor: field.Minor},
		}
		if side == object.CAPI {
			path.Name = field.CAPI
		}
		if field.Default != "" {
			path.Default = mapping.Is(field.Default)
		}
		if path.Name != "" {
			paths = append(paths, path)
		}
	}
	if p.Converter != nil {
		return p.Converter.Vocabulary(side, paths...)
	}
	return mapping.NewVocabulary[any](paths...)
}

// has tests a map for a key with one of the values.
func has(key string, values ...any) func(map[string]any) bool {
	return func(parent map[string]any) bool {
		found := mapping.Inline(mapping.Get(parent, key))
		return slices.ContainsFunc(values, func(value any) bool { return mapping.Inline(value) == found })
	}
}

func unit(suffix string) func(string) string {
	return func(value string) string { return value + suffix }
}

// mebibytes words a number of MiB, in GiB if that is exact.
func mebibytes(value string) string {
	n, err := strconv.Atoi(value)
	if err != nil || n%1024 != 0 {
		return value + "MiB"
	}
	return strconv.Itoa(n/1024) + "GiB"
}

// showReference is a reference on one line: its value alone, if it has only one.
func showReference(ref any) string {
	members, _ := ref.(map[string]any)
	var values []string
	for key, member := range members {
		value := mapping.Inline(member)
		// A type only says which of the other keys is set.
		if value != "" && key != "type" {
			values = append(values, value)
		}
	}
	if len(values) == 1 {
		return values[0]
	}
	return mapping.Inline(ref)
}

// showQuantity spells a quantity as re-encoding would, so that 16384Mi and 16Gi are alike.
func showQuantity(value any) string {
	spelled := mapping.Inline(value)
	quantity, err := resource.ParseQuantity(spelled)
	switch {
	case err != nil:
		return spelled
	case quantity.IsZero():
		return ""
	default:
		return quantity.String()
	}
}
