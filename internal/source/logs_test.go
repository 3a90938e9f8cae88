package source

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
)

func logsOn(t *testing.T, scope LogScope, handler http.HandlerFunc) *Logs {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return (&Source{Config: func() *rest.Config { return &rest.Config{Host: server.URL} }}).Logs(scope)
}

func TestLogsFollowAProviderInAnotherNamespace(t *testing.T) {
	t.Parallel()
	const pods = `{"items":[{"metadata":{"namespace":"capa-system","name":"capa-controller-manager-5d8f-x7k2p","labels":{"` + providerLabel + `":"aws"}},
		"spec":{"containers":[{"name":"manager"},{"name":"kube-rbac-proxy"}]}}]}`
	log := []string{
		`2026-03-10T08:00:01.1Z "Creating" machine="team/worker-1"`,
		`2026-03-10T08:00:01.2Z "Creating" machine="team/worker-10"`,
		`2026-03-10T08:00:01.2Z no capacity for worker-1.`,
		`2026-03-10T08:00:01.2Z worker-1: retrying`,
	}
	var written atomic.Int32
	logs := logsOn(t, LogScope{CAPI: "team"}, func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		switch {
		case query.Get("labelSelector") == providerLabel:
			_, _ = fmt.Fprint(w, pods)
		case query.Get("container") == "manager":
			_, _ = fmt.Fprintln(w, strings.Join(log[:written.Load()], "\n"))
		default:
			_, _ = fmt.Fprint(w, "{}")
		}
	})
	for _, step := range []struct {
		written int32
		want    []string
	}{
		{3, []string{`"Creating" machine="team/worker-1"`, "no capacity for worker-1."}},
		{3, nil},
		{4, []string{"worker-1: retrying"}},
	} {
		written.Store(step.written)
		lines, err := logs.Read(t.Context(), sets.New("worker-1"))
		var got []string
		for _, line := range lines {
			got = append(got, line.Text)
		}
		if err != nil || !slices.Equal(got, step.want) {
			t.Errorf("got %q, %v; want %q", got, err, step.want)
		}
	}
	if got := logs.Controllers(); !slices.Equal(got, []string{"capa-controller-manager"}) {
		t.Errorf("followed %v", got)
	}
}

func TestTheLastErrorAboutAnObjectIsQuotedFromALiveLog(t *testing.T) {
	t.Parallel()
	const pods = `{"items":[{"metadata":{"namespace":"acme-system","name":"acme-manager-5d8f-x7k2p","labels":{"` + providerLabel + `":"acme"}},
		"spec":{"containers":[{"name":"manager"}]}}]}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case query.Get("labelSelector") == providerLabel:
			_, _ = fmt.Fprint(w, pods)
		case query.Get("container") == "manager":
			_, _ = fmt.Fprintln(w, `2026-01-01T01:01:00Z E0101 01:01:00.000000 1 controller.go:1] "Reconciler error" err="the rack is full" name="m0"`)
		default:
			_, _ = fmt.Fprint(w, "{}")
		}
	}))
	t.Cleanup(server.Close)
	src := &Source{Config: func() *rest.Config { return &rest.Config{Host: server.URL} }}
	subject := &object.Object{Ref: object.Ref{Namespace: "team", Name: "m0"}, Role: object.CAPIMachine}
	found := src.lastErrors(t.Context(), []fleet.LogSearch{{Subject: subject, Names: []string{"m0"}}, {Subject: subject, Names: []string{"m1"}}})
	if found[0] == nil || found[0].Text != "the rack is full" || found[0].Controller != "acme-manager" || found[1] != nil {
		t.Errorf("got %+v and %+v", found[0], found[1])
	}
}

func TestLogsNameTheMissingPermission(t *testing.T) {
	t.Parallel()
	const pods = `{"items":[{"metadata":{"namespace":"mapi","name":"controllers"},"spec":{"containers":[{"name":"machine-controller"}]}}]}`
	for forbidden, want := range map[string]string{"/pods": "you may not list the controllers' pods", "/log": "you may not get pods/log in mapi"} {
		logs := logsOn(t, LogScope{MAPI: "mapi"}, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, forbidden) {
				w.WriteHeader(http.StatusForbidden)
				return
			}
			_, _ = fmt.Fprint(w, pods)
		})
		if _, err := logs.Read(t.Context(), nil); err == nil || err.Error() != want {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
