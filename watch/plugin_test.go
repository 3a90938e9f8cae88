//go:build unix

package watch

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/machinetui/machinetui/internal/object"
)

// plugin is a credential plugin that notes whether each run has the keyboard, waits while the file
// "hold" exists, and fails without the file "token". The run that takes the file "hang" waits until the test ends.
type plugin struct {
	t   *testing.T
	dir string
}

const pluginScript = `cd "$0" 2>/dev/null || exit 1
if [ -t 0 ]; then echo keyboard; else echo none; fi >>runs
while [ -e hold ]; do sleep 0.1; done
if mv hang hanging 2>/dev/null; then while [ -e hanging ]; do sleep 0.1; done; fi
[ -e token ] || exit 1
echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"'$(cat token)'"}}'`

func usePlugin(t *testing.T, config *rest.Config) plugin {
	p := plugin{t, t.TempDir()}
	p.write("token", config.BearerToken)
	config.BearerToken = ""
	config.ExecProvider = &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.IfAvailableExecInteractiveMode,
		Command: "sh", Args: []string{"-c", pluginScript, p.dir},
	}
	return p
}

func (p plugin) write(name, content string) {
	must(p.t, os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o600))
}

func (p plugin) remove(name string) { must(p.t, os.Remove(filepath.Join(p.dir, name))) }

func (p plugin) runs() []string {
	data, _ := os.ReadFile(filepath.Join(p.dir, "runs"))
	return strings.Fields(string(data))
}

func unauthorized(w http.ResponseWriter, _ *http.Request) bool {
	return answer(w, apierrors.NewUnauthorized("expired"))
}

// This test is not parallel, as it replaces os.Stdin.
func TestPluginHasTheKeyboardOnlyInConnect(t *testing.T) {
	proxy := sharedLab(t).Proxy(t)
	master, terminal, err := pty.Open()
	must(t, err)
	stdin := os.Stdin
	os.Stdin = terminal
	t.Cleanup(func() {
		os.Stdin = stdin
		_ = terminal.Close()
		_ = master.Close()
	})
	config := proxy.Config()
	p := usePlugin(t, config)
	r := start(t, using(config), calm)
	r.awaitLive()
	if runs := p.runs(); !slices.Equal(runs, []string{"keyboard"}) {
		t.Fatalf("the plugin ran as %v, want once with the keyboard", runs)
	}

	p.remove("token")
	proxy.Intercept(unauthorized)
	r.awaitStale("the credential plugin failed")
	p.write("token", proxy.Config().BearerToken)
	proxy.Intercept(nil)
	r.awaitLive()
	if runs := p.runs(); slices.Contains(runs[1:], "keyboard") {
		t.Errorf("the plugin ran as %v", runs)
	}
}

func TestPluginsTimeDoesNotCountInConnect(t *testing.T) {
	t.Parallel()
	config := rest.CopyConfig(sharedLab(t).Config)
	intervals := calm
	intervals.dial = 2 * time.Second
	intervals.firstAnswer = 2 * time.Second
	intervals.plugin = time.Second
	p := usePlugin(t, config)
	p.write("hold", "")
	time.AfterFunc(intervals.dial+200*time.Millisecond, func() { _ = os.Remove(filepath.Join(p.dir, "hold")) })
	start(t, using(config), intervals).awaitState(object.Live, nodes)
}

func TestHangingPluginMakesDataStaleAndDoesNotHoldUpTheEnd(t *testing.T) {
	t.Parallel()
	proxy := sharedLab(t).Proxy(t)
	config := proxy.Config()
	p := usePlugin(t, config)
	intervals := calm
	intervals.plugin = time.Second
	c, err := connect(t.Context(), using(config), intervals)
	must(t, err)
	r, stop := record(t, c)
	r.awaitLive()

	p.write("hold", "")
	defer p.remove("hold")
	proxy.Intercept(unauthorized)
	r.awaitStale("credential plugin")
	stop()
}

func TestHangingPluginDoesNotHoldUpRecovery(t *testing.T) {
	t.Parallel()
	proxy := sharedLab(t).Proxy(t)
	config := proxy.Config()
	p := usePlugin(t, config)
	intervals := calm
	intervals.plugin = time.Second
	r := start(t, using(config), intervals)
	r.awaitLive()

	// Each distinct configuration of the plugin has a lock of its own, so hang more than one.
	p.write("hang", "")
	proxy.Intercept(unauthorized)
	r.awaitStale("")
	p.write("hang", "")
	r.await("a second plugin to hang", func() bool { return !p.has("hang") })
	proxy.Intercept(nil)
	r.awaitLive()
	if !p.has("hanging") {
		t.Error("no plugin was left hanging")
	}
}

func TestConnectCanBeInterruptedWhileThePluginHangs(t *testing.T) {
	t.Parallel()
	config := rest.CopyConfig(sharedLab(t).Config)
	p := usePlugin(t, config)
	p.write("hang", "")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failure := make(chan error)
	go func() {
		_, err := connect(ctx, using(config), calm)
		failure <- err
	}()
	newRecorder(t).await("the plugin to hang", func() bool { return p.has("hanging") })
	cancel()
	if err := <-failure; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func (p plugin) has(name string) bool {
	_, err := os.Stat(filepath.Join(p.dir, name))
	return err == nil
}
