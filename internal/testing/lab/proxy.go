package lab

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// Mode is how a Proxy treats its clients.
type Mode int

const (
	// Pass forwards everything.
	Pass Mode = iota
	// Refuse resets every connection, open or new.
	Refuse
	// Throttle cuts the open connections and answers every request with 429.
	Throttle
	// Silent keeps connections open and accepts new ones, but lets no byte through, not even a
	// ping. What was held back flows again under Pass.
	Silent
)

// Request is one request that a Proxy saw.
type Request struct {
	Method, Path string
	Query        url.Values
	ContentType  string
	Body         []byte
}

// Proxy stands between a client and the lab, to record its requests and to fail as networks and
// servers do. It speaks TLS and HTTP/2 on loopback and passes the caller's bearer token on.
type Proxy struct {
	config   *rest.Config
	listener *faultListener
	upstream http.Handler

	mu        sync.Mutex
	requests  []Request
	intercept func(http.ResponseWriter, *http.Request) bool
}

// Proxy starts a proxy in Pass mode that ends with the test.
func (l *Lab) Proxy(tb testing.TB) *Proxy {
	tb.Helper()
	target, err := url.Parse(l.Config.Host)
	if err != nil {
		tb.Fatal(err)
	}
	trust, err := rest.TLSConfigFor(l.Config)
	if err != nil {
		tb.Fatal(err)
	}
	transport := &http.Transport{TLSClientConfig: trust, ForceAttemptHTTP2: true, DisableCompression: true}
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{config: rest.CopyConfig(l.Config), upstream: &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      quiet,
	}}

	server := httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.listener = newFaultListener(server.Listener)
	server.Listener = p.listener
	server.EnableHTTP2 = true
	server.Config.ErrorLog = quiet
	server.StartTLS()
	tb.Cleanup(func() {
		p.SetMode(Refuse)
		server.Close()
		transport.CloseIdleConnections()
	})
	p.config.Host = server.URL
	p.config.CAData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return p
}

// Config connects through the proxy as the admin. Set its BearerToken to be somebody else.
func (p *Proxy) Config() *rest.Config { return rest.CopyConfig(p.config) }

// SetMode changes how clients are treated from now on.
func (p *Proxy) SetMode(mode Mode) { p.listener.set(mode) }

// Requests lists every request so far in order of arrival, throttled and intercepted ones too.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Intercept shows each request to handle before it is forwarded. If handle reports that it has
// answered, the lab never sees the request. Calls are concurrent. Nil removes the interceptor.
func (p *Proxy) Intercept(handle func(http.ResponseWriter, *http.Request) (handled bool)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = handle
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	p.mu.Lock()
	p.requests = append(p.requests, Request{r.Method, r.URL.Path, r.URL.Query(), r.Header.Get("Content-Type"), body})
	intercept := p.intercept
	p.mu.Unlock()

	if p.listener.current() == Throttle {
		throttle(w)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	if intercept != nil && intercept(w, r) {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	p.upstream.ServeHTTP(w, r)
}

func throttle(w http.ResponseWriter) {
	status := apierrors.NewTooManyRequests("Too many requests, please try again later.", 1).Status()
	status.APIVersion = "v1"
	status.Kind = "Status"
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Retry-After", "1")
	w.WriteHeader(http.StatusTooManyRequests)
	_ = json.NewEncoder(w).Encode(status)
}
