package convert

import (
	"slices"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/internal/object"
)

// The changes that OpenShift's converter was measured to make without a word, and some that it has yet to meet.
func TestLosses(t *testing.T) {
	t.Parallel()
	const template, port = "spec.template.metadata.", `"network":{"id":"` + uuid + `"}`
	for _, tc := range []struct {
		name, vector, provider, patch string
		want                          []string
		// value is in the first loss's detail.
		value string
	}{
		{name: "clash of machine and node keys", vector: "aws/mapi-set-labels-annotations", value: `"machine" becomes "node"`,
			want: []string{template + "labels[tier]", template + "annotations[example.com/both]"}},
		{name: "two roles", vector: "aws/capi-set-two-node-roles", value: "infra and worker",
			want: []string{template + "labels[node-role.kubernetes.io/infra]"}},
		{name: "a second role that sorts last", vector: awsMachine, patch: `{"spec":{"metadata":{"labels":{"node-role.kubernetes.io/zeta":""}}}}`,
			value: "worker and zeta", want: []string{"metadata.labels[" + object.MAPIRoleLabel + "]"}},
		{name: "role unlike type", vector: awsMachine, patch: `{"metadata":{"labels":{"` + object.MAPITypeLabel + `":"infra"}}}`,
			value: "infra and worker", want: []string{"metadata.labels[" + object.MAPIRoleLabel + "]"}},
		{name: "autoscaler bounds and naming", vector: "aws/capi-set-autoscaler-paused-naming", value: "pool-",
			want: []string{"spec.machineNaming.template", "metadata.annotations[" + object.CAPIAutoscalerMin + "]",
				"metadata.annotations[" + object.CAPIAutoscalerMax + "]"}},
		{name: "control plane label", vector: "aws/capi-machine-master-with-label", want: []string{"metadata.labels[" + object.CAPIControlPlaneLabel + "]"}},
		{name: "drain exclusion from CAPI", vector: "aws/capi-machine-metadata-spot", want: []string{"metadata.annotations[" + object.CAPISkipDrain + "]"}},
		{name: "drain exclusion from MAPI", vector: "aws/mapi-machine-metadata-dual-stack",
			want: []string{"metadata.annotations[" + object.MAPISkipDrain + "]"}},
		{name: "node key and infra template keys", vector: "aws/capi-set-labels-annotations", value: "blue",
			want: []string{template + "labels[node.cluster.x-k8s.io/pool]", "infraTemplate.spec.template.metadata.labels[only-on-infra-machine]"}},
		{name: "CAPI key in a selector", vector: awsCAPISet, patch: `{"spec":{"selector":{"matchLabels":{"cluster.x-k8s.io/pool":"a"}}}}`,
			want: []string{"spec.selector.matchLabels[cluster.x-k8s.io/pool]"}},
		{name: "selector left empty", vector: "aws/capi-set-native-selector", patch: `{"spec":{"selector":{"matchExpressions":null}}}`,
			want: []string{"spec.selector"}},
		{name: "bootstrap config and gates", vector: "aws/capi-set-bootstrap-config-readiness-gates", value: "IgnitionConfigTemplate",
			want: []string{"spec.bootstrap.configRef", "spec.readinessGates"}},
		{name: "taints and a lone Machine's minReadySeconds", vector: awsCAPIMachine,
			patch: `{"spec":{"minReadySeconds":9,"taints":[{"key":"gpu","effect":"NoSchedule"}]}}`,
			value: "9", want: []string{"spec.minReadySeconds", "spec.taints[0]"}},
		{name: "display key in a template", vector: awsSet, patch: `{"spec":{"template":{"metadata":{"labels":{"` + object.MAPIZoneLabel + `":"z"}}}}}`,
			want: []string{template + "labels[" + object.MAPIZoneLabel + "]"}},
		{name: "unknown keys in a providerSpec", vector: awsSet, provider: `{"enclave":{"enabled":true},"placement":{"rack":"r1"}}`, value: "true",
			want: []string{"P.enclave.enabled", "P.placement.rack"}},
		{name: "unknown keys in CAPI", vector: awsCAPISet, provider: `{"cpuOptions":{"nestedVirtualization":"enabled"},"warp":9}`,
			patch: `{"spec":{"surge":1}}`,
			want:  []string{"spec.cpuOptions.nestedVirtualization", "spec.warp", "spec.surge"}},
		{name: "losses beside an error", vector: "aws/mapi-set-refuse-taints", provider: `{"enclave":true}`, want: []string{"P.enclave"}},

		{name: "load balancers", vector: awsMaster, value: "demo-7xk2p-int", want: []string{"P.loadBalancers"}},
		{name: "ARNs", vector: "aws/mapi-set-arn-references-dropped", value: "instance-profile/demo-worker",
			want: []string{"P.iamInstanceProfile.arn", "P.securityGroups[1].arn", "P.subnet.arn"}},
		{name: "profile by filter", vector: awsSet, provider: `{"iamInstanceProfile":{"filters":[{"name":"n","values":["v"]}]}}`, value: "n=v",
			want: []string{"P.iamInstanceProfile.filters"}},
		{name: "KMS keys and two roots", vector: "aws/mapi-set-volume-silent-losses", value: "arn:aws:kms", want: []string{
			"P.blockDevices[1].ebs.kmsKey.arn", "P.blockDevices[2].ebs.kmsKey.filters",
			"P.blockDevices[0].ebs.encrypted", "P.blockDevices[0].ebs.volumeSize", "P.blockDevices[0].ebs.volumeType"}},
		{name: "duplicate tags", vector: "aws/mapi-set-tags-duplicate", value: "first", want: []string{"P.tags[team]"}},
		{name: "no root device", vector: "aws/mapi-set-minimal", want: []string{"P.blockDevices"}},
		{name: "no volume size", vector: awsSet, provider: `{"blockDevices":[{"deviceName":"b","ebs":{"encrypted":true}},{"ebs":{"volumeSize":50}}]}`,
			value: "120", want: []string{"P.blockDevices[0].ebs.volumeSize"}},
		{name: "host dropped", vector: "aws/mapi-set-any-available-no-tenancy", value: "AnyAvailable is dropped", want: []string{"P.placement.host.affinity"}},
		{name: "host added", vector: "aws/mapi-set-host-tenancy-only", value: "gains the value AnyAvailable", want: []string{"P.placement.host.affinity"}},
		{name: "host that cannot return", vector: "aws/mapi-set-dedicated-host-no-id", value: "DedicatedHost", want: []string{"P.placement.host.affinity"}},
		{name: "named root volume", vector: "aws/capi-set-root-volume-device-name", value: "/dev/xvda",
			want: []string{"spec.rootVolume.deviceName", "spec.rootVolume.encrypted", "spec.rootVolume.size", "spec.rootVolume.type"}},
		{name: "CAPA options", vector: "aws/capi-set-silent-losses", want: []string{
			"spec.assignPrimaryIPv6", "spec.capacityReservationPreference", "spec.elasticIpPool.publicIpv4Pool",
			"spec.elasticIpPool.publicIpv4PoolFallbackOrder",
			"spec.ignition.storageType", "spec.ignition.version", "spec.privateDnsName.hostnameType"}},
		{name: "host id without affinity", vector: "aws/capi-set-host-id-without-affinity", value: hostID, want: []string{"spec.hostID"}},

		{name: "a port's subnet", vector: stackSet,
			provider: `{"networks":null,"ports":[{"networkID":"` + uuid + `","fixedIPs":[{"subnetID":"s","ipAddress":"192.0.2.1"}]}]}`,
			want:     []string{"P.ports[0].fixedIPs[0].subnetID"}},
		{name: "network options, and a network by uuid", vector: "openstack/mapi-set-network-options-dropped", want: []string{
			"P.networks[0].noAllowedAddressPairs", "P.networks[0].portSecurity", "P.networks[0].profile[trusted]", "P.networks[0].uuid",
			"P.networks[0].vnicType"}},
		{name: "MAPI-only options", vector: "openstack/mapi-set-silent-losses", value: "tenant", want: []string{
			"P.cloudsSecret.namespace", "P.floatingIP", "P.metadata.name", "P.primarySubnet", "P.sshUserName", "P.userDataSecret.namespace"}},
		{name: "groups", vector: "openstack/mapi-set-security-and-server-groups", want: []string{
			"P.securityGroups[0].name", "P.securityGroups[1].filter.name", "P.securityGroups[1].filter.notTagsAny",
			"P.securityGroups[2].filter.id", "P.securityGroups[2].filter.tenantId", "P.serverGroupName"}},
		{name: "filter fields", vector: stackSet,
			provider: `{"networks":[{"subnets":[{"filter":{"name":"n","subnetpoolId":"p","enableDhcp":false,"limit":3}}]}]}`,
			want: []string{"P.networks[0].subnets[0].filter.subnetpoolId", "P.networks[0].subnets[0].filter.enableDhcp",
				"P.networks[0].subnets[0].filter.limit"}},
		{name: "empty network", vector: stackSet, provider: `{"networks":[{"filter":{}}]}`, want: []string{"P.networks[0]"}},
		{name: "cloud without a secret", vector: stackSet, provider: `{"cloudsSecret":null}`, value: "openstack", want: []string{"P.cloudName"}},
		{name: "tenant and id in a filter", vector: "openstack/mapi-set-network-filters", want: []string{
			"P.networks[0].filter.notTagsAny", "P.networks[0].filter.tenantId", "P.networks[1].filter.id", "P.networks[1].filter.name"}},
		{name: "a group's filter name", vector: stackSet, provider: `{"securityGroups":[{"filter":{"name":"web"}}]}`,
			value: "comes back as securityGroups[0].name", want: []string{"P.securityGroups[0].filter.name"}},
		{name: "subnets split", vector: stackSet, provider: `{"networks":[{"subnets":[{"filter":{"name":"a"}},{"filter":{"name":"b"}}]}]}`,
			value: "comes back as networks[1]", want: []string{"P.networks[0].subnets[1].filter.name"}},
		{name: "port tags multiply", vector: stackSet, provider: `{"networks":[{"portTags":["t"],"subnets":[{"filter":{"name":"a"}}]}]}`,
			want: []string{"P.networks[0].subnets[0].portTags[0]"}},
		{name: "ports ahead of networks", vector: stackSet, provider: `{"ports":[{"networkID":"` + uuid + `"}]}`, value: "order", want: []string{"P.ports"}},
		{name: "a port's only group, and its security", vector: "openstack/mapi-set-port-one-security-group",
			want: []string{"P.ports[0].portSecurity", "P.ports[0].securityGroups[0]"}},
		{name: "a CAPI port's only group", vector: stackCAPISet, provider: `{"ports":[{` + port + `,"securityGroups":[{"id":"` + uuid + `"}]}]}`,
			want: []string{"spec.ports[0].securityGroups[0].id"}},
		{name: "false on a port", vector: stackCAPISet, provider: `{"ports":[{` + port + `,"disablePortSecurity":false,"profile":{"trustedVF":false}}]}`,
			want: []string{"spec.ports[0].disablePortSecurity", "spec.ports[0].profile.trustedVF"}},
		{name: "port by network filter", vector: "openstack/capi-set-network-filter-losses", want: []string{
			"spec.ports[0].adminStateUp", "spec.ports[0].allowedAddressPairs[0].ipAddress", "spec.ports[0].description", "spec.ports[0].fixedIPs[0].ipAddress",
			"spec.ports[0].fixedIPs[1].ipAddress", "spec.ports[0].hostID", "spec.ports[0].macAddress", "spec.ports[0].nameSuffix",
			"spec.ports[0].securityGroups[0].id", "spec.ports[0].securityGroups[1].id", "spec.ports[0].trunk"}},
		{name: "CAPO options", vector: "openstack/capi-set-silent-losses", value: "Machine", want: []string{
			"spec.additionalBlockDevices[0].storage.volume.availabilityZone.from", "spec.rootVolume.availabilityZone.from", "spec.identityRef.region",
			"spec.identityRef.type",
			"spec.floatingIPPoolRef.apiGroup", "spec.floatingIPPoolRef.kind", "spec.floatingIPPoolRef.name", "spec.schedulerHintAdditionalProperties[0].name",
			"spec.schedulerHintAdditionalProperties[0].value.string", "spec.schedulerHintAdditionalProperties[0].value.type"}},
		{name: "the instance", vector: "openstack/mapi-machine-worker", value: "regionOne",
			want: []string{"metadata.labels[" + object.MAPIRegionLabel + "]", "metadata.annotations[" + object.MAPIInstanceState + "]", "spec.providerID"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			losses := vector(t, tc.vector).provider(tc.provider).patch(tc.patch).assess().Losses
			wantFields(t, "losses", losses, tc.want...)
			if len(losses) > 0 && !strings.Contains(losses[0].Detail, tc.value) {
				t.Errorf("%q does not name %q", losses[0].Detail, tc.value)
			}
		})
	}
}

