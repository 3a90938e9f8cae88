package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/machinetui/machinetui/internal/convert/platform"
)

// changes words every difference between the leaves of a source and those that came back.
func changes(before, after []platform.Leaf, root string) (losses []Issue) {
	lose := func(leaf platform.Leaf, format string, args ...any) {
		detail := platform.Join(": ", fmt.Sprintf(format, args...), leaf.Effect)
		losses = append(losses, Issue{Field: root + "." + leaf.Source, Detail: detail, Aspect: leaf.Aspect})
	}
	gone := unmatched(before, after)
	successors, gained := pair(gone, unmatched(after, before))
	for i, old := range gone {
		switch now, ok := successors[i]; {
		case ok && now.Path == old.Path:
			lose(old, "%s becomes %s", old.Value, now.Value)
		case ok:
			lose(old, "%s comes back as %s", old.Value, now.Source)
		case old.Default:
		case old.Value == platform.Empty && slices.ContainsFunc(after, func(l platform.Leaf) bool { return strings.HasPrefix(l.Path, old.Path+".") }):
			// The item is still there, and what it has gained is reported.
		default:
			lose(old, "%s is dropped", old.Value)
		}
	}
	for _, leaf := range gained {
		if !leaf.Default && leaf.Value != platform.Empty {
			leaf.Source = respelled(leaf.Path, before)
			lose(leaf, "gains the value %s", leaf.Value)
		}
	}
	return losses
}

// unmatched lists the leaves that others do not hold, each once.
func unmatched(leaves, others []platform.Leaf) (rest []platform.Leaf) {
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
func pair(gone, fresh []platform.Leaf) (successors map[int]platform.Leaf, gained []platform.Leaf) {
	shallowFirst := make([]int, len(gone))
	for i := range shallowFirst {
		shallowFirst[i] = i
	}
	slices.SortStableFunc(shallowFirst, func(a, b int) int {
		return cmp.Compare(strings.Count(gone[a].Path, "."), strings.Count(gone[b].Path, "."))
	})
	successors = map[int]platform.Leaf{}
	for _, matches := range []func(old, now platform.Leaf) bool{moved, renamed, changed} {
		for _, i := range shallowFirst {
			if _, done := successors[i]; done {
				continue
			}
			if at := slices.IndexFunc(fresh, func(now platform.Leaf) bool { return matches(gone[i], now) }); at >= 0 {
				successors[i] = fresh[at]
				fresh = slices.Delete(fresh, at, at+1)
			}
		}
	}
	return successors, fresh
}

func sameValue(old, now platform.Leaf) bool {
	return old.Value == now.Value && old.Value != platform.Empty && !old.Default
}

func moved(old, now platform.Leaf) bool {
	return sameValue(old, now) && lastKey(old.Path) == lastKey(now.Path)
}

// renamed goes by the value alone, for which numbers and booleans are too common.
func renamed(old, now platform.Leaf) bool {
	_, notNumber := strconv.Atoi(old.Value)
	return sameValue(old, now) && notNumber != nil && old.Value != "true" && old.Value != "false"
}

func changed(old, now platform.Leaf) bool { return old.Path == now.Path }

func lastKey(path string) string { return path[strings.LastIndex(path, ".")+1:] }

// respelled gives a path the list index that the source has for its item.
func respelled(path string, source []platform.Leaf) string {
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
