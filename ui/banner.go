package ui

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// banner always has its line, so that the tree does not jump when there is something to say.
func (m *model) banner() canvas.Line {
	if m.rewound {
		return m.pastBanner()
	}
	if h, stale := m.snapshot.Stale(); stale {
		return m.staleBanner(h)
	}
	gap := canvas.Space(3)
	var parts []canvas.Line
	if err := m.source.Recorder.Err(); err != nil {
		parts = append(parts, m.renderer(m.width).Flagged(drift.Error, "the recording stopped: "+err.Error()).Bold())
	}
	var jobs canvas.Line
	if _, inSight := m.top().(*activity); !inSight {
		jobs = m.othersJobs()
	}
	// A job that has ended must not push a warning off the line.
	if slices.ContainsFunc(m.snapshot.Jobs(), func(job object.Job) bool { return !m.ownJob(job) }) {
		parts = append(parts, jobs)
		jobs = nil
	}
	for _, run := range m.runs {
		if !run.status.Finished && m.top() != overlay(run) {
			parts = append(parts, run.summary(m.env))
		}
	}
	parts = append(parts, m.operators(), canvas.Of(themes.Drift, report.ClockSkew(m.source.ClockSkew)), m.baseline())
	if m.source.Kind == source.Dump {
		parts = append(parts, canvas.Faint(m.source.AsOf()))
	}
	news := canvas.Join(gap, append(parts, m.gaps(), jobs)...)
	// What hides rows, or what a key would act on, comes first and is never cut for the news.
	view := canvas.Join(gap, m.viewState()...).Cut(m.width/2, m.glyphs.Ellipsis)
	return canvas.Cat(canvas.Space(1), canvas.Join(gap, view, news))
}

func (e env) staleBanner(h object.Health) canvas.Line {
	age := "nothing received"
	if !h.Since.IsZero() {
		age = text.Age(h.Since, e.source.Store.Now()) + " old"
	}
	warning := canvas.Plain(fmt.Sprintf(" stale, %s, writes off: %s", age, h.Reason))
	return canvas.Spread(warning, canvas.Plain("["+e.keys.keyOf("kinds")+"] "), e.width, e.glyphs.Ellipsis).As(themes.Error).Bold().Reverse()
}

func (m *model) viewState() []canvas.Line {
	return []canvas.Line{
		canvas.Of(themes.Accent, when(len(m.marks) > 0, fmt.Sprintf("%s %d marked", m.glyphs.Marked, len(m.marks)))),
		canvas.Of(themes.Accent, when(m.tree.filter.Problems, "problems only")),
		canvas.Cat(canvas.Faint(when(m.tree.query != "", "filter ")), canvas.Of(themes.Accent, m.tree.query)),
	}
}

func (e env) ownJob(job object.Job) bool {
	return slices.ContainsFunc(e.runs, func(own *runDialog) bool { return own.status.ID == job.ID })
}

// othersJobs shows the jobs that other processes are running: who and how far first, since the end may be cut.
func (e env) othersJobs() canvas.Line {
	jobs := e.shownJobs(endAnnounced)
	// Of those that have ended, only the latest is news, and only while none runs, ours included.
	if i := slices.IndexFunc(jobs, func(job object.Job) bool { return job.Outcome != "" }); i >= 0 {
		jobs = jobs[:max(i, 1)]
	}
	jobs = slices.DeleteFunc(jobs, e.ownJob)
	parts := []canvas.Line{canvas.Of(themes.Accent, when(len(jobs) > 1, fmt.Sprintf("%d jobs:", len(jobs)))).Bold()}
	for _, job := range jobs {
		who := canvas.Of(themes.Accent, cmp.Or(job.User, "someone")).Bold().CutMiddle(e.width/4, e.glyphs.Ellipsis)
		parts = append(parts, canvas.Join(canvas.Space(1),
			e.jobMark(job),
			who,
			canvas.Plain(fmt.Sprintf("%d/%d", job.Done, job.Total)),
			jobState(job),
			canvas.Of(themes.Accent, job.Title),
			canvas.Faint(when(job.Reason != "", "for "+strconv.Quote(job.Reason))),
		))
	}
	if len(jobs) == 0 {
		return nil
	}
	return canvas.Cat(canvas.Of(themes.Accent, "["+e.keys.keyOf("activity")+"] ").Bold(), canvas.Join(canvas.Space(2), parts...))
}

