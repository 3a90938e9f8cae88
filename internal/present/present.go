// Package present words and styles findings, plans, runs and reports, once for both the dashboard
// and the command line.
package present

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// Renderer is how to draw: with which glyphs, and how wide.
type Renderer struct {
	*themes.Glyphs
	Width int
	// WholeCommands keeps each command on one line however long, so that it can be pasted.
	WholeCommands bool
	// WithConnectionFlags completes each command for the cluster at hand. It may be nil.
	WithConnectionFlags func(command string) string
}

// WithFlags returns the commands as they are to be printed or copied.
func (l Renderer) WithFlags(commands ...string) []string {
	aimed := slices.Clone(commands)
	for i := 0; l.WithConnectionFlags != nil && i < len(aimed); i++ {
		aimed[i] = l.WithConnectionFlags(aimed[i])
	}
	return aimed
}

// Remedy is a finding's remedy followed by its commands, one to a line.
func (l Renderer) Remedy(f *drift.Finding) string {
	return strings.Join(append([]string{f.Remedy}, l.WithFlags(f.Commands...)...), "\n")
}

// Side is an API's short name, in its colour.
func Side(side object.Side) canvas.Line {
	if side == object.CAPI {
		return canvas.Of(themes.CAPI, side.Short())
	}
	return canvas.Of(themes.MAPI, side.Short())
}

// Flagged is text in a severity's colour, behind its glyph.
func (l Renderer) Flagged(severity drift.Severity, s string) canvas.Line {
	role := [...]themes.Role{themes.Faint, themes.Drift, themes.Error}[severity]
	return canvas.Of(role, [...]string{l.Info, l.Warning, l.Error}[severity]+" "+s)
}

// Counts is the number of errors and warnings, or nothing.
func (l Renderer) Counts(bySeverity [drift.Error + 1]int) canvas.Line {
	var parts []canvas.Line
	for _, severity := range []drift.Severity{drift.Error, drift.Warning} {
		if n := bySeverity[severity]; n > 0 {
			parts = append(parts, l.Flagged(severity, text.Count(n, severity.String())))
		}
	}
	return canvas.Join(canvas.Space(2), parts...)
}

// Verdict sums up the fleet's findings.
func (l Renderer) Verdict(s *fleet.Snapshot) canvas.Line {
	verdict := l.Counts(s.Totals.BySeverity)
	switch _, stale := s.Stale(); {
	case len(verdict) > 0 || stale:
	case s.Groups.Len() == 0:
		verdict = canvas.Faint("nothing to judge")
	case s.Totals.Unsettled > 0:
		verdict = canvas.Faint("settling")
	default:
		verdict = canvas.Of(themes.OK, l.OK+" no problems")
	}
	if s.Totals.Ignored > 0 {
		verdict = canvas.Join(canvas.Space(2), verdict, canvas.Faint(fmt.Sprintf("%d ignored by config", s.Totals.Ignored)))
	}
	return verdict
}

// Totals is the number of sets and machines. A kind that cannot be seen is not counted as none.
func (l Renderer) Totals(s *fleet.Snapshot) string {
	count := func(n int, noun string, roles ...object.Role) string {
		for _, role := range roles {
			if n == 0 && s.State(role) != object.Absent && !s.Cluster.Listed(role, "") && !s.Cluster.Listed(roles[0], "") {
				return noun + "s unknown"
			}
		}
		return text.Count(n, noun)
	}
	return count(s.Totals.Sets, "set", object.MAPISet, object.CAPISet) + " " + l.Dot + " " + count(s.Totals.Machines, "machine", object.MAPIMachine, object.CAPIMachine)
}

// Progress shows how far the migration has come, or says why there is none.
func (l Renderer) Progress(s *fleet.Snapshot, barWidth int) canvas.Line {
	t := s.Totals
	switch onCAPI := t.SetsOnCAPI + t.MachinesOnCAPI; {
	case t.Sets+t.Machines == 0 && s.Groups.Len() > 0 && s.State(object.MAPISet) == object.Absent && s.State(object.CAPISet) == object.Absent:
		return canvas.Faint("No Machine API or Cluster API here, only Nodes")
	case t.Sets+t.Machines == 0:
		return nil
	case t.Mirrored == 0 && onCAPI == t.Sets+t.Machines && (s.State(object.MAPISet) == object.Absent || s.Cluster.Listed(object.MAPISet, "")):
		return canvas.Faint("Cluster API only: no Machine API here, so nothing to flip")
	case t.Mirrored == 0 && onCAPI == 0 && s.Cluster.Listed(object.MAPIMachine, ""):
		if gate := s.Cluster.FeatureGate; gate == nil || gate.Cluster.MigrationGate {
			return canvas.Faint("Machine API only: nothing has migration state")
		}
		return canvas.Faint("Machine API only: the migration gate is off")
	}
	bar := func(noun string, onCAPI, all int) canvas.Line {
		if all == 0 {
			return nil
		}
		return canvas.Cat(canvas.Faint("  "+noun+" "), l.Bar(onCAPI, all, barWidth, themes.CAPI))
	}
	return canvas.Cat(canvas.Faint("On Cluster API"), bar("sets", t.SetsOnCAPI, t.Sets), bar("machines", t.MachinesOnCAPI, t.Machines))
}