func TestHarmlessRewritesAreNoLosses(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ vector, provider, patch string }{
		{vector: awsSet}, {vector: awsMachine}, {vector: awsCAPISet}, {vector: awsCAPIMachine},
		{vector: "aws/mapi-set-explicit-defaults"}, {vector: "aws/mapi-set-infra-role"}, {vector: "aws/mapi-set-lifecycle-hooks"},
		{vector: "aws/mapi-set-scaling-policy"}, {vector: "aws/mapi-set-host-any-with-id"}, {vector: "aws/mapi-set-host-dynamic"},
		{vector: "aws/mapi-set-spot-empty"}, {vector: "aws/capi-set-hooks"}, {vector: "aws/capi-set-volumes"}, {vector: "aws/capi-set-spot"},
		{vector: awsSet, provider: `{"apiVersion":"awsproviderconfig.openshift.io/v1beta1","metadata":{"creationTimestamp":null},"publicIP":true,
			"credentialsSecret":null,"iamInstanceProfile":null,"placement":{"region":null},
			"tags":[{"name":"b","value":"1"},{"name":"a","value":""},{"name":"b","value":"1"}],
			"blockDevices":[{"deviceName":"b","ebs":{"volumeSize":9,"deleteOnTermination":true,"kmsKey":{"arn":"key"}}},
			{"ebs":{"volumeSize":50,"kmsKey":{"id":"arn:key"}}}]}`},
		{vector: awsSet, patch: `{"spec":{"selector":{"matchLabels":{"` + object.MAPIRoleLabel + `":"worker"}}}}`},
		{vector: awsMaster, patch: `{"metadata":{"labels":{"` + object.CAPIControlPlaneLabel + `":""}}}`},
		{vector: awsCAPISet, patch: `{"metadata":{"annotations":{"` + object.CAPIPaused + `":"","cluster.x-k8s.io/conversion-data":"{}"}}}`},
	} {
		r := vector(t, tc.vector).provider(tc.provider).patch(tc.patch).assess()
		if issues := slices.Concat(r.Errors, r.Warnings, r.Losses, r.Return); len(issues) > 0 {
			t.Errorf("%v: %v", tc, issues)
		}
	}
}

func TestReturn(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		vector, version string
		want            []string
	}{
		{awsMaster, "", []string{"P.loadBalancers"}},
		{"aws/capi-machine-master-without-label", "", []string{"P.loadBalancers"}},
		{"aws/capi-machine-master-with-label", "", nil},
		{"aws/mapi-set-dedicated-host-no-id", "", []string{"spec.dedicatedHost"}},
		{"aws/capi-set-root-volume-device-name", "", []string{"P.blockDevices"}},
		{"openstack/mapi-set-ports", "4.21.0", []string{"spec.ports[0].fixedIPs[0].subnet.id"}},
		{stackSet, "4.21.0", nil},
		{stackSet, "4.22.0", []string{"spec.authoritativeAPI"}},
		{stackCAPISet, "", []string{"spec.authoritativeAPI"}},
	} {
		t.Run(tc.vector+"/"+tc.version, func(t *testing.T) {
			wantFields(t, "obstacles", vector(t, tc.vector).on(tc.version).assess().Return, tc.want...)
		})
	}
}
