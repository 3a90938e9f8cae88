package plan

import (
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

// scalable is a set, deployment or pool with the machines that its replicas stand for.
type scalable struct {
	subject
	snapshot *fleet.Snapshot
	// groups are the subject's own and those of its sets.
	groups []*fleet.Group
	// set is the group of the one set that makes and removes its machines. It is nil for a pool, and for
	// a deployment in a rollout.
	set *fleet.Group
}

// scaleTargetOf names what has the replicas of a group's machines: a set's deployment, if that can be seen.
func scaleTargetOf(g *fleet.Group) Target {
	if g.SetPair() != nil && g.Set.Owner != nil && g.Set.Owner.Role == object.Deployment {
		return Target{OwnerKind: MachineDeployment, Namespace: g.ID.Namespace, Name: g.Set.Owner.Name}
	}
	t, _ := TargetOf(g, nil)
	return t
}

func newScalable(s *fleet.Snapshot, sub subject) scalable {
	sc := scalable{subject: sub, snapshot: s, groups: []*fleet.Group{sub.group}}
	if sub.IsSet() {
		sc.set = sub.group
		return sc
	}
	var sets []*fleet.Group
	start, end := s.Below(sub.group.ID)
	for i := start; i < end; i++ {
		g := s.Groups.At(i)
		sc.groups = append(sc.groups, g)
		if g.SetPair() != nil {
			sets = append(sets, g)
		}
	}
	if len(sets) > 1 {
		sets = slices.DeleteFunc(sets, func(g *fleet.Group) bool { return g.Set.Shown().Set.Desired() == 0 })
	}
	if len(sets) == 1 && !awaitsRollout(s, sets[0]) {
		sc.set = sets[0]
	}
	return sc
}

// awaitsRollout reports whether a set's deployment has a newer revision.
func awaitsRollout(s *fleet.Snapshot, g *fleet.Group) bool {
	return len(g.Machines) > 0 && drift.CurrencyOf(s.Cluster, g.Set, g.Machines[0]).Rollout
}

func findScalable(s *fleet.Snapshot, t Target) (scalable, error) {
	sub, found := t.find(s)
	if !found || sub.Authoritative() == nil {
		return scalable{}, ErrGone
	}
	return newScalable(s, sub), nil
}

func (sc scalable) info() *object.SetInfo {
	o := sc.Shown()
	if o.Controller != nil {
		return &o.Controller.SetInfo
	}
	return o.Set
}

func (sc scalable) replicas() int32 { return sc.info().Desired() }

// machines lists all of its machines, those being deleted too.
func (sc scalable) machines() []*join.Machine {
	var machines []*join.Machine
	for _, g := range sc.groups {
		machines = append(machines, g.Machines...)
	}
	return machines
}

// machine finds one of its machines and that one's group, or returns nils.
func (sc scalable) machine(name string) (*fleet.Group, *join.Machine) {
	for _, g := range sc.groups {
		if m := g.Machine(name); m != nil {
			return g, m
		}
	}
	return nil, nil
}

func (sc scalable) seesMachines() bool { return sc.snapshot.Cluster.Listed(sc.Side.MachineRole(), "") }

// counted are the machines that count towards its replicas.
func (sc scalable) counted() []*join.Machine {
	if sc.set == nil {
		return join.Living(sc.machines())
	}
	return predict.CountedMachines(sc.set.Set.Shown(), sc.set.Machines)
}

// scaleDown is the choice that its set would have to make. There must be a set.
func (sc scalable) scaleDown(replicas int32, willBeMarked []string) predict.ScaleDown {
	down := predict.ScaleDown{
		Cluster:      sc.snapshot.Cluster,
		Set:          sc.set.Set.Shown(),
		Machines:     sc.counted(),
		Replicas:     replicas,
		WillBeMarked: map[string]bool{},
		Now:          sc.snapshot.Now(),
	}
	for _, name := range willBeMarked {
		down.WillBeMarked[name] = true
	}
	return down
}

// have is the number of machines that count towards its replicas. A pool need not have Machines.
func (sc scalable) have() int {
	if !sc.seesMachines() || sc.OwnerKind == MachinePool {
		return int(sc.info().Current)
	}
	return len(sc.counted())
}

// byName lists those of the named machines that it has.
func (sc scalable) byName(names []string) []*join.Machine {
	var machines []*join.Machine
	for _, name := range names {
		if _, m := sc.machine(name); m != nil {
			machines = append(machines, m)
		}
	}
	return machines
}

// miscount is what to wait for while it has more or fewer machines than replicas, or is empty.
func (sc scalable) miscount() string {
	if have := sc.have(); have != int(sc.replicas()) {
		return fmt.Sprintf("its controller: it has %d of %s", have, count(sc.replicas(), "machine"))
	}
	return ""
}

// notAtRest says what must happen before a change of replicas adds or removes exactly that many machines, or is empty.
func (sc scalable) notAtRest() string {
	if deleting := predict.TakingUpReplicas(sc.set.Set.Shown(), sc.set.Machines); len(deleting) > 0 {
		return "the deletion of " + list(namesOf(deleting)).String()
	}
	return sc.miscount()
}

// fingerprint changes with whatever in its template decides what instance a new machine gets. Records hold it.
func (sc scalable) fingerprint() string {
	t := sc.info().Template
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(fmt.Append(nil, t.ProviderSpec, t.InfraRef, t.BootstrapRef, t.Version, t.FailureDomain)))
}

