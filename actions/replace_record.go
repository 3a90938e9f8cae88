package actions

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"time"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

const (
	// replacingAnnotation holds a replaceRecord on a set or deployment. On a Node, it says that a
	// replace turned off the autoscaler's scale-down there.
	replacingAnnotation = "machinetui.dev/replacing"
	// replaceMark is the value of a replace's delete marks, which tells them from anyone else's.
	replaceMark = "machinetui-replace"
)

// replaceRecord is all that a replace needs to resume. It changes in the same patch as the replicas,
// so the two always agree.
type replaceRecord struct {
	// For is the object's name. The annotation means nothing on a copy of it.
	For string `json:"for"`
	// Named are the machines that were asked for by name, some of which may be gone by now.
	Named []string `json:"named,omitempty"`
	// Whole is set once a replace has taken on the machines that are up to date too.
	Whole *wholeRecord `json:"whole,omitempty"`
	Round *roundRecord `json:"round,omitempty"`
}

// wholeRecord tells the machines that are still to be replaced from their replacements.
type wholeRecord struct {
	Before watermark `json:"before"`
	// Template is the fingerprint of what the replacements are made from.
	Template string `json:"template"`
}

// roundRecord is the machines that are being replaced now.
type roundRecord struct {
	Old         []string  `json:"old"`
	Before      watermark `json:"before"`
	RemoveFirst bool      `json:"removeFirst,omitempty"`
	// Replicas is the count to return to, and Extra is how far the round has moved it, up or down.
	Replicas int32 `json:"replicas"`
	Extra    int32 `json:"extra"`
}

// watermark divides the machines of a moment from later ones, by the server's clock alone.
type watermark struct {
	// Newest is when the newest machine was made. Times are whole seconds, so Names lists those of that second.
	Newest time.Time `json:"newest"`
	Names  []string  `json:"names"`
}

// born is when a machine's first copy was made. A mirror may be much younger.
func born(m *join.Machine) time.Time {
	return slices.MinFunc(m.Both(), func(a, b *object.Object) int { return a.Created.Compare(b.Created) }).Created
}

func watermarkOf(machines []*join.Machine) watermark {
	var mark watermark
	for _, m := range machines {
		if born(m).After(mark.Newest) {
			mark = watermark{Newest: born(m)}
		}
		if born(m).Equal(mark.Newest) {
			mark.Names = append(mark.Names, m.Name)
		}
	}
	slices.Sort(mark.Names)
	return mark
}

// covers reports whether a machine was there when the watermark was taken.
func (w watermark) covers(m *join.Machine) bool {
	_, listed := slices.BinarySearch(w.Names, m.Name)
	return listed || born(m).Before(w.Newest)
}

// fingerprint changes with whatever in a template decides what instance a new machine gets.
func fingerprint(sc scalable) string {
	t := sc.info().Template
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(fmt.Append(nil, t.ProviderSpec, t.InfraRef, t.BootstrapRef, t.Version, t.FailureDomain)))
}

// recordOn reads an object's record, which is empty if it has none.
func recordOn(o *object.Object) (replaceRecord, error) {
	empty := replaceRecord{For: o.Name}
	if !o.HasAnnotation(replacingAnnotation) {
		return empty, nil
	}
	var record replaceRecord
	err := json.Unmarshal([]byte(o.Annotations[replacingAnnotation]), &record)
	switch {
	case err != nil || !record.Round.valid():
		return empty, fmt.Errorf("the annotation %s is damaged. Check the replicas and delete marks, then run %s",
			replacingAnnotation, object.Command("annotate", o.Ref, replacingAnnotation+"-"))
	case record.For != o.Name:
		return empty, nil
	default:
		return record, nil
	}
}

func (r *roundRecord) valid() bool {
	if r == nil {
		return true
	}
	return len(r.Old) > 0 && r.Replicas >= 0 && (r.Extra == 0 || r.Extra == r.step())
}

// step is the change of replicas with which the round begins.
func (r *roundRecord) step() int32 {
	if r.RemoveFirst {
		return -int32(len(r.Old))
	}
	return int32(len(r.Old))
}

// overtaken reports whether another writer has changed the replicas that the round had moved.
func (r *roundRecord) overtaken(replicas int32) bool {
	return r.Extra != 0 && replicas != r.Replicas+r.Extra
}

// annotation is the record as it is stored, or nil if there is nothing to keep.
func (r replaceRecord) annotation() any {
	if r.Named == nil && r.Whole == nil && r.Round == nil {
		return nil
	}
	return string(marshal(r))
}

// groupRecord is the record on whatever has the replicas of a group's machines.
func groupRecord(g *fleet.Group) replaceRecord {
	holder := g.Object
	if g.SetPair() != nil {
		holder = g.Set.Shown()
		if g.Set.Owner != nil {
			holder = g.Set.Owner
		}
	}
	if holder == nil {
		return replaceRecord{}
	}
	record, _ := recordOn(holder) // Only a replace has to act on a damaged one, and says so.
	return record
}

// replaceUnderWay reports whether a replace, running or killed, has some of a group's machines half done.
func replaceUnderWay(g *fleet.Group) bool { return groupRecord(g).Round != nil }

// Replacing lists the machines that unfinished replaces were given by name. Replace takes them as
// targets even when they are gone, so that the same command resumes its job.
func Replacing(s *fleet.Snapshot) []Target { return slices.Collect(maps.Keys(groupsOfNamed(s))) }

func groupsOfNamed(s *fleet.Snapshot) map[Target]*fleet.Group {
	groups := map[Target]*fleet.Group{}
	for g := range s.Groups.All() {
		for _, name := range groupRecord(g).Named {
			groups[Target{Machine: true, Namespace: g.ID.Namespace, Name: name}] = g
		}
	}
	return groups
}
