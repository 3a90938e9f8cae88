package drift

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

var (
	replaceAbandoned = register(Rule{
		Name: "replace-abandoned", Family: OwnerFamily, Severity: Warning, Grace: BriefGrace,
		Fires: "A replace left its record, and no job is running. A full roll stopped between machines is `info`.",
		Quiet: "A replace whose job still renews its Lease.",
		many:  "%s have a replace that is half done",
	})
	markAbandoned = register(Rule{
		Name: "mark-abandoned", Family: OwnerFamily, Severity: Warning, Grace: SettleGrace,
		Fires: "A machine has a delete mark from machinetui that no job or open replace holds.",
		Quiet: "Others' marks, and machines being deleted.",
		many:  "%s have a delete mark that was left behind",
	})
	scaleAbandoned = register(Rule{
		Name: "scale-abandoned", Family: OwnerFamily, Severity: Info,
		Fires: "The process that scaled several sets, or emptied a zone, stopped reporting within the last day.",
		Quiet: "Once another scale of any of those sets has begun.",
		many:  "%s show a scale that may be half done",
	})
)

func (r *report) abandonedScales() {
	for _, lease := range r.JobLeases {
		for _, job := range object.JobsOf([]*object.Object{lease}) {
			if job.Action != "scale" || job.Outcome != "" || job.Expires.IsZero() {
				continue
			}
			f := scaleAbandoned.on(lease, "scale half done")
			f.at("spec.holderIdentity", "", job.ID)
			f.dormantUntil(job.Expires)
			f.Began = job.Expires
			f.NotAfter = job.Expires.Add(object.JobTroubleShown)
			f.Message = fmt.Sprintf("Some sets may have their new count and others their old one: %s (%s) stopped at step %d of %d, and no process is seen to run it.",
				job.ID, job.Title, min(job.Done+1, job.Total), job.Total)
			f.advise("Run its command again, which resumes it, or undo it. The journal of the user who ran it has its writes.", ours("history", job.ID))
			r.add(f)
		}
	}
}

func (r *report) abandonedWork(g *join.Group) {
	target := setTarget(g.Set.ID)
	r.abandonedReplace(g.Set.Shown(), g.Set.Shown().Set, target)
	round := g.ReplaceRecord().Round
	for _, m := range g.Machines {
		inRound := round != nil && (slices.Contains(round.Old, m.Name) || !round.Before.Covers(m))
		if !inRound {
			r.abandonedMark(&g.Set.Pair, m, target)
		}
	}
}

func (r *report) abandonedRollout(g *join.Group) {
	if o := g.Object; o.Role == object.Deployment {
		r.abandonedReplace(o, &o.Controller.SetInfo, path.Join("machinedeployment", g.ID.Namespace, o.Name))
	}
}

// replaceRunsUntil is when the Lease of a replace, or of a repair that removes machines, on the target expires, or zero if there is none.
func (r *report) replaceRunsUntil(target string) time.Time {
	var until time.Time
	for _, job := range object.JobsOf(r.JobLeases) {
		if replaces := job.Action == "replace" || job.Action == "repair"; replaces && job.Covers(target) && job.Expires.After(until) {
			until = job.Expires
		}
	}
	return until
}

func (r *report) abandonedReplace(holder *object.Object, set *object.SetInfo, target string) {
	record, err := join.RecordOn(holder)
	if record.Empty() && err == nil {
		return
	}
	f := replaceAbandoned.on(holder, "replace half done")
	f.at("metadata.annotations["+object.Replacing+"]", "", holder.Annotations[object.Replacing])
	f.dormantUntil(r.replaceRunsUntil(target))
	subject := holder.Kind + " " + holder.Name
	f.advise("Run the replace again, which resumes it.", resumeCommand(record, target))
	round := record.Round
	forget := object.Command("annotate", holder.Ref, object.Replacing+"-")
	if round == nil || round.Overtaken(set.Desired()) {
		f.advise("Run the replace again, which resumes it, or remove its record to give it up.", resumeCommand(record, target), forget)
	} else if round.Extra != 0 {
		f.Remedy += fmt.Sprintf(" To give it up, scale back to %d, naming any new machine in --remove.", round.Replicas)
	}
	switch {
	case err != nil:
		f.Message = subject + " may be half replaced: the record of its replace is damaged."
		f.advise("Check its replicas and its machines' delete marks, then remove the record.", forget)
	case round == nil && record.Named == nil:
		f.Severity = Info
		f.Message = subject + " still has old machines: a replace of them all stopped part of the way."
	case round == nil:
		f.Message = fmt.Sprintf("%s may still have old machines: the replace of %s stopped, and no job is seen to run it.", subject, text.List(record.Named))
	case round.Extra == 0 || round.Overtaken(set.Desired()):
		f.Message = fmt.Sprintf("%s is half replaced: the replace of %s stopped, and no job is seen to run it.", subject, text.List(round.Old))
	default:
		f.Message = fmt.Sprintf("%s asks for %s in place of %d: the replace of %s stopped, and no job is seen to run it.",
			subject, text.Count(set.Desired(), "machine"), round.Replicas, text.List(round.Old))
	}
	r.add(f)
}

// resumeCommand asks for what the recorded replace was asked for.
func resumeCommand(record join.ReplaceRecord, target string) string {
	var arguments []string
	_, inNamespace, _ := strings.Cut(path.Dir(target), "/")
	for _, name := range record.Named {
		arguments = append(arguments, machineTarget(join.ID{Namespace: inNamespace, Name: name}))
	}
	switch {
	case record.Whole != nil:
		arguments = append(arguments, target, "--include-current")
	case record.Named == nil:
		arguments = append(arguments, target)
	}
	if record.Round != nil && record.Round.RemoveFirst {
		arguments = append(arguments, "--remove-first")
	}
	return ours("replace", arguments...)
}

func (r *report) abandonedMark(set *join.Pair, m *join.Machine, target string) {
	if m.Deleting() {
		return
	}
	for _, o := range []*object.Object{m.Authoritative(), m.Mirror()} {
		key, value := o.OwnMark()
		if key == "" {
			continue
		}
		if o != m.Authoritative() && slices.Contains(StaleHookAnnotations(set, m), key) {
			return // metadata-drift has it.
		}
		f := markAbandoned.on(o, "delete mark left behind")
		f.Machine = m.Name
		f.relate(m.Both()...)
		f.at("metadata.annotations["+key+"]", "", value)
		f.dormantUntil(r.replaceRunsUntil(target))
		f.Message = fmt.Sprintf("Machine %s will be the first to go in any scale-down: a %s that did not finish left its delete mark.",
			m.Name, strings.TrimPrefix(value, "machinetui-"))
		unmark := annotating(o, key, nil)
		if key == object.MAPIOldDeleteMachine {
			// A mirror keeps a key that is removed, but follows one that is emptied.
			unmark = annotating(o, key, "")
		}
		f.advise("Replace the machine, or take the mark off to keep it.", ours("replace", machineTarget(m.ID)))
		f.orCure(RemoveAnnotation, unmark)
		if o != m.Authoritative() {
			f.Cure = Cure{} // Admission guards the key on a mirror.
		}
		r.add(f)
		return
	}
}
