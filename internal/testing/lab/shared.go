package lab

import (
	"fmt"
	"os"
	"sync"
	"testing"
)

// sharedLab is the lab of Shared. A test holds mu for as long as it uses the lab.
var sharedLab struct {
	mu  sync.Mutex
	lab *Lab
}

// Shared returns an empty lab with the default options, started on first use and kept for the
// package's other tests. The test has it to itself until it ends, so tests that call Shared may be
// parallel, but a subtest must not call it while its parent holds it. The package's TestMain must call Main.
func Shared(tb testing.TB) *Lab {
	tb.Helper()
	sharedLab.mu.Lock()
	tb.Cleanup(sharedLab.mu.Unlock)
	var err error
	if sharedLab.lab == nil {
		sharedLab.lab, err = Start(Options{})
	} else {
		err = sharedLab.lab.Reset(tb.Context())
	}
	if err != nil {
		tb.Fatal(err)
	}
	return sharedLab.lab
}

// Main runs a package's tests, stops the lab of Shared if one was started, and returns the exit code.
func Main(m *testing.M) int {
	code := m.Run()
	if sharedLab.lab == nil {
		return code
	}
	if err := sharedLab.lab.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, "stopping the lab:", err)
		return 1
	}
	return code
}
