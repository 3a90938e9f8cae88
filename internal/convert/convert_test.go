package convert

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/vectortest"
)

func TestVectors(t *testing.T) {
	t.Parallel()
	cases := vectortest.Cases(t)
	if len(cases) != 114 {
		t.Errorf("found %d vectors, want 114", len(cases))
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			in := load(t, c)
			r := New(in.Cluster).Convert(in.Source)
			c.Check(t, r.To.Flag(), r.Objects, fields(r.Errors), fields(rejections(r.Warnings, false)))

			errors, warnings := New(in.Cluster).Check(in.Source)
			if !reflect.DeepEqual(errors, r.Errors) || !reflect.DeepEqual(warnings, r.Warnings) {
				t.Errorf("Check gives %v and %v, Convert %v and %v", errors, warnings, r.Errors, r.Warnings)
			}
			if assessed := in.assess().Result; !reflect.DeepEqual(assessed, r) {
				t.Errorf("Assess gives %v, Convert %v", assessed, r)
			}
		})
	}
}

const (
	awsSet         = "aws/mapi-set-installer-default"
	awsMachine     = "aws/mapi-machine-worker"
	awsMaster      = "aws/mapi-machine-master"
	awsCAPISet     = "aws/capi-set-affinity-default"
	awsCAPIMachine = "aws/capi-machine-worker"
	stackSet       = "openstack/mapi-set-installer-default"
	stackCAPISet   = "openstack/capi-set-default"

	hostID = "h-0aaa9402664f1a41f"
	uuid   = "676b8bb8-4ce7-467d-9520-deca4811c8f1"
)

func TestResultsAreInTheTargetNamespace(t *testing.T) {
	t.Parallel()
	in := vector(t, awsSet)
	in.MAPINamespace = "old"
	in.CAPINamespace = "new"
	there := sourceOf(t, in.assess().Result)
	back := sourceOf(t, New(in.Cluster).Convert(there))
	if there.Object.Namespace != "new" || there.Infra.Namespace != "new" || back.Object.Namespace != "old" {
		t.Errorf("namespaces are %s, %s and %s", there.Object.Namespace, there.Infra.Namespace, back.Object.Namespace)
	}
}

