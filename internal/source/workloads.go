package source

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
)

const (
	workloadTimeout  = 30 * time.Second
	workloadRequests = 8
	// drainRefresh is how often the pods that hold a stuck deletion are read again.
	drainRefresh = 15 * time.Second
	metadataOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

// liveWorkloads reads pods by Node, and the few other kinds that decide a drain. Nothing is watched.
func liveWorkloads(config *rest.Config) (fleet.WorkloadReader, error) {
	config = dynamic.ConfigFor(config)
	config.QPS = -1 // workloadRequests bounds the load.
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, nodes []string) map[string]*object.Workload {
		return (&workloadRead{client: client}).run(ctx, nodes)
	}, nil
}

// workloadRead is one reading of some Nodes' workloads.
type workloadRead struct {
	client rest.Interface

	mu  sync.Mutex
	all object.Workloads
}

func (r *workloadRead) run(ctx context.Context, nodes []string) map[string]*object.Workload {
	var group errgroup.Group
	group.SetLimit(workloadRequests)
	podErrors := make([]error, len(nodes))
	var budgetError, ruleError, daemonSetError error
	start := func(result *error, read func() error) {
		group.Go(func() error {
			*result = read()
			return nil
		})
	}
	start(&budgetError, func() error { return r.list(ctx, object.BudgetKind, "/apis/policy/v1/poddisruptionbudgets", "") })
	start(&daemonSetError, func() error { return r.list(ctx, object.DaemonSetKind, "/apis/apps/v1/daemonsets", "") })
	start(&ruleError, func() error { return r.listRules(ctx) })
	for i, node := range nodes {
		onNode := fields.OneTermEqualSelector("spec.nodeName", node).String()
		start(&podErrors[i], func() error { return r.list(ctx, object.PodKind, "/api/v1/pods", onNode) })
	}
	_ = group.Wait() // Each error is kept by itself.

	// A DaemonSet that cannot be seen is taken to exist, as nearly all do.
	r.all.AllDaemonSets = daemonSetError == nil
	workloads := make(map[string]*object.Workload, len(nodes))
	for i, node := range nodes {
		w := r.all.On(node)
		switch {
		case podErrors[i] != nil:
			w.Unknown = unreadable("pods", podErrors[i])
		case budgetError != nil:
			w.Unknown = unreadable("poddisruptionbudgets.policy", budgetError)
		}
		if ruleError != nil {
			w.RulesUnknown = unreadable("machinedrainrules."+object.CAPIGroup, ruleError)
		}
		workloads[node] = w
	}
	return workloads
}

func unreadable(resource string, err error) string {
	if apierrors.IsForbidden(err) {
		return "you may not list " + resource + " in all namespaces"
	}
	return fmt.Sprintf("%s could not be read: %v", resource, err)
}

// listRules reads the MachineDrainRules, if the cluster serves them, and the namespaces that they may select by.
func (r *workloadRead) listRules(ctx context.Context) error {
	var err error
	for _, version := range []string{"v1beta2", "v1beta1"} {
		err = r.list(ctx, object.DrainRuleKind, "/apis/"+object.CAPIGroup+"/"+version+"/machinedrainrules", "")
		if !apierrors.IsNotFound(err) {
			break
		}
	}
	r.mu.Lock()
	hasRules := r.all.Has(object.DrainRuleKind)
	r.mu.Unlock()
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case hasRules:
		// Without the namespaces' labels, a rule can still select one by its name.
		_ = r.list(ctx, object.NamespaceKind, "/api/v1/namespaces", "")
	}
	return err
}

func (r *workloadRead) list(ctx context.Context, kind schema.GroupKind, path, fieldSelector string) error {
	request := r.client.Verb(http.MethodGet).AbsPath(path).Timeout(workloadTimeout)
	if fieldSelector != "" {
		request.Param("fieldSelector", fieldSelector)
	}
	if kind == object.DaemonSetKind {
		request.SetHeader("Accept", metadataOnly)
	}
	body, err := request.DoRaw(ctx)
	if err != nil {
		return err
	}
	var list struct{ Items []json.RawMessage }
	if err := json.Unmarshal(body, &list); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, item := range list.Items {
		if err := r.all.Add(kind, item); err != nil {
			return err
		}
	}
	return nil
}

// explainDrains keeps the findings on stuck drains naming the pods that hold them now, until the source ends.
func (s *Source) explainDrains() error {
	if _, err := s.Store.Until(s.Ctx, func(snapshot *fleet.Snapshot) bool { return snapshot.Loaded }); err == nil {
		wait.UntilWithContext(s.Ctx, func(ctx context.Context) { s.Store.ExplainDrains(ctx) }, drainRefresh)
	}
	return nil
}
