package diff

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

// comparison compares the versions that two snapshots have of one row.
type comparison struct {
	recorder
	before, after *fleet.Snapshot
}

// sees reports whether a snapshot would hold the object if it existed.
func sees(s *fleet.Snapshot, key object.Key) bool {
	for _, h := range s.Kinds {
		if h.Kind.Role == key.Role && h.Kind.Name == key.Kind {
			return h.State == object.Absent || h.Listed && (key.Namespace == "" || h.Covers(key.Namespace))
		}
	}
	return false
}

// presence records an object that only one side holds, if the other would have seen it. Either may be nil.
func (c *comparison) presence(before, after *object.Object) {
	switch {
	case before == nil && after != nil && sees(c.before, after.Key()):
		c.member(after, Added)
	case before != nil && after == nil && sees(c.after, before.Key()):
		c.member(before, Removed)
	}
}

// copies returns the two versions of one copy of a pair, or nils. It prefers the side that is now
// authoritative, because a flip leaves that copy as it was and has the other rewritten.
func copies(before, after *join.Pair) (old, current *object.Object) {
	for _, side := range []object.Side{after.Side, after.Side.Other()} {
		if before.On(side).FullyDecoded() && after.On(side).FullyDecoded() {
			return before.On(side), after.On(side)
		}
	}
	return nil, nil
}

func (c *comparison) authority(before, after *join.Pair) {
	known := func(s *fleet.Snapshot, p *join.Pair, mapi *object.Object) bool {
		return p.MAPI.FullyDecoded() || p.MAPI == nil && sees(s, mapi.Key())
	}
	mapi := cmp.Or(after.MAPI, before.MAPI)
	if mapi == nil || !known(c.before, before, mapi) || !known(c.after, after, mapi) {
		return
	}
	f := c.on(mapi, Authority)
	switch {
	case before.Side != after.Side:
		f.value("status.authoritativeAPI", string(before.Side), string(after.Side))
	case before.MAPI != nil && after.MAPI != nil:
		// A flip that was requested, and has not finished.
		f.value("spec.authoritativeAPI", orMAPI(before.Migration().Requested), orMAPI(after.Migration().Requested))
	}
	if before.MAPI != nil && after.MAPI != nil && mapi.Set != nil {
		f.value("spec.template.spec.authoritativeAPI", orMAPI(before.MAPI.Set.Template.Authority), orMAPI(after.MAPI.Set.Template.Authority))
	}
}

// orMAPI fills in the default, which the server adds once the feature gate is on.
func orMAPI(side object.Side) string { return string(cmp.Or(side, object.MAPI)) }

// placement compares the provider's configuration. It prefers the side that was authoritative, where a flip's losses show.
func (c *comparison) placement(before, after *join.Pair, specPath string) {
	sides := slices.Compact([]object.Side{before.Shown().Role.Side(), after.Shown().Role.Side()})
	if after.Shown().Role.IsMachine() && !slices.Contains(sides, object.CAPI) {
		// A mirror's infra machine says what a flip would make of the instance.
		sides = append(sides, object.CAPI)
	}
	for _, side := range sides {
		old := before.Source(side)
		current := after.Source(side)
		if !old.FullyDecoded() || !current.FullyDecoded() {
			continue
		}
		prefix := ""
		if side == object.MAPI {
			prefix = specPath + ".providerSpec.value."
		}
		found := len(c.changes)
		for _, d := range convert.Compare(c.before.Cluster.Converter.Spec(old, side), c.after.Cluster.Converter.Spec(current, side)) {
			c.on(current.Object, Placement).value(prefix+d.Path, d.Want, d.Got)
		}
		if len(c.changes) > found {
			return
		}
	}
}

