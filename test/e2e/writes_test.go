//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/termtest"
)

// These are in healthy-mapi, under the short names that commands accept.
const (
	setA     = "machineset/worker-us-east-2a"
	machineB = "machine/worker-us-east-2b-6xqnp"
)

var (
	previewedPatch = regexp.MustCompile(`(?m)^ +(\{.*\})$`)
	precondition   = regexp.MustCompile(`"metadata":\{"resourceVersion":"\d+"\},|,"resourceVersion":"\d+"`)
)

// apply confirms a plan, and checks that exactly what it showed was sent, each patch with a precondition.
func (c *cluster) apply(args ...string) output {
	c.t.Helper()
	before := len(c.writes())
	out := c.run(0, append(args, "--yes", "--accept-risk", "--verbose")...)
	var shown, sent []string
	for _, match := range previewedPatch.FindAllStringSubmatch(out.text, -1) {
		shown = append(shown, match[1])
	}
	records := c.history()
	requests := c.writes()
	if len(records) != len(requests) {
		c.t.Fatalf("the journal has %d writes, and %d were sent", len(records), len(requests))
	}
	for i, r := range requests[before:] {
		if r.Method == http.MethodPatch && (r.ContentType != string(types.MergePatchType) || !precondition.Match(r.Body)) {
			c.t.Errorf("%s got %s %s, not a merge patch with a precondition", r.Path, r.ContentType, r.Body)
		}
		// A write that loses a race with a controller is refused, and sent again.
		if records[before+i].Result == journal.Applied {
			sent = append(sent, precondition.ReplaceAllString(string(r.Body), ""))
		}
	}
	// A step is passed over only when a controller has made its change first.
	unsent := shown
	for _, patch := range sent {
		if i := slices.Index(unsent, patch); i >= 0 {
			unsent = unsent[i+1:]
		} else {
			c.t.Errorf("%s was not shown, or not in this order", patch)
		}
	}
	if len(sent) == 0 || len(sent)+strings.Count(out.text, "(already in place)") != len(shown) {
		c.t.Errorf("sent:\n%s\nshown:\n%s", strings.Join(sent, "\n"), strings.Join(shown, "\n"))
	}
	return out
}

func (c *cluster) history() []journal.Record {
	c.t.Helper()
	data, err := c.command("history", "-o", "json").Output()
	must(c.t, err)
	var history struct{ Writes []journal.Record }
	must(c.t, json.Unmarshal(data, &history))
	return history.Writes
}

func (c *cluster) wroteNothing() {
	c.t.Helper()
	for _, r := range c.writes() {
		c.t.Errorf("sent %s %s %s", r.Method, r.Path, r.Body)
	}
}

// onWrite shows each write to handle before the server sees it. Handle reports whether it has answered.
func (c *cluster) onWrite(handle func(http.ResponseWriter, *http.Request) bool) {
	c.proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		return isWrite(r.Method, r.URL.Path, r.URL.Query().Has("dryRun")) && handle(w, r)
	})
}

// race has another client patch a MAPI set just ahead of the binary's next write to it.
func (c *cluster) race(patch string) {
	var once sync.Once
	c.onWrite(func(_ http.ResponseWriter, r *http.Request) bool {
		once.Do(func() {
			sets := c.server.Resource(object.MAPISet)
			_, err := sets.Patch(r.Context(), path.Base(r.URL.Path), types.MergePatchType, []byte(patch), metav1.PatchOptions{})
			if err != nil {
				c.t.Error(err)
			}
		})
		return false
	})
}

func (c *cluster) hasReplicas(suffix string, want int32) {
	c.t.Helper()
	if got := c.get(object.MAPISet, suffix).Set.Desired(); got != want {
		c.t.Errorf("%s asks for %d replicas, want %d", suffix, got, want)
	}
}

// shortGrace spares a test the wait for loaded faults to count, as the server makes every object new.
func (c *cluster) shortGrace() string {
	file := filepath.Join(c.home, "config.yaml")
	must(c.t, os.WriteFile(file, []byte("grace: {settle: 100ms, flip: 100ms}"), 0o600))
	return "--config=" + file
}

func loadBalancersOf(master *object.Object) []any {
	listed, _ := master.Field("spec", "providerSpec", "value", "loadBalancers").([]any)
	return listed
}

