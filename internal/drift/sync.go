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
	"github.com/machinetui/machinetui/internal/platform"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	syncFailed = register(Rule{
		Name: "sync-failed", Family: SyncFamily, Severity: Error, Grace: SettleGrace,
		Fires: "`Synchronized` is False. The cause is traced to a field on the authoritative side, or else the controller is quoted. " +
			"Machines that fail because of their set are related to the set's finding.",
		Quiet: "Masters that a ControlPlaneMachineSet owns, which are never mirrored; for a minute, a write conflict.",
		many:  "%s fail to sync",
	})
	syncStale = register(Rule{
		Name: "sync-stale", Family: SyncFamily, Severity: Warning, Grace: SettleGrace,
		Fires: "`synchronizedGeneration` is not the generation of the authoritative side, or `Synchronized` stays Unknown.",
		Quiet: "The mirror's own generation, which is unrelated; for 10 seconds, Unknown.",
		many:  "%s have a mirror that is behind",
	})
	mirrorDrift = register(Rule{
		Name: "mirror-drift", Family: SyncFamily, Severity: Warning, Grace: SettleGrace,
		Fires: "A mirror differs from what the authoritative copy converts to, although `Synchronized` is True.",
		Quiet: "Defaults and spellings that mean the same.",
		many:  "%s are mirrors that differ from their source",
	})
	mirrorMissing = register(Rule{
		Name: "mirror-missing", Family: SyncFamily, Severity: Warning, Grace: SettleGrace,
		Fires: "A mirror that should exist does not. It is an error when the missing copy is the authoritative one.",
		Quiet: "Sets that exist only in Cluster API, clusters without the migration, and kinds that cannot be seen.",
		many:  "%s have no copy in the other API",
	})
)

// operatorPods lists the pods in which the sync and migration controllers run. The CAPI copy may be nil.
func operatorPods(capiCopy *object.Object) string {
	namespace := object.CAPINamespace
	if capiCopy != nil {
		namespace = capiCopy.Namespace
	}
	return text.Command("oc", "get", "pods", "-n", namespace)
}

// Synchronized leaves True for a moment in a healthy cluster, and a dump can catch that. Such a state
// counts only once it has lasted this long.
const (
	transientUnknown  = 10 * time.Second
	transientConflict = time.Minute
)

func (r *report) setSync(g *join.Group) {
	s := &g.Set.Pair
	switch {
	case s.MAPI == nil:
		if s.Side == object.MAPI && r.Listed(object.MAPISet, "") {
			r.missingCopy(s, "")
		}
		return
	case !s.Synchronized().False():
		r.syncedPair(s)
		return
	}
	r.pairAtRest(s)
	if len(predict.SelectorMisses(s.Authoritative())) > 0 {
		return // The selector's finding is the cause, and says that sync fails.
	}
	f := r.syncFailure(s)
	held := slices.DeleteFunc(slices.Clone(g.Machines), func(m *join.Machine) bool { return !r.failsThroughSet(s, m) })
	f.relateMachines(held)
	for _, m := range held {
		if f.Aspect == convert.Host && m.Infra != nil {
			f.Related = append(f.Related, m.Infra.Ref)
		}
	}
	if len(held) > 0 {
		f.Message += fmt.Sprintf(" This also leaves %s without a current mirror.", text.Count(len(held), "machine"))
	}
	r.add(f)
}

func (r *report) machineSync(s *join.Pair, m *join.Machine) {
	inMirroredSet := s != nil && s.Synchronized().True()
	switch {
	case m.OwnedByCPMS():
	case r.failsThroughSet(s, m), r.failsOnLoadBalancers(m):
		r.pairAtRest(&m.Pair)
	case m.Synchronized().False():
		r.pairAtRest(&m.Pair)
		r.add(r.syncFailure(&m.Pair))
	case m.MAPI == nil:
		isMirror := m.Side == object.MAPI
		if (inMirroredSet || isMirror) && r.Listed(object.MAPIMachine, "") {
			r.missingCopy(&m.Pair, "The sync controller mirrors machines older than their set's mirror only when it restarts. Restart its pod.")
		}
	case m.CAPI == nil && inMirroredSet && m.Synchronized().Type == "" && m.ProviderID() != "":
		r.missingCAPICopy(&m.Pair)
	default:
		r.syncedPair(&m.Pair)
	}
}

