package drift

import (
	"fmt"
	"slices"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	mirrorTerminating = register(Rule{
		Name: "mirror-terminating", Family: SyncFamily, Severity: Error, Grace: SettleGrace,
		Fires: "A mirror or an infra machine is being deleted while the authoritative object is not.",
		Quiet: "A deletion that began on the authoritative side.",
		many:  "%s are being deleted as mirrors",
	})
	pauseMismatch = register(Rule{
		Name: "pause-mismatch", Family: SyncFamily, Severity: Error, Grace: SettleGrace,
		Fires: "An object and its mirror are both paused, or neither is.",
		Quiet: "`Paused=True` on the mirror, and both sides paused while Migrating.",
		many:  "%s are wrongly paused or unpaused",
	})
)

const pausedAnnotationField = "metadata.annotations[" + object.CAPIPaused + "]"

// pairAtRest checks what must hold outside a flip whether or not sync works.
func (r *report) pairAtRest(p *join.Pair) {
	// Without the condition no sync controller has paired the two, whatever their names.
	paired := p.Migration().Actual != "" && p.Synchronized().Type != ""
	if !paired || p.Migrating() || !p.MAPI.FullyDecoded() || !p.CAPI.FullyDecoded() {
		return
	}
	objects := []*object.Object{p.CAPI, p.MAPI}
	// An infra template is left out: it stays paused, and is recreated if deleted.
	if p.CAPI.Machine != nil && p.Infra.FullyDecoded() {
		objects = []*object.Object{p.CAPI, p.Infra, p.MAPI}
	}
	if i := slices.IndexFunc(objects, (*object.Object).Deleting); i >= 0 {
		r.add(terminatingMirror(p, objects[i]))
		return
	}
	i := slices.IndexFunc(objects, func(o *object.Object) bool { return wronglyPaused(p, o) })
	if i < 0 {
		return
	}
	var f Finding
	if objects[i].Role.Side() == p.Side {
		f = bothPaused(p, objects[i])
	} else {
		f = neitherPaused(p, objects[i])
	}
	f.relate(p.MAPI, p.CAPI)
	f.Since = lastWrite(objects...)
	r.add(f)
}

func terminatingMirror(p *join.Pair, o *object.Object) Finding {
	f := mirrorTerminating.on(o, "mirror being deleted")
	f.relate(p.MAPI, p.CAPI)
	f.at("metadata.deletionTimestamp", "none", text.Stamp(o.Deleted))
	f.Since = o.Deleted
	f.Began = o.Deleted
	f.Message = fmt.Sprintf("Deleting a mirror deletes the real thing: %s has a deletionTimestamp, though the authoritative %s has none.",
		o.Ref, p.Shown().Noun())
	f.Remedy = "A deletion cannot be taken back. Move the workloads off and expect a replacement."
	switch {
	case o.Role == object.InfraMachine && p.Side == object.MAPI:
		f.Message = fmt.Sprintf("Flipping %s would terminate its instance: its %s has a deletionTimestamp, and waits while it is paused.", p.Name, o.Kind)
		f.Remedy = "Do not flip this machine. Replace it while Machine API is authoritative."
	case o.Role == object.CAPISet:
		f.Remedy = "A deletion cannot be taken back, and takes the set and all its machines. Create another set and move the workloads there."
	}
	f.commands = []string{ocDescribe(o)}
	return f
}

// wronglyPaused reports whether an object is paused though authoritative, or running though a mirror.
func wronglyPaused(p *join.Pair, o *object.Object) bool {
	condition := o.Condition(object.Paused)
	annotated := o.HasAnnotation(object.CAPIPaused)
	switch {
	case o.Role.Side() == p.Side:
		return condition.True() || p.Side == object.CAPI && annotated
	case p.Side == object.MAPI:
		// The annotation is what pauses; the condition only confirms it, and some providers never do.
		return !annotated && !p.CAPICluster.Paused() || o.Role != object.InfraMachine && condition.False()
	default:
		return condition.False()
	}
}

func neitherPaused(p *join.Pair, mirror *object.Object) Finding {
	f := pauseMismatch.on(mirror, "run by both APIs")
	f.Cause = NeitherPaused
	f.many = "%s are mirrors that are not paused"
	f.at("status.conditions[Paused]", "True", "False")
	if p.Side == object.MAPI && !mirror.HasAnnotation(object.CAPIPaused) {
		f.at(pausedAnnotationField, "present", "absent")
	}
	f.Message = fmt.Sprintf("Neither side is paused, so two controllers act on the same machines: %s is a mirror but is running.", mirror.Ref)
	f.Remedy = "Check that the sync controller and the Machine API controllers are running."
	f.commands = []string{operatorPods(p.CAPI)}
	return f
}

func bothPaused(p *join.Pair, o *object.Object) Finding {
	f := pauseMismatch.on(o, "run by neither API")
	f.Cause = BothPaused
	f.many = "%s are paused on both sides"
	f.at("status.conditions[Paused]", "False", "True")
	f.Message = fmt.Sprintf("Both sides are paused, so no controller acts on %s, though it is authoritative.", o.Ref)
	switch {
	case p.Side == object.CAPI && p.Pending() && p.FlipsCancel():
		// Such a controller pauses Cluster API before it looks at sync.
		f.Remedy = "Withdraw the pending flip to Machine API, which paused it. A pause that is removed by hand comes back."
		f.orCure(WithdrawFlip, requesting(p, object.CAPI))
	case p.Side == object.CAPI && o.HasAnnotation(object.CAPIPaused):
		f.at(pausedAnnotationField, "absent", "present")
		f.curePause(o, "Unless it was paused on purpose, remove the pause annotation.")
	case p.Side == object.CAPI && p.CAPICluster.Paused():
		cluster := p.CAPICluster.Object
		f.cure(Resume, "Cluster "+cluster.Name+" is paused, and all its machines with it. Unless that is on purpose, clear spec.paused.", Resuming(cluster))
	default:
		f.Remedy = "Check that the sync controller and the " + p.Side.Title() + " controllers are running."
		f.commands = []string{operatorPods(p.CAPI)}
	}
	return f
}
