package watch

import (
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/connrotation"
)

// session is the way to one server: it owns the connections and holds the current login.
type session struct {
	load   func() (*rest.Config, error)
	server string
	// initial is the configuration that Connect loaded.
	initial     *rest.Config
	login       atomic.Pointer[login]
	connections *connrotation.ConnectionTracker
	// heard is when the server last sent part of a good answer. It is wall-clock time, which unlike
	// the monotonic clock goes on while a laptop sleeps.
	heard atomic.Int64
	clock serverClock
	// pluginLimit is the time that a credential plugin may take.
	pluginLimit atomic.Int64
	// abandonedPlugins counts the credential plugins that were left hanging. Only the monitor uses it.
	abandonedPlugins int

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
	s.pluginLimit.Store(math.MaxInt64)
	var err error
	s.initial, s.server, err = s.readConfig()
	if err != nil {
		return nil, err
	}
	l, err := s.newLogin(s.initial)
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
		return &watchdog{next: next, session: s}
	})
	var err error
	if config.ExecProvider == nil {
		l.RoundTripper, err = rest.TransportFor(config)
		return l, err
	}
	guard := pluginGuard{limit: func() time.Duration { return time.Duration(s.pluginLimit.Load()) }}
	config.Wrap(guard.below)
	guard.next, err = rest.TransportFor(config)
	l.RoundTripper = guard
	return l, err
}

// endInteraction keeps the credential plugin off the keyboard from now on, and limits its time.
// client-go reads the configuration on each run of the plugin; a new transport would lose the
// credentials that the user has just typed for.
func (s *session) endInteraction(pluginLimit time.Duration) {
	denyStdin(s.initial)
	s.pluginLimit.Store(int64(pluginLimit))
}

// abandonPlugin makes the next reload run the credential plugin anew, rather than wait for the one that hangs.
func (s *session) abandonPlugin() { s.abandonedPlugins++ }

// reload takes over the kubeconfig's present credentials, provided that they are for the same server.
func (s *session) reload() error {
	config, server, err := s.readConfig()
	if err != nil {
		return fmt.Errorf("%w: %w", errKubeconfig, err)
	}
	if server != s.server {
		return errOtherServer
	}
	denyStdin(config)
	if plugin := config.ExecProvider; plugin != nil && s.abandonedPlugins > 0 {
		// client-go keeps one runner, with its lock, for each distinct configuration.
		plugin.Env = append(plugin.Env, clientcmdapi.ExecEnvVar{Name: "MACHINETUI_LOGIN_ATTEMPT", Value: strconv.Itoa(s.abandonedPlugins)})
	}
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

func (s *session) markHeard() { s.heard.Store(time.Now().UnixNano()) }

func (s *session) lastHeard() time.Time { return time.Unix(0, s.heard.Load()) }

func (s *session) quietFor() time.Duration { return time.Since(s.lastHeard()) }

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
	s.users--
	if s.users == 0 {
		s.dropConnections()
	}
}

// sharedTransport is the session as other packages use it. Each request keeps the connections open.
type sharedTransport struct{ session *session }

func (t sharedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Response != nil {
		return nil, fmt.Errorf("the server redirected to %s, where the credentials are not sent", request.URL.Host)
	}
	t.session.acquire()
	response, err := t.session.RoundTrip(request)
	if err != nil {
		t.session.release()
		return nil, err
	}
	response.Body = &releasingBody{ReadCloser: response.Body, release: sync.OnceFunc(t.session.release)}
	return response, nil
}

type releasingBody struct {
	io.ReadCloser
	release func()
}

func (b *releasingBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
