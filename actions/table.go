package actions

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/platform"
)

// Table is every action, in the order of the help.
var Table = []*Action{Migrate, Flip, Scale, Edit, Clone, Repair, Replace, Cordon, Uncordon, Pause, Resume, Undo}

// Migrate is the row of plan.Migrate.
var Migrate = define(Action{
	Name: "migrate", Usage: "TARGET... --to capi|mapi", Required: []string{"to"}, Pace: "concurrency", Undo: plan.UndoFlips,
	Key: "m", KeyHelp: "Migrate the set with its machines",
	Summary: "Move sets with all their machines, as one job",
	Description: `Flips one healthy machine as a canary, then one set after another: its machines, and then the set.
Each flip is verified. Blocked objects are skipped and listed, and make the exit code 1. Control
plane machines move only when named, one at a time. Ctrl+C stops after the flips under way;
running it again resumes.`,
	Example: `  machinetui migrate machineset/worker-a --to capi
  machinetui migrate --all --exclude machineset/infra --skip-risky --to capi --dry-run
  machinetui migrate -l team=search --to capi --canary search-a-x7k2p --soak 10m
  machinetui migrate --all --to capi --dry-run -o json > plan.json
  machinetui migrate --plan plan.json --reason CHG-1042`,
}, plan.Migrate{Concurrency: plan.DefaultConcurrency}, func(f *pflag.FlagSet, r *plan.Migrate) {
	toFlag(f, &r.To)
	f.BoolVar(&r.All, "all", false, "every set, and every worker machine without one")
	f.FuncP("selector", "l", "the sets, and machines without one, whose labels match this `selector`", func(typed string) error {
		r.Selector = strings.TrimSpace(typed)
		if r.Selector == "" {
			return errors.New("it is empty; to migrate everything, pass --all")
		}
		return nil
	})
	targetsFlag(f, "exclude", "machineset", "`targets` to leave out; a set is left out with its machines", func(t plan.Target) {
		r.Exclude = append(slices.Clone(r.Exclude), t)
	})
	offer(f, "exclude", KindsAnnotation)
	f.BoolVar(&r.SkipRisky, "skip-risky", false, "leave out each set that has a risk, unless --accept names that risk")
	targetsFlag(f, "canary", "machine", "the `machine` to flip first (default: a healthy one)", func(t plan.Target) { r.Canary = t })
	offer(f, "canary", KindsAnnotation, "machine")
	f.BoolVar(&r.RestoreDrains, "restore-drains", false, "first label a master, where Cluster API would otherwise delete machines without draining them")
	f.DurationVar(&r.Soak.Duration, "soak", 0, "how long to watch the canary before the rest begin")
	f.IntVar(&r.Concurrency, "concurrency", plan.DefaultConcurrency, "how many machines of a set to flip at once, after the canary")
})

// Flip is the row of plan.Flip.
var Flip = define(Action{
	Name: "flip", Usage: "TARGET... --to capi|mapi", Required: []string{"to"}, Undo: plan.UndoFlips,
	Key: "f", KeyHelp: "Flip only the row itself; withdraw a pending flip",
	Summary: "Make the other API authoritative for sets or machines",
	Description: `A flip changes spec.authoritativeAPI, and is followed to its end. Flipping a set moves none of its
machines; migrate does. Flipping to the side that is still authoritative withdraws a pending flip.`,
	Example: `  machinetui flip machineset/worker-a --to capi --dry-run
  machinetui flip machine/worker-a-x7k2p --to capi
  machinetui flip machineset/infra --to mapi --yes`,
}, plan.Flip{}, func(f *pflag.FlagSet, r *plan.Flip) { toFlag(f, &r.To) })

// Replace is the row of plan.Replace. It destroys what an undo would need.
var Replace = define(Action{
	Name: "replace", Usage: "TARGET...", Pace: "max-surge", Kinds: []string{"machine", "machineset", "machinedeployment"},
	Key: "u", KeyHelp: "Replace the machine, or a set's outdated machines",
	Summary: "Replace outdated machines, new one first",
	Description: `Replaces a set's outdated machines, or a named machine whether outdated or not. It adds a replica, waits
for the new Node to be Ready, and has the set drain and remove the old machine. A MachineDeployment is
rolled out by its own strategy. Machines whose drain would block are skipped, and make the exit code 1.
A failure or Ctrl+C backs out what is half done; after a kill, running it again resumes.`,
	Example: `  machinetui replace machineset/worker-a
  machinetui replace machine/worker-a-x7k2p
  machinetui replace --all --include-current --max-surge 3 --dry-run`,
}, plan.Replace{MaxSurge: 1}, func(f *pflag.FlagSet, r *plan.Replace) {
	f.BoolVar(&r.All, "all", false, "every set and deployment")
	f.BoolVar(&r.IncludeCurrent, "include-current", false, "also replace machines that are up to date, as after a new image")
	f.IntVar(&r.MaxSurge, "max-surge", 1, "how many machines of a set to replace at once, after the canary")
	f.BoolVar(&r.RemoveFirst, "remove-first", false, "remove each old machine first: for bare metal, fixed addresses or a full quota")
})

