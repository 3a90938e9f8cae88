package fleet

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// Zone is what one cluster has in one zone.
type Zone struct {
	Cluster join.GroupID
	// Name is empty for what is bound to no zone, or to none that is known.
	Name string
	// Shares are in the order of the tree.
	Shares []*Share
}

// Share is the part of a set, a deployment or a pool, or of the machines without any, that is in one zone.
type Share struct {
	Group *Group
	// Bound is set if the group makes its machines in this zone. Those of another have only strayed into it.
	Bound bool
	// Machines are not being deleted.
	Machines []*join.Machine
	// Wanted is the replicas of a bound group, and the machines of one that has no replicas.
	Wanted int
}

// Zones lists the zones by cluster and name, with the nameless one last in each.
func (s *Snapshot) Zones() []*Zone {
	type key struct {
		cluster join.GroupID
		name    string
	}
	zones := map[key]*Zone{}
	shareOf := func(g *Group, name string) *Share {
		k := key{g.ID.ClusterGroup(), name}
		if zones[k] == nil {
			zones[k] = &Zone{Cluster: k.cluster, Name: name}
		}
		zone := zones[k]
		if len(zone.Shares) == 0 || zone.Shares[len(zone.Shares)-1].Group != g {
			zone.Shares = append(zone.Shares, &Share{Group: g})
		}
		return zone.Shares[len(zone.Shares)-1]
	}
	for g := range s.Groups.All() {
		holder := g
		if parent, _ := g.ID.Parent(); g.Set != nil && g.Set.Owner != nil {
			holder = cmp.Or(s.Group(parent), g)
		}
		source, info := holder.template()
		home := s.Cluster.Converter.Placement(source, convert.Surroundings{}, convert.Zone)
		if info != nil && holder == g && home != "" {
			share := shareOf(g, home)
			share.Bound = true
			share.Wanted = int(info.Desired())
		}
		for _, m := range join.Living(g.Machines) {
			share := shareOf(holder, s.zoneOf(m))
			share.Machines = append(share.Machines, m)
			if info == nil || home == "" {
				share.Wanted++
			}
		}
	}
	return slices.SortedFunc(maps.Values(zones), func(a, b *Zone) int {
		if (a.Name == "") != (b.Name == "") {
			return cmp.Or(a.Cluster.Compare(b.Cluster), cmp.Compare(b.Name, a.Name))
		}
		return cmp.Or(a.Cluster.Compare(b.Cluster), text.Natural(a.Name, b.Name))
	})
}

// template is that of a set, a deployment or a pool. It is zero for any other group.
func (g *Group) template() (convert.Source, *object.SetInfo) {
	if set := g.SetPair(); set != nil {
		return set.Source(set.Shown().Role.Side()), set.Shown().Set
	}
	if o := g.Object; o != nil && (o.Role == object.Deployment || o.Role == object.MachinePool) {
		return convert.Source{Object: o, Infra: g.Infra}, &o.Controller.SetInfo
	}
	return convert.Source{}, nil
}

func (s *Snapshot) zoneOf(m *join.Machine) string {
	var around convert.Surroundings
	if m.Node != nil {
		around.Node = m.Node.Object
	}
	return s.Cluster.Converter.Placement(m.Source(m.Shown().Role.Side()), around, convert.Zone)
}

// Capacity is what some machines offer.
type Capacity struct {
	// Ready counts the machines whose Node is Ready. MilliCPU and Memory, in bytes, are theirs.
	Ready            int
	MilliCPU, Memory int64
	// Unsized counts those of them whose size is unknown.
	Unsized int
}

// Add adds another capacity.
func (c *Capacity) Add(other Capacity) {
	c.Ready += other.Ready
	c.MilliCPU += other.MilliCPU
	c.Memory += other.Memory
	c.Unsized += other.Unsized
}

// Capacity goes by each Node's status.capacity.
func (sh *Share) Capacity() Capacity {
	var total Capacity
	for _, m := range sh.Machines {
		var status struct {
			Capacity corev1.ResourceList `json:"capacity"`
		}
		switch {
		case m.Node != nil && m.Node.Condition("Ready").True():
			_ = json.Unmarshal(m.Node.Status.Bytes(), &status) // What cannot be read is counted as unsized.
		case !m.NodeElsewhere() || !m.Shown().Condition("NodeReady").True() && !m.Shown().Condition("NodeHealthy").True():
			continue
		}
		one := Capacity{Ready: 1, MilliCPU: status.Capacity.Cpu().MilliValue(), Memory: status.Capacity.Memory().Value()}
		if one.MilliCPU == 0 || one.Memory == 0 {
			one = Capacity{Ready: 1, Unsized: 1}
		}
		total.Add(one)
	}
	return total
}
