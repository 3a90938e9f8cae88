package actions

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
)

// dryRunsAtOnce bounds the load that a large plan puts on the server. Fewer would leave a distant one idle.
const dryRunsAtOnce = 32

// dryRun tries every write that a plan declares, those of backing out too, and adds what the server says to
// the plan. Where the object or the moment is not known yet, it asks for the permission instead. The server
// accepts writes that a controller then undoes, so this proves only that they are allowed.
func (w *Writer) dryRun(ctx context.Context, p *plan.Plan) {
	type attempt struct {
		object.Ref
		patch string
	}
	steps := p.Steps()
	expected := len(steps)
	steps = append(steps, p.Contingent()...)
	remarks := make([][]*plan.Remark, len(steps))
	tried := sets.New[attempt]()
	var refused sync.Once
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(dryRunsAtOnce)
	for i, step := range steps {
		try := w.tryStep
		key := attempt{step.Object.Ref, string(step.Patch())}
		if i >= expected || step.Which != "" {
			try = w.askPermission
			key.patch = ""
		}
		if tried.Has(key) {
			continue
		}
		tried.Insert(key)
		group.Go(func() (err error) {
			defer recoverAs(&err)
			said := try(ctx, step)
			if !slices.ContainsFunc(said, func(r *plan.Remark) bool { return r.Section == plan.Refusal }) {
				remarks[i] = said
				return nil
			}
			// The first refusal ends the other requests, which then fail for that alone.
			refused.Do(func() { remarks[i] = said })
			return errRefused
		})
	}
	if err := group.Wait(); err != nil && !errors.Is(err, errRefused) {
		p.Say(plan.DryRunFailed, "the plan", err)
	}
	for _, r := range slices.Concat(remarks...) {
		p.Say(r.Message, r.Args...)
	}
}

var errRefused = errors.New("refused")

func (w *Writer) tryStep(ctx context.Context, step plan.Step) []*plan.Remark {
	var remarks []*plan.Remark
	_, warnings, err := w.client.send(ctx, step, step.Patch(), true)
	for _, warning := range warnings {
		remarks = append(remarks, plan.ServerWarns.With(step.ObjectName(), warning))
	}
	switch {
	case err == nil, step.Object.Role == object.InfraTemplate && apierrors.IsAlreadyExists(err):
		return remarks
	case step.Dependent && apierrors.IsInvalid(err):
		return append(remarks, plan.DependsOnEarlierWrites.With(step))
	case step.Object.Role == object.InfraMachine && apierrors.IsNotFound(err):
		return append(remarks, plan.BeingRecreated.With(step))
	case apierrors.IsForbidden(err):
		// A webhook's denial is a 403 too.
		if lacking := w.askPermission(ctx, step); len(lacking) > 0 && lacking[0].Message == plan.NotPermitted {
			return lacking
		}
	}
	return append(remarks, plan.DryRunFailed.With(step.ObjectName(), err))
}

func (w *Writer) askPermission(ctx context.Context, step plan.Step) []*plan.Remark {
	verb := "patch"
	name := step.Object.Name
	if step.Create != nil {
		verb = "create"
		name = ""
	}
	allowed, err := w.client.permitted(ctx, verb, step.Object, name, step.Subresource)
	switch {
	case err != nil:
		return []*plan.Remark{plan.DryRunFailed.With(step.ObjectName(), err)}
	case !allowed:
		role := "write"
		if step.Subresource == object.ApprovalSubresource {
			role = "approve"
		}
		return []*plan.Remark{plan.NotPermitted.With(w.client.lacking(verb, step.Object, step.Subresource), role)}
	default:
		return nil
	}
}
