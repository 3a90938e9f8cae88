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
	syncFailed = register(Rule{
		Name: "sync-failed", Family: SyncFamily, Severity: Error, Grace: SettleGrace,
		Fires: "`Synchronized` is False. The cause is traced to a field on the side in charge, or else the controller is quoted. Machines that fail because of their set are related to the set's finding.",
		Quiet: "Masters that a ControlPlaneMachineSet owns, which are never mirrored; for a minute, a write conflict.",
	})
	syncStale = register(Rule{
		Name: "sync-stale", Family: SyncFamily, Severity: Warning, Grace: SettleGrace,
		Fires: "`synchronizedGeneration` is not the generation of the side in charge, or `Synchronized` stays Unknown.",
		Quiet: "The mirror's own generation, which is unrelated; for 10 seconds, Unknown.",
	})
	mirrorDrift = register(Rule{
		Name: "mirror-drift", Family: SyncFamily, Severity: Warning, Grace: SettleGrace,
		Fires: "A mirror differs from what its twin converts to, although `Synchronized` is True.",
		Quiet: "Defaults and spellings that mean the same.",
	})
	mirrorMissing = register(Rule{
		Name: "mirror-missing", Family: SyncFamily, Severity: Warning, Grace: SettleGrace,
		Fires: "A twin that should exist does not. It is an error when that twin is the one in charge.",
		Quiet: "Sets that exist only in Cluster API, clusters without the migration, and kinds that cannot be seen.",
	})
)

// operatorPods lists the pods in which the sync and migration controllers run. The twin may be nil.
func operatorPods(capiTwin *object.Object) string {
	namespace := object.CAPINamespace
	if capiTwin != nil {
		namespace = capiTwin.Namespace
	}
	return text.Command("oc", "get", "pods", "-n", namespace)
}

// Synchronized blinks in a healthy cluster, and a dump can catch that. A blink counts only once it
// has lasted this long.
const (
	unknownBlink  = 10 * time.Second
	conflictBlink = time.Minute
)

