package source

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/testing/lab"
)

func TestOnlyAPreviewOfManyNodesTakesPodsFromTheCacheAndAllAtOnce(t *testing.T) {
	proxy := lab.Shared(t).Proxy(t)
	read, preview, err := liveWorkloads(proxy.Config(), fleet.NewStore(fleet.Options{}).Snapshot)
	must(t, err)
	for name, c := range map[string]struct {
		reader          fleet.WorkloadReader
		nodes, atOnce   int
		resourceVersion string
	}{
		"a read of many":    {read, 50, freshRequests, ""},
		"a preview of few":  {preview, freshRequests, freshRequests, ""},
		"a preview of many": {preview, 50, 50, "0"},
	} {
		var nodes []string
		for i := range c.nodes {
			nodes = append(nodes, fmt.Sprint("node-", i))
		}
		// No list of pods is answered until enough have been asked for.
		var asked atomic.Int64
		enough := make(chan struct{})
		proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path != "/api/v1/pods" {
				return false
			}
			if got := r.URL.Query().Get("resourceVersion"); got != c.resourceVersion {
				t.Errorf("%s: resourceVersion is %q, want %q", name, got, c.resourceVersion)
			}
			if asked.Add(1) == int64(c.atOnce) {
				close(enough)
			}
			select {
			case <-enough:
				return false
			case <-time.After(workloadTimeout / 2):
				http.Error(w, "the other Nodes were not asked about", http.StatusBadRequest)
				return true
			}
		})
		workloads := c.reader(t.Context(), nodes)
		for _, node := range nodes {
			if unknown := workloads[node].Unknown; unknown != "" {
				t.Fatalf("%s: %s", name, unknown)
			}
		}
	}
}
