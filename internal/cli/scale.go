package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/text"
)

func (a *app) scaleCommand() *cobra.Command {
	var count string
	var replicas actions.Replicas
	var remove []string
	cmd := &cobra.Command{
		Use:   "scale TARGET --replicas N",
		Short: "Scale a set, deployment or pool, where the change lasts",
		Long: `Says which machines a scale-down removes and what their drains will do, then waits until new machines
have Nodes and old ones are gone. It fails if another machine went. A deployment's set is scaled
through its deployment.`,
		Example: `  machinetui scale machineset/worker-a --replicas 5
  machinetui scale machinedeployment/payments/general --replicas +2
  machinetui scale machineset/worker-a --replicas -1 --remove worker-a-x7k2p`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 2 && !strings.Contains(args[1], "/") {
				return fmt.Errorf("give the number as a flag: --replicas %s", text.Line(args[1]))
			}
			targets, err := parseTargets(args)
			if err != nil || len(targets) != 1 || targets[0].Machine {
				return errors.New("name one set to scale, as machineset/NAME; or a machinedeployment/NAME or machinepool/NAME")
			}
			replicas, err = actions.ParseScale(count)
			if err != nil {
				return fmt.Errorf("--replicas: %w", err)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&count, "replicas", "", "the `number` of machines wanted, or a change such as +2 or -1")
	cmd.Flags().StringSliceVar(&remove, "remove", nil, "`machines` that a scale-down removes first")
	a.writing(cmd, func(s *fleet.Snapshot, targets []actions.Target) (*actions.Plan, error) {
		names, err := resolveVictims(s, targets[0], remove)
		if err != nil {
			return nil, err
		}
		return actions.ScaleTarget(s, targets[0], replicas, names), nil
	})
	cmd.ValidArgsFunction = a.completeTargets("machineset/", "machinedeployment/", "machinepool/")
	_ = cmd.RegisterFlagCompletionFunc("remove", a.completeTargets("machine/"))
	return cmd
}

// resolveVictims gives the full names of machines that are typed as targets or by name alone, which
// then means the namespace of what is scaled.
func resolveVictims(s *fleet.Snapshot, scaled actions.Target, typed []string) ([]string, error) {
	var victims []actions.Target
	for _, name := range typed {
		victim, isTarget := parseTarget(name)
		if !isTarget || !victim.Machine {
			victim = actions.Target{Machine: true, Name: strings.TrimSpace(name)}
		}
		if victim.Namespace == "" {
			victim.Namespace = scaled.Namespace
		}
		victims = append(victims, victim)
	}
	victims, err := resolve(s, victims)
	if err != nil {
		return nil, fmt.Errorf("--remove: %w", err)
	}
	var names []string
	for _, victim := range victims {
		if victim.Namespace != scaled.Namespace {
			return nil, fmt.Errorf("--remove: %s is not in the namespace of %s", victim, scaled)
		}
		names = append(names, victim.Name)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
