package sim

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/machinetui/machinetui/internal/object"
)

// The roles of the kinds that the stand-ins use and the product's store does not hold.
const (
	podRole object.Role = 200 + iota
	daemonSetRole
	replicaSetRole
	budgetRole
	leaseRole
	namespaceRole
	drainRuleRole
)

const (
	controlPlaneGroup = "controlplane." + object.CAPIGroup
	bootstrapGroup    = "bootstrap." + object.CAPIGroup
)

// resource is a kind in the version that is served.
type resource struct {
	object.Kind
	version string
	// home is the kind's namespace on OpenShift, or empty when it is cluster-scoped.
	home string
}

var workloadResources = []resource{
	withRole(podRole, "v1", "Pod", "default"),
	withRole(daemonSetRole, "apps/v1", "DaemonSet", "default"),
	withRole(replicaSetRole, "apps/v1", "ReplicaSet", "default"),
	withRole(budgetRole, "policy/v1", "PodDisruptionBudget", "default"),
	withRole(leaseRole, "coordination.k8s.io/v1", "Lease", "default"),
	withRole(namespaceRole, "v1", "Namespace", ""),
	withRole(drainRuleRole, object.CAPIGroup+"/v1beta2", "MachineDrainRule", object.CAPINamespace),
}

func withRole(role object.Role, apiVersion, kind, home string) resource {
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	r := resource{object.KindOf(gvk.Group, kind), gvk.Version, home}
	r.Role = role
	return r
}

// resources holds one kind for each role. Providers' kinds are those of AWS and kubeadm.
var resources = func() map[object.Role]resource {
	kinds := slices.Clone(object.NamedKinds)
	for _, name := range []string{"AWSMachine", "AWSMachineTemplate", "AWSCluster", "AWSMachinePool"} {
		kinds = append(kinds, object.KindOf(object.InfraGroup, name))
	}
	kinds = append(kinds, object.KindOf(controlPlaneGroup, "KubeadmControlPlane"), object.KindOf(bootstrapGroup, "KubeadmConfig"))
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
	for _, r := range workloadResources {
		byRole[r.Role] = r
	}
	return byRole
}()

// resourceOf is the resource of the object referred to.
func resourceOf(ref object.Ref) resource {
	gvk := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	for _, r := range workloadResources {
		if r.Group == gvk.Group && r.Name == gvk.Kind {
			return resource{r.Kind, gvk.Version, ref.Namespace}
		}
	}
	return resource{object.KindOf(gvk.Group, gvk.Kind), gvk.Version, ref.Namespace}
}

func refOf(d doc) object.Ref {
	return object.Ref{
		APIVersion: field[string](d, "apiVersion"),
		Kind:       field[string](d, "kind"),
		Namespace:  field[string](d, "metadata", "namespace"),
		Name:       field[string](d, "metadata", "name"),
	}
}

func (r resource) gvr() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: r.Group, Version: r.version, Resource: r.Resource}
}

func (r resource) groupResource() schema.GroupResource { return r.gvr().GroupResource() }

func (r resource) apiVersion() string { return r.gvr().GroupVersion().String() }

// typeMeta is the fields that make a doc an object of this kind.
func (r resource) typeMeta() doc { return doc{"apiVersion": r.apiVersion(), "kind": r.Name} }
