package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
)

func (a *app) replaceCommand() *cobra.Command {
	var options actions.ReplaceOptions
	cmd := &cobra.Command{
		Use:   "replace TARGET...",
		Short: "Replace outdated machines, new one first",
		Long: `Replaces a set's outdated machines, or a named machine whether outdated or not. It adds a replica, waits
for the new Node to be Ready, and has the set drain and remove the old machine. A MachineDeployment is
rolled out by its own strategy. Machines whose drain would block are skipped, and make the exit code 1.
A failure or Ctrl+C backs out what is half done; after a kill, running it again resumes.`,
		Example: `  machinetui replace machineset/worker-a
  machinetui replace machine/worker-a-x7k2p
  machinetui replace --all --include-current --max-surge 3 --dry-run`,
		Args: func(_ *cobra.Command, args []string) error {
			if options.MaxSurge < 1 {
				return fmt.Errorf("--max-surge must be 1 or more, not %d; to add no machine first, use --remove-first", options.MaxSurge)
			}
			return needTargets("--all", options.All, args)
		},
		ValidArgsFunction: a.completeTargets("machine/", "machineset/", "machinedeployment/"),
	}
	f := cmd.Flags()
	f.BoolVar(&options.All, "all", false, "every set and deployment")
	f.BoolVar(&options.IncludeCurrent, "include-current", false, "also replace machines that are up to date, as after a new image")
	f.IntVar(&options.MaxSurge, "max-surge", 1, "how many machines of a set to replace at once, after the canary")
	f.BoolVar(&options.RemoveFirst, "remove-first", false, "remove each old machine first: for bare metal, fixed addresses or a full quota")

	w := a.newWriteCommand(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		typed, err := parseTargets(args)
		if err != nil {
			return err
		}
		return w.run(cmd.Context(), func(s *fleet.Snapshot) (*actions.Plan, error) {
			targets, err := resolveReplaced(s, typed)
			if err != nil {
				return nil, err
			}
			return actions.Replace(s, targets, options), nil
		})
	}
	return cmd
}

// resolveReplaced also takes the machines that a killed replace was given and has already removed.
func resolveReplaced(s *fleet.Snapshot, typed []actions.Target) ([]actions.Target, error) {
	index := newTargetIndex(s)
	resumable := actions.Replacing(s)
	var resumed, others []actions.Target
	for _, t := range typed {
		i := slices.IndexFunc(resumable, func(known actions.Target) bool {
			inNamespace := t.Namespace == "" || known.Namespace == "" || t.Namespace == known.Namespace
			return t.Machine && inNamespace && (known.Name == t.Name || known.Name == index.prefix+t.Name)
		})
		if i >= 0 && len(index.matches(t)) == 0 {
			resumed = append(resumed, resumable[i])
		} else {
			others = append(others, t)
		}
	}
	targets, err := resolve(s, others)
	return append(resumed, targets...), err
}
