package plan

// Messages is every sentence that a plan can say, besides the reasons of package readiness.
var Messages []*Message

func define(section Section, risk RiskCode, code, format string) *Message {
	m := &Message{Code: code, Section: section, Risk: risk, Format: format}
	Messages = append(Messages, m)
	return m
}

func in(section Section) func(code, format string) *Message {
	return func(code, format string) *Message { return define(section, "", code, format) }
}

func risk(accepted RiskCode, code, format string) *Message {
	return define(Risk, accepted, code, format)
}

// A refusal follows its target's name. A clause is a parameter of another message, and has no section of its own.
var (
	refusal      = in(Refusal)
	unchecked    = in(Unchecked)
	warning      = in(Warning)
	check        = in(Check)
	order        = in(Order)
	nodeEffect   = in(NodeEffect)
	irreversible = in(Irreversible)
	wayBack      = in(WayBack)
	leftOut      = in(LeftOut)
	note         = in(Note)
	bookkeeping  = in(Bookkeeping)
	clause       = in(Note)
)

// Any plan.
var (
	notFound    = refusal("not-found", "it does not exist.")
	kindsUnseen = risk(RiskUnseen, "kinds-unseen", "There may be risks that this plan does not show: %s cannot be read.")
)

// Flips.
var (
	alreadyThere         = note("already-there", "%s is already on %s.")
	withdrawalCancels    = note("withdrawal-cancels", "This cluster cancels a flip whose request is withdrawn.")
	withdrawalClean      = note("withdrawal-clean", "The flip has not begun, so withdrawing it is clean.")
	templateReachesNodes = nodeEffect("template-reaches-nodes",
		"Template labels and annotations reach existing machines and Nodes.")
	templateRewritten  = irreversible("template-rewritten", "The Machine API template gains defaults and duplicate labels.")
	nodeKeysStay       = nodeEffect("node-keys-stay", "No instance is restarted. The keys that Cluster API put on Nodes stay.")
	cannotCancel       = irreversible("cannot-cancel", "A flip cannot be cancelled once it is Migrating.")
	synchronizedAt     = check("synchronized-at", "Synchronized at generation %d")
	converts           = check("converts", "Converts to %s")
	convertsLosslessly = check("converts-losslessly", "Converts to %s and back without loss")
	notBeingDeleted    = check("not-being-deleted", "%s, and neither copy nor the infra machine is being deleted")
	machinesStay       = note("machines-stay", "%s of %s will stay on %s: flipping a set moves none. machinetui migrate moves both.")
	templateStaysCAPI  = note("template-stays-capi",
		"Cluster API will still run new machines of %s, because its template says ClusterAPI. machinetui migrate changes that too.")
	nodeKeysOutlastFlip = irreversible("node-keys-outlast-flip",
		"The keys that Cluster API puts on Nodes stay after a flip back.")
	nodesGainKeys = nodeEffect("nodes-gain-keys",
		"No instance is restarted. Each Node gains every label and annotation of its Machine.")
	nodeGainsLabels = nodeEffect("node-gains-labels",
		"The instance is not restarted. Node %s gains the labels %s, and Cluster API's own keys.")
	noFlipBack       = irreversible("no-flip-back", "What has the risk %s cannot be flipped back.")
	flipBack         = wayBack("flip-back", "%s")
	flipAllBack      = wayBack("flip-all-back", "Flip the same targets with --to %s.")
	noSuchKindInMAPI = refusal("no-such-kind-in-mapi", "Machine API has no %s, so it stays on Cluster API.")
	mapiCopyUnseen   = refusal("mapi-copy-unseen", "a flip is requested on the Machine API copy, and MAPI %ss are %s here.")
	mapiCopyMissing  = refusal("mapi-copy-missing", "it is a paused mirror whose Machine API copy is missing.")
	notSynchronized  = refusal("not-synchronized", "it is not Synchronized: %s.")
	clusterPaused    = risk(RiskClusterPaused, "cluster-paused",
		"Nothing will run it after the flip: the CAPI Cluster is paused. Clear spec.paused on the Cluster first.")
	masterLabelledFirst = note("master-labelled-first",
		"A master loses its load balancers in a flip unless it has the label %s, so it gets that first. The label also makes Cluster API drain the "+
			"Nodes of other machines.")
	flipOnlyFollowed = note("flip-only-followed", "The flip of %s is requested already, and is only followed.")
	noMigrationState = refusal("no-migration-state",
		"it has no status.authoritativeAPI: the MachineAPIMigration feature gate is off, or no controller has seen it yet.")
	beingDeleted      = refusal("being-deleted", "it is being deleted.")
	flipDuringReplace = refusal("flip-during-replace",
		"a replace of its set is half done, and a flip now can get stuck or keep a delete mark. Let that finish; machinetui check says how to resume "+
			"it.")
	mirrorUnreadable = refusal("mirror-unreadable",
		"its CAPI Machine or infra machine is missing or cannot be read. If either is terminating, a flip destroys the instance.")
	drainAfterFlipUnknown = risk(RiskDrainUnknown, "drain-after-flip-unknown", "Machines may be deleted without a drain: %s.")
	clusterWillNotDrain   = risk(RiskDrainSkipped, "cluster-will-not-drain", "%s %s")
	willNotDrainAfterFlip = risk(RiskDrainSkipped, "will-not-drain-after-flip",
		"%s will delete the machine without draining it, because %s.")
	isMigrating = refusal("is-migrating", "it %s. %s")
)

