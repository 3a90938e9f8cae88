package drift

// The reasons why no write of ours fixes a finding.
const (
	needsController = "A controller must do this once nothing holds it up, and a write in its place would be undone or do harm."
	needsProvider   = "It takes work on the Node, the instance or a controller, which no write to a Machine does."
	needsDeletion   = "It takes a deletion, and machinetui never deletes or evicts anything."
	needsDecision   = "It takes a value or a decision that only you can give."
	needsReplacing  = "An instance cannot be changed in place, so it takes a replacement."
	needsOtherOwner = "It takes a write to an object that machinetui only reads."
	needsNewSet     = "A selector cannot be changed, so it takes a new set."
)

// withoutRepair says, by rule, why a finding has neither a Fix nor a Cure. It is empty for a rule whose findings
// always have one. Every rule has a row.
var withoutRepair = map[string]string{
	"autoscaler-capped":            needsDecision,
	"autoscaler-idle":              needsDecision,
	"autoscaling-lost":             needsDecision,
	"cannot-scale-down":            needsDecision,
	"cannot-scale-from-zero":       needsDecision,
	"condition-failing":            needsController,
	"config-degraded":              needsOtherOwner,
	"config-late-node":             needsController,
	"config-no-pool":               needsDecision,
	"config-pool-conflict":         needsDecision,
	"config-rollout":               "The rollout is its pool's, which machinetui only reads.",
	"control-plane-degraded":       needsOtherOwner,
	"csr-pending":                  "machinetui approves a CSR only for a Machine that waits for it, and this Node has none.",
	"dangling-reference":           needsDecision,
	"dedicated-host":               needsReplacing,
	"deletion-held":                "Forcing a deletion skips the drain or the clean-up that holds it, and machinetui never does.",
	"drain-skipped":                "No master has a mirror on which the control plane label would count.",
	"duplicate-provider-id":        needsDeletion,
	"flip-blocked":                 "",
	"flip-stuck":                   "A write during Migrating would leave the flip stuck for good.",
	"flip-wedged":                  "",
	"health-check-selects-mirrors": needsDecision,
	"image-drift":                  needsReplacing,
	"infra-machine-loop":           needsController,
	"internal-error":               "The fault is in machinetui, and not in the cluster.",
	"load-balancers":               needsController,
	"machine-failed":               "Only a worker whose Node is down is removed from here, through a set that would make another.",
	"machine-loop":                 needsProvider,
	"machine-unhealthy":            needsProvider,
	"malformed-object":             needsDecision,
	"mark-abandoned":               "The mark is on a mirror, where admission guards it.",
	"metadata-drift":               "The key is on a copy that admission locks, or that a controller would write again.",
	"mirror-drift":                 needsController,
	"mirror-missing":               needsController,
	"mirror-terminating":           "A deletion cannot be taken back.",
	"missing-machines":             needsController,
	"node-flapping":                needsProvider,
	"node-never-joined":            needsProvider,
	"node-not-linked":              needsController,
	"node-not-ready":               needsProvider,
	"node-unhealthy":               needsProvider,
	"node-untainted":               "",
	"operator-degraded":            needsOtherOwner,
	"orphan-infra-machine":         needsDeletion,
	"outside-autoscaler-bounds":    "Either the replicas or the bounds must change, which machinetui scale does once you choose.",
	"ownerless-machine":            needsDeletion,
	"pause-forgotten":              "",
	"pause-mismatch":               needsController,
	"paused-with-work":             needsOtherOwner,
	"placement-drift":              needsReplacing,
	"placement-mismatch":           needsDecision,
	"provisioning-stuck":           needsProvider,
	"remediation-loop":             needsProvider,
	"remediation-stopped":          needsDecision,
	"replace-abandoned":            "It takes the replace itself, which resumes when it is run again.",
	"role-not-on-nodes":            "",
	"rollout-stuck":                needsController,
	"scale-abandoned":              "It takes the job's own command, which only the user who ran it knows.",
	"selector-mismatch":            needsNewSet,
	"selector-overlap":             needsNewSet,
	"set-growing":                  needsController,
	"spec-drift":                   needsReplacing,
	"surplus-machines":             needsController,
	"sync-failed":                  needsDecision,
	"sync-flapping":                needsController,
	"sync-stale":                   needsController,
	"user-data-not-copied":         "It takes a Secret, and machinetui never reads or writes one.",
	"writers-fighting":             "One of the writers must be stopped, and a third would only join the fight.",
}

// WhyNoRepair says why no write of ours fixes a finding that has neither a Fix nor a Cure.
func (f *Finding) WhyNoRepair() string {
	if f.Cause == FailureLatched {
		return "It takes a write to a status of Cluster API's, which machinetui only reads."
	}
	return withoutRepair[f.Rule]
}