// obstacle says why a write of these replicas would be refused or undone, or is nil.
func (sc scalable) obstacle(replicas int32) *Remark {
	o := sc.Authoritative()
	switch {
	case sc.Migrating():
		return whyMigrating(sc.subject)
	case !o.FullyDecoded():
		return copyUnreadable.With(sc.Side.Title())
	case o.Deleting():
		return beingDeleted.With()
	case sc.IsSet() && len(predict.SelectorMisses(o)) > 0:
		return selectorMissesTemplate.With(predict.SelectorMisses(o)[0])
	}
	if override, overridden := predict.ReplicasOverride(o, sc.CAPICluster.Object, replicas); overridden {
		return ownerWouldUndo.With(override.Advice())
	}
	return nil
}

func (sc scalable) autoscaling() predict.Autoscaling {
	set := sc.group.Set
	if !sc.IsSet() {
		set = &join.Set{Pair: *sc.Pair}
	}
	return predict.SetAutoscaling(sc.snapshot.Cluster, set, sc.Side)
}

func (sc scalable) preflight() predict.Preflight {
	return predict.PreflightOf(sc.snapshot.Cluster, sc.CAPICluster, sc.Authoritative())
}

// noNewMachines says why its controller would make no machine for now, or is nil.
func (sc scalable) noNewMachines() *Remark {
	if why := predict.Halted(sc.Pair); why != "" {
		return noMachineMade.With(why)
	}
	if preflight := sc.preflight(); preflight.Held() {
		return heldByPreflight.With(preflight.Reason, preflight.Remedy())
	}
	return nil
}

// explainNewMachines says what to expect of the machines that it makes next.
func (sc scalable) explainNewMachines(tp *TargetPlan) {
	if sc.set == nil {
		return
	}
	c := sc.snapshot.Cluster
	set := sc.set.Set
	side := set.SideOfNewMachines()
	if secret := predict.UncopiedUserData(c, set, side); secret != "" {
		tp.Say(userDataUncopied, secret)
	}
	if taints := predict.UnappliedTaints(c, &set.Pair); len(taints) > 0 {
		addUntaintedRisk(sc.snapshot, taints, unpromptedByNothing, tp)
	}
	pool := predict.BootPool(c, set)
	if pool == nil || !predict.RollingOut(pool) {
		return
	}
	rollout := pool.Pool
	if predict.BootConfig(pool) == rollout.Target {
		tp.Say(bootsNewConfig, text.ShortHash(rollout.Target), pool.Name, rollout.Updated, rollout.Nodes)
		return
	}
	tp.Say(bootsOldConfig, text.ShortHash(rollout.Finished), text.ShortHash(rollout.Target), pool.Name)
}
