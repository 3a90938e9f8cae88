package watch

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/lab"
)

func TestLoadsEachKindOnceFromTheServersCache(t *testing.T) {
	t.Parallel()
	proxy := sharedLab(t).Proxy(t)
	r := start(t, using(proxy.Config()), calm)
	r.awaitLive()
	r.holds(fixture.Recording(t, "healthy-mixed").Objects())
	r.neverStale()
	r.inspect(func() {
		if want := len(object.FixedKinds) + 3; r.kindsWhenLoaded != want {
			t.Errorf("loading ended with %d kinds, want %d, the provider's among them", r.kindsWhenLoaded, want)
		}
		if r.replaced[mapiMachines] != 1 || r.replaced[events] != 0 {
			t.Errorf("replaced %v", r.replaced)
		}
	})
	for _, request := range proxy.Requests() {
		isList := strings.Contains(request.Path, "/namespaces/") && !request.Query.Has("watch")
		if request.Method != http.MethodGet || request.Path == "/apis" || (isList && request.Query.Encode() != "resourceVersion=0") {
			t.Errorf("unwanted request: %+v", request)
		}
	}
}

func TestFollowsChanges(t *testing.T) {
	t.Parallel()
	p := newPlot(t, sharedLab(t), "a")
	r := start(t, p.options(p.lab.Config), calm)
	r.awaitLive()
	p.create("b")
	p.delete("a")
	r.awaitNames(mapiMachines, "b")
	_, err := p.lab.Dynamic.Resource(resource("machine.openshift.io/v1beta1", "machines")).Namespace(p.namespace).
		Patch(t.Context(), "b", types.MergePatchType, []byte(`{"metadata":{"labels":{"team":"search"}}}`), metav1.PatchOptions{})
	must(t, err)
	r.await("the label", func() bool {
		return r.objects[object.Key{Role: object.MAPIMachine, Kind: "Machine", Namespace: object.MAPINamespace, Name: "b"}].Labels["team"] == "search"
	})
}

func TestEventsOfBothNamespacesAreOneKind(t *testing.T) {
	t.Parallel()
	l, options := sharedLab(t), using(sharedLab(t).Config)
	options.MAPINamespace, options.CAPINamespace = newNamespace(), newNamespace()
	emit := func(namespace, name string) {
		must(t, l.Load(t.Context(), parse(t, fmt.Sprintf(
			"{apiVersion: v1, kind: Event, metadata: {namespace: %[1]s, name: %s}, involvedObject: {kind: Machine, namespace: %[1]s, name: m}}", namespace, name))))
	}
	emit(options.MAPINamespace, "a")
	emit(options.CAPINamespace, "b")
	r := start(t, options, calm)
	r.awaitLive()
	emit(options.CAPINamespace, "c")
	r.awaitNames(events, "a", "b", "c")
}

func TestMAPIOnlyUntilClusterAPIIsInstalled(t *testing.T) {
	t.Parallel()
	l, recording := lab.New(t, lab.Options{NoCAPI: true}), fixture.Recording(t, "healthy-mixed")
	var early, late []*unstructured.Unstructured
	for _, u := range recording.Items {
		if fixture.RoleOf(u).Side() == object.CAPI {
			late = append(late, u)
		} else {
			early = append(early, u)
		}
	}
	must(t, l.Load(t.Context(), early))
	r := start(t, using(l.Config), calm)
	r.awaitState(object.Absent, capiSets, capiMachines)
	r.await("the rest live", func() bool { return r.count(object.Live) == len(object.FixedKinds)-3 })
	r.holds(slices.DeleteFunc(recording.Objects(), func(o *object.Object) bool { return o.Role.Side() == object.CAPI }))

	must(t, l.InstallCAPI(t.Context()))
	must(t, l.Load(t.Context(), late))
	r.await("every object", func() bool { return len(r.objects) == len(recording.Items) })
	r.awaitLive()
	r.holds(recording.Objects())
	r.neverStale()
}

func TestCAPIOnlyInV1beta1(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{NoMAPI: true, CAPIVersion: "v1beta1"})
	must(t, l.Load(t.Context(), parse(t, `
apiVersion: cluster.x-k8s.io/v1beta1
kind: Machine
metadata: {namespace: fleet, name: a}
spec:
  clusterName: c
  bootstrap: {}
  infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachine, name: a}
---
{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachine, metadata: {namespace: fleet, name: a}, spec: {instanceType: m6i.large}}`)))
	options := using(l.Config)
	options.CAPINamespace = "fleet"
	r := start(t, options, calm)
	r.awaitState(object.Absent, mapiSets, mapiMachines, object.KindOf("config.openshift.io", "Infrastructure"))
	r.awaitState(object.Live, capiMachines, nodes, object.KindOf(object.InfraGroup, "AWSMachineTemplate"))
	r.awaitNames(awsMachines, "a")
	r.await("the Machine in v1beta1", func() bool {
		machine := r.objects[object.Key{Role: object.CAPIMachine, Kind: "Machine", Namespace: object.CAPINamespace, Name: "a"}]
		return machine != nil && machine.APIVersion == "cluster.x-k8s.io/v1beta1"
	})
}

