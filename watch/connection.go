package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/object"
)

// Store receives what the watchers see. Its methods are cheap and safe for concurrent use.
type Store interface {
	Apply(*object.Object)
	Delete(object.Key)
	// Replace gives a complete list; the store works out the deletions.
	Replace(object.Kind, []*object.Object)
	// SetHealth gives the kinds whose health has changed, to be taken over at once.
	SetHealth(...object.Health)
}

// Options says which cluster to watch.
type Options struct {
	// Load reads the kubeconfig afresh on every call. It is called again when the login expires.
	Load func() (*rest.Config, error)
	// The namespaces of the two APIs default to OpenShift's.
	MAPINamespace, CAPINamespace string
	// AllNamespaces reads every namespace. A kind for which that is forbidden is read in the
	// namespace of its API and in Namespace.
	AllNamespaces bool
	// Namespace, without AllNamespaces, is the only one that is read. The namespaces of the two APIs
	// count as one: naming either reads both.
	Namespace string
}

// Connection is a server that has accepted the user's credentials.
type Connection struct {
	options Options
	session *session
	client  *client
	timing  timing
}

// timing holds every interval, so that tests can shorten them.
type timing struct {
	connect  time.Duration // for the server's first answer
	probe    time.Duration // between probes of a healthy server
	patience time.Duration // for an answer, before its absence makes data stale
	retry    time.Duration // between attempts after a failure
	grace    time.Duration // for failures to pass, before they make data stale
	recheck  time.Duration // between looks at a forbidden or absent kind
	poll     time.Duration // between lists of a kind that may not be watched
	stall    time.Duration // before a request that makes no progress is given up
	renew    time.Duration // the life of one watch request
}

var defaultTiming = timing{
	connect:  3800 * time.Millisecond,
	probe:    3 * time.Second,
	patience: 7 * time.Second,
	retry:    time.Second,
	grace:    4 * time.Second,
	recheck:  8 * time.Second,
	poll:     5 * time.Second,
	stall:    30 * time.Second,
	renew:    time.Minute,
}

// Connect makes one authenticated request, and fails within four seconds if the server cannot be
// reached. A credential plugin may use the keyboard, and take its time, here and never afterwards.
func Connect(ctx context.Context, options Options) (*Connection, error) {
	return connect(ctx, options, defaultTiming)
}

func connect(ctx context.Context, options Options, t timing) (*Connection, error) {
	if options.Load == nil {
		return nil, errors.New("watch.Options.Load is not set")
	}
	options.MAPINamespace = cmp.Or(options.MAPINamespace, object.MAPINamespace)
	options.CAPINamespace = cmp.Or(options.CAPINamespace, object.CAPINamespace)
	for _, namespace := range []string{options.MAPINamespace, options.CAPINamespace} {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return nil, fmt.Errorf("%q is not a namespace: use lower-case letters, digits and hyphens", namespace)
		}
	}
	s, err := newSession(options.Load)
	if err != nil {
		return nil, err
	}
	c := &Connection{options: options, session: s, timing: t}
	if c.client, err = newClient(s); err != nil {
		return nil, err
	}
	if err := c.greet(ctx); err != nil {
		s.dropConnections()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, &connectError{s.server, err}
	}
	s.leaveKeyboard()
	return c, nil
}

// greet probes the server, and again if it is throttling, for as long as Connect may take.
func (c *Connection) greet(ctx context.Context) error {
	deadline := time.Now().Add(c.timing.connect)
	err := c.client.probe(ctx, c.timing.connect)
	for apierrors.IsTooManyRequests(err) && time.Until(deadline) > 2*c.timing.retry {
		sleep(ctx, c.timing.retry)
		err = c.client.probe(ctx, time.Until(deadline))
	}
	return err
}

// Config is for clients that write. They reach the same server with the current credentials, also
// after a new login.
func (c *Connection) Config() *rest.Config {
	return &rest.Config{
		Host:      c.session.server,
		Transport: borrowed{c.session},
		UserAgent: c.session.first.UserAgent,
		Timeout:   c.session.first.Timeout,
		QPS:       50,
		Burst:     100,
	}
}

// Run fills the store and keeps it current until ctx ends. It is called once. If any of its
// goroutines panics, Run stops the others and panics in the caller's goroutine.
func (c *Connection) Run(ctx context.Context, store Store) {
	ctx, crew := newCrew(ctx)
	r := &run{
		Connection: c,
		store:      store,
		crew:       crew,
		board:      newBoard(ctx, store, c.timing, c.session.lastHeard),
		discovery:  &discovery{client: c.client, stall: c.timing.stall},
		suspicion:  make(chan struct{}, 1),
	}
	c.session.hear()
	crew.start(func(context.Context) { r.watchKinds(object.FixedKinds...) })
	crew.start(r.monitor)
	crew.start(r.keepTime)
	<-ctx.Done()
	c.session.release()
	crew.finish()
}

// run is what the goroutines of one Run share.
type run struct {
	*Connection
	store     Store
	crew      *crew
	board     *board
	discovery *discovery
	// suspicion asks the monitor to probe now.
	suspicion chan struct{}
}
