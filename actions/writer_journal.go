package actions

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/machinetui/machinetui/internal/history"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/progress"
	"github.com/machinetui/machinetui/internal/text"
)

// writeLog is a journal, in a file or in memory.
type writeLog interface {
	Begin(journal.Write) (id string, err error)
	End(id string, result journal.Result, cause error) error
	Start(job string) (finish func(journal.Outcome, error) error, err error)
	Read() (jobs []journal.Job, skipped []string, err error)
}

var errUnanswered = errors.New("the server did not confirm the write, which may or may not have been applied")

// History returns the journalled jobs that wrote to this Writer's server, oldest first.
func (w *Writer) History() ([]journal.Job, error) {
	jobs, _, err := w.journal.Read()
	return slices.DeleteFunc(jobs, func(j journal.Job) bool { return j.Server != w.server }), err
}

// write journals a step, sends it and journals the outcome. Origin says which run it belongs to.
func (w *Writer) write(ctx context.Context, origin journal.Write, step plan.Step, body []byte) (*object.Object, []string, error) {
	if refusal := w.Refusal(w.store.Snapshot()); refusal != "" {
		return nil, nil, retryableError{errors.New(refusal)}
	}
	id, err := w.journal.Begin(w.intent(origin, step))
	if err != nil {
		return nil, nil, fmt.Errorf("the journal cannot be written, so the cluster was not either: %w", err)
	}
	// A write that has left is seen through even if the operator quits, so that its outcome is known.
	written, warnings, err := w.client.send(context.WithoutCancel(ctx), step, body, false)
	var result journal.Result
	switch {
	case err == nil:
		result = journal.Applied
		if w.options.History != nil {
			w.options.History.Wrote(history.WriteOf(w.intent(origin, step)))
		}
	case mayHaveApplied(err):
		result = journal.Unknown
		err = fmt.Errorf("%w: %w", errUnanswered, err)
	default:
		result = journal.Failed
	}
	if journalErr := w.journal.End(id, result, err); journalErr != nil {
		warnings = append(warnings, "the outcome could not be journalled: "+journalErr.Error())
	}
	return written, warnings, err
}

func mayHaveApplied(err error) bool {
	var status apierrors.APIStatus
	return !errors.As(err, &status) || status.Status().Code >= 500
}

func (w *Writer) intent(origin journal.Write, step plan.Step) journal.Write {
	entry := origin
	entry.Context = w.options.Context
	entry.Server = w.server
	entry.Object = step.Object.Ref
	entry.UID = step.Object.UID
	entry.Changes = step.Changes
	if Undoable(origin.Action) {
		entry.Undo = w.reverseCommand(step)
	}
	if step.Create != nil {
		entry.Changes = []journal.Change{{Path: []string{"spec"}, New: step.Object.Field("spec")}}
	}
	return entry
}

// reverseCommand prefers a machinetui command, which checks the cluster as it then is, to the opposite patch.
func (w *Writer) reverseCommand(step plan.Step) string {
	// The context is always named, since the current one may have changed by the time this is run.
	flags := w.options.Flags
	if w.options.Context != "" && !slices.Contains(flags, "--context") {
		flags = append(slices.Clone(flags), "--context", w.options.Context)
	}
	switch {
	case step.Undo != nil:
		return text.Command(slices.Concat([]string{"machinetui"}, step.Undo, flags)...)
	case step.Reversible:
		return object.PatchCommand(step.Object.Ref, string(step.Reversal()), flags...)
	default:
		return ""
	}
}

// origin is what the journal says of every write of the run.
func (r *Run) origin() journal.Write {
	origin := journal.Write{Action: r.plan.Action.Name, Job: r.id, User: r.user, Reason: r.options.Reason}
	if scale, isScale := r.plan.Request.(*plan.Scale); isScale {
		origin.EmptyZone = scale.EmptyZone
	}
	return origin
}

// journalStart records that the run is under way. If that fails, so does the record of the write that follows.
func (r *Run) journalStart() {
	r.started.Do(func() { r.recordEnd, _ = r.writer.journal.Start(r.id) })
}

// journalEnd records how a run that wrote has ended.
func (r *Run) journalEnd(ctx context.Context, err error) {
	if r.recordEnd == nil {
		return
	}
	if err := r.recordEnd(r.outcome(ctx.Err() != nil, err)); err != nil {
		r.update(func(s *progress.Status) {
			s.Notices = append(s.Notices, "The job's outcome could not be journalled: "+err.Error())
		})
	}
}

// outcome is how a run that returned err has ended, and what it has not done.
func (r *Run) outcome(interrupted bool, err error) (journal.Outcome, error) {
	skipped := r.Status().Skipped
	switch {
	case err == nil && len(skipped) > 0:
		return journal.JobFailed, fmt.Errorf("it skipped %s", skipped[0])
	case err == nil && r.options.NoWait:
		return journal.JobUnknown, errors.New("its writes were accepted, and not followed")
	case err == nil && len(r.plan.Blocked) > 0:
		return journal.JobDone, fmt.Errorf("as planned, it skipped %s", text.Count(len(r.plan.Blocked), "blocked object"))
	case err == nil:
		return journal.JobDone, nil
	case errors.Is(err, plan.ErrStopped), interrupted:
		return journal.JobStopped, err
	default:
		return journal.JobFailed, err
	}
}
