package lab

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

// The two sources do not publish the same patch releases.
const (
	kubernetesMinor = "1.34"
	condaAPIServer  = "kubernetes-server=" + kubernetesMinor + ".3"
	condaEtcd       = "etcd=3.4.16"
	envtestRelease  = kubernetesMinor + ".1"
	setupEnvtest    = "sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.24.1"
)

// These are read at start-up because tests change HOME and the working directory.
var (
	startEnv                   = os.Environ()
	startDir, _                = os.Getwd()
	userCache, errNoUsersCache = os.UserCacheDir()
)

// binariesDir is the folder that holds kube-apiserver and etcd.
var binariesDir = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		if err := checkBinaries(dir); err != nil {
			return "", fmt.Errorf("KUBEBUILDER_ASSETS: %w; correct it, or unset it to have the servers fetched", err)
		}
		return filepath.Abs(dir)
	}
	if errNoUsersCache != nil {
		return "", errNoUsersCache
	}
	fetchers := []fetcher{fetchWithSetupEnvtest}
	if _, err := exec.LookPath("micromamba"); err == nil {
		fetchers = []fetcher{fetchFromCondaForge, fetchWithSetupEnvtest}
	}
	return cachedBinaries(filepath.Join(userCache, "machinetui", "kubernetes-"+kubernetesMinor), fetchers)
})

// A fetcher installs both servers somewhere below cache and returns their folder.
type fetcher func(cache string) (string, error)

// cachedBinaries returns what an earlier call left in cache, or else what the first fetcher that
// works puts there. Processes that call it together fetch once.
func cachedBinaries(cache string, fetchers []fetcher) (string, error) {
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(cache, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Unlock() }()

	// The marker is written last, so that an interrupted download is never taken for a whole one.
	marker := filepath.Join(cache, "installed")
	if dir, err := os.ReadFile(marker); err == nil && checkBinaries(string(dir)) == nil {
		return string(dir), nil
	}
	var failures error
	for _, fetch := range fetchers {
		dir, err := fetch(cache)
		if err == nil {
			err = checkBinaries(dir)
		}
		if err == nil {
			return dir, os.WriteFile(marker, []byte(dir), 0o644)
		}
		failures = errors.Join(failures, err)
	}
	return "", fmt.Errorf("cannot fetch kube-apiserver and etcd; set KUBEBUILDER_ASSETS to a folder that holds both: %w", failures)
}

func checkBinaries(dir string) error {
	for _, name := range []string{"kube-apiserver", "etcd"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return fmt.Errorf("no %s in %s", name, dir)
		}
	}
	return nil
}

func fetchFromCondaForge(cache string) (string, error) {
	prefix := filepath.Join(cache, "conda")
	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	_, err := run("micromamba", "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", condaAPIServer, condaEtcd)
	return filepath.Join(prefix, "bin"), err
}

func fetchWithSetupEnvtest(cache string) (string, error) {
	return run("go", "run", setupEnvtest, "use", envtestRelease, "--bin-dir", filepath.Join(cache, "envtest"), "--print", "path")
}

// run returns a command's output, or an error that holds what it printed.
func run(name string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Dir = startDir
	cmd.Env = startEnv
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, &stdout, &stderr)
	}
	return strings.TrimSpace(stdout.String()), nil
}
