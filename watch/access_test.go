package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/lab"
)

func readRoles(t *testing.T, path ...string) []*unstructured.Unstructured {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return parse(t, string(data))
}

func documentedRole(t *testing.T, name string) []*unstructured.Unstructured {
	t.Helper()
	return readRoles(t, "..", "docs", "rbac", name)
}

func TestDocumentedReadRoleShowsEverything(t *testing.T) {
	t.Parallel()
	user, err := sharedLab(t).User(t.Context(), "reader", documentedRole(t, "read.yaml")...)
	must(t, err)
	r := start(t, using(user), calm)
	r.await("every kind watched and complete", func() bool {
		for _, h := range r.health {
			if h != (object.Health{Kind: h.Kind, State: object.Live, Listed: true, Namespaces: h.Namespaces}) {
				return false
			}
		}
		return len(r.health) > 0
	})
	r.holds(fixture.Recording(t, "healthy-mixed").Objects())
}

func TestDocumentedRoleForAllNamespaces(t *testing.T) {
	t.Parallel()
	p := newSandbox(t, sharedLab(t), "elsewhere")
	user, err := p.lab.User(t.Context(), "reader", append(documentedRole(t, "read.yaml"), documentedRole(t, "read-all.yaml")...)...)
	must(t, err)
	options := using(user)
	options.AllNamespaces = true
	r := start(t, options, calm)
	for _, kind := range append([]object.Kind{awsMachines}, object.NamedKinds...) {
		r.awaitHealth(kind, "complete", func(h object.Health) bool { return h == object.Health{Kind: kind, State: object.Live, Listed: true} })
	}
	r.await("the Machine of another namespace", func() bool { return r.objects[p.key("elsewhere")] != nil })
}

func TestReleasedReadRoleKeepsWorking(t *testing.T) {
	t.Parallel()
	user, err := sharedLab(t).User(t.Context(), "reader", readRoles(t, "testdata", "released-read.yaml")...)
	must(t, err)
	options := using(user)
	options.AllNamespaces = true
	options.Namespace = "default"
	r := start(t, options, calm)
	r.awaitState(object.Forbidden, object.OptionalKinds...)
	r.awaitState(object.Absent, object.JobLeaseKind)
	r.await("the other kinds listed", func() bool {
		for _, h := range r.health {
			if !h.Listed && h.Kind != object.JobLeaseKind && !slices.Contains(object.OptionalKinds, h.Kind) {
				return false
			}
		}
		return true
	})
	r.holds(fixture.Recording(t, "healthy-mixed").Objects())
	r.neverStale()
	health := r.awaitHealth(mapiMachines, "restricted", func(h object.Health) bool { return h.Restricted })
	if health.Namespaces != object.MAPINamespace || !strings.Contains(health.Reason, "list machines.machine.openshift.io in all namespaces") {
		t.Errorf("the health is %+v", health)
	}
}

func TestDocumentedRolesAreValid(t *testing.T) {
	t.Parallel()
	for _, u := range slices.Concat(documentedRole(t, "read.yaml"), documentedRole(t, "read-all.yaml"), documentedRole(t, "write.yaml")) {
		_, err := sharedLab(t).Dynamic.Resource(resource(u.GetAPIVersion(), strings.ToLower(u.GetKind())+"s")).Namespace(u.GetNamespace()).
			Create(t.Context(), u, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict})
		must(t, err)
	}
}

func TestPermissionsComeAndGo(t *testing.T) {
	t.Parallel()
	p := newSandbox(t, sharedLab(t), "a")
	config := rest.CopyConfig(p.lab.Config)
	config.Impersonate.UserName = p.namespace
	apply := func(plural, document string) {
		u := parse(t, "{apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: r}, "+document+"}")[0]
		_, err := p.lab.Dynamic.Resource(resource("rbac.authorization.k8s.io/v1", plural)).Namespace(p.namespace).
			Apply(t.Context(), "r", u, metav1.ApplyOptions{FieldManager: "test"})
		must(t, err)
	}
	grant := func(verbs string) {
		apply("roles", fmt.Sprintf(`kind: Role, rules: [{apiGroups: ["", machine.openshift.io], resources: [machines, events], verbs: [%s]}]`, verbs))
	}
	grant("get")
	apply("rolebindings", "kind: RoleBinding, roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: "+p.namespace+"}]")
	intervals := calm
	intervals.renew = time.Second
	intervals.slowRenew = time.Second
	intervals.poll = 100 * time.Millisecond
	intervals.grace = hasty.grace
	r := start(t, p.options(config), intervals)
	r.await("every kind forbidden", func() bool { return r.count(object.Forbidden) == len(object.NamedKinds) })
	r.inspect(func() {
		if reason := r.health[mapiMachines].Reason; !strings.Contains(reason, "list machines.machine.openshift.io in "+p.namespace) {
			t.Errorf("the reason is %q", reason)
		}
	})

	grant("list")
	r.await("polling", func() bool {
		return r.health[mapiMachines] == object.Health{Kind: mapiMachines, State: object.Live, Listed: true, Namespaces: p.namespace, Polled: true}
	})
	p.create("b")
	p.delete("a")
	r.awaitNames(mapiMachines, "b")

	grant("list, watch")
	r.await("a watch", func() bool {
		return r.health[mapiMachines] == object.Health{Kind: mapiMachines, State: object.Live, Listed: true, Namespaces: p.namespace}
	})
	r.await("Events from one namespace", func() bool {
		h := r.health[events]
		return h.State == object.Live && h.Restricted && h.Namespaces == p.namespace && strings.Contains(h.Reason, object.CAPINamespace)
	})
	r.awaitState(object.Forbidden, nodes, mapiSets)

	grant("get")
	r.awaitState(object.Forbidden, mapiMachines, events)
	r.awaitNames(mapiMachines)
}

func TestLoginExpires(t *testing.T) {
	t.Parallel()
	l := sharedLab(t)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	user, err := l.User(t.Context(), "reader", documentedRole(t, "read.yaml")...)
	must(t, err)
	must(t, lab.WriteKubeconfig(kubeconfig, user))
	c, err := connect(t.Context(), Options{Load: func() (*rest.Config, error) { return clientcmd.BuildConfigFromFlags("", kubeconfig) }}, hasty)
	must(t, err)
	client := writer(t, c).Resource(resource("v1", "nodes"))
	r, _ := record(t, c)
	r.awaitLive()

	must(t, l.Revoke(t.Context(), user))
	r.awaitStale("login expired: run oc login")

	other := l.Proxy(t)
	must(t, lab.WriteKubeconfig(kubeconfig, other.Config()))
	r.awaitStale("the kubeconfig now names another server: restart")
	if requests := other.Requests(); len(requests) > 0 {
		t.Errorf("the other server was asked %v", requests)
	}

	must(t, os.WriteFile(kubeconfig, []byte("{"), 0o600))
	r.awaitStale("the kubeconfig cannot be used")

	loggedOut := rest.AnonymousClientConfig(user)
	must(t, lab.WriteKubeconfig(kubeconfig, loggedOut))
	r.awaitStale("login expired: run oc login")
	r.holds(fixture.Recording(t, "healthy-mixed").Objects())

	must(t, lab.WriteKubeconfig(kubeconfig, l.Config))
	r.awaitLive()
	if _, err := client.List(t.Context(), metav1.ListOptions{}); err != nil {
		t.Errorf("a client made before the new login: %v", err)
	}
}
