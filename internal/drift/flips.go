package drift

import (
	"fmt"
	"strings"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
)

var (
	flipBlocked = register(Rule{
		Name: "flip-blocked", Family: FlipFamily, Severity: Warning, Grace: SettleGrace, MigrationOnly: true,
		Fires: "A flip is requested and has not begun. It starts by itself once sync recovers.",
		Quiet: "A template's `authoritativeAPI`, which is no request.",
		many:  "%s have a pending flip that cannot start",
	})
	flipStuck = register(Rule{
		Name: "flip-stuck", Family: FlipFamily, Severity: Warning, Grace: FlipGrace,
		Fires: "The object stays in Migrating or, in a dump, is in it at all.",
		Quiet: "A live flip within its grace period.",
		many:  "%s are stuck in Migrating",
	})
	flipDeadlocked = register(Rule{
		Name: "flip-wedged", Family: FlipFamily, Severity: Error, Grace: FlipGrace,
		Fires: "The request was reverted, or the spec edited, while Migrating, so the flip never finishes.",
		Quiet: "An object with `status.synchronizedAPI`, whose flip can be cancelled.",
		many:  "%s will never finish their flip",
	})
)

func (r *report) setFlip(g *join.Group) { r.flip(&g.Set.Pair, nil) }

func (r *report) machineFlip(set *join.Pair, m *join.Machine) { r.flip(&m.Pair, set) }

// flip checks a set's flip or a machine's. For a machine, set is its set, if it has one.
func (r *report) flip(p, set *join.Pair) {
	switch {
	case p.Pending():
		r.add(r.blockedFlip(p, set))
	case p.Migrating():
		r.add(migratingFinding(p))
	}
}

func migratingFinding(p *join.Pair) Finding {
	switch flip := p.Flip(); {
	case flip.Stuck():
		return deadlockedFlip(p)
	case flip.State == join.FlipCancelling:
		return slowCancellation(p)
	default:
		return slowFlip(p)
	}
}

// MigratingAdvice says why a pair in Migrating is not written to, as a clause about "it", and what to do.
func MigratingAdvice(p *join.Pair) (clause, remedy string) {
	flip := p.Flip()
	switch {
	case flip.Stuck():
		clause = "is stuck in Migrating for good, because " + stuckBecause(flip)
		return clause, deadlockedFlip(p).Remedy + " machinetui repair does that."
	case flip.State == join.FlipCancelling:
		return "is Migrating while its flip is cancelled", "Wait for " + flip.From.Title() + " to take over again. If it does not, machinetui check says why."
	case p.FlipsCancel():
		return "is Migrating", "Wait for the flip to finish. If it does not, machinetui check says why, and how to cancel it."
	default:
		return "is Migrating, and a write now can leave the flip stuck", "Wait for the flip to finish. If it does not, machinetui check says why."
	}
}

func (r *report) blockedFlip(p, set *join.Pair) Finding {
	m := p.Migration()
	f := flipBlocked.on(p.MAPI, "flip blocked")
	f.at("status.authoritativeAPI", string(m.Requested), string(m.Actual))
	f.Since = lastWrite(p.MAPI)
	cause := "the migration controller has not acted on it"
	if !p.MirrorCurrent() {
		cause = SyncCause(r.Cluster, p, set)
	}
	f.Message = fmt.Sprintf("The flip of %s to %s cannot start, because %s. "+
		"The request in spec.authoritativeAPI stays pending, and starts by itself as soon as sync works.", p.Name, m.Requested.Title(), cause)
	f.because(cause)
	f.Remedy = "Withdraw the request, which is safe until it is Migrating. Then fix the cause, and flip again."
	if p.FlipsCancel() {
		f.Remedy = "Withdraw the request. Then fix the cause, and flip again."
	}
	f.orCure(WithdrawFlip, requesting(p, m.Actual))
	return f
}

