package actions

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/manifest"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/progress"
	"github.com/machinetui/machinetui/internal/text"
)

// gitTimeout is how long a commit gets to be reviewed, merged and applied, unless the run has a timeout of its own.
const gitTimeout = 30 * time.Minute

// ErrAwaitsGit ends a run whose commit has not reached the cluster. The same request resumes it.
var ErrAwaitsGit = errors.New("still waiting for Git")

// UseCheckout has later plans edit the manifests in a folder, in place of the objects that they define. An empty
// name turns that off. It must be called before the Writer is shared.
func (w *Writer) UseCheckout(dir string) { w.options.Git = dir }

// openCheckout returns nil if there is none. It is read for each plan, as the operator commits and pulls meanwhile.
func (w *Writer) openCheckout() (*manifest.Checkout, error) {
	if w.options.Git == "" {
		return nil, nil
	}
	checkout, err := manifest.Open(w.options.Git)
	if err != nil {
		return nil, fmt.Errorf("cannot read the checkout: %w; --git takes the folder that holds this cluster's manifests", err)
	}
	return checkout, nil
}

// tryOnServer dry-runs a plan. What goes through Git is tried too, but needs no permission of this user's.
func (w *Writer) tryOnServer(ctx context.Context, p *plan.Plan) {
	var sent, committed plan.Plan
	for _, tp := range p.Targets {
		direct, inGit := &plan.TargetPlan{Contingent: tp.Contingent}, &plan.TargetPlan{}
		for i, step := range tp.Steps {
			if tp.CommitOf(i) == nil {
				direct.Steps = append(direct.Steps, step)
			} else {
				inGit.Steps = append(inGit.Steps, step)
			}
		}
		sent.Targets = append(sent.Targets, direct)
		committed.Targets = append(committed.Targets, inGit)
	}
	for _, part := range []*plan.Plan{&sent, &committed} {
		w.dryRun(ctx, part)
		for _, r := range slices.Concat(part.In(plan.Refusal), part.In(plan.Unchecked), part.In(plan.Warning)) {
			if part == &committed && r.Message == plan.NotPermitted {
				r = plan.NotTriedForGit.With(r.Args...)
			}
			p.Say(r.Message, r.Args...)
		}
	}
}

// workingTree is the checkout as a run has left it. Units that run side by side may share a file.
type workingTree struct {
	mu       sync.Mutex
	checkout *manifest.Checkout
	timeout  time.Duration
}

// checkCheckout keeps a run from beginning what it cannot finish, as a file of its plan has changed.
func (r *Run) checkCheckout() error {
	var files []string
	for _, tp := range r.plan.Targets {
		for _, c := range tp.AllCommits() {
			files = append(files, c.Files...)
		}
	}
	if len(files) == 0 {
		return nil
	}
	return r.plan.Checkout.Unchanged(slices.Compact(files)...)
}

// handsOver reports whether the run makes a target's handover, which must follow its flip.
func (r *Run) handsOver(tp *plan.TargetPlan) bool {
	return tp.Handover != nil && (!r.options.NoWait || len(tp.Waits) == 0)
}

// runCommit makes the steps of a commit, when the first of them is due.
func (w *worker) runCommit(ctx context.Context, tp *plan.TargetPlan, c *plan.Commit) error {
	if err := w.await(ctx, c.Steps[0].After...); err != nil {
		return err
	}
	if c.First == 0 || c.Steps[0].Recheck {
		err := w.retry(ctx, func() error {
			_, err := w.verify(ctx, tp, tp.Steps[c.First:])
			return err
		})
		if err != nil {
			return err
		}
	}
	last := c.First+len(c.Steps) == len(tp.Steps) && len(c.Rest) == 0
	if err := w.commit(ctx, c, !w.options.NoWait || !last); err != nil {
		return err
	}
	for _, step := range c.Rest {
		step = step.Signed(w.user, w.options.Reason, w.clock.Now())
		if err := w.retry(ctx, func() error { return w.sendPatch(ctx, step, nil) }); err != nil && !errors.Is(err, errInPlace) {
			return err
		}
	}
	return nil
}

