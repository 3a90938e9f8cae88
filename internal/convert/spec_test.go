package convert

import (
	"slices"
	"sync"
	"testing"

	"github.com/machinetui/machinetui/internal/object"
)

func TestSpecFields(t *testing.T) {
	t.Parallel()
	in := vector(t, awsSet).provider(`{"publicIP":false,"enclave":{"enabled":true}}`)
	for side, want := range map[object.Side][]Field{
		object.MAPI: {
			{Path: "placement.availabilityZone", Value: "us-east-2a", Aspect: Zone},
			{Path: "subnet", Value: "tag:Name=demo-7xk2p-subnet-private-us-east-2a", Aspect: Subnet},
			{Path: "ami", Value: "ami-0066b92f49258be7c", Aspect: Image},
			{Path: "securityGroups[1]", Value: "tag:Name=demo-7xk2p-lb"},
			{Path: "tags[kubernetes.io/cluster/demo-7xk2p]", Value: "owned"},
			{Path: "blockDevices[0].ebs.volumeSize", Value: "120", Aspect: Disk},
			{Path: "blockDevices[0].ebs.iops", Value: "0", Default: true},
			{Path: "publicIp", Value: "false"},
			{Path: "enclave.enabled", Value: "true"},
		},
		object.CAPI: {
			{Path: "failureDomain", Value: "us-east-2a", Aspect: Zone},
			{Path: "bootstrap.dataSecretName", Value: "worker-user-data", Aspect: UserData},
			{Path: "instanceType", Value: "m6i.xlarge", Aspect: InstanceType},
			{Path: "hostAffinity", Value: "default", Aspect: Host, Default: true},
		},
	} {
		spec := in.spec(side)
		for _, field := range want {
			if spec.Side != side || !slices.Contains(spec.Fields, field) {
				t.Errorf("%s lacks %v: %v", side, field, spec)
			}
		}
	}
}

func TestCompare(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name, vector, version, want, got string
		differences                      []Difference
	}{
		{name: "rewritten by a flip", vector: awsSet, want: `{"tags":[{"name":"b","value":"1"},{"name":"a","value":"2"}],"placement":{"tenancy":"host"}}`,
			got: `{"tags":[{"name":"a","value":"2"},{"name":"b","value":"1"}],"metadataServiceOptions":{"authentication":"Optional"},"metadata":null,
			"placement":{"tenancy":"host","host":{"affinity":"AnyAvailable"}},
			"blockDevices":[{"ebs":{"encrypted":true,"kmsKey":{"id":""},"volumeSize":120,"volumeType":"gp3"}}]}`},
		{name: "root device moved first", vector: awsSet, want: `{"blockDevices":[{"deviceName":"b","ebs":{}},{"ebs":{"kmsKey":{"id":"arn:k"}}}]}`,
			got: `{"blockDevices":[{"ebs":{"kmsKey":{"arn":"arn:k"}}},{"deviceName":"b","ebs":{}}]}`},
		{name: "defaulted by the MAPI webhook", vector: awsSet,
			want: `{"instanceType":null,"userDataSecret":null,"credentialsSecret":null,"placement":{"region":null}}`, got: `{"instanceType":"m5.large"}`},
		{name: "defaulted by CAPA", vector: awsCAPISet, want: `{"hostAffinity":null,"instanceMetadataOptions":null,"ignition":null}`,
			got: `{"ignition":null,"cloudInit":{"secureSecretsBackend":"secrets-manager","secretCount":1,"secretPrefix":"aws.cluster.x-k8s.io/1"}}`},
		{name: "affinity defaulted on 4.21", vector: awsCAPISet, version: "4.21.2", want: `{"hostAffinity":null}`, got: `{"hostAffinity":"host"}`},
		{name: "Ignition version from 4.20", vector: awsCAPISet, got: `{"ignition":{"version":"3.4"}}`},
		{name: "load balancers in any order", vector: awsMaster,
			got: `{"loadBalancers":[{"name":"demo-7xk2p-ext","type":"network"},{"name":"demo-7xk2p-int","type":"network"}]}`},
		{name: "masked", vector: awsSet, got: `{"ami":{"id":"xxxxxxxx"},"keyName":"xxxxxx"}`},
		{name: "two defaults", vector: awsSet, want: `{"instanceType":"m5.large"}`, got: `{"instanceType":"m6g.large"}`,
			differences: []Difference{{Path: "instanceType", Want: "m5.large", Got: "m6g.large", Aspect: InstanceType}}},
		{name: "spot", vector: awsSet, want: `{"spotMarketOptions":{}}`, differences: []Difference{{Path: "spotMarketOptions", Want: "set", Aspect: Spot}}},
		{name: "empty tag", vector: awsCAPISet, got: `{"additionalTags":{"team":""}}`, differences: []Difference{{Path: "additionalTags[team]", Got: `""`}}},
		{name: "subnet", vector: awsSet, want: `{"subnet":{"filters":null,"id":"subnet-0abc"}}`,
			differences: []Difference{{Path: "subnet", Want: "subnet-0abc", Got: "tag:Name=demo-7xk2p-subnet-private-us-east-2a", Aspect: Subnet}}},
		{name: "load balancers", vector: awsMaster, got: `{"loadBalancers":null}`,
			differences: []Difference{{Path: "loadBalancers", Want: "demo-7xk2p-ext (network), demo-7xk2p-int (network)", Aspect: LoadBalancers}}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			want := vector(t, tc.vector).provider(tc.want).on(tc.version)
			got := vector(t, tc.vector).provider(tc.got).on(tc.version)
			side := want.Object.Role.Side()
			if differences := Compare(want.spec(side), got.spec(side)); !slices.Equal(differences, tc.differences) {
				t.Errorf("got %v, want %v", differences, tc.differences)
			}
		})
	}
}