func slowFlip(p *join.Pair) Finding {
	wait := predict.NextFlipStep(p)
	f := flipStuck.on(p.MAPI, "stuck in Migrating")
	f.relate(wait.Object)
	f.at("status.authoritativeAPI", string(wait.To), string(object.Migrating))
	f.Since = lastWrite(p.MAPI, p.CAPI)
	f.Message = fmt.Sprintf("No controller runs %s while its flip to %s is stuck in Migrating. The flip waits for %s.", p.Name, wait.To.Title(), wait)
	f.because(fmt.Sprintf("%d %s %s", wait.Step, wait.Object.Kind, wait.To))
	var controller string
	switch {
	case wait.Step == predict.PauseUnseen:
		controller = "Cluster API"
	case wait.Step != predict.ConfirmPause:
		controller = "the migration controller"
	case wait.Object.Role == object.InfraMachine:
		controller = "Cluster API's " + strings.TrimSuffix(wait.Object.Kind, "Machine") + " provider"
	default:
		controller = "the " + wait.Object.Noun() + " controller"
	}
	f.Remedy = "Check that " + controller + " is running. Do not revert the request, scale or edit the object: the flip would then never finish."
	f.commands = []string{object.Command("describe", wait.Object.Ref), operatorPods(p.CAPI)}
	if p.FlipsCancel() {
		f.Remedy = "Check that " + controller + " is running. Or withdraw the request, which cancels the flip."
		f.orCure(WithdrawFlip, requesting(p, p.Side))
	}
	return f
}

func slowCancellation(p *join.Pair) Finding {
	f := flipStuck.on(p.MAPI, "cancelling flip")
	f.Cause = RequestReverted
	f.relate(p.CAPI)
	f.at("status.authoritativeAPI", string(p.Side), string(object.Migrating))
	f.Since = lastWrite(p.MAPI, p.CAPI)
	f.Message = fmt.Sprintf("No controller runs %s while it stays in Migrating. Its flip to %s was withdrawn, "+
		"and waits for the migration controller to hand back to %s.", p.Name, p.Flip().To.Title(), p.Side.Title())
	f.Remedy = "Check that the migration controller is running."
	f.commands = []string{operatorPods(p.CAPI)}
	return f
}

func stuckBecause(flip join.Flip) string {
	if flip.State == join.FlipReverted {
		return "the request was reverted after its flip to " + flip.To.Title() + " began"
	}
	return "the spec was edited after its flip to " + flip.To.Title() + " began"
}

func deadlockedFlip(p *join.Pair) Finding {
	flip := p.Flip()
	f := flipDeadlocked.on(p.MAPI, "flip cannot finish")
	f.Cause = EditedWhileMigrating
	if flip.State == join.FlipReverted {
		f.Cause = RequestReverted
	}
	f.because(string(flip.To))
	f.relate(p.CAPI)
	f.at("status.authoritativeAPI", string(p.Migration().Requested), string(object.Migrating))
	f.Since = lastWrite(p.MAPI, p.CAPI)
	f.Message = fmt.Sprintf("No controller runs %s, which is stuck in Migrating for good, because %s.", p.Name, stuckBecause(flip))
	restoreStatus := restoringStatus(p, flip.From)
	switch {
	case flip.To == object.CAPI:
		f.cure(FreeFlip, "Put both the spec and the status back to MachineAPI. Asking for ClusterAPI again does not help.", requesting(p, object.MAPI), restoreStatus)
	case flip.State == join.FlipReverted:
		f.cure(FreeFlip, "To let the flip finish, ask for MachineAPI again. Do not patch the status, which leaves both sides paused.", requesting(p, object.MAPI))
	default:
		// The controller waits for a sync, which is off for as long as the status is Migrating.
		f.cure(FreeFlip, "Put the status back to ClusterAPI, and leave the spec as it is. Sync then mirrors the edit, and the flip starts again.", restoreStatus)
	}
	return f
}
