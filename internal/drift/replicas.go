package drift

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	missingMachines = register(Rule{
		Name: "missing-machines", Family: LifecycleFamily, Severity: Warning, Grace: FlipGrace,
		Fires: "A set has fewer machines than replicas for 2 minutes, or at once with an explicit error.",
		Quiet: "Manifests, and sets whose machines have their own findings.",
		many:  "%s have too few machines",
	})
	conditionFailing = register(Rule{
		Name: "condition-failing", Family: LifecycleFamily, Severity: Warning, Grace: FlipGrace,
		Fires: "A set, owner, control plane or Cluster has a fault that nothing below it explains.",
		Quiet: "Mirrors, OpenShift's own Cluster, a topology's upgrade, and a wait under 10 minutes.",
		many:  "%s are unhealthy",
	})
)

// replicas reports a set that does not have what its spec asks for.
func (r *report) replicas(g *join.Group) {
	s := g.Set
	o := s.Authoritative()
	if !o.FullyDecoded() || o.Manifest && o.UID == "" || s.Migrating() {
		return
	}
	// A paused Cluster and a broken selector are reported as what they are.
	if s.Side == object.CAPI && s.CAPICluster.Paused() || len(predict.SelectorMisses(o)) > 0 {
		return
	}
	// Cluster API replaces a machine only once it is gone.
	have := len(g.Machines)
	if s.Side == object.MAPI {
		have = len(join.Living(g.Machines))
	}
	want := int(o.Set.Desired())
	allSeen := r.Listed(s.Side.MachineRole(), "") || have >= want
	switch {
	case o.Set.Replicas == nil:
	case have < want && have+len(s.Orphans) >= want:
		// Its machines have lost their owner, and say so.
	case allSeen && have < want:
		r.shortSet(g, have, fmt.Sprintf("MachineSet %s wants %s and has %d.", s.Name, text.Count(want, "machine"), have))
	case !allSeen && o.Status != nil && int(o.Set.Ready) < want && r.allWell(g.Machines):
		r.shortSet(g, int(o.Set.Ready), fmt.Sprintf("MachineSet %s wants %s and, by its status, has %d ready.", s.Name, text.Count(want, "machine"), o.Set.Ready))
	case !r.Listed(s.Side.MachineRole(), "") && have <= want && int(o.Set.Current) > want:
		r.surplusByStatus(o)
	default:
		r.failingCondition(o, func() bool { return r.allWell(g.Machines) })
	}
}

func (r *report) shortSet(g *join.Group, have int, message string) {
	s := g.Set
	o := s.Authoritative()
	f := missingMachines.on(o, text.Count(int(o.Set.Desired())-have, "machine")+" missing")
	f.relate(s.Mirror())
	f.at("spec.replicas", fmt.Sprint(o.Set.Desired()), strconv.Itoa(have))
	f.Since = lastWrite(o)
	f.Message = message
	f.detail = f.Summary
	f.advise("Read its Events, and check that its controller is running.", ocDescribe(o), r.controllerPods(o))

	d := r.explain(&f, o, best(inScalingUp(o), inObject(o), eventsOn(o, s.Events).best()))
	if d.specific() {
		f.Summary += ": " + d.brief()
	}
	r.explainPreflight(&f, s.CAPICluster, o, d)
	switch {
	case o.HasAnnotation(object.CAPIPaused) && s.Side == object.CAPI:
		f.Message += " The annotation " + object.CAPIPaused + " pauses it."
		f.curePause(o, "Unless it is paused on purpose, remove the annotation.")
	case d.weight == fails && d.Object == o:
		f.Cause = ControllerError
	case o.Set.Current >= o.Set.Desired() && int(o.Set.Ready) == have && !r.Listed(s.Side.MachineRole(), ""):
		// Its machines exist, out of sight, and may only be starting.
		f.NotBefore = after(lastActivity(o), r.Timeouts.Joining)
	default:
		changed := []*object.Object{o}
		for _, m := range g.Machines {
			changed = append(changed, m.Shown())
		}
		f.NotBefore = after(lastActivity(changed...), reaction)
	}
	r.add(f)
}

// explainPreflight names the preflight check that holds back new machines, unless the controller has given a cause.
func (r *report) explainPreflight(f *Finding, cluster *join.CAPICluster, o *object.Object, reported Diagnosis) {
	if preflight := predict.PreflightOf(r.Cluster, cluster, o); preflight.Held() && (!reported.specific() || reported.Object != o || reported.source == fromLog) {
		f.Message += " Cluster API's preflight checks hold back new machines: " + preflight.Reason + "."
		f.advise(preflight.Remedy(), ocDescribe(cluster.ControlPlane))
	}
}

// inScalingUp is the reason, if any, that v1beta2 gives in ScalingUp for a scale-up that cannot go on.
func inScalingUp(o *object.Object) Diagnosis {
	c := o.Condition("ScalingUp")
	if c.Message == "" || summaryMessage.MatchString(c.Message) {
		return Diagnosis{}
	}
	return inCondition(o, "status.conditions", c)
}

// allWell reports whether no machine shows any trouble or is on its way in or out.
func (r *report) allWell(machines []*join.Machine) bool {
	return !slices.ContainsFunc(machines, func(m *join.Machine) bool {
		sickNode := m.Node != nil && inConditions(m.Node.Object, nil).Found()
		return m.Phase() != "Running" || sickNode || Diagnose(r.Cluster, m).Found() || inConditions(m.Shown(), nil).Found()
	})
}

// failingCondition reports what an object says of itself. A condition that sums up those below it counts
// only if they are all well, as they otherwise have findings of their own.
func (r *report) failingCondition(o *object.Object, belowIsWell func() bool) {
	d := inObject(o)
	if !d.Found() {
		return
	}
	if !belowIsWell() {
		d = best(inFailure(o), inConditions(o, func(c object.Condition) bool { return !slices.Contains(summaryConditions, c.Type) }))
	}
	if d.Found() {
		r.add(r.onCondition(o, d))
	}
}

// onCondition is a finding about what an object, or the one that it refers to, says of itself.
func (r *report) onCondition(o *object.Object, own Diagnosis) Finding {
	f := conditionFailing.on(o, own.brief())
	f.atDiagnosis(own)
	f.Since = own.Since
	f.Message = fmt.Sprintf("%s %s is not healthy.", o.Kind, o.Name)
	if latched(own) {
		f.quote(own)
		f.adviseUnlatching(own.Object)
		return f
	}
	r.adviseOn(&f, own)
	if d := r.explain(&f, o, best(own, inScalingUp(o))); d.specific() {
		f.Summary = d.brief()
	} else {
		f.quote(own)
	}
	if own.weight != fails {
		f.NotBefore = after(own.Since, r.Timeouts.Provisioning)
	}
	return f
}
