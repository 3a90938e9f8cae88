package fleet

import (
	"slices"
	"sync"

	"github.com/machinetui/machinetui/internal/join"
)

// lookup finds the positions of groups by what they hold. Each map is made on first use, and
// snapshots share it until a group or a machine comes or goes.
type lookup struct {
	setsOnce, machinesOnce, ownersOnce sync.Once
	sets, machines                     map[join.ID]int
	owners                             map[ownerID]int
}

type ownerID struct {
	kind string
	join.ID
}

// sameMembers reports whether a lookup that was made for one version of a group holds for another.
func sameMembers(before, after *Group) bool {
	sameSet := (before.SetPair() == nil) == (after.SetPair() == nil)
	return sameSet && slices.EqualFunc(before.Machines, after.Machines, func(a, b *join.Machine) bool { return a == b || a.ID == b.ID })
}

func groupAt[K comparable](s *Snapshot, positions map[K]int, key K) *Group {
	if i, found := positions[key]; found {
		return s.Groups.At(i)
	}
	return nil
}

// Owner finds the group of a MachineDeployment, a MachinePool or an owner of another kind, or returns nil.
func (s *Snapshot) Owner(kind string, id join.ID) *Group {
	s.lookup.ownersOnce.Do(func() {
		s.lookup.owners = map[ownerID]int{}
		for i := range s.Groups.Len() {
			if g := s.Groups.At(i); g.ID.Kind == join.OfOwner {
				s.lookup.owners[ownerID{g.ID.Owner.Kind, join.ID{Namespace: g.ID.Namespace, Name: g.ID.Owner.Name}}] = i
			}
		}
	})
	return groupAt(s, s.lookup.owners, ownerID{kind, id})
}

// Set finds the group of a set that can be seen, or returns nil.
func (s *Snapshot) Set(id join.ID) *Group {
	s.lookup.setsOnce.Do(func() {
		s.lookup.sets = make(map[join.ID]int, s.Totals.Sets)
		for i := range s.Groups.Len() {
			if g := s.Groups.At(i); g.SetPair() != nil {
				s.lookup.sets[g.ID.Set()] = i
			}
		}
	})
	return groupAt(s, s.lookup.sets, id)
}

// Machine finds a machine and its group, or returns nils.
func (s *Snapshot) Machine(id join.ID) (*Group, *join.Machine) {
	s.lookup.machinesOnce.Do(func() {
		s.lookup.machines = make(map[join.ID]int, s.Totals.Machines)
		for i := range s.Groups.Len() {
			for _, m := range s.Groups.At(i).Machines {
				s.lookup.machines[m.ID] = i
			}
		}
	})
	g := groupAt(s, s.lookup.machines, id)
	if g == nil {
		return nil, nil
	}
	return g, g.Machine(id.Name)
}
