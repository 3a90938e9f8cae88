package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/progress"
)

// RunOptions adjusts how a plan is followed.
type RunOptions struct {
	// AcceptRisk is the operator's explicit acceptance of the plan's risks.
	AcceptRisk bool
	// NoWait ends the run after the last write. A job always waits.
	NoWait bool
	// Timeout bounds the wait for each object; zero takes the action's own.
	Timeout time.Duration
	// StopBy, if set, keeps a job from starting a set that it does not expect to finish by then.
	StopBy time.Time
	// Reason says why the run is made, such as a ticket. It is journalled, and shown to others while a job runs.
	Reason string
}

// Run is one confirmed plan being carried out. It is safe for concurrent use.
type Run struct {
	timekeeper
	writer *Writer
	store  *fleet.Store
	plan   *Prepared
	// units are all of the work: a job's, or else one for each target.
	units   []*plan.Unit
	options RunOptions
	git     workingTree
	id      string
	updates chan struct{}
	// user is who the server takes us for. It is set before the first write.
	user string
	// unattended is set once a run that does not wait has found that no controller reacts.
	unattended bool
	// listedAtStart are the kinds that the run relies on.
	listedAtStart sets.Set[object.Kind]
	// started records the run in the journal, before its first write. recordEnd is nil until then.
	started   sync.Once
	recordEnd func(journal.Outcome, error) error
	// events takes the run's writes, to leave an Event for each.
	events chan journal.Write

	// stopped ends at the first Stop. aborted ends once nothing more is to be waited for.
	stopped, aborted context.Context
	stop, abort      context.CancelFunc

	mu        sync.Mutex
	changed   *sync.Cond
	status    progress.Status
	unwritten map[*plan.Unit][]plan.Step
}

// NewRun prepares a confirmed plan. Nothing is written until Execute.
func (w *Writer) NewRun(p *Prepared, options RunOptions) *Run {
	isJob := p.Job != nil
	options.NoWait = options.NoWait && !isJob
	forGit := cmp.Or(options.Timeout, gitTimeout)
	options.Timeout = cmp.Or(options.Timeout, p.Timeout)
	r := &Run{
		git:        workingTree{checkout: p.Checkout, timeout: forGit},
		writer:     w,
		store:      w.store,
		timekeeper: w.timekeeper,
		plan:       p,
		units:      unitsOf(p.Plan),
		options:    options,
		id:         p.Action.Name + "-" + rand.String(5),
		updates:    make(chan struct{}, 1),
		unwritten:  map[*plan.Unit][]plan.Step{},
	}
	for _, u := range r.units {
		r.unwritten[u] = slices.Clone(u.Steps)
	}
	r.listedAtStart = sets.New[object.Kind]()
	for _, h := range r.store.Snapshot().Kinds {
		if h.Listed && (!h.Kind.Role.Optional() || h.Kind.Role == object.Deployment) {
			r.listedAtStart.Insert(h.Kind)
		}
	}
	r.changed = sync.NewCond(&r.mu)
	r.stopped, r.stop = context.WithCancel(context.Background())
	r.aborted, r.abort = context.WithCancel(context.Background())
	r.status = progress.Status{ID: r.id, Job: isJob, Started: r.clock.Now(), Tasks: r.tasks()}
	return r
}

func unitsOf(p *plan.Plan) []*plan.Unit {
	if p.Job != nil {
		return slices.Concat(p.Job.Units, p.Job.CleanUp)
	}
	units := make([]*plan.Unit, len(p.Targets))
	for i, tp := range p.Targets {
		units[i] = &plan.Unit{Target: tp.Target, Work: tp, Steps: tp.Steps}
	}
	return units
}

// tasks lists a job's units, or else each write and wait in the order of runInOrder.
func (r *Run) tasks() []progress.Task {
	var tasks []progress.Task
	add := func(name string, target plan.Target) {
		tasks = append(tasks, progress.Task{Name: name, Target: target})
	}
	if r.plan.Job != nil {
		for _, u := range r.plan.Job.Units {
			add(u.Target.String(), u.Target)
		}
		return tasks
	}
	addWaits := func(waits []plan.Wait, target plan.Target) {
		for _, wait := range r.followed(waits) {
			add(wait.Until.String(), target)
		}
	}
	for _, tp := range r.plan.Targets {
		for _, step := range tp.Steps {
			add(step.String(), tp.Target)
		}
		addWaits(tp.Waits, tp.Target)
		if r.handsOver(tp) {
			add(tp.Handover.Purpose, tp.Target)
		}
	}
	addWaits(r.plan.Waits, plan.Target{})
	return tasks
}

// followed returns the waits, unless the run does not wait.
func (r *Run) followed(waits []plan.Wait) []plan.Wait {
	if r.options.NoWait {
		return nil
	}
	return waits
}

