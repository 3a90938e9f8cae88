package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/present"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// writeFlags are the flags of every writing command.
type writeFlags struct {
	dryRun, yes, acceptRisk, wait bool
	timeout                       time.Duration
}

type planner func(*fleet.Snapshot, []actions.Target) (*actions.Plan, error)

// writing makes a command plan, show, ask, write and follow.
func (a *app) writing(cmd *cobra.Command, makePlan planner) *cobra.Command {
	var flags writeFlags
	f := cmd.Flags()
	f.BoolVar(&flags.dryRun, "dry-run", false, "show the plan and try it on the server, changing nothing")
	f.BoolVarP(&flags.yes, "yes", "y", false, "do not ask; a plan with risks also needs --accept-risk")
	f.BoolVar(&flags.acceptRisk, "accept-risk", false, "accept the risks that the plan lists")
	f.BoolVar(&flags.wait, "wait", true, "follow the writes until the cluster agrees (migrate always does)")
	f.DurationVar(&flags.timeout, "timeout", 0, "how long to follow each object (default 2m for a flip, 15m for a scale, 1m for a repair)")
	cmd.ValidArgsFunction = a.completeTargets("")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		targets, err := parseTargets(args)
		if err != nil {
			return err
		} else if flags.timeout < 0 {
			return fmt.Errorf("--timeout must not be negative, as %s is", flags.timeout)
		}
		load := a.load
		if cmd.Name() == "repair" {
			load = a.loadSettled // It works from findings, which a grace period may be holding back.
		}
		src, s, err := load(cmd.Context())
		if err != nil {
			return err
		}
		defer src.Close()
		if targets, err = resolve(s, targets); err != nil {
			return err
		}
		plan, err := makePlan(s, targets)
		if err == nil && src.Kind != source.Dump && len(plan.Skipped)+len(plan.Refusals)+len(plan.Risks) > 0 {
			plan, err = makePlan(awaitRest(src), targets)
		}
		for err == nil && plan != nil {
			plan, err = a.apply(src, plan, flags)
		}
		return err
	}
	return cmd
}

// awaitRest gives controllers that are in mid-write a moment, so that a blink refuses nothing.
func awaitRest(src *source.Source) *fleet.Snapshot {
	ctx, cancel := context.WithTimeout(src.Ctx, blink)
	defer cancel()
	s, _ := src.Store.Until(ctx, func(s *fleet.Snapshot) bool {
		for g := range s.Groups.All() {
			if len(g.Raw) > len(g.Findings)+g.Tally.Ignored {
				return false
			}
		}
		return true
	})
	return s
}

// apply returns a new plan to ask about when the cluster has changed under this one.
func (a *app) apply(src *source.Source, plan *actions.Plan, flags writeFlags) (*actions.Plan, error) {
	look, s := a.look(), src.Store.Snapshot()
	warnings, tried := src.Writer.Preview(src.Ctx, plan)
	unwritable := ""
	if !tried {
		unwritable = cmp.Or(src.Writer.Refusal(s), "the data was stale")
	}
	lines := []canvas.Line{canvas.Plain(plan.Title).Bold(), canvas.Faint("on " + src.Describe(s)), nil}
	lines = slices.Concat(lines, look.Preflight(plan, warnings), look.Section("Left out", themes.Faint, look.Waiting, leftOut(plan)), look.Writes(plan), look.Consequences(plan))
	if err := a.print(lines...); err != nil {
		return nil, err
	}
	refuse := func(why string) (*actions.Plan, error) {
		a.say("refused: %s Nothing was written.", why)
		return nil, errFound
	}
	switch {
	case len(plan.Refusals) > 0 && isTerminal(a.stdout):
		return refuse("see above.")
	case len(plan.Refusals) > 0:
		return refuse(text.Line(strings.TrimSuffix(plan.Refusals[0], ".")) + ".")
	case plan.Empty():
		return nil, nil
	case flags.dryRun && unwritable != "":
		return nil, a.print(canvas.Faint("This was a dry run, and not tried on a server (" + unwritable + "). Nothing was written."))
	case flags.dryRun:
		return nil, a.print(canvas.Faint("This was a dry run, which the server accepted. Nothing was written."))
	case unwritable != "":
		return refuse(unwritable + ".")
	}
	if why := a.confirm(src.Ctx, plan, flags); why != "" {
		return refuse(why)
	}
	status := a.follow(src, src.Writer.NewRun(plan, actions.RunOptions{AcceptRisk: true, NoWait: !flags.wait, Timeout: flags.timeout}))
	lines = look.Outcome(status)
	if status.Job && status.Err != nil {
		lines = append(lines, nil, canvas.Plain(present.Tally(status)+"."))
	}
	if len(plan.Skipped) > 0 {
		lines = append(lines, canvas.Of(themes.Drift, fmt.Sprintf("%s Skipped %s, for the reasons above.", look.Warning, text.Count(len(plan.Skipped), "blocked object"))))
	}
	if status.Err == nil && !flags.wait && !status.Job {
		lines = append(lines, canvas.Faint("The writes were accepted, and not followed."))
	}
	if status.Replanned != nil && !flags.yes {
		return status.Replanned, a.print(append(lines, nil, canvas.Plain("The plan is now:"), nil)...)
	}
	if status.Replanned != nil || status.Job && status.Err != nil {
		lines = append(lines, canvas.Faint("Run it again to go on from the cluster as it is now."))
	}
	return nil, found(a.print(lines...), status.Err != nil || len(plan.Skipped) > 0)
}

// leftOut lists the changes that a repair makes only on request.
func leftOut(plan *actions.Plan) []string {
	var lines []string
	for _, c := range plan.Choices {
		if !c.Selected && c.Flag != "" {
			lines = append(lines, fmt.Sprintf("%s (%s; %s selects it)", c.Label, c.Why, c.Flag))
		}
	}
	return lines
}
