package sim

import (
	"cmp"
	"slices"

	"github.com/machinetui/machinetui/internal/object"
)

// item is the newest known version of an object. A write updates it in place.
type item struct {
	*object.Object
	doc doc
}

func newItem(d doc) (*item, error) {
	ref := refOf(d)
	o, err := object.DecodeAs(encode(d), resourceOf(ref).Kind, ref.APIVersion)
	if err != nil {
		return nil, err
	}
	return &item{o, d}, nil
}

type itemKey struct {
	role            object.Role
	namespace, name string
}

func (it *item) key() itemKey { return itemKey{it.Role, it.Namespace, it.Name} }

// scope is the object's namespace, or empty if that is its kind's home. So an object and its
// mirror share a scope.
func (it *item) scope() string {
	if it.Namespace == resources[it.Role].home {
		return ""
	}
	return it.Namespace
}

// link finds the objects of a role by something other than their name: an owner, a template,
// a Node, a provider ID or an address. Every object also has the empty link.
type link struct {
	role object.Role
	to   string
}

// The links that stand for a class of objects. No name can equal them.
const (
	controlPlaneLink = "<control plane>"
	unscheduledLink  = "<unscheduled>"
)

func (it *item) links() []link {
	links := []link{{role: it.Role}}
	add := func(targets ...string) {
		for _, to := range targets {
			if to != "" {
				links = append(links, link{it.Role, to})
			}
		}
	}
	switch {
	case it.Machine != nil:
		add(it.Owner("MachineSet"), it.Machine.ProviderID, it.Machine.InfraRef.Name, addressOf(it, "InternalIP"))
	case it.Set != nil:
		add(it.Set.Template.InfraRef.Name, it.Owner("MachineDeployment"))
	case it.Node != nil:
		add(it.Node.ProviderID)
	case it.Role == object.InfraTemplate:
		add(it.Labels[object.MAPISetLabel])
	case it.Role == object.InfraMachine:
		add(addressOf(it, "InternalIP"))
	case it.Role == podRole:
		add(cmp.Or(nodeNameOf(it), unscheduledLink), it.Owner("ReplicaSet"), it.Owner("DaemonSet"))
	}
	if it.inControlPlane() {
		add(controlPlaneLink)
	}
	return links
}

// inControlPlane goes by what the object's own controllers look at.
func (it *item) inControlPlane() bool {
	switch it.Role {
	case object.CAPIMachine:
		return it.HasLabel(object.CAPIControlPlaneLabel)
	case object.MAPIMachine:
		return it.Labels[object.MAPIRoleLabel] == "master" || it.Labels[object.MAPIRoleLabel] == "control-plane"
	case object.Node:
		return it.HasLabel(object.NodeRolePrefix+"master") || it.HasLabel(object.NodeRolePrefix+"control-plane")
	default:
		return false
	}
}

// cache holds what the watches reported and, ahead of them, what the controllers wrote. So a
// controller never acts twice for want of seeing its own write.
type cache struct {
	items  map[itemKey]*item
	linked map[link]map[*item]bool
	// removed holds the UIDs of removed objects until the watch has caught up with the removal.
	removed map[string]bool
	// changed is told of each version that comes or goes.
	changed func(*item)
}

func newCache(changed func(*item)) *cache {
	return &cache{items: map[itemKey]*item{}, linked: map[link]map[*item]bool{}, removed: map[string]bool{}, changed: changed}
}

// findAll lists the objects with the link in every namespace, by namespace and name.
func (c *cache) findAll(role object.Role, to string) []*item {
	return c.findFunc(link{role, to}, func(*item) bool { return true })
}

