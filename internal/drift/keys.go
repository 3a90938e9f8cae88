package drift

import (
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/object"
)

// ControllerKey reports whether a label or annotation is the controllers' own bookkeeping, which they
// put on some levels and not on others by design.
func ControllerKey(key string) bool {
	switch key {
	case object.MAPIInstanceTypeLabel, object.MAPIRegionLabel, object.MAPIZoneLabel, object.MAPIInstanceState,
		object.MAPIDeleteMachine, object.MAPIOldDeleteMachine, object.MAPIMachineOfNode,
		object.MAPIRoleLabel, object.MAPITypeLabel, // Judged as the node-role label that they convert to.
		"machine.openshift.io/interruptible-instance", "machine-template-hash", "kubectl.kubernetes.io/last-applied-configuration":
		return true
	}
	// Of Cluster API's domains, only the one for Nodes is meant for people's keys.
	return strings.Contains(key, ".x-k8s.io/") && inDomain(key, "cluster.x-k8s.io", "clusters.x-k8s.io") && !inDomain(key, "node.cluster.x-k8s.io") ||
		strings.HasPrefix(key, "sigs.k8s.io/cluster-api-provider")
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
	return qualified && slices.ContainsFunc(domains, func(d string) bool {
		sub, ok := strings.CutSuffix(domain, d)
		return ok && (sub == "" || strings.HasSuffix(sub, "."))
	})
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

// copiesKeys tells the field managers that pass keys down from above.
func copiesKeys(manager string) bool {
	switch manager {
	case "manager", "machineset-controller", "machine-api-migration", "nodelink-controller", object.FieldManager:
		return true
	default:
		return strings.HasPrefix(manager, "capi-machineset")
	}
}

func originOf(o *object.Object, in object.Map, key string) origin {
	found := unknownOrigin
	for _, m := range o.Managers {
		switch {
		case !m.Owns(in, key):
		case m.Name == "manager" && o.Role == object.Node && !o.HasAnnotation(object.CAPIMachineOfNode):
			return ownKey // Cluster API has never been at this Node, and it is many an operator's name.
		case m.Name == "manager" && platformKey(key) && !isRole(key):
			// Cluster API core has this name, but so has many a provider.
		case copiesKeys(m.Name):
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
