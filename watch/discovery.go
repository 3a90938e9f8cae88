package watch

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/machinetui/machinetui/internal/object"
)

// discovery finds where kinds are served. It asks only about their own groups, so a broken
// aggregated API elsewhere holds nothing up. Watchers that ask at the same time share one request.
type discovery struct {
	client *client
	stall  time.Duration
	spawn  func(func())
	shared singleflight.Group
}

// servedResource is where the server has a kind.
type servedResource struct{ apiVersion, plural string }

// path is the collection in one namespace, or in all when that is empty.
func (r servedResource) path(namespace string) string {
	root := "/apis"
	if r.apiVersion == "v1" {
		root = "/api"
	}
	if namespace == "" {
		return path.Join(root, r.apiVersion, r.plural)
	}
	return path.Join(root, r.apiVersion, "namespaces", namespace, r.plural)
}

// locate returns errNotServed if the server has no such kind. The versions that its group is expected to have are
// asked about at once, beside the group.
func (d *discovery) locate(ctx context.Context, kind object.Kind, expected []string) (servedResource, error) {
	if kind.Group == "" {
		return servedResource{apiVersion: "v1", plural: kind.Resource}, nil
	}
	versions := map[string]func() (*metav1.APIResourceList, error){}
	ask := func(version string) {
		if versions[version] == nil {
			answer := sync.OnceValues(func() (*metav1.APIResourceList, error) {
				return fetchDocument[metav1.APIResourceList](ctx, d, "/apis/"+kind.Group+"/"+version)
			})
			versions[version] = answer
			d.spawn(func() { _, _ = answer() })
		}
	}
	for _, version := range expected {
		ask(version)
	}
	group, err := fetchDocument[metav1.APIGroup](ctx, d, "/apis/"+kind.Group)
	if err != nil {
		return servedResource{}, err
	}
	failure := errNotServed
	for _, version := range versionsToTry(kind.Group, group) {
		apiVersion := kind.Group + "/" + version
		ask(version)
		served, err := versions[version]()
		if err != nil {
			failure = err // Another version may have the kind; if none has, this one might.
			continue
		}
		for _, r := range served.APIResources {
			isSubresource := strings.Contains(r.Name, "/")
			if r.Kind == kind.Name && r.Namespaced == namespaced(kind) && !isSubresource {
				return servedResource{apiVersion: apiVersion, plural: r.Name}, nil
			}
		}
	}
	return servedResource{}, failure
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

// fetchDocument fetches a discovery document, which is empty for what is not served.
func fetchDocument[T any](ctx context.Context, d *discovery, path string) (*T, error) {
	document, err, _ := d.shared.Do(path, func() (any, error) {
		document := new(T)
		err := d.client.get(ctx, path, limits{answer: d.stall}, document)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		return document, nil
	})
	if err != nil {
		return nil, err
	}
	return document.(*T), nil
}