// Migrations.
var (
	excludedTargets    = leftOut("excluded-targets", "%s: excluded.")
	riskyTargets       = leftOut("risky-targets", "%s: risky (%s).")
	onlyBlockedLeft    = refusal("only-blocked-left", "Nothing can be migrated: all that is not blocked is left out.")
	allLeftOut         = note("all-left-out", "Nothing is migrated: all that could move to %s is left out.")
	nothingToMove      = note("nothing-to-move", "There is nothing left to move to %s.")
	allConvertible     = check("all-convertible", "%s to flip: Synchronized, and convertible to %s")
	undoJob            = wayBack("undo-job", "machinetui undo JOB reverses it.")
	canaryNotFound     = clause("canary-not-found", "it does not exist")
	canaryNoMachine    = clause("canary-no-machine", "it is not a machine")
	canaryIsMaster     = clause("canary-is-master", "control plane machines move last")
	canaryMovedAlready = note("canary-moved-already", "%s is on %s already, so it is not the canary.")
	canaryNotMoved     = clause("canary-not-moved", "it is blocked, left out or not selected")
	canaryNotReady     = clause("canary-not-ready", "it has no Ready Node")
	canaryHasError     = clause("canary-has-error", "it has an error, which machinetui check shows")
	unfitCanary        = refusal("unfit-canary", "%s can't be the canary: %s. Name another, or leave --canary out.")
	finishedSetsFirst  = order("finished-sets-first", "Sets whose machines have all moved are finished ahead of the canary.")
	canarySoaks        = order("canary-soaks", "%s goes first, alone, as the canary, and is watched for %s.")
	canaryFirst        = order("canary-first", "%s goes first, alone, as the canary.")
	canaryShowsLittle  = note("canary-shows-little",
		"The canary shows little: none of these machines is known to be healthy, with a Ready Node.")
	setAfterSet      = order("set-after-set", "Then set by set, up to %d machines at a time.")
	mastersLast      = order("masters-last", "Last, %s, one at a time.")
	eachFlipVerified = order("each-flip-verified",
		"Each flip is verified; a failure or a new error stops the job.")
	mastersLeftOut  = leftOut("masters-left-out", "%s: control plane machines move only when chosen one by one.")
	capiOnlyLeftOut = leftOut("capi-only-left-out", "%s: only in Cluster API, with no Machine API copy to flip to.")
)

// Saved plans.
var (
	refusedWhenMade        = refusal("refused-when-made", "the plan was refused when it was made: %s")
	madeElsewhere          = refusal("made-elsewhere", "the plan was made for another cluster: the UIDs in it are not those of this one.")
	planEdited             = refusal("plan-edited", "the plan's request, pace, writes or risks were edited after it was made.")
	nowBlocked             = refusal("now-blocked", "it was approved, and is now blocked: %s")
	newSinceApproval       = note("new-since-approval", "New since the plan was approved, and moved with their sets: %s.")
	goneSinceApproval      = note("gone-since-approval", "Gone since the plan was approved: %s.")
	notApproved            = refusal("not-approved", "it would now be moved, which was not approved.")
	recreatedSinceApproval = refusal("recreated-since-approval", "it was deleted and created again since the plan was approved.")
	templateEdited         = refusal("template-edited", "its template has changed since the plan was approved, by an edit or by a flip there and back.")
	writeNotApproved       = refusal("write-not-approved", "it would now get %s on the %s, which was not approved.")
	riskNotApproved        = refusal("risk-not-approved", "it has a risk that was not approved, %s: %s")
)

