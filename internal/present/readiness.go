package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/readiness"
	"github.com/machinetui/machinetui/themes"
)

// ReadinessTotals counts a report's verdicts.
func ReadinessTotals(r readiness.Report) string {
	var parts []string
	for _, v := range []readiness.Verdict{readiness.Ready, readiness.Risky, readiness.Blocked, readiness.Done} {
		if sets, machines := r.Count(v); sets+machines > 0 || v == readiness.Ready {
			parts = append(parts, fmt.Sprintf("%d %s", sets+machines, v))
		}
	}
	return strings.Join(parts, ", ")
}

// Targets names objects as the writing commands take them.
func Targets(refs []object.Ref, short func(string) string) []string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = strings.ToLower(ref.Kind) + "/" + short(ref.Name)
	}
	return names
}

// Readiness is a report, grouped by cause. Short abbreviates names.
func (l Renderer) Readiness(r readiness.Report, short func(string) string) []canvas.Line {
	var lines []canvas.Line
	reason := func(reason readiness.Reason) {
		if reason.Field != "" {
			lines = append(lines, l.Paragraph(canvas.Space(2), themes.Accent, reason.Field)...)
		}
		lines = append(lines, l.Paragraph(canvas.Space(2), themes.Text, reason.Message)...)
		lines = append(lines, l.Paragraph(canvas.Faint("  "+l.Arrow+" "), themes.Faint, reason.Remedy)...)
	}
	if len(r.Cluster) > 0 {
		lines = append(lines, canvas.Of(themes.Accent, l.Info+" The whole cluster").Bold())
		for _, hazard := range r.Cluster {
			hazard.Field = ""
			reason(hazard)
		}
		lines = append(lines, nil)
	}
	for _, cause := range r.Causes() {
		lines = append(lines, l.causeTitle(cause).Bold())
		for _, c := range cause.Cases {
			lines = append(lines, l.columns(Targets(c.Objects, short))...)
			if c.Reason.Code != "" {
				reason(c.Reason)
			}
			lines = append(lines, nil)
		}
	}
	return lines
}

func (l Renderer) causeTitle(cause readiness.Cause) canvas.Line {
	switch cause.Verdict {
	case readiness.Blocked:
		return canvas.Of(themes.Error, l.Error+" "+cause.Title)
	case readiness.Risky:
		return canvas.Of(themes.Drift, l.Warning+" "+cause.Title)
	case readiness.Ready:
		return canvas.Of(themes.OK, l.OK+" "+cause.Title)
	default:
		return canvas.Faint(l.OK + " " + cause.Title)
	}
}

// columns lists names side by side, as many as fit.
func (l Renderer) columns(names []string) []canvas.Line {
	width := 0
	for _, name := range names {
		width = max(width, len(name)+2)
	}
	var lines []canvas.Line
	for row := range slices.Chunk(names, max((min(l.Width, 160)-2)/width, 1)) {
		line := canvas.Space(2)
		for _, name := range row {
			line = append(line, canvas.Cat(canvas.Faint(name), canvas.Space(width-len(name)))...)
		}
		lines = append(lines, line.TrimRight())
	}
	return lines
}
