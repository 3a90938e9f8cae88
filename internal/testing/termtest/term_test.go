//go:build unix

package termtest

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var buildSample = sync.OnceValues(func() (string, error) { return build("internal/testing/termtest/testdata/sample") })

func sample(t *testing.T) *Term {
	t.Helper()
	path, err := buildSample()
	if err != nil {
		t.Fatal(err)
	}
	return Start(t, Options{Path: path, Width: 80, Height: 24}).Sees("size 80x24")
}

func shell(t *testing.T, script string, options Options) *Term {
	t.Helper()
	options.Path = "sh"
	options.Args = []string{"-c", script}
	return Start(t, options)
}

type failureCatcher struct {
	TB
	message string
}

func (f *failureCatcher) Fatalf(format string, args ...any) {
	f.message = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

// fails checks that step fails the test with a message that holds want.
func fails(t *testing.T, term *Term, want string, step func()) {
	t.Helper()
	catcher := &failureCatcher{TB: t}
	timeout := term.timeout
	term.tb = catcher
	term.timeout = 200 * time.Millisecond
	var running sync.WaitGroup
	running.Go(step)
	running.Wait()
	term.tb = t
	term.timeout = timeout
	if !strings.Contains(catcher.message, want) {
		t.Errorf("failed with %q, want %q", catcher.message, want)
	}
}

func TestKeysArriveAsSent(t *testing.T) {
	sample(t).Press("esc", "x", "x", "up", "ctrl+r", "alt+x", "é").Type("xyz").Paste("q").
		Sees("keys esc,x,x,up,ctrl+r,alt+x,é,xyz,[q].")
}

func TestSelectGoesByTheNameCell(t *testing.T) {
	term := sample(t)
	term.Select("gamma").SeesRow("❯", "gamma", "first").Lacks("alpha")
	term.Select("alpha").SeesRow("❯", "alpha")
	term.Press("j", "j", "j", "j", "j").SeesRow("❯", "second")
	fails(t, term, "never saw", func() { term.Select("delta") })
}

func TestAssertionsFailWithTheScreen(t *testing.T) {
	term := sample(t)
	fails(t, term, "size 80x24", func() { term.Sees("delta") })
	fails(t, term, "never saw a line", func() { term.SeesRow("alpha", "Running") })
	fails(t, term, `without "alpha"`, func() { term.Lacks("alpha") })
	fails(t, term, "no key named", func() { term.Press("hello") })
	fails(t, term, "did not exit", func() { term.Wait() })
}

func TestQuittingRestoresTheTerminal(t *testing.T) {
	term := sample(t).Resize(100, 30).Sees("size 100x30")
	if code := term.Press("q").Wait(); code != 0 {
		t.Errorf("exit code %d", code)
	}
	term.Restored().Lacks("alpha")
	if !strings.Contains(term.Raw(), "alpha") {
		t.Error("Raw lost the earlier output")
	}
}

func TestKillingDoesNot(t *testing.T) {
	term := sample(t)
	if code := term.Signal(syscall.SIGKILL).Wait(); code != 137 {
		t.Errorf("exit code %d", code)
	}
	fails(t, term, "alternate screen, bracketed paste, hidden cursor, mouse reporting, raw mode", func() { term.Restored() })
}

func TestEnvironmentIsClean(t *testing.T) {
	t.Setenv("KUBECONFIG", "production")
	term := shell(t, `echo "[$KUBECONFIG] $EXTRA $HOME"; exit 3`, Options{Env: []string{"EXTRA=given"}, Width: 400})
	if code := term.Wait(); code != 3 {
		t.Errorf("exit code %d", code)
	}
	term.Sees("[] given " + term.Home())
}

func TestOnlyASilentTerminalIgnoresQueries(t *testing.T) {
	const script = `stty raw -echo; printf '\033[6nasked '; printf 'got '; dd bs=1 count=1 2>/dev/null | tr '\033' E`
	shell(t, script, Options{}).Sees("got E")
	shell(t, script, Options{Silent: true}).Sees("asked").Press("k").Sees("got k")
}
