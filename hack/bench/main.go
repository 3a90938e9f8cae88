//go:build unix

// Command bench times machinetui: beside k9s, over a slow link, on files, in jobs on the real controllers,
// and on sick fleets of two sizes. With -churn it instead watches the dashboard under a steady stream of changes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

type settings struct {
	binary             string
	sets, perSet, runs int
	k9s, simulated     bool
	only, fault        string
	churn              time.Duration
	rate               int
}

func main() {
	log.SetFlags(0)
	var s settings
	flag.StringVar(&s.binary, "binary", "bin/machinetui", "the machinetui to time")
	flag.IntVar(&s.sets, "sets", 200, "MachineSets in the fleet")
	flag.IntVar(&s.perSet, "per-set", 10, "machines in each set")
	flag.IntVar(&s.runs, "runs", 3, "runs to take the median of")
	flag.BoolVar(&s.k9s, "k9s", true, "time k9s too, if it is on PATH")
	flag.StringVar(&s.only, "only", "", "run only one part: screen, link, files, jobs or sweep")
	flag.StringVar(&s.fault, "fault", "", "sweep only the faults whose names contain this")
	flag.DurationVar(&s.churn, "churn", 0, "change the fleet for this long, and report key latency and memory")
	flag.IntVar(&s.rate, "rate", 500, "changes a second to aim for with -churn")
	flag.BoolVar(&s.simulated, "simulated", false, "with -churn, use the demo's server, which can take a higher rate")
	flag.Parse()

	if err := run(context.Background(), s); err != nil {
		log.Fatal("bench: ", err)
	}
}

func (s settings) validate() error {
	switch {
	case runtime.GOOS != "linux":
		return errors.New("CPU and memory are read from /proc, so this runs on Linux only")
	case min(s.sets, s.perSet, s.runs, s.rate) < 1:
		return errors.New("-sets, -per-set, -runs and -rate must be at least 1")
	case s.simulated && s.churn == 0:
		return errors.New("-simulated is only for -churn")
	case s.only != "" && !slices.ContainsFunc(parts, func(p part) bool { return p.name == s.only }):
		return fmt.Errorf("there is no part %q; -help lists them", s.only)
	}
	if _, err := exec.LookPath(s.binary); err != nil {
		return fmt.Errorf("%w; run make build first", err)
	}
	return nil
}

type part struct {
	name string
	run  func(context.Context, io.Writer, settings) error
}

var parts = []part{{"screen", timeScreen}, {"link", timeLink}, {"files", timeFiles}, {"jobs", timeJobs}, {"sweep", sweep}}

func run(ctx context.Context, s settings) (err error) {
	if err := s.validate(); err != nil {
		return err
	}
	s.binary, err = filepath.Abs(s.binary)
	if err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d cores, medians of %d\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), s.runs)
	if s.churn > 0 {
		return withFleet(ctx, s, func(f *fleet) error { return churn(ctx, os.Stdout, f, machinetui(s.binary), s.churn, s.rate) })
	}
	for _, p := range parts {
		if s.only != "" && s.only != p.name {
			continue
		}
		fmt.Printf("\n== %s\n", p.name)
		if err := p.run(ctx, os.Stdout, s); err != nil {
			return err
		}
	}
	return nil
}

func timeScreen(ctx context.Context, out io.Writer, s settings) error {
	return withFleet(ctx, s, func(f *fleet) error {
		fmt.Fprintf(out, "%d sets, %d machines, %d objects\n", s.sets, len(f.machines), f.objects)
		programs := []program{machinetui(s.binary)}
		if path, err := exec.LookPath("k9s"); err == nil && s.k9s {
			p, err := k9s(path, f.dir)
			if err != nil {
				return err
			}
			programs = append(programs, p)
		}
		return race(ctx, out, f, programs, s.runs)
	})
}
