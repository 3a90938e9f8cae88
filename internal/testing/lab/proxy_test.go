package lab

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/object"
)

func loadNode(t *testing.T, l *Lab) {
	t.Helper()
	must(t, l.Load(t.Context(), []*unstructured.Unstructured{parse(t, `{apiVersion: v1, kind: Node, metadata: {name: a}}`)}))
}

var cordon = map[string]any{"spec": map[string]any{"unschedulable": true}}

func TestProxyRecordsAndIntercepts(t *testing.T) {
	l := Shared(t)
	loadNode(t, l)
	p := l.Proxy(t)
	nodes := clientFor(t, l, p.Config(), object.Node)
	must(t, patch(t.Context(), nodes, "a", cordon))
	seen := p.Requests()
	if len(seen) != 1 {
		t.Fatalf("saw %d requests, want one", len(seen))
	}
	if r := seen[0]; r.Method != http.MethodPatch || r.Path != "/api/v1/nodes/a" || r.Query.Get("fieldManager") != fieldManager ||
		r.ContentType != "application/merge-patch+json" || string(r.Body) != `{"spec":{"unschedulable":true}}` {
		t.Errorf("saw %+v", r)
	}

	stranger := p.Config()
	stranger.BearerToken = "unknown"
	if err := list(t, clientFor(t, l, stranger, object.Node)); !apierrors.IsUnauthorized(err) {
		t.Errorf("with an unknown token: %v, want unauthorized", err)
	}

	p.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.ProtoMajor != 2 {
			t.Errorf("the client speaks %s", r.Proto)
		}
		if r.Method != http.MethodGet {
			return false
		}
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	if err := list(t, nodes); !apierrors.IsServiceUnavailable(err) {
		t.Errorf("intercepted: %v, want unavailable", err)
	}
	must(t, patch(t.Context(), nodes, "a", cordon))
}

func TestProxyModes(t *testing.T) {
	l := Shared(t)
	loadNode(t, l)
	p := l.Proxy(t)
	nodes := clientFor(t, l, p.Config(), object.Node)
	client, err := rest.HTTPClientFor(p.Config())
	must(t, err)
	status := func(ctx context.Context) (int, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.Config().Host+"/api", nil)
		must(t, err)
		response, err := client.Do(request)
		if err != nil {
			return 0, err
		}
		return response.StatusCode, response.Body.Close()
	}
	answers := func(want int) {
		t.Helper()
		must(t, eventually(t.Context(), http.StatusText(want), func(ctx context.Context) error {
			if got, err := status(ctx); got != want {
				return errors.Join(errors.New(http.StatusText(got)), err)
			}
			return nil
		}))
	}

	stream, err := nodes.Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0", FieldSelector: "spec.unschedulable=true"})
	must(t, err)
	defer stream.Stop()
	p.SetMode(Silent)
	must(t, patch(t.Context(), l.Resource(object.Node), "a", cordon))
	brief, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	if _, err := status(brief); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("silent: %v, want no answer", err)
	}
	select {
	case event := <-stream.ResultChan():
		t.Fatalf("silent: the watch gave %+v", event)
	default:
	}
	p.SetMode(Pass)
	if event := <-stream.ResultChan(); event.Type != watch.Added {
		t.Errorf("after the silence the watch gave %+v, want the change", event)
	}

	p.SetMode(Throttle)
	if event, open := <-stream.ResultChan(); open && event.Type != watch.Error {
		t.Errorf("throttled: the watch gave %+v, want its end", event)
	}
	answers(http.StatusTooManyRequests)

	p.SetMode(Refuse)
	if code, err := status(t.Context()); err == nil {
		t.Errorf("refusing: got status %d", code)
	}
	p.SetMode(Pass)
	answers(http.StatusOK)
}
