package lab

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, manifest string) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	must(t, yaml.Unmarshal([]byte(manifest), u))
	return u
}

func get(t *testing.T, l *Lab, u *unstructured.Unstructured) *unstructured.Unstructured {
	t.Helper()
	live, err := l.Resource(roleOf(u)).Get(t.Context(), u.GetName(), metav1.GetOptions{})
	must(t, err)
	return live
}

func clientFor(t *testing.T, l *Lab, config *rest.Config, role object.Role) dynamic.ResourceInterface {
	t.Helper()
	client, err := dynamic.NewForConfig(config)
	must(t, err)
	resource, namespace := l.locate(role)
	return client.Resource(resource).Namespace(namespace)
}

func list(t *testing.T, client dynamic.ResourceInterface) error {
	_, err := client.List(t.Context(), metav1.ListOptions{})
	return err
}

func TestLoadKeepsWhatWasRecorded(t *testing.T) {
	for _, name := range fixture.Names(t) {
		t.Run(name, func(t *testing.T) {
			l := Shared(t)
			items := fixture.Recording(t, name).Items
			must(t, l.Load(t.Context(), items))
			if !reflect.DeepEqual(items, fixture.Recording(t, name).Items) {
				t.Error("Load changed its argument")
			}
			live := map[types.UID]*unstructured.Unstructured{}
			for _, u := range items {
				live[u.GetUID()] = get(t, l, u)
			}
			for _, u := range items {
				got := live[u.GetUID()]
				for i, owner := range u.GetOwnerReferences() {
					if want := live[owner.UID]; want != nil && got.GetOwnerReferences()[i].UID != want.GetUID() {
						t.Errorf("%s %s lost its owner %s", u.GetKind(), u.GetName(), owner.Name)
					}
				}
				want := len(mapsAt(mapAt(u.Object, "status"), "conditions"))
				have := len(mapsAt(mapAt(got.Object, "status"), "conditions"))
				if have != want {
					t.Errorf("%s %s has %d conditions, want %d", u.GetKind(), u.GetName(), have, want)
				}
				if want := managerNames(u); len(want) > 0 && !reflect.DeepEqual(managerNames(got), want) {
					t.Errorf("%s %s has managers %v, want %v", u.GetKind(), u.GetName(), managerNames(got), want)
				}
			}
		})
	}
}

func managerNames(u *unstructured.Unstructured) map[string]bool {
	names := map[string]bool{}
	for _, entry := range u.GetManagedFields() {
		names[entry.Manager] = true
	}
	return names
}

func TestOptionalKindsAndOtherProvidersAreServedInAnyNamespace(t *testing.T) {
	l := Shared(t)
	for _, kind := range object.OptionalKinds {
		must(t, list(t, l.Resource(kind.Role)))
	}
	must(t, list(t, l.Resource(object.ControlPlane)))
	must(t, list(t, l.Resource(object.Bootstrap)))

	var objects []*unstructured.Unstructured
	for _, namespace := range []string{"one", "two"} {
		objects = append(objects, parse(t, `{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: AzureMachine,
			metadata: {name: a, namespace: `+namespace+`}, status: {ready: true}}`))
	}
	must(t, l.InstallKindsOf(t.Context(), objects))
	must(t, l.Load(t.Context(), objects))
	all, err := l.Dynamic.Resource(resourceOf(objects[0])).List(t.Context(), metav1.ListOptions{})
	must(t, err)
	if len(all.Items) != 2 || mapAt(all.Items[1].Object, "status")["ready"] != true {
		t.Errorf("got %v, want both with their status", all.Items)
	}
}

func TestLoadKeepsLagAndDeletion(t *testing.T) {
	l := Shared(t)
	c := fixture.Recording(t, "healthy-mapi")
	var sets []*unstructured.Unstructured
	for _, u := range c.Items {
		if roleOf(u) == object.MAPISet {
			sets = append(sets, u)
		}
	}
	current := sets[0]
	lagging := sets[1]
	deleting := sets[2]
	lagging.SetGeneration(lagging.GetGeneration() + 1)
	deleting.SetDeletionTimestamp(new(metav1.Now()))
	must(t, l.Load(t.Context(), c.Items))

	for u, want := range map[*unstructured.Unstructured]bool{current: true, lagging: false, deleting: true} {
		live := get(t, l, u)
		if got := mapAt(live.Object, "status")["synchronizedGeneration"] == live.GetGeneration(); got != want {
			t.Errorf("%s: caught up = %v, want %v", u.GetName(), got, want)
		}
	}
	if get(t, l, deleting).GetDeletionTimestamp() == nil {
		t.Error("the set is not being deleted")
	}

	must(t, l.Reset(t.Context()))
	for role := object.MAPISet; role <= object.Event; role++ {
		left, err := l.Resource(role).List(t.Context(), metav1.ListOptions{})
		must(t, err)
		if len(left.Items) > 0 {
			t.Errorf("Reset left %s %s", left.Items[0].GetKind(), left.Items[0].GetName())
		}
	}
}

