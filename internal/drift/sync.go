package drift

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	syncFailed = register(Rule{
		Name: "sync-failed", Family: SyncFamily, Severity: Error, Grace: SettleGrace, MigrationOnly: true,
		Fires: "`Synchronized` is False. Machines that fail because of their set share its finding.",
		Quiet: "Masters that are never mirrored; for a minute, a write conflict.",
		many:  "%s fail to sync",
	})
	syncStale = register(Rule{
		Name: "sync-stale", Family: SyncFamily, Severity: Warning, Grace: SettleGrace, MigrationOnly: true,
		Fires: "`synchronizedGeneration` is not the authoritative copy's, or `Synchronized` stays Unknown.",
		Quiet: "Unknown for 10 seconds, or 2 minutes while a mirror is made.",
		many:  "%s have a mirror that is behind",
	})
	mirrorMissing = register(Rule{
		Name: "mirror-missing", Family: SyncFamily, Severity: Warning, Grace: SettleGrace, MigrationOnly: true,
		Fires: "A mirror that should exist does not. A missing authoritative copy is an `error`.",
		Quiet: "Sets that exist only in Cluster API, and clusters without the migration.",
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
	// A new machine's mirror takes several passes, each of which queues behind every other new machine.
	transientCreation = 2 * time.Minute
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
	case m.NeverMirrored():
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
	f := syncStale.on(p.MAPI, "sync state unknown")
	f.Cause = SyncUnknown
	f.at("status.conditions[Synchronized]", "True", sync.Status)
	f.Since = sync.Since
	f.NotBefore = sync.Since.Add(transientUnknown)
	if strings.HasPrefix(sync.Reason, "Progressing") {
		f.NotBefore = sync.Since.Add(transientCreation)
	}
	f.Message = fmt.Sprintf("No flip of %s can start: Synchronized has stayed %s (%s), which normally lasts seconds at most.", p.Name, sync.Status, sync.Reason)
	f.Remedy = "Check that the sync controller is running."
	f.commands = []string{operatorPods(p.CAPI)}
	return f
}

func staleMirror(p *join.Pair) Finding {
	generation := strconv.FormatInt(p.Authoritative().Generation, 10)
	mirrored := strconv.FormatInt(p.Migration().SynchronizedGeneration, 10)
	f := syncStale.on(p.MAPI, "mirror out of date")
	f.Cause = MirrorBehind
	f.relate(p.CAPI)
	f.at("status.synchronizedGeneration", generation, mirrored)
	f.Since = lastWrite(p.MAPI, p.CAPI)
	f.Message = fmt.Sprintf("No flip of %s can start, as its mirror is out of date: the %s is at generation %s, but synchronizedGeneration is %s.",
		p.Name, p.Authoritative().Noun(), generation, mirrored)
	f.Remedy = "Check that the sync controller is running."
	f.commands = []string{operatorPods(p.CAPI)}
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
	f.Message = fmt.Sprintf("%s cannot be flipped: its %s mirror is missing.", o.Ref, lacking.Title())
	f.Remedy = remedy
	f.commands = []string{operatorPods(p.CAPI)}
	if obstacles := predict.Obstacles(r.Cluster, p, p.Side); len(obstacles) > 0 && lacking != p.Side {
		first := obstacles[0]
		f.Message += " It would not convert: " + text.Stopped(first.Clause("the "+first.Object.Noun(), first.Path))
		f.Remedy = first.Remedy()
		f.commands = nil
		if o.Machine != nil && o.Owner("MachineSet") != "" {
			f.Remedy = "Once its set's template converts, replace the machine."
			f.commands = []string{ours("replace", pairTarget(p))}
		}
	}
	if lacking == p.Side {
		f.Severity = Error
		f.MigrationOnly = false
		f.Summary = "no " + lacking.Short() + " copy"
		f.Cause = NoAuthoritativeCopy
		f.Message = fmt.Sprintf("%s is a paused mirror and nothing runs it: its %s copy is missing.", o.Ref, lacking.Title())
		f.Remedy = "Read the sync controller's log. Do not delete the mirror: that can delete the instances."
	}
	r.add(f)
}
