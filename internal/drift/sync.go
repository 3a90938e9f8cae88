package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	syncFailed = &Rule{
		Name: "sync-failed", Family: "Sync", Severity: Error, Grace: SettleGrace,
		Fires: "`Synchronized` is False. The cause is traced to a field on the side in charge, or else the controller is quoted. Machines that fail because of their set are related to the set's finding.",
		Quiet: "Masters that a ControlPlaneMachineSet owns, which are never mirrored.",
	}
	syncStale = &Rule{
		Name: "sync-stale", Family: "Sync", Severity: Warning, Grace: SettleGrace,
		Fires: "`synchronizedGeneration` is not the generation of the side in charge, or `Synchronized` stays Unknown.",
		Quiet: "The mirror's own generation, which is unrelated.",
	}
	mirrorDrift = &Rule{
		Name: "mirror-drift", Family: "Sync", Severity: Warning, Grace: SettleGrace,
		Fires: "A mirror differs from what its twin converts to, although `Synchronized` is True.",
		Quiet: "Defaults and spellings that mean the same.",
	}
	mirrorMissing = &Rule{
		Name: "mirror-missing", Family: "Sync", Severity: Warning, Grace: SettleGrace,
		Fires: "A twin that should exist does not. It is an error when that twin is the one in charge.",
		Quiet: "Sets that exist only in Cluster API, clusters without the migration, and kinds that cannot be seen.",
	}
	mirrorTerminating = &Rule{
		Name: "mirror-terminating", Family: "Sync", Severity: Error, Grace: SettleGrace,
		Fires: "A mirror or an infra machine is being deleted while the object in charge is not.",
		Quiet: "A deletion that began on the side in charge.",
	}
	pauseMismatch = &Rule{
		Name: "pause-mismatch", Family: "Sync", Severity: Error, Grace: SettleGrace,
		Fires: "Both twins are paused, or neither is.",
		Quiet: "`Paused=True` on the mirror, and both sides paused while Migrating.",
	}
)

// operatorLogs lists the pods in which the sync and migration controllers run.
func operatorLogs(t *join.Twins) string {
	namespace := object.CAPINamespace
	if t.CAPI != nil {
		namespace = t.CAPI.Namespace
	}
	return text.Command("oc", "get", "pods", "-n", namespace)
}

func (r *report) setSync(g *join.Group) {
	s := &g.Set.Twins
	if !s.Synchronized().False() {
		r.twins(s)
		return
	}
	r.twinsAtRest(s)
	if len(SelectorMisses(s.Shown())) > 0 {
		return // The selector's finding is the cause, and says that sync fails.
	}
	f := r.syncFailure(s)
	var held int
	for _, m := range g.Machines {
		if r.failsThroughSet(s, m) {
			held++
			f.relate(m.Shown())
			if f.Aspect == convert.Host {
				f.relate(m.Infra)
			}
		}
	}
	if held > 0 {
		f.Message += fmt.Sprintf(" This also leaves %s without a current mirror.", text.Count(held, "machine"))
	}
	r.add(f)
}

func (r *report) machineSync(s *join.Twins, m *join.Machine) {
	switch {
	case m.Declined() || r.failsThroughSet(s, m):
	case m.Synchronized().False():
		r.twinsAtRest(&m.Twins)
		if len(r.missingLoadBalancers(m)) == 0 {
			r.add(r.syncFailure(&m.Twins))
		}
	case m.MAPI == nil && s != nil && s.Migration().Actual != "" && r.Listed(object.MAPIMachine, ""):
		f := mirrorMissing.on(m.CAPI, "no mirror")
		f.Message = fmt.Sprintf("%s has no Machine API mirror, although its set has one, so it cannot be flipped.", m.CAPI.Ref)
		f.Remedy = "The sync controller mirrors machines that are older than their set's mirror only when it restarts. Restart its pod."
		f.Commands, f.Since = []string{operatorLogs(&m.Twins)}, m.CAPI.Created
		r.add(f)
	default:
		r.twins(&m.Twins)
	}
}

