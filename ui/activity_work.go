package ui

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/history"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

const (
	// A job's end stays in the activity view for endShown, and in the banner for endAnnounced. Only the latest few do.
	endShown     = 24 * time.Hour
	endAnnounced = 10 * time.Minute
	mostEnded    = 3
)

// work is one row: a job's set, or something else that is under way.
type work struct {
	mark, name, figure, now canvas.Line
	// Its bar runs from began to ended, and is shaded on to expected.
	began, ended, expected time.Time
	role                   themes.Role
	// active rows are the last to give way.
	active, ofJob bool
}

// workSection is a job, or all that is no job's.
type workSection struct {
	head []canvas.Line
	rows []work
	// hidden counts the rows that were left out.
	hidden int
}

func (s *workSection) height() int { return len(s.head) + len(s.rows) + min(s.hidden, 1) + 1 }

// shownJobs are those that run, and then the latest that have ended within some time.
func (e env) shownJobs(within time.Duration) []object.Job {
	var running, ended []object.Job
	for _, job := range e.source.History.Jobs(e.snapshot) {
		if job.Outcome == "" {
			running = append(running, job)
		} else if e.snapshot.Now().Sub(job.Ended) < within {
			ended = append(ended, job)
		}
	}
	slices.SortStableFunc(ended, func(a, b object.Job) int { return b.Ended.Compare(a.Ended) })
	return append(running, ended[:min(len(ended), mostEnded)]...)
}

// drawWork draws the upper part of the activity view, in at most height lines.
func (e env) drawWork(height int) []canvas.Line {
	var sections []*workSection
	jobs := e.shownJobs(endShown)
	for i, job := range jobs {
		sections = append(sections, e.jobSection(job, i == 0 || job.Outcome == ""))
	}
	if other := e.underWaySection(len(jobs) > 0); other != nil {
		// It follows the jobs that show their sets.
		after := sort.Search(len(jobs), func(i int) bool { return i > 0 && jobs[i].Outcome != "" })
		sections = slices.Insert(sections, after, other)
	}
	title := titled("Activity")(e)
	if len(sections) == 0 {
		return []canvas.Line{e.rule(title, nil, e.width), canvas.Faint("   No job is running, and nothing is under way."), nil}
	}
	sections, dropped := fitSections(sections, height-1)
	layout := e.workLayout(sections)
	lines := []canvas.Line{e.rule(title, canvas.Faint(when(dropped > 0, " "+text.More(dropped, "", "")+" ")), e.width)}
	for _, s := range sections {
		lines = append(lines, s.head...)
		// Each part has the axis above its bars, at the end of its last heading.
		if last := &lines[len(lines)-1]; len(s.rows) > 0 {
			*last = canvas.Cat(last.Fit(layout.axisLeft-2, e.glyphs.Ellipsis), canvas.Space(2), layout.labels())
		}
		for _, row := range s.rows {
			lines = append(lines, layout.line(row))
		}
		if s.hidden > 0 {
			lines = append(lines, canvas.Faint("   "+text.More(s.hidden, "", "")))
		}
		lines = append(lines, nil)
	}
	return lines[:min(len(lines), height)]
}

// fitSections takes rows from the longest section, idle ones first, and at last whole sections from the end.
func fitSections(sections []*workSection, height int) (kept []*workSection, dropped int) {
	for {
		total := 0
		for _, s := range sections {
			total += s.height()
		}
		longest := slices.MaxFunc(sections, func(a, b *workSection) int { return cmp.Compare(len(a.rows), len(b.rows)) })
		switch {
		case total-1 <= height: // The last blank line may go.
			return sections, dropped
		case len(longest.rows) > 1:
			longest.shrink(height)
		case len(sections) > 1:
			sections = sections[:len(sections)-1]
			dropped++
		default:
			return sections, dropped
		}
	}
}

// shrink takes away one row, or all that could never fit.
func (s *workSection) shrink(height int) {
	for first := true; first || len(s.rows) > height; first = false {
		i := len(s.rows) - 1
		active := slices.IndexFunc(s.rows, func(w work) bool { return w.active })
		if active > 0 && (s.rows[i].active || active > i-active) {
			i = 0
		}
		s.rows = slices.Delete(s.rows, i, i+1)
		s.hidden++
	}
}

func (e env) jobMark(job object.Job) canvas.Line {
	switch journal.Outcome(job.Outcome) {
	case "":
		return canvas.Of(themes.Accent, e.glyphs.Running)
	case journal.JobDone:
		return canvas.Of(themes.OK, e.glyphs.OK)
	case journal.JobFailed, journal.JobAbandoned:
		return canvas.Of(themes.Error, e.glyphs.Error)
	default:
		return canvas.Of(themes.Drift, e.glyphs.Warning)
	}
}

func jobRole(job object.Job) themes.Role {
	roles := map[journal.Outcome]themes.Role{
		"": themes.Accent, journal.JobDone: themes.OK, journal.JobFailed: themes.Error, journal.JobAbandoned: themes.Error,
	}
	return cmp.Or(roles[journal.Outcome(job.Outcome)], themes.Drift)
}