// Scaling.
var (
	copyUnreadable         = refusal("copy-unreadable", "its authoritative %s copy is malformed or cannot be read.")
	selectorMissesTemplate = refusal("selector-misses-template",
		"it cannot count its machines: its selector misses its template's label %s. Create a new set.")
	ownerWouldUndo   = refusal("owner-would-undo", "%s")
	noMachineMade    = refusal("no-machine-made", "nothing would make a new machine: %s.")
	heldByPreflight  = refusal("held-by-preflight", "Cluster API's preflight checks hold back every new machine: %s. %s")
	userDataUncopied = note("user-data-uncopied",
		"New machines will not boot unless someone has copied the user-data Secret %s to Cluster API's namespace. OpenShift does not.")
	bootsNewConfig = note("boots-new-config",
		"New Nodes will boot the new config, %s: pool %s is mid-rollout, with %d of %d updated.")
	bootsOldConfig = note("boots-old-config",
		"New Nodes will boot the old config, %s, then reboot into %s: no Node of pool %s has updated yet.")
	alreadyScaled        = note("already-scaled", "%s already asks for %s.")
	ownerScaledInstead   = note("owner-scaled-instead", "%s owns %s and would undo a change there, so it is scaled instead.")
	authoritativePatched = check("authoritative-patched", "%s is authoritative, so the %s is patched")
	noGrowingBack        = irreversible("no-growing-back", "Scaling up again makes no machine for now: %s.")
	restoreCount         = wayBack("restore-count", "%s restores the count.")
	negativeReplicas     = refusal("negative-replicas", "replicas must be 0 or more, not %d. It has %d.")
	notOnlySet           = refusal("not-only-set", "%s is not its only set, so a count for that set cannot last. Scale %s itself.")
	scaleToZero          = risk(RiskScaleToZero, "scale-to-zero", "Scaling to zero removes every machine.")
	largeIncrease        = risk(RiskLargeChange, "large-increase", "This adds %s to the %d that it has.")
	largeDecrease        = risk(RiskLargeChange, "large-decrease", "This removes more than half of its %d machines.")
	autoscalerMayUndo    = risk(RiskAutoscaled, "autoscaler-may-undo", "The autoscaler (%s) may undo this.")
	scaleDuringFlip      = risk(RiskFlipPending, "scale-during-flip",
		"Its pending flip can get stuck if it starts during the scale. Withdraw the flip first.")
	halted       = risk(RiskPaused, "halted", "Nothing will happen for now: %s.")
	stopsReplace = risk(RiskOtherJob, "stops-replace",
		"This stops a replace that is half done. To finish that first, run machinetui replace %s.")
	newMachinesRunBy = note("new-machines-run-by", "New machines of %s will be run by %s.")
	preflightHolds   = risk(RiskPaused, "preflight-holds", "No machine will be made for now: %s. %s")
	deletionsCount   = note("deletions-count",
		"Fewer machines than asked for are made until %s is gone, as Cluster API counts a deleting Machine as a replica.")
)

