// Package cli is the command line: cobra commands and flags. Package report has what they print.
package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/machinetui/machinetui/internal/config"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// The exit codes.
const (
	exitClean     = 0
	exitFound     = 1
	exitCannotRun = 2
)

// errFound ends a command that ran, and has already printed what it found, refused or failed at.
var errFound = errors.New("found")

// app is the state of one invocation.
type app struct {
	// name is how the user calls the program: machinetui, or oc machinetui.
	name           string
	stdin          io.Reader
	stdout, stderr io.Writer
	status         statusLine

	connection connectionFlags
	from       []string
	demo       demoFlag
	readOnly   bool
	configFile string
	logFile    string
	// baselineFile is the dashboard's --baseline.
	baselineFile string
	// at is --at, and recordFile the --record of the dashboard and of watch.
	at         momentFlag
	recordFile string
	// rewinds is set once the dashboard opens its source, as it can leave the moment of --at.
	rewinds bool
	// needsHistory is set by the commands that tell what has happened, before they open their source.
	needsHistory bool

	// config has the flags laid over it.
	config config.Config
	themes []themes.Theme
	log    io.Writer
	// loaded is the command's source, once it has loaded.
	loaded *source.Source
	// onInterrupt, while set, takes Ctrl+C in place of ending the command.
	onInterrupt atomic.Pointer[func()]
	// ownsTerminal is set once the dashboard runs, which must restore the terminal before the process ends.
	ownsTerminal atomic.Bool
}

// Main runs the program and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	setPace(commandPace)
	a := &app{name: displayName(args[0]), stdin: stdin, stdout: stdout, stderr: stderr}
	a.status = statusLine{out: stderr, quietSince: time.Now()}
	root := a.rootCommand()
	root.SetArgs(args[1:])
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := a.untilInterrupted(root.ExecuteContext)
	switch {
	case err == nil:
		return exitClean
	case errors.Is(err, errFound):
		return exitFound
	default:
		a.say("error: %s", strings.ReplaceAll(err.Error(), "\n\t", "\n  "))
		return exitCannotRun
	}
}

// displayName tells from the file's name whether it runs as a plugin.
func displayName(program string) string {
	base := strings.TrimSuffix(filepath.Base(program), ".exe")
	if host, ok := strings.CutSuffix(base, "-machinetui"); ok && (host == "oc" || host == "kubectl") {
		return host + " machinetui"
	}
	return "machinetui"
}

// say writes a note for the person, not for a script, to standard error.
func (a *app) say(format string, args ...any) {
	_, _ = fmt.Fprintln(&a.status, text.Block(text.WithoutUserinfo(fmt.Sprintf(format, args...))))
}

