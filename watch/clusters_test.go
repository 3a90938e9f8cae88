package watch

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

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
		if want := len(object.NamedKinds) + 4; r.kindsWhenLoaded != want {
			t.Errorf("loading ended with %d kinds, want %d, the provider's among them", r.kindsWhenLoaded, want)
		}
		if r.replaced[mapiMachines] != 1 || r.replaced[events] != 2 {
			t.Errorf("replaced %v", r.replaced)
		}
	})
	for _, request := range proxy.Requests() {
		isList := strings.Contains(request.Path, "/namespaces/") && !request.Query.Has("watch")
		fromCache := request.Query.Get("resourceVersion") == "0"
		if request.Method != http.MethodGet || (isList && !fromCache) {
			t.Errorf("unwanted request: %+v", request)
		}
	}
}

func TestTheProvidersListsDoNotWaitForTheObjectsThatNameThem(t *testing.T) {
	t.Parallel()
	proxy := sharedLab(t).Proxy(t)
	awaited := []string{"/awsmachines", "/awsmachinetemplates", "/awsclusters"}
	proxy.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasPrefix(r.URL.Path, "/apis/"+object.CAPIGroup+"/") {
			_ = wait.PollUntilContextCancel(r.Context(), time.Millisecond, true, func(context.Context) (bool, error) {
				return !slices.ContainsFunc(awaited, func(suffix string) bool { return lists(proxy, suffix) == 0 }), nil
			})
		}
		return false
	})
	patient := calm
	patient.linger = time.Minute
	r := start(t, using(proxy.Config()), patient)
	r.awaitLive()
	r.holds(fixture.Recording(t, "healthy-mixed").Objects())
	for _, suffix := range awaited {
		if n := lists(proxy, suffix); n != 1 {
			t.Errorf("%s was listed %d times", suffix, n)
		}
	}
}

func lists(proxy *lab.Proxy, suffix string) (n int) {
	for _, request := range proxy.Requests() {
		if strings.HasSuffix(request.Path, suffix) && !request.Query.Has("watch") {
			n++
		}
	}
	return n
}

func TestFollowsChanges(t *testing.T) {
	t.Parallel()
	p := newSandbox(t, sharedLab(t), "a")
	r := start(t, p.options(p.lab.Config), calm)
	r.awaitLive()
	p.create("b")
	p.delete("a")
	r.awaitNames(mapiMachines, "b")
	_, err := p.lab.Dynamic.Resource(resource("machine.openshift.io/v1beta1", "machines")).Namespace(p.namespace).
		Patch(t.Context(), "b", types.MergePatchType, []byte(`{"metadata":{"labels":{"team":"search"}}}`), metav1.PatchOptions{})
	must(t, err)
	r.await("the label", func() bool {
		return r.objects[p.key("b")].Labels["team"] == "search"
	})
}

func TestMAPIOnlyUntilClusterAPIIsInstalled(t *testing.T) {
	t.Parallel()
	proxy := sharedLab(t).Proxy(t)
	var installed atomic.Bool
	proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		hidden := !installed.Load() && strings.Contains(r.URL.Path, object.CAPIGroup)
		if hidden {
			http.NotFound(w, r)
		}
		return hidden
	})
	r := start(t, using(proxy.Config()), calm)
	for _, kind := range object.NamedKinds {
		want := object.Live
		if kind.Group == object.CAPIGroup {
			want = object.Absent
		}
		r.awaitState(want, kind)
	}
	recording := fixture.Recording(t, "healthy-mixed")
	r.holds(slices.DeleteFunc(recording.Objects(), func(o *object.Object) bool { return o.Role.Side() == object.CAPI }))

	installed.Store(true)
	r.await("every object", func() bool { return len(r.objects) == len(recording.Items) })
	r.awaitLive()
	r.holds(recording.Objects())
	r.neverStale()
}

type roundTripperFunc func(*http.Request) (*http.Response, error)

func (f roundTripperFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestCAPIOnlyInV1beta1(t *testing.T) {
	t.Parallel()
	config := sim.NewServer(parse(t, `
apiVersion: cluster.x-k8s.io/v1beta1
kind: Machine
metadata: {namespace: fleet, name: a}
spec:
  clusterName: c
  bootstrap: {}
  infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachine, name: a}
---
{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachine, metadata: {namespace: fleet, name: a}, spec: {instanceType: m6i.large}}`)).Config()
	server := config.Transport
	config.Transport = roundTripperFunc(func(r *http.Request) (*http.Response, error) {
		if strings.Contains(r.URL.Path, ".openshift.io") {
			return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody, Request: r}, nil
		}
		return server.RoundTrip(r)
	})
	options := using(config)
	options.CAPINamespace = "fleet"
	r := start(t, options, calm)
	r.awaitState(object.Absent, mapiSets, mapiMachines, object.KindOf("config.openshift.io", "Infrastructure"))
	r.awaitState(object.Live, capiMachines, nodes, object.KindOf(object.InfraGroup, "AWSMachineTemplate"))
	r.awaitNames(awsMachines, "a")
	r.await("the Machine in v1beta1", func() bool {
		machine := r.objects[object.Key{Role: object.CAPIMachine, Kind: "Machine", Namespace: "fleet", Name: "a"}]
		return machine != nil && machine.APIVersion == "cluster.x-k8s.io/v1beta1"
	})
}

// installCRD returns once the kind is served.
func installCRD(t *testing.T, l *lab.Lab, group, version, kind, plural string) (uninstall func()) {
	t.Helper()
	crds := l.Dynamic.Resource(resource("apiextensions.k8s.io/v1", "customresourcedefinitions"))
	crd := parse(t, fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]s.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[4]s}
  versions: [{name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`, group, version, kind, plural))[0]
	_, err := crds.Create(t.Context(), crd, metav1.CreateOptions{})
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
			l := sharedLab(t)
			namespace := newNamespace()
			options := using(l.Config)
			intervals := calm
			options.CAPINamespace = namespace
			intervals.grace = hasty.grace
			r := start(t, options, intervals)
			r.awaitLive()

			must(t, l.Load(t.Context(), parse(t, capiMachine(namespace, "a", provider.group, provider.kind))))
			kinds := reference{object.InfraMachine, provider.group, provider.kind}.kinds()
			r.awaitState(object.Absent, kinds...)
			uninstall := installCRD(t, l, provider.group, provider.version, provider.kind, provider.plural)
			apiVersion := provider.group + "/" + provider.version
			_, err := l.Dynamic.Resource(resource(apiVersion, provider.plural)).Namespace(namespace).Create(t.Context(),
				parse(t, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: a}}", apiVersion, provider.kind))[0], metav1.CreateOptions{})
			must(t, err)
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
	server := sharedLab(t)
	namespace := newNamespace()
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
		{object.Bootstrap, "", "Secret"},
		{object.ControlPlane, "v1", "Secret"},
		{object.InfraPool, object.CAPIGroup, "MachinePool"},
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
	broken := parse(t, `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1beta1.metrics.k8s.io},
  spec: {group: metrics.k8s.io, version: v1beta1, groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: default, name: gone}}}`)[0]
	_, err := services.Create(t.Context(), broken, metav1.CreateOptions{})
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
	cordon := []byte(`{"spec":{"unschedulable":true}}`)
	_, err = writer(t, c).Resource(resource("v1", "nodes")).Patch(t.Context(), node, types.MergePatchType, cordon, metav1.PatchOptions{})
	must(t, err)
	r.await("the change", func() bool {
		return r.objects[object.Key{Role: object.Node, Kind: "Node", Name: node}].Node.Unschedulable
	})
}
