//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/testing/lab"
	"github.com/machinetui/machinetui/internal/testing/termtest"
)

const (
	roundTrip      = 80 * time.Millisecond
	bytesPerSecond = 20e6 / 8
	// leastRoundTrips are TCP, TLS, discovery and the lists.
	leastRoundTrips = 4
)

// link forwards TCP on loopback as a VPN would. Its connections share one bandwidth in each direction.
type link struct {
	net.Listener
	up, down wire
}

type wire struct {
	mu     sync.Mutex
	freeAt time.Time
	sent   atomic.Int64
}

func newLink(target string) (*link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0") //nolint:noctx // It ends with Close.
	if err != nil {
		return nil, err
	}
	l := &link{Listener: listener}
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			go l.connect(near, target)
		}
	}()
	return l, nil
}

func (l *link) connect(near net.Conn, target string) {
	time.Sleep(roundTrip)
	far, err := net.Dial("tcp", target) //nolint:noctx // It is on loopback.
	if err != nil {
		_ = near.Close()
		return
	}
	go l.up.carry(far, near)
	l.down.carry(near, far)
}

// carry copies until either end closes.
func (w *wire) carry(to, from net.Conn) {
	type packet struct {
		data    []byte
		arrives time.Time
	}
	inFlight := make(chan packet, 64)
	go func() {
		for p := range inFlight {
			time.Sleep(time.Until(p.arrives))
			if _, err := to.Write(p.data); err != nil {
				_ = from.Close()
			}
		}
		_ = to.Close()
	}()
	defer close(inFlight)
	for {
		data := make([]byte, 16<<10)
		n, err := from.Read(data)
		if err != nil {
			return
		}
		inFlight <- packet{data[:n], w.reserve(n).Add(roundTrip / 2)}
	}
}

// reserve returns when the last of some bytes will have left.
func (w *wire) reserve(size int) time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sent.Add(int64(size))
	if now := time.Now(); now.After(w.freeAt) {
		w.freeAt = now
	}
	w.freeAt = w.freeAt.Add(time.Duration(size) * time.Second / bytesPerSecond)
	return w.freeAt
}

// commandsOverLink read the cluster, then pods, then the server's dry run.
var commandsOverLink = []string{
	"check",
	"impact machineset/pool-000",
	"migrate machineset/pool-000 --to capi --dry-run",
	"replace machineset/pool-000 --include-current --dry-run",
	"migrate --all --to capi --dry-run",
	"replace --all --include-current --dry-run",
}

// timeLink times the first screen and some commands through a slow link, on a small fleet and a large one.
func timeLink(ctx context.Context, out io.Writer, s settings) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, s.sets = range []int{3, s.sets} {
		if err := withFleet(ctx, s, func(f *fleet) error { return f.timeLink(ctx, table, s) }); err != nil {
			return err
		}
	}
	return table.Flush()
}

func (f *fleet) timeLink(ctx context.Context, table io.Writer, s settings) error {
	far := rest.CopyConfig(f.server.config)
	l, err := newLink(strings.Trim(strings.TrimPrefix(far.Host, "https://"), "/"))
	if err != nil {
		return err
	}
	defer func() { _ = l.Close() }()
	far.Host = "https://" + l.Addr().String()
	if err := lab.WriteKubeconfig(f.kubeconfig(), far); err != nil {
		return err
	}

	var starts, floors, requests []float64
	dashboard := machinetui(s.binary)
	for range s.runs {
		time.Sleep(calm)
		before := l.down.sent.Load()
		began := time.Now()
		err := dashboard.drive(f, nil, func(term *termtest.Term) error {
			term.Until("the number of machines", dashboard.loaded(f))
			starts = append(starts, time.Since(began).Seconds())
			floors = append(floors, leastRoundTrips*roundTrip.Seconds()+float64(l.down.sent.Load()-before)/bytesPerSecond)
			perMinute, err := f.idleRequests(ctx)
			requests = append(requests, perMinute)
			return err
		})
		if err != nil {
			return err
		}
	}
	fmt.Fprintf(table, "%d machines\tfirst full screen\t%.2f s\tfloor %.2f s\n", len(f.machines), median(starts), median(floors))
	fmt.Fprintf(table, "\tidle requests a minute\t%.0f\t\n", median(requests))
	for _, command := range commandsOverLink {
		c, err := s.medianCost(ctx, f.dir, strings.Fields(command)...)
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "\t%s\t%.2f s\t\n", command, c.wall)
	}
	return nil
}

var requestCount = regexp.MustCompile(`(?m)^apiserver_request_total\{(.*)\} (\d+)$`)

// idleRequests counts, for half a minute, those that the server has finished, but for its own.
func (f *fleet) idleRequests(ctx context.Context) (perMinute float64, err error) {
	client, err := discovery.NewDiscoveryClientForConfig(f.server.config)
	if err != nil {
		return 0, err
	}
	total := func() (sum float64, err error) {
		metrics, err := client.RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
		for _, match := range requestCount.FindAllStringSubmatch(string(metrics), -1) {
			if !strings.Contains(match[1], `verb="PUT"`) && !strings.Contains(match[1], "endpoint") {
				n, _ := strconv.ParseFloat(match[2], 64) // The pattern has only digits.
				sum += n
			}
		}
		return sum, err
	}
	time.Sleep(calm)
	before, firstErr := total()
	time.Sleep(30 * time.Second)
	after, err := total()
	return 2 * (after - before), errors.Join(firstErr, err)
}
