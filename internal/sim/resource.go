package sim

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/machinetui/machinetui/internal/object"
)

// resource is a kind in the version that is served.
type resource struct {
	object.Kind
	version string
	// home is the namespace where OpenShift keeps the kind, or empty when it is cluster-scoped.
	home string
}

// The kinds that are served and play no role for the product's store.
var (
	podResource        = builtIn("", "Pod")
	daemonSetResource  = builtIn("apps", "DaemonSet")
	replicaSetResource = builtIn("apps", "ReplicaSet")
	budgetResource     = builtIn("policy", "PodDisruptionBudget")
	leaseResource      = builtIn("coordination.k8s.io", "Lease")
	drainRuleResource  = resource{Kind: object.KindOf(object.CAPIGroup, "MachineDrainRule"), version: "v1beta2", home: object.CAPINamespace}
)

func builtIn(group, kind string) resource {
	return resource{Kind: object.KindOf(group, kind), version: "v1", home: "default"}
}

// resources holds the named kinds, and those of AWS and kubeadm for the providers' roles.
var resources = func() map[object.Role]resource {
	kinds := slices.Clone(object.NamedKinds)
	for _, name := range []string{"AWSMachine", "AWSMachineTemplate", "AWSCluster", "AWSMachinePool"} {
		kinds = append(kinds, object.KindOf(object.InfraGroup, name))
	}
	kinds = append(kinds,
		object.KindOf("controlplane."+object.CAPIGroup, "KubeadmControlPlane"),
		object.KindOf("bootstrap."+object.CAPIGroup, "KubeadmConfig"))
	byRole := map[object.Role]resource{}
	for _, kind := range kinds {
		switch {
		case kind.Role.Side() == object.CAPI:
			byRole[kind.Role] = resource{kind, "v1beta2", object.CAPINamespace}
		case kind.Role == object.ControlPlaneSet, kind.Role == object.Event:
			byRole[kind.Role] = resource{kind, "v1", object.MAPINamespace}
		case kind.Role == object.Host:
			byRole[kind.Role] = resource{kind, "v1alpha1", object.MAPINamespace}
		case kind.Role.Side() == object.MAPI:
			byRole[kind.Role] = resource{kind, "v1beta1", object.MAPINamespace}
		default:
			byRole[kind.Role] = resource{kind, "v1", ""}
		}
	}
	return byRole
}()

func (r resource) gvr() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: r.Group, Version: r.version, Resource: r.Resource}
}

func (r resource) groupResource() schema.GroupResource { return r.gvr().GroupResource() }

func (r resource) apiVersion() string { return r.gvr().GroupVersion().String() }
