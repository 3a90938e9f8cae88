package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/internal/tree"
)

func (a *app) migrateCommand() *cobra.Command {
	var all bool
	var query string
	var selector labels.Selector
	var concurrency int
	cmd := &cobra.Command{
		Use: "migrate TARGET... --to capi|mapi", Short: "Move sets with all their machines, as one job",
		Long: `Flips one canary machine, then the other machines, then the sets, verifying each. Blocked objects
are skipped and listed, and make the exit code 1. Control plane machines move only when named, one
at a time. Ctrl+C stops after the flips under way; running it again resumes.`,
		Example: `  machinetui migrate machineset/worker-a --to capi
  machinetui migrate --all --to capi --concurrency 8 --dry-run
  machinetui migrate -l team=search --to mapi`,
		Args: func(cmd *cobra.Command, args []string) (err error) {
			if concurrency < 1 {
				return fmt.Errorf("--concurrency must be 1 or more, not %d", concurrency)
			}
			if query = strings.TrimSpace(query); cmd.Flags().Changed("selector") && query == "" {
				return errors.New("-l is empty; to migrate everything, pass --all")
			}
			if selector, err = labels.Parse(query); err != nil {
				return fmt.Errorf("-l: %w", err)
			}
			if all && query != "" {
				return errors.New("give --all or -l, not both")
			}
			return needTargets("--all or -l", all || query != "", args)
		},
	}
	to := toFlag(cmd, "")
	cmd.Flags().BoolVar(&all, "all", false, "every set, and every worker machine without one")
	cmd.Flags().StringVarP(&query, "selector", "l", "", "the sets, and machines without one, whose labels match this `selector`")
	cmd.Flags().IntVar(&concurrency, "concurrency", actions.DefaultConcurrency, "how many objects to flip at once, after the canary")
	return a.writing(cmd, func(s *fleet.Snapshot, targets []actions.Target) (*actions.Plan, error) {
		var leftAlone []string
		if len(targets) == 0 {
			if targets, leftAlone = selectForMigration(s, selector, to()); len(targets)+len(leftAlone) == 0 && query != "" {
				return nil, fmt.Errorf("no set matches %s; %s tree --filter shows what does", query, a.name)
			}
		}
		plan := actions.Migrate(s, targets, to(), concurrency)
		plan.Notes = append(plan.Notes, leftAlone...)
		return plan, nil
	})
}

// selectForMigration also says what a selection passes over without that being a failure.
func selectForMigration(s *fleet.Snapshot, selector labels.Selector, to object.Side) (targets []actions.Target, leftAlone []string) {
	var masters []string
	consider := func(t actions.Target, row tree.Row) {
		switch twins := row.Pair(); {
		case !tree.Selects(selector, row):
		case twins.Side != to && row.Machine != nil && row.Machine.ControlPlane():
			masters = append(masters, t.String())
		case twins.Side != to && twins.MAPI == nil && s.Cluster.Listed(object.MAPISet, ""):
			leftAlone = append(leftAlone, t.String()+" stays: it exists only in Cluster API.")
		default:
			targets = append(targets, t)
		}
	}
	for g := range s.Groups.All() {
		if g.SetPair() != nil {
			consider(actions.Target{Name: g.ID.Name}, tree.Row{In: g})
			continue
		}
		for _, m := range g.Machines {
			consider(actions.Target{Machine: true, Name: m.Name}, tree.Row{In: g, Machine: m})
		}
	}
	if len(masters) > 0 {
		leftAlone = append(leftAlone, "Control plane machines move only when named, so this leaves out "+text.List(masters)+".")
	}
	return targets, leftAlone
}