// The machines that a scale-down removes.
var (
	victimsUnknown = risk(RiskUnseen, "victims-unknown",
		"There is no telling which machines go, or whether they are drained: %s.")
	cannotChoose          = refusal("cannot-choose", "no machine can be chosen: %s.")
	victimMigrating       = refusal("victim-migrating", "it may remove %s, which %s. %s")
	cloudChooses          = clause("cloud-chooses", "the cloud's scaling group chooses among a pool's machines")
	machinesUnseen        = clause("machines-unseen", "its machines cannot be seen")
	rolloutChooses        = clause("rollout-chooses", "in a rollout the deployment chooses which set shrinks")
	setUnseen             = clause("set-unseen", "it has no set that can be seen")
	notItsMachine         = refusal("not-its-machine", "%s is not one of its machines.")
	chosenIsDeleting      = refusal("chosen-is-deleting", "%s is already being deleted, so another machine would go.")
	neverRemoved          = refusal("never-removed", "its set will never remove %s: %s.")
	markWouldNotWork      = refusal("mark-would-not-work", "another machine could go in place of %s: %s.")
	tooManyChosen         = refusal("too-many-chosen", "%s chosen, but scaling to %d removes %d.")
	noCopyToCount         = clause("no-copy-to-count", "the machine has no %s copy for the set to count")
	selectorMissesLabel   = clause("selector-misses-label", "the selector misses the machine's label %s")
	selectorMissesMachine = clause("selector-misses-machine", "the selector does not match the machine")
	removesMachines       = irreversible("removes-machines", "This removes %s.")
	removesAnyOf          = irreversible("removes-any-of",
		"It is a tie: the controller removes any %d of %s. Choose with --remove to be sure.")
	tieGoesByName = note("tie-goes-by-name", "Cluster API ranks several machines alike, and then goes by name.")
	markContested = refusal("mark-contested", "another machine could go in place of %s.")
	markOutranked = refusal("mark-outranked", "%s could go in place of %s: %s. Choose it too, or change that first.")
)

// Drains.
var (
	drainBlocks   = risk(RiskDrainBlocked, "drain-blocks", "The drain of %s would block: %s.")
	drainSkipped  = risk(RiskDrainSkipped, "drain-skipped", "%s will not be drained: %s.")
	drainTimesOut = risk(RiskDrainSkipped, "drain-times-out", "The drain of %s will time out: %s.")
	podsKilled    = risk(RiskDrainSkipped, "pods-killed", "No eviction protects %s, which the instance takes with it: %s.")
	drainUnseen   = risk(RiskDrainUnknown, "drain-unseen",
		"There is no telling whether removing %s blocks, or loses pods or their data: %s.")
	liveNodeRemoved = risk(RiskLiveNode, "live-node-removed",
		"This removes a live Node: %s has Failed, but its Node is Ready. If the provider cannot find the instance, it stays behind, running.")
	podsLost         = risk(RiskPodsLost, "pods-lost", "Nothing will recreate %s, for lack of a controller: %s.")
	drainWaits       = nodeEffect("drain-waits", "The drain of %s will wait: %s.")
	drainClear       = nodeEffect("drain-clear", "Nothing holds the drain of %s, with %s to evict.")
	emptyDirLost     = irreversible("empty-dir-lost", "The emptyDir data of %s is lost.")
	budgetOverridden = risk(RiskDrainSkipped, "budget-overridden",
		"Removing %s overrides PodDisruptionBudget %s, which protects %s.")
	budgetMayBeOverridden = risk(RiskDrainSkipped, "budget-may-be-overridden",
		"The drain of %s may time out, and override PodDisruptionBudget %s, which protects %s.")
)

