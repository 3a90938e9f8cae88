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

// resources holds the fixed kinds and the three of AWS.
var resources = func() map[object.Role]resource {
	kinds := slices.Clone(object.FixedKinds)
	for _, name := range []string{"AWSMachine", "AWSMachineTemplate", "AWSCluster"} {
		kinds = append(kinds, object.KindOf(object.InfraGroup, name))
	}
	byRole := map[object.Role]resource{}
	for _, kind := range kinds {
		r := resource{Kind: kind, version: "v1"}
		switch {
		case kind.Role.Side() == object.CAPI:
			r.version, r.home = "v1beta2", object.CAPINamespace
		case kind.Role == object.ControlPlaneSet, kind.Role == object.Event:
			r.home = object.MAPINamespace
		case kind.Role.Side() == object.MAPI:
			r.version, r.home = "v1beta1", object.MAPINamespace
		}
		byRole[kind.Role] = r
	}
	return byRole
}()

func (r resource) gvr() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: r.Group, Version: r.version, Resource: r.Resource}
}

func (r resource) groupResource() schema.GroupResource { return r.gvr().GroupResource() }

func (r resource) apiVersion() string { return r.gvr().GroupVersion().String() }