func TestSideBySide(t *testing.T) {
	t.Parallel()
	want := &Spec{Fields: []Field{{Path: "a", Value: "1"}, {Path: "b", Value: "0", Default: true}, {Path: "c", Value: "1"}}}
	got := &Spec{Fields: []Field{{Path: "a", Value: "1"}, {Path: "c", Value: "2"}}}
	rows := []Difference{{Path: "c", Want: "1", Got: "2"}, {Path: "b", Want: "0", Expected: true}, {Path: "a", Want: "1", Got: "1"}}
	if got := SideBySide(want, got); !slices.Equal(got, rows) {
		t.Errorf("got %v, want %v", got, rows)
	}
	if rows := SideBySide(nil, got); len(rows) != 2 || !rows[0].Expected || Compare(nil, got) != nil {
		t.Errorf("beside an unknown Spec: %v", rows)
	}
}

func TestSpecOfTheOtherSide(t *testing.T) {
	t.Parallel()
	if zone := vector(t, "aws/mapi-set-refuse-taints").spec(object.CAPI).Value(Zone); zone != "us-east-2a" {
		t.Errorf("a refused set is in zone %q", zone)
	}
	withoutInfra := vector(t, awsCAPISet)
	withoutInfra.Infra = nil
	for name, spec := range map[string]*Spec{
		"no infra template": withoutInfra.spec(object.MAPI),
		"no converter":      vector(t, awsSet).provider(`{"kind":"GCPMachineProviderSpec"}`).spec(object.CAPI),
		"wrong type":        vector(t, awsSet).provider(`{"tags":1}`).spec(object.CAPI),
		"no object":         New(Cluster{}).Spec(Source{}, object.MAPI),
	} {
		if spec != nil || spec.Value(Zone) != "" {
			t.Errorf("%s: got %v", name, spec)
		}
	}

	master := vector(t, "aws/capi-machine-master-with-label")
	mirror := sourceOf(t, master.assess().Result)
	blind := New(Cluster{})
	if differences := Compare(blind.Spec(master.Source, object.MAPI), blind.Spec(mirror, object.MAPI)); differences != nil {
		t.Errorf("without the AWSCluster a mirror differs: %v", differences)
	}
}

func TestEqualInputsShareOneSpec(t *testing.T) {
	t.Parallel()
	set := vector(t, awsSet)
	machine := vector(t, awsMachine)
	c := New(set.Cluster)
	for _, side := range []object.Side{object.MAPI, object.CAPI} {
		specs := make([]*Spec, 8)
		var wg sync.WaitGroup
		for i := range specs {
			wg.Go(func() {
				src := []Source{set.Source, machine.Source}[i%2]
				c.Assess(src)
				specs[i] = c.Spec(src, side)
			})
		}
		wg.Wait()
		if distinct := slices.Compact(specs); len(distinct) != 1 || distinct[0] == nil {
			t.Errorf("%s: got %v", side, distinct)
		}
	}
}

func TestMemoIsBounded(t *testing.T) {
	t.Parallel()
	var m memo[int, int]
	for i := range 3 * memoSize {
		if got := m.get(i, func() int { return -i }); got != -i || len(m.values) > memoSize {
			t.Fatalf("got %d for %d, holding %d", got, i, len(m.values))
		}
	}
}
