package drift

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	configRollout = register(Rule{
		Name: "config-rollout", Family: ConfigFamily, Severity: Info,
		Fires: "A pool is rolling out a new config, or a cordoned Node holds that up.",
		Quiet: "Pools that are up to date.",
		many:  "%s are rolling out a config",
	})
	configLateNode = register(Rule{
		Name: "config-late-node", Family: ConfigFamily, Severity: Warning,
		Fires: "A Node created after its pool's rollout began runs the old config.",
		Quiet: "Older Nodes that wait their turn or are updating.",
		many:  "%s joined with an old config",
	})
	configDegraded = register(Rule{
		Name: "config-degraded", Family: ConfigFamily, Severity: Error,
		Fires: "A Node's config is Degraded or Unreconcilable, or a pool is degraded.",
		Quiet: "The states Working and Rebooting.",
		many:  "%s have a degraded config",
	})
	configPoolConflict = register(Rule{
		Name: "config-pool-conflict", Family: ConfigFamily, Severity: Error, Grace: SettleGrace,
		Fires: "A Node, even a master, matches two custom pools, so no pool updates it.",
		Quiet: "A custom pool beside `worker`.",
		many:  "%s match two config pools",
	})
	configNoPool = register(Rule{
		Name: "config-no-pool", Family: ConfigFamily, Severity: Warning, Grace: SettleGrace,
		Fires: "A Node matches no pool, so it gets no config or upgrades.",
		Quiet: "Windows Nodes, and those with neither Machine nor config.",
		many:  "%s are in no config pool",
	})
)

func (r *report) pools() {
	for _, pool := range r.Pools {
		if render := pool.Condition("RenderDegraded"); render.True() {
			r.add(degradedPool(pool, RenderFailed, render, "cannot render its config"))
		}
		// Where the Nodes can be seen, the degraded ones have findings of their own.
		if nodes := pool.Condition("NodeDegraded"); nodes.True() && !r.Listed(object.Node, "") {
			r.add(degradedPool(pool, NodeDegraded, nodes, "has a degraded Node"))
		}
		explained := pool.Condition("RenderDegraded").True() || pool.Condition("NodeDegraded").True()
		if other := inConditions(pool, degradedOtherwise); other.Found() && !explained {
			r.add(degradedPool(pool, "", other.Condition, "is Degraded"))
		}
		if predict.RollingOut(pool) {
			r.add(poolRollout(pool))
		}
	}
}

// degradedOtherwise tells the conditions that say why a pool is degraded, such as a failed build or image pull.
func degradedOtherwise(c object.Condition) bool {
	return strings.HasSuffix(c.Type, "Degraded") && c.Message != ""
}

func degradedPool(pool *object.Object, cause Cause, condition object.Condition, problem string) Finding {
	f := configDegraded.on(pool, "pool "+pool.Name+" degraded")
	f.Cause = cause
	f.at("status.conditions["+condition.Type+"]", "False", "True")
	f.Message = fmt.Sprintf("Pool %s %s: %s", pool.Name, problem, text.Stopped(cmp.Or(condition.Message, condition.Reason, "no reason is given")))
	f.because(condition.Message)
	f.Remedy = "Correct or remove the MachineConfig, or repair the Node, that the message names. The pool's rollout has stopped until then."
	f.commands = []string{object.Command("describe", pool.Ref)}
	return f
}

func poolDegraded(pool *object.Object) bool {
	return pool.Condition("Degraded").True() || pool.Condition("NodeDegraded").True() || pool.Condition("RenderDegraded").True()
}

func poolRollout(pool *object.Object) Finding {
	p := pool.Pool
	f := configRollout.on(pool, fmt.Sprintf("%s pool %d/%d updated", pool.Name, p.Updated, p.Nodes))
	f.at("status.configuration.name", p.Target, p.Finished)
	state := "is rolling out"
	switch {
	case poolDegraded(pool):
		state = "is Degraded and has stopped rolling out"
		f.Remedy = "Fix the Node or MachineConfig that the pool's conditions name."
		f.commands = []string{object.Command("describe", pool.Ref)}
	case p.Paused:
		state = "is paused, and waits to roll out"
		f.Remedy = "Unless the pause is still wanted, clear spec.paused. The pool then drains and reboots its Nodes in turn."
		f.commands = []string{object.PatchCommand(pool.Ref, `{"spec":{"paused":false}}`)}
	default:
		f.Remedy = "Nothing to do while it progresses."
	}
	f.Message = fmt.Sprintf("Pool %s %s %s: %d of %s updated. A new Node would boot %s.",
		pool.Name, state, text.ShortHash(p.Target), p.Updated, text.Count(p.Nodes, "Node"), text.ShortHash(predict.BootConfig(pool)))
	return f
}

