package actions

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/machinetui/machinetui/internal/fleet"
)

// TaskState is how far a task has come.
type TaskState uint8

// The states of a task. One that is still Waiting when its run ends was not done.
const (
	Waiting TaskState = iota
	Running
	Done
	Failed
)

// Task is one line of progress: a write, a thing waited for, or one object of a migration.
type Task struct {
	Name, Detail   string
	State          TaskState
	Started, Ended time.Time
}

// Status is a run at one moment.
type Status struct {
	Tasks []Task
	// These say exactly which of the plan's steps were made, were sent and not answered, and were not made.
	Written, Unconfirmed, Unwritten []string
	Warnings                        []string
	// Job is set for a migration, which can be paused.
	Job, Paused, Stopping, Finished bool
	Started, Ended                  time.Time
	Err                             error
	// Replanned is the plan as it would be now, when the run ended because the cluster had changed.
	Replanned *Plan
}

// Count is the number of tasks in a state.
func (s Status) Count(state TaskState) int {
	n := 0
	for _, t := range s.Tasks {
		if t.State == state {
			n++
		}
	}
	return n
}

// RunOptions adjusts how a plan is followed.
type RunOptions struct {
	// AcceptRisk is the operator's explicit acceptance of the plan's risks.
	AcceptRisk bool
	// NoWait ends the run after the last write. A migration always waits.
	NoWait bool
	// Timeout bounds the wait for each object; zero takes the action's own.
	Timeout time.Duration
}

// Run is one confirmed plan being carried out. It is safe for concurrent use.
type Run struct {
	writer     *Writer
	store      *fleet.Store
	plan       *Plan
	acceptRisk bool
	noWait     bool
	timeout    time.Duration
	updates    chan struct{}
	// unattended is set once a run that does not wait has found that no controller reacts.
	unattended bool

	mu      sync.Mutex
	resumed *sync.Cond
	status  Status
	cancel  context.CancelCauseFunc
}

// errStopped ends a run that the operator stopped.
var errStopped = errors.New("stopped on request")

// NewRun prepares a confirmed plan. Nothing is written until Execute.
func (w *Writer) NewRun(plan *Plan, options RunOptions) *Run {
	r := &Run{
		writer: w, store: w.options.Store, plan: plan, acceptRisk: options.AcceptRisk, updates: make(chan struct{}, 1),
		noWait: options.NoWait && plan.concurrency == 0, timeout: cmp.Or(options.Timeout, plan.timeout),
		status: Status{Job: plan.concurrency > 0, Started: time.Now()},
	}
	r.resumed = sync.NewCond(&r.mu)
	add := func(name string) { r.status.Tasks = append(r.status.Tasks, Task{Name: name}) }
	addStages := func(stages []stage) {
		for i := 0; i < len(stages) && !r.noWait; i++ {
			add(stages[i].text)
		}
	}
	for _, step := range plan.Steps {
		r.status.Unwritten = append(r.status.Unwritten, step.String())
	}
	for _, pt := range plan.parts {
		if r.status.Job {
			add(pt.target.String())
			continue
		}
		for _, step := range pt.steps {
			add(step.String())
		}
		addStages(pt.stages)
	}
	addStages(plan.stages)
	return r
}

// Execute carries the plan out, and returns how it ended.
func (r *Run) Execute(ctx context.Context) Status {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { r.update(func(s *Status) { s.Stopping = true }) })()
	r.update(func(s *Status) {
		if r.cancel = cancel; s.Stopping {
			cancel(errStopped)
		}
	})
	err := r.execute(ctx)
	var replanned *Plan
	if errors.As(err, new(changedError)) {
		replanned = r.plan.replan(r.store.Snapshot())
	}
	r.update(func(s *Status) { s.Finished, s.Ended, s.Err, s.Replanned = true, time.Now(), err, replanned })
	return r.Status()
}