func TestAMasterGoesThereAndBackWithItsLoadBalancers(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "healthy-mapi").control(sim.Options{Step: 50 * time.Millisecond})
	for _, to := range []object.Side{object.CAPI, object.MAPI} {
		c.apply("flip", "machine/master-1", "--to", to.Flag())
		master := c.get(object.MAPIMachine, "master-1")
		listed := loadBalancersOf(master)
		if master.Migration.Actual != to || !master.Condition(object.Synchronized).True() || len(listed) != 2 {
			t.Fatalf("on %s: %+v, %+v, load balancers %v", to, master.Migration, master.Condition(object.Synchronized), listed)
		}
	}
	c.run(0, "check")
}

func TestAMasterThatLostItsLoadBalancersComesBackWithThem(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "master-loadbalancers").control(sim.Options{})
	c.apply("flip", "machine/master-1", "--to", "mapi")
	if listed := loadBalancersOf(c.get(object.MAPIMachine, "master-1")); len(listed) != 2 {
		t.Errorf("load balancers %v", listed)
	}
}

func TestRepairFixesTheRecordings(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{
		"mapi-template-edit":   nil,
		"stale-infra-metadata": nil,
		"master-loadbalancers": nil,
		"host-affinity":        {"--rule=dedicated-host", "--host=drop-affinity"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := serveRecording(t, name).control(sim.Options{})
			repair := append([]string{"repair", "--all", c.shortGrace()}, flags...)
			c.apply(repair...).says("the findings are gone and stay gone")

			report, _ := c.command("check", "-o", "json", c.shortGrace()).Output() // What no patch fixes makes it exit 1.
			var check struct {
				Findings []struct {
					Rule, Message string
					Object        object.Ref
					Repairable    bool
				}
			}
			must(t, json.Unmarshal(report, &check))
			for _, f := range check.Findings {
				if f.Repairable || f.Rule == "load-balancers" || f.Rule == "dedicated-host" && f.Object.Kind == "AWSMachineTemplate" {
					t.Errorf("still there: %+v", f)
				}
			}
			written := len(c.writes())
			c.run(0, append(repair, "--yes")...).says("Nothing to repair")
			if len(c.writes()) != written {
				t.Error("a second repair wrote again")
			}
		})
	}
}

func TestRepairLeavesAHealthyClusterAlone(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "healthy-mixed").control(sim.Options{})
	c.run(0, "repair", "--all", "--yes", "--include-unknown", "--include-taints").says("Nothing to repair.")
	c.wroteNothing()
}

// sides counts the MAPI sets and machines by everything that a migration decides.
func (c *cluster) sides() map[string]int {
	counts := map[string]int{}
	for _, o := range append(c.list(object.MAPISet), c.list(object.MAPIMachine)...) {
		state := fmt.Sprint(o.Kind, " ", o.Migration.Requested, " ", o.Migration.Actual)
		if o.Set != nil {
			state += " " + string(o.Set.Template.Authority)
		}
		if !strings.Contains(o.Name, "master") || o.Migration.Requested != object.MAPI {
			counts[state]++
		}
	}
	return counts
}

// kill runs a command until it is about to send its nth write, and kills it a delay later.
func (c *cluster) kill(nth int32, delay time.Duration, args ...string) {
	c.t.Helper()
	var text strings.Builder
	started := make(chan struct{})
	cmd := c.command(args...)
	cmd.Stdout = &text
	cmd.Stderr = &text
	var seen atomic.Int32
	c.onWrite(func(http.ResponseWriter, *http.Request) bool {
		if seen.Add(1) == nth {
			<-started
			time.AfterFunc(delay, func() { _ = cmd.Process.Kill() })
		}
		return false
	})
	defer c.proxy.Intercept(nil)
	must(c.t, cmd.Start())
	close(started)
	err := cmd.Wait()
	failed := cmd.ProcessState.Exited() && err != nil
	if failed || seen.Load() < nth {
		c.t.Fatalf("the job ended by itself after %d writes: %v\n%s", seen.Load(), err, &text)
	}
}

