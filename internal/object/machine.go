package object

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MachineSpec is the spec of a Machine, or of a set's template, in either API.
type MachineSpec struct {
	ProviderID string
	Taints     []Taint

	// Machine API only.
	Authority    Side
	NodeMetadata Metadata
	Hooks        []Hook
	// ProviderSpec is the JSON of providerSpec.value.
	ProviderSpec string

	// Cluster API only.
	ClusterName   string
	InfraRef      InfraRef
	FailureDomain string
	UserData      string
}

// Taint is a Node taint. Propagation is set only on a CAPI Machine.
type Taint struct {
	Key         string `json:"key"`
	Value       string `json:"value,omitempty"`
	Effect      string `json:"effect"`
	Propagation string `json:"propagation,omitempty"`
}

// String spells the taint as oc adm taint does.
func (t Taint) String() string {
	if t.Value == "" {
		return t.Key + ":" + t.Effect
	}
	return t.Key + "=" + t.Value + ":" + t.Effect
}

// Hook is a MAPI lifecycle hook. Stage is "preDrain" or "preTerminate".
type Hook struct {
	Stage string `json:"-"`
	Name  string `json:"name"`
	Owner string `json:"owner"`
}

// InfraRef points at a provider's object in the same namespace.
type InfraRef struct{ Group, Kind, Name string }

// Key is the store key of the object referred to, which plays the given role.
func (r InfraRef) Key(role Role) Key { return Key{role, r.Kind, r.Name} }

// MachineInfo is a Machine of either API.
type MachineInfo struct {
	MachineSpec
	Phase    string
	NodeName string
	// Failure is the terminal error that a controller recorded.
	Failure   string
	Addresses []Address
	// Provisioned is CAPI's status.initialization.infrastructureProvisioned.
	Provisioned bool
}

// Address is one of a machine's addresses.
type Address struct {
	Type    string `json:"type"`
	Address string `json:"address"`
}

// SetInfo is a MachineSet of either API.
type SetInfo struct {
	// Replicas is spec.replicas, nil when unset.
	Replicas *int32
	// Current and Ready are status.replicas and status.readyReplicas.
	Current, Ready int32
	Selector       metav1.LabelSelector
	// DeletePolicy is Random, Newest, Oldest or empty.
	DeletePolicy     string
	TemplateMetadata Metadata
	Template         MachineSpec
	// Failure is MAPI's status.errorMessage.
	Failure string
}

// Desired is the number of replicas asked for. Both APIs default it to one.
func (s *SetInfo) Desired() int32 {
	if s.Replicas == nil {
		return 1
	}
	return *s.Replicas
}

// InfraInfo is an infra machine or an infra template of any provider.
type InfraInfo struct {
	// ProviderSpec is the JSON of the machine's spec, or of the template's spec.template.spec, without
	// providerID and instanceID. It is therefore the same text for machines that are configured alike.
	ProviderSpec  string
	ProviderID    string
	InstanceState string
	Ready         bool
	// TemplateMetadata is a template's spec.template.metadata.
	TemplateMetadata Metadata
}

