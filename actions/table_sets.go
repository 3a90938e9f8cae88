package actions

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/machinetui/machinetui/internal/plan"
)

// Scale is the row of plan.Scale.
var Scale = define(Action{
	Name: "scale", Usage: "TARGET... --replicas N", Required: []string{"replicas"}, Instead: []string{"empty-zone", "min", "max"}, Undo: plan.UndoScale,
	Kinds: []string{"machineset", "machinedeployment", "machinepool"}, operands: takeCounts,
	Key: "s", KeyHelp: "Scale the set, deployment or pool",
	Summary: "Scale sets, deployments or pools, where the change lasts",
	Description: `Says which machines a scale-down removes and what their drains will do, then waits until new machines
have Nodes and old ones are gone. It fails if another machine went. A deployment's set is scaled
through its deployment. TARGET=N gives each its own count, and none shrinks until those that grow
have Ready Nodes. --min and --max set the autoscaler's bounds instead.`,
	Example: `  machinetui scale machineset/worker-a --replicas 5
  machinetui scale machinedeployment/payments/general --replicas +2
  machinetui scale machineset/worker-a --replicas -1 --remove worker-a-x7k2p
  machinetui scale machineset/worker-a=0 machineset/worker-b=+3
  machinetui scale machineset/worker-a --min 2 --max 8
  machinetui scale --empty-zone us-east-2a --dry-run`,
}, plan.Scale{}, func(f *pflag.FlagSet, r *plan.Scale) {
	f.Var(countsValue{r}, "replicas", "the number of machines wanted, or a change such as +2 or -1")
	f.StringVar(&r.EmptyZone, "empty-zone", "", "scale the sets of this `zone` to zero, after adding as many machines to like sets in other zones")
	targetsFlag(f, "remove", "machine", "`machines` that a scale-down removes first", func(t plan.Target) {
		r.Remove = append(slices.Clone(r.Remove), t)
	})
	offer(f, "remove", KindsAnnotation, "machine")
	boundsFlags(f, &r.Bounds)
})

// countsValue is the flag --replicas, which takes N for all targets or TARGET=N for one.
type countsValue struct{ *plan.Scale }

func (v countsValue) Type() string { return v.Replicas.Type() }

func (v countsValue) String() string { return v.Replicas.String() }

func (v countsValue) Set(typed string) error {
	if !strings.Contains(typed, "=") {
		return v.Replicas.Set(typed)
	}
	count, err := plan.ParseCount(typed)
	v.Counts = append(slices.Clone(v.Counts), count)
	return err
}

func takeCounts(f *pflag.FlagSet, args []string) (targets []string, err error) {
	forAll := f.Changed("replicas")
	for _, arg := range args {
		target, _, counted := strings.Cut(arg, "=")
		targets = append(targets, target)
		if !counted {
			continue
		}
		if forAll {
			return nil, errors.New("give each target a count, or all the same with --replicas, not both")
		}
		if err := f.Set("replicas", arg); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

// Edit is the row of plan.Edit.
var Edit = define(Action{
	Name: "edit", Usage: "TARGET --set ASPECT=VALUE...", Required: []string{"set"}, Undo: plan.UndoEdits,
	Kinds: []string{"machineset", "machinedeployment"},
	Key:   "e", KeyHelp: "Edit the set's size, zone, image, disk, labels and more",
	Summary: "Change what a set or deployment makes, where the change lasts",
	Description: `Changes the template on the authoritative side, by the same names on every platform: size, zone, image,
network, disk, spot, label.KEY and annotation.KEY. It refuses what would stop the sync, and says which
machines it outdates. A set's machines stay as they are until replace or repair; a deployment rolls out.`,
	Example: `  machinetui edit machineset/worker-a --set size=m6i.2xlarge --set disk=200
  machinetui edit machineset/worker-a --set zone=us-east-2b --dry-run
  machinetui edit machineset/worker-a --set label.team=search --set label.tier-`,
}, plan.Edit{}, func(f *pflag.FlagSet, r *plan.Edit) { setFlag(f, &r.Set) })

// Clone is the row of plan.Clone.
var Clone = define(Action{
	Name: "clone", Usage: "TARGET NAME", Undo: plan.UndoClone, operands: takeName,
	Kinds: []string{"machineset", "machinedeployment"},
	Key:   "C", KeyHelp: "Clone the set or deployment under a new name", Unhinted: true,
	Summary: "Make a new set or deployment from an existing one",
	Description: `Copies the authoritative side under a new name, with a selector and labels of its own, and without status
or the keys of controllers and tools. Another zone's subnet is taken from a set that is there. The copy has no
machines unless --replicas says so. Undoing it scales it to zero: nothing is ever deleted.`,
	Example: `  machinetui clone machineset/worker-a big-a --set size=m6i.4xlarge --replicas 2
  machinetui clone machineset/worker-a worker-c --set zone=us-east-2c
  machinetui clone machineset/worker-a spot-a --set spot=true --dry-run -o yaml`,
}, plan.Clone{}, func(f *pflag.FlagSet, r *plan.Clone) {
	f.StringVar(&r.Name, "name", "", "the name of the copy")
	f.Lookup("name").Hidden = true // The command line has it as an operand.
	f.Var(&r.Replicas, "replicas", "the number of machines wanted (default 0); +0 is as many as the original has")
	setFlag(f, &r.Set)
})

func takeName(f *pflag.FlagSet, args []string) (targets []string, err error) {
	if len(args) != 2 {
		return nil, errors.New("name the set to clone and then the copy, as machineset/NAME NEW-NAME")
	}
	return args[:1], f.Set("name", args[1])
}

func setFlag(f *pflag.FlagSet, settings *plan.Settings) {
	f.Var(settings, "set", "a new size, zone, image, network, disk, spot, label.KEY or annotation.KEY (label.KEY- removes one)")
	names := []string{"label.", "annotation."}
	for _, name := range plan.AspectNames {
		names = append(names, name+"=")
	}
	offer(f, "set", ValuesAnnotation, names...)
}
