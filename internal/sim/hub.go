package sim

import (
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/machinetui/machinetui/internal/object"
)

const (
	hubVersion    = "v1.35.4"
	hubOldVersion = "v1.34.6"
)

// Hub is a Cluster API management cluster. Only its times depend on now. Every Cluster has a
// kubeadm control plane, and deployments under health checks.
//
//	capi-system/management   AWS; the hub itself, so the only one whose Nodes are here
//	payments/prod            AWS; deployment prod-general is rolling out a new version, a Machine a minute
//	payments/staging         AWS; has a machine pool
//	analytics/prod           Azure; shares its name with another, and prod-spark is autoscaled
//	analytics/dev            Azure; paused, which holds up a scale-up
func Hub(now time.Time) []*unstructured.Unstructured {
	h := newHistory(now)
	management := h.addCluster(hubCluster{namespace: "capi-system", name: "management", cloud: awsIn("us-east-2"), masters: 3, selfManaged: true})
	h.addDeployment(management, "workers", "m6i.xlarge", 2, hubVersion)

	h.ago(38 * day)
	payments := h.addCluster(hubCluster{namespace: "payments", name: "prod", cloud: awsIn("us-east-2"), masters: 3})
	general := h.addDeployment(payments, "general", "m6i.2xlarge", 6, hubOldVersion)
	h.addDeployment(payments, "ledger", "r6i.2xlarge", 2, hubVersion)

	h.ago(27 * day)
	staging := h.addCluster(hubCluster{namespace: "payments", name: "staging", cloud: awsIn("us-west-2"), masters: 1})
	h.addDeployment(staging, "general", "m6i.large", 2, hubVersion)
	h.addPool(staging, "spot", "m6a.xlarge", 3)

	h.ago(16 * day)
	analytics := h.addCluster(hubCluster{namespace: "analytics", name: "prod", cloud: azureIn("westeurope"), masters: 3})
	h.addDeployment(analytics, "general", "Standard_D4s_v5", 2, hubVersion)
	spark := h.addDeployment(analytics, "spark", "Standard_E16s_v5", 3, hubVersion)
	h.patch(administrator, spark, nest(doc{object.CAPIAutoscalerMin: "2", object.CAPIAutoscalerMax: "8"}, "metadata", "annotations"))

	h.ago(8 * day)
	dev := h.addCluster(hubCluster{namespace: "analytics", name: "dev", cloud: azureIn("northeurope"), masters: 1})
	waiting := h.addDeployment(dev, "general", "Standard_D2s_v5", 1, hubVersion)
	h.ago(26 * time.Hour)
	h.edit(object.CAPICluster, dev.name, nest(true, "spec", "paused"))
	h.ago(3 * time.Hour)
	h.patch(administrator, waiting, nest(int64(2), "spec", "replicas"))

	h.ago(5 * time.Minute)
	h.patch(administrator, general, doc{
		"metadata": doc{"annotations": doc{LaunchAnnotation: "55s"}},
		"spec":     nest(hubVersion, "template", "spec", "version"),
	})
	return h.objects()
}

// hubCloud is how one provider spells its objects.
type hubCloud struct {
	clusters, templates resource
	zones               []string
	masterSize          string
	clusterSpec         doc
	machineSpec         func(size string) doc
}

func awsIn(region string) hubCloud {
	return hubCloud{
		clusters:    resources[object.InfraCluster],
		templates:   resources[object.InfraTemplate],
		zones:       []string{region + "a", region + "b", region + "c"},
		masterSize:  "m6i.xlarge",
		clusterSpec: doc{"region": region},
		machineSpec: func(size string) doc {
			return doc{
				"instanceType":       size,
				"ami":                doc{"id": "ami-0" + digest(16, region)},
				"iamInstanceProfile": "nodes.cluster-api-provider-aws.sigs.k8s.io",
				"rootVolume":         doc{"size": int64(100), "type": "gp3"},
			}
		},
	}
}

func azureIn(location string) hubCloud {
	return hubCloud{
		clusters:    azureResource("AzureCluster"),
		templates:   azureTemplates,
		zones:       []string{"1", "2", "3"},
		masterSize:  "Standard_D4s_v5",
		clusterSpec: doc{"location": location, "subscriptionID": azureSubscription},
		machineSpec: func(size string) doc {
			return doc{
				"vmSize":            size,
				"image":             doc{"computeGallery": doc{"gallery": "platform", "name": "ubuntu-2404", "version": "1.35.4"}},
				"osDisk":            doc{"osType": "Linux", "diskSizeGB": int64(128)},
				"networkInterfaces": listOf(doc{"subnetName": "node-subnet"}),
			}
		},
	}
}

