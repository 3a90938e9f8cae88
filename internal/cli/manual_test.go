package cli

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/lab"
)

func TestGeneratedCommandTable(t *testing.T) {
	var b strings.Builder
	b.WriteString("| Command | Does | `-o`, besides text |\n|---|---|---|\n")
	for _, cmd := range (&app{name: "machinetui"}).rootCommand().Commands() {
		if cmd.Hidden || cmd.Name() == "help" {
			continue
		}
		var formats []string
		if output := cmd.Flags().Lookup("output"); output != nil {
			formats = slices.DeleteFunc(strings.Split(output.Value.Type(), "|"), func(format string) bool { return format == "text" })
		}
		fmt.Fprintf(&b, "| `%s` | %s | %s |\n", strings.ReplaceAll(cmd.Use, "|", `\|`), cmd.Short, strings.Join(formats, ", "))
	}
	fixture.GoldenSection(t, "../../docs/commands.md", b.String())
}

var (
	shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```")
	// exampleLine matches the arguments of a command, and the file to which its output goes. A pipe or a comment ends it.
	exampleLine = regexp.MustCompile(`(?m)^machinetui\b([^|#>\n]*)(?:> *(\S+))?`)
	moment      = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]+Z`)
)

// TestTheManualsCommandsRun runs each page's examples in order, on the demo's cluster and in a folder that
// holds the files that they name. Those that write get --dry-run.
func TestTheManualsCommandsRun(t *testing.T) {
	repository, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	root := os.DirFS(repository)
	invoke(t, 0, nil, "version") // For its home, which the rest of the test shares.
	t.Chdir(t.TempDir())
	demo := sim.Demo(time.Now())
	serveDemo(t, demo)
	writeExampleFiles(t, demo)
	examples := 0
	for _, page := range fixture.ManualPages(t, root) {
		text, err := fs.ReadFile(root, page)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range shellBlock.FindAllStringSubmatch(string(text), -1) {
			lines := exampleLine.FindAllStringSubmatch(block[1], -1)
			if len(lines) != strings.Count(block[1], "machinetui ") {
				t.Errorf("%s has a command that does not begin its line:\n%s", page, block[1])
			}
			for _, line := range lines {
				examples++
				t.Run(page+" "+strings.TrimSpace(line[1]), func(t *testing.T) { runExample(t, line[1], line[2]) })
			}
		}
	}
	if examples == 0 {
		t.Error("no example was found")
	}
}

func writeExampleFiles(t *testing.T, demo []*unstructured.Unstructured) {
	t.Helper()
	write := func(name string, data []byte) {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("must-gather/objects.json", fixture.Recording(t, "healthy-mapi").JSON())
	for _, o := range demo {
		if o.GetKind() == "MachineSet" && o.GetNamespace() == "openshift-machine-api" && strings.HasSuffix(o.GetName(), "worker-2a") {
			o = o.DeepCopy()
			delete(o.Object, "status")
			o.Object["metadata"] = map[string]any{"name": o.GetName(), "namespace": o.GetNamespace()}
			data, _ := o.MarshalJSON()
			write("clusters/prod/worker-2a.json", data)
		}
	}
}

// serveDemo makes the objects the cluster of the kubeconfig. Building a demo for each example would take most of the time.
func serveDemo(t *testing.T, objects []*unstructured.Unstructured) {
	t.Helper()
	server := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(*httputil.ProxyRequest) {}, Transport: sim.NewServer(objects).Config().Transport, ErrorLog: log.New(io.Discard, "", 0),
	})
	t.Cleanup(server.Close)
	if err := lab.WriteKubeconfig(os.Getenv("KUBECONFIG"), &rest.Config{Host: server.URL}); err != nil {
		t.Fatal(err)
	}
}

// endOfRecording stands in for each moment that an example names.
func endOfRecording(t *testing.T) string {
	t.Helper()
	var stdout strings.Builder
	Main([]string{"machinetui", "check", "--from", "window.rec", "-o", "json"}, nil, &stdout, io.Discard)
	var got struct{ Source struct{ Time string } }
	invocation{t: t, stdout: stdout.String()}.decode(&got)
	return got.Source.Time
}

func runExample(t *testing.T, line, redirect string) {
	args := strings.Fields(moment.ReplaceAllStringFunc(line, func(string) string { return endOfRecording(t) }))
	cmd := parseExample(t, args)
	if cmd.Flags().Lookup("dry-run") != nil {
		args = append(args, "--dry-run")
	}
	switch cmd.Name() {
	case "undo": // Dry runs leave no job to undo, so it is only parsed.
	case "watch":
		watchUntilItSpeaks(t, args)
	default:
		var stdout, stderr strings.Builder
		if Main(append([]string{"machinetui"}, args...), strings.NewReader(""), &stdout, &stderr) == exitCannotRun {
			t.Fatalf("exit 2\n%s%s", &stdout, &stderr)
		}
		if redirect != "" {
			if err := os.WriteFile(redirect, []byte(stdout.String()), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func parseExample(t *testing.T, args []string) *cobra.Command {
	t.Helper()
	cmd, flags, err := (&app{name: "machinetui"}).rootCommand().Find(args)
	if err == nil {
		err = cmd.ParseFlags(flags)
	}
	if err == nil {
		err = cmd.ValidateArgs(cmd.Flags().Args())
	}
	if err != nil {
		t.Fatal(err)
	}
	return cmd
}

// interrupter ends a command at its first output.
type interrupter context.CancelCauseFunc

func (i interrupter) Write(p []byte) (int, error) {
	i(errInterrupted)
	return len(p), nil
}

func watchUntilItSpeaks(t *testing.T, args []string) {
	t.Helper()
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	root := (&app{name: "machinetui", stdout: io.Discard, status: statusLine{out: interrupter(cancel)}}).rootCommand()
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); err != nil {
		t.Fatal(err)
	}
}
