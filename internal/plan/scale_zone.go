package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

// zoned is a set, a deployment or a pool that makes its machines in one zone.
type zoned struct {
	scalable
	zone *fleet.Zone
	// before is its replicas before the emptying began, and wanted those that it is to have.
	before, wanted int32
}

// planZone plans the emptying of a zone. Planned again half way, it goes on to the same counts.
func (r *Scale) planZone(s *fleet.Snapshot, p *Plan) {
	p.Title = "Empty zone " + r.EmptyZone
	counts := r.emptyZone(s, p)
	if len(r.Counts) == 0 {
		r.Counts = counts
	}
	r.planSeveral(s, p)
	resume := command{"scale"}
	grows := false
	for _, c := range r.Counts {
		resume = append(resume, fmt.Sprint(c.Target, "=", c.Replicas.Count))
		grows = grows || c.Replicas.Count > 0
	}
	if grows && !p.Empty() {
		p.Say(resumeCounts, resume)
	}
}

// emptyings groups the jobs that worked on emptying a zone. Each group ends with the one that finished, but the last may have none.
func emptyings(history []journal.Job, zone string) [][]journal.Job {
	groups := [][]journal.Job{nil}
	for _, job := range history {
		if zone == "" || zoneEmptiedBy(job) != zone {
			continue
		}
		last := len(groups) - 1
		groups[last] = append(groups[last], job)
		if job.Outcome == journal.JobDone {
			groups = append(groups, nil)
		}
	}
	return groups
}

func zoneEmptiedBy(job journal.Job) string {
	if len(job.Records) == 0 {
		return ""
	}
	return job.Records[0].EmptyZone
}

// unfinishedWrites are those of the jobs that began to empty the zone, since the last that finished.
func (r *Scale) unfinishedWrites() []pastWrite {
	groups := emptyings(r.History, r.EmptyZone)
	return netWrites(journal.Records(groups[len(groups)-1]))
}

// replicasBefore takes back what some writes did to the replicas, unless someone has changed them since.
func (sc scalable) replicasBefore(writes []pastWrite) int32 {
	for _, w := range writes {
		c, scaled := w.change(replicasPath)
		if scaled && w.uid == sc.Shown().UID && replicasOf(c.New) == sc.replicas() {
			return replicasOf(c.Old)
		}
	}
	return sc.replicas()
}

// emptyZone works out the counts that take a zone's sets to zero, and add as many machines to their peers in
// other zones. It says what it cannot do.
func (r *Scale) emptyZone(s *fleet.Snapshot, p *Plan) []Count {
	var leaving, others []*zoned
	var names []string
	unfinished := r.unfinishedWrites()
	for _, zone := range s.Zones() {
		for _, share := range zone.Shares {
			t, _ := TargetOf(share.Group, nil)
			sc, err := findScalable(s, t)
			if !share.Bound || err != nil {
				continue
			}
			names = append(names, zone.Name)
			chosen := len(r.Named) == 0 || slices.ContainsFunc(r.Named, func(named Target) bool { return holderOf(s, named) == t })
			before := sc.replicasBefore(unfinished)
			if zone.Name != r.EmptyZone {
				others = append(others, &zoned{sc, zone, before, before})
			} else if chosen {
				leaving = append(leaving, &zoned{sc, zone, before, 0})
			}
		}
	}
	p.add(r.zoneObstacle(s, leaving, names))
	if p.Refused() {
		return nil
	}
	explainRest(leaving[0].zone, p)
	leaving = slices.DeleteFunc(leaving, func(z *zoned) bool { return z.before == 0 })
	if !slices.ContainsFunc(leaving, func(z *zoned) bool { return z.replicas() > 0 }) {
		p.Say(zoneIsEmpty, r.EmptyZone)
		return nil
	}
	p.Say(volumesStay, r.EmptyZone)
	var alone []Target
	for _, z := range leaving {
		if !z.spreadOver(others) {
			alone = append(alone, z.Target)
		}
	}
	if len(alone) > 0 {
		p.Say(noPeer, listTargets(alone)).AtStake = listTargets(alone)
	}
	var counts []Count
	for _, z := range slices.Concat(others, leaving) {
		if z.wanted == z.before {
			continue
		}
		// A peer never shrinks, though it may have grown for a set that is left out now.
		if z.zone.Name != r.EmptyZone {
			z.wanted = max(z.wanted, z.replicas())
		}
		counts = append(counts, Count{z.Target, Replicas{Count: z.wanted}})
	}
	return counts
}

