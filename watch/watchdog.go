package watch

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"
	"time"
)

// limits says how long the server may keep one request waiting.
type limits struct {
	// dial, unless it is zero, is the time to a connection, from which answer then counts.
	dial time.Duration
	// answer is the time to the response's header, and to its end too if gap is zero.
	answer time.Duration
	// gap is the time between two parts of the body.
	gap time.Duration
}

type limitsKey struct{}

// watchdog ends a request with errSilent when the server exceeds the limits in its context. It sits
// below the credentials, so a plugin's time does not count.
type watchdog struct {
	next http.RoundTripper
	// session hears of each part of a successful response.
	session *session
}

func (w *watchdog) WrappedRoundTripper() http.RoundTripper { return w.next }

func (w *watchdog) RoundTrip(request *http.Request) (*http.Response, error) {
	limit, limited := request.Context().Value(limitsKey{}).(limits)
	if !limited {
		return w.next.RoundTrip(request)
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(limit.answer, func() { cancel(errSilent) })
	if limit.dial > 0 {
		timer.Reset(limit.dial)
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { timer.Reset(limit.answer) }})
	}
	sent := time.Now()
	response, err := w.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		timer.Stop()
		cancel(nil)
		return nil, silenceOr(ctx, err)
	}

	// An in-process transport need not tie its bodies to the context.
	closeBody := sync.OnceValue(response.Body.Close)
	detach := context.AfterFunc(ctx, func() { _ = closeBody() })
	good := response.StatusCode == http.StatusOK
	if good {
		w.session.clock.observe(response.Header.Get("Date"), sent, time.Now())
	}
	body := &guardedBody{
		Reader: response.Body,
		ctx:    ctx,
		progress: func() {
			if good {
				w.session.markHeard()
			}
			if limit.gap > 0 {
				timer.Reset(limit.gap)
			}
		},
		close: func() error {
			timer.Stop()
			detach()
			cancel(nil)
			return closeBody()
		},
	}
	body.progress()
	response.Body = body
	return response, nil
}

type guardedBody struct {
	io.Reader
	ctx      context.Context
	progress func()
	close    func() error
}

func (b *guardedBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if n > 0 {
		b.progress()
	}
	if err != nil {
		err = silenceOr(b.ctx, err)
	}
	return n, err
}

func (b *guardedBody) Close() error { return b.close() }

func silenceOr(ctx context.Context, err error) error {
	if errors.Is(context.Cause(ctx), errSilent) {
		return errSilent
	}
	return err
}
