package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// version is set by the Makefile. A plain go install leaves it to the build's own record.
var version string

func buildVersion() string {
	v := version
	revision := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		v = cmp.Or(v, info.Main.Version)
		for _, s := range info.Settings {
			if s.Key == "vcs.revision" {
				revision = "commit " + s.Value + ", "
			}
		}
	}
	return fmt.Sprintf("%s (%s%s, %s/%s)", cmp.Or(v, "(devel)"), revision, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version of this build", Example: "  machinetui version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(a.stdout, "machinetui", buildVersion())
			return err
		},
	}
}

// finishHelp gives cobra's own commands examples, spells every example as the program was called,
// and keeps kubectl's many connection flags from burying a command's own.
func (a *app) finishHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		switch {
		case cmd.Name() == "help":
			cmd.Example = "  machinetui help migrate"
		case cmd.Name() == "completion":
			cmd.Example = "  source <(machinetui completion bash)"
		case cmd.Example == "":
			cmd.Example = fmt.Sprintf("  machinetui completion %s > machinetui.%[1]s", cmd.Name())
		}
		cmd.Example = strings.ReplaceAll(cmd.Example, "machinetui ", a.name+" ")
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(root)

	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		a.connection.set.VisitAll(func(f *pflag.Flag) { f.Hidden = true })
		help(cmd, args)
		a.connection.set.VisitAll(func(f *pflag.Flag) { f.Hidden = false })
		if cmd == root {
			cmd.Printf("\nConnection flags, as in kubectl:\n%s", a.connection.set.FlagUsages())
		} else {
			cmd.Printf("\nkubectl's connection flags apply too (--kubeconfig, --context, --as, ...); see %s --help.\n", a.name)
		}
	})
}
