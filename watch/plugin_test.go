//go:build unix

package watch

import (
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
// "hold" exists, and fails without the file "token".
type plugin struct {
	t   *testing.T
	dir string
}

const pluginScript = `cd "$0"
if [ -t 0 ]; then echo keyboard; else echo none; fi >>runs
while [ -e hold ]; do sleep 0.1; done
[ -e token ] || exit 1
echo '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"'$(cat token)'"}}'`

func usePlugin(t *testing.T, config *rest.Config) plugin {
	p := plugin{t, t.TempDir()}
	p.write("token", config.BearerToken)
	config.BearerToken, config.ExecProvider = "", &clientcmdapi.ExecConfig{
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
		_, _ = terminal.Close(), master.Close()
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
	config, intervals := rest.CopyConfig(sharedLab(t).Config), calm
	intervals.connect = defaultTiming.connect
	p := usePlugin(t, config)
	p.write("hold", "")
	time.AfterFunc(intervals.connect+time.Second, func() { _ = os.Remove(filepath.Join(p.dir, "hold")) })
	start(t, using(config), intervals).awaitState(object.Live, nodes)
}

func TestHangingPluginMakesDataStaleAndDoesNotHoldUpTheEnd(t *testing.T) {
	t.Parallel()
	proxy := sharedLab(t).Proxy(t)
	config := proxy.Config()
	p := usePlugin(t, config)
	c, err := connect(t.Context(), using(config), hasty)
	must(t, err)
	r, stop := record(t, c)
	r.awaitLive()

	p.write("hold", "")
	defer p.remove("hold")
	proxy.Intercept(unauthorized)
	r.awaitStale("credential plugin")
	stop()
}
