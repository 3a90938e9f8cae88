package drift

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// These rules read the trails that a store leaves on the objects that it watches. A command that looks once has none.
var (
	nodeFlapping = register(Rule{
		Name: "node-flapping", Family: LifecycleFamily, Severity: Warning,
		Fires: "While watched, a Node went NotReady 3 times in 10 minutes.",
		Quiet: "A Node that is cordoned or rebooting into a new config.",
		many:  "%s keep going NotReady",
	})
	syncFlapping = register(Rule{
		Name: "sync-flapping", Family: SyncFamily, Severity: Warning, Grace: BriefGrace, MigrationOnly: true,
		Fires: "While watched, a sync failed and recovered 4 times in 10 minutes.",
		Quiet: "A launch, and a failure of under a second after an edit.",
		many:  "%s keep failing to sync",
	})
	infraLoop = register(Rule{
		Name: "infra-machine-loop", Family: LifecycleFamily, Severity: Warning,
		Fires: "While watched, a machine's infra machine was deleted 4 times in 5 minutes.",
		Quiet: "The one recreation that follows a launch or an edit.",
		many:  "%s have their infra machines recreated in a loop",
	})
	machineLoop = register(Rule{
		Name: "machine-loop", Family: LifecycleFamily, Severity: Warning,
		Fires: "While watched, a set lost a machine and two successive replacements, each within an hour.",
		Quiet: "Scale-downs, marked machines, and old ones deleted in turn.",
		many:  "%s keep losing their new machines",
	})
	remediationLoop = register(Rule{
		Name: "remediation-loop", Family: OwnerFamily, Severity: Error,
		Fires: "As `machine-loop`, where the machines were unhealthy and a health check selects them.",
		Quiet: "A health check whose replacements stay healthy.",
		many:  "%s have their machines replaced in a loop by a health check",
	})
	writersFighting = register(Rule{
		Name: "writers-fighting", Family: OwnerFamily, Severity: Warning,
		Fires: "While watched, one field manager undid another's change to replicas or a template, twice in 30 minutes.",
		Quiet: "One writer that scales up and down.",
		many:  "%s have two writers that undo each other",
	})
)

// recurrence is how often something must happen, and in what time, to be a fault.
type recurrence struct {
	times int
	span  time.Duration
}

var (
	nodeFlaps     = recurrence{3, 10 * time.Minute}
	syncFlaps     = recurrence{4, 10 * time.Minute}
	infraLosses   = recurrence{4, 5 * time.Minute}
	machineLosses = recurrence{3, time.Hour}
	rewrites      = recurrence{4, 30 * time.Minute}
)

// in returns an object's recent marks of one kind if there are enough, or else nil. The object may be nil.
func (c recurrence) in(o *object.Object, kind object.MarkKind) object.Trail {
	if o == nil || len(o.Trail) < c.times {
		return nil
	}
	marks := o.Trail.Of(kind).Within(c.span)
	if len(marks) < c.times {
		return nil
	}
	return marks
}

// finding starts one that counts until the span has passed in peace.
func (c recurrence) finding(rule *Rule, o *object.Object, summary, field string, marks object.Trail) Finding {
	f := rule.on(o, summary)
	f.Began = marks[0].Time
	f.NotAfter = marks.Last().Time.Add(c.span)
	f.at(field, "", howOften(marks))
	return f
}

func howOften(marks object.Trail) string {
	return fmt.Sprintf("%d times in %s", len(marks), duration.HumanDuration(max(marks.Last().Time.Sub(marks[0].Time), time.Second)))
}

// lastNote is a sentence that quotes the newest mark, or empty.
func lastNote(lead string, marks object.Trail) string {
	if marks.Last().Note == "" {
		return ""
	}
	return " " + lead + ": " + text.Stopped(marks.Last().Note)
}

func (r *report) nodeFlapping(n *join.Node, m *join.Machine) {
	marks := nodeFlaps.in(n.Object, object.WentNotReady)
	if marks == nil || n.Deleting() {
		return
	}
	f := nodeFlaps.finding(nodeFlapping, n.Object, "Node keeps going NotReady", "status.conditions[Ready]", marks)
	f.sharedMessage = "Their pods keep losing traffic, and may be evicted."
	f.Message = fmt.Sprintf("Node %s went NotReady %s, so its pods keep losing traffic.", n.Name, f.Got) + lastNote("The last time", marks)
	f.advise("Look for memory pressure, a restarting kubelet or a bad network path. Cordon the Node meanwhile.", ocDescribe(n.Object))
	if m != nil {
		f.relate(m.Shown())
	}
	r.add(f)
}

func (r *report) machineRecurring(_ *join.Pair, m *join.Machine) {
	marks := infraLosses.in(m.CAPI, object.InfraDeleted)
	if marks == nil {
		r.syncFlapping(&m.Pair)
		return
	}
	f := infraLosses.finding(infraLoop, m.Shown(), "infra machine keeps being lost", "spec.infrastructureRef", marks)
	f.sharedMessage = "Their infra machines are deleted and made again without end."
	f.Message = fmt.Sprintf("The %s of Machine %s is recreated in a loop: it was deleted %s.", m.CAPI.Machine.InfraRef.Kind, m.Name, f.Got)
	f.advise("Do not flip it meanwhile. Sync recreates an infra machine whose spec differs from the Machine's, so look for a webhook or "+
		"a controller that edits it.", r.controllerPods(m.CAPI))
	f.relate(m.Mirror(), m.Infra)
	r.add(f)
}

