package aws

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	capa "sigs.k8s.io/cluster-api-provider-aws/v2/api/v1beta2"
)

// wireShape lists every JSON field of a type, in order, with its tag and kind.
func wireShape(t reflect.Type, path string) []string {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return wireShape(t.Elem(), path+" "+t.Kind().String())
	case reflect.Struct:
		var shape []string
		for field := range t.Fields() {
			shape = append(shape, wireShape(field.Type, fmt.Sprintf("%s %q", path, field.Tag.Get("json")))...)
		}
		return shape
	default:
		return []string{path + " " + t.Kind().String()}
	}
}

func TestMachineSpecIsTheProviders(t *testing.T) {
	want := wireShape(reflect.TypeFor[capa.AWSMachineSpec](), "")
	got := wireShape(reflect.TypeFor[capiSpec](), "")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-provider +ours:\n%s", diff)
	}
}

func TestClusterSpecIsPartOfTheProviders(t *testing.T) {
	provider := wireShape(reflect.TypeFor[capa.AWSClusterSpec](), "")
	for _, field := range wireShape(reflect.TypeFor[capiClusterSpec](), "") {
		if !slices.Contains(provider, field) {
			t.Errorf("the provider has no field%s", field)
		}
	}
}

func TestEnumsAreTheProviders(t *testing.T) {
	for ours, theirs := range map[string]string{
		controllerIdentityKind: string(capa.ControllerIdentityKind),
		unencryptedUserData:    string(capa.IgnitionStorageTypeOptionUnencryptedUserData),
		loadBalancerNLB:        string(capa.LoadBalancerTypeNLB),
		loadBalancerELB:        string(capa.LoadBalancerTypeELB),
		loadBalancerClassic:    string(capa.LoadBalancerTypeClassic),
	} {
		if ours != theirs {
			t.Errorf("got %q, want %q", ours, theirs)
		}
	}
}
