package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
)

const (
	workloadTimeout = 30 * time.Second
	// freshRequests are few, as before 1.31 a server scans all of etcd's pods for each Node.
	freshRequests = 8
	// cachedRequests are enough to fill a slow link. The server's cache has an index by Node.
	cachedRequests = 64
	metadataOnly   = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

// liveWorkloads reads pods by Node, and the few other kinds that decide a drain. Nothing is watched.
// A preview takes the pods from the server's cache, if they would cost more than a round trip otherwise.
func liveWorkloads(config *rest.Config, snapshot func() *fleet.Snapshot) (read, preview fleet.WorkloadReader, err error) {
	client, err := unthrottledClient(config)
	reader := func(mayLag bool) fleet.WorkloadReader {
		return func(ctx context.Context, nodes []string) map[string]*object.Workload {
			r := &workloadRead{client: client, cached: mayLag && len(nodes) > freshRequests}
			return r.run(ctx, nodes, ruleNamespaces(snapshot(), nodes))
		}
	}
	return reader(false), reader(true), err
}

// ruleNamespaces lists those of the Nodes' CAPI Machines. A MachineDrainRule matters only in its own.
func ruleNamespaces(s *fleet.Snapshot, nodes []string) []string {
	wanted := sets.New(nodes...)
	namespaces := sets.New[string]()
	for g := range s.Groups.All() {
		for _, m := range g.Machines {
			if m.CAPI != nil && wanted.Has(m.LocalNodeName()) {
				namespaces.Insert(m.CAPI.Namespace)
			}
		}
	}
	return sets.List(namespaces)
}

// workloadRead is one reading of some Nodes' workloads.
type workloadRead struct {
	client rest.Interface
	cached bool

	mu  sync.Mutex
	all object.Workloads
}

func (r *workloadRead) run(ctx context.Context, nodes, ruleNamespaces []string) map[string]*object.Workload {
	var group errgroup.Group
	group.SetLimit(freshRequests)
	var podsVersion string
	if r.cached {
		group.SetLimit(cachedRequests)
		podsVersion = "0"
	}
	podErrors := make([]error, len(nodes))
	var budgetError, ruleError, daemonSetError error
	start := func(result *error, read func() error) {
		group.Go(func() error {
			*result = read()
			return nil
		})
	}
	start(&budgetError, func() error {
		return r.list(ctx, object.BudgetKind, "/apis/policy/v1/poddisruptionbudgets", metav1.ListOptions{})
	})
	start(&daemonSetError, func() error {
		return r.list(ctx, object.DaemonSetKind, "/apis/apps/v1/daemonsets", metav1.ListOptions{})
	})
	start(&ruleError, func() error { return r.listRules(ctx, ruleNamespaces) })
	for i, node := range nodes {
		onNode := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String(), ResourceVersion: podsVersion}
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
			w.Unknown = unreadable("pods", "all namespaces", podErrors[i])
		case budgetError != nil:
			w.Unknown = unreadable("poddisruptionbudgets.policy", "all namespaces", budgetError)
		}
		if ruleError != nil {
			w.RulesUnknown = ruleError.Error()
		}
		workloads[node] = w
	}
	return workloads
}

func unreadable(resource, where string, err error) string {
	if apierrors.IsForbidden(err) {
		return "you may not list " + resource + " in " + where
	}
	return fmt.Sprintf("%s could not be read: %v", resource, err)
}

// listRules reads the MachineDrainRules, if the cluster serves them, and the namespaces that they may select by.
func (r *workloadRead) listRules(ctx context.Context, namespaces []string) error {
	for _, namespace := range namespaces {
		var err error
		for _, version := range []string{"v1beta2", "v1beta1"} {
			err = r.list(ctx, object.DrainRuleKind, path.Join("/apis", object.CAPIGroup, version, "namespaces", namespace, "machinedrainrules"), metav1.ListOptions{})
			if !apierrors.IsNotFound(err) {
				break
			}
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return errors.New(unreadable("machinedrainrules."+object.CAPIGroup, namespace, err))
		}
	}
	r.mu.Lock()
	hasRules := r.all.Has(object.DrainRuleKind)
	r.mu.Unlock()
	if !hasRules {
		return nil
	}
	if err := r.list(ctx, object.NamespaceKind, "/api/v1/namespaces", metav1.ListOptions{}); err != nil {
		return errors.New(unreadable("namespaces", "the cluster", err) + ", which MachineDrainRules select pods by")
	}
	return nil
}

func (r *workloadRead) list(ctx context.Context, kind schema.GroupKind, address string, options metav1.ListOptions) error {
	request := r.client.Verb(http.MethodGet).AbsPath(address).Timeout(workloadTimeout).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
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