// syncFailure explains Synchronized=False.
func (r *report) syncFailure(p *join.Pair) Finding {
	f := r.explainSyncFailure(p)
	// Fixing the cause releases a pending flip at once. A set that flips before its machines have
	// mirrors counts none of them, and builds as many again.
	if p.Pending() {
		f.Remedy = "First withdraw the pending flip, or it starts as soon as this is fixed. " + f.Remedy
		f.Commands = slices.Insert(f.Commands, 0, requestCommand(p, p.Side))
	}
	return f
}

func (r *report) explainSyncFailure(p *join.Pair) Finding {
	side := syncSource(p)
	obstacles := predict.Obstacles(r.Cluster, p, side)
	if len(obstacles) == 0 {
		return r.quotedFailure(p)
	}
	first := obstacles[0]
	if first.Aspect == convert.Host && side == object.CAPI {
		return r.hostFailure(p, first.Issue)
	}
	f := syncFailed.on(first.Object, first.Path[strings.LastIndex(first.Path, ".")+1:]+" cannot convert")
	f.Cause = ConversionRefused
	f.Aspect = first.Aspect
	f.relate(p.Shown(), p.MAPI)
	f.at(first.Path, "a value that converts", first.Object.Text(first.Path))
	f.Since = p.Synchronized().Since
	sentences := []string{fmt.Sprintf("Synchronized is False, because it cannot be converted to %s.", side.Other().Title())}
	for _, obstacle := range obstacles {
		sentences = append(sentences, text.Sentence(obstacle.Clause("the "+obstacle.Object.Noun(), obstacle.Path)))
	}
	f.Message = strings.Join(slices.Compact(sentences), " ")
	f.Remedy = first.Remedy()
	f.Commands = []string{object.Command("edit", first.Object.Ref)}
	if first.Object.Role == object.InfraTemplate {
		f.Commands = []string{object.Command("get", first.Object.Ref, "-o", "yaml")}
	}
	return f
}

// quotedFailure passes the controller's message on, where the converter finds no cause.
func (r *report) quotedFailure(p *join.Pair) Finding {
	sync := p.Synchronized()
	f := syncFailed.on(p.Shown(), "sync fails")
	f.Cause = ControllerError
	f.relate(p.MAPI)
	f.at("status.conditions[Synchronized]", "True", "False")
	f.Since = sync.Since
	f.Message = fmt.Sprintf("Synchronized is False (%s). The controller says: %s", sync.Reason, text.Stopped(cmp.Or(sync.Message, "nothing more")))
	f.Remedy = "Fix what the message names on the " + p.Side.Title() + " side, or read the sync controller's log."
	f.Commands = []string{operatorPods(p.CAPI)}
	switch {
	case strings.Contains(sync.Message, "the object has been modified"):
		f.Cause = WriteConflict
		f.NotBefore = sync.Since.Add(transientConflict)
		f.Remedy = "Such a conflict normally passes at once. Find what keeps writing to the object, and check that the sync controller is running."
	case p.Side == object.CAPI && r.namesHostField(p, sync.Message):
		f.relate(p.Infra)
		f.Summary = "host refused"
		f.Aspect = convert.Host
		f.Remedy = "Early 4.22 builds turn the default host affinity without host tenancy into a placement that Machine API refuses. " +
			"Upgrading the cluster clears it."
	}
	return f
}

// namesHostField reports whether a controller's message is about the MAPI copy's dedicated host.
func (r *report) namesHostField(p *join.Pair, message string) bool {
	fields := r.Converter.Descriptor(p.Source(object.MAPI)).Fields
	return slices.ContainsFunc(fields, func(field platform.Field) bool {
		return field.Aspect == convert.Host && field.MAPI != "" && strings.Contains(message, field.MAPI)
	})
}

// syncedPair checks a pair whose sync has not failed.
func (r *report) syncedPair(p *join.Pair) {
	if p.Migration().Actual == "" || p.Migrating() || !p.MAPI.FullyDecoded() {
		return
	}
	r.pairAtRest(p)
	sync := p.Synchronized()
	switch {
	case p.CAPI == nil && (sync.True() || p.Side == object.CAPI):
		r.missingCAPICopy(p)
	case sync.Type == "":
	case !sync.True():
		r.add(unknownSync(p))
	case !p.Authoritative().FullyDecoded():
	case !p.MirrorCurrent():
		r.add(staleMirror(p))
	default:
		r.compareMirror(p)
	}
}