// installCRD returns once the kind is served.
func installCRD(t *testing.T, l *lab.Lab, group, version, kind, plural string) (uninstall func()) {
	t.Helper()
	crds := l.Dynamic.Resource(resource("apiextensions.k8s.io/v1", "customresourcedefinitions"))
	_, err := crds.Create(t.Context(), parse(t, fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]s.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[4]s}
  versions: [{name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`, group, version, kind, plural))[0], metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		must(t, err)
	}
	newRecorder(t).await(plural, func() bool {
		_, err := l.Dynamic.Resource(resource(group+"/"+version, plural)).List(t.Context(), metav1.ListOptions{})
		return err == nil
	})
	return func() { must(t, crds.Delete(t.Context(), plural+"."+group, metav1.DeleteOptions{})) }
}

func capiMachine(namespace, name, group, kind string) string {
	return fmt.Sprintf(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, metadata: {namespace: %s, name: %s},
  spec: {clusterName: c, bootstrap: {dataSecretName: s}, infrastructureRef: {apiGroup: %q, kind: %s, name: a}}}`, namespace, name, group, kind)
}

func TestOtherProviders(t *testing.T) {
	t.Parallel()
	for name, provider := range map[string]struct{ group, version, kind, plural string }{
		"in a version that its group does not prefer": {object.InfraGroup, "v1alpha7", "OpenStackMachine", "openstackmachines"},
		"with a group and a name of its own":          {"metal.example.com", "v1", "Box", "boxes"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, namespace := sharedLab(t), newNamespace()
			uninstall := installCRD(t, l, provider.group, provider.version, provider.kind, provider.plural)
			options, intervals := using(l.Config), calm
			options.CAPINamespace, intervals.grace = namespace, hasty.grace
			r := start(t, options, intervals)
			r.awaitLive()

			must(t, l.Load(t.Context(), parse(t, capiMachine(namespace, "a", provider.group, provider.kind))))
			apiVersion := provider.group + "/" + provider.version
			_, err := l.Dynamic.Resource(resource(apiVersion, provider.plural)).Namespace(namespace).Create(t.Context(),
				parse(t, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: a}}", apiVersion, provider.kind))[0], metav1.CreateOptions{})
			must(t, err)
			kinds := reference{object.InfraMachine, provider.group, provider.kind}.kinds()
			r.awaitNames(kinds[0], "a")
			r.awaitState(object.Absent, kinds[1])
			r.await("the plural", func() bool { return cmp.Or(r.health[kinds[0]].Plural, kinds[0].Resource) == provider.plural })

			uninstall()
			r.awaitState(object.Absent, kinds[0])
			r.awaitNames(kinds[0])
		})
	}
}

func TestNoReferenceLeadsToSecrets(t *testing.T) {
	t.Parallel()
	server, namespace := sharedLab(t), newNamespace()
	must(t, server.Load(t.Context(), parse(t, capiMachine(namespace, "a", "v1", "Secret")+"\n---\n"+capiMachine(namespace, "b", "core", "ConfigMap"))))
	proxy := server.Proxy(t)
	options := using(proxy.Config())
	options.CAPINamespace = namespace
	r := start(t, options, calm)
	r.awaitLive()
	r.awaitNames(capiMachines, "a", "b")
	for _, request := range proxy.Requests() {
		if strings.Contains(request.Path, "secret") || strings.Contains(request.Path, "configmap") {
			t.Errorf("asked for %s", request.Path)
		}
	}
}

func TestReferencesThatAreNotFollowed(t *testing.T) {
	for _, ref := range []reference{
		{object.InfraMachine, "", "Secret"},
		{object.InfraTemplate, "", "ConfigMap"},
		{object.InfraMachine, "../api", "Secret"},
		{object.InfraMachine, object.CAPIGroup, "Machine"},
		{object.InfraMachine, object.InfraGroup, ""},
	} {
		if kinds := ref.kinds(); kinds != nil {
			t.Errorf("%+v leads to %v", ref, kinds)
		}
	}
}

func TestClusterAPIVersionsThatCanBeReadComeFirst(t *testing.T) {
	group := &metav1.APIGroup{
		PreferredVersion: metav1.GroupVersionForDiscovery{Version: "v1"},
		Versions:         []metav1.GroupVersionForDiscovery{{Version: "v1beta1"}, {Version: "v1"}, {Version: "v1beta2"}},
	}
	for name, want := range map[string][]string{object.CAPIGroup: {"v1beta2", "v1beta1", "v1"}, object.InfraGroup: {"v1", "v1beta1", "v1beta2"}} {
		if got := versionsToTry(name, group); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestBrokenAggregatedAPIChangesNothing(t *testing.T) {
	t.Parallel()
	l := sharedLab(t)
	services := l.Dynamic.Resource(resource("apiregistration.k8s.io/v1", "apiservices"))
	_, err := services.Create(t.Context(), parse(t, `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1beta1.metrics.k8s.io},
  spec: {group: metrics.k8s.io, version: v1beta1, groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: default, name: gone}}}`)[0], metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		must(t, err)
	}
	newRecorder(t).await("the API to break", func() bool {
		_, err := l.Dynamic.Resource(resource("metrics.k8s.io/v1beta1", "nodes")).List(t.Context(), metav1.ListOptions{})
		return apierrors.IsServiceUnavailable(err)
	})
	r := start(t, using(l.Config), calm)
	r.awaitLive()
	r.holds(fixture.Recording(t, "healthy-mixed").Objects())
}

func TestInProcessTransport(t *testing.T) {
	t.Parallel()
	recording := fixture.Recording(t, "healthy-mixed")
	c, err := connect(t.Context(), using(sim.NewServer(recording.Items).Config()), calm)
	must(t, err)
	r, _ := record(t, c)
	r.awaitLive()
	r.holds(recording.Objects())

	node := recording.Find(object.Node, "1-29.us-east-2.compute.internal").GetName()
	_, err = writer(t, c).Resource(resource("v1", "nodes")).Patch(t.Context(), node, types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`), metav1.PatchOptions{})
	must(t, err)
	r.await("the change", func() bool {
		return r.objects[object.Key{Role: object.Node, Kind: "Node", Name: node}].Node.Unschedulable
	})
}
