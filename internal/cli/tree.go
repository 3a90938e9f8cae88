package cli

import (
	"context"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/present"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/tree"
)

func (a *app) treeCommand() *cobra.Command {
	var query string
	var problems bool
	cmd := &cobra.Command{
		Use: "tree", Short: "Print the tree of sets, Machines, infra machines and Nodes", Args: cobra.NoArgs,
		Example: `  machinetui tree
  machinetui tree --problems
  machinetui tree --filter 'api:capi zone:us-east-2a'`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			filter, err := tree.ParseFilter(query)
			if err != nil {
				return fmt.Errorf("--filter: %w", err)
			}
			filter.Problems = problems
			return a.printTree(cmd.Context(), filter)
		},
	}
	cmd.Flags().StringVar(&query, "filter", "", "keep the rows that match these `terms`, as the dashboard's filter does")
	cmd.Flags().BoolVar(&problems, "problems", false, "keep the rows with a warning or an error")
	return cmd
}

func (a *app) printTree(ctx context.Context, filter tree.Filter) error {
	src, s, err := a.loadSettled(ctx)
	if err != nil {
		return err
	}
	defer src.Close()
	look := a.look()
	format := tree.Formatter{Renderer: look, Cluster: s.Cluster, Now: src.Store.Now()}
	var rows []tree.Cells
	var layout tree.Layout
	for g := range s.Groups.All() {
		for _, row := range tree.Rows(s.Cluster, g, filter, func(tree.ID) bool { return true }) {
			rows = append(rows, format.Cells(row))
			layout.Include(rows[len(rows)-1])
		}
	}
	lines := []canvas.Line{a.heading(src, s), canvas.Join(canvas.Space(3), look.Progress(s, 0), look.Verdict(s)), nil}
	if len(rows) == 0 {
		return a.print(append(lines, canvas.Plain(present.Empty(s, filter.Active())))...)
	}
	layout = layout.Within(math.MaxInt16)
	lines = append(lines, layout.Header(look.Ellipsis))
	for _, cells := range rows {
		lines = append(lines, layout.Line(cells, look.Ellipsis))
	}
	return a.print(append(lines, a.unseenLines(s)...)...)
}

// heading names the cluster and its size.
func (a *app) heading(src *source.Source, s *fleet.Snapshot) canvas.Line {
	look, info := a.look(), s.Cluster.Info()
	return canvas.Join(canvas.Faint(" "+look.Dot+" "), canvas.Plain(src.Describe(s)).Bold(), canvas.Plain(info.Platform), canvas.Plain(info.Version), canvas.Plain(look.Totals(s)))
}

func (a *app) unseenLines(s *fleet.Snapshot) []canvas.Line {
	unseen := present.Unseen(s)
	if unseen == "" {
		return nil
	}
	return append([]canvas.Line{nil}, canvas.Wrap(nil, canvas.Faint("Unknown, so not judged ("+unseen+")."), a.look().Width)...)
}
