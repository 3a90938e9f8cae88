package drift

import "github.com/machinetui/machinetui/internal/object"

// Rule describes one kind of finding. Its name is stable: scripts and config files use it.
type Rule struct {
	Name, Family string
	Severity     Severity
	Grace        Grace
	// Fires and Quiet are the manual's words on when the rule speaks, and when it does not.
	Fires, Quiet string
}

// Rules lists every rule, in the order of the manual.
var Rules = []*Rule{
	syncFailed, syncStale, mirrorDrift, mirrorMissing, mirrorTerminating, pauseMismatch,
	flipBlocked, flipStuck, flipWedged,
	metadataDrift,
	placementDrift, placementMismatch, specDrift, imageDrift, dedicatedHost, loadBalancers,
	selectorMismatch, selectorOverlap, surplusMachines, setGrowing, ownerlessMachine, duplicateProviderID, danglingReference,
	configRollout, configLateNode, configDegraded, configPoolConflict,
	machineFailed, provisioningStuck, nodeNeverJoined, deletionHeld, nodeNotReady, malformedObject,
	autoscalingLost, drainSkipped, userDataNotCopied,
}

// on starts a finding of this rule.
func (r *Rule) on(o *object.Object, summary string) Finding {
	return Finding{Rule: r.Name, Severity: r.Severity, Grace: r.Grace, Object: o.Ref, Summary: summary}
}

// RuleNames lists the names of all rules.
func RuleNames() []string {
	names := make([]string, len(Rules))
	for i, rule := range Rules {
		names[i] = rule.Name
	}
	return names
}