func unknownSync(p *join.Pair) Finding {
	sync := p.Synchronized()
	f := syncStale.on(p.MAPI, "sync unknown")
	f.Cause = SyncUnknown
	f.at("status.conditions[Synchronized]", "True", sync.Status)
	f.Since = sync.Since
	f.NotBefore = sync.Since.Add(transientUnknown)
	f.Message = fmt.Sprintf("Synchronized has stayed %s (%s), which normally lasts under a second.", sync.Status, sync.Reason)
	f.Remedy = "Check that the sync controller is running."
	f.Commands = []string{operatorPods(p.CAPI)}
	return f
}

func staleMirror(p *join.Pair) Finding {
	generation := strconv.FormatInt(p.Authoritative().Generation, 10)
	mirrored := strconv.FormatInt(p.Migration().SynchronizedGeneration, 10)
	f := syncStale.on(p.MAPI, "mirror behind")
	f.Cause = MirrorBehind
	f.relate(p.CAPI)
	f.at("status.synchronizedGeneration", generation, mirrored)
	f.Since = lastWrite(p.MAPI, p.CAPI)
	f.Message = fmt.Sprintf("The mirror is out of date, and no flip can start: the %s is at generation %s, but synchronizedGeneration is %s.",
		p.Authoritative().Noun(), generation, mirrored)
	f.Remedy = "Check that the sync controller is running."
	f.Commands = []string{operatorPods(p.CAPI)}
	return f
}

func (r *report) missingCAPICopy(p *join.Pair) {
	if p.MAPI.Set != nil && r.Listed(object.CAPISet, "") || p.MAPI.Machine != nil && r.Listed(object.CAPIMachine, "") {
		r.missingCopy(p, "The sync controller creates it. Check that it is running.")
	}
}

// missingCopy reports on the one copy that exists. The remedy is for when the other is the mirror.
func (r *report) missingCopy(p *join.Pair, remedy string) {
	o := p.Shown()
	lacking := o.Role.Side().Other()
	f := mirrorMissing.on(o, "no mirror")
	f.Cause = NoMirror
	f.at("metadata.name", "a "+lacking.Title()+" copy of this name", "none")
	f.Since = lastWrite(o)
	f.Message = fmt.Sprintf("This %s cannot be flipped: its %s mirror is missing.", o.Noun(), lacking.Title())
	f.Remedy = remedy
	f.Commands = []string{operatorPods(p.CAPI)}
	if lacking == p.Side {
		f.Severity = Error
		f.Summary = "no " + lacking.Short() + " copy"
		f.Cause = NoAuthoritativeCopy
		f.Message = fmt.Sprintf("This %s is a paused mirror and nothing runs it: its %s copy is missing.", o.Noun(), lacking.Title())
		f.Remedy = "Read the sync controller's log. Do not delete the mirror: that can delete the instances."
	}
	r.add(f)
}

// MirrorDifferences compares a mirror with what the authoritative copy converts to. Load balancers
// have a rule of their own.
func MirrorDifferences(c *join.Cluster, p *join.Pair) []convert.Difference {
	if !p.MAPI.FullyDecoded() || !p.CAPI.FullyDecoded() {
		return nil
	}
	var differences []convert.Difference
	add := func(path, want, got string) {
		if want != got && !text.Masked(want) && !text.Masked(got) {
			differences = append(differences, convert.Difference{Path: path, Want: want, Got: got})
		}
	}
	source := p.Authoritative()
	mirror := p.Mirror()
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
	for _, d := range specDifferences(c, p, p.Side, p, p.Side.Other()) {
		_, d.Path = specHolder(p, p.Side.Other(), d.Path)
		differences = append(differences, d)
	}
	return differences
}

func (r *report) compareMirror(p *join.Pair) {
	differences := MirrorDifferences(r.Cluster, p)
	if len(differences) == 0 {
		return
	}
	f := mirrorDrift.on(p.Mirror(), "mirror differs")
	f.relate(p.Authoritative())
	if differences[0].Path != "spec.replicas" {
		f.relate(p.Infra)
	}
	f.at(differences[0].Path, differences[0].Want, differences[0].Got)
	f.Since = lastWrite(p.MAPI, p.CAPI, p.Infra)
	f.Message = fmt.Sprintf("A flip would make wrong values authoritative. Synchronized is True, but in the %s mirror %s.",
		p.Side.Other().Title(), describe(differences))
	f.Remedy = "The sync controller overwrites the mirror when it next runs. Check that it is running."
	f.Commands = []string{operatorPods(p.CAPI)}
	r.add(f)
}
