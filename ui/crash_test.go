//go:build unix

package ui

import (
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/testing/termtest"
	"github.com/machinetui/machinetui/themes"
	"github.com/machinetui/machinetui/watch"
)

// TestAPanicLeavesTheTerminalUsable runs itself again on a terminal, as a dashboard that is booby-trapped.
func TestAPanicLeavesTheTerminalUsable(t *testing.T) {
	if os.Getenv("TRAPPED") != "" {
		runTrapped(t)
		return
	}
	t.Parallel()
	for where, spring := range map[string]func(*termtest.Term){
		"a watcher": func(term *termtest.Term) { term.Signal(syscall.SIGUSR1) },
		"Update":    func(term *termtest.Term) { term.Press("x") },
	} {
		options := termtest.Options{Path: os.Args[0], Args: []string{"-test.run", t.Name()}, Env: []string{"TRAPPED=1"}}
		term := termtest.Start(t, options).Sees("30 machines")
		spring(term)
		if term.Wait() != 0 || !strings.Contains(term.Raw(), "trap in "+where) || !strings.Contains(term.Raw(), "Run failed: true") {
			t.Errorf("after a panic in %s:\n%s", where, term.Screen())
		}
		term.Restored()
	}
}

func runTrapped(t *testing.T) {
	signalled, _ := signal.NotifyContext(t.Context(), syscall.SIGUSR1)
	config := sim.NewServer(demo()).Config()
	server := config.Transport
	config.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
		if signalled.Err() != nil {
			panic("trap in a watcher")
		}
		return server.RoundTrip(r)
	})
	cluster := source.Cluster{Options: watch.Options{Load: func() (*rest.Config, error) { return config, nil }}}
	src, err := source.Connect(t.Context(), cluster, source.Options{})
	if err != nil {
		t.Fatal(err)
	}
	all, _ := themes.Load(t.TempDir())
	err = Run(t.Context(), Options{
		Source: src, Input: os.Stdin, Output: os.Stdout, Themes: all, Theme: themes.Auto,
		Contexts: func() []string { panic("trap in Update") },
		Connect:  func(string) (*source.Source, error) { return src, nil },
	})
	fmt.Println("Run failed:", err != nil, err)
}