func TestRejections(t *testing.T) {
	t.Parallel()
	var manyTags []string
	for i := range 51 {
		manyTags = append(manyTags, fmt.Sprintf(`"t%d":"v"`, i))
	}
	for _, tc := range []struct{ vector, provider, patch, want string }{
		{vector: "aws/mapi-set-minimal", want: "P.blockDevices"},
		{vector: "aws/mapi-set-host-short-id", want: "P.placement.host.dedicatedHost.id"},
		{vector: "aws/mapi-set-dedicated-host-no-id", want: "P.placement.host.dedicatedHost"},
		{vector: "aws/mapi-set-host-dynamic", provider: `{"placement":{"tenancy":null}}`, want: "P.placement.host"},
		{vector: "aws/mapi-set-hook-name-with-slash", want: "spec.lifecycleHooks.preDrain"},
		{vector: "aws/mapi-set-selector-roles", want: "spec.selector"},
		{vector: "aws/mapi-set-selector-mismatch", want: "spec.selector"},
		{vector: awsSet, provider: `{"blockDevices":[{"ebs":{"volumeSize":4}}]}`, want: "P.blockDevices[0].ebs.volumeSize"},
		{vector: awsSet, provider: `{"blockDevices":[{"ebs":{}},{"deviceName":"b","ebs":{"volumeType":"io2"}}]}`, want: "P.blockDevices[1].ebs.iops"},
		{vector: awsSet, provider: `{"blockDevices":[{"ebs":{"volumeType":"gp2","throughputMib":200}}]}`, want: "P.blockDevices[0].ebs.throughputMib"},
		{vector: awsSet, provider: `{"securityGroups":[{"id":"sg-1","filters":[{"name":"n"}]}]}`, want: "P.securityGroups[0]"},
		{vector: awsSet, provider: `{"placement":{"tenancy":"shared"}}`, want: "P.placement.tenancy"},
		{vector: awsSet, provider: `{"placementGroupPartition":8}`, want: "P.placementGroupPartition"},
		{vector: awsSet, patch: `{"spec":{"template":{"spec":{"providerID":"aws:///z/i-1"}}}}`, want: "spec.providerID"},

		{vector: "aws/capi-set-host-id-without-tenancy", want: "spec.hostID"},
		{vector: "aws/capi-set-host-dynamic", provider: `{"tenancy":null}`, want: "spec.hostAffinity"},
		{vector: "aws/capi-set-host-dynamic", provider: `{"dynamicHostAllocation":{"tags":{` + strings.Join(manyTags, ",") + `}}}`,
			want: "spec.dynamicHostAllocation.tags"},
		{vector: "aws/capi-machine-master-with-label", provider: `{"tenancy":"host"}`, want: "spec.tenancy"},
		{vector: "aws/capi-set-native-selector", want: "spec.selector"},
		{vector: awsCAPISet, provider: `{"ami":{"id":null}}`, want: "spec.ami"},
		{vector: awsCAPISet, provider: `{"rootVolume":{"throughput":100}}`, want: "spec.rootVolume.throughput"},
		{vector: awsCAPISet, provider: `{"placementGroupPartition":2}`, want: "spec.placementGroupPartition"},
		{vector: awsCAPISet, provider: `{"placementGroupName":"g","placementGroupPartition":8}`, want: "spec.placementGroupPartition"},
		{vector: awsCAPISet, provider: `{"capacityReservationId":"cr-1"}`, want: "spec.capacityReservationId"},
		{vector: awsCAPISet, provider: `{"capacityReservationId":"cr-02b6bdfb2a0c30eaf","spotMarketOptions":{}}`, want: "spec.capacityReservationId"},
		{vector: awsCAPISet, provider: `{"capacityReservationId":"cr-02b6bdfb2a0c30eaf","marketType":"Spot"}`, want: "spec.marketType"},
		{vector: awsCAPISet, provider: `{"marketType":"OnDemand","spotMarketOptions":{}}`, want: "spec.marketType"},
		{vector: awsCAPISet, provider: `{"marketType":"CapacityBlock"}`, want: "spec.marketType"},
		{vector: awsCAPIMachine, patch: `{"metadata":{"annotations":{"` + object.PreDrainHookPrefix + `Flush":""}}}`,
			want: "metadata.annotations[" + object.PreDrainHookPrefix + "Flush]"},

		{vector: stackSet, provider: `{"networks":[{"uuid":"` + uuid + `","subnets":[{"uuid":"` + uuid + `"}]}]}`, want: "P.networks[0].subnets[0]"},
		{vector: "openstack/mapi-set-subnets-only", want: "P.networks[0].subnets[2]"},
		{vector: "openstack/mapi-set-security-and-server-groups", want: "P.securityGroups[2]"},
		{vector: "openstack/mapi-set-volumes", want: "P.additionalBlockDevices[2].storage.volume.availabilityZone"},
		{vector: stackSet, provider: `{"ports":[{"nameSuffix":"a"}]}`, want: "P.ports[0].networkID"},
		{vector: stackSet, provider: `{"rootVolume":{"volumeType":"fast"}}`, want: "P.rootVolume.diskSize"},
	} {
		t.Run(tc.vector+"/"+tc.want, func(t *testing.T) {
			r := vector(t, tc.vector).provider(tc.provider).patch(tc.patch).assess()
			wantFields(t, "errors", r.Errors)
			wantFields(t, "rejections", rejections(r.Warnings, true), tc.want)
			for _, w := range r.Warnings {
				if inferred := strings.HasPrefix(tc.vector, "openstack"); w.Inferred != inferred || strings.Contains(w.Detail, "likely") != inferred {
					t.Errorf("%+v: want inferred %t, and worded so", w, inferred)
				}
			}
		})
	}
}

func TestHostIssuesNameTheSourceFields(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"aws/capi-set-affinity-host-no-id", "aws/capi-set-host-id-without-tenancy", "aws/capi-set-refuse-host-id-and-dynamic"} {
		r := vector(t, name).assess()
		issue := append(r.Errors, r.Warnings...)[0]
		for _, field := range []string{"hostAffinity", "hostID", "tenancy"} {
			if issue.Aspect != Host || !strings.Contains(issue.Detail, field) {
				t.Errorf("%s: %+v is not about the host, or does not name %s", name, issue, field)
			}
		}
	}
}