// syncFailure explains Synchronized=False.
func (r *report) syncFailure(t *join.Twins) Finding {
	sync := t.Synchronized()
	obstacles := Obstacles(r.Cluster, t, t.Side)
	if len(obstacles) == 0 {
		f := syncFailed.on(t.Shown(), "sync fails")
		f.relate(t.MAPI)
		f.Field, f.Want, f.Got, f.Since = "status.conditions[Synchronized]", "True", "False", sync.Since
		f.Message = fmt.Sprintf("Synchronized is False (%s), and the converter finds no cause in the object. The controller says: %s", sync.Reason, sentence(sync.Message))
		f.Remedy = "Mend what the message names on the " + t.Side.Title() + " side, or read the sync controller's log."
		if strings.Contains(sync.Message, "placement.host") {
			f.Summary, f.Aspect = "host refused", convert.Host
			f.Remedy = "Early 4.22 builds turn hostAffinity: default without host tenancy into a placement that Machine API refuses. Upgrading the cluster clears it."
		}
		f.Commands = []string{operatorLogs(t)}
		return f
	}
	first := obstacles[0]
	if first.Aspect == convert.Host && t.Side == object.CAPI {
		return r.hostFailure(t, first)
	}
	o, field := Locate(t, t.Side, first.Field)
	f := syncFailed.on(o, field[strings.LastIndex(field, ".")+1:]+" cannot convert")
	f.relate(t.Shown(), t.MAPI)
	f.Field, f.Aspect, f.Since = field, first.Aspect, sync.Since
	f.Want, f.Got = "a value that converts", o.Text(field)
	var causes []string
	for _, issue := range obstacles {
		_, field := Locate(t, t.Side, issue.Field)
		causes = append(causes, field+": "+strings.TrimSuffix(issue.Detail, "."))
	}
	f.Message = fmt.Sprintf("Synchronized is False, because it cannot be converted to %s. %s.", t.Side.Other().Title(), strings.Join(slices.Compact(causes), "; "))
	f.Remedy, f.Commands = ObstacleRemedy(o, first), []string{object.Command("edit", o.Ref)}
	if o.Role == object.InfraTemplate {
		f.Commands = []string{object.Command("get", o.Ref, "-o", "yaml")}
	}
	return f
}

// ObstacleRemedy says how to clear a converter's refusal of a field in o.
func ObstacleRemedy(o *object.Object, issue convert.Issue) string {
	switch {
	case issue.Aspect == convert.Taints:
		return "Remove the taints and set them on the Nodes in another way, or keep it on " + o.Role.Side().Title() + "."
	case issue.Aspect == convert.Owner:
		return "Keep it on " + o.Role.Side().Title() + ", or remove the owner."
	case o.Role == object.InfraTemplate:
		return "Infra templates are immutable: create one with the field changed, and point the set's infrastructureRef at it."
	default:
		return "Change the field, or keep it on " + o.Role.Side().Title() + "."
	}
}

