package cli

import (
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/klog/v2"
)

// openLog sends klog and the standard loggers, which would write over the screen, to --log-file
// or nowhere. The file stays open until the process ends.
func (a *app) openLog() error {
	a.log = io.Discard
	if a.logFile != "" {
		file, err := os.OpenFile(a.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return fmt.Errorf("--log-file: %w", err)
		}
		a.log = file
	}
	log.SetOutput(a.log)
	redirectKlog()
	return nil
}

// redirectKlog makes klog write wherever the standard logger does. Unlike that one, klog cannot be
// redirected safely once a watcher has started.
var redirectKlog = sync.OnceFunc(func() { klog.SetSlogLogger(slog.Default()) })

// divertStderr replaces os.Stderr with a pipe, which credential plugins capture for good when a
// client is built. What they write reaches the terminal until quiet is called, and the log after.
func (a *app) divertStderr() (quiet, restore func(), err error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	var quieted atomic.Bool
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
			if quieted.Load() {
				return a.log.Write(p)
			}
			return a.stderr.Write(p)
		}), reader)
	}()
	original := os.Stderr
	os.Stderr = writer
	quiet = func() { quieted.Store(true) }
	restore = func() {
		os.Stderr = original
		_ = writer.Close()
		select {
		case <-drained:
		case <-time.After(50 * time.Millisecond): // A plugin that is still running holds the pipe open.
		}
	}
	return quiet, restore, nil
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
