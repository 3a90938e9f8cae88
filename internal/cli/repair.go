package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/platform"
	"github.com/machinetui/machinetui/internal/settings"
	"github.com/machinetui/machinetui/internal/text"
)

var hostChoices = []string{actions.DropAffinity, actions.HostTenancy}

func (a *app) repairCommand() *cobra.Command {
	var all bool
	var options actions.RepairOptions
	cmd := &cobra.Command{
		Use:   "repair TARGET...",
		Short: "Fix drifted labels, annotations and taints, load balancers and host settings",
		Long: `Patches from the top down, where each change lasts, then checks that the finding stays gone.
A target stands for all that is below it. What no patch can fix is listed with the steps to take.`,
		Example: `  machinetui repair --all --dry-run
  machinetui repair machineset/worker-a --key team
  machinetui repair machineset/infra --move-taints
  machinetui repair machineset/licensed --host ` + platform.ExampleHostID,
		Args: func(_ *cobra.Command, args []string) error {
			if err := checkRepairOptions(options); err != nil {
				return err
			}
			return needTargets("--all", all, args)
		},
	}
	f := cmd.Flags()
	f.BoolVar(&all, "all", false, "every set and machine")
	f.StringSliceVar(&options.Keys, "key", nil, "only these label, annotation or taint `keys`")
	f.StringSliceVar(&options.SkipKeys, "skip-key", nil, "not these `keys`")
	f.StringSliceVar(&options.Rules, "rule", nil, "only the findings of these `rules`")
	f.StringSliceVar(&options.Causes, "cause", nil, "only the findings with these `causes`, as check -o json names them")
	f.BoolVar(&options.Unknown, "include-unknown", false, "also remove keys of unknown origin")
	f.BoolVar(&options.Taints, "include-taints", false, "also add taints that will stop a machine's sync")
	f.BoolVar(&options.MoveTaints, "move-taints", false, "take taints off templates and Machines, so that they can be flipped; existing Nodes keep them")
	f.StringVar(&options.Host, "host", "", "fix dedicated-host settings by this `choice`: drop-affinity, host-tenancy, or a host's ID")
	// These fail only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("rule", cobra.FixedCompletions(drift.RuleNames(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("host", cobra.FixedCompletions(hostChoices, cobra.ShellCompDirectiveNoFileComp))
	return a.writing(cmd, func(s *fleet.Snapshot, targets []actions.Target) (*actions.Plan, error) {
		if all {
			targets = allTargets(s)
		}
		plan := actions.Repair(s, targets, options)
		plan.Notes = append(plan.Notes, absentCauses(s, options.Causes)...)
		plan.Notes = append(plan.Notes, absentKeys(s, options.Keys)...)
		return plan, nil
	})
}

func checkRepairOptions(options actions.RepairOptions) error {
	for _, rule := range options.Rules {
		if err := settings.Among(drift.RuleNames()...)(rule); err != nil {
			return fmt.Errorf("--rule: %w", err)
		}
	}
	if options.MoveTaints && options.Taints {
		return errors.New("--include-taints puts taints on Machines and --move-taints takes them off; give one")
	}
	if host := options.Host; host != "" && !slices.Contains(hostChoices, host) && !platform.IsHostID(host) {
		return fmt.Errorf("--host takes %s, %s or a host's ID such as %s, not %q", actions.DropAffinity, actions.HostTenancy, platform.ExampleHostID, host)
	}
	return nil
}

// absentCauses notes each cause that no finding has. That is no error, so that a repair can be run twice.
func absentCauses(s *fleet.Snapshot, causes []string) []string {
	if len(causes) == 0 {
		return nil
	}
	problems := drift.Problems(s.Findings())
	var notes []string
	for _, cause := range causes {
		if !slices.ContainsFunc(problems, func(p *drift.Problem) bool { return p.ID == cause }) {
			notes = append(notes, fmt.Sprintf("No finding has the cause %q. machinetui check -o json lists the causes.", cause))
		}
	}
	return notes
}

// absentKeys is absentCauses for keys.
func absentKeys(s *fleet.Snapshot, keys []string) []string {
	if len(keys) == 0 {
		return nil
	}
	drifted := sets.New[string]()
	for _, f := range s.Findings() {
		drifted.Insert(f.Key)
	}
	drifted.Delete("")
	var notes []string
	for _, key := range keys {
		if drifted.Len() > 0 && !drifted.Has(key) {
			notes = append(notes, fmt.Sprintf("No finding is about the key %q; %s", key, text.Stopped(text.Suggest(key, sets.List(drifted)))))
		}
	}
	return notes
}