// expireLeases spares a test the wait for a killed job's Lease.
func (c *cluster) expireLeases() {
	c.t.Helper()
	leases := kubernetes.NewForConfigOrDie(c.server.ControllerConfig()).CoordinationV1().Leases(object.MAPINamespace)
	list, err := leases.List(c.t.Context(), metav1.ListOptions{LabelSelector: object.JobLabel})
	must(c.t, err)
	for _, lease := range list.Items {
		const longAgo = `{"spec":{"renewTime":"2020-01-01T00:00:00.000000Z"}}`
		_, err := leases.Patch(c.t.Context(), lease.Name, types.MergePatchType, []byte(longAgo), metav1.PatchOptions{})
		must(c.t, err)
	}
}

// splitSets lists the sets that ask for one side and have a machine that asks for the other.
func (c *cluster) splitSets() []string {
	sides := map[string]object.Side{}
	for _, set := range c.list(object.MAPISet) {
		sides[set.Name] = set.Migration.Requested
	}
	var split []string
	for _, m := range c.list(object.MAPIMachine) {
		set := m.Owner("MachineSet")
		if set != "" && sides[set] != m.Migration.Requested && !slices.Contains(split, set) {
			split = append(split, set)
		}
	}
	return split
}

func TestAFleetMigratesAndComesBack(t *testing.T) {
	t.Parallel()
	const perSet = 5
	sets := 4
	if fixture.Long() {
		sets = 20
	}
	c := serve(t, sim.Fleet(time.Now(), sets, perSet)).control(sim.Options{Step: 20 * time.Millisecond})
	instances := func() (ids []string) {
		for _, m := range c.list(object.MAPIMachine) {
			ids = append(ids, m.UID+m.Machine.ProviderID)
		}
		return ids
	}
	before := instances()
	random := rand.New(rand.NewPCG(2026, 12))
	for _, to := range []object.Side{object.CAPI, object.MAPI} {
		job := []string{"migrate", "--all", "--to", to.Flag(), "--concurrency", "8", "--yes", "--accept", "drain-skipped"}
		// The kills are aimed at the canary, at the first set, and at the machines of a later one.
		for _, nth := range []int32{1, perSet + 1, int32(3 + random.IntN(perSet))} {
			c.kill(nth, time.Duration(random.IntN(80))*time.Millisecond, job...)
			c.expireLeases()
			if split := c.splitSets(); len(split) > 1 {
				t.Errorf("a kill left %v split", split)
			}
		}
		c.run(0, job...)

		want := map[string]int{fmt.Sprint("MachineSet ", to, " ", to, " ", to): sets, fmt.Sprint("Machine ", to, " ", to): sets * perSet}
		if got := c.sides(); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		written := len(c.writes())
		c.run(0, job...).says("nothing left to move")
		if len(c.writes()) != written {
			t.Error("a finished job wrote again")
		}
		c.run(0, "check")
	}
	if !slices.Equal(instances(), before) {
		t.Error("machines were replaced")
	}
}

func TestMigrateSelectsSkipsAndStopsOnCtrlC(t *testing.T) {
	t.Parallel()
	var held atomic.Bool
	held.Store(true)
	c := serveRecording(t, "flip-blocked").control(sim.Options{Ignore: func(kind, _ string) bool { return kind == "Machine" && held.Load() }})
	job := []string{"migrate", "machineset/worker-us-east-2a", "machineset/infra-us-east-2c", "--to", "capi", "--yes", "--accept-risk", "--reason", "CHG-1042"}

	term := c.terminal(job...).Sees("It is Migrating")
	c.run(0, "scale", setA, "--replicas", "3", "--dry-run").says("other-job", "CHG-1042")
	term.Press("ctrl+c").Sees("stopping once the work under way")
	held.Store(false)
	if code := term.Sees("stopped on request").Sees("1 done, 0 running, 0 failed, 3 total").Wait(); code != 1 {
		t.Errorf("exit code %d, want 1", code)
	}
	c.run(1, job...).says("Done in", "Skipped 2 blocked objects", "taint")
	records := c.history()
	if first := records[0]; first.Job == records[len(records)-1].Job || first.User == "" || first.Reason != "CHG-1042" {
		t.Errorf("the journal has %+v", records)
	}
	c.run(0, "migrate", "-l", object.MAPISetLabel+"=demo-7xk2p-worker-us-east-2a", "--to", "capi").says("nothing left to move")
	c.run(2, "migrate", "-l", "team=nobody", "--to", "capi").says("no set matches")
}

