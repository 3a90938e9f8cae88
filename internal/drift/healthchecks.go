package drift

import (
	"fmt"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	remediationStopped = register(Rule{
		Name: "remediation-stopped", Family: OwnerFamily, Severity: Warning, Grace: FlipGrace,
		Fires: "A health check is over its limit, or paused while machines are unhealthy. Below its range it is `info`.",
		Quiet: "One with no unhealthy machine.",
		many:  "%s have stopped remediating",
	})
	healthCheckSelectsMirrors = register(Rule{
		Name: "health-check-selects-mirrors", Family: HazardFamily, Severity: Info,
		Fires: "A Machine API health check selects mirrors. Remediating one deletes the real machine.",
		Quiet: "Cluster API's health checks, which skip mirrors.",
		many:  "%s can delete machines that Cluster API runs",
	})
)

// pausedHealthChecks goes by the Node, as a paused check's own counts stand still.
func (r *report) pausedHealthChecks(_ *join.Pair, m *join.Machine) {
	ready := m.Shown().Condition("NodeReady")
	if nodeLinked(m) {
		ready = m.Node.Condition("Ready")
	}
	if m.NodeName() == "" || !ready.Abnormal(object.Node) {
		return
	}
	for _, check := range m.HealthChecks {
		if !check.HasAnnotation(object.CAPIPaused) || check.HealthCheck.Healthy < check.HealthCheck.Expected {
			continue
		}
		f := remediationStopped.on(check, "health check stopped")
		f.relate(m.Shown())
		f.Since = ready.Since
		f.Message = fmt.Sprintf("Machine %s is not replaced, though its Node is not Ready: MachineHealthCheck %s is paused.", m.Name, check.Name)
		f.adviseUnpausing(check)
		r.add(f)
	}
}

func (f *Finding) adviseUnpausing(check *object.Object) {
	f.at("metadata.annotations["+object.CAPIPaused+"]", "absent", "present")
	f.curePause(check, "Once the upgrade or work that it was paused for is over, remove the annotation. It then deletes unhealthy machines.")
}

func (r *report) healthChecks(g *join.Group) {
	for _, check := range g.HealthChecks {
		if !check.FullyDecoded() {
			continue
		}
		r.remediation(check.Object)
		if len(check.Mirrors) > 0 && !check.HealthCheck.External {
			r.selectsMirrors(check)
		}
	}
}

func (r *report) remediation(o *object.Object) {
	info := o.HealthCheck
	allowed := o.Condition("RemediationAllowed")
	unhealthy := info.Expected - info.Healthy
	f := remediationStopped.on(o, "health check stopped")
	switch {
	case o.HasAnnotation(object.CAPIPaused) && unhealthy > 0:
		f.Since = lastWrite(o)
		f.Message = fmt.Sprintf("Unhealthy machines are not replaced: MachineHealthCheck %s is paused, with %d of %d unhealthy.", o.Name, unhealthy, info.Expected)
		f.adviseUnpausing(o)
	case allowed.False() && unhealthy < info.Least:
		if unhealthy == 0 {
			return
		}
		f.Severity = Info
		f.at(info.LimitField, info.Limit, fmt.Sprintf("%d of %d unhealthy", unhealthy, info.Expected))
		f.Since = allowed.Since
		f.Message = fmt.Sprintf("Unhealthy machines are not replaced yet: MachineHealthCheck %s counts %d of %d as unhealthy or starting, "+
			"and by its range %s begins at %d.", o.Name, unhealthy, info.Expected, info.Limit, info.Least)
		f.advise("Fix or replace them yourself, or start the range lower.", ocDescribe(o))
	case allowed.False():
		f.at(info.LimitField, info.Limit, fmt.Sprintf("%d of %d unhealthy", unhealthy, info.Expected))
		f.Since = allowed.Since
		f.Message = fmt.Sprintf("Unhealthy machines are not replaced: MachineHealthCheck %s counts %d of %d as unhealthy or starting, and its limit is %s.",
			o.Name, unhealthy, info.Expected, info.Limit)
		f.Began = allowed.Since
		f.quote(inCondition(o, "status.conditions", allowed))
		f.advise("Find what the unhealthy machines have in common, and fix or replace them yourself. Raising the limit lets it delete them all at once.",
			ocDescribe(o))
	default:
		return
	}
	r.add(f)
}

func (r *report) selectsMirrors(check join.HealthCheck) {
	f := healthCheckSelectsMirrors.on(check.Object, "health check selects mirrors")
	f.at("spec.selector", "no mirrors", text.Count(len(check.Mirrors), "mirror"))
	f.Related = check.Mirrors
	names := make([]string, len(check.Mirrors))
	for i, mirror := range check.Mirrors {
		names[i] = mirror.Name
	}
	f.Message = fmt.Sprintf("MachineHealthCheck %s can delete %s that Cluster API runs, since it selects the mirror and deleting that deletes "+
		"the real machine: %s.",
		check.Name, text.Count(len(names), "machine"), text.List(names))
	f.advise("If that is not wanted, narrow its selector, and give those machines a Cluster API health check.", object.Command("edit", check.Ref))
	r.add(f)
}
