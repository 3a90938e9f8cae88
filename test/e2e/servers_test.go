//go:build unix

package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/machinetui/machinetui/internal/testing/lab"
)

// maxServers weighs the seconds of CPU that a server takes to start against the time that tests spend waiting.
const maxServers = 4

// server is an API server that one test at a time may use.
type server struct {
	*lab.Lab
	// tokens holds a user for each combination of role files.
	tokens map[string]string
}

var (
	idleServers = make(chan *server, maxServers)
	// leases holds one token for each test that has a server.
	leases = make(chan struct{}, maxServers)
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so the number of cores is the wrong default. -parallel still overrides this.
	if err := flag.Set("test.parallel", strconv.Itoa(maxServers+1)); err != nil {
		panic(err)
	}
	m.Run()
	close(idleServers)
	for s := range idleServers {
		if err := s.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	}
}

// leaseServer gives the test a server until it ends, starting one if none is idle. A test takes one at most.
func leaseServer(t *testing.T) *server {
	t.Helper()
	leases <- struct{}{}
	t.Cleanup(func() { <-leases })
	var s *server
	select {
	case s = <-idleServers:
	default:
		var err error
		s, err = startServer()
		must(t, err)
	}
	t.Cleanup(func() { idleServers <- s })
	return s
}

func startServer() (*server, error) {
	l, err := lab.Start(lab.Options{})
	if err != nil {
		return nil, err
	}
	if reference := os.Getenv("MACHINETUI_REFERENCE"); reference != "" {
		if err := l.InstallPolicies(context.Background(), reference); err != nil {
			return nil, errors.Join(err, l.Stop())
		}
	}
	return &server{Lab: l, tokens: map[string]string{}}, nil
}

// tokenFor returns the token of a user who holds only the roles in these files of docs/rbac.
func (s *server) tokenFor(t *testing.T, files ...string) string {
	t.Helper()
	key := strings.Join(files, ",")
	if s.tokens[key] == "" {
		var roles []*unstructured.Unstructured
		for _, file := range files {
			roles = append(roles, readRoles(t, file)...)
		}
		user, err := s.User(t.Context(), "operator", roles...)
		must(t, err)
		s.tokens[key] = user.BearerToken
	}
	return s.tokens[key]
}

func readRoles(t *testing.T, file string) []*unstructured.Unstructured {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", "docs", "rbac", file))
	must(t, err)
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(string(data)))
	var roles []*unstructured.Unstructured
	for {
		role := &unstructured.Unstructured{}
		err := decoder.Decode(role)
		if errors.Is(err, io.EOF) {
			return roles
		}
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		roles = append(roles, role)
	}
}
