package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
)

var (
	placementDrift = register(Rule{
		Name: "placement-drift", Family: PlacementFamily, Severity: Warning, Grace: BriefGrace,
		Fires: "A Machine's zone, region, network, tenancy, host or size is not its template's.",
		Quiet: "A zone that the template leaves open, and a machine about to be rolled.",
		many:  "%s differ from their template",
	})
	placementMismatch = register(Rule{
		Name: "placement-mismatch", Family: PlacementFamily, Severity: Warning, Grace: BriefGrace,
		Fires: "A Machine's provider ID or Node contradicts its zone or instance type.",
		Quiet: "Respelled names, and failure domains that are not zones.",
		many:  "%s are not what their spec says",
	})
	specDrift = register(Rule{
		Name: "spec-drift", Family: PlacementFamily, Severity: Warning, Grace: BriefGrace,
		Fires: "Any other provider field is not the template's.",
		Quiet: "Filled-in defaults, and a flip's harmless rewrites.",
		many:  "%s differ from their template",
	})
	imageDrift = register(Rule{
		Name: "image-drift", Family: PlacementFamily, Severity: Info, Grace: BriefGrace,
		Fires: "A Machine's boot image or user data is not its template's.",
		Quiet: "Machines without a set.",
		many:  "%s booted from an older image or user data",
	})
)

// placementAspects are those of placement-drift, each of which is a finding of its own.
var placementAspects = []convert.Aspect{convert.InstanceType, convert.Zone, convert.Region, convert.Subnet, convert.Tenancy, convert.Host}

// shortName is what the tree calls an aspect.
func shortName(aspect convert.Aspect) string {
	switch aspect {
	case convert.InstanceType:
		return "instance type"
	case "":
		return "spec"
	default:
		return string(aspect)
	}
}

// specDifferences compares the provider configuration of got's copy on gotSide with that of want's
// copy on wantSide, in gotSide's vocabulary.
func specDifferences(c *join.Cluster, want *join.Pair, wantSide object.Side, got *join.Pair, gotSide object.Side) []convert.Difference {
	wantSource := want.Source(wantSide)
	gotSource := got.Source(gotSide)
	if !wantSource.FullyDecoded() || !gotSource.FullyDecoded() {
		return nil
	}
	differences := convert.Compare(c.Converter.Spec(wantSource, gotSide), c.Converter.Spec(gotSource, gotSide))
	return slices.DeleteFunc(differences, func(d convert.Difference) bool { return d.Aspect == convert.LoadBalancers })
}

func describe(differences []convert.Difference) string {
	clauses := make([]string, len(differences))
	for i, d := range differences {
		clauses[i] = fmt.Sprintf("%s is %s, not %s", d.Path, cmp.Or(d.Got, "unset"), cmp.Or(d.Want, "unset"))
	}
	return strings.Join(clauses, "; ")
}

// specHolder is the object and full path at which one side keeps a provider field.
func specHolder(p *join.Pair, side object.Side, path string) (*object.Object, string) {
	if side == object.MAPI {
		path = "providerSpec.value." + path
	}
	return predict.Locate(p, side, "spec."+path)
}

func (r *report) placement(s *join.Pair, m *join.Machine) {
	if !m.Authoritative().FullyDecoded() {
		return
	}
	contradictions := findContradictions(r.Cluster, m)
	for _, contradiction := range contradictions {
		r.add(mismatchFinding(m, contradiction))
	}
	if s == nil || awaitsRollout(s, m) {
		return
	}
	differences, _ := templateDifferences(r.Cluster, s, m, contradictions)
	ofAspect := map[convert.Aspect][]convert.Difference{}
	var images, others []convert.Difference
	for _, d := range differences {
		switch {
		case slices.Contains(placementAspects, d.Aspect):
			ofAspect[d.Aspect] = append(ofAspect[d.Aspect], d)
		case onlyAtFirstBoot(d):
			images = append(images, d)
		default:
			others = append(others, d)
		}
	}
	for _, aspect := range placementAspects {
		if len(ofAspect[aspect]) == 0 {
			continue
		}
		f := r.templateFinding(placementDrift, "outdated "+shortName(aspect), s, m, ofAspect[aspect])
		_, contradicted := contradictions.about(aspect)
		trust := r.Converter.Descriptor(m.Source(m.Side)).Instance
		shownOnNode := aspect == convert.Zone && trust.NodeZone || aspect == convert.InstanceType && trust.NodeType
		if m.Node != nil && shownOnNode && !contradicted {
			f.relate(m.Node.Object)
		}
		r.add(f)
	}
	if len(others) > 0 {
		r.add(r.templateFinding(specDrift, "outdated "+shortName(commonAspect(others)), s, m, others))
	}
	if len(images) > 0 {
		r.add(r.imageFinding(s, m, images))
	}
}

