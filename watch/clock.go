package watch

import (
	"net/http"
	"sync/atomic"
	"time"
)

// skewTolerance is the largest difference between two clocks that is ignored.
const skewTolerance = 5 * time.Second

// ClockSkew is how far the server's clock is ahead of this machine's, or negative if it is behind.
// It is zero while they agree within five seconds. It is known once Connect returns, and kept current.
func (c *Connection) ClockSkew() time.Duration { return c.session.clock.skew() }

// Now is the time by the server's clock, which the timestamps of objects and of health are on.
func (c *Connection) Now() time.Time { return time.Now().Add(c.ClockSkew()) }

// serverClock estimates the server's time from the Date headers of its responses.
type serverClock struct{ offset atomic.Int64 }

func (c *serverClock) skew() time.Duration { return time.Duration(c.offset.Load()) }

// observe takes in one response. The header was written between sent and received and is rounded
// down to a second, so it only bounds the skew: a slow response is no evidence of any.
func (c *serverClock) observe(dateHeader string, sent, received time.Time) {
	date, err := http.ParseTime(dateHeader)
	if err != nil {
		return
	}
	least := date.Sub(received)
	most := date.Add(time.Second).Sub(sent)
	current := c.skew()
	switch {
	case least <= skewTolerance && most >= -skewTolerance:
		c.offset.Store(0)
	case current < least-time.Second || current > most+time.Second:
		c.offset.Store(int64((least + (most-least)/2).Round(time.Second)))
	}
}
