package sim

import (
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/machinetui/machinetui/internal/object"
)

const healthCheckManager = "machine-healthcheck"

// runHealthCheck keeps the status of either API's MachineHealthCheck. It never remediates.
// Machines that are starting or being deleted count as unhealthy, as they really do.
func (c *controllers) runHealthCheck(check *item) {
	role := object.MAPIMachine
	if check.Role == object.CAPIHealthCheck {
		role = object.CAPIMachine
	}
	targets := where(c.find(role, ""), func(m *item) bool {
		return m.Machine.ClusterName == check.HealthCheck.ClusterName && check.HealthCheck.Selector.Matches(labels.Set(m.Labels))
	})
	expected := int64(len(targets))
	healthy := countIf(targets, c.available)
	room := unhealthyLimit(check.HealthCheck.Limit, expected) - (expected - healthy)
	c.setStatus(healthCheckManager, check, doc{
		"expectedMachines": expected, "currentHealthy": healthy, "remediationsAllowed": max(0, room),
	}, conditionIf(room >= 0, "RemediationAllowed", "RemediationAllowed", "TooManyUnhealthy"))
}

// unhealthyLimit reads "2", "40%" or the upper end of "[1-3]".
func unhealthyLimit(limit string, expected int64) int64 {
	if strings.HasSuffix(limit, "%") {
		return shareOf(expected, limit, roundDown)
	}
	upper := limit[strings.LastIndex(limit, "-")+1:]
	return parseInt(strings.TrimSuffix(upper, "]"))
}
