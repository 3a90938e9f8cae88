package convert

import (
	"slices"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/platform/mapping"
)

// Report is a conversion with what it would cost.
type Report struct {
	Result
	// Losses are the values that are dropped or change meaning, on the way or on the way back.
	Losses []Issue
	// Return says why the result could not be flipped back.
	Return []Issue
}

// Assess converts the source, sends the result back, and compares. Losses are reported beside errors
// wherever they can be told apart, so that fixing an error brings no surprise.
func (c *Converter) Assess(src Source) Report {
	from, there := c.start(src)
	report := Report{Result: c.result(src, there)}
	if from == nil {
		return report
	}
	back := c.convertOnce(there.to, nil)
	report.Losses = c.allLosses(src, from, there, back)
	if len(there.errors) == 0 {
		report.Return = c.obstacles(from, back)
	}
	return report
}

// obstacles lists what stands in the way of flipping the result back.
func (c *Converter) obstacles(from *neutralSpec, back conversionResult) []Issue {
	issues := slices.Concat(back.errors, slices.DeleteFunc(back.warnings, func(w Issue) bool { return !w.Rejected }))
	if len(issues) == 0 {
		// Once flipped back, what has returned is the source, and must convert in its turn.
		issues = c.convertOnce(back.to, nil).errors
	}
	if oneWay := from.platform.Converter.OneWay; oneWay != nil && oneWay(c.env.Release) != "" {
		issues = append(issues, Issue{Field: "spec.authoritativeAPI", Subject: mapping.Standalone, Detail: oneWay(c.env.Release)})
	}
	return issues
}

func (c *Converter) allLosses(src Source, from *neutralSpec, there, back conversionResult) []Issue {
	var losses []Issue
	// A provider part that is refused leaves holes, which are errors and no losses.
	if out := there.outcome; out.Spec != "" && len(out.Early)+len(out.Errors) == 0 {
		losses = slices.Concat(out.Losses, c.providerLosses(from.provider, back.to.provider))
	}
	losses = append(losses, c.specLosses(src.Object, from, back.to)...)
	losses = append(losses, metadataLosses(from, there.to, back.to)...)
	if from.Set && from.side == object.CAPI && src.Infra != nil && src.Infra.Infra != nil {
		losses = append(losses, templateLosses(src.Infra, back.to)...)
	}
	if from.providerID != "" && from.platform.Converter.InstanceID == nil {
		losses = append(losses, Issue{Field: "spec.providerID", Subject: mapping.Standalone,
			Detail: from.providerID + " is not given to the " + from.platform.Converter.MachineKind + " that the sync controller writes"})
	}
	return losses
}