// nodeConfig checks a Node against its config pool. The machine can be nil.
func (r *report) nodeConfig(n *join.Node, m *join.Machine) {
	state := n.Annotations[object.ConfigState]
	var f Finding
	switch {
	case state == "Degraded" || state == "Unreconcilable":
		f = degradedNode(n, state, n.Annotations[object.ConfigReason])
	case poolBlames(n):
		f = degradedNode(n, "Degraded", n.Pools[0].Condition("NodeDegraded").Message)
	case len(n.Pools) > 1:
		f = poolConflict(n)
	case len(n.Pools) == 0 && r.shouldHavePool(n, m):
		f = noPool(n)
	case len(n.Pools) == 1 && joinedWithOldConfig(n):
		f = lateNode(n)
	case len(n.Pools) == 1 && cordonHoldsRollout(n):
		f = cordonedNode(n)
	default:
		return
	}
	if m != nil {
		f.relate(m.Shown())
	}
	if f.commands == nil {
		f.commands = []string{object.Command("describe", n.Ref)}
	}
	r.add(f)
}

// poolBlames reports whether a pool names as degraded a Node whose own annotations were blanked, as in an Insights archive.
func poolBlames(n *join.Node) bool {
	if len(n.Pools) != 1 || n.Annotations[object.ConfigState] != "" {
		return false
	}
	degraded := n.Pools[0].Condition("NodeDegraded")
	return degraded.True() && strings.Contains(degraded.Message, "Node "+n.Name+" ")
}

func degradedNode(n *join.Node, state, reason string) Finding {
	reason = cmp.Or(reason, "no reason is given")
	f := configDegraded.on(n.Object, "config degraded")
	f.Cause = NodeDegraded
	f.at("metadata.annotations["+object.ConfigState+"]", "Done", state)
	f.Message = fmt.Sprintf("Node %s cannot apply its machine config, which stops its pool's rollout. Its state is %s: %s", n.Name, state, text.Stopped(reason))
	if current := n.Annotations[object.CurrentConfig]; current != "" {
		f.Message += fmt.Sprintf(" Its currentConfig is %s, and its desiredConfig %s.", text.ShortHash(current), text.ShortHash(n.Annotations[object.DesiredConfig]))
	}
	f.because(reason)
	f.Remedy = "Read the machine-config-daemon's log on this Node, and put right the file, image or drain that it names."
	return f
}

func poolConflict(n *join.Node) Finding {
	var pools []string
	for _, pool := range n.Pools {
		pools = append(pools, pool.Name)
	}
	f := configPoolConflict.on(n.Object, "in two config pools")
	f.relate(n.Pools...)
	f.at("metadata.labels", "one custom pool", text.List(pools))
	f.Since = lastWrite(n.Object)
	f.Message = fmt.Sprintf("No pool updates Node %s, because its labels match the custom pools %s.", n.Name, text.List(pools))
	f.because(f.Got)
	f.Remedy = "Keep one custom pool's label and remove the rest, from the Node's Machine first if that supplies them."
	return f
}

// shouldHavePool reports whether it is a fault, and not a gap in what can be seen, that no pool matches a Node.
func (r *report) shouldHavePool(n *join.Node, m *join.Machine) bool {
	managed := m != nil || n.HasAnnotation(object.CurrentConfig)
	if !managed || !n.FullyDecoded() || n.Deleting() || len(n.Labels) == 0 || n.Labels["kubernetes.io/os"] == "windows" {
		return false
	}
	hasRole := false
	for key := range n.Labels {
		if predict.ValueHidden(n.Object, object.Labels, key) {
			return false
		}
		hasRole = hasRole || isRole(key)
	}
	seen := map[string]bool{}
	for _, pool := range r.Pools {
		if !pool.FullyDecoded() {
			return false
		}
		seen[pool.Name] = true
	}
	if n.HasLabel(object.NodeRolePrefix+"master") && !seen["master"] {
		return false
	}
	// Custom pools select by role, so one that is out of sight cannot have a Node without any.
	return seen["worker"] && (r.Listed(object.ConfigPool, "") || !hasRole)
}

