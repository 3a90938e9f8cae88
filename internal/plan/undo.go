package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// Reversal is how the jobs of an action are taken back.
type Reversal uint8

const (
	// NoUndo is for an action that cannot be.
	NoUndo Reversal = iota
	// UndoFlips flips back, as a migration of its own.
	UndoFlips
	// UndoScale scales back.
	UndoScale
	// UndoPatches sends the opposite of each reversible patch.
	UndoPatches
	// UndoEdits puts a template back.
	UndoEdits
	// UndoClone scales what was created to zero.
	UndoClone
	// UndoAsWritten is whichever of those the job's writes call for.
	UndoAsWritten
)

// Undo reverses one job, from what the journal says that it wrote and from the cluster as it is now. What the
// job did not write, and what someone has changed since, is left alone.
type Undo struct {
	Selection
	// ID names the job. The rest is read from the journal.
	ID       string
	Job      journal.Job
	Reversal Reversal
	// History is all of the journal's jobs, among which may be those that took this one back before.
	History []journal.Job
	// Damage has a note for each line of the journal that could not be read.
	Damage []string
	// Server is the one that the undo would write to.
	Server string
	// Stored finds an object that nothing refers to, and that a snapshot therefore lacks, or returns nil.
	Stored func(object.Key) *object.Object `json:"-"`
}

// SetOperands takes the job's ID.
func (r *Undo) SetOperands(args []string) (targets []string, err error) {
	if len(args) != 1 {
		return nil, errors.New("name one job to undo; machinetui history lists them")
	}
	r.ID = args[0]
	return nil, nil
}

// The fields that are set back by a planner, and never by the opposite patch.
var (
	authorityPath         = []string{"spec", "authoritativeAPI"}
	templateAuthorityPath = []string{"spec", "template", "spec", "authoritativeAPI"}
	replicasPath          = []string{"spec", "replicas"}
)

// Plan implements Request.
func (r Undo) Plan(s *fleet.Snapshot) *Plan {
	jobs := r.jobs()
	past := jobs[len(jobs)-1]
	written := locateWrites(s, netWrites(journal.Records(jobs)))
	writes, superseded := withoutSuperseded(s, slices.Clone(written), past, r.History)
	unseen := unseenKinds(s, written)
	p := &Plan{}
	switch reversal := r.reversal(writes); {
	case past.Outcome == journal.JobRunning:
		p.Say(jobStillRuns)
	case reversal == NoUndo:
		p.Say(notUndoable, past.Action)
	case len(written) == 0:
		p.Say(jobChangedNothing)
	case len(unseen) > 0:
		p.Say(writesUnseen, list(unseen))
	case reversal == UndoClone && past.Server == r.Server:
		p = undoClone(s, writes, past.Started)
	case !slices.ContainsFunc(written, pastWrite.present):
		p.Say(otherCluster, cmp.Or(past.Server, "another server"), cmp.Or(past.Context, "none"))
	case reversal == UndoScale:
		p = undoScale(s, writes)
	case reversal == UndoEdits:
		p.undoEdits(s, writes, r.Stored)
	case reversal == UndoFlips:
		p.undoFlips(s, writes)
	default:
		p.undoPatches(s, writes)
	}
	for _, tp := range superseded {
		p.skip(tp)
	}
	for _, note := range r.Damage {
		p.Say(journalDamaged, note)
	}
	if len(jobs) > 1 {
		var ids fullList
		for _, job := range jobs {
			ids = append(ids, job.ID)
		}
		p.Say(undoneTogether, ids, zoneEmptiedBy(past))
	}
	p.Request = &r
	p.Title = "Undo " + r.Job.ID
	p.concludeUndo(r.Job)
	return p
}

// jobs are the one to undo and, if it worked on emptying a zone, those that it resumed or that resumed it. Undone
// alone, the first of those would take away the machines that the zone's pods have moved to.
func (r Undo) jobs() []journal.Job {
	sameServer := slices.DeleteFunc(slices.Clone(r.History), func(job journal.Job) bool { return job.Server != r.Job.Server })
	for _, jobs := range emptyings(sameServer, zoneEmptiedBy(r.Job)) {
		if slices.ContainsFunc(jobs, func(job journal.Job) bool { return job.ID == r.Job.ID }) {
			return jobs
		}
	}
	return []journal.Job{r.Job}
}

func (r Undo) reversal(writes []pastWrite) Reversal {
	switch {
	case r.Reversal == UndoScale && changesBounds(writes):
		return UndoPatches
	case r.Reversal != UndoAsWritten:
		return r.Reversal
	case changesField(writes, replicasPath):
		return UndoScale
	case changesField(writes, authorityPath) || changesField(writes, templateAuthorityPath):
		return UndoFlips
	case editsTemplate(writes):
		return UndoEdits
	default:
		return UndoPatches
	}
}

// concludeUndo says whose job it was, and turns an undo that can do none of its work into a refusal.
func (p *Plan) concludeUndo(past journal.Job) {
	switch {
	case !p.Empty() || p.Refused():
	case len(p.In(Skipped)) > 0:
		p.refuseSkipped()
	case len(p.In(Irreversible)) > 0:
		p.Say(nothingUndoable)
	default:
		p.Summary = "nothing is left to undo."
	}
	p.Say(jobOrigin, past.Action, text.Stamp(past.Started), cmp.Or(past.User, "an unknown user"))
	if past.Reason != "" {
		p.Say(jobReason, past.Reason)
	}
}

// writesByTarget groups the writes whose objects still exist, and says what became of the others.
func (p *Plan) writesByTarget(writes []pastWrite) (order []Target, byTarget map[Target][]pastWrite) {
	byTarget = map[Target][]pastWrite{}
	for _, w := range writes {
		switch {
		case w.created():
			p.Say(createdStays, w.ref)
		case !w.present():
			p.Say(goneSince, w.ref)
		default:
			if byTarget[w.target] == nil {
				order = append(order, w.target)
			}
			byTarget[w.target] = append(byTarget[w.target], w)
		}
	}
	return order, byTarget
}

func (p *Plan) cannotUndo(w pastWrite, c pastChange) {
	p.Say(fieldStays, fieldName(c.Path), w.ref, spell(c.New))
}

func (tp *TargetPlan) refuseChangedSince(c pastChange, o *object.Object) {
	tp.Say(changedSince, fieldName(c.Path), o.Noun(), spell(o.Field(c.Path...)), spell(c.New))
}

func (p *Plan) summarizeUndo(what string) {
	p.Summary = what + "."
	if len(p.Blocked) > 0 {
		p.Summary = fmt.Sprintf("%s, %d skipped.", what, len(p.Blocked))
	}
	p.Say(undoUndoable)
}