func (a *app) rootCommand() *cobra.Command {
	var flags config.Config
	root := &cobra.Command{
		Use:   "machinetui",
		Short: "Watch, guide and triage the move from Machine API to Cluster API",
		Long: `A live tree of every MachineSet down to its Machines, infra machines and Nodes, with drift
and sync faults highlighted, and keys to migrate, scale, replace and repair. Every write is shown
as a plan first. When standard output is no terminal, the tree is printed instead.

While OpenShift moves from Machine API to Cluster API, each set and machine exists in both. One
copy is authoritative, and the other is its mirror. A flip makes the other copy authoritative.

Exit codes: 0 clean or done; 1 something found, not ready, refused or failed; 2 could not run, or could not see.`,
		Example: `  machinetui                      # the cluster of your kubeconfig
  machinetui --demo               # try it, with no cluster
  machinetui --demo=hub           # the same, as a Cluster API management cluster
  machinetui --from must-gather/  # a dump, read-only`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: a.name},
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			return a.setUp(cmd, flags)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			// The dashboard may outlive the current context, so the commands that it offers name its own.
			a.connection = a.connection.pinned()
			a.ownsTerminal.Store(isTerminal(a.stdout))
			return a.dashboard(cmd.Context())
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		var invalid *pflag.InvalidValueError
		if errors.As(err, &invalid) && invalid.GetFlag().Value.Type() == "bool" && errors.Is(err, strconv.ErrSyntax) {
			err = fmt.Errorf("--%s takes true, false or no value, not %q", invalid.GetFlag().Name, invalid.GetValue())
		}
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})

	root.Flags().StringVar(&a.baselineFile, "baseline", "", "mark the rows that differ from this snapshot or dump `file`")
	a.addRecordFlag(root)
	root.Flags().BoolVar(&flags.Bell, "bell", false, "ring the terminal's bell on a new error and at a job's end")
	f := root.PersistentFlags()
	f.StringArrayVar(&a.from, "from", nil, "read a must-gather, archive, recording, YAML or JSON `path` in place of a cluster (repeatable; - is standard input)")
	f.Var(&a.at, "at", "with --from: the moment of a recording to open, or when a dump was taken (RFC 3339)")
	a.demo.register(root)
	f.BoolVar(&a.readOnly, "read-only", false, "forbid every write")
	f.StringVar(&a.configFile, "config", "", "config `file` (default $XDG_CONFIG_HOME/machinetui/config.yaml)")
	f.StringVar(&a.logFile, "log-file", "", "append the client's logs, API warnings and credential plugins' output to this `file`")
	f.StringVar(&flags.Theme, "theme", themes.Auto, "auto, dark, light, high-contrast, colour-blind, terminal, or the `name` of your own")
	f.BoolVar(&flags.ASCII, "ascii", false, "draw with ASCII only")
	f.BoolVar(&flags.Mouse, "mouse", false, "use the mouse wheel and clicks in the dashboard")
	a.connection.register(f)
	_ = root.RegisterFlagCompletionFunc("theme", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		all, _ := themes.Load(config.ThemeDir())
		return themeNames(all), cobra.ShellCompDirectiveNoFileComp
	})
	_ = root.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return a.connection.contexts(), cobra.ShellCompDirectiveNoFileComp
	})

	root.AddGroup(&cobra.Group{ID: "read", Title: "Reading:"}, &cobra.Group{ID: "write", Title: "Writing:"})
	for group, commands := range map[string][]*cobra.Command{
		"read": {
			a.treeCommand(), a.checkCommand(), a.readinessCommand(), a.impactCommand(), a.timelineCommand(), a.watchCommand(),
			a.diffCommand(), a.snapshotCommand(), a.convertCommand(),
		},
		"write": append(a.writeCommands(), a.historyCommand()),
		"":      {a.rbacCommand(), a.versionCommand()},
	} {
		for _, cmd := range commands {
			cmd.GroupID = group
			root.AddCommand(cmd)
		}
	}
	a.finishHelp(root)
	return root
}

func themeNames(all []themes.Theme) []string {
	names := []string{themes.Auto}
	for _, t := range all {
		names = append(names, t.Name())
	}
	return names
}

// needsConfig is false for the commands that must work even when the user's files are broken.
func needsConfig(cmd *cobra.Command) bool {
	if cmd.HasParent() && cmd.Parent().Name() == "completion" {
		return false
	}
	return !slices.Contains([]string{"version", "help", cobra.ShellCompRequestCmd}, cmd.Name())
}

// setUp reads the user's files and lays the flags over them.
func (a *app) setUp(cmd *cobra.Command, flags config.Config) error {
	if !needsConfig(cmd) {
		return a.openLog()
	}
	if err := a.connection.check(); err != nil {
		return err
	}
	var broken map[string]error
	a.themes, broken = themes.Load(config.ThemeDir())
	names := slices.AppendSeq(append(themeNames(a.themes), "color-blind"), maps.Keys(broken))
	var err error
	a.config, err = config.Load(a.configFile, names)
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("theme") || a.config.Theme == "" {
		a.config.Theme = flags.Theme
	}
	if cmd.Flags().Changed("ascii") {
		a.config.ASCII = flags.ASCII
	} else if isTerminal(a.stdout) && !terminalHasUnicode() {
		a.config.ASCII = true
	}
	if cmd.Flags().Changed("mouse") {
		a.config.Mouse = flags.Mouse
	}
	if cmd.Flags().Changed("bell") {
		a.config.Bell = flags.Bell
	}
	if err := broken[a.config.Theme]; err != nil {
		return fmt.Errorf("theme: %w", err)
	}
	for _, err := range broken {
		a.say("warning: theme left out: %s", err)
	}
	if _, found := themes.Find(a.themes, a.config.Theme, false); !found {
		return fmt.Errorf("--theme: unknown theme %q; %s", a.config.Theme, text.Suggest(a.config.Theme, themeNames(a.themes)))
	}
	return a.openLog()
}
