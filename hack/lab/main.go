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

func main() {
	log.SetFlags(0)
	controllers := flag.Bool("controllers", true, "run the stand-in controllers")
	reference := flag.String("reference", "", "enforce the admission policies in this `folder`'s admission-policies")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := serve(ctx, *controllers, *reference); err != nil && !errors.Is(err, context.Canceled) {
		log.Fatal("lab: ", err)
	}
}

func serve(ctx context.Context, controllers bool, reference string) (err error) {
	log.Print("Starting kube-apiserver and etcd; the first run fetches them.")
	l, err := lab.Start(lab.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Stop()) }()
	if err := l.Load(ctx, sim.Demo(time.Now())); err != nil {
		return err
	}
	if reference != "" {
		if err := l.InstallPolicies(ctx, reference); err != nil {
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

	if controllers {
		return sim.Run(ctx, l.ControllerConfig(), sim.Options{Step: time.Second})
	}
	<-ctx.Done()
	return nil
}
