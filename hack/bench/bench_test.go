//go:build linux

package main

import (
	"os"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/internal/testing/termtest"
)

func TestLoadedWantsTheWholeCount(t *testing.T) {
	loaded := machinetui("").loaded(&fleet{machines: make([]string, 2003)})
	for screen, want := range map[string]bool{
		"200 sets · 2,003 machines": true,
		"2003 machines":             true,
		"12,003 machines":           false,
		"machines 17/2003":          false,
	} {
		if loaded(screen) != want {
			t.Errorf("%q: want %v", screen, want)
		}
	}
}

func TestMedian(t *testing.T) {
	if odd, even := median([]float64{9, 1, 2}), median([]float64{9, 1, 2, 4}); odd != 2 || even != 3 {
		t.Errorf("got %v and %v, want 2 and 3", odd, even)
	}
}

func TestUsageOfThisProcess(t *testing.T) {
	u, err := usageOf(os.Getpid())
	if err != nil || u.residentMB < 1 || u.peakMB > 4096 {
		t.Errorf("got %+v, %v", u, err)
	}
}

func TestAProgramThatQuitsIsAnErrorWithItsScreen(t *testing.T) {
	err := program{name: "sh", path: "sh"}.drive(&fleet{dir: t.TempDir()}, []string{"-c", "echo no cluster"}, func(term *termtest.Term) error {
		term.Sees("machines")
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "no cluster") {
		t.Errorf("got %v", err)
	}
}
