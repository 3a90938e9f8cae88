package watch

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/lab"
)

// newTenant makes a namespace with a Cluster API cluster in it. Every tenant's objects have the same names.
func newTenant(t *testing.T, l *lab.Lab) string {
	t.Helper()
	namespace := newNamespace()
	must(t, l.Load(t.Context(), parse(t, fmt.Sprintf(`
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {namespace: %[1]s, name: c}
spec:
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: c}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {namespace: %[1]s, name: workers}
spec:
  clusterName: c
  selector: {matchLabels: {pool: workers}}
  template:
    spec:
      clusterName: c
      bootstrap: {dataSecretName: s}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: workers}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {namespace: %[1]s, name: worker}
spec:
  clusterName: c
  bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: worker}}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine, name: worker}
---
{apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfig, metadata: {namespace: %[1]s, name: worker}, spec: {format: cloud-config}}
---
{apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachine, metadata: {namespace: %[1]s, name: worker}, spec: {instanceType: m6i.large}}`,
		namespace))))
	return namespace
}

// objectsPerTenant is the number of objects that newTenant makes.
const objectsPerTenant = 5

func (r *recorder) countIn(namespace string) (n int) {
	for key := range r.objects {
		if key.Namespace == namespace {
			n++
		}
	}
	return n
}

