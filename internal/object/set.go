package object

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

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
	ClusterName      string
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

// ControllerInfo is an object that keeps a number of machines and is no MachineSet: a deployment, a
// pool or a control plane. Of a control plane's Template, only Version and DrainTimeout are set.
type ControllerInfo struct {
	SetInfo
	// UpToDate counts the machines that match the template. It is nil if the status does not say.
	UpToDate *int32
	// Paused is a deployment's spec.paused, which stops rollouts and nothing else.
	Paused bool
	// Strategy is RollingUpdate, OnDelete or empty.
	Strategy string
	Phase    string
	// Inactive marks a ControlPlaneMachineSet that only reports.
	Inactive bool
	// External marks a control plane that runs on no Machines.
	External bool
	// RunningVersion is a control plane's status.version, which is empty until it is provisioned.
	RunningVersion string
}

// RollingOut reports whether an owner is replacing machines that its template has left behind. The object may be nil.
func (o *Object) RollingOut() bool {
	if o == nil || o.Controller == nil || o.Controller.Inactive || o.Controller.Strategy == "OnDelete" {
		return false
	}
	outdated := o.Controller.UpToDate != nil && *o.Controller.UpToDate < o.Controller.Current
	if o.Role == ControlPlaneSet {
		return outdated && o.Condition("Progressing").True()
	}
	condition := o.Condition(clusterv1.RollingOutCondition)
	return condition.True() || outdated && !condition.False()
}

type wireSetSpec struct {
	AuthoritativeAPI Side                 `json:"authoritativeAPI"`
	ClusterName      string               `json:"clusterName"`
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

func (w *wireSetSpec) info(status *wireStatus) SetInfo {
	return SetInfo{
		Replicas:         w.Replicas,
		Current:          status.Replicas,
		Ready:            status.ReadyReplicas,
		Selector:         w.Selector,
		DeletePolicy:     cmp.Or(w.Deletion.Order, w.DeletePolicy),
		TemplateMetadata: w.Template.Metadata,
		Template:         w.Template.Spec.spec(),
		ClusterName:      w.ClusterName,
		Failure:          status.failure(),
	}
}

func (o *Object) decodeSet() {
	var spec wireSetSpec
	o.readPart(o.Spec, &spec, "spec")
	o.Migration.Requested = spec.AuthoritativeAPI
	o.Set = new(spec.info(o.decodeStatus()))
}

type wireStrategy struct {
	Type string `json:"type"`
}

func (o *Object) decodeController() {
	var spec struct {
		wireSetSpec
		Paused   bool         `json:"paused"`
		State    string       `json:"state"`
		Version  string       `json:"version"`
		Strategy wireStrategy `json:"strategy"`
		Rollout  struct {
			Strategy wireStrategy `json:"strategy"`
		} `json:"rollout"`
		MachineTemplate struct {
			wireDrainTimeout
			Spec wireDrainTimeout `json:"spec"`
		} `json:"machineTemplate"`
	}
	o.readPart(o.Spec, &spec, "spec")
	status := o.decodeStatus()
	if o.Role == ControlPlane {
		o.Malformed = "" // A provider's control plane need not have these fields in this shape.
	}
	o.Controller = &ControllerInfo{
		SetInfo:  spec.info(status),
		UpToDate: cmp.Or(status.UpToDateReplicas, status.V1Beta2.UpToDateReplicas, status.UpdatedReplicas),
		Paused:   spec.Paused,
		Strategy: cmp.Or(spec.Rollout.Strategy.Type, spec.Strategy.Type),
		Phase:    status.Phase,
		Inactive: o.Role == ControlPlaneSet && spec.State != "Active",
		External: status.ExternalManagedControlPlane,
	}
	if o.Role == ControlPlane {
		var running struct {
			Version string `json:"version"`
		}
		_, _ = unmarshal(o.Status.Bytes(), &running, "")
		o.Controller.RunningVersion = running.Version
		o.Controller.Template.Version = spec.Version
		o.Controller.Template.DrainTimeout = cmp.Or(spec.MachineTemplate.Spec.timeout(), spec.MachineTemplate.timeout())
	}
	if o.Role == NodePool {
		o.Controller.Ready = status.Replicas // It counts only those that are ready.
	}
	if o.Role == ControlPlaneSet && o.Controller.UpToDate == nil && status.Replicas > 0 {
		o.Controller.UpToDate = new(int32(0)) // Its status omits a count of zero.
	}
}
