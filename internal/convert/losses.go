package convert

import (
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