// Replacing.
var (
	setsUnreadable      = refusal("sets-unreadable", "%s cannot be read, so some sets may be missing.")
	masterIrreplaceable = refusal("master-irreplaceable",
		"a master holds an etcd member, so only its control plane may replace it. %s")
	poolIrreplaceable = refusal("pool-irreplaceable",
		"the cloud's scaling group chooses among a pool's machines. Use the provider's own instance refresh.")
	noSetToReplace      = refusal("no-set-to-replace", "it has no MachineSet that can be seen, so nothing would make another.")
	editControlPlaneSet = clause("edit-control-plane-set",
		"Edit the ControlPlaneMachineSet's template to roll all masters. For this one alone, check etcd's health and delete its Machine: the "+
			"ControlPlaneMachineSet makes the new one first.")
	rollControlPlane        = clause("roll-control-plane", "Start a rollout of %s %s.")
	activateControlPlaneSet = clause("activate-control-plane-set",
		"Review the ControlPlaneMachineSet and set its spec.state to Active; it then replaces outdated masters one at a time.")
	createControlPlaneSet = clause("create-control-plane-set",
		"Create an Active ControlPlaneMachineSet, which replaces outdated masters one at a time.")
	noneOutdated = note("none-outdated",
		"No machine is outdated. A new boot image or user data alone does not count: --include-current replaces those too.")
	oneSetAtATime     = order("one-set-at-a-time", "One set at a time.")
	instanceDestroyed = irreversible("instance-destroyed",
		"A machine's instance and local disks are destroyed once its removal has begun.")
	rolloutOnlyFollowed = note("rollout-only-followed", "%s is rolling out already, so that is only followed.")
	ownStrategy         = order("own-strategy",
		"A MachineDeployment replaces its machines by its own strategy, whatever --max-surge and --remove-first say.")
	rolloutGoesOn     = irreversible("rollout-goes-on", "A rollout goes on if this job stops. The deployment's spec.paused holds it.")
	markDuringRollout = refusal("mark-during-rollout",
		"it is in a rollout, where a mark cannot choose the set that shrinks. Follow that with machinetui replace %s.")
	deploymentUnfit  = refusal("deployment-unfit", "it is malformed or being deleted.")
	deploymentPaused = refusal("deployment-paused", "nothing would roll out while its spec.paused is true.")
	onDeleteStrategy = refusal("on-delete-strategy",
		"its strategy is OnDelete, so it replaces only the machines that you delete. Change the strategy to RollingUpdate, or delete them one at a "+
			"time.")
	deploymentAndMachines = refusal("deployment-and-machines",
		"it was named together with some of its machines. Name either the deployment or the machines.")
	onlyRecordsLeft = note("only-records-left",
		"An earlier replace of %s got through its machines, and only its records are left to remove.")
	oldFirst           = order("old-first", "Each old machine is removed; then its replacement is made, and its Node must become Ready.")
	newFirst           = order("new-first", "Each new machine's Node must be Ready and schedulable before the old machine is removed.")
	noSurgeWithoutRoom = order("no-surge-without-room",
		"%s goes before its replacement is made: it found no quota or capacity, and a surge would ask for more.")
	canaryThenBatches = order("canary-then-batches", "A set's first machine goes alone, as the canary; then %d at a time.")
	goTogether        = order("go-together", "%s go first, together, as the set could remove any of them in place of a marked machine.")
	backsOut          = wayBack("backs-out",
		"A failure, or stopping the job, backs out what is half done.")
	resumable = bookkeeping("resumable",
		"The annotation %s keeps the progress, so a job that is killed resumes when it is run again.")
	runsShort          = nodeEffect("runs-short", "%s runs with as few as %d of its %s meanwhile.")
	noMachineMeanwhile = risk(RiskCapacityDrop, "no-machine-meanwhile", "It has no machine at all until the new one is Ready.")
	bootUnproven       = risk(RiskUserData, "boot-unproven",
		"The old machine is gone before its replacement shows whether it can boot with Secret %s.")
	creationUnknown   = risk(RiskUnseen, "creation-unknown", "There is no telling whether a new machine can be made: %s.")
	replacementsRunBy = note("replacements-run-by", "The new machines of %s will be run by %s.")
	surgeMayFail      = note("surge-may-fail", "%s If a launch fails for that, use --remove-first.")
	waitsForRest      = note("waits-for-rest", "Nothing is written until %s is at rest. That waits for %s.")
	autoscalerKeptOff = note("autoscaler-kept-off",
		"The autoscaler (%s) is kept off each new Node until the old machine is gone. If it scales %s meanwhile, the job stops and its count stands.")
	autoscalerNotKeptOff = risk(RiskAutoscaled, "autoscaler-not-kept-off",
		"The autoscaler (%s) may remove a new machine before the old one goes: its Node is in another cluster, and cannot be annotated from here. The"+
			" job then stops.")
	managerMayUndoSurge = risk(RiskManagedBy, "manager-may-undo-surge",
		"%s it, and may undo the change of replicas, which can remove a healthy machine. %s")
	recordDamaged     = refusal("record-damaged", "%s")
	cannotSeeMachines = refusal("cannot-see-machines", "its machines cannot be seen.")
	roundOvertaken    = note("round-overtaken",
		"Someone has scaled %s to %d since an earlier replace moved it from %d to %d. That count stands.")
	roundResumed    = note("round-resumed", "An earlier replace of %s is resumed, and replicas return to %d.")
	outdatedBecause = note("outdated-because", "Outdated: %s (%s).")
	currencyUnknown = refusal("currency-unknown",
		"there is no telling whether %s is outdated, as a spec cannot be read. Name a machine to replace it anyway.")
	wholeResumed       = note("whole-resumed", "An earlier replace of every machine of %s is resumed: those made since it began stay.")
	drainWouldBlock    = refusal("drain-would-block", "its drain would block: %s.")
	machineIsMaster    = refusal("machine-is-master", "it is a master, which only its control plane may replace.")
	machineFlipPending = refusal("machine-flip-pending", "its flip is pending.")
	machinePaused      = refusal("machine-paused", "it is paused, so its deletion would never end.")
	machineUnmarkable  = refusal("machine-unmarkable", "%s.")
	setFlipPending     = refusal("set-flip-pending",
		"its flip is pending, and can get stuck if it starts during a scale. Withdraw the flip first.")
	replaceDuringFlip = refusal("replace-during-flip", "its machine %s is being flipped. Let that finish, or withdraw the flip.")
	cannotSeeNodes    = refusal("cannot-see-nodes", "Nodes cannot be seen, so there is no telling when a new one is Ready.")
	cannotSurge       = refusal("cannot-surge", "a new machine cannot start beside the old one: %s. Use --remove-first.")
	cannotBackOut     = refusal("cannot-back-out",
		"a failed launch could not be backed out: before 4.20 a delete mark on its new Cluster API machines does not reach it. Use --remove-first.")
	otherMustGoToo = refusal("other-must-go-too",
		"%s could go in place of the marked machine: %s. Replace it too, or change that first.")
	tooManyMustGo = refusal("too-many-must-go", "%s could go in place of the marked machine: %s. Change that first.")
)