type hubCluster struct {
	namespace, name string
	cloud           hubCloud
	masters         int64
	selfManaged     bool
}

func refTo(r resource, name string) doc {
	return doc{"apiGroup": r.Group, "kind": r.Name, "name": name}
}

// member is an object of a Cluster, with the label and the owner that Cluster API gives it.
func (h *history) member(cluster hubCluster, name string, spec doc) doc {
	return merge(named(name, spec), doc{"metadata": doc{
		"labels":          doc{object.CAPIClusterLabel: cluster.name},
		"ownerReferences": ownedBy(h.get(object.CAPICluster, cluster.name)),
	}})
}

// addCluster leaves the script in the Cluster's namespace.
func (h *history) addCluster(cluster hubCluster) hubCluster {
	h.enter(cluster.namespace)
	endpoint := doc{"host": "api." + cluster.name + "." + cluster.namespace + ".example.com", "port": int64(6443)}
	d := named(cluster.name, doc{
		"controlPlaneEndpoint": endpoint,
		"controlPlaneRef":      refTo(resources[object.ControlPlane], cluster.name+"-control-plane"),
		"infrastructureRef":    refTo(cluster.cloud.clusters, cluster.name),
	})
	if cluster.selfManaged {
		d = merge(d, nest("", "metadata", "annotations", SelfManagedAnnotation))
	}
	status := doc{"phase": "Provisioned", "initialization": doc{"infrastructureProvisioned": true, "controlPlaneInitialized": true}}
	h.add(object.CAPICluster, d, status, conditionIf(true, "Available", "Available", ""), conditionIf(true, "RemoteConnectionProbe", "ProbeSucceeded", ""))

	infra := h.member(cluster, cluster.name, merge(cluster.cloud.clusterSpec, doc{"controlPlaneEndpoint": endpoint}))
	h.add(object.InfraCluster, merge(infra, cluster.cloud.clusters.typeMeta()), doc{"ready": true})
	h.addControlPlane(cluster)
	return cluster
}

func (h *history) addTemplate(cluster hubCluster, name, size string) *item {
	d := h.member(cluster, name, nest(cluster.cloud.machineSpec(size), "template", "spec"))
	return h.create(installer, object.InfraTemplate, merge(d, cluster.cloud.templates.typeMeta()))
}

// machineSpec is the spec of a Machine that is yet to be cloned from its templates.
func machineSpec(cluster hubCluster, template, version, zone string) doc {
	return doc{
		"clusterName":       cluster.name,
		"version":           version,
		"failureDomain":     zone,
		"infrastructureRef": refTo(cluster.cloud.templates, template),
		"bootstrap":         doc{"configRef": doc{"apiGroup": bootstrapGroup, "kind": "KubeadmConfigTemplate", "name": template}},
	}
}

// addControlPlane plays the kubeadm control plane's controller, which has no stand-in.
func (h *history) addControlPlane(cluster hubCluster) {
	name := cluster.name + "-control-plane"
	template := h.addTemplate(cluster, name, cluster.cloud.masterSize)
	controlPlane := h.create(installer, object.ControlPlane, h.member(cluster, name, doc{
		"replicas":        cluster.masters,
		"version":         hubVersion,
		"machineTemplate": nest(refTo(cluster.cloud.templates, name), "spec", "infrastructureRef"),
	}))
	labels := map[string]string{object.CAPIClusterLabel: cluster.name, object.CAPIControlPlaneLabel: "", "cluster.x-k8s.io/control-plane-name": name}
	var machines []*item
	for _, zone := range cluster.cloud.zones[:cluster.masters] {
		machine := h.createCAPIMachine(doc{
			"metadata": doc{"name": h.newName(controlPlane, object.CAPIMachine), "labels": labels, "ownerReferences": ownedBy(controlPlane)},
			"spec":     machineSpec(cluster, name, hubVersion, zone),
		}, template)
		h.cloneTemplate(template, machine, object.Metadata{Labels: labels})
		h.ensureBootstrap(machine)
		h.setStatus(capiManager, machine, nil, conditionIf(true, "UpToDate", "UpToDate", ""))
		h.settle()
		machines = append(machines, machine)
	}
	h.reportController(controlPlane, machines, cluster.masters, 0)
	h.setStatus(capiManager, controlPlane, doc{"version": hubVersion, "initialization": doc{"controlPlaneInitialized": true}},
		conditionIf(true, "Initialized", "Initialized", ""),
		conditionIf(true, "EtcdClusterHealthy", "Healthy", ""),
		conditionIf(true, "ControlPlaneComponentsHealthy", "Healthy", ""),
		conditionIf(true, "CertificatesAvailable", "Available", ""))
}

