package convert

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/machinetui/machinetui/internal/convert/platform"
	"github.com/machinetui/machinetui/internal/object"
)

func (c *Converter) providerLosses(before, after provider) []Issue {
	return c.losses.get([2]provider{before, after}, func() []Issue {
		v := before.platform.Vocabulary(before.side)
		return changes(v.Leaves(&c.env, before.text), v.Leaves(&c.env, after.text), platform.Root(before.side))
	})
}

// The specs of sets and Machines, without the parts that are compared elsewhere or are the sync
// controller's to set.
var (
	mapiMachinePaths = []platform.Path{
		{Name: "authoritativeAPI", Ignore: true},
		{Name: "providerSpec.value", Ignore: true},
		{Name: "metadata.labels", Ignore: true},
		{Name: "metadata.annotations", Ignore: true},
		{Name: "lifecycleHooks.preDrain", Pairs: [2]string{"name", "owner"}},
		{Name: "lifecycleHooks.preTerminate", Pairs: [2]string{"name", "owner"}},
		// These are refused.
		{Name: "taints", Ignore: true},
		{Name: "metadata.name", Ignore: true},
		{Name: "metadata.generateName", Ignore: true},
		{Name: "metadata.namespace", Ignore: true},
	}
	capiMachinePaths = []platform.Path{
		{Name: "infrastructureRef", Ignore: true},
		{Name: "failureDomain", Ignore: true},
		{Name: "bootstrap.dataSecretName", Ignore: true},
		{Name: "bootstrap.configRef", Aspect: UserData, Show: platform.Inline},
		{Name: "readinessGates", Show: platform.Inline},
		{Name: "taints[]", Aspect: Taints, Show: platform.Inline},
		// These are refused, unless they say what Machine API implies.
		{Name: "version", Ignore: true},
		{Name: "deletion.nodeDrainTimeoutSeconds", Ignore: true},
		{Name: "deletion.nodeVolumeDetachTimeoutSeconds", Ignore: true},
		{Name: "deletion.nodeDeletionTimeoutSeconds", Ignore: true},
	}
	specVocabularies = map[object.Role]*platform.Vocabulary{
		object.MAPIMachine: platform.NewVocabulary[machinev1.MachineSpec](mapiMachinePaths...),
		object.CAPIMachine: platform.NewVocabulary[clusterv1.MachineSpec](capiMachinePaths...),
		object.MAPISet:     platform.NewVocabulary[machinev1.MachineSetSpec](setPaths(mapiMachinePaths, "deletePolicy")...),
		object.CAPISet:     platform.NewVocabulary[clusterv1.MachineSetSpec](setPaths(capiMachinePaths, "deletion.order")...),
	}
)

const templateSpec = "template.spec."

func setPaths(machinePaths []platform.Path, deletePolicy string) []platform.Path {
	paths := []platform.Path{
		{Name: deletePolicy, Default: platform.Is("Random")},
		{Name: "authoritativeAPI", Ignore: true},
		{Name: "selector.matchLabels", Ignore: true},
	}
	for _, name := range []string{"labels", "annotations", "name", "generateName", "namespace"} {
		paths = append(paths, platform.Path{Name: "template.metadata." + name, Ignore: true})
	}
	for _, path := range machinePaths {
		path.Name = templateSpec + path.Name
		paths = append(paths, path)
	}
	return paths
}

// specLosses compares the source's spec, as it was written, with the one that came back.
func (c *Converter) specLosses(source *object.Object, from, back *form) []Issue {
	withoutProvider := *back
	withoutProvider.text = ""
	v := specVocabularies[source.Role]
	before, after := v.Leaves(&c.env, string(source.CurrentSpec())), v.Leaves(&c.env, string(from.encode(withoutProvider.spec())))
	losses := changes(before, after, "spec")
	for i := range losses {
		losses[i].Field = strings.Replace(losses[i].Field, templateSpec, "", 1)
	}
	return losses
}

// changes words every difference between the leaves of a source and those that came back.
func changes(before, after []platform.Leaf, root string) (losses []Issue) {
	lose := func(leaf platform.Leaf, format string, args ...any) {
		detail := platform.Join(": ", fmt.Sprintf(format, args...), leaf.Effect)
		losses = append(losses, Issue{Field: root + "." + leaf.Source, Detail: detail, Aspect: leaf.Aspect})
	}
	gone, gained := unmatched(before, after), unmatched(after, before)
	take := func(match func(platform.Leaf) bool) (platform.Leaf, bool) {
		i := slices.IndexFunc(gained, match)
		if i < 0 {
			return platform.Leaf{}, false
		}
		leaf := gained[i]
		gained = slices.Delete(gained, i, i+1)
		return leaf, true
	}
	for _, old := range gone {
		if old.Value == platform.Empty && slices.ContainsFunc(after, func(l platform.Leaf) bool { return strings.HasPrefix(l.Path, old.Path+".") }) {
			continue // The item is still there, and what it has gained is reported.
		}
		if moved, ok := take(func(l platform.Leaf) bool { return !old.Default && movedTo(old, l) }); ok {
			lose(old, "%s comes back as %s", old.Value, moved.Source)
		} else if changed, ok := take(func(l platform.Leaf) bool { return l.Path == old.Path && !slices.ContainsFunc(gone, movesTo(l)) }); ok {
			lose(old, "%s becomes %s", old.Value, changed.Value)
		} else if !old.Default {
			lose(old, "%s is dropped", old.Value)
		}
	}
	for _, leaf := range gained {
		if !leaf.Default && leaf.Value != platform.Empty {
			leaf.Source = respelled(leaf.Path, before)
			lose(leaf, "is unset, and comes back as %s", leaf.Value)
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

// movedTo reports whether a value that is gone from one path has turned up at another. Numbers and
// booleans are too common to go by, unless the field has kept its name.
func movedTo(old, now platform.Leaf) bool {
	if old.Value != now.Value || old.Value == platform.Empty {
		return false
	}
	_, notNumber := strconv.Atoi(old.Value)
	return notNumber != nil && old.Value != "true" && old.Value != "false" || lastKey(old.Path) == lastKey(now.Path)
}

func movesTo(now platform.Leaf) func(platform.Leaf) bool {
	return func(old platform.Leaf) bool { return !old.Default && movedTo(old, now) }
}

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