func TestUserHoldsOnlyItsRolesUntilRevoked(t *testing.T) {
	t.Parallel()
	l := Shared(t)
	config, err := l.User(t.Context(), "reader",
		parse(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: sets},
			rules: [{apiGroups: [machine.openshift.io, cluster.x-k8s.io], resources: [machinesets], verbs: [list]}]}`),
		parse(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: sets, namespace: openshift-machine-api},
			roleRef: {kind: ClusterRole, name: sets}}`),
		parse(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: nodes},
			rules: [{apiGroups: [""], resources: [nodes], verbs: [list]}]}`))
	must(t, err)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, WriteKubeconfig(path, config))
	config, err = clientcmd.BuildConfigFromFlags("", path)
	must(t, err)

	must(t, list(t, clientFor(t, l, config, object.MAPISet)))
	must(t, list(t, clientFor(t, l, config, object.Node)))
	for _, role := range []object.Role{object.CAPISet, object.MAPIMachine} {
		if err := list(t, clientFor(t, l, config, role)); !apierrors.IsForbidden(err) {
			t.Errorf("listing role %d: %v, want forbidden", role, err)
		}
	}
	must(t, l.Revoke(t.Context(), config))
	if err := list(t, clientFor(t, l, config, object.Node)); !apierrors.IsUnauthorized(err) {
		t.Errorf("after Revoke: %v, want unauthorized", err)
	}
}

func TestRestartKeepsObjects(t *testing.T) {
	l := Shared(t)
	c := fixture.Recording(t, "healthy-mapi")
	must(t, l.Load(t.Context(), c.Items))
	master := c.Find(object.MAPIMachine, "master-0")
	before := get(t, l, master)
	watch, err := l.Resource(object.MAPIMachine).Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	must(t, err)
	defer watch.Stop()

	must(t, l.StopAPIServer())
	if list(t, l.Resource(object.Node)) == nil {
		t.Error("the stopped server answered")
	}
	must(t, l.StartAPIServer())
	if after := get(t, l, master); after.GetUID() != before.GetUID() {
		t.Error("the Machine was replaced")
	}
}

func TestOptionsChooseWhatIsServed(t *testing.T) {
	t.Parallel()
	l := New(t, Options{NoCAPI: true, NoOptional: true, GateOff: true, CAPIVersion: "v1beta1"})
	c := fixture.Recording(t, "healthy-mapi")
	master := c.Find(object.MAPIMachine, "master-0")
	must(t, l.Load(t.Context(), []*unstructured.Unstructured{master}))
	if authority, ok := mapAt(get(t, l, master).Object, "spec")["authoritativeAPI"]; ok {
		t.Errorf("authoritativeAPI is %v with the gate off", authority)
	}
	if err := list(t, l.Resource(object.CAPISet)); !apierrors.IsNotFound(err) {
		t.Errorf("before InstallCAPI: %v, want not found", err)
	}
	must(t, l.InstallCAPI(t.Context()))
	must(t, list(t, l.Resource(object.CAPISet)))
	if err := list(t, l.Resource(object.Deployment)); !apierrors.IsNotFound(err) {
		t.Errorf("an optional kind: %v, want not found", err)
	}
	if _, err := l.typed.Discovery().ServerResourcesForGroupVersion(object.CAPIGroup + "/v1beta2"); !apierrors.IsNotFound(err) {
		t.Errorf("v1beta2: %v, want not found", err)
	}
}

func TestPoliciesBindAdminsButNotControllers(t *testing.T) {
	t.Parallel()
	reference := fixture.Reference(t)
	l := New(t, Options{NoOptional: true})
	c := fixture.Recording(t, "healthy-mixed")
	must(t, l.Load(t.Context(), c.Items))
	must(t, l.InstallPolicies(t.Context(), reference))

	var mirror string
	for _, u := range c.Items {
		if roleOf(u) == object.MAPISet && capiAuthoritative(u) {
			mirror = u.GetName()
		}
	}
	scale := map[string]any{"spec": map[string]any{"replicas": 9}}
	if err := patch(t.Context(), l.Resource(object.MAPISet), mirror, scale); err == nil || !strings.Contains(err.Error(), "denied request") {
		t.Errorf("an admin scaling a mirror: %v, want a denial", err)
	}
	must(t, patch(t.Context(), clientFor(t, l, l.ControllerConfig(), object.MAPISet), mirror, scale))

	for _, name := range fixture.Names(t) {
		must(t, l.Reset(t.Context()))
		must(t, l.Load(t.Context(), fixture.Recording(t, name).Items))
	}
}

func TestLoadKeepsARequesterAndAnEventsSubject(t *testing.T) {
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	der, err := x509.CreateCertificateRequest(nil, &x509.CertificateRequest{}, key)
	must(t, err)
	request := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}))
	csr := parse(t, `{apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, metadata: {name: a},
		spec: {username: "system:node:a", signerName: kubernetes.io/kubelet-serving, usages: [server auth], request: "`+request+`"},
		status: {conditions: [{type: Approved, status: "True"}]}}`)
	event := parse(t, `{apiVersion: v1, kind: Event, metadata: {name: a, namespace: openshift-machine-api},
		involvedObject: {kind: MachineAutoscaler, namespace: openshift-machine-api, name: a, uid: recorded}}`)
	scaler := parse(t, `{apiVersion: autoscaling.openshift.io/v1beta1, kind: MachineAutoscaler,
		metadata: {name: a, namespace: openshift-machine-api, uid: recorded}}`)
	l := Shared(t)
	must(t, l.Load(t.Context(), []*unstructured.Unstructured{csr, event, scaler}))

	if live := get(t, l, csr).Object; mapAt(live, "spec")["username"] != "system:node:a" || len(mapsAt(mapAt(live, "status"), "conditions")) != 1 {
		t.Errorf("the CSR became %v", live)
	}
	if got, want := uidIn(mapAt(get(t, l, event).Object, "involvedObject")), get(t, l, scaler).GetUID(); got != want {
		t.Errorf("the Event is about %s, want %s", got, want)
	}
}