// twins checks a pair whose sync has not failed.
func (r *report) twins(t *join.Twins) {
	if t.Migration().Actual == "" || t.Migrating() || !t.MAPI.Whole() {
		return
	}
	r.twinsAtRest(t)
	sync := t.Synchronized()
	switch {
	case t.CAPI == nil && (sync.True() || t.Side == object.CAPI):
		r.missingCAPITwin(t)
	case sync.Type == "":
	case !sync.True():
		f := syncStale.on(t.MAPI, "sync unknown")
		f.Field, f.Want, f.Got = "status.conditions[Synchronized]", "True", sync.Status
		f.Message = fmt.Sprintf("Synchronized has stayed %s (%s), which normally lasts under a second.", sync.Status, sync.Reason)
		f.Remedy, f.Commands = "Check that the sync controller is running.", []string{operatorLogs(t)}
		f.Since, f.NotBefore = sync.Since, sync.Since.Add(2*time.Second)
		r.add(f)
	case !t.CAPI.Whole():
	case !t.InStep() && t.Authoritative().Generation != 0:
		f := syncStale.on(t.MAPI, "mirror behind")
		f.relate(t.CAPI)
		f.Field, f.Since = "status.synchronizedGeneration", lastWrite(t.MAPI, t.CAPI)
		f.Want, f.Got = strconv.FormatInt(t.Authoritative().Generation, 10), strconv.FormatInt(t.Migration().SynchronizedGeneration, 10)
		f.Message = fmt.Sprintf("The %s is at generation %s, but synchronizedGeneration is %s: the mirror is out of date, and no flip can start.", t.Authoritative().Noun(), f.Want, f.Got)
		f.Remedy, f.Commands = "Check that the sync controller is running.", []string{operatorLogs(t)}
		r.add(f)
	default:
		r.compareMirror(t)
	}
}

func (r *report) missingCAPITwin(t *join.Twins) {
	role := object.CAPIMachine
	if t.MAPI.Set != nil {
		role = object.CAPISet
	}
	if !r.Listed(role, "") {
		return
	}
	f := mirrorMissing.on(t.MAPI, "no mirror")
	f.Message = fmt.Sprintf("%s says Synchronized=True, but its Cluster API mirror is missing.", t.MAPI.Ref)
	f.Remedy, f.Commands = "The sync controller creates it. Check that it is running.", []string{operatorLogs(t)}
	if t.Side == object.CAPI {
		f.Severity, f.Summary = Error, "no CAPI twin"
		f.Message = fmt.Sprintf("%s is a paused mirror, but its Cluster API twin is missing, so nothing runs it.", t.MAPI.Ref)
	}
	r.add(f)
}

// MirrorDifferences compares a mirror with what its twin converts to. Load balancers have a rule
// of their own.
func MirrorDifferences(c *join.Cluster, t *join.Twins) []convert.Difference {
	if !t.MAPI.Whole() || !t.CAPI.Whole() {
		return nil
	}
	var differences []convert.Difference
	add := func(path, want, got string) {
		if want != got && !text.Masked(want) && !text.Masked(got) {
			differences = append(differences, convert.Difference{Path: path, Want: want, Got: got})
		}
	}
	source, mirror := t.Authoritative(), t.Mirror()
	if source.Set != nil {
		add("spec.replicas", fmt.Sprint(source.Set.Desired()), fmt.Sprint(mirror.Set.Desired()))
		add("delete policy", cmp.Or(source.Set.DeletePolicy, "Random"), cmp.Or(mirror.Set.DeletePolicy, "Random"))
	} else {
		add("spec.providerID", source.Machine.ProviderID, mirror.Machine.ProviderID)
	}
	side := t.Side.Other()
	return append(differences, specDifferences(c, t, t.Side, t, side)...)
}

func (r *report) compareMirror(t *join.Twins) {
	differences := MirrorDifferences(r.Cluster, t)
	if len(differences) == 0 {
		return
	}
	f := mirrorDrift.on(t.Mirror(), "mirror differs")
	f.relate(t.Authoritative())
	if differences[0].Path != "spec.replicas" {
		f.relate(t.Infra)
	}
	f.Field, f.Want, f.Got = differences[0].Path, differences[0].Want, differences[0].Got
	f.Since = lastWrite(t.MAPI, t.CAPI, t.Infra)
	f.Message = fmt.Sprintf("Synchronized is True, but the %s mirror is not what its twin converts to: %s. A flip would put the mirror's values in charge.", t.Side.Other().Title(), describe(differences))
	f.Remedy, f.Commands = "The sync controller overwrites the mirror when it next runs. Check that it is running.", []string{operatorLogs(t)}
	r.add(f)
}

