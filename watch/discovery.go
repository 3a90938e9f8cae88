package watch

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/machinetui/machinetui/internal/object"
)

// discovery finds where kinds are served. It asks only about their own groups, so a broken
// aggregated API elsewhere is never touched. Watchers that ask at the same time share one request.
type discovery struct {
	client *client
	stall  time.Duration
	shared singleflight.Group
}

// endpoint is a collection on the server.
type endpoint struct{ path, apiVersion string }

// locate returns errNotServed if the server has no such kind. The namespace is empty for a
// cluster-scoped one.
func (d *discovery) locate(ctx context.Context, kind object.Kind, namespace string) (endpoint, error) {
	scope := ""
	if namespace != "" {
		scope = "namespaces/" + namespace
	}
	if kind.Group == "" {
		return endpoint{path.Join("/api/v1", scope, kind.Resource), "v1"}, nil
	}
	group, err := describe[metav1.APIGroup](ctx, d, "/apis/"+kind.Group)
	if err != nil {
		return endpoint{}, err
	}
	failure := errNotServed
	for _, version := range versionsToTry(kind.Group, group) {
		apiVersion := kind.Group + "/" + version
		served, err := describe[metav1.APIResourceList](ctx, d, "/apis/"+apiVersion)
		if err != nil {
			failure = err // Another version may have the kind; if none has, this one might.
			continue
		}
		for _, r := range served.APIResources {
			if r.Kind == kind.Name && r.Namespaced == (namespace != "") && !strings.Contains(r.Name, "/") {
				return endpoint{path.Join("/apis", apiVersion, scope, r.Name), apiVersion}, nil
			}
		}
	}
	return endpoint{}, failure
}

// versionsToTry puts the best version first. All are tried, as providers share one group and each
// serves its kinds in versions of its own.
func versionsToTry(name string, group *metav1.APIGroup) []string {
	wanted := []string{group.PreferredVersion.Version}
	if name == object.CAPIGroup {
		wanted = []string{"v1beta2", "v1beta1"} // The ones that package object can read.
	}
	rank := func(version string) int {
		if i := slices.Index(wanted, version); i >= 0 {
			return i
		}
		return len(wanted)
	}
	var versions []string
	for _, v := range group.Versions {
		versions = append(versions, v.Version)
	}
	slices.SortStableFunc(versions, func(a, b string) int { return rank(a) - rank(b) })
	return versions
}

// describe fetches a discovery document, which is empty for what is not served.
func describe[T any](ctx context.Context, d *discovery, path string) (*T, error) {
	document, err, _ := d.shared.Do(path, func() (any, error) {
		document := new(T)
		if err := d.client.get(ctx, path, d.stall, document); err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		return document, nil
	})
	if err != nil {
		return nil, err
	}
	return document.(*T), nil
}