// Repairs.
var (
	staysOnLockedMirror = note("stays-on-locked-mirror", "%s stays on a locked mirror until that side is authoritative.")
	keysChangeOnNodes   = nodeEffect("keys-change-on-nodes", "%s will change on %s. No instance is restarted.")
	repairStays         = irreversible("repair-stays", "machinetui undo cannot take back %s, as the opposite patch is not safe.")
	undoRepair          = wayBack("undo-repair", "machinetui undo JOB puts the old values back.")
	nothingChosen       = note("nothing-chosen", "Nothing to repair with these choices.")
	nothingPatchable    = note("nothing-patchable", "Nothing to repair by a patch.")
	nothingToRepair     = note("nothing-to-repair", "Nothing to repair.")
	othersUnfixed       = leftOut("others-unfixed", "No patch fixes %d other problems (%s). machinetui check says what to do.")
	unfixed             = leftOut("unfixed", "No patch fixes %s (%s): %s %s %s")
	unfixedCommand      = leftOut("unfixed-command", "Run yourself: %s")
	moreUnfixed         = leftOut("more-unfixed", "No patch fixes %s; machinetui check lists them.")
	noSuchCause         = note("no-such-cause", "No finding has the cause %q. machinetui check -o json lists the causes.")
	noSuchKey           = note("no-such-key", "No finding is about the key %q; %s")
	fixHasRisk          = risk(RiskSurplusMachine, "fix-has-risk", "%s")
	nodeChangesPool     = risk(RiskPoolMove, "node-changes-pool", "The Node will %s.")
	taintsNotRestored   = irreversible("taints-not-restored",
		"machinetui undo does not put taints back: an old list could overwrite a newer one.")
	taintStopsSync = risk(RiskStopsSync, "taint-stops-sync", "The machine can no longer be flipped: the taint %s stops its sync.")
	taintEvicts    = risk(RiskEvictsPods, "taint-evicts", "The taint %s evicts every pod on the Node that does not tolerate it.")
	nodeLosesTaint = risk(RiskNodeTaints, "node-loses-taint",
		"Pods that were kept off the Node can land on it: it loses the taint %s.")
	nodeLosesMovableTaint = risk(RiskNodeTaints, "node-loses-movable-taint",
		"Pods that were kept off the Node can land on it: it loses the taint %s. To keep it there, repair with --move-taints.")
	releasesFlip = risk(RiskFlipPending, "releases-flip",
		"A flip to %s is pending, and this repair releases it. Withdraw it first if it is not wanted.")
	setWillRecount = risk(RiskSurplusMachine, "set-will-recount",
		"The set will count the machine once it has a mirror, and remove one if it then has too many.")
	controlPlaneSetUnreadable = refusal("control-plane-set-unreadable",
		"a patch could make its ControlPlaneMachineSet replace it, and that cannot be read.")
	controlPlaneSetWouldReplace = refusal("control-plane-set-would-replace",
		"a patch would make %s replace it with a master that again lacks its load balancers. Edit the template there.")
	templateDecidedElsewhere = refusal("template-decided-elsewhere",
		"%s decides its template, and would undo the write. Edit %s there.")
	managerMayUndo = risk(RiskManagedBy, "manager-may-undo", "%s the set and may undo the change. %s")
)

