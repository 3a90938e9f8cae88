package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/platform/mapping"
)

// summary is a Spec's short text for one aspect.
type summary struct {
	// major is what the spec sets, and minor stands in when nothing else tells.
	major, minor string
	// first is the first field in major.
	first Field
}

func summarize(leaves []mapping.Leaf) map[Aspect]summary {
	leaves = slices.Clone(leaves)
	slices.SortStableFunc(leaves, func(a, b mapping.Leaf) int { return cmp.Compare(a.Column.Rank, b.Column.Rank) })
	summaries := map[Aspect]summary{}
	for _, leaf := range leaves {
		saysNothing := leaf.Default && (leaf.Value == "0" || leaf.Aspect == Spot)
		if leaf.Aspect == "" || saysNothing {
			continue
		}
		value := leaf.Value
		if leaf.Column.Format != nil {
			value = leaf.Column.Format(value)
		}
		s := summaries[leaf.Aspect]
		switch {
		case leaf.Column.Minor:
			s.minor = cmp.Or(s.minor, value)
		case leaf.Aspect == Spot:
			s.major = "spot"
		case leaf.Aspect == InstanceType:
			s.major = mapping.Join(" ", s.major, value)
		case leaf.Default && s.major != "":
		case leaf.Aspect == Disk || !slices.Contains(strings.Split(s.major, ", "), value):
			s.major = mapping.Join(", ", s.major, value)
		}
		if !leaf.Column.Minor {
			s.first = cmp.Or(s.first, leaf.Field)
		}
		summaries[leaf.Aspect] = s
	}
	return summaries
}

func (s *Spec) summary(aspect Aspect) summary {
	if s == nil {
		return summary{}
	}
	return s.summaries[aspect]
}

// Value is the configuration's short text for an aspect, or empty. The Spec may be nil.
func (s *Spec) Value(aspect Aspect) string { return s.summary(aspect).major }

// Field is the chief field of an aspect, if the Spec has one. The Spec may be nil.
func (s *Spec) Field(aspect Aspect) (Field, bool) {
	field := s.summary(aspect).first
	return field, field.Path != ""
}

// Surroundings are the objects that tell of a machine's placement besides its spec. Either may be nil.
type Surroundings struct {
	Node, InfraCluster *object.Object
}

var (
	machineLabels = map[Aspect]string{Zone: object.MAPIZoneLabel, Region: object.MAPIRegionLabel, InstanceType: object.MAPIInstanceTypeLabel}
	nodeLabels    = map[Aspect]string{Zone: object.NodeZoneLabel, Region: corev1.LabelTopologyRegion, InstanceType: object.NodeInstanceTypeLabel}
)

// Placement is the short text for one aspect of a set or machine, for display. The spec comes first,
// and then what is known of the instance. It is empty if nothing tells.
func (c *Converter) Placement(src Source, around Surroundings, aspect Aspect) string {
	machine := machineSpec(src.Object)
	if machine == nil {
		return ""
	}
	inSpec := c.Spec(src, src.Object.Role.Side()).summary(aspect)
	if inSpec.major != "" {
		return inSpec.major
	}
	descriptor := c.Descriptor(src)
	value := src.Object.Labels[machineLabels[aspect]]
	if aspect == Zone {
		value = cmp.Or(machine.FailureDomain, value, descriptor.Instance.Zone(machine.ProviderID))
	}
	if value == "" && around.Node != nil {
		value = around.Node.Labels[nodeLabels[aspect]]
	}
	if value == "" && aspect == Region && around.InfraCluster != nil && descriptor.ClusterRegion != "" {
		value = around.InfraCluster.Text(descriptor.ClusterRegion)
	}
	return cmp.Or(value, inSpec.minor)
}

// FromTemplate lists how a machine's provider configuration differs from a set's template, in the
// machine's vocabulary and without what controllers fill in. It fails if either is unknown.
func (c *Converter) FromTemplate(template, machine Source) (differences []Difference, ok bool) {
	if !template.FullyDecoded() || !machine.FullyDecoded() {
		return nil, false
	}
	side := machine.Object.Role.Side()
	want := c.Spec(template, side)
	got := c.Spec(machine, side)
	if want == nil || got == nil {
		return nil, false
	}
	knowsDefaults := c.Descriptor(machine).KnowsDefaults(side)
	return slices.DeleteFunc(Compare(want, got), func(d Difference) bool {
		switch {
		case d.Aspect == LoadBalancers:
			return true // They are registered while the machine runs.
		case d.Want != "":
			return false
		default:
			leftOpen := d.Aspect == Zone && want.Value(Zone) == ""
			filledIn := got.filledIn.Has(d.Path) && !want.lacksLaterItem(d.Path)
			mayBeDefault := !knowsDefaults && d.Aspect != Spot
			return leftOpen || filledIn || mayBeDefault
		}
	}), true
}

// inLaterItem matches a path up to a list item other than the first.
var inLaterItem = regexp.MustCompile(`^.*\[[1-9]\d*\]`)

// lacksLaterItem reports whether the path is in a list item that the Spec lacks, and that no controller
// can have added: they give an empty list one item, and never lengthen one.
func (s *Spec) lacksLaterItem(path string) bool {
	item := inLaterItem.FindString(path)
	return item != "" && !slices.ContainsFunc(s.Fields, func(f Field) bool { return strings.HasPrefix(f.Path, item) })
}

// FullyDecoded reports whether all of the source is present and fully decoded.
func (s Source) FullyDecoded() bool {
	return s.Object.FullyDecoded() && (s.Object.Role.Side() == object.MAPI || s.Infra.FullyDecoded())
}
