package object

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The API groups that machines live in.
const (
	MAPIGroup  = "machine.openshift.io"
	CAPIGroup  = "cluster.x-k8s.io"
	InfraGroup = "infrastructure.cluster.x-k8s.io"
)

// The namespaces that OpenShift keeps the two APIs in.
const (
	MAPINamespace = "openshift-machine-api"
	CAPINamespace = "openshift-cluster-api"
)

// Role is the part that a kind plays, whatever its provider or API version.
type Role uint8

// The roles. Unrelated is every kind that the product has no use for.
const (
	Unrelated Role = iota
	MAPISet
	MAPIMachine
	CAPISet
	CAPIMachine
	InfraMachine
	InfraTemplate
	InfraCluster
	CAPICluster
	Node
	Infrastructure
	ClusterVersion
	FeatureGate
	ConfigPool
	ControlPlaneSet
	Autoscaler
	CSR
	Event
)

// Side is the API that objects of this role belong to, or empty for neither.
func (r Role) Side() Side {
	switch r {
	case MAPISet, MAPIMachine, ControlPlaneSet, Autoscaler:
		return MAPI
	case CAPISet, CAPIMachine, InfraMachine, InfraTemplate, InfraCluster, CAPICluster:
		return CAPI
	default:
		return ""
	}
}

// IsSet reports whether the role is a MachineSet of either API.
func (r Role) IsSet() bool { return r == MAPISet || r == CAPISet }

// IsMachine reports whether the role is a Machine of either API.
func (r Role) IsMachine() bool { return r == MAPIMachine || r == CAPIMachine }

// Kind is one watchable kind, in no particular version.
type Kind struct {
	Role     Role
	Group    string
	Name     string
	Resource string
}

// String is the group-qualified resource, as oc takes it.
func (k Kind) String() string {
	return schema.GroupResource{Group: k.Group, Resource: k.Resource}.String()
}

// FixedKinds are the kinds that are the same on every platform. Infra kinds are found by reference.
var FixedKinds = []Kind{
	{MAPISet, MAPIGroup, "MachineSet", "machinesets"},
	{MAPIMachine, MAPIGroup, "Machine", "machines"},
	{CAPISet, CAPIGroup, "MachineSet", "machinesets"},
	{CAPIMachine, CAPIGroup, "Machine", "machines"},
	{CAPICluster, CAPIGroup, "Cluster", "clusters"},
	{Node, "", "Node", "nodes"},
	{Infrastructure, "config.openshift.io", "Infrastructure", "infrastructures"},
	{ClusterVersion, "config.openshift.io", "ClusterVersion", "clusterversions"},
	{FeatureGate, "config.openshift.io", "FeatureGate", "featuregates"},
	{ConfigPool, "machineconfiguration.openshift.io", "MachineConfigPool", "machineconfigpools"},
	{ControlPlaneSet, MAPIGroup, "ControlPlaneMachineSet", "controlplanemachinesets"},
	{Autoscaler, "autoscaling.openshift.io", "MachineAutoscaler", "machineautoscalers"},
	{CSR, "certificates.k8s.io", "CertificateSigningRequest", "certificatesigningrequests"},
	{Event, "", "Event", "events"},
}

// KindOf classifies a group and kind. Providers' kinds are told by the Cluster API naming contract.
func KindOf(group, kind string) Kind {
	for _, known := range FixedKinds {
		if known.Group == group && known.Name == kind {
			return known
		}
	}
	k := Kind{Group: group, Name: kind, Resource: strings.ToLower(kind) + "s"}
	if strings.Contains(group, "infrastructure.") {
		switch {
		case strings.HasSuffix(kind, "MachineTemplate"):
			k.Role = InfraTemplate
		case strings.HasSuffix(kind, "Machine"):
			k.Role = InfraMachine
		case strings.HasSuffix(kind, "Cluster"):
			k.Role = InfraCluster
		}
	}
	return k
}

// Ref names an object as commands and JSON output do.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
}

// Group is the API group, empty for the core one.
func (r Ref) Group() string { return groupOf(r.APIVersion) }

// Resource is the group-qualified resource. A bare "machines" is ambiguous where both APIs are served.
func (r Ref) Resource() string { return KindOf(r.Group(), r.Kind).String() }

// String names the object for people: "MAPI Machine worker-a", "Node ip-10-0-1-2".
func (r Ref) String() string { return r.Noun() + " " + r.Name }

// Noun is the kind, with its API where both have a kind of that name.
func (r Ref) Noun() string {
	if role := KindOf(r.Group(), r.Kind).Role; role.IsSet() || role.IsMachine() {
		return role.Side().Short() + " " + r.Kind
	}
	return r.Kind
}

func groupOf(apiVersion string) string {
	group, _, versioned := strings.Cut(apiVersion, "/")
	if !versioned {
		return ""
	}
	return group
}

// Key identifies an object in a store, which holds one namespace of each API.
type Key struct {
	Role Role
	Kind string
	Name string
}

// Side is one of the two APIs, spelled as authoritativeAPI spells it.
type Side string

// The values of authoritativeAPI. Only a status can be Migrating.
const (
	MAPI      Side = "MachineAPI"
	CAPI      Side = "ClusterAPI"
	Migrating Side = "Migrating"
)

// Other is the opposite API.
func (s Side) Other() Side {
	if s == CAPI {
		return MAPI
	}
	return CAPI
}

// MachineRole is the role of the side's Machines.
func (s Side) MachineRole() Role {
	if s == CAPI {
		return CAPIMachine
	}
	return MAPIMachine
}

// Short is the abbreviation used on screen.
func (s Side) Short() string {
	switch s {
	case MAPI:
		return "MAPI"
	case CAPI:
		return "CAPI"
	default:
		return string(s)
	}
}

// Title is the API's name in prose.
func (s Side) Title() string {
	if s == CAPI {
		return "Cluster API"
	}
	return "Machine API"
}

// Flag is the spelling of --to and of JSON output.
func (s Side) Flag() string { return strings.ToLower(s.Short()) }
