package drift

import (
	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
)

// CopiedUserData has moved to predict.
const CopiedUserData = predict.CopiedUserData

// These have moved to predict and text.
var (
	DrainHazard    = predict.UndrainedWarning(predict.NoControlPlane)
	SelectorMisses = predict.SelectorMisses
	RollingOut     = predict.RollingOut
	BootConfig     = predict.BootConfig
)

// Obstacles has moved to predict.
func Obstacles(c *join.Cluster, p *join.Pair, side object.Side) (issues []convert.Issue) {
	for _, obstacle := range predict.Obstacles(c, p, side) {
		issues = append(issues, obstacle.Issue)
	}
	return issues
}

// MigratingStep has moved to predict.
func MigratingStep(p *join.Pair) (string, *object.Object) {
	wait := predict.NextFlipStep(p)
	return wait.String(), wait.Object
}

// Autoscaled has moved to predict.
func Autoscaled(s *join.Set) (string, bool) {
	autoscaling := predict.SetAutoscaling(&join.Cluster{Converter: convert.New(convert.Cluster{})}, s, object.MAPI)
	return autoscaling.Bounds.Min + " to " + autoscaling.Bounds.Max, autoscaling.Active
}
