package join

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/object"
)

// Cluster is what every group is judged against. Any of its objects can be nil.
type Cluster struct {
	Infrastructure, Version, FeatureGate, CAPICluster, InfraCluster, ControlPlaneSet *object.Object
	Pools                                                                            []*object.Object
	Converter                                                                        *convert.Converter
	// Drains reports whether any CAPI Machine is labelled control plane. Until one is, Cluster API
	// neither drains nor deletes Nodes.
	Drains bool

	selectors         []labels.Selector // of Pools
	listed            map[object.Key]bool
	predatesMigration bool
}

// Listed reports whether every object of the kind is known, so that one not seen does not exist.
// The kind's name matters only for the infra roles.
func (c *Cluster) Listed(role object.Role, kind string) bool {
	return c.listed[listKey(role, kind)]
}

func listKey(role object.Role, kind string) object.Key {
	if role != object.InfraMachine && role != object.InfraTemplate && role != object.InfraCluster {
		kind = ""
	}
	return object.Key{Role: role, Kind: kind}
}

// Info gathers the cluster's name, platform and version.
func (c *Cluster) Info() object.ClusterInfo {
	var info object.ClusterInfo
	if c.Infrastructure != nil {
		info = *c.Infrastructure.Cluster
	}
	if c.CAPICluster != nil {
		info.Name, info.Paused = cmp.Or(info.Name, c.CAPICluster.Name), c.CAPICluster.Cluster.Paused
	}
	if c.Version != nil {
		info.Version = c.Version.Cluster.Version
	}
	info.MigrationGate = c.FeatureGate != nil && c.FeatureGate.Cluster.MigrationGate
	return info
}

// PredatesMigration reports whether the release is too old to flip anything. Such a cluster is
// judged as the newest release would, since it must be upgraded first.
func (c *Cluster) PredatesMigration() bool { return c.predatesMigration }

// OnOpenShift reports whether a CAPI object is run by OpenShift's build of Cluster API.
func (c *Cluster) OnOpenShift(o *object.Object) bool {
	return o.Namespace == object.CAPINamespace || c.Infrastructure != nil || slices.Contains(o.Finalizers, syncFinalizer)
}

// PoolsOf returns the pool of a Node with these labels: master before a custom pool before worker.
// More than one means that custom pools conflict.
func (c *Cluster) PoolsOf(nodeLabels map[string]string) []*object.Object {
	if nodeLabels["kubernetes.io/os"] == "windows" {
		return nil
	}
	var worker, custom []*object.Object
	for i, pool := range c.Pools {
		switch {
		case !c.selectors[i].Matches(labels.Set(nodeLabels)):
		case pool.Name == "master":
			return c.Pools[i : i+1]
		case pool.Name == "worker":
			worker = c.Pools[i : i+1]
		default:
			custom = append(custom, pool)
		}
	}
	if custom != nil {
		return custom
	}
	return worker
}

// Selector compiles a label selector. One that is empty or invalid matches nothing.
func Selector(s *metav1.LabelSelector) labels.Selector {
	if s != nil && len(s.MatchLabels)+len(s.MatchExpressions) > 0 {
		if selector, err := metav1.LabelSelectorAsSelector(s); err == nil {
			return selector
		}
	}
	return labels.Nothing()
}

// Cluster returns the cluster-wide facts as they are now.
func (x *Index) Cluster() *Cluster {
	if x.cluster != nil && !x.clusterChanged {
		return x.cluster
	}
	c := &Cluster{
		Infrastructure:  x.preferred(object.Infrastructure, "cluster"),
		Version:         x.preferred(object.ClusterVersion, "version"),
		FeatureGate:     x.preferred(object.FeatureGate, "cluster"),
		ControlPlaneSet: x.preferred(object.ControlPlaneSet, "cluster"),
		Pools:           x.sortedConfig(object.ConfigPool),
		Drains:          len(x.controlPlaneLabelled) > 0,
		listed:          x.listed,
	}
	c.predatesMigration = !convert.New(convert.Cluster{Version: c.Info().Version}).AtLeast(19)
	c.CAPICluster = x.preferred(object.CAPICluster, c.Info().Name)
	c.InfraCluster = x.preferred(object.InfraCluster, c.Info().Name)
	if c.CAPICluster != nil {
		c.InfraCluster = cmp.Or(x.objects[c.CAPICluster.Cluster.InfraRef.Key(object.InfraCluster)], c.InfraCluster)
	}
	for _, pool := range c.Pools {
		c.selectors = append(c.selectors, Selector(pool.Pool.NodeSelector))
	}
	if x.cluster != nil && !x.allChanged {
		c.Converter = x.cluster.Converter // It has the conversions of every set memoised.
	} else {
		known := convert.Cluster{Infrastructure: c.Infrastructure, InfraCluster: c.InfraCluster}
		if !c.PredatesMigration() {
			known.Version = c.Info().Version
		}
		c.Converter = convert.New(known)
	}
	x.cluster, x.clusterChanged = c, false
	return c
}

func (x *Index) sortedConfig(role object.Role) []*object.Object {
	var objects []*object.Object
	for key := range x.config {
		if key.Role == role {
			objects = append(objects, x.objects[key])
		}
	}
	slices.SortFunc(objects, func(a, b *object.Object) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind)) })
	return objects
}

// preferred is the object of that name, or else the first of its role.
func (x *Index) preferred(role object.Role, name string) *object.Object {
	objects := x.sortedConfig(role)
	if len(objects) == 0 {
		return nil
	}
	return objects[max(slices.IndexFunc(objects, func(o *object.Object) bool { return o.Name == name }), 0)]
}

// affectsGroups tells a change of configuration from the status churn of cluster-wide objects,
// which must not cost a rebuild of the fleet.
func affectsGroups(before, after *object.Object) bool {
	switch {
	case before == nil || after == nil || before.FullyDecoded() != after.FullyDecoded():
		return true
	case after.Cluster != nil:
		return *before.Cluster != *after.Cluster
	case after.Pool != nil:
		a, b := before.Pool, after.Pool
		return a.Target != b.Target || a.Finished != b.Finished || a.Paused != b.Paused || (a.Updated > 0) != (b.Updated > 0) ||
			!reflect.DeepEqual(a.NodeSelector, b.NodeSelector) || before.Condition("Updating") != after.Condition("Updating")
	default:
		return !bytes.Equal(before.Spec, after.Spec)
	}
}
