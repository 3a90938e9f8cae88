package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/present"
	"github.com/machinetui/machinetui/internal/text"
)

// parseTargets also takes the spellings that oc get -o name prints.
func parseTargets(args []string) ([]actions.Target, error) {
	var targets []actions.Target
	for _, arg := range args {
		resource, name, _ := strings.Cut(arg, "/")
		kind, _, _ := strings.Cut(strings.ToLower(resource), ".")
		if kind = strings.TrimSuffix(kind, "s"); name == "" || kind != "machine" && kind != "machineset" {
			return nil, fmt.Errorf("%q is no target: write machineset/NAME or machine/NAME", arg)
		}
		targets = append(targets, actions.Target{Machine: kind == "machine", Name: name})
	}
	return targets, nil
}

func allTargets(s *fleet.Snapshot) []actions.Target {
	var targets []actions.Target
	for g := range s.Groups.All() {
		if g.SetPair() != nil {
			targets = append(targets, actions.Target{Name: g.ID.Name})
		}
		for _, m := range g.Machines {
			targets = append(targets, actions.Target{Machine: true, Name: m.Name})
		}
	}
	return targets
}

// resolve checks that each target exists, under its name or under the short one that the dashboard shows.
func resolve(s *fleet.Snapshot, targets []actions.Target) ([]actions.Target, error) {
	all, resolved := allTargets(s), slices.Clone(targets)
	for i, t := range targets {
		if long := (actions.Target{Machine: t.Machine, Name: s.ClusterName() + "-" + t.Name}); !slices.Contains(all, t) && slices.Contains(all, long) {
			resolved[i] = long
		}
		if slices.Contains(all, resolved[i]) {
			continue
		}
		var names []string
		for _, other := range all {
			names = append(names, other.String())
		}
		err := fmt.Errorf("%s was not found; %s", t, text.Suggest(t.String(), names))
		if unseen := present.Unseen(s); unseen != "" {
			err = fmt.Errorf("%w (%s)", err, unseen)
		}
		return nil, err
	}
	return resolved, nil
}

// completeTargets offers the names of the source that the other flags select, of one kind unless that is empty.
func (a *app) completeTargets(kind string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
		defer cancel()
		src, s, err := a.load(ctx)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer src.Close()
		var offered []string
		for _, t := range allTargets(s) {
			if name := text.Line(t.String()); strings.HasPrefix(name, kind) && strings.HasPrefix(name, typed) && !slices.Contains(args, name) {
				offered = append(offered, name)
			}
		}
		return offered, cobra.ShellCompDirectiveNoFileComp
	}
}