type wireRef struct {
	APIVersion string `json:"apiVersion"`
	APIGroup   string `json:"apiGroup"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

func (w wireRef) infraRef() InfraRef {
	return InfraRef{cmp.Or(w.APIGroup, groupOf(w.APIVersion)), w.Kind, w.Name}
}

type wireMachineSpec struct {
	AuthoritativeAPI Side     `json:"authoritativeAPI"`
	ProviderID       string   `json:"providerID"`
	Taints           []Taint  `json:"taints"`
	Metadata         Metadata `json:"metadata"`
	LifecycleHooks   struct {
		PreDrain     []Hook `json:"preDrain"`
		PreTerminate []Hook `json:"preTerminate"`
	} `json:"lifecycleHooks"`
	ProviderSpec struct {
		Value jsontext.Value `json:"value"`
	} `json:"providerSpec"`
	ClusterName       string  `json:"clusterName"`
	InfrastructureRef wireRef `json:"infrastructureRef"`
	FailureDomain     string  `json:"failureDomain"`
	Bootstrap         struct {
		DataSecretName string `json:"dataSecretName"`
	} `json:"bootstrap"`
}

func (w *wireMachineSpec) spec() MachineSpec {
	spec := MachineSpec{
		ProviderID: w.ProviderID, Taints: w.Taints,
		Authority: w.AuthoritativeAPI, NodeMetadata: w.Metadata,
		ClusterName: w.ClusterName, InfraRef: w.InfrastructureRef.infraRef(),
		FailureDomain: w.FailureDomain, UserData: w.Bootstrap.DataSecretName,
	}
	if w.ProviderSpec.Value.Kind() != 'n' {
		spec.ProviderSpec = shared(w.ProviderSpec.Value)
	}
	for _, h := range w.LifecycleHooks.PreDrain {
		spec.Hooks = append(spec.Hooks, Hook{"preDrain", h.Name, h.Owner})
	}
	for _, h := range w.LifecycleHooks.PreTerminate {
		spec.Hooks = append(spec.Hooks, Hook{"preTerminate", h.Name, h.Owner})
	}
	return spec
}

// wireStatus is the union of the statuses of sets, Machines and infra machines, in every version.
type wireStatus struct {
	Conditions []Condition `json:"conditions"`
	V1Beta2    struct {
		Conditions []Condition `json:"conditions"`
	} `json:"v1beta2"`
	Deprecated struct {
		V1Beta1 struct {
			FailureMessage string `json:"failureMessage"`
		} `json:"v1beta1"`
	} `json:"deprecated"`
	Initialization struct {
		InfrastructureProvisioned bool `json:"infrastructureProvisioned"`
		Provisioned               bool `json:"provisioned"`
	} `json:"initialization"`
	AuthoritativeAPI       Side      `json:"authoritativeAPI"`
	SynchronizedGeneration int64     `json:"synchronizedGeneration"`
	Replicas               int32     `json:"replicas"`
	ReadyReplicas          int32     `json:"readyReplicas"`
	Phase                  string    `json:"phase"`
	NodeRef                wireRef   `json:"nodeRef"`
	Addresses              []Address `json:"addresses"`
	ErrorMessage           string    `json:"errorMessage"`
	FailureMessage         string    `json:"failureMessage"`
	InfrastructureReady    bool      `json:"infrastructureReady"`
	InstanceState          string    `json:"instanceState"`
	Ready                  bool      `json:"ready"`
}

func (w *wireStatus) failure() string {
	return cmp.Or(w.ErrorMessage, w.FailureMessage, w.Deprecated.V1Beta1.FailureMessage)
}

func (o *Object) decodeStatus() *wireStatus {
	var w wireStatus
	o.readPart(o.Status, &w, "status")
	// CAPI v1beta1 keeps the conditions of v1beta2, Paused among them, beside its own.
	o.Conditions = w.V1Beta2.Conditions
	for _, c := range w.Conditions {
		if o.Condition(c.Type).Type == "" {
			o.Conditions = append(o.Conditions, c)
		}
	}
	o.Migration.Actual, o.Migration.SynchronizedGeneration = w.AuthoritativeAPI, w.SynchronizedGeneration
	return &w
}

func (o *Object) decodeMachine() {
	var spec wireMachineSpec
	o.readPart(o.Spec, &spec, "spec")
	status := o.decodeStatus()
	o.Migration.Requested = spec.AuthoritativeAPI
	o.Machine = &MachineInfo{
		MachineSpec: spec.spec(),
		Phase:       status.Phase,
		NodeName:    status.NodeRef.Name,
		Failure:     status.failure(),
		Addresses:   status.Addresses,
		Provisioned: status.Initialization.InfrastructureProvisioned || status.InfrastructureReady,
	}
	if p := status.Phase; p != "" && p[0] >= 'a' && p[0] <= 'z' {
		o.Machine.Phase = strings.ToUpper(p[:1]) + p[1:]
	}
}

func (o *Object) decodeSet() {
	var spec struct {
		AuthoritativeAPI Side                 `json:"authoritativeAPI"`
		Replicas         *int32               `json:"replicas"`
		Selector         metav1.LabelSelector `json:"selector"`
		DeletePolicy     string               `json:"deletePolicy"`
		Deletion         struct {
			Order string `json:"order"`
		} `json:"deletion"`
		Template struct {
			Metadata Metadata        `json:"metadata"`
			Spec     wireMachineSpec `json:"spec"`
		} `json:"template"`
	}
	o.readPart(o.Spec, &spec, "spec")
	status := o.decodeStatus()
	o.Migration.Requested = spec.AuthoritativeAPI
	o.Set = &SetInfo{
		Replicas: spec.Replicas, Current: status.Replicas, Ready: status.ReadyReplicas,
		Selector: spec.Selector, DeletePolicy: cmp.Or(spec.Deletion.Order, spec.DeletePolicy),
		TemplateMetadata: spec.Template.Metadata, Template: spec.Template.Spec.spec(),
		Failure: status.failure(),
	}
}

type wireInfraSpec struct {
	ProviderID string         `json:"providerID"`
	InstanceID string         `json:"instanceID"`
	Rest       jsontext.Value `json:",embed"`
}

func (o *Object) decodeInfra() {
	var spec wireInfraSpec
	o.Infra = &InfraInfo{}
	if o.Role == InfraTemplate {
		var outer struct {
			Template struct {
				Metadata Metadata      `json:"metadata"`
				Spec     wireInfraSpec `json:"spec"`
			} `json:"template"`
		}
		o.readPart(o.Spec, &outer, "spec")
		spec, o.Infra.TemplateMetadata = outer.Template.Spec, outer.Template.Metadata
	} else {
		o.readPart(o.Spec, &spec, "spec")
	}
	o.Infra.ProviderID, o.Infra.ProviderSpec = spec.ProviderID, cmp.Or(shared(spec.Rest), "{}")

	// Providers shape the rest of their status as they please, so a mismatch there is no fault.
	malformed := o.Malformed
	status := o.decodeStatus()
	o.Malformed = malformed
	o.Infra.InstanceState, o.Infra.Ready = status.InstanceState, status.Ready || status.Initialization.Provisioned
}

// InfraKey is the key of the infra object that a CAPI set or Machine refers to. It is zero for any other object.
func (o *Object) InfraKey() Key {
	switch o.Role {
	case CAPISet:
		return o.Set.Template.InfraRef.Key(InfraTemplate)
	case CAPIMachine:
		return o.Machine.InfraRef.Key(InfraMachine)
	default:
		return Key{}
	}
}
