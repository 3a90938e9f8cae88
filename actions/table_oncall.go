package actions

import (
	"errors"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/machinetui/machinetui/internal/plan"
)

// Cordon is the row of plan.Cordon. Its key uncordons what is cordoned.
var Cordon = define(Action{
	Name: "cordon", Usage: "TARGET...", Undo: plan.UndoPatches,
	Key: "X", KeyHelp: "Cordon, or uncordon, the row's Nodes", Unhinted: true,
	Summary: "Keep new pods off the Nodes of machines or sets",
	Description: `No pod is evicted. A cordon stalls a config rollout or an upgrade, as a machine config pool never
updates a cordoned Node.`,
	Example: `  machinetui cordon machine/worker-a-x7k2p
  machinetui cordon machineset/worker-a --reason INC-311`,
}, plan.Cordon{}, func(*pflag.FlagSet, *plan.Cordon) {})

// Uncordon is the row of plan.Cordon that lifts one.
var Uncordon = define(Action{
	Name: "uncordon", Usage: "TARGET...", Undo: plan.UndoPatches,
	Summary:     "Let pods onto the Nodes of machines or sets again",
	Description: `The Node of a machine that is being deleted stays cordoned.`,
	Example:     `  machinetui uncordon machineset/worker-a`,
}, plan.Cordon{Lift: true}, func(*pflag.FlagSet, *plan.Cordon) {})

// Pause is the row of plan.Pause. Its key resumes what is paused.
var Pause = define(Action{
	Name: "pause", Usage: "TARGET...", Undo: plan.UndoPatches,
	Kinds: []string{"machinehealthcheck", "machinedeployment", "cluster"},
	Key:   "P", KeyHelp: "Pause, or resume, its health check, deployment or Cluster", Unhinted: true,
	Summary: "Pause a health check, a deployment's rollouts or a Cluster",
	Description: `Records on the object who paused it, when, and the --reason. machinetui check mentions a pause that has
lasted a day, and any that holds up work.`,
	Example: `  machinetui pause machinehealthcheck/workers --reason "upgrade, CHG-1042"
  machinetui pause machinedeployment/payments/general`,
}, plan.Pause{}, func(*pflag.FlagSet, *plan.Pause) {})

// Resume is the row of plan.Resume.
var Resume = define(Action{
	Name: "resume", Usage: "TARGET...", Undo: plan.UndoPatches,
	Kinds:   []string{"machinehealthcheck", "machinedeployment", "cluster", "machinepool", "machineset", "machine"},
	Summary: "Lift a pause, whoever made it",
	Description: `Says which work starts at once, and which machines a health check may then delete. It also takes the
pause annotation off a set, pool or machine that Cluster API runs, and never off a mirror.`,
	Example: `  machinetui resume machinehealthcheck/workers
  machinetui resume cluster/payments/prod --dry-run`,
}, plan.Resume{}, func(*pflag.FlagSet, *plan.Resume) {})

// boundValue is the flag --min or --max.
type boundValue struct{ bound **int32 }

func boundsFlags(f *pflag.FlagSet, bounds *plan.Bounds) {
	f.Var(boundValue{&bounds.Min}, "min", "the fewest machines that the autoscaler leaves")
	f.Var(boundValue{&bounds.Max}, "max", "the most machines that the autoscaler makes")
}

func (boundValue) Type() string { return "N" }

func (v boundValue) String() string {
	if v.bound == nil || *v.bound == nil {
		return ""
	}
	return strconv.Itoa(int(**v.bound))
}

func (v boundValue) Set(typed string) error {
	parsed, err := strconv.ParseUint(typed, 10, 31)
	if err != nil {
		return errors.New("give a whole number, 0 or more")
	}
	*v.bound = new(int32(parsed))
	return nil
}
