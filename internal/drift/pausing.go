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
		Fires: "A mirror or an infra machine is being deleted while the object in charge is not.",
		Quiet: "A deletion that began on the side in charge.",
	})
	pauseMismatch = register(Rule{
		Name: "pause-mismatch", Family: SyncFamily, Severity: Error, Grace: SettleGrace,
		Fires: "Both twins are paused, or neither is.",
		Quiet: "`Paused=True` on the mirror, and both sides paused while Migrating.",
	})
)

// twinsAtRest checks what must hold outside a flip whether or not sync works.
func (r *report) twinsAtRest(t *join.Pair) {
	// Without the condition no sync controller has paired the two, whatever their names.
	if t.Migration().Actual == "" || t.Migrating() || t.Synchronized().Type == "" || !t.MAPI.FullyDecoded() || !t.CAPI.FullyDecoded() {
		return
	}
	all := []*object.Object{t.CAPI, t.Infra, t.MAPI}
	if t.CAPI.Set != nil || !t.Infra.FullyDecoded() {
		all = slices.Delete(all, 1, 2) // A template stays paused, and is recreated if deleted.
	}
	if i := slices.IndexFunc(all, (*object.Object).Deleting); i >= 0 {
		r.terminating(t, all[i])
	} else {
		r.pausing(t, all)
	}
}

func (r *report) terminating(t *join.Pair, o *object.Object) {
	f := mirrorTerminating.on(o, "mirror terminating")
	f.relate(t.MAPI, t.CAPI)
	f.Field, f.Want, f.Got, f.Since = "metadata.deletionTimestamp", "none", text.Stamp(o.Deleted), o.Deleted
	f.Message = fmt.Sprintf("%s has a deletionTimestamp, though the %s in charge has none. Deleting a mirror deletes the real thing.", o.Ref, t.Shown().Noun())
	f.Remedy = "A deletion cannot be taken back. Move the workloads off and expect a replacement."
	if o.Role == object.InfraMachine && t.Side == object.MAPI {
		f.Message = fmt.Sprintf("%s is terminating: it has a deletionTimestamp and waits, paused. Flipping this machine would terminate its instance.", o.Ref)
		f.Remedy = "Do not flip this machine. Replace it while Machine API is in charge."
	}
	f.Commands = []string{object.Command("describe", o.Ref)}
	r.add(f)
}

func (r *report) pausing(t *join.Pair, all []*object.Object) {
	clusterPaused := r.CAPICluster != nil && r.CAPICluster.Cluster.Paused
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
	i := slices.IndexFunc(all, wrong)
	if i < 0 {
		return
	}
	o := all[i]
	f := pauseMismatch.on(o, "neither paused")
	f.relate(t.MAPI, t.CAPI)
	f.Field, f.Want, f.Got, f.Since = "status.conditions[Paused]", "True", "False", lastWrite(all...)
	f.Message = fmt.Sprintf("Neither side is paused: %s is a mirror but is running, so two controllers act on the same machines.", o.Ref)
	f.Remedy, f.Commands = "Check that the sync controller and the Machine API controllers are running.", []string{operatorPods(t.CAPI)}
	if t.Side == object.MAPI && o != t.MAPI && !o.HasAnnotation(object.CAPIPaused) {
		f.Field, f.Want, f.Got = "metadata.annotations["+object.CAPIPaused+"]", "present", "absent"
	}
	if o.Role.Side() == t.Side {
		f.Summary, f.Want, f.Got = "both paused", "False", "True"
		f.Message = fmt.Sprintf("Both sides are paused: %s is in charge but paused, so no controller acts on it.", o.Ref)
		switch {
		case t.Side == object.CAPI && o.HasAnnotation(object.CAPIPaused):
			f.Field, f.Want, f.Got = "metadata.annotations["+object.CAPIPaused+"]", "absent", "present"
			f.Remedy = "Unless it was paused on purpose, remove the pause annotation."
			f.Commands = []string{object.Command("annotate", o.Ref, object.CAPIPaused+"-")}
		case t.Side == object.CAPI && clusterPaused:
			f.Remedy = "The Cluster has spec.paused, which pauses all of Cluster API."
			f.Commands = []string{object.PatchCommand(r.CAPICluster.Ref, `{"spec":{"paused":false}}`)}
		}
	}
	r.add(f)
}
