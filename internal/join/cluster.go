package join

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/object"
)

// Cluster is the cluster-wide facts that every group is checked against. Any of its objects can be nil.
type Cluster struct {
	Infrastructure, Version, FeatureGate, ControlPlaneSet, ClusterAutoscaler *object.Object
	// CAPICluster and InfraCluster are those of OpenShift's own machines, or else of the only Cluster.
	CAPICluster, InfraCluster *object.Object
	Pools, Hosts              []*object.Object
	// Operators are those of object.MachineOperators that exist.
	Operators []*object.Object
	// JobLeases announce the jobs that are running, or were until their holder died.
	JobLeases  []*object.Object
	Pausables  []Pausable
	Namespaces object.Namespaces
	Converter  *convert.Converter
	Evidence   Evidence
	// Several reports whether the machines belong to more than one Cluster. Each then has a group.
	Several bool

	clusters          map[GroupID]*CAPICluster
	inquiries         map[object.Key]*object.Inquiry
	poolSelectors     []labels.Selector
	listed            map[object.Key]object.Health
	predatesMigration bool
}

// gatheredRoles are those whose objects Cluster holds.
var gatheredRoles = sets.New(
	object.Infrastructure, object.ClusterVersion, object.FeatureGate, object.ControlPlaneSet, object.ClusterAutoscaler,
	object.CAPICluster, object.InfraCluster, object.ControlPlane, object.ConfigPool, object.Host, object.Operator,
	object.MAPIHealthCheck, object.CAPIHealthCheck, object.JobLease, object.Inquired,
)

// Listed reports whether every object of the kind is known, so that one not seen does not exist.
// The kind's name matters only for the roles that each provider has a kind for.
func (c *Cluster) Listed(role object.Role, kind string) bool {
	return c.listed[listKey(role, kind)].Listed
}

// ListedIn is Listed for one namespace, of a role that has one kind.
func (c *Cluster) ListedIn(role object.Role, namespace string) bool {
	h := c.listed[listKey(role, "")]
	return h.Listed && h.Covers(namespace)
}

func listKey(role object.Role, kind string) object.Key {
	if !role.ByProvider() {
		kind = ""
	}
	return object.Key{Role: role, Kind: kind}
}

// InquiryInto is what was last found around an object. It is empty for most, and never nil.
func (c *Cluster) InquiryInto(o *object.Object) *object.Inquiry {
	if len(c.inquiries) == 0 {
		return noInquiry
	}
	return cmp.Or(c.inquiries[object.InquiryKey(o.Ref)], noInquiry)
}

var noInquiry = &object.Inquiry{}

// Inquiries lists them all, in the order of their subjects.
func (c *Cluster) Inquiries() []*object.Inquiry {
	var all []*object.Inquiry
	for _, key := range slices.SortedFunc(maps.Keys(c.inquiries), compareKeys) {
		all = append(all, c.inquiries[key])
	}
	return all
}

// Info gathers the cluster's name, platform and version.
func (c *Cluster) Info() object.ClusterInfo {
	var info object.ClusterInfo
	if c.Infrastructure != nil {
		info = *c.Infrastructure.Cluster
	}
	if c.CAPICluster != nil {
		info.Name = cmp.Or(info.Name, c.CAPICluster.Name)
		info.Paused = c.CAPICluster.Cluster.Paused
	}
	if c.Version != nil {
		info.Version = c.Version.Cluster.Version
	}
	info.MigrationGate = c.FeatureGate != nil && c.FeatureGate.Cluster.MigrationGate
	return info
}

// PredatesMigration reports whether the release is too old to flip anything. Such a cluster is
// checked as the newest release would be, since it must be upgraded first.
func (c *Cluster) PredatesMigration() bool { return c.predatesMigration }

