package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/settings"
)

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
