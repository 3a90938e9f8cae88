package plan

// Editing and cloning.
var (
	poolNotEdited = refusal("pool-not-edited", "a MachinePool's settings are in the provider's own pool object. Change that instead.")
	infraUnseen   = refusal("infra-unseen", "its infra template %s is missing or cannot be read.")
	noSuchSetting = refusal("no-such-setting", "%s can't be set by name on %s in %s. What can: %s.")
	badSetting    = refusal("bad-setting", "%s: %s.")
	selectedLabel = refusal("selected-label",
		"its selector needs the label %s as it is, and cannot change. %s makes a set with another.")
	subnetNeeded      = refusal("subnet-needed", "zone %s needs another subnet, and %s. Add --set network=SUBNET.")
	noSiblingInZone   = clause("no-sibling-in-zone", "no set there has one to copy")
	siblingsDisagree  = clause("siblings-disagree", "none of those in use there is sure to be of the same kind: %s")
	subnetFromSibling = note("subnet-from-sibling", "The network becomes %s, which %s uses in %s.")
	subnetOfOtherZone = risk(RiskLaunch, "subnet-of-other-zone",
		"New machines may fail to launch, or start outside %s: %s uses the network %s in %s.")
	zoneUnknown    = risk(RiskLaunch, "zone-unknown", "New machines fail to launch if zone %s does not exist. The zones in use are %s.")
	editStopsSync  = refusal("edit-stops-sync", "its sync to %s would stop: %s.")
	editBlocksFlip = note("edit-blocks-flip", "The set can then not move to %s: %s.")
	editLoses      = note("edit-loses", "The mirror will differ: %s.")
	cloudNotAsked  = note("cloud-not-asked", "The cloud first checks the new values when a machine is launched.")

	ownerEditedInstead = note("owner-edited-instead", "%s owns %s and would undo a change there, so it is edited instead.")
	alreadySet         = note("already-set", "%s has these values already.")
	editDuringFlip     = refusal("edit-during-flip", "a flip to %s is pending, and an edit can leave it stuck. Withdraw the flip first.")
	editDuringReplace  = risk(RiskOtherJob, "edit-during-replace",
		"This changes the template under a replace that is half done. To finish that first, run machinetui replace %s.")
	bootImageUpdated = risk(RiskManagedBy, "boot-image-updated",
		"OpenShift's boot image updates may write another image over this one, unless the MachineConfiguration turns them off for the set.")
	capacityStale      = note("capacity-stale", "The autoscaler may go on reading the old size from the annotation %s, when it scales from zero.")
	outdatesMachines   = nodeEffect("outdates-machines", "This outdates %s, and restarts nothing. To roll the set: %s")
	imageForNewOnly    = nodeEffect("image-for-new-only", "Only new machines boot the image. To roll the %s that it has: %s")
	outdatesNothing    = nodeEffect("outdates-nothing", "No machine is outdated by it.")
	startsRollout      = risk(RiskRollout, "starts-rollout", "The deployment starts to replace %s at once, by its own strategy.")
	rolloutHeld        = nodeEffect("rollout-held", "This outdates %s. The deployment replaces none for now: %s.")
	keysReachNodes     = nodeEffect("keys-reach-nodes", "Cluster API passes the keys down to %s at once.")
	keysStayBehind     = nodeEffect("keys-stay-behind", "The old keys stay on %s, and on Nodes. To pass the new ones down: %s")
	removedKeyLingers  = nodeEffect("removed-key-lingers", "A removed key can stay on older machines and Nodes. To take it off: %s")
	labelStaysOnMirror = note("label-stays-on-mirror", "The sync controller leaves %s in the mirror's template, so a flip back to Machine API restores it.")
	newNodesChangePool = risk(RiskPoolMove, "new-nodes-change-pool", "Each Node that gets the labels will %s.")
	undoEdit           = wayBack("undo-edit", "machinetui undo JOB puts the old template back. Machines that were made meanwhile stay as they are.")
	oldTemplateGone    = refusal("old-template-gone", "its old infra template %s is gone. Set the old values with machinetui edit.")

	nameTaken          = refusal("name-taken", "%s exists already. Choose another name.")
	fixedAddress       = refusal("fixed-address", "a copy would claim the same address, %s.")
	valuesHidden       = refusal("values-hidden", "some of its values are withheld in this source, so a copy would be wrong.")
	cloneOfOwned       = refusal("clone-of-owned", "%s decides its template, and would not look after a copy. Add the new one there.")
	cloneOverlaps      = refusal("clone-overlaps", "the selector of %s would match the new machines too. Change one of its labels, as with --set label.%s=VALUE.")
	ownerClonedInstead = note("owner-cloned-instead", "%s owns %s, so it is copied instead.")
	labelsRenamed      = note("labels-renamed", "The new name is also the value of %s.")
	keysNotCopied      = leftOut("keys-not-copied", "The keys %s, which belong to the original or to other tools.")
	cloneNotAutoscaled = leftOut("clone-not-autoscaled", "The autoscaler's bounds (%s).")
	cloneHasNoMirror   = note("clone-has-no-mirror", "The new set is only in Cluster API: it gets no mirror, and cannot be flipped.")
	cloneDoesNotSync   = note("clone-does-not-sync", "Like the original, it can't move to %s: %s.")
	selectorRebuilt    = note("selector-rebuilt",
		"The new selector matches its template. The original and its machines stay: once the new Nodes are Ready, drain the old ones and delete it with oc.")
	cloneIsEmpty    = nodeEffect("clone-is-empty", "No machine is made. To add one: %s")
	cloneLaunches   = nodeEffect("clone-launches", "This launches %s.")
	cloneStays      = wayBack("clone-stays", "machinetui undo JOB scales it to zero, and deletes nothing. To remove it: %s")
	emptyCloneStays = irreversible("empty-clone-stays", "%s stays, with no machines: machinetui deletes nothing. To remove it: %s")
)

// Scaling several.
var (
	scaledTwice   = refusal("scaled-twice", "it is given both %d and %d replicas.")
	growsFirst    = order("grows-first", "The sets that grow go first, together. None shrinks until their new Nodes are Ready and schedulable.")
	shrinksInTurn = order("shrinks-in-turn", "One set shrinks at a time.")
	restoreCounts = wayBack("restore-counts", "machinetui undo JOB restores the counts.")
	noSuchZone    = refusal("no-such-zone", "No set is in zone %s; %s.")
	zoneOfSeveral = refusal("zone-of-several", "Zone %s has sets of several clusters. Name those to empty.")
	zoneUnseen    = refusal("zone-unseen", "Zone %s may have sets that cannot be seen: %s cannot be read.")
	notInZone     = refusal("not-in-zone", "%s is not in zone %s.")
	zoneIsEmpty   = note("zone-is-empty", "No set in zone %s asks for a machine.")
	noPeer        = risk(RiskCapacityDrop, "no-peer",
		"Nothing makes up for %s: no working set in another zone has the same size, labels and taints. machinetui clone --set zone=ZONE makes one.")
	staysInZone  = leftOut("stays-in-zone", "%s: in the zone, but in no set that is bound to it.")
	volumesStay  = nodeEffect("volumes-stay", "A pod whose volume or affinity is bound to %s cannot start in another zone.")
	resumeCounts = note("resume-counts", "If it stops half way, run it again here. From another computer, go on with: %s")
)