// pace is how long a job has run and has left, or how long ago it ended.
func (e env) pace(job object.Job) canvas.Line {
	now := e.snapshot.Now()
	if job.Outcome != "" {
		return canvas.Faint(text.Age(job.Ended, now) + " ago")
	}
	elapsed := canvas.Plain(duration.HumanDuration(max(now.Sub(job.Started), 0)))
	if job.Paused {
		return canvas.Cat(elapsed, canvas.Of(themes.Drift, ", paused"))
	}
	if left, known := job.Remaining(now); known && job.Done < job.Total {
		return canvas.Cat(elapsed, canvas.Faint(", about "+duration.ShortHumanDuration(max(left, time.Second))+" left"))
	}
	return elapsed
}

func (e env) jobSection(job object.Job, withSets bool) *workSection {
	r := e.renderer(e.width - 1)
	progress := canvas.Cat(r.Bar(job.Done, job.Total, min(e.width/8, 24), jobRole(job)), canvas.Space(2), e.pace(job))
	title := canvas.Cat(canvas.Space(1), e.jobMark(job), canvas.Space(1), canvas.Plain(job.Title).Bold())
	who := r.Dotted(canvas.Of(themes.Accent, cmp.Or(job.User, "someone")), canvas.Plain(job.Reason), canvas.Faint(job.ID))
	s := &workSection{head: []canvas.Line{canvas.Spread(title, progress, r.Width, r.Ellipsis)}}
	if job.Outcome != "" {
		const mostLines = 2
		ending := canvas.Of(jobRole(job), text.Sentence(history.Ending(&job))).Cut(mostLines*(r.Width-12), r.Ellipsis)
		s.head = append(s.head, canvas.Wrap(canvas.Space(listGutter), ending, r.Width)...)
	}
	s.head = append(s.head, canvas.Cat(canvas.Space(listGutter), who))
	if withSets {
		s.hidden = job.MoreSets
		next := slices.IndexFunc(job.Sets, func(set object.JobSet) bool { return set.State == object.SetQueued })
		for i, set := range job.Sets {
			s.rows = append(s.rows, e.setWork(job, set, i == next))
		}
	}
	return s
}

func (e env) setWork(job object.Job, set object.JobSet, next bool) work {
	now := e.snapshot.Now()
	short := e.formatter(0).Short
	w := work{name: canvas.Plain(short(set.Name)), figure: canvas.Plain(fmt.Sprintf("%d/%d", set.Done, set.Total)), ofJob: true}
	w.began = set.Started
	w.ended = set.Ended
	// Within its set, the end of a machine's name is enough.
	machine := strings.TrimPrefix(set.Object, set.Name+"-")
	about := canvas.Faint(when(machine != "", short(machine)+": "))
	detail := strings.ReplaceAll(set.Now, e.snapshot.ClusterName()+"-", "")
	switch {
	case set.State == object.SetDone:
		w.mark = canvas.Of(themes.OK, e.glyphs.OK)
		w.now = canvas.Faint("done in " + history.Span(set.Ended.Sub(set.Started)))
		w.role = themes.OK
	case set.State == object.SetSkipped:
		w.mark = canvas.Of(themes.Drift, e.glyphs.Warning)
		w.figure = canvas.Faint(e.glyphs.Absent)
		w.now = canvas.Of(themes.Drift, "skipped: "+detail)
	case set.State == object.SetFailed:
		w.mark = canvas.Of(themes.Error, e.glyphs.Error)
		w.now = canvas.Cat(about, canvas.Of(themes.Error, detail))
		w.role = themes.Error
		w.active = true
	case job.Outcome != "":
		w.mark = canvas.Faint(e.glyphs.Absent)
		w.now = canvas.Faint(cmp.Or(when(set.Started.IsZero(), "not begun"), "left unfinished"))
		w.ended = job.Ended
		w.role = themes.Drift
	case set.Started.IsZero():
		w.mark = canvas.Faint(e.glyphs.Waiting)
		w.figure = w.figure.As(themes.Faint)
		w.now = canvas.Faint(cmp.Or(when(next, "next"), "queued"))
	default:
		w.mark = canvas.Of(themes.Accent, e.glyphs.Running)
		w.now = canvas.Cat(about, canvas.Plain(cmp.Or(detail, when(job.Paused, "paused"), "working")))
		w.ended = now
		w.expected = set.Until
		w.role = themes.Accent
		w.active = true
		if !set.Until.IsZero() {
			left := duration.HumanDuration(max(set.Until.Sub(now), 0))
			w.now = canvas.Cat(canvas.Plain("soaking, "+left+" left"), canvas.Faint(when(machine != "", " after "+short(machine))))
		}
	}
	return w
}

