//go:build unix

package cli

import (
	"context"
	"errors"
	"os"
	"syscall"
	"testing"
)

func TestInterruptAbandonsACommandThatIgnoresIt(t *testing.T) {
	err := (&app{}).untilInterrupted(func(context.Context) error {
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
		<-t.Context().Done()
		return nil
	})
	if !errors.Is(err, errInterrupted) {
		t.Errorf("got %v, want an interruption", err)
	}
}
