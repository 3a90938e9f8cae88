// Command lab serves the demo cluster on a real API server, with the stand-in controllers, so that
// kubectl and machinetui can be used side by side. It prints a kubeconfig's path and runs until
// it is interrupted.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/lab"
)

const launchUsage = "`how` new machines launch: a duration such as 90s, " +
	sim.LaunchOverQuota + ", " + sim.LaunchNoCapacity + " or " + sim.LaunchNoNode + ";\n" +
	"the annotation " + sim.LaunchAnnotation + " says the same for one set or deployment"

type options struct {
	hub, controllers  bool
	launch, reference string
}

func main() {
	log.SetFlags(0)
	var o options
	flag.BoolVar(&o.hub, "hub", false, "serve the management cluster of --demo=hub")
	flag.BoolVar(&o.controllers, "controllers", true, "run the stand-in controllers")
	flag.Func("launch", launchUsage, func(value string) error {
		o.launch = value
		return sim.CheckLaunch(value)
	})
	flag.StringVar(&o.reference, "reference", "", "enforce the admission policies in this `folder`'s admission-policies")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := serve(ctx, o); err != nil && !errors.Is(err, context.Canceled) {
		log.Fatal("lab: ", err)
	}
}

func serve(ctx context.Context, o options) (err error) {
	log.Print("Starting kube-apiserver and etcd; the first run fetches them.")
	l, err := lab.Start(lab.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Stop()) }()
	cluster := sim.Demo
	if o.hub {
		cluster = sim.Hub
	}
	objects := cluster(time.Now())
	if err := l.InstallKindsOf(ctx, objects); err != nil {
		return err
	}
	if err := l.Load(ctx, objects); err != nil {
		return err
	}
	if o.reference != "" {
		if err := l.InstallPolicies(ctx, o.reference); err != nil {
			return err
		}
	}

	dir, err := os.MkdirTemp("", "machinetui-kubeconfig-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	kubeconfig := filepath.Join(dir, "kubeconfig")
	if err := lab.WriteKubeconfig(kubeconfig, l.Config); err != nil {
		return err
	}
	log.Printf("Serving on %s until Ctrl+C. In another terminal:", l.Config.Host)
	fmt.Printf("export KUBECONFIG=%s\n", kubeconfig)

	if o.controllers {
		return sim.Run(ctx, l.ControllerConfig(), sim.Options{Step: time.Second, Launch: o.launch})
	}
	<-ctx.Done()
	return nil
}
