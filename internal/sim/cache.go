package sim

import (
	"maps"
	"slices"

	"github.com/machinetui/machinetui/internal/object"
)

// item is the newest known version of an object. A write updates it in place.
type item struct {
	*object.Object
	doc doc
}

type itemKey struct {
	role object.Role
	name string
}

func (it *item) key() itemKey { return itemKey{it.Role, it.Name} }

// link finds the objects of a role by something other than their name: an owner, a template,
// a provider ID or an address. Every object also has the empty link.
type link struct {
	role object.Role
	to   string
}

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
		add(it.Set.Template.InfraRef.Name)
	case it.Node != nil:
		add(it.Node.ProviderID)
	case it.Role == object.InfraTemplate:
		add(it.Labels[object.MAPISetLabel])
	case it.Role == object.InfraMachine:
		add(addressOf(it, "InternalIP"))
	}
	return links
}

// cache holds what the watches reported and, ahead of them, what the controllers wrote. So a
// controller never acts twice for want of seeing its own write.
type cache struct {
	items  map[itemKey]*item
	linked map[link]map[string]bool
	// buried holds the UIDs of removed objects until the watch has caught up with the removal.
	buried map[string]bool
	// changed is told of each version that comes or goes.
	changed func(*item)
}

func (c *cache) get(role object.Role, name string) *item { return c.items[itemKey{role, name}] }

// find lists the objects with the link, by name.
func (c *cache) find(role object.Role, to string) []*item {
	var found []*item
	for _, name := range slices.Sorted(maps.Keys(c.linked[link{role, to}])) {
		found = append(found, c.get(role, name))
	}
	return found
}

// only is the one object of a role such as Infrastructure, or nil.
func (c *cache) only(role object.Role) *item {
	if found := c.find(role, ""); len(found) > 0 {
		return found[0]
	}
	return nil
}

// put stores a version of an object, unless a later one is known.
func (c *cache) put(role object.Role, d doc) {
	it := c.get(role, field[string](d, "metadata", "name"))
	if c.buried[field[string](d, "metadata", "uid")] ||
		it != nil && revisionOf(it.ResourceVersion) >= revisionOf(field[string](d, "metadata", "resourceVersion")) {
		return
	}
	o, err := object.DecodeAs(encode(d), resources[role].Kind, resources[role].apiVersion())
	if err != nil {
		return
	}
	if it != nil && it.Same(o) {
		*it = item{o, d}
		return
	}
	if it == nil {
		it = &item{}
	} else {
		c.drop(it)
	}
	*it = item{o, d}
	c.items[it.key()] = it
	for _, l := range it.links() {
		if c.linked[l] == nil {
			c.linked[l] = map[string]bool{}
		}
		c.linked[l][it.Name] = true
	}
	c.changed(it)
}

func (c *cache) drop(it *item) {
	delete(c.items, it.key())
	for _, l := range it.links() {
		if delete(c.linked[l], it.Name); len(c.linked[l]) == 0 {
			delete(c.linked, l)
		}
	}
	c.changed(it)
}

// bury drops an object that a controller removed.
func (c *cache) bury(it *item) {
	c.buried[it.UID] = true
	c.drop(it)
}

// deleted takes a watch's word that an object is gone.
func (c *cache) deleted(role object.Role, name, uid string) {
	delete(c.buried, uid)
	if it := c.get(role, name); it != nil && it.UID == uid {
		c.drop(it)
	}
}

// replace takes a complete list, made at the given revision.
func (c *cache) replace(role object.Role, list []doc, revision int64) {
	listed := map[string]bool{}
	for _, d := range list {
		listed[field[string](d, "metadata", "name")] = true
		c.put(role, d)
	}
	for _, it := range c.find(role, "") {
		if !listed[it.Name] && revisionOf(it.ResourceVersion) <= revision {
			c.drop(it)
		}
	}
}