func TestEqualNamesInTwoNamespaces(t *testing.T) {
	t.Parallel()
	l := sharedLab(t)
	mine := newTenant(t, l)
	theirs := newTenant(t, l)
	user, err := l.User(t.Context(), "tenant", parse(t, fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: %s, name: tenant}
rules:
  - apiGroups: [cluster.x-k8s.io, bootstrap.cluster.x-k8s.io, controlplane.cluster.x-k8s.io, infrastructure.cluster.x-k8s.io]
    resources: ["*"]
    verbs: [list, watch]`, mine))...)
	must(t, err)

	for name, test := range map[string]struct {
		admin, all bool
		want       object.Health
	}{
		"admin, all namespaces":  {admin: true, all: true},
		"admin, one namespace":   {admin: true, want: object.Health{Namespaces: mine}},
		"tenant, one namespace":  {want: object.Health{Namespaces: mine}},
		"tenant, all namespaces": {all: true, want: object.Health{Namespaces: mine, Restricted: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := using(user)
			if test.admin {
				options = using(l.Config)
			}
			options.AllNamespaces = test.all
			options.Namespace = mine
			r := start(t, options, calm)
			r.await("the end of the load", func() bool { return r.kindsWhenLoaded > 0 })
			r.inspect(func() {
				wantTheirs := 0
				if test.want.Covers(theirs) {
					wantTheirs = objectsPerTenant
				}
				if r.countIn(mine) != objectsPerTenant || r.countIn(theirs) != wantTheirs {
					t.Errorf("the store has %d of my objects and %d of theirs", r.countIn(mine), r.countIn(theirs))
				}
				for _, kind := range []object.Kind{capiMachines, awsMachines, object.KindOf("controlplane.cluster.x-k8s.io", "KubeadmControlPlane")} {
					h := r.health[kind]
					namesPermission := strings.Contains(h.Reason, "list "+kind.String()+" in all namespaces")
					if !h.Listed || h.Namespaces != test.want.Namespaces || h.Restricted != test.want.Restricted || h.Restricted != namesPermission {
						t.Errorf("the health is %+v", h)
					}
				}
			})
		})
	}
}

func TestAccessToAllNamespacesComesAndGoes(t *testing.T) {
	t.Parallel()
	l := sharedLab(t)
	mine := newTenant(t, l)
	theirs := newTenant(t, l)
	proxy := l.Proxy(t)
	var denied atomic.Bool
	denied.Store(true)
	proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		everywhere := strings.HasSuffix(r.URL.Path, "/awsmachines") && !strings.Contains(r.URL.Path, "/namespaces/")
		return everywhere && denied.Load() && answer(w, apierrors.NewForbidden(schema.GroupResource{Resource: "awsmachines"}, "", errors.New("no")))
	})
	options := using(proxy.Config())
	options.AllNamespaces = true
	options.Namespace = mine
	intervals := calm
	intervals.renew = time.Second
	intervals.grace = hasty.grace
	r := start(t, options, intervals)
	awaitRestricted := func() {
		// Machines are seen where their AWSMachines cannot be, so those are unknown and not missing.
		r.await("my AWSMachine alone, and the kind not listed", func() bool {
			h := r.health[awsMachines]
			restricted := h.State == object.Live && h.Restricted && !h.Listed && h.Covers(mine) && !h.Covers(theirs)
			return restricted && r.countIn(mine) == objectsPerTenant && r.countIn(theirs) == objectsPerTenant-1
		})
	}
	awaitRestricted()

	denied.Store(false)
	r.awaitHealth(awsMachines, "complete", func(h object.Health) bool { return h.Listed && !h.Restricted && h.Covers(theirs) })
	r.await("their AWSMachine", func() bool { return r.countIn(theirs) == objectsPerTenant })

	denied.Store(true)
	awaitRestricted()
}

func TestScope(t *testing.T) {
	both := []string{object.MAPINamespace, object.CAPINamespace}
	for name, test := range map[string]struct {
		options          Options
		kind             object.Kind
		preferred, named []string
	}{
		"by default":       {Options{}, events, both, both},
		"an API's own":     {Options{Namespace: object.MAPINamespace}, capiSets, both[1:], both[1:]},
		"another":          {Options{Namespace: "a"}, events, []string{"a"}, []string{"a"}},
		"all":              {Options{AllNamespaces: true, Namespace: "a"}, mapiSets, []string{""}, []string{object.MAPINamespace, "a"}},
		"one for two APIs": {Options{MAPINamespace: "a", CAPINamespace: "a"}, events, []string{"a"}, []string{"a"}},
	} {
		s, err := newScope(test.options)
		must(t, err)
		if !slices.Equal(s.preferred(test.kind), test.preferred) || !slices.Equal(s.named(test.kind), test.named) {
			t.Errorf("%s: got %q, or else %q", name, s.preferred(test.kind), s.named(test.kind))
		}
	}
}

func TestEventsAboutMachinesInBothNamespacesAreOneKind(t *testing.T) {
	t.Parallel()
	l := sharedLab(t)
	proxy := l.Proxy(t)
	options := using(proxy.Config())
	options.MAPINamespace = newNamespace()
	options.CAPINamespace = newNamespace()
	emit := func(namespace, name, apiVersion, kind string) {
		must(t, l.Load(t.Context(), parse(t, fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {namespace: %[1]s, name: %s},
  involvedObject: {apiVersion: %s, kind: %s, namespace: %[1]s, name: m}}`, namespace, name, apiVersion, kind))))
	}
	emit(options.MAPINamespace, "a", "machine.openshift.io/v1beta1", "Machine")
	emit(options.MAPINamespace, "pod", "v1", "Pod")
	emit(options.MAPINamespace, "pipeline", "example.com/v1", "Pipeline")
	emit(options.CAPINamespace, "b", "infrastructure.cluster.x-k8s.io/v1beta2", "AWSMachine")
	r := start(t, options, calm)
	r.awaitLive()
	emit(options.CAPINamespace, "pipeline", "example.com/v1", "Pipeline")
	emit(options.CAPINamespace, "c", "cluster.x-k8s.io/v1beta2", "Machine")
	r.awaitNames(events, "a", "b", "c")

	for _, request := range proxy.Requests() {
		if !strings.HasSuffix(request.Path, "/namespaces/"+options.MAPINamespace+"/events") {
			continue
		}
		sent, err := l.Dynamic.Resource(resource("v1", "events")).Namespace(options.MAPINamespace).
			List(t.Context(), metav1.ListOptions{FieldSelector: request.Query.Get("fieldSelector")})
		must(t, err)
		if len(sent.Items) != 2 {
			t.Errorf("%+v selects %d Events, want all but the Pod's", request, len(sent.Items))
		}
	}
}

func TestOnlyTheOperatorsOfMachinesAreKept(t *testing.T) {
	for name, want := range map[string]bool{"machine-api": true, "ingress": false} {
		if got := relevant(&object.Object{Role: object.Operator, Ref: object.Ref{Name: name}}); got != want {
			t.Errorf("%s: got %t, want %t", name, got, want)
		}
	}
}

func TestPoolsLeadToTheirProvidersKinds(t *testing.T) {
	pool, err := object.Decode([]byte(`{"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "MachinePool", "spec": {"template": {"spec": {
		"bootstrap": {"configRef": {"apiGroup": "example.com", "kind": "Boot", "name": "b"}},
		"infrastructureRef": {"apiGroup": "example.com", "kind": "Fleet", "name": "f"}}}}}`))
	must(t, err)
	var got []object.Kind
	for _, ref := range referencesOf(pool) {
		got = append(got, ref.kinds()...)
	}
	want := []object.Kind{
		{Role: object.InfraPool, Group: "example.com", Name: "Fleet", Resource: "fleets"},
		{Role: object.Bootstrap, Group: "example.com", Name: "Boot", Resource: "boots"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
