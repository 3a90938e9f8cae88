package predict

import (
	"strings"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// GuardedOnCAPIMirror reports whether admission refuses a change of a label or annotation on the CAPI
// mirror of a Machine. It mirrors the policy cluster-api-machine-vap, which arrived in 4.21.
func GuardedOnCAPIMirror(c *join.Cluster, in object.Map, key string) bool {
	switch {
	case !c.Converter.Release().AtLeast(4, 21):
		return false
	case strings.HasPrefix(key, "machine.openshift.io") || strings.Contains(key, "cluster.x-k8s.io/"):
		return true
	case in == object.Labels:
		return strings.HasPrefix(key, "kubernetes.io")
	default:
		return strings.Contains(key, "clusters.x-k8s.io")
	}
}

// MirrorTemplateLocked reports whether admission refuses every edit of the template of a set's mirror.
// It mirrors the policies machine-api-machine-set-vap and cluster-api-machine-set-vap, which arrived in 4.22.
func MirrorTemplateLocked(c *join.Cluster) bool { return c.Converter.Release().AtLeast(4, 22) }
