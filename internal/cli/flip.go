package cli

import (
	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
)

func (a *app) flipCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "flip TARGET... --to capi|mapi",
		Short: "Make the other API authoritative for sets or machines",
		Long: `A flip changes spec.authoritativeAPI, and is followed to its end. Flipping a set moves none of its
machines; migrate does. Flipping to the side that is still authoritative withdraws a pending flip.`,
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
