//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/machinetui/machinetui/internal/testing/fixture"
)

// serveOnRealTimers is serveRecording for a test that waits out the binary's own intervals.
// Package watch has each of these tests on short ones.
func serveOnRealTimers(t *testing.T) *cluster {
	t.Helper()
	if !fixture.Long() {
		t.Skip("set MACHINETUI_LONG=1 to run this test")
	}
	t.Parallel()
	return serveRecording(t, "healthy-mixed")
}

func isForMAPIMachines(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, "/apis/machine.openshift.io/") && strings.HasSuffix(r.URL.Path, "/machines")
}

func TestADeadWatchAndAWithdrawnPermissionAreShown(t *testing.T) {
	c := serveOnRealTimers(t)
	var dead, withdrawn atomic.Bool
	c.proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case !isForMAPIMachines(r):
			return false
		case withdrawn.Load():
			http.Error(w, "forbidden", http.StatusForbidden)
			return true
		case dead.Load() && r.URL.Query().Has("watch"):
			w.(http.Flusher).Flush()
			<-r.Context().Done()
			return true
		default:
			return false
		}
	})
	term := c.dashboard()
	dead.Store(true)
	term.SeesRow("stale", "do not arrive")
	dead.Store(false)
	term.Lacks("stale")
	withdrawn.Store(true)
	term.SeesRow("forbidden", "machines")
}

func TestASlowServerIsUsable(t *testing.T) {
	c := serveOnRealTimers(t)
	c.proxy.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		select {
		case <-time.After(4 * time.Second):
		case <-r.Context().Done():
		}
		return false
	})
	c.run(0, "check").says("no problems")
	c.run(2, "check", "--request-timeout=1s").says("does not answer", "--request-timeout")
}

func TestAHangingPluginIsLeftBehind(t *testing.T) {
	c := serveOnRealTimers(t)
	// The plugin's credential has always just expired. The run that takes the file "hang" waits until the test ends.
	plugin := filepath.Join(c.home, "plugin")
	must(t, os.WriteFile(plugin, fmt.Appendf(nil, `#!/bin/sh
cd "$(dirname "$0")" || exit 1
if mv hang hanging 2>/dev/null; then while [ -e hanging ]; do sleep 0.2; done; fi
echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"%s","expirationTimestamp":"2001-01-01T00:00:00Z"}}'
`, c.token), 0o700))
	kubeconfig := filepath.Join(c.home, "kubeconfig")
	config, err := clientcmd.LoadFromFile(kubeconfig)
	must(t, err)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &api.AuthInfo{
		Exec: &api.ExecConfig{Command: plugin, APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: api.NeverExecInteractiveMode},
	}
	must(t, clientcmd.WriteToFile(*config, kubeconfig))

	log := filepath.Join(c.home, "log")
	term := c.dashboard("--log-file", log)
	must(t, os.WriteFile(filepath.Join(c.home, "hang"), nil, 0o600))
	c.await("a new login", func() bool {
		logged, _ := os.ReadFile(log)
		return strings.Contains(string(logged), "credential plugin does not answer") && strings.Contains(string(logged), "The server is back")
	})
	if code := term.Lacks("stale").Press("q").Wait(); code != 0 {
		t.Errorf("exit %d", code)
	}
}
