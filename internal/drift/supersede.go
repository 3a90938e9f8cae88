package drift

import "slices"

// supersessions each report whether a finding already says what another on the same subject does.
var supersessions = []func(f, other *Finding) bool{selectorOverLabel, nodeOverMachine}

// supersede drops the findings that others make needless, so that one cause is said once.
func (r *report) supersede() {
	for i := len(r.findings) - 1; i >= 0; i-- {
		if r.superseded(r.findings[i]) {
			r.findings = slices.Delete(r.findings, i, i+1)
		}
	}
}

func (r *report) superseded(other *Finding) bool {
	for _, f := range r.findings {
		if slices.ContainsFunc(supersessions, func(supersedes func(f, other *Finding) bool) bool { return supersedes(f, other) }) {
			return true
		}
	}
	return false
}

// selectorOverLabel is for a drifted label that a set selects on. The selector's finding takes over its fix.
func selectorOverLabel(f, other *Finding) bool {
	if f.Cause != MachineNotSelected || other.Cause != LabelDrift || f.Key != other.Key {
		return false
	}
	f.commands = other.Commands()
	f.Fix = other.Fix
	f.Fix.Risk = "The set will count the machine again, and remove one if it then has too many."
	return true
}

// nodeOverMachine is for a sick Node, whose finding quotes its machine.
func nodeOverMachine(f, other *Finding) bool {
	return f.quotesMachine && other.Rule == machineUnhealthy.Name
}