// addDeployment adds a deployment, named after its Cluster and its purpose, and a health check for it.
func (h *history) addDeployment(cluster hubCluster, purpose, size string, replicas int64, version string) *item {
	name := cluster.name + "-" + purpose
	zone := cluster.cloud.zones[len(h.find(object.Deployment, ""))%len(cluster.cloud.zones)]
	selector := doc{"matchLabels": doc{object.CAPIClusterLabel: cluster.name, object.CAPIDeploymentLabel: name}}
	h.addTemplate(cluster, name, size)
	deployment := h.create(installer, object.Deployment, h.member(cluster, name, doc{
		"clusterName": cluster.name,
		"replicas":    replicas,
		"selector":    selector,
		"rollout":     doc{"strategy": doc{"type": "RollingUpdate", "rollingUpdate": doc{"maxSurge": int64(1), "maxUnavailable": int64(0)}}},
		"template":    doc{"metadata": doc{"labels": selector["matchLabels"]}, "spec": machineSpec(cluster, name, version, zone)},
	}))
	h.settle()
	h.create(installer, object.CAPIHealthCheck, h.member(cluster, name, doc{
		"clusterName": cluster.name,
		"selector":    selector,
		"checks": doc{"unhealthyNodeConditions": listOf(
			doc{"type": "Ready", "status": "False", "timeoutSeconds": int64(300)},
			doc{"type": "Ready", "status": "Unknown", "timeoutSeconds": int64(300)})},
		"remediation": nest(int64(2), "triggerIf", "unhealthyLessThanOrEqualTo"),
	}))
	return deployment
}

// addPool adds an AWS scaling group that has no Machines. No stand-in scales it.
func (h *history) addPool(cluster hubCluster, purpose, size string, replicas int64) {
	name := cluster.name + "-" + purpose
	var providerIDs, nodes []any
	for i := range int(replicas) {
		zone := cluster.cloud.zones[i%len(cluster.cloud.zones)]
		providerIDs = append(providerIDs, "aws:///"+zone+"/"+instanceID(name+strconv.Itoa(i)))
		nodes = append(nodes, doc{"kind": "Node", "name": hostOf("10.0.200."+strconv.Itoa(10+i)) + "." + regionOf(zone) + ".compute.internal"})
	}
	pool := h.add(object.MachinePool, h.member(cluster, name, doc{
		"clusterName":    cluster.name,
		"replicas":       replicas,
		"providerIDList": providerIDs,
		"failureDomains": listOf(cluster.cloud.zones...),
		"template": doc{"spec": doc{
			"clusterName":       cluster.name,
			"version":           hubVersion,
			"bootstrap":         doc{"dataSecretName": name},
			"infrastructureRef": refTo(resources[object.InfraPool], name),
		}},
	}), doc{
		"phase":              "Running",
		"nodeRefs":           nodes,
		"replicas":           replicas,
		"readyReplicas":      replicas,
		"availableReplicas":  replicas,
		"upToDateReplicas":   replicas,
		"observedGeneration": int64(1),
		"initialization":     doc{"infrastructureProvisioned": true, "bootstrapDataSecretCreated": true},
	})
	group := h.member(cluster, name, doc{
		"minSize":           int64(1),
		"maxSize":           int64(10),
		"providerIDList":    providerIDs,
		"availabilityZones": listOf(cluster.cloud.zones...),
		"awsLaunchTemplate": cluster.cloud.machineSpec(size),
	})
	h.add(object.InfraPool, merge(group, nest(ownedBy(pool), "metadata", "ownerReferences")), doc{"ready": true, "replicas": replicas})
}
