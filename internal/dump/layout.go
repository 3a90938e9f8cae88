package dump

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/object"
)

// use is what a path says should be done with a file.
type use uint8

const (
	never use = iota
	// ifObjects is a file that may hold anything, so it is no problem if it holds no objects.
	ifObjects
	asObjects
	asTimestamp
	// asArchive is not opened either, but named if nothing else is found.
	asArchive
)

// place is what a file's path tells of its content.
type place struct {
	use use
	// resource is group-qualified. It is set where a tool puts every object of one kind.
	resource  string
	namespace string
	// implied stands in for the kind that an object leaves out.
	implied header
}

// offLimits reports whether a file or directory of this name is never opened.
func offLimits(name string) bool {
	if name == ".git" || name == "__MACOSX" || strings.HasPrefix(name, "._") {
		return true
	}
	stem, _, _ := strings.Cut(strings.ToLower(name), ".")
	return slices.Contains([]string{"secret", "secrets", "configmap", "configmaps", "pull-secret", "kubeconfig"}, stem)
}

var (
	// A must-gather keeps a kind in <group>/<plural>.yaml or <group>/<plural>/<name>.yaml.
	gatherPath = regexp.MustCompile(`(?:^|/)(?:namespaces/([^/]+)|cluster-scoped-resources)/` +
		`(core|apps|batch|policy|autoscaling|[^/]+\.[^/]+)/([a-z0-9]+)(?:/[^/]+)?\.(?:yaml|yml|json)$`)
	podsPath    = regexp.MustCompile(`(?:^|/)namespaces/[^/]+/pods/`)
	archiveName = regexp.MustCompile(`\.(?:tar|tgz|txz|zip|tar\.[a-z0-9]+)$`)
)

// insightsPaths are where an Insights archive keeps each kind. Its objects may not name their kind.
var insightsPaths = []struct {
	pattern string
	header
}{
	{"config/node/*.json", header{apiVersion: "v1", kind: "Node"}},
	{"config/machines/*/*.json", header{apiVersion: object.MAPIGroup + "/v1beta1", kind: "Machine"}},
	{"machinesets/*/*.json", header{apiVersion: object.MAPIGroup + "/v1beta1", kind: "MachineSet"}},
	{"config/controlplanemachinesets/*/*.json", header{apiVersion: object.MAPIGroup + "/v1", kind: "ControlPlaneMachineSet"}},
	{"config/machineautoscalers/*/*.json", header{apiVersion: "autoscaling.openshift.io/v1beta1", kind: "MachineAutoscaler"}},
	{"config/machineconfigpools/*.json", header{apiVersion: "machineconfiguration.openshift.io/v1", kind: "MachineConfigPool"}},
	{"config/infrastructure.json", header{apiVersion: "config.openshift.io/v1", kind: "Infrastructure"}},
	{"config/version.json", header{apiVersion: "config.openshift.io/v1", kind: "ClusterVersion"}},
	{"config/featuregate.json", header{apiVersion: "config.openshift.io/v1", kind: "FeatureGate"}},
}

// locate classifies a file by the end of its slash-separated path, so a layout is found at any depth.
func locate(name string) place {
	name = strings.ToLower(name)
	switch {
	case path.Base(name) == "timestamp":
		return place{use: asTimestamp}
	case archiveName.MatchString(path.Base(name)):
		return place{use: asArchive}
	}
	name = strings.TrimSuffix(name, ".gz")
	if !slices.Contains([]string{".yaml", ".yml", ".json", ".txt"}, path.Ext(name)) || podsPath.MatchString(name) {
		return place{}
	}
	if match := gatherPath.FindStringSubmatch(name); match != nil {
		return gathered(match[1], match[2], match[3])
	}
	segments := strings.Split(name, "/")
	for _, known := range insightsPaths {
		tail := segments[max(len(segments)-strings.Count(known.pattern, "/")-1, 0):]
		if matched, _ := path.Match(known.pattern, strings.Join(tail, "/")); matched {
			return place{use: ifObjects, resource: known.classify().String(), implied: known.header}
		}
	}
	return place{use: ifObjects}
}

func gathered(namespace, group, plural string) place {
	if group == "core" {
		group = ""
	}
	wanted := slices.ContainsFunc(object.FixedKinds, func(k object.Kind) bool { return k.Group == group && k.Resource == plural })
	for suffix, kind := range map[string]string{"machines": "Machine", "machinetemplates": "MachineTemplate", "clusters": "Cluster"} {
		wanted = wanted || strings.HasSuffix(plural, suffix) && isInfra(object.KindOf(group, kind).Role)
	}
	if !wanted {
		return place{}
	}
	return place{use: asObjects, resource: object.Kind{Group: group, Resource: plural}.String(), namespace: namespace}
}

func isInfra(role object.Role) bool {
	return role == object.InfraMachine || role == object.InfraTemplate || role == object.InfraCluster
}
