// Package report words and styles findings, plans, runs and reports, once for the dashboard, the
// terminal, Markdown, JSON, JUnit and Prometheus. It reads no flag and holds no client.
package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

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
	// Incomplete marks input that was cut or partly unreadable, whose verdict is never clean.
	Incomplete bool
	// ShowNamespaces names objects as NAMESPACE/NAME. See SpansNamespaces.
	ShowNamespaces bool
	// Verbose lists everything, however long that is.
	Verbose bool
	// ForMarkdown fits a report to its limit in lines of Markdown, and not of the terminal.
	ForMarkdown bool
	// Narrowed marks a report on part of the fleet, whose commands must not say --all.
	Narrowed bool
	// Version is the build that signs a Markdown page.
	Version string
	// Now is what ages are measured from. While it is zero, none is given.
	Now time.Time
}

// SpansNamespaces reports whether a name alone may stand for several objects. The two namespaces that mirror each other count as one.
func SpansNamespaces(s *fleet.Snapshot) bool {
	namespaces := sets.New[string]()
	for g := range s.Groups.All() {
		if g.ID.InCluster() {
			namespaces.Insert(g.ID.Namespace)
		}
	}
	return namespaces.Len() > 1
}

// Name is an object's name, behind its namespace where that is needed to tell it from others.
func (r Renderer) Name(ref object.Ref) string {
	if r.ShowNamespaces && ref.Namespace != "" {
		return ref.Namespace + "/" + ref.Name
	}
	return ref.Name
}

// Object is an object's kind and Name.
func (r Renderer) Object(ref object.Ref) string { return ref.Noun() + " " + r.Name(ref) }

// WithFlags returns the commands as they are to be printed or copied.
func (r Renderer) WithFlags(commands ...string) []string {
	completed := slices.Clone(commands)
	if r.WithConnectionFlags != nil {
		for i, command := range commands {
			completed[i] = r.WithConnectionFlags(command)
		}
	}
	return completed
}

// Remedy is a finding's remedy followed by its commands, one to a line.
func (r Renderer) Remedy(f *drift.Finding) string {
	lines := append([]string{f.Remedy}, r.WithFlags(f.Commands()...)...)
	for i, line := range lines {
		// A newline in a quoted value would pass for the start of a command.
		lines[i] = text.Line(line)
	}
	return strings.Join(lines, "\n")
}

// Dotted joins the parts that are not empty.
func (r Renderer) Dotted(parts ...canvas.Line) canvas.Line {
	return canvas.Join(canvas.Faint(" "+r.Dot+" "), parts...)
}

// Side is an API's short name, in its colour.
func Side(side object.Side) canvas.Line {
	if side == object.CAPI {
		return canvas.Of(themes.CAPI, side.Short())
	}
	return canvas.Of(themes.MAPI, side.Short())
}

// Flagged is text in a severity's colour, behind its glyph.
func (r Renderer) Flagged(severity drift.Severity, s string) canvas.Line {
	return r.Ranked(severity.Rank(), s)
}

// Ranked is text in a rank's colour, behind its glyph.
func (r Renderer) Ranked(rank drift.Rank, s string) canvas.Line {
	glyphs := [...]string{drift.RankInfo: r.Info, drift.RankMigration: r.Migration, drift.RankWarning: r.Warning, drift.RankError: r.Error}
	return canvas.Of(RoleOf(rank), glyphs[rank]+" "+s)
}

// RoleOf is a rank's colour.
func RoleOf(rank drift.Rank) themes.Role {
	return [...]themes.Role{
		drift.RankInfo: themes.Faint, drift.RankMigration: themes.Accent, drift.RankWarning: themes.Drift, drift.RankError: themes.Error,
	}[rank]
}

// Counts is the number of errors and warnings that affect service, and then of those that do not. It may be empty.
func (r Renderer) Counts(counts drift.ByRank) canvas.Line {
	var parts []canvas.Line
	if n := counts[drift.RankError]; n > 0 {
		parts = append(parts, r.Ranked(drift.RankError, text.Count(n, "error")))
	}
	if n := counts[drift.RankWarning]; n > 0 {
		parts = append(parts, r.Ranked(drift.RankWarning, text.Count(n, "warning")))
	}
	if n := counts[drift.RankMigration]; n > 0 {
		parts = append(parts, r.Ranked(drift.RankMigration, fmt.Sprintf("%d migration-only", n)))
	}
	return canvas.Join(canvas.Space(2), parts...)
}