func (r *report) setSync(g *join.Group) {
	s := &g.Set.Pair
	switch {
	case s.MAPI == nil:
		hasMAPI := func(m *join.Machine) bool { return m.MAPI != nil }
		if s.Side == object.MAPI && r.Listed(object.MAPISet, "") && slices.ContainsFunc(g.Machines, hasMAPI) {
			r.missingTwin(s, "")
		}
		return
	case !s.Synchronized().False():
		r.twins(s)
		return
	}
	r.twinsAtRest(s)
	if len(SelectorMisses(s.Authoritative())) > 0 {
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

func (r *report) machineSync(s *join.Pair, m *join.Machine) {
	inMirroredSet := s != nil && s.Synchronized().True()
	switch {
	case m.OwnedByCPMS():
	case r.failsThroughSet(s, m), r.failsOnLoadBalancers(m):
		r.twinsAtRest(&m.Pair)
	case m.Synchronized().False():
		r.twinsAtRest(&m.Pair)
		r.add(r.syncFailure(&m.Pair))
	case m.MAPI == nil:
		if inMirroredSet && r.Listed(object.MAPIMachine, "") {
			r.missingTwin(&m.Pair, "The sync controller mirrors machines that are older than their set's mirror only when it restarts. Restart its pod.")
		}
	case m.CAPI == nil && inMirroredSet && m.Synchronized().Type == "" && m.ProviderID() != "":
		r.missingCAPITwin(&m.Pair)
	default:
		r.twins(&m.Pair)
	}
}

// syncFailure explains Synchronized=False.
func (r *report) syncFailure(t *join.Pair) Finding {
	side := syncSource(t)
	obstacles := Obstacles(r.Cluster, t, side)
	switch {
	case len(obstacles) == 0:
		return quotedFailure(t)
	case obstacles[0].Aspect == convert.Host && side == object.CAPI:
		return r.hostFailure(t, obstacles[0])
	}
	o, field := Locate(t, side, obstacles[0].Field)
	f := syncFailed.on(o, field[strings.LastIndex(field, ".")+1:]+" cannot convert")
	f.relate(t.Shown(), t.MAPI)
	f.Field, f.Aspect, f.Since = field, obstacles[0].Aspect, t.Synchronized().Since
	f.Want, f.Got = "a value that converts", o.Text(field)
	causes := []string{fmt.Sprintf("Synchronized is False, because it cannot be converted to %s.", side.Other().Title())}
	for _, issue := range obstacles {
		_, field := Locate(t, side, issue.Field)
		causes = append(causes, Sentence(Clause(field, issue)))
	}
	f.Message = strings.Join(slices.Compact(causes), " ")
	f.Remedy, f.Commands = ObstacleRemedy(o, obstacles[0]), []string{object.Command("edit", o.Ref)}
	if o.Role == object.InfraTemplate {
		f.Commands = []string{object.Command("get", o.Ref, "-o", "yaml")}
	}
	return f
}

// quotedFailure passes the controller's word on, where the converter finds no cause.
func quotedFailure(t *join.Pair) Finding {
	sync := t.Synchronized()
	f := syncFailed.on(t.Shown(), "sync fails")
	f.relate(t.MAPI)
	f.Field, f.Want, f.Got, f.Since = "status.conditions[Synchronized]", "True", "False", sync.Since
	f.Message = fmt.Sprintf("Synchronized is False (%s). The controller says: %s", sync.Reason, stopped(cmp.Or(sync.Message, "nothing more")))
	f.Remedy = "Mend what the message names on the " + t.Side.Title() + " side, or read the sync controller's log."
	f.Commands = []string{operatorPods(t.CAPI)}
	switch {
	case strings.Contains(sync.Message, "the object has been modified"):
		f.NotBefore = sync.Since.Add(conflictBlink)
		f.Remedy = "Such a conflict normally passes at once. Find what keeps writing to the object, and check that the sync controller is running."
	case strings.Contains(sync.Message, "placement.host") && t.Side == object.CAPI:
		f.relate(t.Infra)
		f.Summary, f.Aspect = "host refused", convert.Host
		f.Remedy = "Early 4.22 builds turn hostAffinity: default without host tenancy into a placement that Machine API refuses. Upgrading the cluster clears it."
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
	case issue.Aspect == convert.LoadBalancers && o.Labels[object.MAPIRoleLabel] == "master":
		return "List exactly the cluster's load balancers. machinetui repair puts missing ones back."
	case o.Role == object.InfraTemplate:
		return "Infra templates are immutable: create one with the field changed, and point the set's infrastructureRef at it."
	default:
		return "Change the field, or keep it on " + o.Role.Side().Title() + "."
	}
}

// twins checks a pair whose sync has not failed.
func (r *report) twins(t *join.Pair) {
	if t.Migration().Actual == "" || t.Migrating() || !t.MAPI.FullyDecoded() {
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
		f.Remedy, f.Commands = "Check that the sync controller is running.", []string{operatorPods(t.CAPI)}
		f.Since, f.NotBefore = sync.Since, sync.Since.Add(unknownBlink)
		r.add(f)
	case !t.Authoritative().FullyDecoded():
	case !t.MirrorCurrent():
		f := syncStale.on(t.MAPI, "mirror behind")
		f.relate(t.CAPI)
		f.Field, f.Since = "status.synchronizedGeneration", lastWrite(t.MAPI, t.CAPI)
		f.Want, f.Got = strconv.FormatInt(t.Authoritative().Generation, 10), strconv.FormatInt(t.Migration().SynchronizedGeneration, 10)
		f.Message = fmt.Sprintf("The %s is at generation %s, but synchronizedGeneration is %s: the mirror is out of date, and no flip can start.", t.Authoritative().Noun(), f.Want, f.Got)
		f.Remedy, f.Commands = "Check that the sync controller is running.", []string{operatorPods(t.CAPI)}
		r.add(f)
	default:
		r.compareMirror(t)
	}
}

func (r *report) missingCAPITwin(t *join.Pair) {
	if t.MAPI.Set != nil && r.Listed(object.CAPISet, "") || t.MAPI.Machine != nil && r.Listed(object.CAPIMachine, "") {
		r.missingTwin(t, "The sync controller creates it. Check that it is running.")
	}
}

// missingTwin reports on the one twin that exists. The remedy is for when the other is the mirror.
func (r *report) missingTwin(t *join.Pair, remedy string) {
	o := t.Shown()
	lacking := o.Role.Side().Other()
	f := mirrorMissing.on(o, "no mirror")
	f.Field, f.Want, f.Got, f.Since = "metadata.name", "a "+lacking.Title()+" twin of this name", "none", lastWrite(o)
	f.Message = fmt.Sprintf("Its %s mirror is missing, so it cannot be flipped.", lacking.Title())
	f.Remedy, f.Commands = remedy, []string{operatorPods(t.CAPI)}
	if lacking == t.Side {
		f.Severity, f.Summary = Error, "no "+lacking.Short()+" twin"
		f.Message = fmt.Sprintf("It is a paused mirror, but its %s twin is missing, so nothing runs it.", lacking.Title())
		f.Remedy = "Read the sync controller's log. Do not delete the mirror: that can delete the instances."
	}
	r.add(f)
}

// MirrorDifferences compares a mirror with what its twin converts to. Load balancers have a rule
// of their own.
func MirrorDifferences(c *join.Cluster, t *join.Pair) []convert.Difference {
	if !t.MAPI.FullyDecoded() || !t.CAPI.FullyDecoded() {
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
		policy := "spec.deletePolicy"
		if mirror.Role == object.CAPISet && !strings.HasSuffix(mirror.APIVersion, "/v1beta1") {
			policy = "spec.deletion.order"
		}
		add("spec.replicas", fmt.Sprint(source.Set.Desired()), fmt.Sprint(mirror.Set.Desired()))
		add(policy, cmp.Or(source.Set.DeletePolicy, "Random"), cmp.Or(mirror.Set.DeletePolicy, "Random"))
	} else {
		add("spec.providerID", source.Machine.ProviderID, mirror.Machine.ProviderID)
	}
	for _, d := range specDifferences(c, t, t.Side, t, t.Side.Other()) {
		_, d.Path = specHolder(t, t.Side.Other(), d.Path)
		differences = append(differences, d)
	}
	return differences
}

func (r *report) compareMirror(t *join.Pair) {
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
	f.Remedy, f.Commands = "The sync controller overwrites the mirror when it next runs. Check that it is running.", []string{operatorPods(t.CAPI)}
	r.add(f)
}
