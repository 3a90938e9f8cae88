package drift

import (
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// value is a key's value, or its absence.
type value struct {
	text    string
	present bool
}

func at(values map[string]string, key string) value {
	text, present := values[key]
	return value{text, present}
}

// place is one map that holds keys. A MAPI object has two: its own, then the one for its Node.
type place struct {
	level  Level
	object *object.Object
	in     object.Map
	// inTemplate is set for the maps of a set's template, as against an object's own.
	inTemplate bool
	raw        map[string]string
}

// spellsRoles reports whether the map is MAPI's own labels, where a role is the value of two keys.
func (p *place) spellsRoles() bool {
	return p.in == object.Labels && p.object.Role.Side() == object.MAPI
}

// at looks a key up as Cluster API spells it, so that levels can be compared.
func (p *place) at(key string) value {
	if role, ok := strings.CutPrefix(key, object.NodeRolePrefix); ok && role != "" && p.spellsRoles() &&
		(p.raw[object.MAPIRoleLabel] == role || p.raw[object.MAPITypeLabel] == role) {
		return value{present: true}
	}
	return at(p.raw, key)
}

// path leads to the map within its object.
func (p *place) path() []string {
	if p.inTemplate {
		return slices.Concat([]string{"spec", "template"}, mapPaths[p.in])
	}
	return slices.Clone(mapPaths[p.in])
}

func (p *place) forNode() bool { return p.in == object.NodeLabels || p.in == object.NodeAnnotations }

// chain is the way that labels, or annotations, take from a template down to a Node.
type chain struct {
	in                                     object.Map
	template, machine, mirror, infra, node []place
	// infraTemplate holds keys that go straight to the infra machine.
	infraTemplate map[string]string
	// templateMerged and machineMerged are set once a flip has copied each key into both of MAPI's maps.
	templateMerged, machineMerged bool
	// side is in charge of the machine, or of the set in a chain that has no machine.
	side object.Side
	// propagating is set when the set keeps its machines' keys current, as only Cluster API does.
	propagating bool
	// syncing is set when the mirror is expected to follow.
	syncing bool
	// passesAll is set when Cluster API copies every key to the Node, as OpenShift's does from 4.19.
	passesAll bool
}

func (c *chain) noun() string {
	if c.in == object.Labels {
		return "label"
	}
	return "annotation"
}

func (c *chain) places() []place {
	return slices.Concat(c.template, c.machine, c.mirror, c.infra, c.node)
}

// keys lists the keys worth judging, or with all set, worth showing.
func (c *chain) keys(all bool) []string {
	keys := make([]string, 0, 8)
	add := func(key string) {
		if !slices.Contains(keys, key) && (all || !ControllerKey(key)) {
			keys = append(keys, key)
		}
	}
	for _, places := range [...][]place{c.template, c.machine, c.mirror, c.infra} {
		for i := range places {
			for key, value := range places[i].raw {
				if add(key); (key == object.MAPIRoleLabel || key == object.MAPITypeLabel) && value != "" && places[i].spellsRoles() {
					add(object.NodeRolePrefix + value)
				}
			}
		}
	}
	if c.node != nil {
		// A Node has dozens of keys of its own, so start from the records of those that are not.
		node := &c.node[0]
		consider := func(key string) {
			if !slices.Contains(keys, key) && !ControllerKey(key) && node.at(key).present && c.leftOnNode(key) {
				keys = append(keys, key)
			}
		}
		for key := range strings.SplitSeq(node.object.Annotations[c.record()], ",") {
			consider(key)
		}
		for i := range node.object.Managers {
			if m := &node.object.Managers[i]; copiesKeys(m.Name) {
				for key := range m.Keys(c.in) {
					consider(key)
				}
			}
		}
	}
	slices.Sort(keys)
	return keys
}

func pick(m object.Metadata, in object.Map) map[string]string {
	if in == object.Labels {
		return m.Labels
	}
	return m.Annotations
}

var mapPaths = [...][]string{
	object.Labels: {"metadata", "labels"}, object.Annotations: {"metadata", "annotations"},
	object.NodeLabels: {"spec", "metadata", "labels"}, object.NodeAnnotations: {"spec", "metadata", "annotations"},
}

// placesOf returns an object's maps of one kind; for a set, those of its template.
func placesOf(o *object.Object, level Level, in object.Map) []place {
	if !o.FullyDecoded() {
		return nil
	}
	own, forNode := o.Metadata, object.Metadata{}
	switch {
	case o.Set != nil:
		own, forNode = o.Set.TemplateMetadata, o.Set.Template.NodeMetadata
	case o.Machine != nil:
		forNode = o.Machine.NodeMetadata
	}
	first := place{level, o, in, o.Set != nil, pick(own, in)}
	if o.Role.Side() == object.MAPI {
		return []place{first, {level, o, in + object.NodeLabels, o.Set != nil, pick(forNode, in)}}
	}
	return []place{first}
}

// merged reports whether a MAPI object has been a mirror. That copies all its labels into the map
// for its Node, even those that name its cluster and set, which nobody else puts there.
func merged(labels []place) bool {
	if len(labels) != 2 || len(labels[1].raw) == 0 {
		return len(labels) == 1
	}
	copied, all := 0, true
	for key := range labels[0].raw {
		switch {
		case key == object.MAPIRoleLabel || key == object.MAPITypeLabel:
			all = all && labels[1].at(object.NodeRolePrefix+labels[0].raw[key]).present
			copied++
		case ControllerKey(key):
		case !labels[1].at(key).present:
			all = false
		case strings.HasPrefix(key, "machine.openshift.io/cluster-api-"):
			return true
		default:
			copied++
		}
	}
	return all && copied > 1
}

func chainsOf(cluster *join.Cluster, s *join.Pair, m *join.Machine) []chain {
	if !m.Authoritative().FullyDecoded() {
		return nil
	}
	chains := make([]chain, 2)
	for i, in := range []object.Map{object.Labels, object.Annotations} {
		c := &chains[i]
		c.in, c.side, c.syncing = in, m.Side, m.Synchronized().True()
		c.passesAll = !cluster.PredatesMigration() && (m.MAPI != nil || cluster.OnOpenShift(m.CAPI))
		c.machine, c.mirror, c.infra = placesOf(m.Authoritative(), AtMachine, in), placesOf(m.Mirror(), AtMirror, in), placesOf(m.Infra, AtInfra, in)
		if joined(m) {
			c.node = placesOf(m.Node.Object, AtNode, in)
		}
		if s != nil {
			c.template, c.propagating = placesOf(s.Authoritative(), AtTemplate, in), s.Side == object.CAPI
			if s.Infra != nil {
				c.infraTemplate = pick(s.Infra.Infra.TemplateMetadata, in)
			}
		}
	}
	labels, annotations := &chains[0], &chains[1]
	labels.templateMerged, labels.machineMerged = merged(labels.template), merged(labels.machine)
	annotations.templateMerged, annotations.machineMerged = labels.templateMerged, labels.machineMerged
	return chains
}

// joined reports whether a machine has a Node that its controller has linked, and so passes keys to.
func joined(m *join.Machine) bool {
	return m.Node != nil && (m.NodeName() != "" || !strings.HasPrefix(m.Phase(), "Provision"))
}

// templateChains lead from a set's template to its mirror's.
func templateChains(s *join.Pair) []chain {
	if !s.Authoritative().FullyDecoded() {
		return nil
	}
	var chains []chain
	for _, in := range []object.Map{object.Labels, object.Annotations} {
		chains = append(chains, chain{
			in: in, side: s.Side, syncing: s.MirrorCurrent(),
			template: placesOf(s.Authoritative(), AtTemplate, in), mirror: placesOf(s.Mirror(), AtMirror, in),
		})
	}
	return chains
}

// union is a key's value as Cluster API would hold it: where MAPI's maps disagree, the Node's wins.
func union(places []place, key string) value {
	for i := len(places) - 1; i >= 0; i-- {
		if v := places[i].at(key); v.present {
			return v
		}
	}
	return value{}
}
