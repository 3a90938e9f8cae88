package actions

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

const scaleTimeout = 15 * time.Minute

// ParseReplicas reads a count as an operator types it.
func ParseReplicas(s string) (int32, error) {
	n, err := strconv.ParseUint(strings.TrimSpace(s), 10, 31)
	switch {
	case strings.TrimSpace(s) == "":
		return 0, errors.New("give the number of machines wanted")
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%s is too many machines", s)
	case err != nil:
		return 0, fmt.Errorf("%q is no count of machines: give a whole number, 0 or more", s)
	}
	return int32(n), nil
}

// Scale plans to give a set that many replicas, on the side in charge. A scale-down removes the
// chosen machines first, if any are named.
func Scale(s *fleet.Snapshot, set string, replicas int32, chosen []string) *Plan {
	t := Target{Name: set}
	plan := &Plan{
		Title: fmt.Sprintf("Scale %s to %d", t, replicas), action: "scale", timeout: scaleTimeout,
		replan: func(s *fleet.Snapshot) *Plan { return Scale(s, set, replicas, chosen) },
	}
	if sub, found := t.find(s); found && sub.Shown().Set.Desired() != replicas {
		current := sub.Shown().Set.Desired()
		plan.Title = fmt.Sprintf("Scale %s %s, from %d to %d", t, map[bool]string{true: "up", false: "down"}[replicas > current], current, replicas)
	}
	plan.add(newPart(s, t, func(s *fleet.Snapshot, sub subject, pt *part) {
		(&scaling{s: s, subject: sub, replicas: replicas, chosen: chosen, part: pt}).plan()
	}))
	return plan
}

type scaling struct {
	s *fleet.Snapshot
	subject
	replicas int32
	chosen   []string
	part     *part
}

func (sc *scaling) plan() {
	set := sc.Authoritative()
	misses := drift.SelectorMisses(set)
	switch {
	case sc.replicas < 0:
		sc.part.refuse("replicas must be 0 or more, not %d.", sc.replicas)
	case sc.Migrating():
		sc.part.refuse(migratingRefusal)
	case !set.FullyDecoded():
		sc.part.refuse("the %s set is in charge, and it is malformed or cannot be read.", sc.Side.Title())
	case set.Deleting():
		sc.part.refuse("it is being deleted.")
	case len(misses) > 0:
		sc.part.refuse("its selector misses its template's label %s, so it cannot count its machines. Replace the set.", misses[0])
	case set.Owner("MachineDeployment") != "":
		sc.part.refuse("MachineDeployment %s owns it and would undo the change. Scale that instead.", set.Owner("MachineDeployment"))
	}
	if len(sc.part.refusals) > 0 {
		return
	}
	current := set.Set.Desired()
	request := patchStep(set, fmt.Sprintf("scale from %d to %d", current, sc.replicas), sc.replicas, "spec", "replicas")
	request.undo = sc.command("scale", "--replicas", fmt.Sprint(current))
	if len(request.changes) == 0 && len(sc.chosen) == 0 {
		sc.part.note("%s already asks for %s.", sc.Target, text.Count(current, "replica"))
		return
	}
	sc.part.checks = []string{fmt.Sprintf("%s is in charge, so the %s is patched", sc.Side.Title(), set.Noun())}
	sc.warn(current)
	if sc.replicas > current {
		sc.explainGrowth()
	}
	sc.shrink(&request)
	if len(request.changes) > 0 {
		sc.part.steps = append(sc.part.steps, request)
	}
	sc.part.stages = sc.stages()
}

func (sc *scaling) warn(current int32) {
	set, change := sc.Authoritative(), int64(sc.replicas)-int64(current)
	switch {
	case sc.replicas == 0 && current > 0:
		sc.part.risk("scaling to zero removes every machine of the set.")
	case change > 10 && change > int64(current):
		sc.part.risk("%d to %d adds %s, which is a surprising amount.", current, sc.replicas, text.Count(change, "machine"))
	case -change > 3 && -change > int64(sc.replicas):
		sc.part.risk("%d to %d removes more than half of the set, which is a surprising amount.", current, sc.replicas)
	}
	if bounds, ok := drift.Autoscaled(sc.group.Set); ok && sc.Side == object.MAPI {
		sc.part.risk("the autoscaler manages it (%s replicas) and may undo this.", bounds)
	} else if sc.Side == object.CAPI && set.HasAnnotation(object.CAPIAutoscalerMax) {
		sc.part.risk("an autoscaler manages it (%s to %s replicas) and may undo this.", set.Annotations[object.CAPIAutoscalerMin], set.Annotations[object.CAPIAutoscalerMax])
	}
	if manager := otherManager(set); manager != "" {
		sc.part.risk("%s manages it and will probably undo this. Change the replicas there.", manager)
	}
	if sc.Pending() {
		sc.part.risk("a flip is armed. If it fires while the scale lands, it can wedge. Withdraw it first.")
	}
	if sc.Side == object.CAPI && set.HasAnnotation(object.CAPIPaused) || set.Condition(object.Paused).True() {
		sc.part.risk("it is paused, so nothing happens until it is unpaused.")
	}
}

