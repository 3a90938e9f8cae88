//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"regexp"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/machinetui/machinetui/internal/testing/termtest"
)

const (
	// calm is left for the work that follows a start or a load to end.
	calm       = 4 * time.Second
	idlePeriod = 10 * time.Second
	changes    = 11
)

// figures holds one value of each measure for every run.
type figures struct{ start, latency, idle, peak []float64 }

// race measures the programs in turn, run after run, so that a slow spell falls on all alike.
func race(ctx context.Context, out io.Writer, f *fleet, programs []program, runs int) error {
	results := make([]figures, len(programs))
	var floors []float64
	time.Sleep(calm)
	for run := 1; run <= runs; run++ {
		floor, err := f.floor(ctx)
		if err != nil {
			return err
		}
		floors = append(floors, floor.Seconds())
		for i, p := range programs {
			r := &results[i]
			if err := r.measureStartAndIdle(f, p); err != nil {
				return err
			}
			if err := r.measureLatency(ctx, f, p); err != nil {
				return err
			}
			log.Printf("Run %d of %d, %s: %.2f s (floor %.2f s), %.0f ms, %.1f%%, %.0f MB",
				run, runs, p.name, r.start[run-1], floor.Seconds(), r.latency[run-1], r.idle[run-1], r.peak[run-1])
		}
	}

	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "median of %d\tfirst full screen\tchange to screen\tidle CPU\tpeak memory\n", runs)
	for i, r := range results {
		fmt.Fprintf(table, "%s\t%.2f s\t%.0f ms\t%.1f%%\t%.0f MB\n", programs[i].name, median(r.start), median(r.latency), median(r.idle), median(r.peak))
	}
	fmt.Fprintf(table, "download floor\t%.2f s\t\t\t\n", median(floors))
	return table.Flush()
}

func (r *figures) measureStartAndIdle(f *fleet, p program) error {
	loaded := p.loaded(f)
	began := time.Now()
	return p.drive(f, p.machinesView, func(term *termtest.Term) error {
		term.Until("the number of machines", loaded)
		r.start = append(r.start, time.Since(began).Seconds())
		time.Sleep(calm)
		before, err := usageOf(term.Pid())
		if err != nil {
			return err
		}
		time.Sleep(idlePeriod)
		after, err := usageOf(term.Pid())
		r.idle = append(r.idle, after.cpuSince(before))
		r.peak = append(r.peak, after.peakMB)
		return err
	})
}

// measureLatency times changes from the server's acknowledgement to the screen.
func (r *figures) measureLatency(ctx context.Context, f *fleet, p program) error {
	return p.drive(f, p.setsView, func(term *termtest.Term) error {
		if p.setsView == nil {
			term.Until("the number of machines", p.loaded(f))
		} else {
			term.Sees(f.firstSet)
		}
		time.Sleep(calm)
		var delays []float64
		for replicas := 7001; len(delays) < changes; replicas++ {
			shown := regexp.MustCompile(number(replicas) + `\b`).MatchString
			if shown(term.Screen()) {
				continue
			}
			if err := f.scaleFirstSet(ctx, replicas); err != nil {
				return err
			}
			written := time.Now()
			term.Until(fmt.Sprintf("%d replicas on %s", replicas, f.firstSet), shown)
			delays = append(delays, milliseconds(time.Since(written)))
			// A fixed pause would fall into step with a program that refreshes on a timer.
			time.Sleep(200*time.Millisecond + rand.N(1800*time.Millisecond))
		}
		r.latency = append(r.latency, median(delays))
		return f.scaleFirstSet(ctx, f.perSet)
	})
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