func (r *Run) execute(ctx context.Context) (err error) {
	defer recoverAs(&err)
	switch refusal := r.writer.Refusal(r.store.Snapshot()); {
	case refusal != "":
		return errors.New(refusal)
	case len(r.plan.Refusals) > 0:
		return errors.New("refused: " + r.plan.Refusals[0])
	case len(r.plan.Risks) > 0 && !r.acceptRisk:
		return errors.New("the plan has risks that were not accepted")
	case r.noWait && len(slices.DeleteFunc(slices.Clone(r.plan.parts), func(pt *part) bool { return !pt.alone })) > 1:
		return errors.New("masters are flipped one at a time, each after the last is verified; drop --wait=false")
	case r.plan.concurrency > 0:
		return r.runJob(ctx)
	}
	first := 0
	taskOf := func(i int) *Task { return &r.status.Tasks[first+i] }
	for _, pt := range r.plan.parts {
		if err := r.runPart(ctx, pt, taskOf); err != nil {
			return err
		}
		if first += len(pt.steps); !r.noWait {
			first += len(pt.stages)
		}
	}
	if r.noWait {
		return nil
	}
	return r.runStages(ctx, r.plan.stages, taskOf)
}

// Status returns a copy of the run's state.
func (r *Run) Status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.status
	s.Tasks, s.Unwritten = slices.Clone(s.Tasks), slices.Clone(s.Unwritten)
	return s
}

// Updates receives after Status has changed. Changes are merged while nobody is listening.
func (r *Run) Updates() <-chan struct{} { return r.updates }

// Pause holds a migration back from starting further flips, or lets it go on.
func (r *Run) Pause(paused bool) { r.update(func(s *Status) { s.Paused = paused }) }

// Stop ends the run. A migration first sees through the flips that it has begun, unless it is
// stopped a second time. A write that is on its way is always awaited.
func (r *Run) Stop() {
	r.update(func(s *Status) {
		if r.cancel != nil && (!s.Job || s.Stopping) {
			r.cancel(errStopped)
		}
		s.Stopping = true
	})
}

func (r *Run) update(change func(*Status)) {
	r.mu.Lock()
	change(&r.status)
	r.mu.Unlock()
	r.resumed.Broadcast()
	select {
	case r.updates <- struct{}{}:
	default:
	}
}

// track shows work as a task. A job's task spans several pieces of work, and its owner ends it.
func (r *Run) track(task *Task, work func(note func(string)) error) error {
	r.update(func(*Status) { task.State, task.Started = Running, cmp.Or(task.Started, time.Now()) })
	last := ""
	err := work(func(detail string) {
		if detail != last {
			last = detail
			r.update(func(*Status) { task.Detail = detail })
		}
	})
	if r.plan.concurrency == 0 {
		r.end(task, err)
	}
	return err
}

func (r *Run) end(task *Task, err error) {
	r.update(func(*Status) {
		task.State, task.Detail, task.Ended = Done, "", time.Now()
		if err != nil {
			task.State, task.Detail = Failed, err.Error()
		}
	})
}

// sent moves a step from the unwritten ones to a list of the run's status.
func (r *Run) sent(step Step, list *[]string) {
	r.update(func(s *Status) {
		*list = append(*list, step.String())
		s.strike(step)
	})
}

// unneeded records a step that was not sent because its change was there already.
func (r *Run) unneeded(step Step, task *Task) {
	r.update(func(s *Status) {
		if s.strike(step); !s.Job {
			task.Name += " (already in place)"
		}
	})
}

func (s *Status) strike(step Step) {
	if i := slices.Index(s.Unwritten, step.String()); i >= 0 {
		s.Unwritten = slices.Delete(s.Unwritten, i, i+1)
	}
}

func (r *Run) warn(step Step, warnings []string) {
	for _, w := range warnings {
		r.update(func(s *Status) { s.Warnings = append(s.Warnings, step.Object()+": "+w) })
	}
}
