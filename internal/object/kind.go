package object

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The API groups that machines live in.
const (
	MAPIGroup  = "machine.openshift.io"
	CAPIGroup  = "cluster.x-k8s.io"
	InfraGroup = "infrastructure.cluster.x-k8s.io"

	hyperShiftGroup = "hypershift.openshift.io"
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
	Deployment
	MachinePool
	// ControlPlane is a Cluster API control plane of any provider, such as a KubeadmControlPlane.
	ControlPlane
	// Bootstrap is a bootstrap config of any provider, such as a KubeadmConfig.
	Bootstrap
	// InfraPool is a provider's scaling group, to which a MachinePool refers.
	InfraPool
	MAPIHealthCheck
	CAPIHealthCheck
	ClusterAutoscaler
	// Host is a BareMetalHost.
	Host
	// Operator is a ClusterOperator.
	Operator
	// NodePool is HyperShift's owner of a hosted cluster's machines.
	NodePool
	// Linked is any other kind that an object leads to. It is read on demand, and no store holds it.
	Linked
	// Inquired is no Kubernetes kind. It holds the Inquiry into one object, and is named after that object.
	Inquired
	// NodeWorkload is no Kubernetes kind. It holds what runs on one Node, read on demand and named after that Node.
	NodeWorkload
	// JobLease is a Lease with JobLabel, by which a running job announces itself.
	JobLease
)

// Side is the API that objects of this role belong to, or empty for neither.
func (r Role) Side() Side {
	switch r {
	case MAPISet, MAPIMachine, ControlPlaneSet, Autoscaler, MAPIHealthCheck:
		return MAPI
	case CAPISet, CAPIMachine, InfraMachine, InfraTemplate, InfraCluster, CAPICluster,
		Deployment, MachinePool, ControlPlane, Bootstrap, InfraPool, CAPIHealthCheck, NodePool:
		return CAPI
	default:
		return ""
	}
}

// IsSet reports whether the role is a MachineSet of either API.
func (r Role) IsSet() bool { return r == MAPISet || r == CAPISet }

// IsMachine reports whether the role is a Machine of either API.
func (r Role) IsMachine() bool { return r == MAPIMachine || r == CAPIMachine }

// ByProvider reports whether each provider has a kind of its own for the role. Such kinds are found by reference.
func (r Role) ByProvider() bool {
	switch r {
	case InfraMachine, InfraTemplate, InfraCluster, InfraPool, ControlPlane, Bootstrap:
		return true
	default:
		return false
	}
}

// Optional reports whether the role only adds to the picture. Where its kinds cannot be read they are
// unknown, and only the writes that rest on them are refused.
func (r Role) Optional() bool { return r >= Event }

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

// OptionalKinds are the other kinds with fixed names. Most clusters lack some, and older roles do not grant them.
var OptionalKinds = []Kind{
	{Deployment, CAPIGroup, "MachineDeployment", "machinedeployments"},
	{MachinePool, CAPIGroup, "MachinePool", "machinepools"},
	{MAPIHealthCheck, MAPIGroup, "MachineHealthCheck", "machinehealthchecks"},
	{CAPIHealthCheck, CAPIGroup, "MachineHealthCheck", "machinehealthchecks"},
	{ClusterAutoscaler, "autoscaling.openshift.io", "ClusterAutoscaler", "clusterautoscalers"},
	{Host, "metal3.io", "BareMetalHost", "baremetalhosts"},
	{Operator, "config.openshift.io", "ClusterOperator", "clusteroperators"},
	{NodePool, hyperShiftGroup, "NodePool", "nodepools"},
}

// NamedKinds are FixedKinds and OptionalKinds together.
var NamedKinds = slices.Concat(FixedKinds, OptionalKinds)

// JobLeaseKind is watched besides NamedKinds. Of files, only snapshots and recordings hold it.
var JobLeaseKind = Kind{JobLease, "coordination.k8s.io", "Lease", "leases"}

// MachineOperators are the ClusterOperators that machines depend on.
var MachineOperators = []string{"machine-api", "cluster-api", "machine-config", "machine-approver"}

// KindOf classifies a group and kind. Providers' kinds are told by the Cluster API naming contract.
func KindOf(group, kind string) Kind {
	for _, known := range NamedKinds {
		if known.Group == group && known.Name == kind {
			return known
		}
	}
	if group == JobLeaseKind.Group && kind == JobLeaseKind.Name {
		return JobLeaseKind
	}
	return Kind{Role: providerRole(group, kind), Group: group, Name: kind, Resource: strings.ToLower(kind) + "s"}
}

func providerRole(group, kind string) Role {
	infra := strings.Contains(group, "infrastructure.")
	switch {
	case infra && strings.HasSuffix(kind, "MachineTemplate"):
		return InfraTemplate
	case infra && strings.HasSuffix(kind, "Machine"):
		return InfraMachine
	case infra && strings.HasSuffix(kind, "MachinePool"):
		return InfraPool
	case infra && strings.HasSuffix(kind, "Cluster"):
		return InfraCluster
	case strings.HasSuffix(kind, "ControlPlane") && (strings.HasSuffix(group, "."+CAPIGroup) || group == hyperShiftGroup):
		return ControlPlane
	case strings.HasSuffix(kind, "Config") && strings.HasPrefix(group, "bootstrap."):
		return Bootstrap
	default:
		return Unrelated
	}
}
