package drift

import (
	"cmp"
	"fmt"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	configRollout = register(Rule{
		Name: "config-rollout", Family: ConfigFamily, Severity: Info,
		Fires: "A pool is rolling out a new config. The finding gives the progress, and the config that a new Node would boot.",
		Quiet: "Pools that are up to date.",
	})
	configLateNode = register(Rule{
		Name: "config-late-node", Family: ConfigFamily, Severity: Warning,
		Fires: "A Node created after its pool's rollout began runs the old config.",
		Quiet: "Older Nodes that wait their turn or are updating.",
	})
	configDegraded = register(Rule{
		Name: "config-degraded", Family: ConfigFamily, Severity: Error,
		Fires: "A Node's config state is Degraded or Unreconcilable, or a pool cannot render its config.",
		Quiet: "The states Working and Rebooting.",
	})
	configPoolConflict = register(Rule{
		Name: "config-pool-conflict", Family: ConfigFamily, Severity: Error, Grace: SettleGrace,
		Fires: "A Node matches two custom pools, so neither updates it.",
		Quiet: "A custom pool beside `worker`.",
	})
)

// RollingOut reports whether a pool has a config that not all its Nodes run.
func RollingOut(pool *object.Object) bool {
	p := pool.Pool
	return p.Target != "" && p.Finished != "" && p.Target != p.Finished
}

// BootConfig is the config that a new Node of the pool is served: the target only once some Node
// has reached it.
func BootConfig(pool *object.Object) string {
	if RollingOut(pool) && pool.Pool.Updated == 0 {
		return pool.Pool.Finished
	}
	return pool.Pool.Target
}

func (r *report) pools() {
	for _, pool := range r.Pools {
		p := pool.Pool
		if render := pool.Condition("RenderDegraded"); render.True() {
			f := configDegraded.on(pool, "pool "+pool.Name+" degraded")
			f.Field, f.Want, f.Got = "status.conditions[RenderDegraded]", "False", "True"
			f.Message = fmt.Sprintf("Pool %s is degraded and cannot render its config: %s", pool.Name, stopped(render.Message))
			f.Remedy, f.Commands = "Mend the MachineConfig that the message names.", []string{object.Command("describe", pool.Ref)}
			r.add(f)
		}
		// Where the Nodes can be seen, the degraded ones speak for themselves.
		if nodes := pool.Condition("NodeDegraded"); nodes.True() && !r.Listed(object.Node, "") {
			f := configDegraded.on(pool, "pool "+pool.Name+" degraded")
			f.Field, f.Want, f.Got = "status.conditions[NodeDegraded]", "False", "True"
			f.Message = fmt.Sprintf("Pool %s has a degraded Node: %s", pool.Name, stopped(cmp.Or(nodes.Message, nodes.Reason)))
			f.Remedy, f.Commands = "Mend what the message names on that Node.", []string{object.Command("describe", pool.Ref)}
			r.add(f)
		}
		if RollingOut(pool) {
			f := configRollout.on(pool, fmt.Sprintf("%s rollout %d/%d", pool.Name, p.Updated, p.Nodes))
			f.Field, f.Want, f.Got = "status.configuration.name", p.Target, p.Finished
			f.Message = fmt.Sprintf("Pool %s is rolling out %s: %d of %s updated. A new Node would boot %s.", pool.Name, p.Target, p.Updated, text.Count(p.Nodes, "Node"), BootConfig(pool))
			f.Remedy = "Nothing to do while it progresses."
			if p.Paused {
				f.Remedy = "The pool is paused, so it waits until spec.paused is cleared."
				f.Commands = []string{object.PatchCommand(pool.Ref, `{"spec":{"paused":false}}`)}
			}
			r.add(f)
		}
	}
}

func (r *report) nodeConfig(n *join.Node, m *join.Machine) {
	start := func(rule *Rule, summary string) Finding {
		f := rule.on(n.Object, summary)
		if m != nil {
			f.relate(m.Shown())
		}
		f.Commands = []string{object.Command("describe", n.Ref)}
		return f
	}
	current, desired, state := n.Annotations[object.CurrentConfig], n.Annotations[object.DesiredConfig], n.Annotations[object.ConfigState]
	switch {
	case state == "Degraded" || state == "Unreconcilable":
		f := start(configDegraded, "config degraded")
		f.Field, f.Want, f.Got = "metadata.annotations["+object.ConfigState+"]", "Done", state
		f.Message = fmt.Sprintf("Its machine config is %s, with currentConfig %s and desiredConfig %s: %s", state, current, desired, stopped(cmp.Or(n.Annotations[object.ConfigReason], "no reason is given")))
		f.Remedy = "Mend what the reason names; the machine-config-daemon's log on this Node has more. Its pool's rollout waits meanwhile."
		r.add(f)
	case len(n.Pools) > 1:
		f := start(configPoolConflict, "two pools")
		f.relate(n.Pools...)
		f.Field, f.Want, f.Got, f.Since = "metadata.labels", "one custom pool", n.Pools[0].Name+", "+n.Pools[1].Name, lastWrite(n.Object)
		f.Message = fmt.Sprintf("Its labels match the custom pools %s and %s, so neither updates it.", n.Pools[0].Name, n.Pools[1].Name)
		f.Remedy = "Remove one pool's label, from its Machine first if that supplies it."
		r.add(f)
	case len(n.Pools) == 1 && RollingOut(n.Pools[0]):
		pool := n.Pools[0]
		updating := pool.Condition("Updating")
		// A Node object that was restored is new, but its conditions are as old as the Node.
		ready := n.Condition("Ready").Since
		late := n.Created.After(updating.Since) && (ready.IsZero() || ready.After(updating.Since))
		if current == "" || current == pool.Pool.Target || !updating.True() || updating.Since.IsZero() || !late {
			return
		}
		f := start(configLateNode, "old config")
		f.Field, f.Want, f.Got = "metadata.annotations["+object.CurrentConfig+"]", pool.Pool.Target, current
		f.Message = fmt.Sprintf("It joined at %s, after pool %s began its rollout at %s, yet its currentConfig is the old %s, not %s. A new Node is served the old one until some Node has updated. It must drain and reboot again.", text.Stamp(n.Created), pool.Name, text.Stamp(updating.Since), current, pool.Pool.Target)
		f.Remedy = "The pool will update it in turn. Until then, keep work that needs the new config off it."
		f.Commands = []string{text.Command("oc", "adm", "cordon", "node/"+n.Name)}
		r.add(f)
	}
}