// Execute carries the plan out, and returns how it ended.
func (r *Run) Execute(ctx context.Context) progress.Status {
	ctx, cancel := endingWith(ctx, r.aborted)
	defer cancel()
	forget := context.AfterFunc(ctx, func() { r.update(func(s *progress.Status) { s.Stopping = true }) })
	defer forget()

	err := r.execute(ctx)
	r.journalEnd(ctx, err)
	r.update(func(s *progress.Status) {
		s.Finished = true
		s.Ended = r.clock.Now()
		s.Err = err
	})
	return r.Status()
}

// endingWith returns a context that also ends, with ErrStopped, when signal does.
func endingWith(parent, signal context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	if signal.Err() != nil {
		cancel(plan.ErrStopped) // AfterFunc would do so only a moment later.
	}
	forget := context.AfterFunc(signal, func() { cancel(plan.ErrStopped) })
	return ctx, func() {
		forget()
		cancel(nil)
	}
}

func (r *Run) execute(ctx context.Context) (err error) {
	defer recoverAs(&err)
	if err := r.mayStart(); err != nil {
		return err
	}
	if err := r.checkOtherJobs(ctx); err != nil {
		return err
	}
	if err := r.checkCheckout(); err != nil {
		return err
	}
	if err := plan.CheckWindow(r.units, 0, r.clock.Now(), r.options.StopBy); err != nil && r.plan.Job == nil {
		return err
	}
	r.user = r.writer.user(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	flushEvents := r.leaveEvents(ctx)
	work := r.runInOrder
	if r.plan.Job != nil {
		work = r.runJob
	}
	if !r.plan.Announced() {
		defer flushEvents()
		return work(ctx)
	}
	release := r.announce(ctx)
	err = guarded(func() error { return work(ctx) })
	r.writer.noteEnded(r.id)
	flushEvents()
	release(err)
	return err
}

func (r *Run) mayStart() error {
	exclusive := 0
	for _, tp := range r.plan.Targets {
		if tp.Exclusive {
			exclusive++
		}
	}
	refusal := r.writer.Refusal(r.store.Snapshot())
	switch {
	case refusal != "":
		return errors.New(refusal)
	case r.plan.Refused():
		return fmt.Errorf("refused: %s", r.plan.In(plan.Refusal)[0])
	case r.plan.Unwritable != "":
		return errors.New("the plan was not tried on the server: " + r.plan.Unwritable)
	case len(r.plan.In(plan.Risk)) > 0 && !r.options.AcceptRisk:
		return errors.New("the plan has risks that were not accepted")
	case r.options.NoWait && exclusive > 1:
		return errors.New("masters are flipped one at a time, each after the last is verified; drop --wait=false")
	}
	return nil
}

// runInOrder carries out a plan that is no job. Each write and each wait is a task.
func (r *Run) runInOrder(ctx context.Context) error {
	next := 0
	track := func(u *plan.Unit, work func(*worker) error) error {
		w := r.begin(next, u)
		next++
		err := work(w)
		w.end(err)
		return err
	}
	followAll := func(waits []plan.Wait) error {
		since := r.clock.Now()
		for _, wait := range r.followed(waits) {
			if err := track(nil, func(w *worker) error { return w.follow(ctx, wait, since) }); err != nil {
				return err
			}
		}
		return nil
	}
	for _, u := range r.units {
		for i := range u.Steps {
			if err := track(u, func(w *worker) error { return w.runStep(ctx, u.Work, i) }); err != nil {
				return err
			}
		}
		if err := followAll(u.Work.Waits); err != nil {
			return err
		}
		if r.handsOver(u.Work) {
			if err := track(u, func(w *worker) error { return w.commit(ctx, u.Work.Handover, !r.options.NoWait) }); err != nil {
				return err
			}
		} else if u.Work.Handover != nil {
			notice := u.Target.String() + " needs a second commit: run this again once it has flipped."
			r.update(func(s *progress.Status) { s.Notices = append(s.Notices, notice) })
		}
	}
	return followAll(r.plan.Waits)
}

// Pause holds a job back from starting further units, or lets it go on.
func (r *Run) Pause(paused bool) { r.update(func(s *progress.Status) { s.Paused = paused }) }

// Stop ends the run. A job first finishes or backs out what it has begun, unless it is stopped a
// second time. A write that is on its way is always awaited.
func (r *Run) Stop() {
	r.update(func(s *progress.Status) {
		if !s.Job || s.Stopping {
			r.abort()
		}
		r.stop()
		s.Stopping = true
	})
}

// Abort ends the run at once, backing nothing out. A write that is on its way is still awaited.
func (r *Run) Abort() {
	r.update(func(s *progress.Status) {
		r.stop()
		r.abort()
		s.Stopping = true
	})
}
