package watch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/lab"
)

// missChanges changes a sandbox of "deleted", "kept" and "recreated" behind the back of stale watchers.
// From then on the Machines may be called live only when the store shows the changes.
func missChanges(p *sandbox, r *recorder) {
	key := p.key("recreated")
	r.inspect(func() {
		if names := r.names(mapiMachines); len(names) != 3 || !r.health[mapiMachines].Listed {
			p.t.Fatalf("the stale store holds %v as %+v", names, r.health[mapiMachines])
		}
		old := r.objects[key].UID
		r.onHealth = func(h object.Health) {
			names := r.names(mapiMachines)
			caughtUp := slices.Equal(names, []string{"added", "kept", "recreated"}) && r.objects[key].UID != old
			if h.Kind == mapiMachines && h.State == object.Live && !caughtUp {
				p.t.Errorf("live before catching up, with %v", names)
			}
		}
	})
	p.delete("deleted", "recreated")
	p.create("recreated", "added")
	// A list from the server's cache may lag a write by a moment; a watcher that has seen it shows that it does not.
	witness := start(p.t, p.options(p.lab.Config), calm)
	witness.awaitNames(mapiMachines, "added", "kept", "recreated")
}

func TestOutages(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]struct {
		mode   lab.Mode
		reason string
		http1  bool
	}{
		"refused":              {lab.Refuse, "the server does not answer", false},
		"throttled":            {lab.Throttle, "the server is throttling", false},
		"silent":               {lab.Silent, "the server does not answer", false},
		"silent over HTTP/1.1": {lab.Silent, "the server does not answer", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newSandbox(t, sharedLab(t), "deleted", "kept", "recreated")
			proxy := p.lab.Proxy(t)
			config := proxy.Config()
			if fault.http1 {
				config.NextProtos = []string{"http/1.1"}
			}
			r := start(t, p.options(config), hasty)
			r.awaitWatches(proxy)

			beforeFault := len(proxy.Requests())
			proxy.SetMode(fault.mode)
			r.awaitStale(fault.reason)
			missChanges(p, r)
			proxy.SetMode(lab.Pass)
			r.awaitLive()

			for _, request := range proxy.Requests()[beforeFault:] {
				if request.Query.Get("resourceVersion") == "0" {
					t.Errorf("the answer to %+v could go back in time", request)
				}
			}
		})
	}
}

func TestDeadConnectionsAreDropped(t *testing.T) {
	t.Parallel()
	p := newSandbox(t, sharedLab(t), "a")
	dead := p.lab.Proxy(t)
	working := p.lab.Proxy(t)
	config := dead.Config()
	route := &route{}
	route.to(dead)
	config.Dial = route.dial
	r := start(t, p.options(config), hasty)
	r.awaitLive()

	dead.SetMode(lab.Silent)
	r.awaitStale("the server does not answer")
	p.create("b")
	route.to(working)
	r.awaitLive()
	r.awaitNames(mapiMachines, "a", "b")
}

// This test is not parallel, as it stops the shared server.
func TestServerRestart(t *testing.T) {
	p := newSandbox(t, sharedLab(t), "a")
	intervals := hasty
	intervals.grace = calm.grace
	r := start(t, p.options(p.lab.Config), intervals)
	r.awaitLive()

	must(t, p.lab.StopAPIServer())
	r.await("the refusal", func() bool {
		h := r.health[mapiMachines]
		return h.State == object.Stale && strings.Contains(h.Reason, "connection refused") && r.count(object.Live) == 0
	})
	must(t, p.lab.StartAPIServer())
	r.awaitState(object.Live, mapiMachines, nodes)
	p.create("b")
	r.awaitNames(mapiMachines, "a", "b")
	r.awaitLive()
	r.inspect(func() {
		if slices.ContainsFunc(r.history, func(h object.Health) bool {
			return h.Kind == mapiMachines && h.State != object.Loading && !h.Listed
		}) {
			t.Errorf("the Machines were emptied on the way: %+v", r.history)
		}
	})
}

func TestServerLostBeforeTheFirstList(t *testing.T) {
	t.Parallel()
	proxy := sharedLab(t).Proxy(t)
	c, err := connect(t.Context(), using(proxy.Config()), hasty)
	must(t, err)
	proxy.SetMode(lab.Silent)
	r, _ := record(t, c)
	r.awaitStale("the server does not answer")
	r.inspect(func() {
		if h := r.health[nodes]; h.Listed || !h.Since.IsZero() {
			t.Errorf("never listed, yet %+v", h)
		}
	})
	proxy.SetMode(lab.Pass)
	r.awaitLive()
}

