package drift

import "github.com/machinetui/machinetui/internal/convert"

// Cause tells apart the things that one rule can find. It is empty for a rule that finds only one.
// Code branches on a Cause, never on a finding's words.
type Cause string

// The causes of metadata-drift.
const (
	LabelDrift      Cause = "label"
	AnnotationDrift Cause = "annotation"
	TaintDrift      Cause = "taint"
	// StaleMirrorAnnotation is a hook or a delete mark that only the CAPI mirror still has.
	StaleMirrorAnnotation Cause = "stale-mirror-annotation"
)

// The causes of the sync and flip rules.
const (
	ConversionRefused Cause = "conversion-refused"
	WriteConflict     Cause = "write-conflict"
	// ControllerError is a failure for which the controller's own message is all that is known.
	ControllerError      Cause = "controller-error"
	SyncUnknown          Cause = "sync-unknown"
	MirrorBehind         Cause = "mirror-behind"
	NoMirror             Cause = "no-mirror"
	NoAuthoritativeCopy  Cause = "no-authoritative-copy"
	BothPaused           Cause = "both-paused"
	NeitherPaused        Cause = "neither-paused"
	RequestReverted      Cause = "request-reverted"
	EditedWhileMigrating Cause = "edited-while-migrating"
)

// The causes of the ownership rules.
const (
	TemplateNotSelected Cause = "template-not-selected"
	MachineNotSelected  Cause = "machine-not-selected"
	SetGone             Cause = "set-gone"
	InfraGone           Cause = "infra-gone"
	NodeGone            Cause = "node-gone"
	MachineGone         Cause = "machine-gone"
	WrongNode           Cause = "wrong-node"
	MachinesUnmirrored  Cause = "machines-unmirrored"
	OwnerLost           Cause = "owner-lost"
	NeverOwned          Cause = "never-owned"
)

// The causes of the machine config rules.
const (
	RenderFailed Cause = "render-failed"
	NodeDegraded Cause = "node-degraded"
	NodeCordoned Cause = "node-cordoned"
)

// CauseID is equal for findings that have one cause, whichever objects show it. It outlasts a repair
// that moves a finding down a level, so a repair can tell whether the cause is gone.
type CauseID struct {
	Rule   string
	Cause  Cause
	Key    string
	Aspect convert.Aspect
}

// CauseID identifies the finding's cause.
func (f *Finding) CauseID() CauseID {
	return CauseID{Rule: f.Rule, Cause: f.Cause, Key: f.Key, Aspect: f.Aspect}
}

// StuckMigrating reports whether the finding is about a flip that has begun and does not finish.
func (f *Finding) StuckMigrating() bool {
	return f.Rule == flipStuck.Name || f.Rule == flipDeadlocked.Name
}
