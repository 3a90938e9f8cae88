package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/machinetui/machinetui/internal/platform/mapping"
)

// changes words every difference between the leaves of a source and those that came back.
func changes(before, after []mapping.Leaf, root string) (losses []Issue) {
	lose := func(leaf mapping.Leaf, subject mapping.Subject, format string, args ...any) {
		detail := mapping.Join(": ", fmt.Sprintf(format, args...), leaf.Effect)
		losses = append(losses, Issue{Field: root + "." + leaf.Source, Detail: detail, Subject: subject, Aspect: leaf.Aspect})
	}
	gone := unmatched(before, after)
	successors, gained := pair(gone, unmatched(after, before))
	for i, old := range gone {
		now, ok := successors[i]
		switch {
		case ok && now.Path == old.Path:
			lose(old, mapping.Standalone, "%s becomes %s", old.Value, now.Value)
		case ok:
			lose(old, mapping.Standalone, "%s comes back as %s", old.Value, now.Source)
		case old.Default:
		case old.Value == mapping.Empty && slices.ContainsFunc(after, func(l mapping.Leaf) bool { return strings.HasPrefix(l.Path, old.Path+".") }):
			// The item is still there, and what it has gained is reported.
		default:
			lose(old, mapping.Standalone, "%s is dropped", old.Value)
		}
	}
	for _, leaf := range gained {
		if !leaf.Default && leaf.Value != mapping.Empty {
			leaf.Source = respelled(leaf.Path, before)
			lose(leaf, mapping.OfField, "gains the value %s", leaf.Value)
		}
	}
	return losses
}

// unmatched lists the leaves that others do not hold, each once.
func unmatched(leaves, others []mapping.Leaf) (rest []mapping.Leaf) {
	seen := make(map[[2]string]bool, len(others))
	for _, other := range others {
		seen[[2]string{other.Path, other.Value}] = true
	}
	for _, leaf := range leaves {
		if key := [2]string{leaf.Path, leaf.Value}; !seen[key] {
			seen[key] = true
			rest = append(rest, leaf)
		}
	}
	return rest
}

// pair finds what became of each leaf that is gone, by its index, and returns the other new leaves.
// The surest matches are made first.
func pair(gone, fresh []mapping.Leaf) (successors map[int]mapping.Leaf, gained []mapping.Leaf) {
	shallowFirst := make([]int, len(gone))
	for i := range shallowFirst {
		shallowFirst[i] = i
	}
	slices.SortStableFunc(shallowFirst, func(a, b int) int {
		return cmp.Compare(strings.Count(gone[a].Path, "."), strings.Count(gone[b].Path, "."))
	})
	successors = map[int]mapping.Leaf{}
	for _, matches := range []func(old, now mapping.Leaf) bool{moved, renamed, changed} {
		for _, i := range shallowFirst {
			if _, done := successors[i]; done {
				continue
			}
			if at := slices.IndexFunc(fresh, func(now mapping.Leaf) bool { return matches(gone[i], now) }); at >= 0 {
				successors[i] = fresh[at]
				fresh = slices.Delete(fresh, at, at+1)
			}
		}
	}
	return successors, fresh
}

func sameValue(old, now mapping.Leaf) bool {
	return old.Value == now.Value && old.Value != mapping.Empty && !old.Default
}

func moved(old, now mapping.Leaf) bool {
	return sameValue(old, now) && lastKey(old.Path) == lastKey(now.Path)
}

// renamed goes by the value alone, for which numbers and booleans are too common.
func renamed(old, now mapping.Leaf) bool {
	_, notNumber := strconv.Atoi(old.Value)
	return sameValue(old, now) && notNumber != nil && old.Value != "true" && old.Value != "false"
}

func changed(old, now mapping.Leaf) bool { return old.Path == now.Path }

func lastKey(path string) string { return path[strings.LastIndex(path, ".")+1:] }

// respelled gives a path the list index that the source has for its item.
func respelled(path string, source []mapping.Leaf) string {
	if item, rest, ok := strings.Cut(path, "]."); ok {
		for _, leaf := range source {
			if strings.HasPrefix(leaf.Path, item+"]") {
				spelled, _, _ := strings.Cut(leaf.Source, "]")
				return spelled + "]." + rest
			}
		}
	}
	return path
}