func (r *report) syncFlapping(p *join.Pair) {
	marks := syncFlaps.in(p.MAPI, object.SyncFailed)
	if marks == nil {
		return
	}
	f := syncFlaps.finding(syncFlapping, p.Shown(), "sync keeps failing", "status.conditions[Synchronized]", marks)
	f.sharedMessage = "Their mirrors are out of date again and again, which can stall a flip."
	f.Message = fmt.Sprintf("The sync of %s failed %s, which can stall a flip.", p.Shown().Ref, f.Got) + lastNote("The last time", marks)
	f.advise("Find what keeps writing to either copy, and wait with a flip until it has stopped.",
		object.Command("get", p.Shown().Ref, "--show-managed-fields", "-o", "yaml"))
	f.relate(p.Mirror())
	r.add(f)
}

func (r *report) setRecurring(g *join.Group) {
	r.syncFlapping(&g.Set.Pair)
	r.machineLoop(g.Set)
	for _, o := range g.Set.Both() {
		r.fights(o)
	}
}

func (r *report) ownerRecurring(g *join.Group) { r.fights(g.Object) }

// lossChain is the longest run of losses in which each machine was made after the loss before. Of equals it is the latest.
func lossChain(trail object.Trail) object.Trail {
	var longest, open object.Trail
	// earlier holds, for each replacement, the chain that led to it.
	earlier := map[string]object.Trail{}
	for _, m := range trail.Of(object.MachineLost, object.MachineFailed, object.MachineAdded) {
		if m.Kind == object.MachineAdded {
			earlier[m.To] = open
			continue
		}
		chain := earlier[m.From]
		if m.Time.Sub(chain.Last().Time) > machineLosses.span {
			chain = nil
		}
		open = slices.Concat(chain, object.Trail{m})
		if len(open) >= min(len(longest), machineLosses.times) {
			longest = open
		}
	}
	return longest
}

func (r *report) machineLoop(s *join.Set) {
	set := s.Shown()
	if len(set.Trail) < machineLosses.times {
		return
	}
	chain := lossChain(set.Trail)
	if len(chain) < machineLosses.times {
		return
	}
	check := slices.IndexFunc(s.HealthChecks, func(o *object.Object) bool { return o.Role.Side() == s.Side })
	if check < 0 || chain.Last().Kind != object.MachineFailed {
		f := machineLosses.finding(machineLoop, set, "machines keep being lost", "status.replicas", chain)
		f.sharedMessage = "Each new machine is deleted in its turn, so capacity never settles."
		f.Message = fmt.Sprintf("Set %s keeps losing its machines: each replacement was deleted in its turn, %s.", set.Name, f.Got) +
			lastNote("The last, "+chain.Last().From, chain)
		f.advise("Find what deletes them: a spot interruption, a script or another controller.", ocDescribe(set))
		r.add(f)
		return
	}
	healthCheck := s.HealthChecks[check]
	f := machineLosses.finding(remediationLoop, set, "health check keeps replacing", "status.replicas", chain)
	f.sharedMessage = "Each replacement is as unhealthy as the machine before it."
	f.Message = fmt.Sprintf("Health check %s keeps replacing the machines of %s, %s, and each replacement is unhealthy too.", healthCheck.Name, set.Name, f.Got) +
		lastNote("The last, "+chain.Last().From, chain)
	f.advise("Pause the health check, so that a machine stays to be examined. Then fix the template, or raise nodeStartupTimeout.",
		object.Command("annotate", healthCheck.Ref, object.CAPIPaused+"="))
	f.relate(healthCheck)
	r.add(f)
}

// fights looks at one copy. On a mirror, an echo of a fight over the other copy has one writer, and so is none.
func (r *report) fights(o *object.Object) {
	r.fight(o, object.ReplicasWritten, "spec.replicas")
	r.fight(o, object.TemplateWritten, "spec.template")
}

func (r *report) fight(o *object.Object, kind object.MarkKind, field string) {
	marks := rewrites.in(o, kind)
	// undone pairs each write that another writer took back with the write that did so.
	var undone object.Trail
	for i := 0; i+1 < len(marks); i++ {
		write, next := marks[i], marks[i+1]
		if write.By != "" && next.By != "" && write.By != next.By && next.To == write.From {
			undone = append(undone, write, next)
			i++
		}
	}
	if len(undone) < rewrites.times {
		return
	}
	write, undo := undone[len(undone)-2], undone.Last()
	undone = undone.Without(func(m object.Mark) bool { return m.By != write.By && m.By != undo.By })
	if len(undone) < rewrites.times {
		return
	}
	f := rewrites.finding(writersFighting, o, "edits keep being undone", field, undone)
	f.sharedMessage = fmt.Sprintf("The writers %s and %s undo each other's changes to %s.", write.By, undo.By, field)
	f.Message = fmt.Sprintf("Two writers undo each other on %s: %s and %s changed %s %s.", o.Ref, write.By, undo.By, field, f.Got)
	if kind == object.ReplicasWritten {
		f.Message += fmt.Sprintf(" The first wants %s and the second %s, so machines come and go.", write.To, undo.To)
	}
	f.because(write.By + " " + undo.By)
	f.advise("Leave the field to one of them. If one applies it from Git, change it there or take it out of the manifest.",
		object.Command("get", o.Ref, "--show-managed-fields", "-o", "yaml"))
	r.add(f)
}