// twinsAtRest checks what must hold outside a flip whether or not sync works.
func (r *report) twinsAtRest(t *join.Twins) {
	if t.Migration().Actual == "" || t.Migrating() || !t.MAPI.Whole() || !t.CAPI.Whole() {
		return
	}
	capiSide := []*object.Object{t.CAPI}
	if t.CAPI.Machine != nil && t.Infra.Whole() {
		capiSide = append(capiSide, t.Infra)
	}
	for _, o := range append(capiSide, t.MAPI) {
		if o.Deleting() {
			r.terminating(t, o)
			return
		}
	}
	r.pausing(t, capiSide)
}

func (r *report) terminating(t *join.Twins, o *object.Object) {
	f := mirrorTerminating.on(o, "mirror terminating")
	f.relate(t.MAPI, t.CAPI)
	f.Field, f.Got, f.Since = "metadata.deletionTimestamp", text.Stamp(o.Deleted), o.Deleted
	f.Message = fmt.Sprintf("%s has a deletionTimestamp, though the %s in charge has none. Deleting a mirror deletes the real thing.", o.Ref, t.Shown().Noun())
	f.Remedy = "A deletion cannot be taken back. Move the workloads off and expect a replacement."
	if o.Role == object.InfraMachine && t.Side == object.MAPI {
		f.Message = fmt.Sprintf("%s is terminating: it has a deletionTimestamp and waits, paused. Flipping this machine would terminate its instance.", o.Ref)
		f.Remedy = "Do not flip this machine. Replace it while Machine API is in charge."
	}
	f.Commands = []string{object.Command("describe", o.Ref)}
	r.add(f)
}

func (r *report) pausing(t *join.Twins, capiSide []*object.Object) {
	clusterPaused := r.Info().Paused
	wrong := func(o *object.Object) bool {
		condition, annotated := o.Condition(object.Paused), o.HasAnnotation(object.CAPIPaused)
		switch {
		case o.Role.Side() == t.Side:
			return condition.True() || t.Side == object.CAPI && annotated
		case t.Side == object.MAPI:
			// The annotation is what pauses; the condition only confirms it, and some providers never do.
			return !annotated && !clusterPaused || o.Role != object.InfraMachine && condition.False()
		default:
			return condition.False()
		}
	}
	all := append(slices.Clone(capiSide), t.MAPI)
	i := slices.IndexFunc(all, wrong)
	if i < 0 {
		return
	}
	o := all[i]
	f := pauseMismatch.on(o, "neither paused")
	f.relate(t.MAPI, t.CAPI)
	f.Field, f.Want, f.Got, f.Since = "status.conditions[Paused]", "True", "False", lastWrite(all...)
	f.Message = fmt.Sprintf("Neither side is paused: %s is a mirror but is running, so two controllers act on the same machines.", o.Ref)
	f.Remedy, f.Commands = "Check that the sync controller and the Machine API controllers are running.", []string{operatorLogs(t)}
	if o.Role.Side() == t.Side {
		f.Summary, f.Want, f.Got = "both paused", "False", "True"
		f.Message = fmt.Sprintf("Both sides are paused: %s is in charge but paused, so no controller acts on it.", o.Ref)
		switch {
		case t.Side == object.CAPI && o.HasAnnotation(object.CAPIPaused):
			f.Remedy = "Unless it was paused on purpose, remove the pause annotation."
			f.Commands = []string{object.Command("annotate", o.Ref, object.CAPIPaused+"-")}
		case t.Side == object.CAPI && clusterPaused:
			f.Remedy = "The Cluster has spec.paused, which pauses all of Cluster API."
			f.Commands = []string{object.PatchCommand(r.CAPICluster.Ref, `{"spec":{"paused":false}}`)}
		}
	}
	r.add(f)
}

func sentence(s string) string { return strings.TrimSuffix(s, ".") + "." }