// Dedicated hosts.
var (
	hostChoiceFails  = refusal("host-choice-fails", "%s does not fix it: %s.")
	oldTemplateStays = note("old-template-stays", "Infra templates are immutable, so %s stays, unused.")
	hostsStay        = nodeEffect("hosts-stay",
		"A running instance cannot change host: existing machines keep the old settings, and their findings, until they are replaced.")
	hostNeedsChoice = note("host-needs-choice", "The host settings of %s need a choice.")
)

// Moving taints.
var (
	taintsConvert = note("taints-convert",
		"No taint is moved: this cluster converts taints, so a tainted set can be flipped as it is.")
	withdrawalsFirst = order("withdrawals-first",
		"Pending flips are withdrawn first. A set that flips before its machines have mirrors builds others.")
	templateLast = order("template-last",
		"Each Machine loses its taints once its Node is seen to have them, and the template last.")
	flipAfterwards  = note("flip-afterwards", "Afterwards, flip it with: %s")
	nodesKeepTaints = nodeEffect("nodes-keep-taints",
		"Existing Nodes keep the taint %s. No pod is evicted, and nothing puts the taint back if it is removed.")
	putTaintsBack = wayBack("put-taints-back",
		"While Machine API is authoritative, put the taints back in the template, then run machinetui repair with --include-taints.")
	flipHasBegun     = refusal("flip-has-begun", "its flip to Cluster API has begun.")
	noLongerOnMAPI   = refusal("no-longer-on-mapi", "Machine API is no longer authoritative for it.")
	nameTheSet       = refusal("name-the-set", "its set's template has taints too. Name %s.")
	wouldReleaseFlip = refusal("would-release-flip", "a flip of %s has been requested, which this would release.")
	noNodeYet        = refusal("no-node-yet", "its Node would join untainted, as it has none yet. Wait until it is Running.")
	nodeUnreadable   = refusal("node-unreadable",
		"its Node %s is missing or cannot be read, so it is not known to have the taints.")
	nodeLacksTaint = refusal("node-lacks-taint",
		"its Node %s lacks the taint %s. Machine API's nodelink controller adds it: check that it is running.")
	machinesMissing = refusal("machines-missing",
		"its next Node would join untainted: it has %d of %s. Wait until it has them all.")
	capiCannotTaint = clause("capi-cannot-taint", "Cluster API does not taint Nodes on this release.")
	capiCanTaint    = clause("capi-can-taint",
		"On Cluster API, spec.template.spec.taints of the CAPI MachineSet can do that instead.")
	newNodesUntainted = risk(RiskNewNodesUntainted, "new-nodes-untainted",
		"New Nodes will join without the taint %s, so any pod can land on them.%s Taint each one with: %s. %s")
	unpromptedByAutoscaler  = clause("unprompted-by-autoscaler", " The autoscaler can add one at any time.")
	unpromptedByHealthCheck = clause("unprompted-by-health-check", " A MachineHealthCheck can replace a machine at any time.")
	unpromptedByNothing     = clause("unprompted-by-nothing", "")
)