// commit edits the checkout and, if wait is set, waits until the cluster shows that.
func (w *worker) commit(ctx context.Context, c *plan.Commit, wait bool) error {
	checkout, err := w.edit(ctx, c)
	if err != nil {
		return err
	}
	for _, step := range w.unit.Work.Steps[c.First:][:len(c.Steps)] {
		w.markWritten(step)
	}
	if !wait {
		w.remark(c.Awaited())
		return nil
	}
	timeout := w.git.timeout
	if w.options.NoWait {
		timeout = min(timeout, catchUpTimeout)
	}
	if !w.options.StopBy.IsZero() {
		timeout = min(timeout, w.options.StopBy.Sub(w.clock.Now()))
	}
	// Nothing is half done on the cluster, so the first stop ends this wait.
	ctx, stop := endingWith(ctx, w.stopped)
	defer stop()
	limited, cancel := w.withTimeout(ctx, timeout)
	defer cancel()
	began := w.clock.Now()
	seen := w.observe(limited, applied{c, checkout, w.store}, true)
	w.awaitedGit += w.clock.Since(began)
	switch {
	case seen.reached:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%w, and %w: %s", context.Cause(ctx), ErrAwaitsGit, c.Awaited())
	default:
		return fmt.Errorf("%w after %s: %s", ErrAwaitsGit, w.clock.Since(began).Round(time.Second), c.Awaited())
	}
}

// edit journals a commit's edits and saves them, unless the checkout has them already.
func (w *worker) edit(ctx context.Context, c *plan.Commit) (*manifest.Checkout, error) {
	if err := w.await(ctx, plan.Wait{Until: inSight{}}); err != nil {
		return nil, err
	}
	w.git.mu.Lock()
	defer w.git.mu.Unlock()
	before := w.git.checkout
	after, err := c.Draft(w.snapshot(), before)
	if err != nil {
		return nil, err
	}
	files := after.Changed(before)
	if len(files) == 0 {
		return after, nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	w.journalStart()
	steps := c.Steps
	if len(steps) == 0 {
		steps = []plan.Step{{Purpose: c.Purpose, Object: c.Set}}
	}
	var ids []string
	dir, err := filepath.Abs(before.Dir)
	if err != nil {
		return nil, err
	}
	for _, step := range steps {
		// The way back is through Git too.
		if step.HasWayBack() {
			step.Undo = []string{"undo", w.id, "--git", dir}
		}
		entry := w.writer.intent(w.origin(), step)
		entry.Checkout, entry.Files = dir, files
		id, err := w.writer.journal.Begin(entry)
		if err != nil {
			return nil, fmt.Errorf("the journal cannot be written, so the checkout was not either: %w", err)
		}
		ids = append(ids, id)
	}
	err = after.Save(before)
	result := journal.Applied
	if err != nil {
		result = journal.Failed
	}
	for _, id := range ids {
		if journalErr := w.writer.journal.End(id, result, err); journalErr != nil {
			w.update(func(s *progress.Status) {
				s.Notices = append(s.Notices, "An edit's outcome could not be journalled: "+journalErr.Error())
			})
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the checkout was not edited: %w", err)
	}
	w.offerUndo(steps...)
	w.git.checkout = after
	for _, step := range steps {
		w.update(func(s *progress.Status) { s.Written = append(s.Written, step.String()+", in "+text.List(files)) })
	}
	return after, nil
}

// applied holds once the cluster shows a commit.
type applied struct {
	commit   *plan.Commit
	checkout *manifest.Checkout
	store    *fleet.Store
}

func (applied) String() string { return "Git has applied it" }

func (c applied) Check(*fleet.Snapshot) (string, error) {
	missing := c.commit.Missing(c.checkout, c.store.Current)
	if missing == "" {
		return "", nil
	}
	return "Git: " + c.commit.Awaited() + ". The cluster does not show " + missing + " yet", nil
}