// Totals is the number of sets and machines. A kind that cannot be seen is not counted as none.
func (r Renderer) Totals(s *fleet.Snapshot) string {
	count := func(n int, noun string, mapi, capi object.Role) string {
		served := s.State(mapi) != object.Absent || s.State(capi) != object.Absent
		listed := s.Cluster.Listed(mapi, "") || s.State(mapi) == object.Absent && s.Cluster.Listed(capi, "")
		if n == 0 && served && !listed {
			return noun + "s unknown"
		}
		return text.Count(n, noun)
	}
	sets := count(s.Totals.Sets, "set", object.MAPISet, object.CAPISet)
	machines := count(s.Totals.Machines, "machine", object.MAPIMachine, object.CAPIMachine)
	return sets + " " + r.Dot + " " + machines
}

// Progress shows how far the migration has come, in a width, or with 0 in figures alone. It is empty without a migration.
func (r Renderer) Progress(s *fleet.Snapshot, width int) canvas.Line {
	const narrowestBar, widestBar = 4, 16
	t := s.Totals
	if !HasMigration(s) {
		return nil
	}
	line := func(barWidth int, withSets bool) canvas.Line {
		parts := []canvas.Line{canvas.Faint("On Cluster API")}
		if withSets && t.Sets > 0 {
			parts = append(parts, canvas.Cat(canvas.Faint("sets "), r.Bar(t.SetsOnCAPI, t.Sets, barWidth, themes.CAPI)))
		}
		if t.Machines > 0 {
			parts = append(parts, canvas.Cat(canvas.Faint("machines "), r.Bar(t.MachinesOnCAPI, t.Machines, barWidth, themes.CAPI)))
		}
		return canvas.Join(canvas.Space(2), parts...)
	}
	spare := width - line(0, true).Width()
	if barWidth := min(spare/2-1, widestBar); barWidth >= narrowestBar {
		return line(barWidth, true)
	}
	return line(0, spare >= 0 || width == 0)
}

// HasMigration reports whether anything has migration state, or both APIs are in use.
func HasMigration(s *fleet.Snapshot) bool {
	t := s.Totals
	onCAPI := t.SetsOnCAPI + t.MachinesOnCAPI
	return t.Mirrored > 0 || onCAPI > 0 && onCAPI < t.Sets+t.Machines
}

// Bar is a progress bar with its figures. It is full or empty only when the figures are.
// bubbles' progress rounds, so that 99 of 100 would look finished.
func (r Renderer) Bar(done, total, width int, role themes.Role) canvas.Line {
	figures := canvas.Plain(fmt.Sprintf("%d/%d", done, total))
	if width == 0 {
		return figures
	}
	full := done * width / max(total, 1)
	if done > 0 {
		full = max(full, 1)
	}
	filled := canvas.Of(role, strings.Repeat(r.Full, full))
	rest := canvas.Of(themes.Border, strings.Repeat(r.Empty, width-full))
	return canvas.Cat(filled, rest, canvas.Space(1), figures)
}

// longestParagraph is where text is cut. A megabyte of annotation is no longer prose, and wrapping it would take seconds.
const longestParagraph = 16 << 10

// Paragraph wraps text behind a lead.
func (r Renderer) Paragraph(lead canvas.Line, role themes.Role, s string) []canvas.Line {
	return canvas.Wrap(lead, canvas.Of(role, r.shortened(s, longestParagraph)), r.Width)
}

// Code is a command or a patch.
func (r Renderer) Code(lead canvas.Line, role themes.Role, s string) []canvas.Line {
	if r.WholeCommands {
		return []canvas.Line{canvas.Cat(lead, canvas.Of(role, s))}
	}
	return r.Paragraph(lead, role, s)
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
	mapi := s.State(object.MAPISet)
	capi := s.State(object.CAPISet)
	switch {
	case !s.Loaded:
		return "Loading."
	case filtered && s.Groups.Len() > 0:
		return "Nothing matches."
	case mapi == object.Absent && capi == object.Absent:
		return "No Machine API or Cluster API here: this server serves neither, and no Node can be seen. Is this the right context?"
	case mapi == object.Live || capi == object.Live:
		return "No sets, machines or Nodes. If they are in another namespace, pass -n NAMESPACE."
	default:
		return "Nothing can be seen (" + Unseen(s) + ")."
	}
}