// underWaySection has whatever is under way, whoever began it. It is nil if nothing is.
func (e env) underWaySection(besideJobs bool) *workSection {
	now := e.snapshot.Now()
	entries := e.source.History.UnderWay(history.Query{At: e.source.Moment()})
	if len(entries) == 0 {
		return nil
	}
	r := e.renderer(e.width)
	heading := canvas.Plain(cmp.Or(when(besideJobs, "Also under way"), "Under way")).Bold()
	s := &workSection{head: []canvas.Line{canvas.Cat(canvas.Space(listGutter), heading, canvas.Faint("  "+strconv.Itoa(len(entries))))}}
	// What is recent moves, and so is what an operator watches.
	entries = newestFirst(entries)
	s.hidden = max(len(entries)-e.height, 0)
	for _, entry := range entries[:len(entries)-s.hidden] {
		step, trouble := r.Step(e.snapshot, entry)
		w := work{
			mark: canvas.Of(themes.Accent, e.glyphs.Running), name: e.subjectName(entry), figure: canvas.Faint(text.Age(entry.Began, now)),
			now: r.Dotted(step, r.Who(entry.Actor)), began: entry.Began, ended: now, role: themes.Accent,
		}
		if trouble > drift.RankInfo {
			w.mark = r.Ranked(trouble, "")
			w.role = report.RoleOf(trouble)
		}
		s.rows = append(s.rows, w)
	}
	return s
}

// workLayout gives every row the same columns, and the same axis of time.
type workLayout struct {
	env
	nameWidth, figureWidth int
	axisLeft, axisWidth    int
	start                  time.Time
	// cell is the time that one column stands for, and tick the time between two labels.
	cell, tick time.Duration
}

// ticks are the round times that may lie between two labels.
var ticks = []time.Duration{
	10 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 3 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute,
	30 * time.Minute, time.Hour, 2 * time.Hour, 6 * time.Hour, 12 * time.Hour,
}

func (e env) workLayout(sections []*workSection) workLayout {
	const (
		labelRoom = 10
		// What has been stuck for longer runs off the axis, lest it squeeze all else into one column.
		lookBack = 20 * time.Minute
	)
	l := workLayout{env: e, axisWidth: max(e.width*3/10/labelRoom, 2) * labelRoom}
	l.axisLeft = e.width - 1 - l.axisWidth
	var last time.Time
	var bars []work
	for _, s := range sections {
		for _, w := range s.rows {
			l.nameWidth = min(max(l.nameWidth, w.name.Width()), e.width/4+2)
			l.figureWidth = max(l.figureWidth, w.figure.Width())
			if w.began.IsZero() {
				continue
			}
			last = slices.MaxFunc([]time.Time{last, w.ended, w.expected}, time.Time.Compare)
			bars = append(bars, w)
		}
	}
	last = cmp.Or(last, e.snapshot.Now())
	var first time.Time
	for _, w := range bars {
		recent := w.ofJob && last.Sub(w.ended) < time.Hour || last.Sub(w.began) < lookBack
		if recent && (first.IsZero() || w.began.Before(first)) {
			first = w.began
		}
	}
	first = cmp.Or(first, last.Add(-lookBack))
	labels := l.axisWidth / labelRoom
	for _, l.tick = range ticks {
		l.start = first.Truncate(l.tick)
		if last.Before(l.start.Add(time.Duration(labels) * l.tick)) {
			break
		}
		l.start = last.Truncate(l.tick).Add(-time.Duration(labels-1) * l.tick)
	}
	l.cell = l.tick / labelRoom
	return l
}

func (l workLayout) labels() canvas.Line {
	format := "15:04"
	if l.tick < time.Minute {
		format = time.TimeOnly
	}
	var line canvas.Line
	for at := l.start; line.Width() < l.axisWidth; at = at.Add(l.tick) {
		label := canvas.Cat(canvas.Of(themes.Border, l.glyphs.Trunk), canvas.Faint(at.In(l.snapshot.Now().Location()).Format(format)))
		line = canvas.Cat(line, label.Fit(int(l.tick/l.cell), ""))
	}
	return line
}

func (l workLayout) line(w work) canvas.Line {
	ellipsis := l.glyphs.Ellipsis
	figure := canvas.Cat(canvas.Space(l.figureWidth-w.figure.Width()), w.figure)
	name := w.name.CutMiddle(l.nameWidth, ellipsis).Fit(l.nameWidth, "")
	words := canvas.Cat(canvas.Space(1), w.mark.Slice(0, 1), canvas.Space(1), name, canvas.Space(2), figure, canvas.Space(2), w.now)
	if w.began.IsZero() {
		return words
	}
	return canvas.Cat(words.Fit(l.axisLeft-2, ellipsis), canvas.Space(2), l.bar(w))
}

func (l workLayout) bar(w work) canvas.Line {
	column := func(t time.Time) int { return int(min(max(t.Sub(l.start)/l.cell, 0), time.Duration(l.axisWidth-1))) }
	if w.ended.Before(l.start) {
		return nil
	}
	from := column(w.began)
	to := max(column(w.ended), from) + 1
	bar := canvas.Of(w.role, strings.Repeat(l.glyphs.Block, to-from))
	if w.began.Before(l.start) {
		bar = canvas.Cat(canvas.Of(w.role, l.glyphs.Ellipsis), bar.Slice(1, to))
	}
	shade := canvas.Of(w.role, strings.Repeat(l.glyphs.Shade, max(column(w.expected)+1-to, 0)))
	return canvas.Cat(canvas.Space(from), bar, shade)
}