func TestOneKindFails(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]struct {
		serve  func(http.ResponseWriter, *http.Request)
		reason string
	}{
		"with an error": {func(w http.ResponseWriter, _ *http.Request) {
			answer(w, apierrors.NewInternalError(errors.New("conversion webhook failed")))
		}, "conversion webhook failed"},
		"with half a list": {func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprint(w, `{"items":[{"metadata":{"name":"half"}},`)
		}, "does not answer"},
		"with a web page": {func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprint(w, "<html>Please log in to the proxy</html>")
		}, "not from a Kubernetes API server"},
		"by hanging": {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "does not answer"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newSandbox(t, sharedLab(t), "a")
			proxy := p.lab.Proxy(t)
			proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
				if isMAPIMachines(r.URL.Path) {
					fault.serve(w, r)
				}
				return isMAPIMachines(r.URL.Path)
			})
			intervals := hasty
			intervals.stall = 2 * time.Second
			r := start(t, p.options(proxy.Config()), intervals)
			r.await("only the Machines stale", func() bool {
				h := r.health[mapiMachines]
				return h.State == object.Stale && !h.Listed && strings.Contains(h.Reason, fault.reason) && r.count(object.Live) == len(r.health)-1
			})
			r.awaitNames(mapiMachines)
			proxy.Intercept(nil)
			r.awaitLive()
			r.awaitNames(mapiMachines, "a")
		})
	}
}

func TestSlowListIsNoFailure(t *testing.T) {
	t.Parallel()
	proxy := sharedLab(t).Proxy(t)
	intervals := calm
	intervals.grace = hasty.grace
	proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !isMAPIMachines(r.URL.Path) || isWatch(r) {
			return false
		}
		_, _ = fmt.Fprint(w, `{"items":[`)
		for range 10 {
			_, _ = fmt.Fprint(w, " ")
			w.(http.Flusher).Flush()
			sleep(r.Context(), intervals.grace/4)
		}
		_, _ = fmt.Fprint(w, `],"metadata":{"resourceVersion":"0"}}`)
		return true
	})
	r := start(t, using(proxy.Config()), intervals)
	r.awaitLive()
	r.neverStale()
}

func TestWatchThatCannotBeRenewedTurnsStale(t *testing.T) {
	t.Parallel()
	p := newSandbox(t, sharedLab(t), "a")
	proxy := p.lab.Proxy(t)
	intervals := hasty
	intervals.renew = time.Second
	r := start(t, p.options(proxy.Config()), intervals)
	r.awaitLive()
	release := make(chan struct{})
	proxy.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if isMAPIMachines(r.URL.Path) {
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
		return false
	})
	r.awaitState(object.Stale, mapiMachines)
	close(release)
	r.awaitLive()
}

func TestDeadWatchIsStaleUntilAnotherWorks(t *testing.T) {
	t.Parallel()
	p := newSandbox(t, sharedLab(t), "a")
	proxy := p.lab.Proxy(t)
	intervals := calm
	intervals.renew = time.Second
	intervals.overrun = 1500 * time.Millisecond
	var dead atomic.Bool
	var deadWatches atomic.Int32
	proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !isMAPIMachines(r.URL.Path) || !isWatch(r) || !dead.Load() {
			return false
		}
		w.(http.Flusher).Flush()
		deadWatches.Add(1)
		<-r.Context().Done()
		return true
	})
	c, err := connect(t.Context(), p.options(proxy.Config()), intervals)
	must(t, err)
	r, _ := record(t, c)
	r.awaitWatches(proxy)
	dead.Store(true)
	r.awaitHealth(mapiMachines, "stale", func(h object.Health) bool {
		return h.State == object.Stale && strings.Contains(h.Reason, "do not arrive")
	})
	r.inspect(func() {
		r.onHealth = func(h object.Health) {
			if h.Kind == mapiMachines && h.State == object.Live && dead.Load() {
				t.Error("live again on a watch that is as dead as the last")
			}
		}
	})
	r.await("a second dead watch", func() bool { return deadWatches.Load() > 1 })
	dead.Store(false)
	p.create("b")
	r.awaitNames(mapiMachines, "a", "b")
	r.awaitLive()
}

func TestDeadWatchIsNoticedWithinTwentySeconds(t *testing.T) {
	d := defaultTiming
	longestLife := time.Duration(float64(d.renew) * (1 + renewJitter)).Round(time.Second)
	worst := longestLife + max(d.overrun, d.grace/2+d.retry) + d.retry/2
	if worst >= 20*time.Second {
		t.Errorf("the intervals add up to %s", worst)
	}
}

