package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
)

// withoutSuperseded passes over the targets on which the job was taken back already, and that have been changed
// again since. They may look just as the job left them, but that is a later writer's doing.
func withoutSuperseded(s *fleet.Snapshot, writes []pastWrite, past journal.Job, history []journal.Job) ([]pastWrite, []*TargetPlan) {
	later := map[string][]journal.Record{}
	for _, r := range journal.Records(history) {
		if r.Job != past.ID && r.Result != journal.Failed && r.Time.After(past.Started) {
			later[r.UID] = append(later[r.UID], r)
		}
	}
	var skipped []*TargetPlan
	superseded := sets.New[Target]()
	for _, w := range writes {
		sub, found := w.target.find(s)
		if !found || superseded.Has(w.target) {
			continue
		}
		now := sub.current(w.ref.Key())
		for _, c := range w.changes {
			by := takenBackBy(c, later[w.uid])
			if by != "" && !superseded.Has(w.target) && !c.restoredIn(now.Field(c.Path...)) {
				superseded.Insert(w.target)
				skipped = append(skipped, planTarget(s, w.target, func(_ *fleet.Snapshot, _ subject, tp *TargetPlan) {
					tp.Say(takenBackAlready, by, fieldName(c.Path))
				}))
			}
		}
	}
	return slices.DeleteFunc(writes, func(w pastWrite) bool { return superseded.Has(w.target) }), skipped
}

// takenBackBy names a job that gave a field its old value again, or that found it so. It is empty if there is none.
func takenBackBy(c pastChange, later []journal.Record) string {
	for _, r := range later {
		for _, other := range r.Changes {
			restores := r.Result == journal.Applied && c.restoredIn(other.New)
			if slices.Equal(other.Path, c.Path) && (restores || c.restoredIn(other.Old)) {
				return cmp.Or(r.Job, r.ID)
			}
		}
	}
	return ""
}

// restoredIn reports whether a value is the one that the job found. An authority that was unset meant Machine API.
func (c pastChange) restoredIn(value any) bool {
	isAuthority := c.Path[len(c.Path)-1] == "authoritativeAPI"
	return reflect.DeepEqual(value, c.Old) || isAuthority && value == string(formerSide(c))
}

// pastChange is one field as a job found it and as it left it.
type pastChange struct {
	journal.Change
	// reversible is whether the planner that made the change knew of a safe way back.
	reversible bool
}

// restored names the field and, if it is one of an autoscaler's bounds, the value that it gets back.
func (c pastChange) restored() string {
	name := c.Path[len(c.Path)-1]
	if slices.ContainsFunc(everyBound, func(path []string) bool { return slices.Equal(path, c.Path) }) && c.Old != nil {
		return fmt.Sprint(name, " to ", c.Old)
	}
	return name
}

// pastWrite is the net effect of a job on one object.
type pastWrite struct {
	ref     object.Ref
	uid     string
	changes []pastChange
	// target is the set or machine that the object now belongs to. It is zero if the object is gone.
	target Target
}

func (w pastWrite) present() bool { return w.target != (Target{}) }

// created reports whether the job made the object, which had no UID to record until then.
func (w pastWrite) created() bool { return w.uid == "" }

func (w pastWrite) change(path []string) (pastChange, bool) {
	i := slices.IndexFunc(w.changes, func(c pastChange) bool { return slices.Equal(c.Path, path) })
	if i < 0 {
		return pastChange{}, false
	}
	return w.changes[i], true
}

func changesField(writes []pastWrite, path []string) bool {
	return slices.ContainsFunc(writes, func(w pastWrite) bool {
		_, changed := w.change(path)
		return changed
	})
}

// netWrites folds a job's records by object and field, in the order of each object's first write.
// A write that was never answered counts: the live object tells whether it was applied.
func netWrites(records []journal.Record) []pastWrite {
	var writes []pastWrite
	index := map[object.Key]int{}
	for _, r := range records {
		if r.Result == journal.Failed {
			continue
		}
		i, known := index[r.Object.Key()]
		if !known {
			i = len(writes)
			index[r.Object.Key()] = i
			writes = append(writes, pastWrite{ref: r.Object, uid: r.UID})
		}
		writes[i].add(r)
	}
	return slices.DeleteFunc(writes, func(w pastWrite) bool { return len(w.changes) == 0 })
}

func (w *pastWrite) add(r journal.Record) {
	for _, c := range r.Changes {
		net := pastChange{Change: c, reversible: r.Undo != ""}
		// What someone else wrote in between is not ours to take back.
		if earlier, again := w.change(c.Path); again && reflect.DeepEqual(earlier.New, c.Old) {
			net.Old = earlier.Old
			net.reversible = net.reversible && earlier.reversible
		}
		w.changes = slices.DeleteFunc(w.changes, func(other pastChange) bool { return slices.Equal(other.Path, c.Path) })
		if len(net.Path) > 0 && !reflect.DeepEqual(net.Old, net.New) {
			w.changes = append(w.changes, net)
		}
	}
}

// locateWrites finds the target of each object that still exists. A name alone proves nothing, as
// another cluster can have the same ones.
func locateWrites(s *fleet.Snapshot, writes []pastWrite) []pastWrite {
	index := map[object.Key]*pastWrite{}
	for i := range writes {
		index[writes[i].ref.Key()] = &writes[i]
	}
	claim := func(t Target, objects ...*object.Object) {
		for _, o := range objects {
			if o == nil {
				continue
			}
			w := index[o.Key()]
			if w != nil && !w.created() && w.uid == o.UID {
				w.target = t
			}
		}
	}
	for g := range s.Groups.All() {
		t, isTarget := TargetOf(g, nil)
		switch {
		case g.SetPair() != nil:
			claim(t, g.Set.MAPI, g.Set.CAPI, g.Set.Autoscaler)
		case isTarget:
			claim(t, g.Object)
		}
		for _, m := range g.Machines {
			claim(machineTarget(m), m.MAPI, m.CAPI, m.Infra)
			if m.Node != nil {
				claim(machineTarget(m), m.Node.Object)
			}
		}
	}
	for _, p := range s.Cluster.Pausables {
		t, _ := clusterLevelTarget(p.Ref)
		claim(t, p.Object)
	}
	return writes
}

// unseenKinds are those that cannot be read, and of which the job wrote to an object that would otherwise pass for deleted.
func unseenKinds(s *fleet.Snapshot, writes []pastWrite) []string {
	var kinds []string
	for _, h := range s.Kinds {
		hides := func(w pastWrite) bool {
			role := w.ref.Key().Role
			foundThroughMachine := role == object.Node || role == object.InfraMachine
			return !w.present() && !w.created() && (h.Kind.Role == role || h.Kind.Role.IsMachine() && foundThroughMachine)
		}
		if unreadable(h) && slices.ContainsFunc(writes, hides) {
			kinds = append(kinds, h.Kind.String())
		}
	}
	return kinds
}
