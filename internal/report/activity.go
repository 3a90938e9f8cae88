package report

import (
	"fmt"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/history"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// Step says how far a happening that is under way has come, and how bad the worst finding on its subject is.
func (r Renderer) Step(s *fleet.Snapshot, e history.Entry) (canvas.Line, drift.Rank) {
	id := join.ID{Namespace: e.Subject.Namespace, Name: e.Subject.Name}
	var step string
	var findings []*drift.Finding
	switch e.Subject.Kind {
	case history.MachineKind:
		if g, m := s.Machine(id); m != nil {
			step = machineStep(m, e.Type)
			findings = g.FindingsOf(m.Name)
		}
	case history.SetKind:
		if g := s.Set(id); g != nil {
			step = setStep(g, e.Type)
			findings = g.FindingsOf("")
		}
	default:
		step = rolloutStep(s, e.Object)
	}
	what := canvas.Plain(e.Message)
	if e.Type == history.Flip {
		what = canvas.Cat(Side(e.To.Other()), canvas.Faint(" "+r.Arrow+" "), Side(e.To))
	}
	worst := &drift.Finding{}
	for _, f := range findings {
		if f.Rank() > worst.Rank() {
			worst = f
		}
	}
	return canvas.Join(canvas.Faint(": "), what, r.Dotted(canvas.Plain(step), canvas.Of(RoleOf(worst.Rank()), worst.Summary))), worst.Rank()
}

func flipStep(p *join.Pair) string {
	switch {
	case p.Pending() && !p.Synchronized().True():
		return "blocked"
	case p.Pending():
		return "requested"
	case p.Migrating():
		return "pausing the " + p.Side.Short() + " copy"
	default:
		return "awaiting sync"
	}
}

func setStep(g *fleet.Group, kind history.Type) string {
	if kind == history.Flip {
		return flipStep(g.SetPair())
	}
	return text.Count(len(g.Machines), "machine") + " left"
}

func machineStep(m *join.Machine, kind history.Type) string {
	switch {
	case kind == history.Flip:
		return flipStep(&m.Pair)
	case kind == history.Delete:
		return deletionStep(m)
	case m.ProviderID() == "":
		return "awaiting an instance"
	case m.PendingCSR != nil:
		return "awaiting CSR approval"
	case m.NodeName() == "":
		return "awaiting its Node"
	default:
		return "Node joined, not yet Ready"
	}
}

func deletionStep(m *join.Machine) string {
	o := m.Shown()
	deleting := o.Condition("Deleting")
	drained := o.Condition("Drained").True() || deleting.True() && deleting.Reason != "DrainingNode"
	switch {
	case len(o.Hooks(object.PreDrain)) > 0:
		return "held by hook " + o.Hooks(object.PreDrain)[0].Name
	case m.NodeName() != "" && !drained:
		return "draining"
	case len(o.Hooks(object.PreTerminate)) > 0:
		return "held by hook " + o.Hooks(object.PreTerminate)[0].Name
	default:
		return "removing the instance"
	}
}

func rolloutStep(s *fleet.Snapshot, ref object.Ref) string {
	for _, pool := range s.Cluster.Pools {
		if pool.Ref == ref {
			return fmt.Sprintf("%d/%d Nodes", pool.Pool.Updated, pool.Pool.Nodes)
		}
	}
	for g := range s.Groups.All() {
		if o := g.Object; o != nil && o.Ref == ref && o.Controller != nil && o.Controller.UpToDate != nil {
			return fmt.Sprintf("%d/%d up to date", *o.Controller.UpToDate, o.Controller.Desired())
		}
	}
	return ""
}
