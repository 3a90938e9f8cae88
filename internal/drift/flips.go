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
		Name: "flip-blocked", Family: FlipFamily, Severity: Warning, Grace: SettleGrace,
		Fires: "`spec.authoritativeAPI` asks for the other side and the flip has not begun. It stays pending, and starts by itself once sync recovers.",
		Quiet: "A template's `authoritativeAPI`, which is no request.",
		many:  "%s have a pending flip that cannot start",
	})
	flipStuck = register(Rule{
		Name: "flip-stuck", Family: FlipFamily, Severity: Warning, Grace: FlipGrace,
		Fires: "The object stays in Migrating. The finding names the step that it waits on. In a dump, any object in Migrating is reported.",
		Quiet: "A live flip within its grace period.",
		many:  "%s are stuck in Migrating",
	})
	flipDeadlocked = register(Rule{
		Name: "flip-wedged", Family: FlipFamily, Severity: Error, Grace: FlipGrace,
		Fires: "The request was reverted, or the spec edited, while Migrating. The flip will never finish by itself; the finding gives the way out.",
		Quiet: "A request withdrawn before Migrating.",
		many:  "%s will never finish their flip",
	})
)

func init() {
	setChecks.add(FlipFamily, (*report).setFlip)
	machineChecks.add(FlipFamily, (*report).machineFlip)
}

// requestCommand asks for a side. Asking for the authoritative one withdraws a pending flip.
func requestCommand(p *join.Pair, side object.Side) string {
	return object.PatchCommand(p.MAPI.Ref, `{"spec":{"authoritativeAPI":"`+string(side)+`"}}`)
}

func (r *report) setFlip(g *join.Group) { r.flip(&g.Set.Pair, nil) }

func (r *report) machineFlip(set *join.Pair, m *join.Machine) { r.flip(&m.Pair, set) }

// flip checks a set's flip or a machine's. For a machine, set is its set, if it has one.
func (r *report) flip(p, set *join.Pair) {
	switch {
	case p.Pending():
		r.add(r.blockedFlip(p, set))
	case !p.Migrating():
	case sideLeft(p) != "" && sideLeft(p) == p.Migration().Requested:
		r.add(deadlockedFlip(p, RequestReverted, "the request was reverted"))
	case p.Authoritative().FullyDecoded() && p.Synchronized().True() && !p.MirrorCurrent():
		r.add(deadlockedFlip(p, EditedWhileMigrating, "the request was reverted or the spec was edited"))
	default:
		r.add(slowFlip(p))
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
	f.Commands = []string{requestCommand(p, m.Actual)}
	return f
}

func slowFlip(p *join.Pair) Finding {
	wait := predict.NextFlipStep(p)
	f := flipStuck.on(p.MAPI, "stuck in Migrating")
	f.relate(wait.Object)
	f.at("status.authoritativeAPI", string(wait.To), string(object.Migrating))
	f.Since = lastWrite(p.MAPI, p.CAPI)
	f.Message = fmt.Sprintf("No controller runs %s while its flip to %s is stuck in Migrating. The flip waits for %s.", p.Name, wait.To.Title(), wait)
	f.because(wait.String())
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
	f.Commands = []string{object.Command("describe", wait.Object.Ref), operatorPods(p.CAPI)}
	return f
}

// sideLeft is the side that was authoritative when sync last ran, or "". No field records it, but
// Synchronized is frozen during a flip, and the controller's message gives the direction.
func sideLeft(p *join.Pair) object.Side {
	message := p.Synchronized().Message
	switch {
	case strings.HasSuffix(message, " to CAPI"):
		return object.MAPI
	case strings.HasSuffix(message, " to MAPI"):
		return object.CAPI
	default:
		return ""
	}
}

func deadlockedFlip(p *join.Pair, cause Cause, clause string) Finding {
	m := p.Migration()
	f := flipDeadlocked.on(p.MAPI, "flip cannot finish")
	f.Cause = cause
	f.relate(p.CAPI)
	f.at("status.authoritativeAPI", string(m.Requested), string(m.Actual))
	f.Since = lastWrite(p.MAPI, p.CAPI)
	f.Message = fmt.Sprintf("No controller runs %s, and its flip is stuck in Migrating for good, because %s after it began.", p.Name, clause)
	left := sideLeft(p)
	if left == "" && p.CAPI != nil && m.Requested == object.CAPI && m.SynchronizedGeneration == p.CAPI.Generation {
		left = object.CAPI
	}
	switch {
	case left == object.CAPI && m.Requested == object.CAPI:
		f.Remedy = "The flip was heading to Machine API: ask for MachineAPI again and it finishes. Do not patch the status, which leaves both sides paused."
		f.Commands = []string{requestCommand(p, object.MAPI)}
	case left == object.CAPI:
		f.Remedy = "No tested way out is known for an edit of the Cluster API side. Read the migration controller's log before changing anything."
		f.Commands = []string{operatorPods(p.CAPI)}
	default:
		f.Remedy = "The flip was heading to Cluster API, and asking again does not help. Put both the spec and the status back to MachineAPI."
		f.Commands = []string{
			requestCommand(p, object.MAPI),
			object.PatchCommand(p.MAPI.Ref, `{"status":{"authoritativeAPI":"MachineAPI"}}`, "--subresource=status"),
		}
	}
	return f
}
