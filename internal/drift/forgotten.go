package drift

import (
	"fmt"
	"time"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
)

var pauseForgotten = register(Rule{
	Name: "pause-forgotten", Family: OwnerFamily, Severity: Info,
	Fires: "`machinetui pause` paused a health check or deployment over a day ago.",
	Quiet: "Other tools' pauses, and those that another rule reports.",
	many:  "%s have been paused for more than a day",
})

const longestPause = 24 * time.Hour

// forgottenPauses checks a deployment, or a Cluster's health checks. A paused Cluster is always a finding.
func (r *report) forgottenPauses(g *join.Group) {
	if o := g.Object; o.FullyDecoded() && o.Role == object.Deployment && !o.RollingOut() {
		r.forgottenPause(o, "No rollout will start")
	}
	for _, check := range g.HealthChecks {
		if check.FullyDecoded() && check.HealthCheck.Healthy >= check.HealthCheck.Expected {
			r.forgottenPause(check.Object, "Unhealthy machines will not be replaced")
		}
	}
}

func (r *report) forgottenPause(o *object.Object, consequence string) {
	signature, signed := o.PauseSignature()
	if !signed {
		return
	}
	f := pauseForgotten.on(o, "still paused")
	f.at("metadata.annotations["+object.PausedBy+"]", "", o.Annotations[object.PausedBy])
	f.Began = signature.Time
	f.NotBefore = signature.Time.Add(longestPause)
	f.Message = fmt.Sprintf("%s: %s %s is still paused.", consequence, o.Kind, o.Name)
	f.curePause(o, "Resume it, unless the pause is still wanted.")
	r.add(f)
}
