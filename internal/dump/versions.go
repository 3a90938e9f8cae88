package dump

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// identity is what makes two objects one to a server.
type identity struct {
	object.Key
	group string
}

func identityOf(o *decodedObject) identity { return identity{o.Key(), o.Group()} }

// deduplicate fills Objects with one version of each object, leaving out those that a watch saw deleted.
func (m *merger) deduplicate() {
	index := make(map[identity]int, len(m.all))
	var kept []*decodedObject
	for _, o := range m.all {
		i, seen := index[identityOf(o)]
		if !seen {
			index[identityOf(o)] = len(kept)
			kept = append(kept, o)
			continue
		}
		loser := o
		if supersedes(o, kept[i]) {
			loser = kept[i]
			kept[i] = o
		}
		m.noteNamesake(kept[i], loser)
	}
	for _, o := range kept {
		if !o.deleted {
			m.Objects = append(m.Objects, o.Object)
		}
	}
}

// supersedes reports whether an object is to be used in place of one of its name that came earlier in the input.
func supersedes(o, earlier *decodedObject) bool {
	if order := compareVersions(o.Object, earlier.Object); order != 0 {
		return order > 0
	}
	switch {
	case o.FullyDecoded() != earlier.FullyDecoded():
		return o.FullyDecoded()
	case o.Manifest != earlier.Manifest:
		return earlier.Manifest
	case o.Manifest:
		// Of a base and a patch to it, the base is the fuller.
		return len(o.Spec.Bytes()) >= len(earlier.Spec.Bytes())
	default:
		return true
	}
}

// compareVersions is positive if a is the newer, and zero if nothing tells.
func compareVersions(a, b *object.Object) int {
	byCreation := a.Created.Compare(b.Created)
	if a.UID != b.UID {
		return byCreation
	}
	byResourceVersion := 0
	versionA, errA := strconv.ParseUint(a.ResourceVersion, 10, 64)
	versionB, errB := strconv.ParseUint(b.ResourceVersion, 10, 64)
	if errA == nil && errB == nil {
		byResourceVersion = cmp.Compare(versionA, versionB)
	}
	return cmp.Or(byResourceVersion, cmp.Compare(a.Generation, b.Generation), byCreation)
}

// sameObject reports whether two objects of one name are versions of one another, or plain copies.
func sameObject(a, b *object.Object) bool {
	if a.UID != "" && b.UID != "" {
		return a.UID == b.UID
	}
	createdTogether := !a.Created.IsZero() && a.Created.Equal(b.Created)
	return createdTogether || a.Spec.Equal(b.Spec) && a.Equal(b.Metadata)
}

// noteNamesake says when an object is left out for a different one of its name.
func (m *merger) noteNamesake(kept, dropped *decodedObject) {
	switch {
	case dropped.deleted, kept.Role == object.Event, sameObject(kept.Object, dropped.Object):
	case text.Masked(kept.Name):
		if !m.coverage.damaged[kept.Resource()] {
			m.coverage.damaged[kept.Resource()] = true
			message := fmt.Sprintf("several objects are masked to the one name %s, and only the newest is kept; mask with consistent replacements", kept.Ref)
			m.Problems = append(m.Problems, Problem{Message: message, Incomplete: true})
		}
	default:
		advice := "pass them one at a time to see both"
		if kept.Manifest && dropped.Manifest {
			advice = "if one patches the other, pass the output of oc kustomize"
		}
		message := fmt.Sprintf("this %s is left out for a different one of that name at %s; %s", dropped.Ref, kept.position(), advice)
		m.Problems = append(m.Problems, Problem{Path: dropped.file.name, Line: dropped.line, Message: message})
	}
}

// refuseMixedClusters tells the files of several OpenShift clusters by their Infrastructures and their masters.
// Read as one, each would give false findings about the other.
func (m *merger) refuseMixedClusters() error {
	byInfrastructure := map[string]bool{}
	byMasters := map[string]bool{}
	for _, o := range m.all {
		switch {
		case o.Manifest:
		case o.Role == object.Infrastructure:
			byInfrastructure[o.Cluster.Name] = true
		case o.Role == object.MAPIMachine && o.Master():
			byMasters[o.Labels[object.MAPIClusterLabel]] = true
		}
	}
	for _, found := range []map[string]bool{byInfrastructure, byMasters} {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(name string) bool { return name == "" || text.Masked(name) })
		if len(names) > 1 {
			return fmt.Errorf("the input mixes the clusters %s; pass one at a time", text.Line(text.List(names)))
		}
	}
	return nil
}
