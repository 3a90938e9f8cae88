package object

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"
)

// InfraInfo is a provider's object: an infra machine, template or pool, or a bootstrap config.
type InfraInfo struct {
	// ProviderSpec is the JSON of the machine's spec, or of the template's spec.template.spec, without
	// providerID and instanceID. It is therefore the same text for machines that are configured alike.
	ProviderSpec  string
	ProviderID    string
	InstanceState string
	Ready         bool
	// Failure is the terminal error that the provider recorded.
	Failure string
	// TemplateMetadata is a template's spec.template.metadata.
	TemplateMetadata Metadata
}

type wireInfraSpec struct {
	ProviderID string         `json:"providerID"`
	InstanceID string         `json:"instanceID"`
	Rest       jsontext.Value `json:",embed"`
}

func (o *Object) decodeInfra() {
	var spec wireInfraSpec
	o.Infra = &InfraInfo{}
	switch o.Role {
	case Bootstrap:
		o.Spec = nil // It can hold join tokens and the content of files, and only its status is used.
	case InfraTemplate:
		var outer struct {
			Template struct {
				Metadata Metadata      `json:"metadata"`
				Spec     wireInfraSpec `json:"spec"`
			} `json:"template"`
		}
		o.readPart(o.Spec, &outer, "spec")
		spec = outer.Template.Spec
		o.Infra.TemplateMetadata = outer.Template.Metadata
	default:
		o.readPart(o.Spec, &spec, "spec")
	}
	o.Infra.ProviderID = spec.ProviderID
	o.Infra.ProviderSpec = cmp.Or(shared(spec.Rest), "{}")

	status := o.decodeProviderStatus()
	o.Infra.InstanceState = cmp.Or(status.InstanceState, status.VMState)
	o.Infra.Ready = status.Ready || status.Initialization.Provisioned || status.Initialization.DataSecretCreated
	o.Infra.Failure = status.failure()
}

// InfraKey is the key of the infra object that a Cluster API object refers to. It is zero if there is none.
func (o *Object) InfraKey() Key {
	switch o.Role {
	case CAPISet:
		return o.Set.Template.InfraRef.Key(InfraTemplate, o.Namespace)
	case CAPIMachine:
		return o.Machine.InfraRef.Key(InfraMachine, o.Namespace)
	case Deployment:
		return o.Controller.Template.InfraRef.Key(InfraTemplate, o.Namespace)
	case MachinePool:
		return o.Controller.Template.InfraRef.Key(InfraPool, o.Namespace)
	case CAPICluster:
		return o.Cluster.InfraRef.Key(InfraCluster, o.Namespace)
	default:
		return Key{}
	}
}