func TestReleases(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		vector, version, provider string
		errors, warnings, losses  []string
	}{
		{vector: awsSet, version: "4.18.9", errors: []string{"P"}},
		{vector: awsSet, version: "4.19.0"},
		{vector: awsMachine, version: "4.19.0"},
		{vector: awsCAPIMachine, version: "4.20.1", provider: `{"ignition":{"version":"3.4"},"hostAffinity":null}`},
		{vector: awsMaster, version: "4.20.1", errors: []string{"P.loadBalancers"}},
		{vector: awsMaster, version: "4.21.0", losses: []string{"P.loadBalancers"}},
		{vector: "aws/capi-set-affinity-host-no-id", version: "4.21.5"},
		{vector: "aws/capi-set-affinity-host-no-id", version: "4.22.0-rc.1", errors: []string{"spec.dedicatedHost"}},
		{vector: "aws/capi-set-host-id", version: "4.21.5", losses: []string{"spec.hostID"}},
		{vector: "aws/capi-set-volumes", version: "4.21.5", losses: []string{"spec.rootVolume.throughput"}},
		{vector: "aws/mapi-set-capacity-block-confidential", version: "4.21.5", losses: []string{"P.cpuOptions.confidentialCompute"}},
		{vector: awsCAPISet, version: "4.22.3", provider: `{"privateDnsName":{"hostnameType":"ip-name"}}`, errors: []string{"spec.privateDNSName"}},
		{vector: awsCAPISet, version: "4.22.3", provider: `{"instanceMetadataOptions":{"httpProtocolIpv6":"enabled"}}`,
			losses: []string{"spec.instanceMetadataOptions.httpProtocolIpv6"}},
		{vector: awsCAPISet, version: "5.0.0", provider: `{"instanceMetadataOptions":{"httpProtocolIpv6":"enabled"}}`,
			errors: []string{"spec.instanceMetadataOptions.httpProtocolIpv6"}},
		{vector: "aws/capi-machine-refuse-address-type", version: "4.20.1"},
		{vector: "aws/mapi-machine-metadata-dual-stack", version: "4.19.2",
			losses: []string{"metadata.annotations[" + object.MAPISkipDrain + "]", "metadata.annotations[" + object.MAPIDeleteMachine + "]"}},
		{vector: stackSet, version: "4.19.2", errors: []string{"P"}},
		{vector: stackSet, version: "4.20.1", warnings: []string{"P.networks[0].subnets[0]"}},
		{vector: stackSet, version: "4.21.0"},
		{vector: stackSet, version: "4.22.0", warnings: []string{"P.cloudsSecret"}},
	} {
		t.Run(tc.vector+"/"+tc.version, func(t *testing.T) {
			r := vector(t, tc.vector).provider(tc.provider).on(tc.version).assess()
			wantFields(t, "errors", r.Errors, tc.errors...)
			wantFields(t, "warnings", r.Warnings, tc.warnings...)
			wantFields(t, "losses", r.Losses, tc.losses...)
		})
	}
}

func TestAtLeast(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]bool{"4.20.9": false, "4.9.0": false, "4.21.0-0.nightly": true, "4.22": true, "5.0.0": true, "": true, "junk": true} {
		if got := New(Cluster{Version: version}).AtLeast(21); got != want {
			t.Errorf("%q is at least 4.21: %t, want %t", version, got, want)
		}
	}
}

