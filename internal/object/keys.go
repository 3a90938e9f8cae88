package object

// Labels and annotations that the controllers give a meaning to.
const (
	MAPIClusterLabel      = "machine.openshift.io/cluster-api-cluster"
	MAPISetLabel          = "machine.openshift.io/cluster-api-machineset"
	MAPIRoleLabel         = "machine.openshift.io/cluster-api-machine-role"
	MAPITypeLabel         = "machine.openshift.io/cluster-api-machine-type"
	MAPIInstanceTypeLabel = "machine.openshift.io/instance-type"
	MAPIRegionLabel       = "machine.openshift.io/region"
	MAPIZoneLabel         = "machine.openshift.io/zone"
	MAPIInstanceState     = "machine.openshift.io/instance-state"
	MAPIDeleteMachine     = "machine.openshift.io/delete-machine"
	MAPIOldDeleteMachine  = "machine.openshift.io/cluster-api-delete-machine"
	MAPISkipDrain         = "machine.openshift.io/exclude-node-draining"
	MAPIMachineOfNode     = "machine.openshift.io/machine"
	MAPIAutoscalerMin     = "machine.openshift.io/cluster-api-autoscaler-node-group-min-size"
	MAPIAutoscalerMax     = "machine.openshift.io/cluster-api-autoscaler-node-group-max-size"

	CAPIClusterLabel       = "cluster.x-k8s.io/cluster-name"
	CAPISetLabel           = "cluster.x-k8s.io/set-name"
	CAPIControlPlaneLabel  = "cluster.x-k8s.io/control-plane"
	CAPIDeploymentLabel    = "cluster.x-k8s.io/deployment-name"
	CAPIPaused             = "cluster.x-k8s.io/paused"
	CAPIDeleteMachine      = "cluster.x-k8s.io/delete-machine"
	CAPISkipDrain          = "machine.cluster.x-k8s.io/exclude-node-draining"
	CAPIMachineOfNode      = "cluster.x-k8s.io/machine"
	CAPIAutoscalerMin      = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
	CAPIAutoscalerMax      = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"
	LabelsFromMachine      = "cluster.x-k8s.io/labels-from-machine"
	AnnotationsFromMachine = "cluster.x-k8s.io/annotations-from-machine"
	TaintsFromMachine      = "cluster.x-k8s.io/taints-from-machine"
	PreDrainHookPrefix     = "pre-drain.delete.hook.machine.cluster.x-k8s.io/"
	PreTerminateHookPrefix = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/"

	NodeRolePrefix        = "node-role.kubernetes.io/"
	NodeZoneLabel         = "topology.kubernetes.io/zone"
	NodeInstanceTypeLabel = "node.kubernetes.io/instance-type"
	CurrentConfig         = "machineconfiguration.openshift.io/currentConfig"
	DesiredConfig         = "machineconfiguration.openshift.io/desiredConfig"
	ConfigState           = "machineconfiguration.openshift.io/state"
	ConfigReason          = "machineconfiguration.openshift.io/reason"
)

// Condition types that the migration turns on.
const (
	Synchronized = "Synchronized"
	Paused       = "Paused"
)

// FieldManager is the name that this product's writes carry in managedFields.
const FieldManager = "machinetui"

// JobLabel marks the Leases of this product's jobs.
const JobLabel = "machinetui.io/job"

// MovedTaints is our own annotation on a set. It lists, with commas, the taints that were taken off its
// template and that its Nodes should still have.
const MovedTaints = "machinetui.dev/node-taints"
