package drift

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

var roleNotOnNodes = register(Rule{
	Name: "role-not-on-nodes", Family: MetadataFamily, Severity: Info,
	Fires: "A Machine API template has a Node role in `metadata`, which labels only Machines, and not in `spec.metadata`.",
	Quiet: "`worker`, `master` and `control-plane`, which the kubelet sets.",
	many:  "%s do not give their role to their Nodes",
})

func (r *report) setMetadata(g *join.Group) {
	s := g.Set
	if s.Migrating() || !s.Authoritative().FullyDecoded() {
		return
	}
	r.rolesForNodes(s)
	r.deploymentTemplate(s)
	if s.Mirror() == nil {
		return
	}
	r.keysOnPaths(templatePaths(&s.Pair))
	if s.MirrorCurrent() && s.Mirror().FullyDecoded() {
		r.setOwnKeys(&s.Pair)
	}
}

// setOwnKeys compares a set's own labels and annotations with its mirror's. They go no further down.
func (r *report) setOwnKeys(s *join.Pair) {
	for _, in := range keyMaps {
		own := func(o *object.Object, level Level) []metadataMap {
			return []metadataMap{{level: level, object: o, in: in, raw: mapIn(o.Metadata, in)}}
		}
		p := propagationPath{in: in, template: own(s.Authoritative(), AtTemplate), mirror: own(s.Mirror(), AtMirror)}
		for _, key := range p.keys() {
			if ControllerKey(key) || onlyInCAPI(key) || isRole(key) {
				continue
			}
			k := keyCheck{propagationPath: &p, key: key}
			k.expect(mismatch{metadataMap: &p.mirror[0], want: mergedValue(p.template, key), heals: true, locked: true})
			if len(k.mismatches) > 0 {
				r.add(r.keyFinding(&p, key, k.mismatches))
			}
		}
	}
}

var kubeletRoles = []string{"worker", "master", "control-plane"}

// rolesForNodes reports the roles that a Machine API template puts in the wrong one of its two maps.
func (r *report) rolesForNodes(s *join.Set) {
	if s.Side != object.MAPI || s.SideOfNewMachines() != object.MAPI {
		return
	}
	set := s.MAPI.Set
	for _, key := range slices.Sorted(maps.Keys(set.TemplateMetadata.Labels)) {
		role, isRole := strings.CutPrefix(key, object.NodeRolePrefix)
		if !isRole || slices.Contains(kubeletRoles, role) || set.Template.NodeMetadata.HasLabel(key) {
			continue
		}
		value := lookup(set.TemplateMetadata.Labels, key)
		f := roleNotOnNodes.on(s.MAPI, "role not on Nodes")
		f.Key = key
		f.detail = key
		f.at("spec.template.spec.metadata.labels["+key+"]", value.field(), "")
		f.Message = fmt.Sprintf("The Nodes of MachineSet %s do not get the label %s: spec.template.metadata labels only Machines.", s.Name, key)
		f.Remedy = "Add the label to spec.template.spec.metadata, then run machinetui repair for existing machines. " +
			"Nodes that change config pool are drained and rebooted."
		path := []string{"spec", "template", "spec", "metadata", "labels", key}
		f.orCure(LabelNewNodes, setting(s.MAPI, value.text, path...))
		r.add(f)
	}
}

// deploymentTemplate compares a set's template with its deployment's, which is where its keys start.
// The machines are checked against the set, so one cause gives one finding.
func (r *report) deploymentTemplate(s *join.Set) {
	deployment := s.Owner
	if s.Side != object.CAPI || !deployment.FullyDecoded() || deployment.Deleting() || !isCurrentSet(s.CAPI.Set, &deployment.Controller.SetInfo) {
		return
	}
	for _, in := range keyMaps {
		p := propagationPath{in: in, template: mapsOf(s.CAPI, AtTemplate, in)}
		wanted := mapIn(deployment.Controller.TemplateMetadata, in)
		keys := slices.AppendSeq(p.keys(), maps.Keys(wanted))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			want := lookup(wanted, key)
			got := p.template[0].get(key)
			if want == got || ControllerKey(key) || text.Masked(want.text) || text.Masked(got.text) {
				continue
			}
			f := metadataDrift.on(deployment, p.noun())
			f.Cause = p.cause()
			f.Key = key
			f.relate(s.CAPI)
			f.at(strings.Join(p.template[0].fieldPath(), ".")+"["+key+"]", want.field(), got.field())
			f.Since = lastWrite(deployment, s.CAPI)
			f.keyDiffers(want, got, false)
			f.Message = text.Sentence(fmt.Sprintf("%s %s is %s in the template of set %s; its deployment has it as %s", p.noun(), key, got, s.Name, want))
			f.Message += " " + willHeal
			f.Fix = p.copyToTemplate(key, want)
			f.advise("Check that neither the deployment nor its Cluster is paused. Repair copies the key to the set; to change it, edit the deployment's template.",
				ocDescribe(deployment))
			r.add(f)
		}
	}
}

// isCurrentSet reports whether a deployment keeps the set's template current. Old sets stay as they were.
func isCurrentSet(set, deployment *object.SetInfo) bool {
	a := &set.Template
	b := &deployment.Template
	sameBootstrap := a.BootstrapRef == b.BootstrapRef && a.UserData == b.UserData
	return set.Desired() > 0 && sameBootstrap && a.InfraRef == b.InfraRef && a.Version == b.Version && a.FailureDomain == b.FailureDomain
}