// Undo.
var (
	writesUnseen = refusal("writes-unseen", "%s cannot be read, so what became of the job's writes is unknown. Try again once they can.")
	jobStillRuns = refusal("job-still-runs", "the job is still running. Stop it first.")
	notUndoable  = refusal("not-undoable",
		"a %s cannot be undone: what it made or removed stays so. To go back, restore the set's template or replicas, and replace its machines.")
	jobChangedNothing = note("job-changed-nothing", "The job changed nothing.")
	otherCluster      = refusal("other-cluster",
		"the job ran on another cluster, or all that it wrote to is deleted: no object here has the UID of one of its own. It ran on %s, through "+
			"context %s.")
	journalDamaged  = warning("journal-damaged", "The journal may lack some of the job's writes: %s")
	nothingUndoable = refusal("nothing-undoable", "nothing that is left of the job can be undone.")
	jobOrigin       = note("job-origin", "The %s began at %s, run by %s.")
	undoneTogether  = note("undone-together", "%s emptied zone %s between them, and are undone together.")
	jobReason       = note("job-reason", "Its reason was: %s")
	createdStays    = leftOut("created-stays", "%s stays, unused: machinetui deletes nothing.")
	goneSince       = leftOut("gone-since", "%s was deleted or recreated since the job.")
	fieldStays      = irreversible("field-stays", "Cannot be undone safely: %s on %s stays %s.")
	changedSince    = refusal("changed-since", "changed since the job: %s on the %s is now %s, not %s.")
	undoUndoable    = wayBack("undo-undoable", "This undo is a job too, and can be undone.")
	backOnItsSide   = leftOut("back-on-its-side", "%s was changed since the job: it is back on %s already.")
	withdrawalStays = irreversible("withdrawal-stays",
		"The job withdrew a pending flip of %s, which is not requested again. machinetui flip does that.")
	mapiCopyGone        = refusal("mapi-copy-gone", "changed since the job: its Machine API copy is gone.")
	templateLockedSince = refusal("template-locked-since",
		"changed since the job: its flip to Cluster API was requested, which locks its template.")
	nodeKeysRemain         = irreversible("node-keys-remain", "Cannot be undone: the keys that Cluster API put on Nodes.")
	templateDefaultsRemain = irreversible("template-defaults-remain",
		"Cannot be undone: the defaults and duplicate labels that the Machine API template gained.")
	notMovedByJob    = leftOut("not-moved-by-job", "%s stays on %s: the job did not move it there.")
	oldValuesAlready = leftOut("old-values-already", "%s was changed since the job: it has its old values already.")
	findingsReturn   = note("findings-return", "The findings that the job fixed will return.")
	objectGoneSince  = refusal("object-gone-since", "changed since the job: %s is gone.")
	flippedSince     = refusal("flipped-since",
		"changed since the job: it was flipped, and the %s that the job patched is now its mirror.")
	mirrorKeyStaysGone = irreversible("mirror-key-stays-gone",
		"Cannot be undone: a key removed from a locked mirror returns only with the authoritative copy's.")
	passedKeyMayStay = note("passed-key-may-stay",
		"A key that controllers have passed on may stay on the mirror, infra machine or Node. machinetui check shows where.")
	faultReturns = risk(RiskStopsSync, "fault-returns",
		"the fault that the job fixed returns, and may stop the set's sync again. Its old infra template must still exist.")
	labelReturns      = nodeEffect("label-returns", "Nodes get the label %s=%s back.")
	labelMayGo        = nodeEffect("label-may-go", "Nodes may lose the label %s.")
	scaledBackAlready = leftOut("scaled-back-already", "%s was changed since the job: it is back at %d already.")
	machinesStayGone  = irreversible("machines-stay-gone",
		"Cannot be undone: the machines that the job removed are gone. New ones take their place.")
	takenBackAlready = refusal("taken-back-already",
		"the job was taken back already, as job %s shows, and %s has been changed again since. Undo that later change instead.")
)

// What the server says of a plan, and other jobs.
var (
	NotPlanned             = refusal("not-planned", "%v.")
	DryRunFailed           = refusal("dry-run-failed", "the dry run on %s failed: %v")
	NotPermitted           = refusal("not-permitted", "forbidden: %s. Ask for the role that machinetui rbac %s prints.")
	ServerWarns            = warning("server-warns", "%s: %s")
	DependsOnEarlierWrites = unchecked("depends-on-earlier-writes",
		"%s: admission can accept it only after the writes before it.")
	BeingRecreated   = unchecked("being-recreated", "%s: it is being recreated, and is read again before the write.")
	JobsUnseen       = risk(RiskUnseen, "jobs-unseen", "Another job may be writing to the same objects: Leases in %s cannot be read.")
	OtherJobRuns     = risk(RiskOtherJob, "other-job-runs", "Two writers may undo each other: %s. Wait for it to end.")
	OtherJobExcludes = refusal("other-job-excludes", "A flip and a replace of one set can strand it: %s. Wait for it to end.")
	HoldsLease       = bookkeeping("holds-lease", "The job holds a Lease in %s, by which others see it.")
	LeavesEvents     = bookkeeping("leaves-events", "The job leaves an Event with your name and reason on what it changes, Nodes apart, where that is permitted.")
	OnlyOnRequest    = leftOut("only-on-request", "%s (%s; %s selects it)")
)
