package dump

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// merger builds a Dump from decoded files.
type merger struct {
	Dump
	coverage coverage
	all      []found
	// seen counts every object by kind, wanted or not.
	seen map[string]int
}

func merge(inputs []*input, opts Options) (*Dump, error) {
	m := merger{coverage: newCoverage(), seen: map[string]int{}}
	for _, in := range inputs {
		m.addInput(in)
	}
	if len(m.all) > maxObjects {
		return nil, errObjects
	}
	if !slices.ContainsFunc(m.all, func(o found) bool { return isSetOrMachine(o.Role) || o.Role == object.Node }) {
		return nil, m.nothingToShow(inputs)
	}
	m.MAPINamespace = chooseNamespace(m.all, object.MAPI, opts.MAPINamespace)
	m.CAPINamespace = chooseNamespace(m.all, object.CAPI, opts.CAPINamespace)
	if !opts.AllNamespaces {
		m.dropOtherNamespaces()
	}
	m.deduplicate()
	m.Kinds = m.coverage.kinds(m.all)
	m.Now = m.Now.UTC()
	m.capProblems()
	d := m.Dump // A copy, so that the superseded objects can be freed.
	return &d, nil
}

func isSetOrMachine(role object.Role) bool { return role.IsSet() || role.IsMachine() }

func (m *merger) addInput(in *input) {
	start := len(m.all)
	for _, f := range in.files {
		m.addFile(f)
	}
	var newest time.Time
	for _, o := range m.all[start:] {
		newest = later(newest, o.newest)
		if in.incomplete {
			m.coverage.damaged[o.Resource()] = true
		}
	}
	m.Now = later(m.Now, cmp.Or(in.taken, newest))
}

func (m *merger) addFile(f *file) {
	first := len(m.Problems)
	m.addNotes(f.name, &f.notes)
	// What is lost from a broken file is taken to be of the kinds that the file shows.
	broken := f.broken
	resources := map[string]bool{f.place.resource: true}
	for _, p := range f.pieces {
		m.addNotes(f.name, &p.notes)
		resources[p.classify().String()] = true
		if p.notes.broken {
			m.coverage.damaged[p.classify().String()] = true
			broken = broken || p.last || p.opaque
		}
		for _, o := range p.found {
			resource := o.Resource()
			if resource == f.place.resource {
				o.origin = listed
			}
			resources[resource] = true
			broken = broken || p.last && o.CutShort
			m.all = append(m.all, o)
			m.seen[o.Kind]++
		}
	}
	if broken {
		maps.Copy(m.coverage.damaged, resources)
	}
	slices.SortStableFunc(m.Problems[first:], func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
}

func (m *merger) addNotes(path string, n *notes) {
	for _, p := range n.problems {
		p.Path = path
		m.Problems = append(m.Problems, p)
	}
	for kind, count := range n.others {
		m.seen[kind] += count
	}
	m.coverage.empty = append(m.coverage.empty, n.lists...)
}

func (m *merger) report(format string, args ...any) {
	m.Problems = append(m.Problems, Problem{Message: fmt.Sprintf(format, args...)})
}

func (m *merger) capProblems() {
	if len(m.Problems) > maxProblems {
		m.Problems = m.Problems[:maxProblems:maxProblems]
		m.report("more than %d problems; mend these to see the rest", maxProblems)
	}
}

func (m *merger) deduplicate() {
	type identity struct {
		object.Key
		group, namespace string
	}
	index := make(map[identity]int, len(m.all))
	for _, o := range m.all {
		id := identity{o.Key(), o.Group(), o.Namespace}
		i, seen := index[id]
		if !seen {
			index[id] = len(m.Objects)
			m.Objects = append(m.Objects, o.Object)
			continue
		}
		earlier := m.Objects[i]
		if earlier.UID != o.UID && earlier.UID != "" && o.UID != "" {
			m.noteNamesake(earlier, o.Object)
		}
		if compareVersions(o.Object, earlier) >= 0 {
			m.Objects[i] = o.Object
		}
	}
}

// noteNamesake looks at two objects of one name, where the newer is usually the older recreated.
func (m *merger) noteNamesake(a, b *object.Object) {
	switch {
	case a.Role == object.Infrastructure && a.Cluster.Name != b.Cluster.Name:
		m.report("the input mixes the clusters %s and %s; pass one at a time", a.Cluster.Name, b.Cluster.Name)
	case text.Masked(a.Name) && !m.coverage.damaged[a.Resource()]:
		m.coverage.damaged[a.Resource()] = true
		m.report("several objects are masked to the one name %s, and only the newest is kept; mask with consistent replacements", a.Ref)
	}
}

// compareVersions is positive if a is the newer. Of two that are as new, the whole one is better.
func compareVersions(a, b *object.Object) int {
	order := 0
	if a.UID == b.UID {
		versionA, errA := strconv.ParseUint(a.ResourceVersion, 10, 64)
		versionB, errB := strconv.ParseUint(b.ResourceVersion, 10, 64)
		if errA == nil && errB == nil {
			order = cmp.Compare(versionA, versionB)
		}
		order = cmp.Or(order, cmp.Compare(a.Generation, b.Generation))
	}
	if order = cmp.Or(order, a.Created.Compare(b.Created)); order == 0 && b.FullyDecoded() && !a.FullyDecoded() {
		return -1
	}
	return order
}

func (m *merger) nothingToShow(inputs []*input) error {
	var names, kinds []string
	advice := "collect them with oc adm must-gather, or with oc get machinesets.machine.openshift.io,machines.machine.openshift.io,nodes -A -o yaml"
	for _, in := range inputs {
		names = append(names, in.name)
		if in.archive != "" {
			advice = "an archive inside another input is not opened, so pass " + in.archive + " itself"
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(m.seen)) {
		kinds = append(kinds, fmt.Sprintf("%s (%d)", kind, m.seen[kind]))
	}
	message := "no MachineSet, Machine or Node in " + cmp.Or(text.List(names), "the input")
	if len(kinds) > 0 {
		message += ", only " + text.List(kinds)
	}
	lines := []string{message + "; " + advice}
	m.capProblems()
	for _, p := range m.Problems {
		lines = append(lines, text.Line(p.String()))
	}
	return errors.New(strings.Join(lines, "\n  "))
}