// jobState is a word for why a job's count stands still, or nothing.
func jobState(job object.Job) canvas.Line {
	switch {
	case job.Outcome == string(journal.JobUnknown):
		return canvas.Faint("ended")
	case job.Outcome != "":
		return canvas.Of(jobRole(job), job.Outcome).Bold()
	case job.Paused:
		return canvas.Of(themes.Drift, "paused")
	case slices.ContainsFunc(job.Sets, func(set object.JobSet) bool { return !set.Until.IsZero() }):
		return canvas.Plain("soaking")
	default:
		return nil
	}
}

// operators names the ClusterOperators that machines depend on and that are unavailable or degraded.
func (e env) operators() canvas.Line {
	renderer := e.renderer(e.width)
	var parts []canvas.Line
	for _, o := range e.snapshot.Cluster.Operators {
		if o.Condition("Available").False() {
			parts = append(parts, renderer.Flagged(drift.Error, o.Name+" operator unavailable").Bold())
		} else if o.Condition("Degraded").True() {
			parts = append(parts, renderer.Flagged(drift.Warning, o.Name+" operator degraded"))
		}
	}
	return canvas.Join(canvas.Space(2), parts...)
}

func (m *model) baseline() canvas.Line {
	if m.tree.baseline == nil {
		return nil
	}
	age := text.Age(m.tree.baseline.Snapshot().Now(), m.source.Store.Now())
	name := canvas.Of(themes.Accent, filepath.Base(m.options.BaselineName))
	return canvas.Cat(canvas.Faint("baseline "), name, canvas.Faint(", "+age+" old"))
}

// gaps sums up what the screen cannot show. The page of kinds has the details.
func (e env) gaps() canvas.Line {
	var forbidden, polled []string
	var uncollected, optional int
	for _, h := range e.snapshot.Kinds {
		inTree := h.Kind.Role <= object.InfraTemplate || h.Kind.Role == object.Node
		switch {
		case h.State == object.Forbidden && h.Kind.Role.Optional():
			optional++
		case h.State == object.Forbidden:
			forbidden = append(forbidden, h.Kind.String())
		case h.Polled:
			polled = append(polled, h.Kind.String())
		case inTree && h.State >= object.Uncollected && (h.Kind.Role.Side() != object.CAPI || e.snapshot.Totals.Mirrored > 0):
			uncollected++
		}
	}
	problems := len(e.source.Problems)
	restricted := slices.ContainsFunc(e.snapshot.Kinds, func(h object.Health) bool { return h.Restricted })
	gaps := canvas.Join(canvas.Faint("; "),
		canvas.Of(themes.Drift, when(problems > 0, text.Count(problems, "problem")+" reading the input")),
		canvas.Of(themes.Drift, when(forbidden != nil, "forbidden: "+strings.Join(forbidden, ", "))),
		canvas.Of(themes.Drift, when(polled != nil, "polled: "+strings.Join(polled, ", "))),
		canvas.Of(themes.Drift, when(uncollected > 0, text.Count(uncollected, "kind")+" not collected, or only in part")),
		// Optional kinds and other namespaces only add to the picture, so their lack is said quietly.
		canvas.Faint(when(optional > 0, text.Count(optional, "optional kind")+" forbidden")),
		canvas.Faint(when(restricted, "some namespaces not read")),
	)
	if gaps == nil {
		return nil
	}
	return canvas.Cat(canvas.Of(themes.Accent, "["+e.keys.keyOf("kinds")+"] ").Bold(), gaps)
}