func noPool(n *join.Node) Finding {
	f := configNoPool.on(n.Object, "in no config pool")
	f.at("metadata.labels", "the label of a config pool", "none")
	f.Since = lastWrite(n.Object)
	f.Message = fmt.Sprintf("Node %s gets no config changes and no upgrades, because its labels match no machine config pool.", n.Name)
	f.Remedy = "Give it a pool's label, such as " + object.NodeRolePrefix + "worker, or create a pool for its role. The pool may then drain and reboot it."
	return f
}

// joinedWithOldConfig reports whether a Node that has one pool joined during its rollout, and is not updated yet.
func joinedWithOldConfig(n *join.Node) bool {
	pool := n.Pools[0]
	updating := pool.Condition("Updating")
	current := n.Annotations[object.CurrentConfig]
	if !predict.RollingOut(pool) || !updating.True() || updating.Since.IsZero() || current == "" || current == pool.Pool.Target {
		return false
	}
	// A Node object that was restored is new, but its conditions are as old as the Node.
	ready := n.Condition("Ready").Since
	return n.Created.After(updating.Since) && (ready.IsZero() || ready.After(updating.Since))
}

func lateNode(n *join.Node) Finding {
	pool := n.Pools[0]
	current := n.Annotations[object.CurrentConfig]
	f := configLateNode.on(n.Object, "joined with old config")
	f.at("metadata.annotations["+object.CurrentConfig+"]", pool.Pool.Target, current)
	f.Message = fmt.Sprintf("Node %s must drain and reboot again: it joined during the rollout of pool %s, with the old currentConfig %s, not %s.",
		n.Name, pool.Name, text.ShortHash(current), text.ShortHash(pool.Pool.Target))
	f.because(pool.Name)
	f.commands = []string{object.Command("get", pool.Ref)}
	updatingNow := n.Annotations[object.DesiredConfig] == pool.Pool.Target
	switch {
	case updatingNow:
		f.Remedy = "Wait: the pool is updating this Node now."
	case poolDegraded(pool):
		f.Remedy = "The pool is Degraded and has stopped. Fix that, and it updates this Node in turn."
	case n.Node.Unschedulable:
		f.cure(Uncordon, "The pool never updates a cordoned Node, and counts it against maxUnavailable. Uncordon it, unless it is cordoned for other work.",
			uncordoning(n))
	case pool.Pool.Paused:
		f.Remedy = "The pool is paused. Once spec.paused is cleared, it updates this Node in turn."
	default:
		f.Remedy = "Wait for the pool to update it. Do not cordon it: that stops the pool."
	}
	return f
}

// cordonHoldsRollout reports whether someone other than its pool has cordoned a Node in a rollout. One that has the
// new config already counts against maxUnavailable all the same.
func cordonHoldsRollout(n *join.Node) bool {
	pool := n.Pools[0]
	desired := n.Annotations[object.DesiredConfig]
	itsTurn := desired == pool.Pool.Target && desired != n.Annotations[object.CurrentConfig]
	idle := desired != "" && !itsTurn && n.Annotations[object.ConfigState] == "Done"
	return n.Node.Unschedulable && idle && predict.RollingOut(pool) && !pool.Pool.Paused
}

func cordonedNode(n *join.Node) Finding {
	pool := n.Pools[0]
	f := configRollout.on(n.Object, "cordon holds rollout")
	f.Cause = NodeCordoned
	f.many = "%s are cordoned, which holds up a config rollout"
	f.at("spec.unschedulable", "false", "true")
	f.Message = fmt.Sprintf("The rollout of pool %s cannot finish while Node %s is cordoned: "+
		"the pool updates no cordoned Node, and counts it against maxUnavailable.", pool.Name, n.Name)
	f.because(pool.Name)
	f.cure(Uncordon, "Uncordon the Node, unless it is cordoned for other work.", uncordoning(n))
	return f
}
