package actions

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/text"
)

// partUnits makes a unit of each part. Neighbours of one kind run side by side, and a master alone.
func partUnits(parts []*part) []*unit {
	units := make([]*unit, len(parts))
	batch := 0
	for i, pt := range parts {
		if i > 0 {
			previous := parts[i-1]
			involvesMaster := previous.alone || pt.alone
			kindChanges := previous.target.Machine != pt.target.Machine
			if involvesMaster || kindChanges {
				batch++
			}
		}
		units[i] = partUnit(pt, batch)
	}
	return units
}

// partUnit sends a part's steps, follows its stages, and sees that its object stays healthy.
func partUnit(pt *part, batch int) *unit {
	return &unit{target: pt.target, steps: pt.steps, batch: batch, run: func(ctx context.Context, w *worker) error {
		err := w.apply(ctx, pt)
		refusedOrGone := errors.As(err, new(changedError)) || errors.Is(err, errGone)
		if refusedOrGone && len(w.struck) == 0 && pt.target.leaving(w.snapshot()) {
			return skipError{why: "deleted meanwhile", needless: true}
		}
		if err != nil {
			return err
		}
		settled := w.watchdog.settled(pt.target)
		if w.canary || pt.alone {
			settled.hold = stabilityWindow // The new side's controllers first act a second or so after the flip.
		}
		return w.await(ctx, settled)
	}}
}

// leftBehind fails if planning again finds objects that the job did not know of, such as a new machine.
func leftBehind(s *fleet.Snapshot, now *Plan, blockedNow, blockedBefore []Target) error {
	var left []string
	for _, pt := range now.parts {
		if len(pt.steps) > 0 {
			left = append(left, pt.target.String())
		}
	}
	known := sets.New(blockedBefore...)
	for _, t := range blockedNow {
		if !known.Has(t) && !t.leaving(s) {
			left = append(left, t.String())
		}
	}
	if len(left) > 0 {
		return changedError{"still to move, besides what was planned: " + text.List(left)}
	}
	return nil
}
