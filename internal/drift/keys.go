package drift

import (
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/object"
)

// controllerKeys belong to the controllers, which put them on some levels and not others by design.
var (
	controllerKeys = []string{
		object.MAPIInstanceTypeLabel, object.MAPIRegionLabel, object.MAPIZoneLabel, object.MAPIInstanceState,
		object.MAPIDeleteMachine, object.MAPIOldDeleteMachine, object.MAPIMachineOfNode,
		object.MAPIRoleLabel, object.MAPITypeLabel, // Judged as the node-role label that they convert to.
		"machine.openshift.io/interruptible-instance", "machine-template-hash", "kubectl.kubernetes.io/last-applied-configuration",
	}
	controllerPrefixes = []string{
		"cluster.x-k8s.io/", "machine.cluster.x-k8s.io/", "machinedeployment.clusters.x-k8s.io/", "machineset.cluster.x-k8s.io/",
		"topology.cluster.x-k8s.io/", "controlplane.cluster.x-k8s.io/", "sigs.k8s.io/cluster-api-provider",
		object.PreDrainHookPrefix, object.PreTerminateHookPrefix,
	}
)

// ControllerKey reports whether a label or annotation is the controllers' own bookkeeping.
func ControllerKey(key string) bool {
	return slices.Contains(controllerKeys, key) ||
		strings.Contains(key, "k8s.io/") && slices.ContainsFunc(controllerPrefixes, func(p string) bool { return strings.HasPrefix(key, p) })
}

// onlyInCAPI reports whether conversion to Machine API drops the key.
func onlyInCAPI(key string) bool { return strings.Contains(key, "cluster.x-k8s.io/") }

func isRole(key string) bool { return strings.HasPrefix(key, object.NodeRolePrefix) }

// guarded reports whether OpenShift's admission policies forbid changing the key on a CAPI mirror.
func guarded(key string) bool {
	return strings.HasPrefix(key, "machine.openshift.io") || strings.HasPrefix(key, "kubernetes.io") || onlyInCAPI(key)
}

func inDomain(key string, domains ...string) bool {
	domain, _, qualified := strings.Cut(key, "/")
	return qualified && slices.ContainsFunc(domains, func(d string) bool { return domain == d || strings.HasSuffix(domain, "."+d) })
}

// platformKey reports whether a key is in a domain that Kubernetes, OpenShift or a provider writes to.
func platformKey(key string) bool {
	return inDomain(key, "kubernetes.io", "k8s.io", "x-k8s.io", "openshift.io", "metal3.io", "k8s.aws", "ovn.org")
}

// upstreamPassesOn reports whether Cluster API, as it runs outside OpenShift, copies a key to the Node.
func upstreamPassesOn(in object.Map, key string) bool {
	return inDomain(key, "node.cluster.x-k8s.io") || in == object.Labels && (isRole(key) || inDomain(key, "node-restriction.kubernetes.io"))
}

// origin is who put a key on an object that its source lacks.
type origin uint8

const (
	unknownOrigin origin = iota
	// inherited keys were copied down by a controller, or by a repair.
	inherited
	// ownKey was set there by a person or by an unrelated controller, and is no drift.
	ownKey
)

func originOf(o *object.Object, in object.Map, key string) origin {
	found := unknownOrigin
	for _, m := range o.Managers {
		switch {
		case !m.Owns(in, key):
		case m.Name == "manager" && platformKey(key) && !isRole(key):
			// Cluster API core has this name, but so has many a provider.
		case m.Name == "manager", strings.HasPrefix(m.Name, "capi-machineset"), m.Name == "machineset-controller",
			m.Name == "machine-api-migration", m.Name == "nodelink-controller", m.Name == object.FieldManager:
			found = inherited
		default:
			return ownKey
		}
	}
	return found
}

// recorded reports whether Cluster API lists the entry among those that it put on a Node.
func recorded(node *object.Object, record, entry string) bool {
	for listed := range strings.SplitSeq(node.Annotations[record], ",") {
		if listed == entry {
			return true
		}
	}
	return false
}
