package drift

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// CureKind says what a Cure does.
type CureKind uint8

// The kinds of cure.
const (
	NoCure CureKind = iota
	WithdrawFlip
	FreeFlip
	// RestoreDrains labels a master, which the planner chooses.
	RestoreDrains
	ApproveCSR
	Resume
	// RemoveFailed has a machine's set remove it and make another, in writes that the planner decides.
	RemoveFailed
	Uncordon
	TaintNode
	RemoveAnnotation
	LabelNewNodes
)

// Cure is a remedy that machinetui can carry out, and that takes a decision: unlike a Fix, it does more than
// make the cluster match what is already specified. Its zero value is none.
type Cure struct {
	Kind CureKind
	// Object is what it acts on. Findings with the same kind of cure on one object are cured together.
	Object object.Ref
	// Writes are sent in order.
	Writes []Write
}

// Write is one merge patch.
type Write struct {
	Object      object.Ref
	Subresource string
	Patch       map[string]any
}

// Command is the oc command that makes the write.
func (w Write) Command() string {
	patch, _ := json.Marshal(w.Patch) // It holds plain data.
	return object.WriteCommand(w.Object, w.Subresource, string(patch))
}

// Curable reports whether the finding has a Cure.
func (f *Finding) Curable() bool { return f.Cure.Kind != NoCure }

// cure sets the remedy, and the writes that carry it out.
func (f *Finding) cure(kind CureKind, remedy string, writes ...Write) {
	f.advise(remedy)
	f.orCure(kind, writes...)
}

// orCure adds writes to the commands that the finding has.
func (f *Finding) orCure(kind CureKind, writes ...Write) {
	f.Cure = Cure{Kind: kind, Object: writes[0].Object, Writes: writes}
	for _, w := range writes {
		f.commands = append(f.commands, w.Command())
	}
}

// setting is the write of one field. A nil value removes it.
func setting(o *object.Object, value any, path ...string) Write {
	for _, name := range slices.Backward(path[1:]) {
		value = map[string]any{name: value}
	}
	return Write{Object: o.Ref, Patch: map[string]any{path[0]: value}}
}

func annotating(o *object.Object, key string, value any) Write {
	return setting(o, value, "metadata", "annotations", key)
}

// requesting asks for a side. Asking for the authoritative one withdraws a pending flip.
func requesting(p *join.Pair, side object.Side) Write {
	return setting(p.MAPI, side, "spec", "authoritativeAPI")
}

func restoringStatus(p *join.Pair, side object.Side) Write {
	w := setting(p.MAPI, side, "status", "authoritativeAPI")
	w.Subresource = object.StatusSubresource
	return w
}

func uncordoning(n *join.Node) Write { return setting(n.Object, nil, "spec", "unschedulable") }

// tainting adds to a Node's taints. A merge patch replaces the whole list.
func tainting(n *join.Node, taints []object.Taint) Write {
	all, _ := n.Field("spec", "taints").([]any)
	for _, taint := range taints {
		all = slices.DeleteFunc(all, func(entry any) bool {
			fields, _ := entry.(map[string]any)
			return fields["key"] == taint.Key && fields["effect"] == taint.Effect
		})
		entry := map[string]any{"key": taint.Key, "effect": taint.Effect}
		if taint.Value != "" {
			entry["value"] = taint.Value
		}
		all = append(all, entry)
	}
	return setting(n.Object, all, "spec", "taints")
}

func approving(csr *object.Object) Write {
	approved := map[string]any{"type": "Approved", "status": "True", "reason": "MachinetuiApprove", "message": "It matches a Machine that waits for it."}
	w := setting(csr, []any{approved}, "status", "conditions")
	w.Subresource = object.ApprovalSubresource
	return w
}

// Resuming is the write that lifts an object's own pause, and takes off its signature.
func Resuming(o *object.Object) Write {
	w := Write{Object: o.Ref, Patch: map[string]any{}}
	if o.PausedInSpec() {
		w.Patch["spec"] = map[string]any{"paused": false}
	}
	removed := map[string]any{}
	for _, key := range []string{object.CAPIPaused, object.PausedBy} {
		if o.HasAnnotation(key) {
			removed[key] = nil
		}
	}
	if len(removed) > 0 {
		w.Patch["metadata"] = map[string]any{"annotations": removed}
	}
	return w
}

// curePause makes resuming an object the remedy, and says who paused it.
func (f *Finding) curePause(o *object.Object, remedy string) {
	f.cure(Resume, remedy, Resuming(o))
	if signature, signed := o.PauseSignature(); signed {
		f.Message += " It was paused " + DescribePause(signature) + "."
	}
	if o.Role == object.ControlPlane {
		f.Cure = Cure{} // machinetui never writes to a control plane.
	}
}

// curePauseOf adds the cure for a machine that Cluster API runs: its own pause is lifted before its Cluster's.
func (f *Finding) curePauseOf(m *join.Machine) {
	switch {
	case m.Side != object.CAPI || m.CAPI == nil || m.Migrating():
	case m.CAPI.Paused():
		f.orCure(Resume, Resuming(m.CAPI))
	case m.CAPICluster.Paused():
		f.orCure(Resume, Resuming(m.CAPICluster.Object))
	}
}

// cureFailed is for a Failed worker whose Node, if it has one, is down.
func (f *Finding) cureFailed(m *join.Machine) {
	if m.Group.Kind == join.OfSet && !scaledFromAbove(m.Shown()) {
		f.Cure = Cure{Kind: RemoveFailed, Object: m.Shown().Ref}
	}
}

// DescribePause follows the word "paused".
func DescribePause(signature object.Signature) string {
	words := "at " + text.Stamp(signature.Time)
	if signature.User != "" {
		words += " by " + signature.User
	}
	if signature.Reason != "" {
		words += ": " + strings.TrimRight(signature.Reason, ". ")
	}
	return words
}

// cureCommand is the repair that cures a problem and no other. It is empty if the findings' own commands say more.
func (p *Problem) cureCommand(wide bool) string {
	first := p.First()
	targets := distinct(p.Findings, (*Finding).cureTarget)
	switch {
	case len(first.Cure.Writes) == 0 || len(targets) == 0:
		return ""
	case wide && len(targets) > mostNamed:
		return ours("repair", "--all", "--cause", p.ID)
	default:
		return ours("repair", append(targets, "--rule", first.Rule)...)
	}
}

// cureTarget is what a repair must name to cure the finding, or is empty.
func (f *Finding) cureTarget() string {
	o := f.Cure.Object
	switch role := o.Key().Role; {
	case !f.Curable():
		return ""
	case role == object.CAPICluster || role.IsHealthCheck() || f.Machine == "" && f.Group.Kind == join.OfOwner:
		return path.Join(strings.ToLower(o.Kind), o.Namespace, o.Name)
	case f.Machine != "":
		return machineTarget(f.machineID())
	case f.Group.Kind == join.OfSet:
		return setTarget(f.Group.Set())
	default:
		return ""
	}
}
