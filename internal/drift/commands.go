package drift

import (
	"path"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// A command names at most this many targets or keys.
const mostNamed = 4

// Commands carry out the remedy. One command of ours covers the whole problem; a command of oc is for its first finding.
// With wide set, a command may say --all in place of many targets.
func (p *Problem) Commands(wide bool) []string {
	first := p.First()
	targets := p.targets()
	if wide && len(targets) > mostNamed {
		targets = []string{"--all"}
	}
	switch cure := p.cureCommand(wide); {
	case cure != "":
		return []string{cure}
	case len(targets) == 0:
		return first.Commands()
	case first.movesTaints:
		return []string{ours("repair", append(targets, "--move-taints")...)}
	case len(first.Fix.Edits) > 0:
		return []string{ours("repair", slices.Concat(targets, p.repairFlags())...)}
	case first.Outdated && len(p.Findings) > 1:
		return []string{ours("replace", targets...)}
	default:
		return first.Commands()
	}
}

// CommandsAreExample reports whether each finding has commands of its own, of which Commands gives the first's.
func (p *Problem) CommandsAreExample() bool {
	own := p.First().Commands()
	differs := func(f *Finding) bool { return !slices.Equal(f.Commands(), own) }
	return slices.Equal(p.Commands(true), own) && slices.ContainsFunc(p.Findings, differs)
}

// targets names a lone machine, and otherwise sets, which stand for their machines.
func (p *Problem) targets() []string {
	if machines := p.Machines(); len(machines) == 1 && len(p.Sets()) <= 1 {
		return []string{machineTarget(machines[0])}
	}
	return distinct(p.Findings, func(f *Finding) string {
		switch {
		case f.Group.Kind == join.OfSet:
			return setTarget(f.Group.Set())
		case f.Machine != "":
			return machineTarget(f.machineID())
		default:
			return ""
		}
	})
}

// repairFlags narrow a repair to the problem, and opt in where that is needed.
func (p *Problem) repairFlags() []string {
	first := p.First()
	flags := []string{"--rule", first.Rule}
	keys := p.Keys()
	switch {
	case len(keys) > mostNamed:
		flags = []string{"--cause", p.ID}
	case len(keys) > 0:
		flags = []string{"--key", strings.Join(keys, ",")}
	}
	switch {
	case first.Fix.StopsSync:
		return append(flags, "--include-taints")
	case first.Fix.OptIn != "":
		return append(flags, "--include-unknown")
	default:
		return flags
	}
}

func machineTarget(id join.ID) string { return path.Join("machine", id.Namespace) + "/" + id.Name }

func setTarget(id join.ID) string { return path.Join("machineset", id.Namespace) + "/" + id.Name }

func pairTarget(p *join.Pair) string {
	if p.Shown().Set != nil {
		return setTarget(p.ID)
	}
	return machineTarget(p.ID)
}

// ours is a command of machinetui.
func ours(command string, arguments ...string) string {
	return text.Command(append([]string{"machinetui", command}, arguments...)...)
}

func ocDescribe(o *object.Object) string { return object.Command("describe", o.Ref) }
