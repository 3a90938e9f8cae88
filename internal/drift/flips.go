package drift

import (
	"fmt"
	"strings"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

var (
	flipBlocked = register(Rule{
		Name: "flip-blocked", Family: FlipFamily, Severity: Warning, Grace: SettleGrace,
		Fires: "`spec.authoritativeAPI` asks for the other side and the flip has not begun. It stays armed, and starts by itself once sync recovers.",
		Quiet: "A template's `authoritativeAPI`, which is no request.",
	})
	flipStuck = register(Rule{
		Name: "flip-stuck", Family: FlipFamily, Severity: Warning, Grace: FlipGrace,
		Fires: "The object stays in Migrating. The finding names the step that it waits on. In a dump, any object in Migrating is reported.",
		Quiet: "A live flip within its grace period.",
	})
	flipDeadlocked = register(Rule{
		Name: "flip-wedged", Family: FlipFamily, Severity: Error, Grace: FlipGrace,
		Fires: "The request was reverted, or the spec edited, while Migrating. The flip will never finish by itself; the finding gives the way out.",
		Quiet: "A request withdrawn before Migrating.",
	})
)

func requestPatch(side object.Side) string {
	return fmt.Sprintf(`{"spec":{"authoritativeAPI":%q}}`, side)
}

func (r *report) flip(t, set *join.Pair) {
	switch {
	case t.Pending():
		r.blockedFlip(t, set)
	case t.Migrating() && reverted(t):
		r.wedgedFlip(t, "the request was reverted")
	case t.Migrating() && t.Authoritative().FullyDecoded() && t.Synchronized().True() && !t.MirrorCurrent():
		r.wedgedFlip(t, "the request was reverted or the spec was edited")
	case t.Migrating():
		step, waiting := MigratingStep(t)
		f := flipStuck.on(t.MAPI, "stuck in Migrating")
		f.relate(waiting)
		f.Field, f.Want, f.Got = "status.authoritativeAPI", string(t.Side.Other()), string(object.Migrating)
		f.Since = lastWrite(t.MAPI, t.CAPI)
		f.Message = fmt.Sprintf("The flip to %s is still Migrating, and nothing runs this object meanwhile. It waits for %s.", t.Side.Other().Title(), step)
		controller := "the " + waiting.Noun() + " controller"
		if strings.HasPrefix(step, "the migration controller") {
			controller = "the migration controller"
		} else if waiting.Role == object.InfraMachine {
			controller = "Cluster API's " + strings.TrimSuffix(waiting.Kind, "Machine") + " provider"
		}
		f.Remedy = "Check that " + controller + " is running. Do not revert the request, scale or edit the object: that wedges the flip."
		f.Commands = []string{object.Command("describe", waiting.Ref), operatorPods(t.CAPI)}
		r.add(f)
	}
}

func (r *report) blockedFlip(t, set *join.Pair) {
	m := t.Migration()
	f := flipBlocked.on(t.MAPI, "flip blocked")
	f.Field, f.Want, f.Got, f.Since = "status.authoritativeAPI", string(m.Requested), string(m.Actual), lastWrite(t.MAPI)
	cause := "the migration controller has not acted on it"
	if !t.MirrorCurrent() {
		cause = SyncCause(r.Cluster, t, set)
	}
	f.Message = fmt.Sprintf("Its spec.authoritativeAPI asks for %s, but the flip cannot start, because %s. The request stays armed, and fires by itself as soon as sync works.", m.Requested, cause)
	f.Remedy = "Mend the cause to let the flip run, or withdraw the request, which is safe until it is Migrating."
	f.Commands = []string{object.PatchCommand(t.MAPI.Ref, requestPatch(m.Actual))}
	r.add(f)
}

// MigratingStep says what a flip in Migrating waits for, and which object must show it.
func MigratingStep(t *join.Pair) (step string, waiting *object.Object) {
	leaving := []*object.Object{t.MAPI}
	if t.Side == object.CAPI {
		leaving = []*object.Object{t.CAPI}
		if t.MAPI.Machine != nil {
			leaving = append(leaving, t.Infra)
		}
	}
	for _, o := range leaving {
		switch {
		case o == nil:
			return "the Cluster API side to report Paused=True, which cannot be seen", t.MAPI
		case t.Side == object.CAPI && !o.HasAnnotation(object.CAPIPaused):
			return "the migration controller to pause the " + o.Noun(), o
		case !o.Condition(object.Paused).True():
			return "the " + o.Noun() + " to report Paused=True", o
		}
	}
	return "the migration controller to hand over to " + t.Side.Other().Title(), t.MAPI
}

// leftSide is the side that was in charge when sync last ran. No field records it, but Synchronized
// is frozen during a flip, and its message gives the direction.
func leftSide(t *join.Pair) object.Side {
	switch message := t.Synchronized().Message; {
	case strings.HasSuffix(message, " to CAPI"):
		return object.MAPI
	case strings.HasSuffix(message, " to MAPI"):
		return object.CAPI
	default:
		return ""
	}
}

// reverted reports whether a Migrating object asks for the side that it was leaving.
func reverted(t *join.Pair) bool { return leftSide(t) != "" && leftSide(t) == t.Migration().Requested }

func (r *report) wedgedFlip(t *join.Pair, cause string) {
	f := flipDeadlocked.on(t.MAPI, "flip wedged")
	f.relate(t.CAPI)
	m := t.Migration()
	f.Field, f.Want, f.Got, f.Since = "status.authoritativeAPI", string(m.Requested), string(m.Actual), lastWrite(t.MAPI, t.CAPI)
	f.Message = fmt.Sprintf("The flip is wedged in Migrating, because %s after it began. It will not finish by itself, and nothing runs this object meanwhile.", cause)
	request := object.PatchCommand(t.MAPI.Ref, requestPatch(object.MAPI))
	left := leftSide(t)
	if left == "" && t.CAPI != nil && m.Requested == object.CAPI && m.SynchronizedGeneration == t.CAPI.Generation {
		left = object.CAPI
	}
	switch {
	case left == object.CAPI && m.Requested == object.CAPI:
		f.Remedy = "It was heading to Machine API: ask for MachineAPI again and it finishes. Do not patch the status, which leaves both sides paused."
		f.Commands = []string{request}
	case left == object.CAPI:
		f.Remedy = "No tested way out is known for an edit of the Cluster API side. Read the migration controller's log before changing anything."
		f.Commands = []string{operatorPods(t.CAPI)}
	default:
		f.Remedy = "It was heading to Cluster API, and asking again does not help. Put both the spec and the status back to MachineAPI."
		f.Commands = []string{request, object.PatchCommand(t.MAPI.Ref, `{"status":{"authoritativeAPI":"MachineAPI"}}`, "--subresource=status")}
	}
	r.add(f)
}
