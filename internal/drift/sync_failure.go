package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/platform"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/text"
)

// syncFailure explains Synchronized=False.
func (r *report) syncFailure(p *join.Pair) Finding {
	f := r.explainSyncFailure(p)
	// Fixing the cause releases a pending flip at once. A set that flips before its machines have
	// mirrors counts none of them, and builds as many again.
	if p.Pending() && !f.movesTaints {
		f.Remedy = "First withdraw the pending flip, or it starts as soon as this is fixed. " + f.Remedy
		f.commands = slices.Insert(f.commands, 0, requesting(p, p.Side).Command())
	}
	return f
}

func (r *report) explainSyncFailure(p *join.Pair) Finding {
	side := syncSource(p)
	obstacles := predict.Obstacles(r.Cluster, p, side)
	if len(obstacles) == 0 {
		return r.quotedFailure(p)
	}
	first := obstacles[0]
	if first.Aspect == convert.Host && side == object.CAPI {
		return r.hostFailure(p, first.Issue)
	}
	f := syncFailed.on(first.Object, first.Path[strings.LastIndex(first.Path, ".")+1:]+" cannot convert")
	f.Cause = ConversionRefused
	f.Aspect = first.Aspect
	f.relate(p.Shown(), p.MAPI)
	f.at(first.Path, "a value that converts", first.Object.Text(first.Path))
	f.Since = p.Synchronized().Since
	f.Began = f.Since
	sentences := []string{fmt.Sprintf("Sync fails for %s, so it cannot be flipped: it does not convert to %s.", p.Name, side.Other().Title())}
	for _, obstacle := range obstacles {
		sentences = append(sentences, text.Sentence(obstacle.Clause("the "+obstacle.Object.Noun(), obstacle.Path)))
	}
	f.Message = strings.Join(slices.Compact(sentences), " ")
	f.because(strings.Join(sentences[1:], " "))
	f.Remedy = first.Remedy()
	f.commands = []string{object.Command("edit", first.Object.Ref)}
	switch {
	case first.Object.Role == object.InfraTemplate:
		f.commands = []string{object.Command("get", first.Object.Ref, "-o", "yaml")}
	case first.Aspect == convert.Taints && side == object.MAPI:
		f.movesTaints = true // Such a repair withdraws a pending flip itself.
		f.commands = []string{ours("repair", pairTarget(p), "--move-taints")}
	}
	return f
}

// quotedFailure passes the controller's message on, where the converter finds no cause.
func (r *report) quotedFailure(p *join.Pair) Finding {
	sync := p.Synchronized()
	f := syncFailed.on(p.Shown(), "sync fails")
	f.Cause = ControllerError
	f.relate(p.MAPI)
	f.at("status.conditions[Synchronized]", "True", "False")
	f.Since = sync.Since
	f.Began = sync.Since
	f.Message = fmt.Sprintf("Sync fails for %s, so it cannot be flipped: Synchronized is False (%s). The controller says: %s",
		p.Name, sync.Reason, text.Stopped(cmp.Or(sync.Message, "nothing more")))
	f.because(sync.Message)
	f.Remedy = "Change the field that the message names on the " + p.Side.Title() + " side, or read the sync controller's log."
	f.commands = []string{operatorPods(p.CAPI)}
	switch {
	case strings.Contains(sync.Message, "the object has been modified"):
		f.Cause = WriteConflict
		f.NotBefore = sync.Since.Add(transientConflict)
		f.Remedy = "Such a conflict normally passes at once. Find what keeps writing to the object, and check that the sync controller is running."
	case p.Side == object.CAPI && r.namesHostField(p, sync.Message):
		f.relate(p.Infra)
		f.Summary = "host settings refused"
		f.Aspect = convert.Host
		f.Remedy = "Early 4.22 builds turn the default host affinity without host tenancy into a placement that Machine API refuses. " +
			"Upgrading the cluster clears it."
	}
	return f
}

// namesHostField reports whether a controller's message is about the MAPI copy's dedicated host.
func (r *report) namesHostField(p *join.Pair, message string) bool {
	fields := r.Converter.Descriptor(p.Source(object.MAPI)).Fields
	return slices.ContainsFunc(fields, func(field platform.Field) bool {
		return field.Aspect == convert.Host && field.MAPI != "" && strings.Contains(message, field.MAPI)
	})
}
