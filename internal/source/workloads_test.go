package source

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/machinetui/machinetui/internal/testing/lab"
)

func TestThePodsOfManyNodesCostOneRoundTripAndNoScanOfEtcd(t *testing.T) {
	proxy := lab.Shared(t).Proxy(t)
	for count, resourceVersion := range map[int]string{uncachedNodes: "", 50: "0"} {
		var nodes []string
		for i := range count {
			nodes = append(nodes, fmt.Sprint("node-", i))
		}
		// No list of pods is answered until all have been asked for.
		var asked atomic.Int64
		allAsked := make(chan struct{})
		proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path != "/api/v1/pods" {
				return false
			}
			if got := r.URL.Query().Get("resourceVersion"); got != resourceVersion {
				t.Errorf("%d Nodes: resourceVersion is %q, want %q", count, got, resourceVersion)
			}
			if asked.Add(1) == int64(count) {
				close(allAsked)
			}
			select {
			case <-allAsked:
				return false
			case <-time.After(workloadTimeout / 2):
				http.Error(w, "the other Nodes were not asked about", http.StatusBadRequest)
				return true
			}
		})
		client, err := unthrottledClient(proxy.Config())
		must(t, err)
		workloads := (&workloadRead{client: client}).run(t.Context(), nodes, nil)
		for _, node := range nodes {
			if unknown := workloads[node].Unknown; unknown != "" {
				t.Fatalf("%d Nodes: %s", count, unknown)
			}
		}
	}
}
