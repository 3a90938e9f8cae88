//go:build unix

package termtest

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

// These are read at start-up because tests change HOME and the working directory.
var (
	startEnv    = os.Environ()
	startDir, _ = os.Getwd()
)

var buildProduct = sync.OnceValues(func() (string, error) { return build("cmd/machinetui") })

// Binary builds cmd/machinetui, once in a process, and returns its path. It has the race detector if the test does.
func Binary(tb TB) string {
	tb.Helper()
	path, err := buildProduct()
	if err != nil {
		tb.Fatalf("%v", err)
	}
	return path
}

// build compiles a command of this module into bin/test. The place is fixed, so that nothing is
// left to clean up and an unchanged command is not linked again.
func build(command string) (string, error) {
	root, err := goTool(startDir, "list", "-m", "-f", "{{.Dir}}")
	if err != nil {
		return "", err
	}
	if err := dependOnSources(root); err != nil {
		return "", err
	}
	var buildFlags []string
	folder := "test"
	if raceEnabled() {
		buildFlags = []string{"-race"}
		folder = "test-race"
	}
	path := filepath.Join(root, "bin", folder, filepath.Base(command))
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Unlock() }()
	_, err = goTool(root, slices.Concat([]string{"build", "-o", path}, buildFlags, []string{"./" + command})...)
	return path, err
}

// raceEnabled reports whether the test binary was built with -race.
func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// dependOnSources reads the module's folders. That tells go test, which sees nothing of what a
// child process compiles, not to reuse a cached result after a source has changed.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || path == root {
			return err
		}
		if entry.Name() == "bin" || strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return nil
	})
}

func goTool(dir string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = startEnv
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
