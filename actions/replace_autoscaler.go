package actions

import (
	"context"
	"slices"

	"github.com/machinetui/machinetui/internal/join"
)

// scaleDownDisabled keeps the cluster autoscaler from removing a Node.
const scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

// shieldNewNodes keeps the autoscaler off each of a surge's Nodes as it joins, until launched passes.
// They stay empty until the drain, and it removes Nodes that are.
func (r *round) shieldNewNodes(ctx context.Context, w *worker, launched stateCheck) error {
	for {
		var exposed []*join.Machine
		err := w.await(ctx, r.stage(func(now roundState) (string, error) {
			what, err := launched(now)
			if err != nil {
				return "", err
			}
			exposed = slices.DeleteFunc(now.newcomers(), func(m *join.Machine) bool { return len(shieldStep(m).changes) == 0 })
			if len(exposed) > 0 {
				return "", nil
			}
			return what, nil
		}))
		if err != nil || len(exposed) == 0 {
			return err
		}
		if err := r.writeToMachine(ctx, w, exposed[0].Name, func(_ roundState, m *join.Machine) Step { return shieldStep(m) }); err != nil {
			return err
		}
	}
}

// shieldStep has no changes for a Node that is out of sight, or that has the autoscaler's annotation already.
func shieldStep(m *join.Machine) Step {
	if m.Node == nil || m.Node.HasAnnotation(scaleDownDisabled) || m.Shown().Deleting() {
		return Step{}
	}
	step := patchStep(m.Node.Object, "keep the autoscaler from removing it", "true", "metadata", "annotations", scaleDownDisabled)
	step.change("true", "metadata", "annotations", replacingAnnotation)
	return step
}

// releaseNodes undoes shieldNewNodes.
func (r *round) releaseNodes(ctx context.Context, w *worker) error {
	return r.writeToEach(ctx, w, func(m *join.Machine) Step {
		if m.Node == nil || !m.Node.HasAnnotation(replacingAnnotation) {
			return Step{}
		}
		step := patchStep(m.Node.Object, "hand it back to the autoscaler", nil, "metadata", "annotations", scaleDownDisabled)
		step.change(nil, "metadata", "annotations", replacingAnnotation)
		return step
	})
}
