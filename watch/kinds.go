package watch

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/machinetui/machinetui/internal/object"
)

// watchKinds announces those of the kinds that are new as loading, and starts their watchers.
func (r *run) watchKinds(kinds ...object.Kind) {
	for _, s := range r.board.add(kinds, r.namespacesOf) {
		r.crew.start((&watcher{run: r, status: s}).keepCurrent)
	}
}

// namespacesOf lists where a kind is watched. A cluster-scoped kind has one namespace, the empty one.
func (r *run) namespacesOf(kind object.Kind) []string {
	switch {
	case kind.Role == object.Event:
		return slices.Compact([]string{r.options.MAPINamespace, r.options.CAPINamespace})
	case kind.Role.Side() == object.MAPI:
		return []string{r.options.MAPINamespace}
	case kind.Role.Side() == object.CAPI:
		return []string{r.options.CAPINamespace}
	default:
		return []string{""}
	}
}

// reference is the kind that an infrastructureRef names, and the role that it plays for the referrer.
type reference struct {
	role        object.Role
	group, kind string
}

func referenceOf(o *object.Object) reference {
	var role object.Role
	var ref object.LocalRef
	switch o.Role {
	case object.CAPISet:
		role, ref = object.InfraTemplate, o.Set.Template.InfraRef
	case object.CAPIMachine:
		role, ref = object.InfraMachine, o.Machine.InfraRef
	case object.CAPICluster:
		role, ref = object.InfraCluster, o.Cluster.InfraRef
	}
	return reference{role, ref.Group, ref.Kind}
}

// kinds lists the kind referred to and its partner: by the Cluster API contract, the template of a
// FooMachine is a FooMachineTemplate. Only a group that a CRD could have is followed, so no object
// can lead the watchers to Secrets, ConfigMaps or a path of its choosing.
func (ref reference) kinds() []object.Kind {
	if ref.kind == "" || !strings.Contains(ref.group, ".") || len(validation.IsDNS1123Subdomain(ref.group)) > 0 {
		return nil
	}
	kind := ref.as(ref.role, ref.kind)
	if slices.Contains(object.FixedKinds, kind) {
		return nil
	}
	if kind.Role == object.InfraMachine {
		return []object.Kind{kind, ref.as(object.InfraTemplate, kind.Name+"Template")}
	}
	if machine, ok := strings.CutSuffix(kind.Name, "Template"); ok && machine != "" && kind.Role == object.InfraTemplate {
		return []object.Kind{kind, ref.as(object.InfraMachine, machine)}
	}
	return []object.Kind{kind}
}

// as gives the role to a kind of the referenced group, unless its name already tells one.
func (ref reference) as(role object.Role, name string) object.Kind {
	kind := object.KindOf(ref.group, name)
	if kind.Role == object.Unrelated {
		kind.Role = role
	}
	return kind
}