// Repair is the row of plan.Repair.
var Repair = define(Action{
	Name: "repair", Usage: "TARGET...", NeedsFindings: true, Undo: plan.UndoPatches,
	Kinds: []string{"machine", "machineset", "machinedeployment", "machinepool", "machinehealthcheck", "cluster"},
	Key:   "r", KeyHelp: "Repair the row and all below it",
	Summary: "Fix drifted metadata, stuck flips, pauses, pending CSRs and Failed machines",
	Description: `Patches from the top down, where each change lasts, then checks that the finding stays gone.
A target stands for all that is below it. What takes a decision, such as withdrawing a flip, resuming,
approving a CSR or removing a Failed machine, is done only for an object that is named itself, or for a
--rule or --cause. What a repair cannot fix is listed with the steps to take.`,
	Example: `  machinetui repair --all --dry-run
  machinetui repair machineset/worker-a --key team
  machinetui repair --all --rule flip-blocked,csr-pending
  machinetui repair machineset/infra --move-taints
  machinetui repair machineset/licensed --host ` + platform.ExampleHostID,
}, plan.Repair{}, func(f *pflag.FlagSet, r *plan.Repair) {
	f.BoolVar(&r.All, "all", false, "every set and machine")
	f.StringSliceVar(&r.Keys, "key", nil, "only these label, annotation or taint `keys`")
	f.StringSliceVar(&r.SkipKeys, "skip-key", nil, "not these `keys`")
	f.StringSliceVar(&r.Rules, "rule", nil, "only the findings of these `rules`")
	offer(f, "rule", ValuesAnnotation, drift.RuleNames()...)
	f.StringSliceVar(&r.Causes, "cause", nil, "only the findings with these `causes`, as check -o json names them")
	f.BoolVar(&r.Unknown, "include-unknown", false, "also remove keys of unknown origin")
	f.BoolVar(&r.Taints, "include-taints", false, "also add taints that will stop a machine's sync")
	f.BoolVar(&r.MoveTaints, "move-taints", false, "take taints off templates and Machines, so that they can be flipped; existing Nodes keep them")
	f.StringVar(&r.Host, "host", "", "fix dedicated-host settings by this `choice`: drop-affinity, host-tenancy, or a host's ID")
	offer(f, "host", ValuesAnnotation, plan.DropAffinity, plan.HostTenancy)
})

// Undo is the row of plan.Undo. The dashboard offers it in the history.
var Undo = define(Action{
	Name: "undo", Usage: "JOB", Undo: plan.UndoAsWritten,
	Summary: "Take back one job of the history",
	Description: `Plans the reverse of what the job wrote, from the journal and the cluster as it is now, and runs it
like any other plan. What the job did not change stays as it is. The plan lists what cannot be undone,
and what someone has changed since.`,
	Example: `  machinetui history
  machinetui undo migrate-x7k2p --dry-run
  machinetui undo migrate-x7k2p --reason "CHG-1042 rolled back"`,
}, plan.Undo{}, func(*pflag.FlagSet, *plan.Undo) {})

// loadJob reads the job to undo. It looks among those of every cluster, as a server's address can change:
// the planner tells by the objects where one ran.
func (w *Writer) loadJob(r *plan.Undo) (err error) {
	r.History, r.Damage, err = w.journal.Read()
	if err != nil {
		return fmt.Errorf("cannot read the journal: %w", err)
	}
	// IDs are random, so one that is spelt much like another has nothing to do with it, and none is suggested.
	i := slices.IndexFunc(r.History, func(job journal.Job) bool { return strings.EqualFold(job.ID, r.ID) })
	if i < 0 {
		return fmt.Errorf("the journal has no job %q, and machinetui history lists those it has; a job is undone by the user who ran it, on the same computer", r.ID)
	}
	r.Job = r.History[i]
	r.Stored = w.store.Current
	r.Server = w.server
	if action := Named(r.Job.Action); action != nil {
		r.Reversal = action.Undo
	}
	return nil
}