func TestWrongTypesNameTheField(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ vector, provider, patch, field, detail string }{
		{awsSet, `{"instanceType":5}`, "", "P.instanceType", "want a string, got number"},
		{awsSet, `{"blockDevices":[{"ebs":{}},{"ebs":{"volumeSize":"big"}}]}`, "", "P.blockDevices[1].ebs.volumeSize", "want a number, got string"},
		{awsSet, `{"tags":{"team":"a"}}`, "", "P.tags", "want a list, got object"},
		{awsSet, `{"subnet":["a"]}`, "", "P.subnet", "want a map, got array"},
		{awsSet, `{"metadata":{"creationTimestamp":5}}`, "", "P.metadata.creationTimestamp", "want a string"},
		{awsSet, `"text"`, "", "P", "want a map, got string"},
		{awsSet, "", `{"spec":{"replicas":"two"}}`, "spec.replicas", "want a number, got string"},
		{awsSet, "", `{"spec":{"minReadySeconds":"two"}}`, "spec.minReadySeconds", "want a number, got string"},
		{awsCAPISet, `{"additionalTags":{"team":7}}`, "", "spec.additionalTags.team", "want a string, got number"},
		{stackSet, `{"trunk":"yes"}`, "", "P.trunk", "want true or false, got string"},
		{stackCAPISet, `{"rootVolume":{"type":1}}`, "", "spec.rootVolume.type", "want a string, got number"},
	} {
		t.Run(tc.field, func(t *testing.T) {
			r := vector(t, tc.vector).provider(tc.provider).patch(tc.patch).assess()
			wantFields(t, "errors", r.Errors, tc.field)
			if len(r.Errors) > 0 && !strings.HasPrefix(r.Errors[0].Detail, tc.detail) || r.Objects != nil || r.Losses != nil {
				t.Errorf("got %+v, want only %q", r, tc.detail)
			}
		})
	}
}

func TestVolumeThatCrashesOpenShiftIsRefused(t *testing.T) {
	t.Parallel()
	r := vector(t, stackCAPISet).provider(`{"additionalBlockDevices":[{"name":"d","sizeGiB":5,"storage":{"type":"Volume","volume":{"type":"bulk"}}}]}`).assess()
	wantFields(t, "errors", r.Errors, "spec.additionalBlockDevices[0].storage.volume.availabilityZone")
}

func TestInfersWhatTheClusterWouldSay(t *testing.T) {
	t.Parallel()
	for _, name := range []string{awsSet, awsMachine, awsMaster, awsCAPISet, awsCAPIMachine, stackSet, stackCAPISet} {
		in := vector(t, name)
		want := in.assess()
		got := New(Cluster{}).Assess(in.Source)
		if !reflect.DeepEqual(got.Objects, want.Objects) || !slices.Equal(got.Losses, want.Losses) || !slices.Equal(fields(got.Return), fields(want.Return)) {
			t.Errorf("%s alone gives %v, and with its cluster %v", name, got, want)
		}
		if len(got.Notes) == 0 || len(want.Notes) > 0 {
			t.Errorf("%s alone notes %q, and with its cluster %q", name, got.Notes, want.Notes)
		}
	}
}

func TestMissingInputsAreNoVerdict(t *testing.T) {
	t.Parallel()
	cutShort := *vector(t, awsSet).Object
	cutShort.CutShort = true
	unlabelled := `{"metadata":{"labels":null}}`
	for field, src := range map[string]Source{
		"spec.infrastructureRef":                   {Object: vector(t, awsCAPISet).Object},
		"spec.controlPlaneLoadBalancer":            vector(t, "aws/capi-machine-master-with-label").Source,
		"infrastructure.status.infrastructureName": vector(t, awsMachine).patch(unlabelled).Source,
		"P":    vector(t, awsSet).provider(`{"kind":null}`).Source,
		"spec": {Object: &cutShort},
	} {
		r := New(Cluster{}).Assess(src)
		wantFields(t, "errors", r.Errors, field)
		if slices.ContainsFunc(r.Errors, func(i Issue) bool { return !i.Unknown }) {
			t.Errorf("%+v, want only unknowns", r.Errors)
		}
	}
}

