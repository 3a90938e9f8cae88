package sim

import (
	"strconv"

	"github.com/machinetui/machinetui/internal/object"
)

const (
	clusterName = "prod-east-x7k2p"
	region      = "us-east-2"
	release     = "4.22.3"
	apiHost     = "api-int.prod-east.example.com"
	poolManager = "machine-config-operator"
)

// install writes what the installer and the operators leave: the config, the pools and three masters,
// whose names get the prefix.
func (h *history) install(prefix string) {
	add := func(role object.Role, name string, spec, status doc, conditions ...condition) {
		h.add(role, named(name, spec), status, conditions...)
	}
	add(object.Infrastructure, "cluster", doc{"platformSpec": doc{"type": "AWS", "aws": doc{}}}, doc{
		"infrastructureName": clusterName, "platform": "AWS", "platformStatus": doc{"type": "AWS", "aws": doc{"region": region}},
		"apiServerURL": "https://api.prod-east.example.com:6443", "apiServerInternalURI": "https://" + apiHost + ":6443",
		"controlPlaneTopology": "HighlyAvailable", "infrastructureTopology": "HighlyAvailable",
	})
	add(object.ClusterVersion, "version", doc{"clusterID": "3f6d1c52-8a47-4b0e-9d35-7c21e5a9b804"}, doc{
		"desired":          doc{"version": release, "image": "registry.example.com/ocp/release:" + release},
		"availableUpdates": []any{}, "observedGeneration": int64(1), "versionHash": digest(12, release),
	}, condition{"Available", "True", "", "Done applying " + release})
	add(object.FeatureGate, "cluster", doc{"featureSet": "TechPreviewNoUpgrade"}, doc{"featureGates": []any{doc{
		"version": release, "enabled": listOf(doc{"name": "AWSDedicatedHosts"}, doc{"name": "ClusterAPIMachineManagement"}, doc{"name": "MachineAPIMigration"}),
	}}})

	endpoint := doc{"host": apiHost, "port": int64(6443)}
	add(object.InfraCluster, clusterName, doc{
		"region": region, "controlPlaneEndpoint": endpoint, "identityRef": doc{"kind": "AWSClusterControllerIdentity", "name": "default"},
		"controlPlaneLoadBalancer":          doc{"name": clusterName + "-int", "loadBalancerType": "nlb", "scheme": "internal"},
		"secondaryControlPlaneLoadBalancer": doc{"name": clusterName + "-ext", "loadBalancerType": "nlb", "scheme": "internet-facing"},
	}, doc{"ready": true})
	add(object.CAPICluster, clusterName, doc{
		"controlPlaneEndpoint": endpoint, "infrastructureRef": doc{"apiGroup": object.InfraGroup, "kind": "AWSCluster", "name": clusterName},
	}, doc{"phase": "Provisioned", "initialization": doc{"infrastructureProvisioned": true}})

	for _, name := range []string{"master", "worker"} {
		config := doc{"name": renderedConfig(name, 1)}
		add(object.ConfigPool, name, doc{
			"configuration": config, "paused": false, "nodeSelector": nest("", "matchLabels", object.NodeRolePrefix+name),
			"machineConfigSelector": nest(name, "matchLabels", "machineconfiguration.openshift.io/role"),
		}, doc{"configuration": config}, conditionIf(true, "Updated", "", ""), conditionIf(false, "Updating", "", ""), conditionIf(false, "Degraded", "", ""))
	}

	for i, zone := range []string{"a", "b", "c"} {
		h.create(installer, object.MAPIMachine, merge(mapiMachine("master", region+zone, "m6i.2xlarge"), doc{
			"metadata": doc{"name": prefix + "master-" + strconv.Itoa(i)},
			"spec": doc{
				"lifecycleHooks": doc{"preDrain": listOf(doc{"name": etcdHook, "owner": "clusteroperator/etcd"})},
				"providerSpec": nest(listOf(
					doc{"name": clusterName + "-int", "type": "network"}, doc{"name": clusterName + "-ext", "type": "network"},
				), "value", "loadBalancers"),
			},
		}))
	}
	h.settle()
}

func renderedConfig(pool string, edition int) string {
	return "rendered-" + pool + "-" + digest(32, pool, edition)
}

// countNodes writes a pool's counters.
func (h *history) countNodes(pool string, nodes, updated, unavailable int) {
	it := h.get(object.ConfigPool, pool)
	h.setStatus(poolManager, it, doc{
		"machineCount": int64(nodes), "updatedMachineCount": int64(updated), "readyMachineCount": int64(updated),
		"unavailableMachineCount": int64(unavailable), "observedGeneration": it.Generation,
	})
}

func tagged(name string) doc {
	return doc{"filters": listOf(doc{"name": "tag:Name", "values": listOf(clusterName + "-" + name)})}
}

// mapiMachine is a Machine, or a set's template, as the installer spells it.
func mapiMachine(role, zone, instanceType string) doc {
	return doc{
		"metadata": doc{"labels": doc{object.MAPIClusterLabel: clusterName, object.MAPIRoleLabel: role, object.MAPITypeLabel: role}},
		"spec": doc{"authoritativeAPI": string(object.MAPI), "providerSpec": doc{"value": doc{
			"apiVersion": "machine.openshift.io/v1beta1", "kind": "AWSMachineProviderConfig",
			"ami": doc{"id": "ami-0" + digest(16, release)}, "instanceType": instanceType, "deviceIndex": int64(0),
			"blockDevices": listOf(doc{"ebs": doc{
				"encrypted": true, "iops": int64(0), "kmsKey": doc{"arn": ""}, "volumeSize": int64(120), "volumeType": "gp3",
			}}),
			"credentialsSecret": doc{"name": "aws-cloud-credentials"}, "userDataSecret": doc{"name": role + "-user-data"},
			"iamInstanceProfile": doc{"id": clusterName + "-" + role + "-profile"},
			"placement":          doc{"region": region, "availabilityZone": zone},
			"securityGroups":     listOf(tagged("node"), tagged("lb")), "subnet": tagged("subnet-private-" + zone),
			"tags": listOf(doc{"name": "kubernetes.io/cluster/" + clusterName, "value": "owned"}),
		}}},
	}
}

// mapiSet is a set of workers. The patches change its template.
func mapiSet(name, zone, instanceType string, replicas int64, patches ...doc) doc {
	selector := doc{object.MAPIClusterLabel: clusterName, object.MAPISetLabel: name}
	template := merge(mapiMachine("worker", zone, instanceType), nest(selector, "metadata", "labels"))
	for _, patch := range patches {
		template = merge(template, patch)
	}
	return doc{
		"metadata": doc{"name": name, "labels": doc{object.MAPIClusterLabel: clusterName}},
		"spec":     doc{"replicas": replicas, "selector": doc{"matchLabels": selector}, "template": template},
	}
}
