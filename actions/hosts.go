package actions

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
)

// The values of RepairOptions.Host other than a host's ID. They are also the IDs of their Choices,
// as HostID is of the choice to give one.
const (
	DropAffinity = "drop-affinity"
	HostTenancy  = "host-tenancy"
	HostID       = "host-id"
)

// offersHostChoice reports whether a finding is about host settings in a Cluster API set's template.
func offersHostChoice(sub subject, f *drift.Finding) bool {
	return sub.machine == nil && sub.Side == object.CAPI && sub.Infra.FullyDecoded() && f.Aspect == convert.Host && f.Severity == drift.Error
}

// hostTemplate is a copy of the set's infra template with one choice made, and why Machine API
// would still refuse it, if so.
func hostTemplate(s *fleet.Snapshot, sub subject, choice string) (body []byte, template *object.Object, obstacle string) {
	old := sub.Infra
	spec, _ := old.Field("spec").(map[string]any)
	machine, _, _ := unstructured.NestedMap(spec, "template", "spec")
	if machine == nil {
		return nil, nil, "the template has no spec"
	}
	switch choice {
	case DropAffinity:
		machine["hostAffinity"] = "default"
		delete(machine, "hostID")
		delete(machine, "dynamicHostAllocation")
	case HostTenancy:
		machine["tenancy"] = "host"
	default:
		machine["tenancy"], machine["hostAffinity"], machine["hostID"] = "host", "host", choice
		delete(machine, "dynamicHostAllocation")
	}
	_ = unstructured.SetNestedMap(spec, machine, "template", "spec") // The path was just read.
	if reflect.DeepEqual(spec, old.Field("spec")) {
		return nil, nil, "the template has these settings already"
	}

	// Named for its content, so that a repair which was cut short finds it again.
	name := fmt.Sprintf("%s-%.4x", sub.Target.Name, sha256.Sum256(marshal(spec)))
	metadata := map[string]any{"name": name, "namespace": old.Namespace}
	if len(old.Labels) > 0 {
		metadata["labels"] = old.Labels
	}
	if owners := slices.Clone(old.Owners); len(owners) > 0 {
		for i := range owners {
			owners[i].BlockOwnerDeletion = nil // OpenShift asks for a permission on the owner to set it.
		}
		metadata["ownerReferences"] = owners
	}
	body = marshal(map[string]any{"apiVersion": old.APIVersion, "kind": old.Kind, "metadata": metadata, "spec": spec})
	template, err := object.Decode(body)
	if err != nil {
		return nil, nil, err.Error()
	}
	twins := *sub.Pair
	twins.Infra = template
	for _, issue := range drift.Obstacles(s.Cluster, &twins, object.CAPI) {
		if issue.Aspect == convert.Host || issue.Aspect == convert.Tenancy {
			return nil, nil, strings.TrimSuffix(issue.Detail, ".")
		}
	}
	return body, template, ""
}

func planHost(s *fleet.Snapshot, sub subject, choice string, pt *part) {
	body, template, obstacle := hostTemplate(s, sub, choice)
	if obstacle != "" {
		pt.refuse("%s does not mend it: %s.", choice, obstacle)
		return
	}
	point := patchStep(sub.CAPI, "point the set at it", template.Name, "spec", "template", "spec", "infrastructureRef", "name")
	point.reversible = true
	pt.steps = append(pt.steps, Step{Purpose: "create a copy of the template with " + hostSettings(template), object: template, create: body}, point)
	pt.stages = []stage{titled("the mirror is synchronized", awaiting(sub.Target, "the set to be Synchronized", func(now subject) bool { return now.MirrorCurrent() }))}
	if sub.Pending() {
		pt.risk(releasesFlip, sub.Migration().Requested)
	}
}

func hostSettings(template *object.Object) string {
	var settings []string
	for _, field := range []string{"hostAffinity", "hostID", "tenancy"} {
		settings = append(settings, field+" "+cmp.Or(template.Text("spec.template.spec."+field), "unset"))
	}
	return strings.Join(settings, ", ")
}

func (p *Plan) explainHost(s *fleet.Snapshot, sub subject, chosen string) {
	var flags []string
	for _, c := range []Choice{
		{ID: DropAffinity, Label: "drop the host affinity", Why: "new machines run on any host", Selected: chosen == DropAffinity},
		{ID: HostTenancy, Label: "set host tenancy", Why: "new machines need a Dedicated Host", Selected: chosen == HostTenancy},
		{ID: HostID, Label: "give a host ID", Why: "new machines are pinned to it", Selected: strings.HasPrefix(chosen, "h-")},
	} {
		if c.ID != HostID {
			if _, _, obstacle := hostTemplate(s, sub, c.ID); obstacle != "" && !c.Selected {
				continue
			}
			flags = append(flags, "--host "+c.ID+", or ")
		}
		if !slices.Contains(p.Choices, c) {
			p.Choices = append(p.Choices, c)
		}
	}
	if chosen == "" {
		p.note("The host settings of %s need a choice. On the command line: %s--host with a host's ID.", sub.Target, strings.Join(flags, ""))
		return
	}
	p.note("Infra templates are immutable, so %s stays, unused.", sub.Infra.Ref)
	if len(sub.group.Machines) > 0 {
		p.note("A running instance cannot change host, so the machines of %s keep the old settings, and their findings, until they are replaced.", sub.Target.Name)
	}
}
