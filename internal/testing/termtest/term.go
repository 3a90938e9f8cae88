//go:build unix

// Package termtest runs a program on a real pseudo-terminal and reads its screen through an
// emulator, so that a test can be written as a runbook. The product must not import it.
//
//	term := termtest.Start(t, termtest.Options{Args: []string{"--demo"}})
//	term.Sees("machines").Select("worker-2b").Press("s").Sees("Scale")
//
// Assertions wait for the screen to agree, and fail the test with the screen if it never does.
package termtest

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// TB is the part of testing.TB that a Term needs.
type TB interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
	TempDir() string
}

// Options describe the program and its terminal.
type Options struct {
	// Path is the program to run: Binary unless set.
	Path string
	Args []string
	// Env holds NAME=value pairs that add to or override the clean environment.
	Env []string
	// Width and Height are 160 and 48 unless set.
	Width, Height int
	// Silent makes a terminal that answers no queries.
	Silent bool
	// Timeouts bounds each wait. It is a minute unless set, since a loaded machine is slow.
	Timeouts time.Duration
}

// Term is a program running in a terminal. Call its methods from the test's goroutine.
type Term struct {
	tb            TB
	timeout       time.Duration
	home          string
	cmd           *exec.Cmd
	master, slave *os.File
	lastInput     time.Time
	// changed holds a token when there has been output since it was last emptied.
	changed chan struct{}
	// exited is closed once the program has ended and all its output is on the screen.
	exited chan struct{}

	mu       sync.Mutex
	emulator *vt.Emulator
	modes    map[ansi.Mode]bool
	raw      bytes.Buffer
}

// Start runs the program with an empty home of its own and nothing of the caller's environment
// but PATH. It is killed, if need be, when the test ends.
func Start(tb TB, options Options) *Term {
	tb.Helper()
	if options.Path == "" {
		options.Path = Binary(tb)
	}
	width := cmp.Or(options.Width, 160)
	height := cmp.Or(options.Height, 48)
	t := &Term{
		tb:       tb,
		timeout:  cmp.Or(options.Timeouts, time.Minute),
		home:     tb.TempDir(),
		changed:  make(chan struct{}, 1),
		exited:   make(chan struct{}),
		emulator: vt.NewEmulator(width, height),
		modes:    map[ansi.Mode]bool{},
	}
	t.emulator.SetCallbacks(vt.Callbacks{
		EnableMode:  func(mode ansi.Mode) { t.modes[mode] = true },
		DisableMode: func(mode ansi.Mode) { t.modes[mode] = false },
	})

	var err error
	t.master, t.slave, err = pty.Open()
	if err != nil {
		tb.Fatalf("opening a pseudo-terminal: %v", err)
	}
	tb.Cleanup(func() {
		_ = t.slave.Close()
		_ = t.master.Close()
	})
	t.Resize(width, height)

	t.cmd = exec.Command(options.Path, options.Args...)
	t.cmd.Env = append(cleanEnvironment(t.home), options.Env...)
	t.cmd.Stdin = t.slave
	t.cmd.Stdout = t.slave
	t.cmd.Stderr = t.slave
	t.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := t.cmd.Start(); err != nil {
		tb.Fatalf("starting %s: %v", options.Path, err)
	}
	go t.run(options.Silent)
	tb.Cleanup(func() {
		_ = t.cmd.Process.Kill()
		<-t.exited
	})
	return t
}

// RaceOptions makes a program built with -race end at its first data race, so that the test cannot miss it.
const RaceOptions = "GORACE=halt_on_error=1 atexit_sleep_ms=0"

func cleanEnvironment(home string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"TERM=xterm-256color",
		"LANG=C.UTF-8",
		RaceOptions,
		"HOME=" + home,
		"XDG_CONFIG_HOME=" + filepath.Join(home, ".config"),
		"XDG_CACHE_HOME=" + filepath.Join(home, ".cache"),
		"XDG_DATA_HOME=" + filepath.Join(home, ".local", "share"),
		"XDG_STATE_HOME=" + filepath.Join(home, ".local", "state"),
	}
}

// run joins the program to the emulator until the program ends.
func (t *Term) run(silent bool) {
	defer close(t.exited)
	var copies sync.WaitGroup
	defer copies.Wait()

	copies.Go(func() {
		if !silent {
			_, _ = io.Copy(t.master, t.emulator)
		}
		// An unread reply would block the emulator.
		_, _ = io.Copy(io.Discard, t.emulator)
	})
	copies.Go(func() {
		for buffer := make([]byte, 64<<10); ; {
			n, err := t.master.Read(buffer)
			t.show(buffer[:n])
			if err != nil {
				break
			}
		}
		// Emulator.Close would race with the Read above; closing its pipe does not.
		_ = t.emulator.InputPipe().(io.Closer).Close()
	})

	_ = t.cmd.Wait()
	// The output ends when nobody holds the terminal: neither the program's children nor we.
	_ = syscall.Kill(-t.cmd.Process.Pid, syscall.SIGKILL)
	_ = t.slave.Close()
}

func (t *Term) show(output []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.raw.Write(output)
	_, _ = t.emulator.Write(output)
	select {
	case t.changed <- struct{}{}:
	default:
	}
}

// Home is the program's HOME. The XDG folders are in their usual places below it.
func (t *Term) Home() string { return t.home }

// Pid is the program's process ID.
func (t *Term) Pid() int { return t.cmd.Process.Pid }

// Resize changes the size of the window.
func (t *Term) Resize(width, height int) *Term {
	t.tb.Helper()
	t.mu.Lock()
	t.emulator.Resize(width, height)
	t.mu.Unlock()
	if err := pty.Setsize(t.master, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		t.fail("resizing: %v", err)
	}
	return t
}

// Signal sends the program a signal.
func (t *Term) Signal(signal os.Signal) *Term {
	t.tb.Helper()
	if err := t.cmd.Process.Signal(signal); err != nil {
		t.fail("sending %v: %v", signal, err)
	}
	return t
}

// Wait returns the program's exit code, or as a shell does, 128 plus the signal that killed it.
func (t *Term) Wait() int {
	t.tb.Helper()
	select {
	case <-t.exited:
	case <-time.After(t.timeout):
		t.fail("the program did not exit")
	}
	if status := t.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return t.cmd.ProcessState.ExitCode()
}

func (t *Term) hasExited() bool {
	select {
	case <-t.exited:
		return true
	default:
		return false
	}
}

func (t *Term) fail(format string, args ...any) {
	t.tb.Helper()
	state := "running"
	if t.hasExited() {
		state = t.cmd.ProcessState.String()
	}
	t.tb.Fatalf(format+"\n--- screen (%s) ---\n%s", append(args, state, t.Screen())...)
}
