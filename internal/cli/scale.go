package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
)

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
