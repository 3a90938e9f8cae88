package watch

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
)

// session is the way to one server: it owns the connections and holds the current login.
type session struct {
	load   func() (*rest.Config, error)
	server string
	// first is the configuration that Connect loaded.
	first       *rest.Config
	login       atomic.Pointer[login]
	connections *connrotation.ConnectionTracker
	// heard is when the server last sent part of a good answer. It is wall-clock time, which unlike
	// the monotonic clock goes on while a laptop sleeps.
	heard atomic.Int64
	clock serverClock

	mu    sync.Mutex
	users int // Run, and each request under way through Config
}

// login is the transport for one reading of the kubeconfig.
type login struct {
	http.RoundTripper
	// pool is the transport below the credentials, or nil if the configuration brought its own.
	pool http.RoundTripper
}

func newSession(load func() (*rest.Config, error)) (*session, error) {
	s := &session{load: load, connections: connrotation.NewConnectionTracker(), users: 1}
	var err error
	if s.first, s.server, err = s.readConfig(); err != nil {
		return nil, err
	}
	l, err := s.newLogin(s.first)
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig's entry for %s: %w", s.server, err)
	}
	s.login.Store(l)
	return s, nil
}

// readConfig returns a configuration that the session may change, and its server's URL.
func (s *session) readConfig() (*rest.Config, string, error) {
	loaded, err := s.load()
	if err != nil {
		return nil, "", err
	}
	config := *loaded
	config.ExecProvider = loaded.ExecProvider.DeepCopy()
	if config.UserAgent == "" {
		config.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	server, _, err := rest.DefaultServerUrlFor(&config)
	if err != nil {
		return nil, "", fmt.Errorf("cannot use the kubeconfig's server: %w", err)
	}
	return &config, server.String(), nil
}

// Over HTTP/1.1 each watch has a connection of its own, whose death no probe would notice.
var dialer = net.Dialer{
	Timeout:         30 * time.Second,
	KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 3},
}

func (s *session) newLogin(config *rest.Config) (*login, error) {
	// Given certificate files, client-go rereads them in a goroutine that cannot be stopped.
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, err
	}
	dial := config.Dial
	if dial == nil {
		dial = dialer.DialContext
	}
	config.Dial = connrotation.NewDialerWithTracker(dial, s.connections).DialContext

	l := &login{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		if config.Transport == nil {
			l.pool = next
		}
		return &watchdog{next: next, hear: s.hear, clock: &s.clock}
	})
	var err error
	l.RoundTripper, err = rest.TransportFor(config)
	return l, err
}

// leaveKeyboard bars the credential plugin from standard input. client-go reads the field on each
// run of the plugin; a new transport would lose the credentials that the user has just typed for.
func (s *session) leaveKeyboard() { barKeyboard(s.first) }

func barKeyboard(config *rest.Config) {
	if plugin := config.ExecProvider; plugin != nil {
		plugin.StdinUnavailable, plugin.StdinUnavailableMessage = true, "machinetui is using the terminal"
	}
}

// reload takes over the kubeconfig's present credentials, provided that they are for the same server.
func (s *session) reload() error {
	config, server, err := s.readConfig()
	if err != nil {
		return fmt.Errorf("%w: %w", errKubeconfig, err)
	}
	if server != s.server {
		return errOtherServer
	}
	barKeyboard(config)
	l, err := s.newLogin(config)
	if err != nil {
		return fmt.Errorf("%w: %w", errKubeconfig, err)
	}
	s.dropConnections()
	s.login.Store(l)
	return nil
}

func (s *session) RoundTrip(request *http.Request) (*http.Response, error) {
	return s.login.Load().RoundTrip(request)
}

func (s *session) hear() { s.heard.Store(time.Now().UnixNano()) }

func (s *session) lastHeard() time.Time { return time.Unix(0, s.heard.Load()) }

// dropConnections closes every connection, in use or not. Cancelling its requests would leave a dead
// HTTP/2 connection in the pool, for the next request to wait on.
func (s *session) dropConnections() {
	s.connections.CloseAll()
	if pool := s.login.Load().pool; pool != nil {
		utilnet.CloseIdleConnectionsFor(pool) // This also ends the dials under way.
	}
}

func (s *session) acquire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users++
}

// release closes the connections after their last user, so that the end of Run cuts no write short.
func (s *session) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users--; s.users == 0 {
		s.dropConnections()
	}
}

// borrowed is the session as other packages use it.
type borrowed struct{ session *session }

func (b borrowed) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Response != nil {
		return nil, fmt.Errorf("the server redirected to %s, where the credentials are not sent", request.URL.Host)
	}
	b.session.acquire()
	// The credential plugin's wrapper writes its header into the request that it is given.
	response, err := b.session.RoundTrip(request.Clone(request.Context()))
	if err != nil {
		b.session.release()
		return nil, err
	}
	response.Body = &borrowedBody{response.Body, sync.OnceFunc(b.session.release)}
	return response, nil
}

type borrowedBody struct {
	io.ReadCloser
	release func()
}

func (b *borrowedBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