func (c *comparison) set(before, after *join.Set) {
	c.authority(&before.Pair, &after.Pair)
	c.placement(&before.Pair, &after.Pair, "spec.template.spec")
	if old, current := copies(&before.Pair, &after.Pair); old != nil {
		c.scalable(current, old.Set, current.Set)
		c.on(current, Settings).common(old, current)
	}
	c.presence(before.Autoscaler, after.Autoscaler)
	if before.Autoscaler.FullyDecoded() && after.Autoscaler.FullyDecoded() {
		f := c.on(after.Autoscaler, Replicas)
		f.value("spec.minReplicas", fmt.Sprint(before.Autoscaler.Scaler.Min), fmt.Sprint(after.Autoscaler.Scaler.Min))
		f.value("spec.maxReplicas", fmt.Sprint(before.Autoscaler.Scaler.Max), fmt.Sprint(after.Autoscaler.Scaler.Max))
	}
}

// owner compares what a group stands for: a deployment, a pool, a control plane or a Cluster. Either may be nil.
func (c *comparison) owner(before, after *object.Object) {
	c.presence(before, after)
	if !before.FullyDecoded() || !after.FullyDecoded() || before.Role != after.Role {
		return
	}
	f := c.on(after, Settings)
	switch {
	case after.Controller != nil:
		c.scalable(after, &before.Controller.SetInfo, &after.Controller.SetInfo)
		f.flag("spec.paused", before.Controller.Paused, after.Controller.Paused)
	case after.Cluster != nil:
		f.flag("spec.paused", before.Cluster.Paused, after.Cluster.Paused)
	}
}

func (c *comparison) machine(before, after *join.Machine) {
	c.authority(&before.Pair, &after.Pair)
	c.placement(&before.Pair, &after.Pair, "spec")
	if old, current := copies(&before.Pair, &after.Pair); old != nil {
		f := c.on(current, Settings)
		f.common(old, current)
		f.machineSpec("spec", &old.Machine.MachineSpec, &current.Machine.MachineSpec)
		f.value("metadata.ownerReferences", old.Owner("MachineSet"), current.Owner("MachineSet"))
	}
	hasState := func(m *join.Machine) bool { return m.Shown().FullyDecoded() && !m.Shown().Manifest }
	if hasState(before) && hasState(after) {
		f := c.on(after.Shown(), Settings)
		f.value("spec.providerID", before.ProviderID(), after.ProviderID())
		f.value("status.phase", before.Phase(), after.Phase())
		f.value("status.nodeRef.name", before.NodeName(), after.NodeName())
	}
	c.instance(before, after)
}

// instance compares what an infra machine says of its instance, unless the Machine's own change has said it.
func (c *comparison) instance(before, after *join.Machine) {
	old := before.Infra
	current := after.Infra
	if !old.FullyDecoded() || !current.FullyDecoded() || old.Manifest || current.Manifest {
		return
	}
	f := c.on(current, Settings)
	if before.ProviderID() == after.ProviderID() {
		f.value("spec.providerID", old.Infra.ProviderID, current.Infra.ProviderID)
		if !old.Spec.Equal(current.Spec) {
			f.known("spec.instanceID", old.Text("spec.instanceID"), current.Text("spec.instanceID"))
		}
	}
	f.known("status.instanceState", old.Infra.InstanceState, current.Infra.InstanceState)
}

func (c *comparison) node(before, after *object.Object) {
	c.presence(before, after)
	if !before.FullyDecoded() || !after.FullyDecoded() {
		return
	}
	f := c.on(after, Nodes)
	f.common(before, after)
	f.taints("spec.taints", before.Node.Taints, after.Node.Taints)
	f.flag("spec.unschedulable", before.Node.Unschedulable, after.Node.Unschedulable)
}

// cluster compares the release and the feature gate.
func (c *comparison) cluster() {
	before := c.before.Cluster
	after := c.after.Cluster
	if before.Version.FullyDecoded() && after.Version.FullyDecoded() {
		c.on(after.Version, Settings).value("status.desired.version", before.Info().Version, after.Info().Version)
	}
	if before.FeatureGate.FullyDecoded() && after.FeatureGate.FullyDecoded() {
		c.on(after.FeatureGate, Settings).flag("status.featureGates[MachineAPIMigration]", before.Info().MigrationGate, after.Info().MigrationGate)
	}
}