// OnOpenShift reports whether an object is about this OpenShift cluster's own machines. Those of plain
// Cluster API are not, and neither are those of the clusters that a hub hosts.
func (c *Cluster) OnOpenShift(o *object.Object) bool {
	if o.Role.Side() != object.CAPI || o.Namespace == object.CAPINamespace || slices.Contains(o.Finalizers, syncFinalizer) {
		return true
	}
	if c.Infrastructure == nil || o.Namespace != c.Namespaces.Of(object.CAPI) {
		return false
	}
	name := o.ClusterName()
	return name == "" || name == c.Infrastructure.Cluster.Name
}

// PoolsOf returns the pool of a Node with these labels: master before a custom pool before worker.
// More than one means that custom pools conflict, which leaves the Node in none, even a master.
func (c *Cluster) PoolsOf(nodeLabels map[string]string) []*object.Object {
	if nodeLabels["kubernetes.io/os"] == "windows" {
		return nil
	}
	var master, worker, custom []*object.Object
	for i, pool := range c.Pools {
		switch {
		case !c.poolSelectors[i].Matches(labels.Set(nodeLabels)):
		case pool.Name == "master":
			master = c.Pools[i : i+1]
		case pool.Name == "worker":
			worker = c.Pools[i : i+1]
		default:
			custom = append(custom, pool)
		}
	}
	switch {
	case len(custom) > 1:
		return custom
	case master != nil:
		return master
	case custom != nil:
		return custom
	default:
		return worker
	}
}

// Cluster returns the cluster-wide facts as they were when Changed was last called.
func (x *Index) Cluster() *Cluster { return x.cluster }

// updateCluster gathers the cluster-wide objects again, if any has changed.
func (x *Index) updateCluster() {
	if x.cluster != nil && !x.dirty.cluster && !x.dirty.all {
		return
	}
	c := &Cluster{
		Infrastructure:    x.preferred(object.Infrastructure, "cluster"),
		Version:           x.preferred(object.ClusterVersion, "version"),
		FeatureGate:       x.preferred(object.FeatureGate, "cluster"),
		ControlPlaneSet:   x.preferred(object.ControlPlaneSet, "cluster"),
		ClusterAutoscaler: x.get(object.ClusterAutoscaler, ID{Name: "default"}),
		Pools:             x.sorted(object.ConfigPool),
		Hosts:             x.sorted(object.Host),
		JobLeases:         x.sorted(object.JobLease),
		Namespaces:        x.namespaces,
		Evidence:          x.witnesses.evidence(),
		listed:            x.listed,
	}
	c.inquiries = make(map[object.Key]*object.Inquiry, len(x.byRole[object.Inquired]))
	for key := range x.byRole[object.Inquired] {
		c.inquiries[key] = x.objects[key].Inquiry
	}
	for _, name := range object.MachineOperators {
		if operator := x.get(object.Operator, ID{Name: name}); operator != nil {
			c.Operators = append(c.Operators, operator)
		}
	}
	for _, pool := range c.Pools {
		c.poolSelectors = append(c.poolSelectors, Selector(pool.Pool.NodeSelector))
	}
	c.predatesMigration = !convert.New(convert.Cluster{Version: c.Info().Version}).AtLeast(19)
	c.Pausables = x.pausables(c)
	c.CAPICluster = x.own(c, object.CAPICluster)
	c.InfraCluster = cmp.Or(x.objects[x.infraKey(c.CAPICluster)], x.own(c, object.InfraCluster))

	if x.cluster != nil && !x.dirty.all {
		c.Converter = x.cluster.Converter // It has the conversions of every set memoised.
		c.clusters = x.cluster.clusters
		c.Several = x.cluster.Several
	} else {
		c.Converter = c.newConverter()
		x.gatherClusters(c)
		x.clustersChanged = true
	}
	x.cluster = c
}

func (c *Cluster) newConverter() *convert.Converter {
	known := convert.Cluster{Infrastructure: c.Infrastructure, InfraCluster: c.InfraCluster}
	known.Synchronizes = c.Evidence.Synchronizes
	known.ConvertsTaints = c.Evidence.ConvertsTaints
	if !c.PredatesMigration() {
		known.Version = c.Info().Version
	}
	return convert.New(known)
}

