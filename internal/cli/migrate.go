package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
)

// migrateFlags are migrate's options, with the targets among them still as typed.
type migrateFlags struct {
	actions.MigrateOptions
	exclude []string
	canary  string
}

func (a *app) migrateCommand() *cobra.Command {
	var flags migrateFlags
	cmd := &cobra.Command{
		Use:   "migrate TARGET... --to capi|mapi",
		Short: "Move sets with all their machines, as one job",
		Long: `Flips one healthy machine as a canary, then one set after another: its machines, and then the set.
Each flip is verified. Blocked objects are skipped and listed, and make the exit code 1. Control
plane machines move only when named, one at a time. Ctrl+C stops after the flips under way;
running it again resumes.`,
		Example: `  machinetui migrate machineset/worker-a --to capi
  machinetui migrate --all --exclude machineset/infra --skip-risky --to capi --dry-run
  machinetui migrate -l team=search --to capi --canary search-a-x7k2p --soak 10m
  machinetui migrate --all --to capi --dry-run -o json > plan.json
  machinetui migrate --plan plan.json --reason CHG-1042`,
		Args: flags.validate,
	}
	to := toFlag(cmd, "")
	f := cmd.Flags()
	f.BoolVar(&flags.All, "all", false, "every set, and every worker machine without one")
	f.StringVarP(&flags.Selector, "selector", "l", "", "the sets, and machines without one, whose labels match this `selector`")
	f.StringSliceVar(&flags.exclude, "exclude", nil, "`targets` to leave out; a set is left out with its machines")
	f.BoolVar(&flags.SkipRisky, "skip-risky", false, "leave out each set that has a risk, unless --accept names that risk")
	f.StringVar(&flags.canary, "canary", "", "the `machine` to flip first (default: a healthy one)")
	f.DurationVar(&flags.Soak.Duration, "soak", 0, "how long to watch the canary before the rest begin")
	f.IntVar(&flags.Concurrency, "concurrency", actions.DefaultConcurrency, "how many machines of a set to flip at once, after the canary")
	_ = cmd.RegisterFlagCompletionFunc("exclude", a.completeTargets(""))
	_ = cmd.RegisterFlagCompletionFunc("canary", a.completeTargets("machine/"))

	w := a.newWriteCommand(cmd)
	w.takeTargets(cmd, func(s *fleet.Snapshot, targets []actions.Target) (*actions.Plan, error) {
		options, err := flags.resolve(s)
		if err != nil {
			return nil, err
		}
		options.Named = targets
		options.To = to()
		if options.SkipRisky {
			for _, code := range w.accept {
				options.Accepted = append(options.Accepted, actions.RiskCode(code))
			}
		}
		if matches, _ := options.Sweep(s); options.Selector != "" && len(matches) == 0 { // The selector is validated.
			return nil, fmt.Errorf("no set matches %s; %s tree --filter shows what does", options.Selector, a.name)
		}
		return actions.PlanMigration(s, options), nil
	})
	w.takePlanFile(cmd)
	return cmd
}

func (f *migrateFlags) validate(cmd *cobra.Command, args []string) error {
	f.Selector = strings.TrimSpace(f.Selector)
	_, selectorErr := labels.Parse(f.Selector)
	switch {
	case f.Concurrency < 1:
		return fmt.Errorf("--concurrency must be 1 or more, not %d", f.Concurrency)
	case f.Soak.Duration < 0:
		return fmt.Errorf("--soak must not be negative, as %s is", f.Soak.Duration)
	case cmd.Flags().Changed("selector") && f.Selector == "":
		return errors.New("-l is empty; to migrate everything, pass --all")
	case cmd.Flags().Changed("exclude") && len(f.exclude) == 0:
		return errors.New("--exclude is empty; name a target, or leave the flag out")
	case cmd.Flags().Changed("canary") && f.canary == "":
		return errors.New("--canary is empty; name a machine, or leave the flag out")
	case selectorErr != nil:
		return fmt.Errorf("-l: %w", selectorErr)
	case f.All && f.Selector != "":
		return errors.New("give --all or -l, not both")
	}
	return needTargets("--all or -l", f.All || f.Selector != "", args)
}

// resolve finds the targets that the flags name. One that is misspelt is an error, lest it be migrated.
func (f *migrateFlags) resolve(s *fleet.Snapshot) (actions.MigrateOptions, error) {
	options := f.MigrateOptions
	var err error
	options.Exclude, err = resolveNames(s, "machineset/", f.exclude...)
	if err != nil {
		return options, fmt.Errorf("--exclude: %w", err)
	}
	if f.canary == "" {
		return options, nil
	}
	canary, err := resolveNames(s, "machine/", f.canary)
	if err != nil {
		return options, fmt.Errorf("--canary: %w", err)
	}
	options.Canary = canary[0]
	return options, nil
}

// resolveNames resolves targets as typed in a flag, where a bare name is of the kind given.
func resolveNames(s *fleet.Snapshot, kind string, names ...string) ([]actions.Target, error) {
	args := make([]string, len(names))
	for i, name := range names {
		args[i] = name
		if !strings.Contains(name, "/") {
			args[i] = kind + name
		}
	}
	typed, err := parseTargets(args)
	if err != nil {
		return nil, err
	}
	return resolve(s, typed)
}
