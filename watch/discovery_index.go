package watch

import (
	"context"
	"slices"
	"strings"
	"time"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/object"
)

const (
	indexPath = "/apis"
	// indexTypes asks for aggregated discovery. A server before Kubernetes 1.30 lists only its groups, which finds nothing.
	indexTypes = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"
	// indexLife is how long after Connect the index is trusted.
	indexLife = 30 * time.Second
)

// index is where a server had every kind at one moment. It saves each kind's first list two round trips.
// It lags behind a new CRD, so a kind that it lacks is still asked for.
type index struct {
	Kind   string                             `json:"kind"`
	Groups []apidiscoveryv2.APIGroupDiscovery `json:"items"`
	read   time.Time
}

// readIndex also shows that the server is Kubernetes, and accepts the login.
func (c *client) readIndex(ctx context.Context, limit limits) (*index, error) {
	x := &index{read: time.Now()}
	err := c.get(ctx, indexPath, limit, x)
	if apierrors.IsNotFound(err) || err == nil && x.Kind != "APIGroupDiscoveryList" && x.Kind != "APIGroupList" {
		return nil, errNotKubernetes
	}
	return x, err
}

// group returns a group's versions, the preferred one first, or nil if the index cannot tell.
func (x *index) group(name string) []apidiscoveryv2.APIVersionDiscovery {
	i := slices.IndexFunc(x.Groups, func(g apidiscoveryv2.APIGroupDiscovery) bool { return g.Name == name })
	if i < 0 || time.Since(x.read) > indexLife {
		return nil
	}
	return x.Groups[i].Versions
}

func (x *index) versions(group string) (names []string) {
	for _, v := range x.group(group) {
		names = append(names, v.Version)
	}
	return names
}

// likelyKinds guesses the infra kinds that the Machines will refer to. A server with many providers gets no guess.
func (x *index) likelyKinds() []object.Kind {
	const mostProviders = 2
	providers := sets.New[string]()
	for _, v := range x.group(object.InfraGroup) {
		for _, r := range v.Resources {
			if r.ResponseKind != nil && strings.HasSuffix(r.ResponseKind.Kind, "Machine") {
				providers.Insert(strings.TrimSuffix(r.ResponseKind.Kind, "Machine"))
			}
		}
	}
	if len(providers) > mostProviders {
		return nil
	}
	var kinds []object.Kind
	for provider := range providers {
		for _, suffix := range []string{"Machine", "MachineTemplate", "Cluster"} {
			kinds = append(kinds, object.KindOf(object.InfraGroup, provider+suffix))
		}
	}
	return kinds
}

// locate returns the zero resource if the index cannot tell.
func (x *index) locate(kind object.Kind) servedResource {
	versions := x.group(kind.Group)
	if len(versions) == 0 {
		return servedResource{}
	}
	group := &metav1.APIGroup{PreferredVersion: metav1.GroupVersionForDiscovery{Version: versions[0].Version}}
	served := map[string]apidiscoveryv2.APIVersionDiscovery{}
	for _, v := range versions {
		group.Versions = append(group.Versions, metav1.GroupVersionForDiscovery{Version: v.Version})
		served[v.Version] = v
	}
	for _, version := range versionsToTry(kind.Group, group) {
		if served[version].Freshness == apidiscoveryv2.DiscoveryFreshnessStale {
			break
		}
		for _, r := range served[version].Resources {
			if r.ResponseKind != nil && r.ResponseKind.Kind == kind.Name && (r.Scope == apidiscoveryv2.ScopeNamespace) == namespaced(kind) {
				return servedResource{apiVersion: kind.Group + "/" + version, plural: r.Resource}
			}
		}
	}
	return servedResource{}
}