// commonAspect is the aspect that all the differences have, or empty.
func commonAspect(differences []convert.Difference) convert.Aspect {
	aspect := differences[0].Aspect
	if slices.ContainsFunc(differences, func(d convert.Difference) bool { return d.Aspect != aspect }) {
		return ""
	}
	return aspect
}

func (r *report) templateFinding(rule *Rule, summary string, s *join.Pair, m *join.Machine, differences []convert.Difference) Finding {
	first := differences[0]
	holder, field := specHolder(&m.Pair, m.Side, first.Path)
	f := rule.on(m.Authoritative(), summary)
	f.relate(holder, m.Mirror())
	f.Field = field
	f.Want = first.Want
	f.Got = first.Got
	f.Aspect = first.Aspect
	f.Since = lastWrite(s.Authoritative(), holder)
	f.Message = fmt.Sprintf("Machine %s differs from its set's template: %s. Template edits never reach existing machines.", m.Name, describe(differences))

	f.detail = describe(differences)
	f.sharedMessage = "Template edits never reach existing machines, and no patch changes a running instance."

	if deployment := s.CAPI.Owner("MachineDeployment"); deployment != "" {
		// A deployment undoes any scaling of its sets.
		f.advise("Roll out MachineDeployment "+deployment+", by pointing it at a copy of the infra template.",
			object.Command("get", cmp.Or(s.Infra, s.CAPI).Ref, "-o", "yaml"))
		return f
	}
	order, flags := r.replacementOrder(s)
	f.Outdated = len(flags) == 0
	f.advise("Replace the machine; editing it would only hide this."+order, ours("replace", append([]string{machineTarget(m.ID)}, flags...)...))
	f.sharedRemedy = "Replace the machines; editing them would only hide this." + order
	return f
}

// replacementOrder warns when the new machine may not be able to come first. It does not count free
// hosts, since a change of host does not renew a machine's findings.
func (r *report) replacementOrder(s *join.Pair) (warning string, flags []string) {
	if r.Converter.Descriptor(s.Source(s.Side)).Inventory != nil {
		return " Without a free host, add --remove-first.", nil
	}
	if surge := predict.SurgeOf(r.Cluster, s); surge.RemoveFirst() {
		return " The old machine must go first, because " + surge.Reason + ".", []string{"--remove-first"}
	}
	return "", nil
}

func (r *report) imageFinding(s *join.Pair, m *join.Machine, differences []convert.Difference) Finding {
	f := r.templateFinding(imageDrift, "older image", s, m, differences)
	f.commands = nil
	f.Outdated = false
	f.sharedRemedy = ""
	f.sharedMessage = "The set's template has changed since these machines first booted."
	f.Remedy = "Nothing to do: Nodes update in place, and new machines boot from the template."
	if !r.OnOpenShift(m.Authoritative()) {
		f.Remedy = "New machines boot from the template. Replace a machine if its Node should have the new image too."
	}
	return f
}

func mismatchFinding(m *join.Machine, c contradiction) Finding {
	var node *object.Object
	if m.Node != nil {
		node = m.Node.Object
	}
	holder, field := specHolder(&m.Pair, m.Side, c.path)
	f := placementMismatch.on(m.Authoritative(), shortName(c.aspect)+" differs from spec")
	f.relate(holder, m.Mirror(), node)
	f.Field = field
	f.Want = c.value
	f.Got = c.inSpec
	f.Aspect = c.aspect
	f.Since = lastWrite(holder, node)
	f.detail = fmt.Sprintf("%s is %s, not %s", c.path, c.value, c.inSpec)
	f.Message = fmt.Sprintf("Machine %s is not what its spec says: %s is %s, but its %s says %s. ", m.Name, c.path, c.inSpec, c.source, c.value)
	if c.decidingSubnet != "" {
		f.Message += fmt.Sprintf("Subnet %s is given by ID, and so decides the zone.", c.decidingSubnet)
		f.Remedy = fmt.Sprintf("Make the zone and the subnet agree, in the set's template first: a replacement with this subnet would run in %s too.", c.value)
		f.commands = []string{object.Command("describe", holder.Ref)}
		return f
	}
	f.Message += "Editing a Machine's spec does not change its instance."
	f.Remedy = fmt.Sprintf("Set the field back to the instance's value, or replace the machine to get %s.", c.inSpec)
	f.commands = []string{object.Command("edit", holder.Ref)}
	return f
}
