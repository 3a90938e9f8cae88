package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	placementDrift = register(Rule{
		Name: "placement-drift", Family: PlacementFamily, Severity: Warning, Grace: BriefGrace,
		Fires: "A Machine's zone, subnet, tenancy, host or instance type is not its template's.",
		Quiet: "A zone that the template leaves open.",
	})
	placementMismatch = register(Rule{
		Name: "placement-mismatch", Family: PlacementFamily, Severity: Warning, Grace: BriefGrace,
		Fires: "A Machine's spec gives a zone or instance type that its provider ID or its Node contradicts.",
		Quiet: "Azure's two spellings of a zone, platforms whose failure domains are not zones, and empty or masked values.",
	})
	specDrift = register(Rule{
		Name: "spec-drift", Family: PlacementFamily, Severity: Warning, Grace: BriefGrace,
		Fires: "Any other provider field of a Machine, such as a volume, is not its template's.",
		Quiet: "What a flip rewrites without changing its meaning, such as `iops: 0`.",
	})
	imageDrift = register(Rule{
		Name: "image-drift", Family: PlacementFamily, Severity: Info, Grace: BriefGrace,
		Fires: "A Machine's boot image or user data is not its template's. Upgrades rewrite both in sets.",
		Quiet: "Machines without a set.",
	})
)

var placementNames = map[convert.Aspect]string{
	convert.Zone: "zone", convert.Subnet: "subnet", convert.Tenancy: "tenancy", convert.Host: "host", convert.InstanceType: "type",
}

// specDifferences compares the provider configuration of got's twin on gotSide with that of want's
// twin on wantSide, in gotSide's vocabulary.
func specDifferences(c *join.Cluster, want *join.Pair, wantSide object.Side, got *join.Pair, gotSide object.Side) []convert.Difference {
	whole := func(t *join.Pair, side object.Side) bool {
		return t.On(side).FullyDecoded() && (side == object.MAPI || t.Infra.FullyDecoded())
	}
	if !whole(want, wantSide) || !whole(got, gotSide) {
		return nil
	}
	wanted, found := c.Converter.Spec(want.Source(wantSide), gotSide), c.Converter.Spec(got.Source(gotSide), gotSide)
	if wanted == nil || found == nil {
		return nil
	}
	return slices.DeleteFunc(convert.Compare(wanted, found), func(d convert.Difference) bool { return d.Aspect == convert.LoadBalancers })
}

func describe(differences []convert.Difference) string {
	clauses := make([]string, len(differences))
	for i, d := range differences {
		clauses[i] = fmt.Sprintf("%s is %s, not %s", d.Path, cmp.Or(d.Got, "unset"), cmp.Or(d.Want, "unset"))
	}
	return strings.Join(clauses, "; ")
}

// specHolder is the object and full path at which one side keeps a provider field.
func specHolder(t *join.Pair, side object.Side, path string) (*object.Object, string) {
	if side == object.MAPI {
		path = "providerSpec.value." + path
	}
	return Locate(t, side, "spec."+path)
}

const replaceRemedy = "No patch moves a running instance, and editing the Machine would only hide this. Replace the machine: scale the set up by one, then down again with machinetui scale --remove, or after marking it as below."

func (r *report) placement(s *join.Pair, m *join.Machine) {
	if !m.Authoritative().FullyDecoded() {
		return
	}
	truths := r.specAgainstTruth(m)
	if s == nil {
		return
	}
	platform, converts := r.Converter.Platform(m.Source(m.Side))
	var places, others, images []convert.Difference
	for _, d := range specDifferences(r.Cluster, s, s.Side, &m.Pair, m.Side) {
		// Controllers fill in a zone that a template leaves open, and some providers much else.
		filledIn := d.Want == "" && (d.Aspect == convert.Zone || m.Side == object.CAPI && !converts)
		truth, contradicted := truths[d.Aspect]
		switch {
		case filledIn, contradicted && samePlace(platform, d.Want, truth):
		case placementNames[d.Aspect] != "":
			places = append(places, d)
		case d.Aspect == convert.Image || d.Aspect == convert.UserData:
			images = append(images, d)
		default:
			others = append(others, d)
		}
	}
	for len(places) > 0 {
		aspect := places[0].Aspect
		ofAspect := slices.DeleteFunc(slices.Clone(places), func(d convert.Difference) bool { return d.Aspect != aspect })
		places = slices.DeleteFunc(places, func(d convert.Difference) bool { return d.Aspect == aspect })
		f := r.templateFinding(placementDrift, placementNames[aspect], s, m, ofAspect)
		if m.Node != nil && truths[aspect] == "" && (aspect == convert.Zone || aspect == convert.InstanceType) {
			f.relate(m.Node.Object)
		}
		r.add(f)
	}
	if len(others) > 0 {
		r.add(r.templateFinding(specDrift, "spec", s, m, others))
	}
	if len(images) > 0 {
		f := r.templateFinding(imageDrift, "older image", s, m, images)
		f.Remedy, f.Commands = "Nothing to do: Nodes update in place, and new machines boot from the template.", nil
		r.add(f)
	}
}