func (r *Scale) zoneObstacle(s *fleet.Snapshot, leaving []*zoned, names []string) *Remark {
	for _, h := range s.Kinds {
		if unreadable(h) && h.Kind.Role.IsSet() && len(r.Named) == 0 {
			return zoneUnseen.With(r.EmptyZone, h.Kind)
		}
	}
	for _, named := range r.Named {
		if !slices.ContainsFunc(leaving, func(z *zoned) bool { return z.Target == holderOf(s, named) }) {
			return notInZone.With(named, r.EmptyZone)
		}
	}
	switch {
	case len(leaving) == 0:
		slices.Sort(names)
		return noSuchZone.With(r.EmptyZone, text.Suggest(r.EmptyZone, slices.Compact(names)))
	case slices.ContainsFunc(leaving, func(z *zoned) bool { return z.zone != leaving[0].zone }):
		return zoneOfSeveral.With(r.EmptyZone)
	default:
		return nil
	}
}

// explainRest names the machines that no scale takes out of a zone, such as a master.
func explainRest(zone *fleet.Zone, p *Plan) {
	var rest []string
	for _, share := range zone.Shares {
		if !share.Bound {
			rest = append(rest, namesOf(share.Machines)...)
		}
	}
	if len(rest) > 0 {
		p.Say(staysInZone, list(rest))
	}
}

// spreadOver hands its replicas, one by one, to the smallest of its peers. A peer that someone has emptied is
// used only if there is no other. It reports whether there is any.
func (z *zoned) spreadOver(others []*zoned) bool {
	kind := z.nodeKind()
	peers := slices.DeleteFunc(slices.Clone(others), func(other *zoned) bool {
		return other.zone.Cluster != z.zone.Cluster || other.nodeKind() != kind || !other.canGrow()
	})
	if inUse := slices.DeleteFunc(slices.Clone(peers), func(peer *zoned) bool { return peer.before == 0 }); len(inUse) > 0 {
		peers = inUse
	}
	if len(peers) == 0 {
		return false
	}
	for range z.before {
		slices.MinFunc(peers, func(a, b *zoned) int { return cmp.Compare(a.wanted, b.wanted) }).wanted++
	}
	return true
}

func (z *zoned) canGrow() bool {
	failing := slices.ContainsFunc(join.Living(z.machines()), func(m *join.Machine) bool { return launchFailed(z.scalable, m) })
	return !failing && z.obstacle(z.wanted+1) == nil && z.noNewMachines() == nil
}

// nodeKind is equal for sets whose Nodes can run the same pods, their zones apart.
func (z *zoned) nodeKind() string {
	info := z.info()
	labels := maps.Clone(info.TemplateMetadata.Labels)
	if z.Side == object.MAPI {
		labels = convert.MetadataToCAPI(info.TemplateMetadata, info.Template.NodeMetadata).Labels
	}
	maps.DeleteFunc(labels, func(key, value string) bool {
		namesItself := value == z.Name || value == z.zone.Name
		return namesItself || slices.Contains(nameLabels, key) || key == object.MAPIClusterLabel || key == object.CAPIClusterLabel
	})
	taints := object.SpellTaints(slices.Concat(info.Template.Taints, predict.MovedTaints(z.Shown())))
	slices.Sort(taints)
	spec := z.snapshot.Cluster.Converter.Spec(z.Source(z.Side), z.Side)
	return fmt.Sprintln(spec.Value(convert.InstanceType), spec.Value(convert.Spot), labels, taints)
}
