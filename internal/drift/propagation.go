package drift

import (
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// keyValue is a key's value, or its absence.
type keyValue struct {
	text    string
	present bool
}

func lookup(values map[string]string, key string) keyValue {
	text, present := values[key]
	return keyValue{text, present}
}

// metadataMap is one map of labels or annotations. A MAPI object has two: its own, then the one for its Node.
type metadataMap struct {
	level  Level
	object *object.Object
	in     object.Map
	// inTemplate is set for the maps of a set's template, as against an object's own.
	inTemplate bool
	raw        map[string]string
}

// spellsRoles reports whether the map is MAPI's own labels, where a role is the value of two keys.
func (m *metadataMap) spellsRoles() bool {
	return m.in == object.Labels && m.object.Role.Side() == object.MAPI
}

// get looks a key up as Cluster API spells it, so that levels can be compared.
func (m *metadataMap) get(key string) keyValue {
	role, isRole := strings.CutPrefix(key, object.NodeRolePrefix)
	if isRole && role != "" && m.spellsRoles() && (m.raw[object.MAPIRoleLabel] == role || m.raw[object.MAPITypeLabel] == role) {
		return keyValue{present: true}
	}
	return lookup(m.raw, key)
}

var mapPaths = [...][]string{
	object.Labels:          {"metadata", "labels"},
	object.Annotations:     {"metadata", "annotations"},
	object.NodeLabels:      {"spec", "metadata", "labels"},
	object.NodeAnnotations: {"spec", "metadata", "annotations"},
}

// fieldPath leads to the map within its object.
func (m *metadataMap) fieldPath() []string {
	if m.inTemplate {
		return slices.Concat([]string{"spec", "template"}, mapPaths[m.in])
	}
	return slices.Clone(mapPaths[m.in])
}

func (m *metadataMap) forNode() bool {
	return m.in == object.NodeLabels || m.in == object.NodeAnnotations
}

// mergedValue is a key's value as Cluster API would hold it: where MAPI's maps disagree, the Node's wins.
func mergedValue(maps []metadataMap, key string) keyValue {
	for i := len(maps) - 1; i >= 0; i-- {
		if v := maps[i].get(key); v.present {
			return v
		}
	}
	return keyValue{}
}

// propagationPath is the way that labels, or annotations, take from a template down to a Node, or from
// a set to its mirror.
type propagationPath struct {
	// These three are nil on a path that has no machine, and set also for a machine without a set.
	cluster *join.Cluster
	set     *join.Pair
	subject *join.Machine

	in                                     object.Map
	template, machine, mirror, infra, node []metadataMap
	// templateMerged and machineMerged are set once a flip has copied each key into both of MAPI's maps.
	templateMerged, machineMerged bool
	// side is authoritative for the machine, or for the set on a path that has no machine.
	side object.Side
	// setPropagates is set when the set keeps its machines' keys current, as only Cluster API does.
	setPropagates bool
	// syncing is set when the mirror is expected to follow.
	syncing bool
}

func (p *propagationPath) cause() Cause {
	if p.in == object.Labels {
		return LabelDrift
	}
	return AnnotationDrift
}

func (p *propagationPath) noun() string {
	if p.in == object.Labels {
		return "label"
	}
	return "annotation"
}

// maps yields the path's maps from the top down.
func (p *propagationPath) maps(yield func(*metadataMap) bool) {
	for _, level := range [...][]metadataMap{p.template, p.machine, p.mirror, p.infra, p.node} {
		for i := range level {
			if !yield(&level[i]) {
				return
			}
		}
	}
}

func (p *propagationPath) lastWrite() time.Time {
	involved := make([]*object.Object, 0, 8)
	for m := range p.maps {
		involved = append(involved, m.object)
	}
	return lastWrite(involved...)
}

// keys lists the keys on the path, in order. A Node has dozens of its own, which are left out.
func (p *propagationPath) keys() []string {
	keys := make([]string, 0, 32)
	for _, maps := range [...][]metadataMap{p.template, p.machine, p.mirror, p.infra} {
		for i := range maps {
			for key, value := range maps[i].raw {
				keys = append(keys, key)
				namesRole := key == object.MAPIRoleLabel || key == object.MAPITypeLabel
				if namesRole && value != "" && maps[i].spellsRoles() {
					keys = append(keys, object.NodeRolePrefix+value)
				}
			}
		}
	}
	if p.node != nil {
		keys = p.appendNodeKeys(keys)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// appendNodeKeys adds the keys that the Node is on record as having from its Machine.
func (p *propagationPath) appendNodeKeys(keys []string) []string {
	node := &p.node[0]
	consider := func(key string) {
		if !slices.Contains(keys, key) && !ControllerKey(key) && node.get(key).present && p.inheritedByNode(key) {
			keys = append(keys, key)
		}
	}
	for key := range strings.SplitSeq(node.object.Annotations[nodeRecord(p.in)], ",") {
		consider(key)
	}
	for i := range node.object.Managers {
		manager := &node.object.Managers[i]
		if !copiesKeys(manager.Name) {
			continue
		}
		for key := range manager.Keys(p.in) {
			consider(key)
		}
	}
	return keys
}

func mapIn(m object.Metadata, in object.Map) map[string]string {
	if in == object.Labels {
		return m.Labels
	}
	return m.Annotations
}

// mapsOf returns an object's maps of one kind; for a set, those of its template.
func mapsOf(o *object.Object, level Level, in object.Map) []metadataMap {
	if !o.FullyDecoded() {
		return nil
	}
	own := o.Metadata
	var forNode object.Metadata
	switch {
	case o.Set != nil:
		own = o.Set.TemplateMetadata
		forNode = o.Set.Template.NodeMetadata
	case o.Machine != nil:
		forNode = o.Machine.NodeMetadata
	}
	first := metadataMap{level: level, object: o, in: in, inTemplate: o.Set != nil, raw: mapIn(own, in)}
	if o.Role.Side() != object.MAPI {
		return []metadataMap{first}
	}
	second := first
	second.in += object.NodeLabels
	second.raw = mapIn(forNode, in)
	return []metadataMap{first, second}
}

// mapsMerged reports whether a MAPI object has been a mirror. That copies all its labels into the map
// for its Node, even those that name its cluster and set, which nobody else puts there.
func mapsMerged(labels []metadataMap) bool {
	if len(labels) != 2 || len(labels[1].raw) == 0 {
		return len(labels) == 1
	}
	forNode := &labels[1]
	copied := 0
	allCopied := true
	for key, value := range labels[0].raw {
		switch {
		case key == object.MAPIRoleLabel || key == object.MAPITypeLabel:
			allCopied = allCopied && forNode.get(object.NodeRolePrefix+value).present
			copied++
		case ControllerKey(key):
		case !forNode.get(key).present:
			allCopied = false
		case strings.HasPrefix(key, "machine.openshift.io/cluster-api-"):
			return true
		default:
			copied++
		}
	}
	return allCopied && copied > 1
}

var keyMaps = [...]object.Map{object.Labels, object.Annotations}

// machinePaths returns the paths of a machine's labels and of its annotations. The set can be nil.
func machinePaths(c *join.Cluster, set *join.Pair, m *join.Machine) []propagationPath {
	if !m.Authoritative().FullyDecoded() {
		return nil
	}
	paths := make([]propagationPath, len(keyMaps))
	for i, in := range keyMaps {
		p := propagationPath{cluster: c, set: set, subject: m, in: in, side: m.Side, syncing: m.Synchronized().True()}
		p.machine = mapsOf(m.Authoritative(), AtMachine, in)
		p.mirror = mapsOf(m.Mirror(), AtMirror, in)
		p.infra = mapsOf(m.Infra, AtInfra, in)
		if nodeLinked(m) {
			p.node = mapsOf(m.Node.Object, AtNode, in)
		}
		if set != nil {
			p.template = mapsOf(set.Authoritative(), AtTemplate, in)
			p.setPropagates = set.Side == object.CAPI
		}
		paths[i] = p
	}
	// Only the labels tell, since annotations include none of the controllers' own.
	templateMerged := mapsMerged(paths[0].template)
	machineMerged := mapsMerged(paths[0].machine)
	for i := range paths {
		paths[i].templateMerged = templateMerged
		paths[i].machineMerged = machineMerged
	}
	return paths
}

// nodeLinked reports whether a machine has a Node that its controller has linked, and so passes keys to.
func nodeLinked(m *join.Machine) bool {
	return m.Node != nil && (m.NodeName() != "" || !strings.HasPrefix(m.Phase(), "Provision"))
}

// templatePaths lead from a set's template to its mirror's.
func templatePaths(set *join.Pair) []propagationPath {
	if !set.Authoritative().FullyDecoded() {
		return nil
	}
	var paths []propagationPath
	for _, in := range keyMaps {
		paths = append(paths, propagationPath{
			in:       in,
			side:     set.Side,
			syncing:  set.MirrorCurrent(),
			template: mapsOf(set.Authoritative(), AtTemplate, in),
			mirror:   mapsOf(set.Mirror(), AtMirror, in),
		})
	}
	return paths
}
