package drift

import (
	"maps"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/convert"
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
	path   []string
	// values spells keys as Cluster API does, so that levels can be compared; raw is as stored.
	values, raw map[string]string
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
	syncing   bool
	openShift bool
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
	keys := make([]string, 0, 16)
	for _, places := range [...][]place{c.template, c.machine, c.mirror, c.infra, c.node} {
		for i := range places {
			p := &places[i]
			for key := range p.values {
				if !slices.Contains(keys, key) && !ControllerKey(key) && (p.level != AtNode || c.leftOnNode(key)) {
					keys = append(keys, key)
				}
			}
			if all && p.level != AtNode {
				keys = slices.AppendSeq(keys, maps.Keys(p.raw))
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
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
	if !o.Whole() {
		return nil
	}
	own, forNode, prefix := o.Metadata, object.Metadata{}, []string(nil)
	switch {
	case o.Set != nil:
		own, forNode, prefix = o.Set.TemplateMetadata, o.Set.Template.NodeMetadata, []string{"spec", "template"}
	case o.Machine != nil:
		forNode = o.Machine.NodeMetadata
	}
	newPlace := func(in object.Map, values map[string]string) place {
		p := place{level: level, object: o, in: in, path: mapPaths[in], values: values, raw: values}
		if prefix != nil {
			p.path = slices.Concat(prefix, p.path)
		}
		return p
	}
	places := []place{newPlace(in, pick(own, in))}
	if o.Role.Side() == object.MAPI {
		if in == object.Labels {
			places[0].values = convert.MetadataToCAPI(object.Metadata{Labels: own.Labels}, object.Metadata{}).Labels
		}
		places = append(places, newPlace(in+object.NodeLabels, pick(forNode, in)))
	}
	return places
}

// merged reports whether a MAPI object has been a mirror. That copies the labels which name its
// cluster and set into the map for its Node, where nobody else puts them.
func merged(labels []place) bool {
	if len(labels) != 2 {
		return len(labels) == 1
	}
	copied := 0
	for key := range labels[0].values {
		if at(labels[1].values, key).present {
			if strings.HasPrefix(key, "machine.openshift.io/cluster-api-") {
				return true
			}
			copied++
		}
	}
	return copied > 1 && copied == len(labels[0].values)
}

func chainsOf(cluster *join.Cluster, s *join.Twins, m *join.Machine) []chain {
	if !m.Authoritative().Whole() {
		return nil
	}
	chains := make([]chain, 2)
	for i, in := range []object.Map{object.Labels, object.Annotations} {
		c := &chains[i]
		c.in, c.side, c.syncing = in, m.Side, m.Synchronized().True()
		c.openShift = m.MAPI != nil || cluster.OnOpenShift(m.CAPI)
		c.machine, c.mirror, c.infra = placesOf(m.Authoritative(), AtMachine, in), placesOf(m.Mirror(), AtMirror, in), placesOf(m.Infra, AtInfra, in)
		if m.Node != nil {
			c.node = placesOf(m.Node.Object, AtNode, in)
		}
		if s != nil {
			c.template, c.propagating = placesOf(s.Authoritative(), AtTemplate, in), s.Side == object.CAPI
			if s.Infra != nil {
				c.infraTemplate = pick(s.Infra.Infra.TemplateMetadata, in)
			}
		}
		c.templateMerged, c.machineMerged = merged(chains[0].template), merged(chains[0].machine)
	}
	return chains
}

// templateChains lead from a set's template to its mirror's.
func templateChains(s *join.Twins) []chain {
	if !s.Authoritative().Whole() {
		return nil
	}
	var chains []chain
	for _, in := range []object.Map{object.Labels, object.Annotations} {
		chains = append(chains, chain{
			in: in, side: s.Side, syncing: s.InStep(),
			template: placesOf(s.Authoritative(), AtTemplate, in), mirror: placesOf(s.Mirror(), AtMirror, in),
		})
	}
	return chains
}

// union is a key's value as Cluster API would hold it: where MAPI's maps disagree, the Node's wins.
func union(places []place, key string) value {
	for i := len(places) - 1; i >= 0; i-- {
		if v := at(places[i].values, key); v.present {
			return v
		}
	}
	return value{}
}
