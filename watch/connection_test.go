package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/lab"
)

func writer(t *testing.T, c *Connection) dynamic.Interface {
	t.Helper()
	client, err := dynamic.NewForConfig(c.Config())
	must(t, err)
	return client
}

func TestConnectNamesTheServerAndTheCause(t *testing.T) {
	t.Parallel()
	serve := func(handle http.HandlerFunc) func(*lab.Proxy, *rest.Config) {
		return func(p *lab.Proxy, _ *rest.Config) {
			p.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
				handle(w, r)
				return true
			})
		}
	}
	for name, test := range map[string]struct {
		spoil func(*lab.Proxy, *rest.Config)
		want  string
	}{
		"silent":    {func(p *lab.Proxy, _ *rest.Config) { p.SetMode(lab.Silent) }, "does not answer"},
		"throttled": {func(p *lab.Proxy, _ *rest.Config) { p.SetMode(lab.Throttle) }, "throttling"},
		"bad token": {func(_ *lab.Proxy, c *rest.Config) { c.BearerToken = "expired" }, "oc login"},
		"no token":  {func(_ *lab.Proxy, c *rest.Config) { c.BearerToken = "" }, "oc login"},
		"untrusted": {func(_ *lab.Proxy, c *rest.Config) { c.CAData = nil }, "TLS certificate"},
		"unknown name": {func(_ *lab.Proxy, c *rest.Config) {
			c.Dial = func(context.Context, string, string) (net.Conn, error) {
				return nil, &net.DNSError{Name: "api.example.com", IsNotFound: true}
			}
		}, "DNS cannot find api.example.com"},
		"web page": {serve(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") }), "not from a Kubernetes API server"},
		"404":      {serve(http.NotFound), "not from a Kubernetes API server"},
		"redirect": {serve(func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) }), "302"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy := sharedLab(t).Proxy(t)
			intervals := calm
			config := proxy.Config()
			test.spoil(proxy, config)
			switch name {
			case "silent":
				config.Timeout = 200 * time.Millisecond
			case "throttled":
				intervals.retry = intervals.dial
			}
			_, err := connect(t.Context(), using(config), intervals)
			if err == nil || !strings.Contains(err.Error(), config.Host) || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q and the server", err, test.want)
			}
		})
	}
}

func TestServerThatIsReachedMayAnswerSlowly(t *testing.T) {
	t.Parallel()
	proxy := sharedLab(t).Proxy(t)
	intervals := calm
	intervals.dial = 2 * time.Second
	proxy.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		sleep(r.Context(), intervals.dial+100*time.Millisecond)
		return false
	})
	_, err := connect(t.Context(), using(proxy.Config()), intervals)
	must(t, err)
}

func TestRequestTimeoutReplacesTheDefaults(t *testing.T) {
	t.Parallel()
	config := rest.CopyConfig(sharedLab(t).Config)
	config.Timeout = time.Minute
	impatient := calm
	impatient.dial = time.Nanosecond
	impatient.firstAnswer = time.Nanosecond
	impatient.answer = time.Nanosecond
	impatient.stall = time.Nanosecond
	impatient.patience = time.Nanosecond
	r := start(t, using(config), impatient)
	r.awaitLive()
	r.neverStale()
}

func TestClockSkew(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct{ ahead, took, want time.Duration }{
		"equal":            {0, 0, 0},
		"within tolerance": {4 * time.Second, 0, 0},
		"slow response":    {20 * time.Second, 30 * time.Second, 0},
		"ahead":            {time.Hour, time.Second, time.Hour},
		"behind":           {-10 * time.Minute, time.Second, -10 * time.Minute},
	} {
		var clock serverClock
		clock.observe(now.Add(test.ahead).Format(http.TimeFormat), now, now.Add(test.took))
		clock.observe("", now, now)
		if got := clock.skew(); got != test.want {
			t.Errorf("%s: the skew is %s, want %s", name, got, test.want)
		}
	}
}

func TestConnectNoticesTheServersClock(t *testing.T) {
	t.Parallel()
	proxy := sharedLab(t).Proxy(t)
	proxy.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Date", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
		return false
	})
	c, err := connect(t.Context(), using(proxy.Config()), calm)
	must(t, err)
	if c.ClockSkew().Round(time.Hour) != time.Hour || time.Until(c.Now()).Round(time.Hour) != time.Hour {
		t.Errorf("the skew is %s and the time %s, want an hour ahead", c.ClockSkew(), c.Now())
	}
}

func TestConnectRejectsBadOptions(t *testing.T) {
	missing := errors.New("no kubeconfig")
	options := Options{Load: func() (*rest.Config, error) { return nil, missing }}
	if _, err := Connect(t.Context(), options); !errors.Is(err, missing) {
		t.Errorf("got %v, want the loader's error", err)
	}
	options.CAPINamespace = "a/secrets"
	if _, err := Connect(t.Context(), options); err == nil || !strings.Contains(err.Error(), `"a/secrets" is not a namespace`) {
		t.Errorf("got %v", err)
	}
}

// This test is not parallel, so that every new goroutine is its own.
func TestRunLeavesNoGoroutines(t *testing.T) {
	config := sharedLab(t).Config
	before := goleak.IgnoreCurrent()
	c, err := connect(t.Context(), using(config), calm)
	must(t, err)
	r, stop := record(t, c)
	r.awaitLive()
	stop()
	_, err = writer(t, c).Resource(resource("v1", "nodes")).List(t.Context(), metav1.ListOptions{})
	must(t, err)
	goleak.VerifyNone(t, before)
}

func TestEndOfRunCutsNoWriteShort(t *testing.T) {
	t.Parallel()
	proxy := sharedLab(t).Proxy(t)
	c, err := connect(t.Context(), using(proxy.Config()), calm)
	must(t, err)
	r, stop := record(t, c)
	r.awaitLive()
	proxy.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/api/v1/namespaces/default" {
			stop()
		}
		return false
	})
	_, err = writer(t, c).Resource(resource("v1", "namespaces")).
		Patch(t.Context(), "default", "application/merge-patch+json", []byte("{}"), metav1.PatchOptions{})
	must(t, err)
}

type panickyStore struct{ *recorder }

func (panickyStore) ReplaceIn(object.Kind, string, []*object.Object) { panic("the store is broken") }

func TestPanicIsRaisedInRun(t *testing.T) {
	t.Parallel()
	c, err := connect(t.Context(), using(sharedLab(t).Config), calm)
	must(t, err)
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, "the store is broken") || !strings.Contains(got, "panickyStore.Replace") {
			t.Errorf("recovered %s, want the value and its stack", got)
		}
	}()
	c.Run(t.Context(), panickyStore{newRecorder(t)})
}

func TestReadList(t *testing.T) {
	for body, want := range map[string]string{
		`{"metadata":{"resourceVersion":"7"},"items":[{"a":1},{"a":1,"a":2}]}`: `7 [{"a":1} {"a":1,"a":2}]`,
		`{"items":[],"kind":"List","metadata":{"resourceVersion":"7"}}`:        "7 []",
		`{"items":null,"metadata":{"resourceVersion":"7"}}`:                    "7 []",
		`{"kind":"Status"}`: "error",
		`{"items":[{}]`:     "error",
		`{"items":[{}`:      "error",
		`{"items":{}}`:      "error",
		`[]`:                "error",
		``:                  "error",
	} {
		var items []string
		meta, err := readList(strings.NewReader(body), func(data []byte) error {
			items = append(items, string(data))
			return nil
		})
		got := fmt.Sprint(meta.ResourceVersion, " ", items)
		if err != nil {
			got = "error"
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}
