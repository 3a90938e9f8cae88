package dump

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/dump/scan"
	"github.com/machinetui/machinetui/internal/object"
)

// fileUse is what a path says should be done with a file.
type fileUse uint8

const (
	useNever fileUse = iota
	// useIfObjects is a file that may hold anything, so nothing is lost if it holds no objects.
	useIfObjects
	useObjects
	useTimestamp
	// useWorkloads is a must-gather's file of pods, budgets or the like.
	useWorkloads
	// useLinked is a must-gather's file of a custom kind, to which an object may lead.
	useLinked
	// useLog is a container's log, which is read only on demand.
	useLog
)

// layout is the tool that arranged a tree of files.
type layout uint8

const (
	noLayout layout = iota
	// gatherLayout is that of oc adm must-gather and oc adm inspect.
	gatherLayout
	insightsLayout
)

// location is what a file's path tells of its content.
type location struct {
	use    fileUse
	layout layout
	// root identifies the directory in which the layout begins, or in which a timestamp file lies.
	root string
	// depth is how many parts of the path lie below the root.
	depth int
	// resource is group-qualified. It is set where a tool puts the objects of one kind.
	resource  string
	namespace string
	// pod and container are those of a log.
	pod, container string
	// implied stands in for the kind that an object leaves out.
	implied scan.Header
}

var (
	confidentialStems = []string{"secret", "secrets", "configmap", "configmaps", "pull-secret", "kubeconfig"}
	// gatheredExtras are the parts of a must-gather that hold logs, or older copies of its objects.
	gatheredExtras = []string{"audit_logs", "host_service_logs", "network_logs", "static-pods", "insights-data", "event-filter.html"}
)

// offLimits reports whether a file or directory of this name is never opened.
func offLimits(name string) bool {
	isToolData := name == ".git" || name == "__MACOSX" || strings.HasPrefix(name, "._")
	stem, _, _ := strings.Cut(strings.ToLower(name), ".")
	return isToolData || slices.Contains(confidentialStems, stem) || slices.Contains(gatheredExtras, name)
}

var (
	// A must-gather keeps a kind in <group>/<plural>.yaml or <group>/<plural>/<name>.yaml.
	gatherPath = regexp.MustCompile(`(?:^|/)(?:namespaces/([^/]+)|cluster-scoped-resources)/` +
		`(core|apps|batch|policy|autoscaling|[^/]+\.[^/]+)/([a-z0-9]+)(?:/[^/]+)?\.(?:yaml|yml|json)$`)
	workloadPath = regexp.MustCompile(`(?:^|/)namespaces/([^/]+)/(?:[^/]+|pods/[^/]+/[^/]+|` +
		`(?:core/pods|policy/poddisruptionbudgets|cluster\.x-k8s\.io/machinedrainrules)(?:/[^/]+)?)\.(?:yaml|yml|json)$`)
	containerLogPath = regexp.MustCompile(`(?:^|/)namespaces/([^/]+)/pods/([^/]+)/([^/]+)/(?:[^/]+/)?logs/(?:current|previous)\.log$`)
	// bulkyGroup matches the platform's own groups, which are large and which no machine leads to.
	bulkyGroup     = regexp.MustCompile(`(?:coreos\.com|openshift\.io|ovn\.org|cncf\.io)$`)
	hostingGroup   = regexp.MustCompile(`hypershift|agent|hive`)
	logsPath       = regexp.MustCompile(`(?:^|/)(?:namespaces/[^/]+/pods/|config/pod/|nodes/[^/]+/[^/]+_logs_kubelet$)`)
	archiveName    = regexp.MustCompile(`(?i)\.(?:tar|tgz|txz|zip|7z|rar|zst|tar\.[a-z0-9]+)$`)
	objectFileName = regexp.MustCompile(`(?i)\.(?:yaml|yml|json|txt)(?:\.gz)?$`)
)

