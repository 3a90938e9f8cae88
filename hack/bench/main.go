//go:build unix

// Command bench times machinetui on a large fleet on a real API server, beside k9s when that is on
// PATH, and then sweeps every command over sick fleets of two sizes. With -churn it instead watches
// the dashboard under a steady stream of changes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"time"
)

type settings struct {
	binary             string
	sets, perSet, runs int
	k9s, simulated     bool
	screen, sweep      bool
	fault              string
	churn              time.Duration
	rate               int
}

func main() {
	log.SetFlags(0)
	var s settings
	flag.StringVar(&s.binary, "binary", "bin/machinetui", "the machinetui to time; empty times k9s alone")
	flag.IntVar(&s.sets, "sets", 200, "MachineSets in the fleet")
	flag.IntVar(&s.perSet, "per-set", 10, "machines in each set")
	flag.IntVar(&s.runs, "runs", 3, "runs to take the median of")
	flag.BoolVar(&s.k9s, "k9s", true, "time k9s too, if it is on PATH")
	flag.BoolVar(&s.screen, "screen", true, "time the dashboard on an API server")
	flag.BoolVar(&s.sweep, "sweep", true, "time every command on sick fleets of 500 and 5,000 machines")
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
	case s.binary == "" && s.churn > 0:
		return errors.New("-churn needs a -binary")
	case s.binary == "":
		return nil
	}
	if _, err := exec.LookPath(s.binary); err != nil {
		return fmt.Errorf("%w; run make build first", err)
	}
	return nil
}

func run(ctx context.Context, s settings) error {
	if err := s.validate(); err != nil {
		return err
	}
	if s.screen {
		if err := timeScreen(ctx, s); err != nil {
			return err
		}
	}
	if !s.sweep || s.churn > 0 || s.binary == "" {
		return nil
	}
	return sweep(ctx, os.Stdout, s.binary, s.fault)
}

func timeScreen(ctx context.Context, s settings) (err error) {
	f, err := startFleet(ctx, s)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.stop()) }()
	fmt.Printf("%d sets, %d machines, %d objects; %s/%s, %d cores\n\n", s.sets, len(f.machines), f.objects, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())

	if s.churn > 0 {
		return churn(ctx, os.Stdout, f, machinetui(s.binary), s.churn, s.rate)
	}
	var programs []program
	if s.binary != "" {
		programs = append(programs, machinetui(s.binary))
	}
	if path, err := exec.LookPath("k9s"); err == nil && s.k9s {
		p, err := k9s(path, f.dir)
		if err != nil {
			return err
		}
		programs = append(programs, p)
	}
	return race(ctx, os.Stdout, f, programs, s.runs)
}
