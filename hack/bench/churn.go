//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/termtest"
)

const (
	churnWriters = 16
	churnReports = 10
)

// churn changes the fleet for a period and reports, at intervals, how the program bears it.
// The rate shown is the one achieved, since a small machine's API server may be the limit.
func churn(ctx context.Context, out io.Writer, f *fleet, p program, period time.Duration, rate int) error {
	return p.drive(f, p.machinesView, func(term *termtest.Term) error {
		term.Until("the number of machines", p.loaded(f))
		time.Sleep(calm)
		last, err := usageOf(term.Pid())
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%8s %10s %12s %12s %7s %10s\n", "time", "events/s", "key median", "key worst", "CPU", "resident")

		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var written atomic.Int64
		stopped := make(chan error, 1)
		go func() { stopped <- f.keepChanging(ctx, rate, &written) }()

		began := last.at
		for report := range churnReports {
			delays := timeKeys(term, began.Add(period*time.Duration(report+1)/churnReports))
			select {
			case err := <-stopped:
				return err
			default:
			}
			now, err := usageOf(term.Pid())
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "%8s %10.0f %9.0f ms %9.0f ms %6.1f%% %7.0f MB\n", now.at.Sub(began).Round(time.Second),
				float64(written.Swap(0))/now.at.Sub(last.at).Seconds(), median(delays), slices.Max(delays), now.cpuSince(last), now.residentMB)
			last = now
		}
		return nil
	})
}

// timeKeys moves the cursor down and up until a deadline, and returns each move's milliseconds.
func timeKeys(term *termtest.Term, deadline time.Time) (delays []float64) {
	for len(delays) == 0 || time.Now().Before(deadline) {
		for _, key := range []string{"j", "k"} {
			time.Sleep(100*time.Millisecond + rand.N(200*time.Millisecond))
			from, pressed := cursorLine(term.Screen()), time.Now()
			term.Press(key).Until("the cursor move", func(screen string) bool {
				line := cursorLine(screen)
				return line >= 0 && line != from
			})
			delays = append(delays, milliseconds(time.Since(pressed)))
		}
	}
	return delays
}

func cursorLine(screen string) int {
	return slices.IndexFunc(strings.Split(screen, "\n"), func(line string) bool { return strings.Contains(line, "❯") })
}

// keepChanging writes to Machines and Nodes in turn until ctx ends or a write fails. Each write
// changes something that the dashboard keeps, so none can be dismissed as a heartbeat.
func (f *fleet) keepChanging(ctx context.Context, rate int, written *atomic.Int64) error {
	limiter := flowcontrol.NewTokenBucketRateLimiter(float32(rate), churnWriters)
	writers, ctx := errgroup.WithContext(ctx)
	writers.SetLimit(churnWriters)
	for n := 0; limiter.Wait(ctx) == nil; n++ {
		writers.Go(func() (err error) {
			stamp := time.Unix(int64(n), 0).UTC().Format(time.RFC3339)
			if n%2 == 0 {
				err = f.patch(ctx, object.MAPIMachine, f.machines[n/2%len(f.machines)], `{"status":{"lastUpdated":"`+stamp+`"}}`, "status")
			} else {
				err = f.patch(ctx, object.Node, f.nodes[n/2%len(f.nodes)], `{"metadata":{"annotations":{"example.com/churn":"`+stamp+`"}}}`)
			}
			written.Add(1)
			return err
		})
	}
	return writers.Wait()
}