func TestLateOptionalKindDoesNotHoldUpTheLoad(t *testing.T) {
	t.Parallel()
	proxy := sharedLab(t).Proxy(t)
	release := make(chan struct{})
	proxy.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/events") {
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
		return false
	})
	intervals := calm
	intervals.linger = 100 * time.Millisecond
	r := start(t, using(proxy.Config()), intervals)
	r.await("the end of the load", func() bool { return r.kindsWhenLoaded > 0 })
	r.awaitHealth(events, "late", func(h object.Health) bool {
		return h.State == object.Stale && h.Late && !h.Listed && h.Reason == reasonLate
	})
	close(release)
	r.awaitLive()
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	proxy := sharedLab(t).Proxy(t)
	lists := make(chan time.Time, 2)
	var count atomic.Int32
	proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !isMAPIMachines(r.URL.Path) || count.Add(1) > 2 {
			return false
		}
		lists <- time.Now()
		// Priority and fairness answers in plain text, with only the header.
		w.Header().Set("Retry-After", "2")
		http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
		return true
	})
	start(t, using(proxy.Config()), calm).awaitLive()
	first := <-lists
	if pause := (<-lists).Sub(first); pause < 2*time.Second {
		t.Errorf("tried again after %s", pause)
	}
}

// Until its cache is full, a server answers only lists that have a limit, from etcd, which may page them.
func TestAColdCacheHoldsNothingUp(t *testing.T) {
	t.Parallel()
	proxy := sharedLab(t).Proxy(t)
	proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		query := r.URL.Query()
		switch {
		case !isMAPIMachines(r.URL.Path) || isWatch(r):
			return false
		case !query.Has("limit") && !query.Has("continue"):
			return answer(w, apierrors.NewTooManyRequests("storage is (re)initializing", 60))
		}
		query.Del("resourceVersion")
		query.Set("limit", "2")
		r.URL.RawQuery = query.Encode()
		return false
	})
	r := start(t, using(proxy.Config()), calm)
	r.awaitLive()
	r.holds(fixture.Recording(t, "healthy-mixed").Objects())
}

func TestRoutineTroubleIsNotStale(t *testing.T) {
	t.Parallel()
	p := newSandbox(t, sharedLab(t), "a")
	proxy := p.lab.Proxy(t)
	intervals := calm
	intervals.renew = time.Second
	var requests, watches atomic.Int32
	proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if requests.Add(1)%5 == 1 {
			return answer(w, apierrors.NewTooManyRequests("busy", 1))
		}
		if isMAPIMachines(r.URL.Path) && isWatch(r) && watches.Add(1) == 2 {
			_, _ = fmt.Fprint(w, `{"type":"ERROR","object":{"kind":"Status","status":"Failure","reason":"Expired","code":410}}`)
			return true
		}
		return false
	})
	r := start(t, p.options(proxy.Config()), intervals)
	r.await("several renewals", func() bool { return watches.Load() > 4 })
	p.create("b")
	r.awaitNames(mapiMachines, "a", "b")
	r.awaitLive()
	r.neverStale()
}

func TestRenewalNeedsNoListAndOutlastsTheRequestTimeout(t *testing.T) {
	t.Parallel()
	proxy := sharedLab(t).Proxy(t)
	intervals := calm
	intervals.renew = 8 * time.Second
	var watches atomic.Int32
	proxy.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if isMAPIMachines(r.URL.Path) && isWatch(r) {
			watches.Add(1)
		}
		return false
	})
	c, err := connect(t.Context(), using(proxy.Config()), intervals)
	must(t, err)
	c.timing = c.timing.withRequestTimeout(6 * time.Second) // A loaded machine can take seconds to answer.
	r, _ := record(t, c)
	r.await("a renewal", func() bool { return watches.Load() > 1 })
	r.neverStale()
	r.inspect(func() {
		if n := r.replaced[mapiMachines]; n != 1 {
			t.Errorf("listed %d times", n)
		}
	})
}

func TestPassingRefusalEmptiesNothing(t *testing.T) {
	t.Parallel()
	p := newSandbox(t, sharedLab(t), "a")
	proxy := p.lab.Proxy(t)
	r := start(t, p.options(proxy.Config()), calm)
	r.awaitWatches(proxy)
	var refusals atomic.Int32
	proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		return isMAPIMachines(r.URL.Path) && refusals.Add(1) <= 3 &&
			answer(w, apierrors.NewForbidden(schema.GroupResource{Resource: "machines"}, "", errors.New("roles are still loading")))
	})
	proxy.SetMode(lab.Refuse)
	r.awaitState(object.Stale, mapiMachines)
	proxy.SetMode(lab.Pass)
	r.awaitLive()
	r.inspect(func() {
		if refusals.Load() < 3 || slices.ContainsFunc(r.history, func(h object.Health) bool { return h.State == object.Forbidden }) {
			t.Errorf("after %d refusals: %+v", refusals.Load(), r.history)
		}
	})
}

// route sends new connections to one proxy or another, as a load balancer would.
type route struct{ address atomic.Value }

func (r *route) to(proxy *lab.Proxy) {
	r.address.Store(strings.TrimPrefix(proxy.Config().Host, "https://"))
}

func (r *route) dial(ctx context.Context, network, _ string) (net.Conn, error) {
	return dialer.DialContext(ctx, network, r.address.Load().(string))
}