// insightsPaths are where an Insights archive keeps each kind. Its objects may not name their kind.
var insightsPaths = []struct {
	pattern string
	scan.Header
}{
	{"config/node/*.json", scan.Header{APIVersion: "v1", Kind: "Node"}},
	{"config/machines/*/*.json", scan.Header{APIVersion: object.MAPIGroup + "/v1beta1", Kind: "Machine"}},
	{"machinesets/*/*.json", scan.Header{APIVersion: object.MAPIGroup + "/v1beta1", Kind: "MachineSet"}},
	{"config/controlplanemachinesets/*/*.json", scan.Header{APIVersion: object.MAPIGroup + "/v1", Kind: "ControlPlaneMachineSet"}},
	{"config/machineautoscalers/*/*.json", scan.Header{APIVersion: "autoscaling.openshift.io/v1beta1", Kind: "MachineAutoscaler"}},
	{"config/machineconfigpools/*.json", scan.Header{APIVersion: "machineconfiguration.openshift.io/v1", Kind: "MachineConfigPool"}},
	{"config/clusteroperator/*.json", scan.Header{APIVersion: "config.openshift.io/v1", Kind: "ClusterOperator"}},
	{"config/infrastructure.json", scan.Header{APIVersion: "config.openshift.io/v1", Kind: "Infrastructure"}},
	{"config/version.json", scan.Header{APIVersion: "config.openshift.io/v1", Kind: "ClusterVersion"}},
	{"config/featuregate.json", scan.Header{APIVersion: "config.openshift.io/v1", Kind: "FeatureGate"}},
}

// locate classifies a file by the end of its slash-separated path, so a layout is found at any depth.
// The archive is the one that the path is in, if any.
func locate(archive, name string) location {
	name = strings.TrimSuffix(strings.ToLower(name), ".gz")
	segments := strings.Split(name, "/")
	rootAbove := func(depth int) string { return archive + ":" + strings.Join(segments[:len(segments)-depth], "/") }
	if path.Base(name) == "timestamp" {
		return location{use: useTimestamp, root: rootAbove(1)}
	}
	// The patterns are slow to pass over the long names above a layout.
	gathered := ""
	if i := slices.IndexFunc(segments, func(s string) bool { return s == "namespaces" || s == "cluster-scoped-resources" }); i >= 0 {
		gathered = strings.Join(segments[i:], "/")
	}
	if match := workloadPath.FindStringSubmatch(gathered); match != nil && !isStray(match[1], match[0]) {
		return location{use: useWorkloads, layout: gatherLayout, root: rootAbove(pathDepth(match[0])), namespace: match[1]}
	}
	if strings.Contains(name, "pod") || strings.Contains(name, "logs") {
		if match := containerLogPath.FindStringSubmatch(gathered); match != nil {
			return location{use: useLog, namespace: match[1], pod: match[2], container: match[3]}
		}
		if logsPath.MatchString(name) {
			return location{use: useNever}
		}
	}
	if match := gatherPath.FindStringSubmatch(gathered); match != nil {
		at := gatherLocation(match[1], match[2], match[3])
		at.depth = pathDepth(match[0])
		at.root = rootAbove(at.depth)
		return at
	}
	for _, known := range insightsPaths {
		depth := min(pathDepth(known.pattern), len(segments))
		tail := strings.Join(segments[len(segments)-depth:], "/")
		if matched, _ := path.Match(known.pattern, tail); matched {
			return location{
				use: useIfObjects, layout: insightsLayout, root: rootAbove(depth), depth: depth,
				resource: known.Classify().String(), implied: known.Header,
			}
		}
	}
	return location{use: useIfObjects}
}

// isStray reports whether a file lies directly in a namespace's directory, and is not that Namespace's own.
func isStray(namespace, name string) bool {
	return pathDepth(name) == 3 && strings.TrimSuffix(path.Base(name), path.Ext(name)) != namespace
}

func pathDepth(name string) int { return strings.Count(strings.TrimPrefix(name, "/"), "/") + 1 }

func gatherLocation(namespace, group, plural string) location {
	if group == "core" {
		group = ""
	}
	named := slices.ContainsFunc(object.NamedKinds, func(k object.Kind) bool { return k.Group == group && k.Resource == plural })
	byProvider := slices.ContainsFunc(scan.ProviderSuffixes, func(suffix string) bool {
		return strings.HasSuffix(plural, strings.ToLower(suffix)+"s") && object.KindOf(group, suffix).Role.ByProvider()
	})
	switch {
	case named || byProvider:
	case object.Linkable(group, plural) && (!bulkyGroup.MatchString(group) || hostingGroup.MatchString(group)):
		return location{use: useLinked, layout: gatherLayout, namespace: namespace}
	default:
		return location{use: useNever}
	}
	return location{use: useObjects, layout: gatherLayout, resource: object.Kind{Group: group, Resource: plural}.String(), namespace: namespace}
}
