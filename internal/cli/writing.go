package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/settings"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/internal/tree"
)

func needTargets(alternative string, given bool, args []string) error {
	switch {
	case given && len(args) > 0:
		return fmt.Errorf("give targets or %s, not both", alternative)
	case !given && len(args) == 0:
		return errors.New(strings.TrimSuffix("name a target, as machineset/NAME or machine/NAME, or pass "+alternative, ", or pass "))
	}
	return nil
}

func (a *app) flipCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "flip TARGET... --to capi|mapi", Short: "Put sets or machines under the other API",
		Long: `Changes spec.authoritativeAPI and follows the flip to its end. Flipping a set moves none of its
machines; migrate does. Flipping to the side that is still in charge withdraws a pending request.`,
		Example: `  machinetui flip machineset/worker-a --to capi --dry-run
  machinetui flip machine/worker-a-x7k2p --to capi
  machinetui flip machineset/infra --to mapi --yes`,
		Args: func(_ *cobra.Command, args []string) error { return needTargets("", false, args) },
	}
	to := toFlag(cmd, "")
	return a.writing(cmd, func(s *fleet.Snapshot, targets []actions.Target) (*actions.Plan, error) {
		return actions.Flip(s, targets, to()), nil
	})
}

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

func (a *app) scaleCommand() *cobra.Command {
	var count string
	var replicas int32
	var remove []string
	cmd := &cobra.Command{
		Use: "scale machineset/NAME --replicas N", Short: "Scale a set, on the side in charge",
		Long: "Says which machines a scale-down removes, and waits until new machines have Nodes and old ones are gone.",
		Example: `  machinetui scale machineset/worker-a --replicas 5
  machinetui scale machineset/worker-a --replicas 2 --remove worker-a-x7k2p`,
		Args: func(_ *cobra.Command, args []string) (err error) {
			if targets, err := parseTargets(args); err != nil || len(targets) != 1 || targets[0].Machine {
				return errors.New("name one set to scale, as machineset/NAME")
			}
			if replicas, err = actions.ParseReplicas(count); err != nil {
				return fmt.Errorf("--replicas: %w", err)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&count, "replicas", "", "the `number` of machines wanted")
	cmd.Flags().StringSliceVar(&remove, "remove", nil, "`machines` that a scale-down removes first")
	a.writing(cmd, func(s *fleet.Snapshot, targets []actions.Target) (*actions.Plan, error) {
		var victims []actions.Target
		for _, name := range remove {
			victims = append(victims, actions.Target{Machine: true, Name: strings.TrimPrefix(name, "machine/")})
		}
		victims, err := resolve(s, victims)
		var names []string
		for _, v := range victims {
			names = append(names, v.Name)
		}
		slices.Sort(names)
		return actions.Scale(s, targets[0].Name, replicas, slices.Compact(names)), err
	})
	cmd.ValidArgsFunction = a.completeTargets("machineset/")
	_ = cmd.RegisterFlagCompletionFunc("remove", a.completeTargets("machine/"))
	return cmd
}

func (a *app) repairCommand() *cobra.Command {
	var all bool
	var options actions.RepairOptions
	cmd := &cobra.Command{
		Use: "repair TARGET...", Short: "Mend metadata drift, load balancers and host settings",
		Long: `Patches from the top down, where each change lasts, then checks that the finding stays gone.
A set stands for itself and all its machines. What no patch can mend is listed with the steps to take.`,
		Example: `  machinetui repair --all --dry-run
  machinetui repair machineset/worker-a --key team
  machinetui repair machine/master-0
  machinetui repair machineset/licensed --host h-0123456789abcdef0`,
		Args: func(_ *cobra.Command, args []string) error {
			for _, rule := range options.Rules {
				if err := settings.Among(drift.RuleNames()...)(rule); err != nil {
					return fmt.Errorf("--rule: %w", err)
				}
			}
			if host := options.Host; host != "" && host != actions.DropAffinity && host != actions.HostTenancy && !strings.HasPrefix(host, "h-") {
				return fmt.Errorf("--host takes %s, %s or a host's ID such as h-0123456789abcdef0, not %q", actions.DropAffinity, actions.HostTenancy, host)
			}
			return needTargets("--all", all, args)
		},
	}
	f := cmd.Flags()
	f.BoolVar(&all, "all", false, "every set and machine")
	f.StringSliceVar(&options.Keys, "key", nil, "only these label, annotation or taint `keys`")
	f.StringSliceVar(&options.SkipKeys, "skip-key", nil, "not these `keys`")
	f.StringSliceVar(&options.Rules, "rule", nil, "only the findings of these `rules`")
	f.BoolVar(&options.Unknown, "include-unknown", false, "also remove keys of which nothing records who set them")
	f.BoolVar(&options.Taints, "include-taints", false, "also add taints that will stop a machine's sync")
	f.StringVar(&options.Host, "host", "", "mend dedicated-host settings by this `choice`: drop-affinity, host-tenancy, or a host's ID")
	_ = cmd.RegisterFlagCompletionFunc("rule", cobra.FixedCompletions(drift.RuleNames(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("host", cobra.FixedCompletions([]string{actions.DropAffinity, actions.HostTenancy}, cobra.ShellCompDirectiveNoFileComp))
	return a.writing(cmd, func(s *fleet.Snapshot, targets []actions.Target) (*actions.Plan, error) {
		if all {
			targets = allTargets(s)
		}
		return actions.Repair(s, targets, options), nil
	})
}
