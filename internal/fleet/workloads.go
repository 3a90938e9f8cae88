package fleet

import (
	"context"
	"slices"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
)

// WorkloadReader reads what runs on some Nodes, by their names. What it cannot read, it marks as unknown.
type WorkloadReader func(ctx context.Context, nodes []string) map[string]*object.Workload

// ReadWorkloads reads afresh what runs on the machines' Nodes, and returns a snapshot whose machines have it.
// It blocks on the source, so a screen calls it from a command.
func (s *Store) ReadWorkloads(ctx context.Context, machines []*join.Machine) *Snapshot {
	return s.readWorkloads(ctx, s.builder.ReadWorkloads, machines)
}

// PreviewWorkloads is quicker than ReadWorkloads for many machines, and may be a moment behind. No write may rest on it.
func (s *Store) PreviewWorkloads(ctx context.Context, machines []*join.Machine) *Snapshot {
	if s.builder.PreviewWorkloads == nil {
		return s.ReadWorkloads(ctx, machines)
	}
	return s.readWorkloads(ctx, s.builder.PreviewWorkloads, machines)
}

func (s *Store) readWorkloads(ctx context.Context, read WorkloadReader, machines []*join.Machine) *Snapshot {
	var nodes []string
	for _, m := range machines {
		if name := m.LocalNodeName(); name != "" {
			nodes = append(nodes, name)
		}
	}
	if len(nodes) == 0 || read == nil {
		return s.Snapshot()
	}
	slices.Sort(nodes)
	workloads := read(ctx, slices.Compact(nodes))
	if ctx.Err() == nil {
		for node, workload := range workloads {
			dated := *workload
			dated.ReadAt = s.Now()
			s.Apply(&object.Object{Ref: object.Ref{Name: node}, Role: object.NodeWorkload, Workload: &dated})
		}
	}
	return s.Snapshot()
}

// Impact predicts the drain of some machines together, from the workloads that were last read.
// Machines that the snapshot no longer has are left out.
func (s *Snapshot) Impact(machines []*join.Machine) predict.Impact {
	var victims, masters []*join.Machine
	for _, old := range machines {
		g, m := s.Machine(old.ID)
		if m == nil {
			continue
		}
		victims = append(victims, m)
		if g.ID.Kind == join.ControlPlane {
			masters = g.Machines
		}
	}
	return predict.DrainImpact(s.Cluster, victims, masters)
}