func TestAJobEndsWellWithoutALeaseOrAReader(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "healthy-mapi").control(sim.Options{})
	var stderr strings.Builder
	cmd := c.command("migrate", machineB, "--to", "capi", "--yes", "--accept-risk")
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	c.proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		takesLease := strings.Contains(r.URL.Path, "/leases") && r.Method != http.MethodGet
		if takesLease {
			_ = stdout.Close()
			http.Error(w, "no role grants it", http.StatusForbidden)
		}
		return takesLease
	})
	if err := cmd.Run(); err != nil || !strings.Contains(stderr.String(), "Others cannot see this job") {
		t.Errorf("%v\n%s", err, &stderr)
	}
	if m := c.get(object.MAPIMachine, "6xqnp").Migration; m.Actual != object.CAPI {
		t.Errorf("got %+v", m)
	}
}

func TestTheCanaryStopsTheJobWhenNothingRunsItAfterwards(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "healthy-mapi").control(sim.Options{Ignore: func(kind, _ string) bool { return kind == "AWSMachine" }})
	c.run(1, "migrate", "--all", "--to", "capi", "--yes", "--accept-risk", c.shortGrace()).
		says("a new error appeared", "0 done, 0 running, 1 failed")
	if counts := c.sides(); counts["Machine ClusterAPI ClusterAPI"] != 1 || counts["MachineSet MachineAPI MachineAPI MachineAPI"] != 3 {
		t.Errorf("more than the canary moved: %v", counts)
	}
}

func TestAConflict(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "healthy-mapi")
	c.race(`{"spec":{"replicas":5}}`)
	c.run(1, "scale", setA, "--replicas", "3", "--yes", "--wait=false").says("spec.replicas", "is now 5, not 2", "Nothing was written")
	c.hasReplicas("2a", 5)

	c.race(`{"metadata":{"annotations":{"unrelated":"yes"}}}`)
	c.apply("scale", setA, "--replicas", "6", "--wait=false")
	c.hasReplicas("2a", 6)

	term := c.terminal("scale", setA, "--replicas", "8", "--wait=false").Sees("scale from 6 to 8").Sees("[y/N]")
	c.patch(object.MAPISet, "2a", `{"spec":{"replicas":7}}`)
	term.Press("y", "enter").Sees("The plan is now").Sees("scale from 7 to 8").Until("the second question", asks)
	c.hasReplicas("2a", 7)
	term.Press("y", "enter").Sees("Done").Wait()
	c.hasReplicas("2a", 8)
}

func asks(screen string) bool { return strings.HasSuffix(strings.TrimSpace(screen), "[y/N]") }

func TestAWriteWhoseOutputIsRedirectedStillTellsTheTerminal(t *testing.T) {
	t.Parallel()
	inShell := func(redirection string) *termtest.Term {
		script := `"$0" --demo scale machineset/worker-2a --replicas 4 --accept-risk ` + redirection
		return termtest.Start(t, termtest.Options{Path: "/bin/sh", Args: []string{"-c", script, termtest.Binary(t)}, Timeouts: patience})
	}
	toFile := inShell("> /dev/null").Until("the question", asks)
	toFile.Sees("Scale machineset/worker-2a up, from 3 to 4. The plan went to standard output.").Press("n", "enter").Wait()

	// The reader has gone by the time of the outcome, as after Ctrl+C.
	inShell("| head -n 1").Until("the question", asks).Press("y", "enter").Sees("could not be printed").Sees("Done in").Wait()
}

func TestADenial(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "healthy-mapi").control(sim.Options{})
	c.logIn("read.yaml")
	c.run(1, "flip", machineB, "--to", "capi", "--yes").
		says("you may not patch machines.machine.openshift.io in openshift-machine-api", "machinetui rbac")
	c.wroteNothing()

	c.logIn("read.yaml", "write.yaml")
	c.onWrite(func(w http.ResponseWriter, _ *http.Request) bool {
		if c.get(object.MAPIMachine, "master-0").HasLabel(object.CAPIControlPlaneLabel) {
			http.Error(w, "the change freeze denied the request", http.StatusForbidden)
			return true
		}
		return false
	})
	c.run(1, "flip", "machine/master-0", "--to", "capi", "--yes", "--accept-risk").
		says("the change freeze", "Written\n✓ keep its load balancers", "Not written\n· request the flip")
	c.run(0, "history").says("applied", "failed", "the change freeze")
}

