//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/termtest"
)

// program is a dashboard to be timed.
type program struct {
	name, path string
	env        []string
	// machinesView and setsView are the arguments that bring each on screen.
	machinesView, setsView []string
	// afterCount is what follows the number of machines once all have loaded.
	afterCount string
}

func machinetui(path string) program {
	return program{name: "machinetui", path: path, afterCount: " machines"}
}

// k9s shows one kind at a time, so it is timed on whichever view a figure needs.
func k9s(path, dir string) (program, error) {
	view := func(resource string) []string {
		return []string{"--splashless", "-n", object.MAPINamespace, "-c", object.MAPIGroup + "/v1beta1/" + resource}
	}
	p := program{
		name: "k9s", path: path, env: []string{"K9S_CONFIG_DIR=" + dir},
		machinesView: view("machines"), setsView: view("machinesets"), afterCount: "]",
	}
	// Otherwise k9s asks a public host for its latest version.
	return p, os.WriteFile(filepath.Join(dir, "config.yaml"), []byte("k9s:\n  skipLatestRevCheck: true\n"), 0o600)
}

// loaded matches the program's screen once it holds the whole fleet.
func (p program) loaded(f *fleet) func(screen string) bool {
	return regexp.MustCompile(number(len(f.machines)) + regexp.QuoteMeta(p.afterCount)).MatchString
}

// number is a pattern for n, with or without thousands separators.
func number(n int) string {
	if n < 1000 {
		return `\b` + strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,?%03d", number(n/1000), n%1000)
}

// drive runs the program for the length of use. What would fail a test is returned as an error.
func (p program) drive(f *fleet, args []string, use func(*termtest.Term) error) (err error) {
	s := &script{dir: f.dir}
	defer func() {
		for _, cleanup := range slices.Backward(s.cleanups) {
			cleanup()
		}
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = fmt.Errorf("%s: %s", p.name, cause)
		default:
			panic(cause)
		}
	}()
	return use(termtest.Start(s, termtest.Options{
		Path: p.path, Args: args, Env: append([]string{"KUBECONFIG=" + f.kubeconfig()}, p.env...),
		Width: 200, Height: 50, Timeouts: 3 * time.Minute,
	}))
}

// script stands in for a test.
type script struct {
	dir      string
	cleanups []func()
}

type failure string

func (s *script) Helper()                           {}
func (s *script) Cleanup(cleanup func())            { s.cleanups = append(s.cleanups, cleanup) }
func (s *script) Fatalf(format string, args ...any) { panic(failure(fmt.Sprintf(format, args...))) }

func (s *script) TempDir() string {
	dir, err := os.MkdirTemp(s.dir, "home-")
	if err != nil {
		s.Fatalf("%v", err)
	}
	return dir
}