// Bar is a progress bar with its figures. It is full or empty only when the figures are.
func (l Renderer) Bar(done, total, width int, role themes.Role) canvas.Line {
	figures := canvas.Plain(fmt.Sprintf("%d/%d", done, total))
	if width == 0 {
		return figures
	}
	full := done * width / max(total, 1)
	if done > 0 {
		full = max(full, 1)
	}
	return canvas.Cat(canvas.Of(role, strings.Repeat(l.Full, full)), canvas.Of(themes.Border, strings.Repeat(l.Empty, width-full)), canvas.Space(1), figures)
}

// Paragraph wraps text behind a lead.
func (l Renderer) Paragraph(lead canvas.Line, role themes.Role, s string) []canvas.Line {
	const longest = 16 << 10 // A megabyte of annotation is no longer prose, and wrapping it would take seconds.
	if len(s) > longest {
		s = strings.ToValidUTF8(s[:longest], "") + l.Ellipsis
	}
	return canvas.Wrap(lead, canvas.Of(role, s), l.Width)
}

// Code is a command or a patch.
func (l Renderer) Code(lead canvas.Line, role themes.Role, s string) []canvas.Line {
	if l.WholeCommands {
		return []canvas.Line{canvas.Cat(lead, canvas.Of(role, s))}
	}
	return l.Paragraph(lead, role, s)
}

// Finding is one finding in full. Short abbreviates names.
func (l Renderer) Finding(f *drift.Finding, short func(string) string) []canvas.Line {
	title := canvas.Join(canvas.Space(2), l.Flagged(f.Severity, f.Severity.String()).Bold(), canvas.Plain(f.Object.Noun()+" "+short(f.Object.Name)).Bold(), canvas.Faint(f.Rule))
	lines := canvas.Wrap(nil, title, l.Width)
	lines = append(lines, l.Paragraph(canvas.Space(2), themes.Text, f.Message)...)
	lines = append(lines, l.Paragraph(canvas.Faint("  "+l.Arrow+" "), themes.Faint, f.Remedy)...)
	for _, command := range l.WithFlags(f.Commands...) {
		lines = append(lines, l.Code(canvas.Space(4), themes.Accent, command)...)
	}
	var related []string
	for _, ref := range f.Related {
		if ref.Name == f.Object.Name {
			related = append(related, "its "+ref.Noun())
		} else {
			related = append(related, ref.Noun()+" "+short(ref.Name))
		}
	}
	if len(related) > 0 {
		lines = append(lines, l.Paragraph(canvas.Space(2), themes.Faint, "Also on "+text.List(related)+".")...)
	}
	return lines
}

// Unseen names the kinds that could not be seen, by reason, or is empty.
func Unseen(s *fleet.Snapshot) string {
	var clauses []string
	for _, state := range []object.State{object.Forbidden, object.Stale, object.Loading, object.Uncollected, object.Partial} {
		var kinds []string
		for _, h := range s.Unseen() {
			if h.State == state {
				kinds = append(kinds, h.Kind.String())
			}
		}
		if len(kinds) > 0 {
			clauses = append(clauses, state.String()+": "+strings.Join(kinds, ", "))
		}
	}
	return strings.Join(clauses, "; ")
}

// Elapsed is a short duration, to a tenth of a second while that matters.
func Elapsed(from, to time.Time) string {
	d := to.Sub(from)
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// Empty explains a tree that has no rows.
func Empty(s *fleet.Snapshot, filtered bool) string {
	switch mapi, capi := s.State(object.MAPISet), s.State(object.CAPISet); {
	case !s.Loaded:
		return "Loading."
	case filtered && s.Groups.Len() > 0:
		return "Nothing matches."
	case mapi == object.Absent && capi == object.Absent:
		return "No Machine API or Cluster API here: this server serves neither, and no Node can be seen. Is this the right context?"
	case mapi == object.Live || capi == object.Live:
		return "No sets, machines or Nodes. If they are in other namespaces, pass --mapi-namespace or --capi-namespace."
	default:
		return "Nothing can be seen (" + Unseen(s) + ")."
	}
}
