package tree

import (
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/themes"
)

// Autoscaling is what an autoscaler does with the row's set, deployment or pool. A deployment's row speaks for its sets.
func (r Row) Autoscaling(c *join.Cluster) predict.Autoscaling {
	if o := r.Controller(); o != nil {
		return predict.SetAutoscaling(c, &join.Set{Pair: join.Pair{CAPI: o, Side: object.CAPI}}, object.CAPI)
	}
	if r.Kind != GroupRow || r.Pair() == nil || r.In.Set.Owner != nil {
		return predict.Autoscaling{}
	}
	return predict.SetAutoscaling(c, r.In.Set, r.In.Set.Side)
}

func (f Formatter) autoscale(r Row) canvas.Line {
	scaling := r.Autoscaling(f.Cluster)
	switch {
	case scaling.Active:
		return canvas.Plain(scaling.Bounds.String())
	case scaling.Lost:
		return canvas.Of(themes.Drift, scaling.Bounds.String()+" off")
	default:
		return nil
	}
}

// HealthChecks are those that act on a machine, or on the machines of a set or an owner.
func (r Row) HealthChecks() []*object.Object {
	pair := r.Pair()
	switch {
	case r.Part != nil || r.Group.Kind == join.OfCluster:
		return nil
	case pair != nil:
		return pair.HealthChecks
	case r.Below != nil && r.Below.Groups[0].SetPair() != nil:
		return r.Below.Groups[0].SetPair().HealthChecks
	case r.Group.Kind != join.Ownerless && len(r.In.Machines) > 0:
		return r.In.Machines[0].HealthChecks
	default:
		return nil
	}
}

// healthChecks is empty on a machine's row if the row above says the same.
func (f Formatter) healthChecks(r Row) canvas.Line {
	checks := r.HealthChecks()
	if len(checks) == 0 {
		return nil
	}
	if r.Kind == MachineRow && slices.Equal(checks, Row{ID: ID{Group: r.Group}, In: r.In}.HealthChecks()) {
		return nil
	}
	bound := " " + f.Limit(checks[0])
	if len(checks) > 1 {
		bound += fmt.Sprintf(" +%d", len(checks)-1)
	}
	limit := canvas.Faint(bound)
	name := canvas.Faint(f.For(r.Group).Short(checks[0].Name))
	return canvas.Cat(name.Cut(widestCell-limit.Width(), f.Ellipsis), limit)
}

// Limit is how many machines may be unhealthy for a health check still to remediate: a most, or a range.
func (f Formatter) Limit(check *object.Object) string {
	limit := check.HealthCheck.Limit
	if strings.HasPrefix(limit, "[") {
		return limit
	}
	return f.AtMost + limit
}
