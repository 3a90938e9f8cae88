package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/manifest"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/progress"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// apply shows the request's plan, asks, and runs it. It reports whether the cluster has changed under the
// plan, so that there is a new one to ask about.
func (w *writeCommand) apply(src *source.Source) (again bool, err error) {
	p, err := w.prepare(src)
	if err != nil {
		return false, err
	}
	if err := w.printPlan(src, p); err != nil {
		return false, err
	}
	switch {
	case p.Refused() && isTerminal(w.stdout) && w.output.value != "yaml":
		return false, w.refuse("see above.")
	case p.Refused():
		return false, w.refuse(text.Line(text.Stopped(p.In(plan.Refusal)[0].String())))
	case p.Empty() || w.dryRun:
		return false, nil
	case p.Unwritable != "":
		return false, w.refuse(text.Stopped(p.Unwritable))
	}
	if why := w.confirm(src.Ctx, p.Plan); why != "" {
		return false, w.refuse(why)
	}
	options := actions.RunOptions{AcceptRisk: true, NoWait: !w.wait, Timeout: w.timeout, StopBy: w.stopBy, Reason: w.reason}
	status := w.follow(src, src.Writer.NewRun(p, options))
	w.request = p.Again()
	return w.conclude(len(p.In(plan.Skipped)), status)
}

// prepare makes the plan, and says meanwhile which stage it is at.
func (w *writeCommand) prepare(src *source.Source) (*actions.Prepared, error) {
	began := time.Now()
	var doing atomic.Pointer[string]
	doing.Store(new("planning"))
	defer w.busyWith(func() string { return timed(*doing.Load(), began) })()
	return src.Writer.Prepare(src.Ctx, w.request, func(stage actions.Stage) {
		if stage.Slow {
			w.say("%s.", text.Line(stage.Doing))
			return
		}
		doing.Store(new(strings.ToLower(stage.Doing[:1]) + stage.Doing[1:]))
	})
}

func (w *writeCommand) refuse(why string) error {
	w.say("refused: %s Nothing was written.", why)
	return errFound
}

// planJSON is the document of --dry-run -o json, which --plan reads.
type planJSON struct {
	Version int               `json:"version"`
	Source  report.SourceJSON `json:"source"`
	actions.SavedPlan
}

func (w *writeCommand) printPlan(src *source.Source, p *actions.Prepared) error {
	subject := w.subject(src, p.Snapshot)
	view := report.Plan{Renderer: subject.Renderer, Plan: p.Save(), Unfold: "--verbose"}
	view.Verbose = w.verbose
	view.ForMarkdown = w.output.value == "markdown"
	dryRun := view.DryRun(p.Unwritable)
	switch w.output.value {
	case "json":
		view.Plan.Commands = report.OrEmpty(view.WithFlags(view.Plan.Commands...))
		return w.printJSON(planJSON{Version: report.JSONVersion, Source: subject.About(), SavedPlan: view.Plan})
	case "yaml":
		return w.printManifests(p)
	case "markdown":
		header := subject.Header(p.Title,
			report.Fact{Name: "Reason", Value: w.reason},
			report.Fact{Name: "Server", Value: dryRun},
			report.Fact{Name: "Digest", Value: view.Plan.Digest},
		)
		return w.printDocument(view.Renderer, report.Document{header, view.Body()})
	}
	aside := func(s string) report.Block { return report.Paragraph{Body: canvas.Faint(s)} }
	page := report.Document{view.Headline(), aside("on " + src.Describe(p.Snapshot))}
	if w.approved != nil {
		page = append(page, aside("from a plan made for "+w.approved.Cluster+" at "+cmp.Or(w.approved.Time, "an unknown time")))
	}
	if !w.stopBy.IsZero() {
		page = append(page, aside("starting no set that will not finish by "+text.Stamp(w.stopBy)))
	}
	page = append(page, report.Gap{}, view.Body())
	switch {
	case p.Refused() && w.approved != nil:
		page = append(page, report.Paragraph{Body: canvas.Plain("To go on, make a new plan with --dry-run -o json, and have that approved.")})
	case w.dryRun && !p.Refused() && !p.Empty():
		page = append(page, aside(dryRun+" Nothing was written."))
	}
	return w.printDocument(view.Renderer, page)
}

// printManifests prints what the plan creates, and its risks apart from that.
func (w *writeCommand) printManifests(p *actions.Prepared) error {
	manifests, err := p.Manifests()
	if err != nil {
		return err
	}
	for _, risk := range p.In(plan.Risk) {
		w.say("risk: %s", text.Line(risk.String()))
	}
	_, err = fmt.Fprint(w.stdout, manifests)
	return err
}

// conclude says how a run ended. The exit code is the run's, whether or not that could be printed.
func (w *writeCommand) conclude(blocked int, status progress.Status) (again bool, err error) {
	renderer := w.renderer()
	lines := renderer.Outcome(status)
	failed := status.Err != nil
	if blocked > 0 {
		skipped := fmt.Sprintf("%s Skipped %s, for the reasons above.", renderer.Warning, text.Count(blocked, "blocked object"))
		lines = append(lines, canvas.Of(themes.Drift, skipped))
	}
	if !failed && !w.wait && !status.Job {
		lines = append(lines, canvas.Faint("The writes were accepted, and not followed."))
	}
	unfinished := status.Overtaken() || status.Job && failed || errors.Is(status.Err, manifest.ErrChanged)
	switch {
	case errors.As(status.Err, new(plan.StuckError)):
	case errors.Is(status.Err, actions.ErrAwaitsGit):
		lines = append(lines, canvas.Faint("The edits stay in the checkout. Run the same command again to go on, before or after Git has applied them."))
	case unfinished && w.approved != nil:
		lines = append(lines, canvas.Faint("Run the same file again to go on. It is refused if the cluster no longer fits the approval."))
	case status.Overtaken() && !w.yes:
		return true, w.print(append(lines, nil, canvas.Plain("The plan is now:"), nil)...)
	case unfinished:
		lines = append(lines, canvas.Faint("Run it again to go on from the cluster as it is now."))
	}
	if err := w.print(lines...); err != nil {
		// Ctrl+C also ends the reader of a pipe, just when the outcome matters most.
		w.say("warning: the outcome could not be printed (%s), so here it is:", err)
		for _, line := range lines {
			w.say("%s", line)
		}
	}
	return false, found(nil, failed || blocked+len(status.Skipped) > 0)
}
