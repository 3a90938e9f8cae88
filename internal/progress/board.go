package progress

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
)

// mostTargets keeps a Lease small, as it is written every few seconds.
const mostTargets = 500

// Board keeps the description of a job that its Lease shows to others.
type Board struct {
	Job  object.Job
	soak time.Duration
	// sets are the job's as planned, and setOfTask the position among them of each task's.
	sets      []object.JobSet
	setOfTask []int
}

// NewBoard completes a job's description from its plan: its tasks by their sets, and what it skips.
func NewBoard(job object.Job, p *plan.Plan, status Status, s *fleet.Snapshot) *Board {
	job.Title = p.Title
	job.Total = len(status.Tasks)
	if targets := p.Footprint(s); len(targets) <= mostTargets {
		job.Targets = sets.List(targets)
	}
	b := &Board{Job: job}
	if p.Job != nil {
		b.soak = p.Job.Soak
	}
	positions := map[plan.Target]int{}
	for _, task := range status.Tasks {
		whole := task.Target.Whole(s)
		if _, known := positions[whole]; !known {
			positions[whole] = len(b.sets)
			b.sets = append(b.sets, object.JobSet{Name: whole.Name, State: object.SetQueued})
		}
		b.sets[positions[whole]].Total++
		b.setOfTask = append(b.setOfTask, positions[whole])
	}
	for _, remark := range p.In(plan.Skipped) {
		whole := remark.Target.Whole(s)
		if _, known := positions[whole]; !known && whole.Name != "" {
			positions[whole] = len(b.sets)
			b.sets = append(b.sets, object.JobSet{Name: whole.Name, State: object.SetSkipped, Now: object.Announced(remark.Text())})
		}
	}
	return b
}

// Update brings the description up to date with the run. Others measure by the server's clock.
func (b *Board) Update(status Status, now, serverNow time.Time) {
	onServer := func(t time.Time) time.Time { return t.Add(serverNow.Sub(now)).UTC().Round(100 * time.Millisecond) }
	b.Job.Done = status.Count(Done)
	b.Job.Paused = status.Paused
	current := slices.Clone(b.sets)
	for i, task := range status.Tasks {
		if task.State == Waiting {
			continue
		}
		set := &current[b.setOfTask[i]]
		if set.Started.IsZero() {
			set.Started = onServer(task.Started)
		}
		if !task.Ended.IsZero() && onServer(task.Ended).After(set.Ended) {
			set.Ended = onServer(task.Ended)
		}
		if !task.SoakBegan.IsZero() {
			b.Job.Soaked = min(now.Sub(task.SoakBegan), b.soak)
		}
		switch {
		case task.State == Done:
			set.Done++
		case task.State == Failed && set.State != object.SetFailed:
			describe(set, object.SetFailed, task)
		case task.State == Running && set.State == object.SetQueued:
			describe(set, object.SetRunning, task)
			if !task.SoakBegan.IsZero() {
				set.Until = onServer(task.SoakBegan.Add(b.soak))
			}
		}
		if set.Done == set.Total {
			set.State = object.SetDone
		}
	}
	b.Job.ShowSets(current)
}

func describe(set *object.JobSet, state object.SetState, task Task) {
	set.State = state
	set.Now = object.Announced(task.Detail)
	if task.Target.Name != set.Name {
		set.Object = task.Target.Name
	}
}