func TestATimeoutLeavesARequestThatCanBeWithdrawn(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "healthy-mapi")
	c.run(1, "flip", machineB, "--to", "capi", "--yes", "--accept-risk", "--timeout", "1s").says("timed out after 1s", "stays pending until it is withdrawn")
	c.apply("flip", machineB, "--to", "mapi").says("Withdraw the pending flip")
	if m := c.get(object.MAPIMachine, "6xqnp").Migration; m.Requested != object.MAPI {
		t.Errorf("got %+v", m)
	}
}

func TestRefusalsSendNothing(t *testing.T) {
	t.Parallel()
	recording := fixture.Recording(t, "flip-blocked").Patch(object.MAPISet, "worker-us-east-2c", `{"status":{"synchronizedGeneration":0}}`)
	c := serve(t, recording.Items)
	const stuck = "machine/worker-us-east-2b-4wsgw"
	for why, args := range map[string][]string{
		"not Synchronized":   {"flip", "machineset/worker-us-east-2c", "--to", "capi"},
		"it is Migrating, a": {"flip", stuck, "--to", "capi"},
		"it is Migrating":    {"repair", stuck},
		"which is Migrating": {"scale", "machineset/worker-us-east-2b", "--replicas", "0"},
	} {
		c.run(1, append(args, "--yes", "--accept-risk", c.shortGrace())...).says(why, "Nothing was written")
	}
	c.run(1, "scale", setA, "--replicas", "3").says("no terminal", "--yes")
	c.run(1, "flip", "machine/master-0", "machine/master-1", "--to=capi", "--yes", "--accept-risk", "--wait=false").says("one at a time")
	c.run(1, "scale", setA, "--replicas", "0", "--yes", c.shortGrace()).says("--accept-risk")
	for why, args := range map[string][]string{
		"whole number":    {"scale", setA, "--replicas=1.5"},
		"name one set":    {"scale", stuck, "--replicas=1"},
		"was not found":   {"flip", "machineset/worker-us-east-2z", "--to=capi"},
		"is no target":    {"flip", "node/a", "--to=capi"},
		"it is empty":     {"migrate", "-l", " ", "--to=capi"},
		"--soak must not": {"migrate", "--all", "--to=capi", "--soak=-1s"},
		"--exclude: ":     {"migrate", "--all", "--to=capi", "--exclude=worker-us-east-2z"},
		"--canary: ":      {"migrate", "--all", "--to=capi", "--canary=nope"},
		"not both":        {"repair", "--all", setA},
		"--host takes":    {"repair", "--all", "--host=any"},
		"must not be neg": {"repair", "--all", "--timeout=-1s"},
	} {
		c.run(2, append(args, "--yes")...).says(why)
	}
	c.wroteNothing()
}

func TestDryRunReadOnlyAndFromChangeNothing(t *testing.T) {
	t.Parallel()
	recording := fixture.Recording(t, "master-loadbalancers")
	c := serve(t, recording.Items)
	dump := filepath.Join(c.home, "dump.json")
	must(t, os.WriteFile(dump, recording.JSON(), 0o600))
	commands := [][]string{
		{"flip", "machine/master-2", "--to", "capi"}, {"migrate", "--all", "--to", "capi"}, {"scale", setA, "--replicas", "0"}, {"repair", "--all"},
	}
	sent := func(code int, phrase string, flags ...string) (methods []string) {
		before := len(c.proxy.Requests())
		for _, command := range commands {
			c.run(code, slices.Concat(command, flags, []string{"--yes", "--accept-risk", c.shortGrace()})...).says(phrase, "Nothing was written")
		}
		for _, r := range c.proxy.Requests()[before:] {
			methods = append(methods, r.Method)
		}
		slices.Sort(methods)
		return slices.Compact(methods)
	}
	if methods := sent(1, "read-only", "--from", dump); methods != nil {
		t.Errorf("--from sent %v", methods)
	}
	if methods := sent(1, "read-only", "--read-only"); !slices.Equal(methods, []string{http.MethodGet}) {
		t.Errorf("--read-only sent %v", methods)
	}
	if methods := sent(0, "dry run", "--dry-run"); !slices.Contains(methods, http.MethodPatch) {
		t.Errorf("--dry-run tried nothing on the server: %v", methods)
	}
	c.wroteNothing()
	if len(c.history()) > 0 {
		t.Errorf("the journal has %v", c.history())
	}
}