// finishCluster adds the facts that are known only once every machine and set has its place.
func (x *Index) finishCluster() {
	if !x.clustersChanged && !x.mastersChanged {
		return
	}
	c := *x.cluster
	x.cluster = &c
	c.Several = len(x.clusterSize) > 1
	for group := range x.clusterSize {
		x.dirty.groups.Insert(group)
	}
	if x.mastersChanged {
		x.gatherClusters(&c)
		clear(x.machines)
		x.dirty.all = true
		x.dirty.groups.Insert(slices.Collect(maps.Keys(x.members))...)
		for _, place := range x.placeOfSet {
			x.dirty.groups.Insert(place.group)
		}
	}
	x.clustersChanged = false
	x.mastersChanged = false
}

func (x *Index) sorted(role object.Role) []*object.Object {
	var objects []*object.Object
	for _, key := range sortedKeys(x.byRole[role]) {
		objects = append(objects, x.objects[key])
	}
	return objects
}

// preferred is the object of that name, or else the first of its role.
func (x *Index) preferred(role object.Role, name string) *object.Object {
	return named(x.sorted(role), name)
}

func named(objects []*object.Object, name string) *object.Object {
	if len(objects) == 0 {
		return nil
	}
	i := slices.IndexFunc(objects, func(o *object.Object) bool { return o.Name == name })
	return objects[max(i, 0)]
}

// own is OpenShift's own object of a role. Off OpenShift it is the only one, if there is just one.
func (x *Index) own(c *Cluster, role object.Role) *object.Object {
	if c.Infrastructure == nil && x.byRole[role].Len() == 1 {
		return x.sorted(role)[0]
	}
	var own []*object.Object
	for key := range x.byRole[role] {
		if c.OnOpenShift(x.objects[key]) {
			own = append(own, x.objects[key])
		}
	}
	slices.SortFunc(own, func(a, b *object.Object) int { return compareKeys(a.Key(), b.Key()) })
	return named(own, c.Info().Name)
}

// affectsGroups tells a change of configuration from the status churn of cluster-wide objects,
// which must not cost a rebuild of the fleet. Either version can be nil.
func affectsGroups(role object.Role, before, after *object.Object) bool {
	switch {
	case role == object.Host || role == object.Operator || role == object.JobLease || role == object.Inquired:
		return false
	case before == nil || after == nil || before.FullyDecoded() != after.FullyDecoded():
		return true
	case role == object.CAPICluster:
		return !before.Spec.Equal(after.Spec) || *before.Cluster != *after.Cluster || before.Deleting() != after.Deleting()
	case after.Cluster != nil:
		return *before.Cluster != *after.Cluster
	case role == object.ControlPlane:
		return !sameControlPlaneState(before, after)
	case after.HealthCheck != nil:
		return !before.Spec.Equal(after.Spec) || before.HasAnnotation(object.CAPIPaused) != after.HasAnnotation(object.CAPIPaused)
	case after.Pool != nil:
		return !samePoolState(before, after)
	default:
		return !before.Spec.Equal(after.Spec)
	}
}

func sameControlPlaneState(before, after *object.Object) bool {
	a, b := before.Controller, after.Controller
	sameVersions := a.Template.Version == b.Template.Version && a.RunningVersion == b.RunningVersion
	sameDrains := a.External == b.External && a.Template.DrainTimeout == b.Template.DrainTimeout
	return sameVersions && sameDrains && before.Deleting() == after.Deleting()
}

func samePoolState(before, after *object.Object) bool {
	a, b := before.Pool, after.Pool
	sameConfigs := a.Target == b.Target && a.Finished == b.Finished
	sameProgress := a.Paused == b.Paused && (a.Updated > 0) == (b.Updated > 0)
	sameConditions := before.Condition("Updating") == after.Condition("Updating") && before.Condition("Degraded") == after.Condition("Degraded")
	return sameConfigs && sameProgress && sameConditions && reflect.DeepEqual(a.NodeSelector, b.NodeSelector)
}
