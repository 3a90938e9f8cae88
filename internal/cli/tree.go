package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/tree"
)

func (a *app) treeCommand() *cobra.Command {
	var query string
	var problems bool
	cmd := &cobra.Command{
		Use: "tree", Short: "Print the tree of sets, Machines, infra machines and Nodes", Args: cobra.NoArgs,
		Example: `  machinetui tree
  machinetui tree --problems
  machinetui tree --filter 'api:capi zone:us-east-2a'
  machinetui tree -o json | jq '.. | objects | select(.row == "machine") | .name'`,
	}
	output := outputFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		filter, err := tree.ParseFilter(query)
		if err != nil {
			return fmt.Errorf("--filter: %w", err)
		}
		filter.Problems = problems
		return a.printTree(cmd.Context(), filter, output.value == "json")
	}
	cmd.Flags().StringVar(&query, "filter", "", "keep the rows that match these `terms`, as the dashboard's filter does")
	cmd.Flags().BoolVar(&problems, "problems", false, "keep the rows with a warning or an error")
	return cmd
}

// treeJSON is what tree -o json prints. Scripts rely on its fields.
type treeJSON struct {
	Version int    `json:"version"`
	Cluster string `json:"cluster"`
	// Incomplete is set if the input was cut or partly unreadable, or the machines could not be read.
	Incomplete bool         `json:"incomplete"`
	Items      []*tree.Item `json:"items"`
}

func (a *app) printTree(ctx context.Context, filter tree.Filter, asJSON bool) error {
	src, s, err := a.loadSettled(ctx)
	if err != nil {
		return err
	}
	defer src.Close()
	r := a.renderer()
	rows := tree.New(s, tree.Options{Filter: filter, Labels: a.config.Columns})
	if hint := rows.Hint(); hint != "" {
		a.say("%s", hint)
	}
	if asJSON {
		return a.printJSON(treeJSON{Version: report.JSONVersion, Cluster: src.Name(s), Incomplete: r.Blindness(s) != nil, Items: rows.Items()})
	}
	body := rows.Lines(tree.Formatter{Renderer: r, Cluster: s.Cluster, Now: src.Store.Now(), Labels: a.config.Columns})
	if len(body) == 0 {
		body = []canvas.Line{canvas.Plain(report.Empty(s, filter.Active()))}
	}
	subject := a.subject(src, s)
	head := []canvas.Line{subject.Heading(), canvas.Join(canvas.Space(3), r.Verdict(s), r.Progress(s, 0)), nil}
	return a.print(slices.Concat(head, body, r.Lines(subject.Caveats()))...)
}