// otherManager names a tool that keeps rewriting the set.
func otherManager(set *object.Object) string {
	for _, tool := range []struct{ name, key, manager string }{
		{"Hive", "hive.openshift.io/machine-pool", "hive"},
		{"Argo CD", "argocd.argoproj.io/tracking-id", "argocd"},
		{"Argo CD", "argocd.argoproj.io/instance", "argocd"},
		{"Flux", "kustomize.toolkit.fluxcd.io/name", "kustomize-controller"},
		{"Flux", "helm.toolkit.fluxcd.io/name", "helm-controller"},
	} {
		if set.HasLabel(tool.key) || set.HasAnnotation(tool.key) ||
			slices.ContainsFunc(set.Managers, func(m object.Manager) bool { return strings.HasPrefix(m.Name, tool.manager) }) {
			return tool.name
		}
	}
	return ""
}

func (sc *scaling) explainGrowth() {
	c, side := sc.s.Cluster, sc.group.Set.SideOfNewMachines()
	if sc.Migration().Actual != "" {
		sc.part.note("New machines will be run by %s.", side.Title())
	}
	// A Node boots the config of the pool that its user data asks for, whatever its labels say.
	secret := c.Converter.Spec(sc.Source(sc.Side), sc.Side).Value(convert.UserData)
	pool, _, _ := strings.Cut(cmp.Or(secret, drift.CopiedUserData), "-user-data")
	if !slices.ContainsFunc(c.Pools, func(p *object.Object) bool { return p.Name == pool }) {
		pool = "worker"
	}
	for _, p := range c.Pools {
		switch {
		case p.Name != pool || !drift.RollingOut(p):
		case drift.BootConfig(p) == p.Pool.Target:
			sc.part.note("Pool %s is mid-rollout (%d of %d updated). New Nodes will boot the new config, %s.", pool, p.Pool.Updated, p.Pool.Nodes, p.Pool.Target)
		default:
			sc.part.note("Pool %s is mid-rollout and no Node has updated yet. New Nodes will boot the old config, %s, then reboot into %s.", pool, p.Pool.Finished, p.Pool.Target)
		}
	}
	if side == object.CAPI && secret != "" && secret != drift.CopiedUserData && c.OnOpenShift(sc.Shown()) {
		sc.part.note("OpenShift does not copy the user-data Secret %s to Cluster API's namespace. Unless someone has, new machines will not boot.", secret)
	}
}

func (sc *scaling) stages() []stage {
	t, replicas, side := sc.Target, int(sc.replicas), sc.Side
	visible := sc.s.Cluster.Listed(side.MachineRole(), "")
	old := map[string]bool{}
	for _, m := range sc.group.Machines {
		old[m.Name] = m.Shown().Deleting()
	}
	until := func(text string, waiting func(now subject) (string, error)) stage {
		return stage{text: text, check: func(s *fleet.Snapshot) (bool, string, error) {
			now, found := t.find(s)
			if !found || now.On(side) == nil {
				return false, "", errGone
			}
			if asked := now.On(side).Set.Desired(); int(asked) != replicas {
				return false, "", fmt.Errorf("the write was undone: another writer set spec.replicas to %d", asked)
			}
			what, err := waiting(now)
			return what == "" && err == nil, what, err
		}}
	}
	arrival := "the new machines have Nodes"
	if sc.replicas < sc.Authoritative().Set.Desired() {
		arrival = "the removed machines are gone"
	}
	return []stage{
		until("the set has "+text.Count(replicas, "machine"), func(now subject) (string, error) {
			have := int(now.On(side).Set.Current)
			if visible {
				have = len(counted(now.group, side))
			}
			if have == replicas {
				return "", nil
			}
			return "the MachineSet controller: the set has " + strconv.Itoa(have), nil
		}),
		until(arrival, func(now subject) (string, error) {
			var waiting []string
			for _, m := range now.group.Machines {
				switch wasDeleting, known := old[m.Name]; {
				case !known && m.Failed():
					return "", fmt.Errorf("the new machine %s has Failed: %s", m.Name, m.Shown().Machine.Failure)
				case !known && m.NodeName() == "", !wasDeleting && m.Shown().Deleting():
					waiting = append(waiting, m.Name+" ("+cmp.Or(m.Phase(), "new")+")")
				}
			}
			return text.List(waiting), nil
		}),
	}
}

// counted are the machines that a set counts, and chooses among: the living ones of its own API.
func counted(g *fleet.Group, side object.Side) []*join.Machine {
	return slices.DeleteFunc(join.Living(g.Machines), func(m *join.Machine) bool { return m.On(side) == nil })
}

// machineNames leaves none out, as text.List would: these are the machines to be destroyed.
func machineNames(machines []*join.Machine) string {
	names := make([]string, len(machines))
	for i, m := range machines {
		names[i] = m.Name
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
