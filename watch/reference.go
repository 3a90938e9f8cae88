package watch

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/machinetui/machinetui/internal/object"
)

// reference is a provider's kind that an object names, and the role that it plays for that object.
type reference struct {
	role        object.Role
	group, kind string
}

func newReference(role object.Role, ref object.LocalRef) reference {
	return reference{role: role, group: ref.Group, kind: ref.Kind}
}

// referencesOf lists an object's references. Those that it leaves unset have no kind.
func referencesOf(o *object.Object) []reference {
	switch o.Role {
	case object.CAPIMachine:
		return []reference{newReference(object.InfraMachine, o.Machine.InfraRef), newReference(object.Bootstrap, o.Machine.BootstrapRef)}
	case object.CAPISet:
		return templateReferences(o.Set)
	case object.Deployment:
		return templateReferences(&o.Controller.SetInfo)
	case object.MachinePool:
		template := &o.Controller.Template
		return []reference{newReference(object.InfraPool, template.InfraRef), newReference(object.Bootstrap, template.BootstrapRef)}
	case object.CAPICluster:
		return []reference{newReference(object.InfraCluster, o.Cluster.InfraRef), newReference(object.ControlPlane, o.Cluster.ControlPlaneRef)}
	default:
		return nil
	}
}

// templateReferences names the kind of bootstrap config that a set's template makes, so that it
// loads alongside the Machines and not after them.
func templateReferences(set *object.SetInfo) []reference {
	bootstrap := newReference(object.Bootstrap, set.Template.BootstrapRef)
	bootstrap.kind = strings.TrimSuffix(bootstrap.kind, "Template")
	return []reference{newReference(object.InfraTemplate, set.Template.InfraRef), bootstrap}
}

// kinds lists the kind referred to and its partner: by the Cluster API contract, the template of a
// FooMachine is a FooMachineTemplate. Only a group that a CRD could have is followed, so no object
// can lead the watchers to Secrets, ConfigMaps or a path of its choosing.
func (ref reference) kinds() []object.Kind {
	customGroup := strings.Contains(ref.group, ".") && len(validation.IsDNS1123Subdomain(ref.group)) == 0
	if ref.kind == "" || !customGroup {
		return nil
	}
	kind := ref.classify(ref.kind, ref.role)
	if !kind.Role.ByProvider() {
		return nil
	}
	machine, isTemplate := strings.CutSuffix(kind.Name, "Template")
	switch {
	case kind.Role == object.InfraMachine:
		return []object.Kind{kind, ref.classify(kind.Name+"Template", object.InfraTemplate)}
	case kind.Role == object.InfraTemplate && isTemplate && machine != "":
		return []object.Kind{kind, ref.classify(machine, object.InfraMachine)}
	default:
		return []object.Kind{kind}
	}
}

// classify gives the role to a kind of the referenced group, unless its name already tells one.
func (ref reference) classify(name string, role object.Role) object.Kind {
	kind := object.KindOf(ref.group, name)
	if kind.Role == object.Unrelated {
		kind.Role = role
	}
	return kind
}