func TestOnlyATypedAnswerConfirms(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "healthy-mapi")
	args := []string{"scale", setA, "--replicas", "0", "--wait=false"}
	refused := func(term *termtest.Term, why string) {
		t.Helper()
		if code := term.Sees(why).Restored().Wait(); code != 1 {
			t.Errorf("exit code %d, want 1", code)
		}
		c.wroteNothing()
	}

	// The dry run is held until the answers have been typed ahead.
	typed := make(chan struct{})
	c.proxy.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Has("dryRun") {
			<-typed
		}
		return false
	})
	release := sync.OnceFunc(func() { close(typed) })
	defer release()
	term := c.terminal(args...).Type("y").Sees("y")
	release()
	refused(term.Until("the question", asks).Press("enter"), "not confirmed")

	refused(c.terminal(args...).Until("the question", asks).Paste("y\naccept\n"), "not confirmed")
	refused(c.terminal(args...).Until("the question", asks).Paste("y").Press("enter"), "not confirmed")
	refused(c.terminal(args...).Until("the question", asks).Type("y\raccept\r").Sees(`Type "accept"`).Press("enter"), "risks were not accepted")
	refused(c.terminal(args...).Until("the question", asks).Press("ctrl+c"), "not confirmed")

	term = c.terminal(args...).Sees("context lab").Until("the question", asks).Press("y", "enter").Sees(`Type "accept"`)
	if code := term.Type("accept").Press("enter").Sees("Done").Wait(); code != 0 {
		t.Errorf("exit code %d, want 0", code)
	}
	c.hasReplicas("2a", 0)
}

func TestAWriteThatAControllerUndoes(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "healthy-mapi")
	term := c.terminal("scale", setA, "--replicas", "3", "--yes").Sees("waiting for its controller")
	c.patch(object.MAPISet, "2a", `{"spec":{"replicas":2}}`)
	if code := term.Sees("the write was undone").Wait(); code != 1 {
		t.Errorf("exit code %d, want 1", code)
	}
}

// reverse runs the command that history prints for the latest write, through a shell as an operator would.
func (c *cluster) reverse() {
	c.t.Helper()
	_, command, found := strings.Cut(c.run(0, "history", "--last", "1").text, "to reverse: ")
	if !found {
		c.t.Fatal("history has no command to reverse the write")
	}
	// Standing in for oc, this prints the object and the patch.
	const functions = `machinetui() { "$0" "$@" --yes --accept-risk; }; oc() { echo "$2"; shift $(($# - 1)); echo "$1"; }; `
	shell := exec.CommandContext(c.t.Context(), "sh", "-c", functions+command, termtest.Binary(c.t))
	shell.Env = c.command().Env
	text, err := shell.CombinedOutput()
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", command, err, text)
	}
	if target, patch, _ := strings.Cut(string(text), "\n"); strings.HasPrefix(command, "oc patch awsmachines.") {
		c.patch(object.InfraMachine, path.Base(target), patch)
	}
}

func TestHistoryReversesEachWrite(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "stale-infra-metadata").control(sim.Options{})
	c.apply("flip", "machineset/worker-us-east-2b", "--to", "capi")
	c.reverse()
	if m := c.get(object.MAPISet, "worker-us-east-2b").Migration; m.Actual != object.MAPI {
		t.Errorf("the flip was not reversed: %+v", m)
	}

	c.apply("scale", "machineset/worker-us-east-2b", "--replicas", "2")
	c.reverse()
	c.hasReplicas("worker-us-east-2b", 0)

	before := c.get(object.InfraMachine, "svjr9").Metadata
	c.apply("repair", "machine/capi-batch-svjr9", c.shortGrace())
	repaired := c.get(object.InfraMachine, "svjr9").Metadata
	c.reverse()
	if repaired.Equal(before) || !c.get(object.InfraMachine, "svjr9").Equal(before) {
		t.Errorf("the repair was not made and reversed: %v, was %v", c.get(object.InfraMachine, "svjr9").Metadata, before)
	}

	file := filepath.Join(c.home, "machinetui", "journal.jsonl")
	data, err := os.ReadFile(file)
	must(t, err)
	for _, token := range c.server.tokens {
		if strings.Contains(string(data), token) {
			t.Error("the journal holds a token")
		}
	}
}