func TestPlatform(t *testing.T) {
	t.Parallel()
	for kind, want := range map[string]string{
		"AWSMachineProviderConfig": "AWS", "OpenstackProviderSpec": "OpenStack", "AzureMachineProviderSpec": "Azure",
		"VSphereMachineProviderSpec": "VSphere", "NutanixMachineProviderConfig": "Nutanix", "": "AWS",
	} {
		in := vector(t, awsSet).provider(`{"kind":"` + kind + `"}`)
		name, supported := New(in.Cluster).Platform(in.Source)
		if name != want || supported != (want == "AWS" || want == "OpenStack") {
			t.Errorf("kind %q is on %s (supported %t), want %s", kind, name, supported, want)
		}
		if r := in.assess(); !supported && !strings.Contains(r.Errors[0].Detail, "no converter for "+want) {
			t.Errorf("kind %q gives %v", kind, r.Errors)
		}
	}
	in := vector(t, awsCAPIMachine).patch(`{"spec":{"infrastructureRef":{"kind":"Metal3Machine"}}}`)
	if name, supported := New(in.Cluster).Platform(in.Source); name != "BareMetal" || supported {
		t.Errorf("Metal3Machine is on %s (supported %t)", name, supported)
	}
}

func TestOlderClusterAPIVersion(t *testing.T) {
	t.Parallel()
	older := `{"apiVersion":"cluster.x-k8s.io/v1beta1","spec":{"deletion":null,"deletePolicy":"Oldest","minReadySeconds":30,"template":{"spec":{
		"deletion":null,"nodeDeletionTimeout":"10s","infrastructureRef":{"apiGroup":null,"apiVersion":"infrastructure.cluster.x-k8s.io/v1beta2"}}}}}`
	current := `{"spec":{"deletion":{"order":"Oldest"},"template":{"spec":{"minReadySeconds":30}}}}`
	if got, want := vector(t, awsCAPISet).patch(older).assess(), vector(t, awsCAPISet).patch(current).assess(); !reflect.DeepEqual(got, want) {
		t.Errorf("v1beta1 gives %v, and v1beta2 %v", got, want)
	}
	r := vector(t, awsCAPISet).patch(older).patch(`{"spec":{"template":{"spec":{"nodeDrainTimeout":"5m"}}}}`).assess()
	wantFields(t, "errors", r.Errors, "spec.deletion.nodeDrainTimeoutSeconds")
}

func TestLoadBalancers(t *testing.T) {
	t.Parallel()
	in := vector(t, awsMaster)
	balancers := New(in.Cluster).Descriptor(in.Source).LoadBalancers
	want, err := balancers.Expected(in.InfraCluster)
	listed := balancers.Listed(in.Object.Machine.ProviderSpec)
	if err != nil || len(want) != 2 || !slices.Equal(want, listed) {
		t.Errorf("want %v (%v), listed %v", want, err, listed)
	}
	for cause, cluster := range map[string]*object.Object{
		"no readable AWSCluster": nil,
		`"alb"`:                  vector(t, "aws/mapi-machine-refuse-cluster-load-balancer-type").InfraCluster,
	} {
		if _, err := balancers.Expected(cluster); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error about %s", err, cause)
		}
	}
}

func TestMetadataRules(t *testing.T) {
	t.Parallel()
	type keys = map[string]string
	capi := MetadataToCAPI(
		object.Metadata{Labels: keys{object.MAPIRoleLabel: "worker", object.MAPIZoneLabel: "a", "tier": "machine"},
			Annotations: keys{object.MAPIDeleteMachine: "yes"}},
		object.Metadata{Labels: keys{"tier": "node", object.NodeRolePrefix + "infra": "", object.CAPISetLabel: "s"}})
	nodeLabels := keys{"tier": "node", object.NodeRolePrefix + "infra": "", object.NodeRolePrefix + "worker": ""}
	want := object.Metadata{Labels: keys{object.CAPISetLabel: "s"}, Annotations: keys{object.CAPIDeleteMachine: "yes"}}
	maps.Copy(want.Labels, nodeLabels)
	if !capi.Equal(want) {
		t.Errorf("to CAPI: %v, want %v", capi, want)
	}
	machine, node := MetadataToMAPI(capi)
	want = object.Metadata{Labels: keys{"tier": "node", object.MAPIRoleLabel: "infra", object.MAPITypeLabel: "infra"},
		Annotations: keys{object.MAPIDeleteMachine: "yes"}}
	if !machine.Equal(want) || !node.Equal(object.Metadata{Labels: nodeLabels}) {
		t.Errorf("to MAPI: %v and %v", machine, node)
	}
}