func (c *cache) findFunc(l link, wanted func(*item) bool) []*item {
	var found []*item
	for it := range c.linked[l] {
		if wanted(it) {
			found = append(found, it)
		}
	}
	slices.SortFunc(found, func(a, b *item) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return found
}

// put stores a version of an object, unless a later one is known. It returns the newest, or nil
// if the object is gone or cannot be read.
func (c *cache) put(d doc) *item {
	if c.removed[field[string](d, "metadata", "uid")] {
		return nil
	}
	ref := refOf(d)
	it := c.items[itemKey{resourceOf(ref).Role, ref.Namespace, ref.Name}]
	if it != nil && revisionOf(it.ResourceVersion) >= revisionOf(field[string](d, "metadata", "resourceVersion")) {
		return it
	}
	next, err := newItem(d)
	switch {
	case err != nil:
		return nil
	case it == nil:
		it = next
	case it.Same(next.Object):
		*it = *next
		return it
	default:
		c.drop(it)
		*it = *next
	}
	c.items[it.key()] = it
	for _, l := range it.links() {
		if c.linked[l] == nil {
			c.linked[l] = map[*item]bool{}
		}
		c.linked[l][it] = true
	}
	c.changed(it)
	return it
}

func (c *cache) drop(it *item) {
	delete(c.items, it.key())
	for _, l := range it.links() {
		delete(c.linked[l], it)
		if len(c.linked[l]) == 0 {
			delete(c.linked, l)
		}
	}
	c.changed(it)
}

// markRemoved drops an object that a controller removed.
func (c *cache) markRemoved(it *item) {
	c.removed[it.UID] = true
	c.drop(it)
}

// deleted takes a watch's word that an object is gone.
func (c *cache) deleted(key itemKey, uid string) {
	delete(c.removed, uid)
	if it := c.items[key]; it != nil && it.UID == uid {
		c.drop(it)
	}
}

// replace takes a complete list of a kind, made at the given revision.
func (c *cache) replace(r resource, list []doc, revision int64) {
	listed := map[*item]bool{}
	for _, d := range list {
		listed[c.put(d)] = true
	}
	for _, it := range c.findAll(r.Role, "") {
		if it.Kind == r.Name && !listed[it] && revisionOf(it.ResourceVersion) <= revision {
			c.drop(it)
		}
	}
}

// view is the part of a cache that lies in one scope, with the cluster-scoped objects.
type view struct {
	*cache
	scope string
}

// beside is the view in which an object's references resolve.
func (c *cache) beside(it *item) view { return view{c, it.scope()} }

func (v view) namespaceOf(role object.Role) string {
	if resources[role].home == "" {
		return ""
	}
	return cmp.Or(v.scope, resources[role].home)
}

func (v view) get(role object.Role, name string) *item {
	return v.items[itemKey{role, v.namespaceOf(role), name}]
}

// find lists the objects with the link, by name.
func (v view) find(role object.Role, to string) []*item {
	namespace := v.namespaceOf(role)
	return v.findFunc(link{role, to}, func(it *item) bool { return it.Namespace == namespace })
}

// only is the one object of a role such as Infrastructure, or nil.
func (v view) only(role object.Role) *item {
	if found := v.find(role, ""); len(found) > 0 {
		return found[0]
	}
	return nil
}

// machinesOf lists the Machines that a set owns, on both sides.
func (v view) machinesOf(set string) []*item {
	return append(v.find(object.MAPIMachine, set), v.find(object.CAPIMachine, set)...)
}

// counterpart is the other API's copy of a set or Machine, or nil.
func (v view) counterpart(it *item) *item { return v.get(counterpartRole[it.Role], it.Name) }

// infraOf is the infra machine of a CAPI Machine or the template of a CAPI set. Either may be nil.
func (v view) infraOf(capi *item) *item {
	switch {
	case capi == nil:
		return nil
	case capi.Set != nil:
		return v.get(object.InfraTemplate, capi.Set.Template.InfraRef.Name)
	}
	return v.get(object.InfraMachine, capi.Machine.InfraRef.Name)
}

// clusterOf is the Cluster of a Cluster API object, or nil.
func (v view) clusterOf(it *item) *item { return v.get(object.CAPICluster, it.ClusterName()) }

// where lists the items that pass a test.
func where(items []*item, passes func(*item) bool) []*item {
	return slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return !passes(it) })
}

func countIf(items []*item, counts func(*item) bool) int64 { return int64(len(where(items, counts))) }