func (r *report) templateFinding(rule *Rule, summary string, s *join.Pair, m *join.Machine, differences []convert.Difference) Finding {
	first := differences[0]
	holder, field := specHolder(&m.Pair, m.Side, first.Path)
	f := rule.on(m.Authoritative(), summary)
	f.relate(holder, m.Mirror())
	f.Field, f.Want, f.Got, f.Aspect = field, first.Want, first.Got, first.Aspect
	f.Since = lastWrite(s.Authoritative(), holder)
	f.Message = fmt.Sprintf("It differs from its set's template: %s. Template edits never reach existing machines.", describe(differences))
	f.Remedy, f.Commands = replaceRemedy, []string{markForRemoval(m)}
	return f
}

// DeleteAnnotation is the key that marks a machine of that side as the first to go in a scale-down.
func DeleteAnnotation(side object.Side) string {
	if side == object.CAPI {
		return object.CAPIDeleteMachine
	}
	return object.MAPIDeleteMachine
}

func markForRemoval(m *join.Machine) string {
	return object.Command("annotate", m.Shown().Ref, DeleteAnnotation(m.Side)+"=true")
}

// specAgainstTruth reports where the instance contradicts the spec, and returns the true values.
func (r *report) specAgainstTruth(m *join.Machine) map[convert.Aspect]string {
	spec := r.Converter.Spec(m.Source(m.Side), m.Side)
	platform, _ := r.Converter.Platform(m.Source(m.Side))
	var node *object.Object
	var nodeLabels map[string]string
	if m.Node != nil {
		node, nodeLabels = m.Node.Object, m.Node.Labels
	}
	type witness struct {
		aspect      convert.Aspect
		name, value string
	}
	// Elsewhere a Node's zone is not the failure domain's name, and its instance type is made up
	// from its size, or is an ID.
	witnesses := make([]witness, 0, 4)
	if platform == "AWS" || platform == "Azure" || platform == "GCP" || platform == "OpenStack" || platform == "IBMCloud" {
		witnesses = append(witnesses, witness{convert.Zone, "provider ID", zoneOfProviderID(m.ProviderID())},
			witness{convert.Zone, "Node", nodeLabels[object.NodeZoneLabel]})
	}
	if platform == "AWS" || platform == "Azure" || platform == "GCP" {
		witnesses = append(witnesses, witness{convert.InstanceType, "Node", nodeLabels[object.NodeInstanceTypeLabel]})
		if node == nil && m.Side == object.MAPI {
			witnesses = append(witnesses, witness{convert.InstanceType, "label " + object.MAPIInstanceTypeLabel, m.MAPI.Labels[object.MAPIInstanceTypeLabel]})
		}
	}
	var truths map[convert.Aspect]string
	for _, w := range witnesses {
		claimed := spec.Value(w.aspect)
		if _, told := truths[w.aspect]; told || claimed == "" || w.value == "" || samePlace(platform, claimed, w.value) {
			continue
		}
		if truths == nil {
			truths = map[convert.Aspect]string{}
		}
		truths[w.aspect] = w.value
		i := slices.IndexFunc(spec.Fields, func(f convert.Field) bool { return f.Aspect == w.aspect })
		holder, field := specHolder(&m.Pair, m.Side, spec.Fields[i].Path)
		f := placementMismatch.on(m.Authoritative(), placementNames[w.aspect]+" is wrong")
		f.relate(holder, m.Mirror(), node)
		f.Field, f.Want, f.Got, f.Aspect, f.Since = field, w.value, claimed, w.aspect, lastWrite(holder, node)
		f.Message = fmt.Sprintf("Its %s says %s, but its %s says %s. Editing a Machine's spec does not change its instance.", spec.Fields[i].Path, claimed, w.name, w.value)
		f.Remedy = fmt.Sprintf("Set the field back to %s, or replace the machine to get %s.", w.value, claimed)
		f.Commands = []string{object.Command("edit", holder.Ref)}
		r.add(f)
	}
	return truths
}

// zoneOfProviderID reads aws:///ZONE/ID and gce://PROJECT/ZONE/NAME. Other IDs hold no zone.
func zoneOfProviderID(id string) string {
	if (strings.HasPrefix(id, "aws://") || strings.HasPrefix(id, "gce://")) && strings.Count(id, "/") == 4 {
		upToZone := id[:strings.LastIndex(id, "/")]
		return upToZone[strings.LastIndex(upToZone, "/")+1:]
	}
	return ""
}

func samePlace(platform, claimed, truth string) bool {
	return strings.EqualFold(claimed, truth) || text.Masked(claimed) || text.Masked(truth) ||
		platform == "Azure" && strings.HasSuffix(truth, "-"+claimed)
}
