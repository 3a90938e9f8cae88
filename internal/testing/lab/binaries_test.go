package lab

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func offline(string) (string, error) { return "", errors.New("offline") }

func TestBinariesAreFetchedOnceByTheFirstSourceThatWorks(t *testing.T) {
	var fetches atomic.Int32
	fetch := func(cache string) (string, error) {
		fetches.Add(1)
		return cache, errors.Join(os.WriteFile(filepath.Join(cache, "etcd"), nil, 0o600), os.WriteFile(filepath.Join(cache, "kube-apiserver"), nil, 0o600))
	}
	cache := t.TempDir()
	find := func() {
		if dir, err := cachedBinaries(cache, []fetcher{offline, fetch}); err != nil || dir != cache {
			t.Errorf("got %q, %v", dir, err)
		}
	}
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(find)
	}
	callers.Wait()
	if n := fetches.Load(); n != 1 {
		t.Errorf("fetched %d times, want once", n)
	}

	must(t, os.Remove(filepath.Join(cache, "etcd")))
	find()
	if fetches.Load() != 2 {
		t.Error("a damaged cache was not fetched again")
	}
}

func TestFailedFetchNamesTheCauseAndTheWayOut(t *testing.T) {
	_, err := cachedBinaries(t.TempDir(), []fetcher{offline})
	if err == nil || !strings.Contains(err.Error(), "offline") || !strings.Contains(err.Error(), "KUBEBUILDER_ASSETS") {
		t.Errorf("got %v", err)
	}
}
