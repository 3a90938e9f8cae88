package watch

import (
	"context"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
)

// pluginGuard sits above a credential plugin's transport. client-go runs the plugin under a lock,
// with no timeout and no way to interrupt it, so the guard gives up the request instead: when its
// context ends, or the plugin takes too long.
type pluginGuard struct {
	next http.RoundTripper
	// limit is the time that the plugin may take, before a request and again after it.
	limit func() time.Duration
}

type pluginTimerKey struct{}

func (g pluginGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	type result struct {
		response *http.Response
		err      error
	}
	timer := time.NewTimer(g.limit())
	defer timer.Stop()
	ctx := context.WithValue(request.Context(), pluginTimerKey{}, timer)

	results := make(chan result)
	returned := make(chan struct{})
	defer close(returned)
	go func() {
		// The plugin's transport writes its header into the request that it is given.
		response, err := g.next.RoundTrip(request.Clone(ctx))
		select {
		case results <- result{response, err}:
		case <-returned:
			if err == nil {
				_ = response.Body.Close()
			}
		}
	}()
	select {
	case r := <-results:
		return r.response, r.err
	case <-timer.C:
		return nil, errPluginHangs
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// below returns the transport that goes under the plugin's. It stops the guard's timer while the
// server has the request, and never sends one that the guard has given up.
func (g pluginGuard) below(next http.RoundTripper) http.RoundTripper {
	return timerPauser{next: next, limit: g.limit}
}

type timerPauser pluginGuard

func (p timerPauser) WrappedRoundTripper() http.RoundTripper { return p.next }

func (p timerPauser) RoundTrip(request *http.Request) (*http.Response, error) {
	timer := request.Context().Value(pluginTimerKey{}).(*time.Timer)
	if !timer.Stop() {
		return nil, errPluginHangs
	}
	defer timer.Reset(p.limit())
	return p.next.RoundTrip(request)
}

// denyStdin keeps a configuration's credential plugin off the keyboard.
func denyStdin(config *rest.Config) {
	if plugin := config.ExecProvider; plugin != nil {
		plugin.StdinUnavailable = true
		plugin.StdinUnavailableMessage = "machinetui is using the terminal"
	}
}
