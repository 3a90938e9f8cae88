//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/predict"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

// The sweep runs each scenario undisturbed, and then once for each way to disturb that run: every request fails in
// three ways, and three signals come at every write. Only a long run tries them all; any other, a seeded sample.

// trial is one run of a scenario, on a set of two machines that it has to itself.
type trial struct {
	*cluster
	// set is the set's name. The command is about its machine victim, and never about bystander.
	set, victim, bystander string
}

type scenario struct {
	name string
	// prepare returns the command. beforeWriting, which may be nil, interferes just ahead of its first write.
	prepare       func(*trial) []string
	beforeWriting func(*trial)
	// reached says whether the cluster is as the command asks. It is nil if the victim must stay, and the command fail.
	reached func(*trial) bool
	// always are tried besides the sample.
	always []disturbance
}

var podsFail = disturbance{request: "GET /api/v1/pods", nth: 1, status: http.StatusServiceUnavailable, lasting: true}

func scaleDown(tr *trial) []string {
	return []string{"scale", "machineset/" + tr.set, "--replicas", "1", "--remove", tr.victim}
}

func replaceVictim(tr *trial) []string { return []string{"replace", "machine/" + tr.victim} }

func migrateSet(tr *trial) []string {
	return []string{"migrate", "machineset/" + tr.set, "--to", "capi", "--accept", "drain-skipped"}
}

func withBarePod(command func(*trial) []string) func(*trial) []string {
	return func(tr *trial) []string {
		tr.runBarePod()
		return command(tr)
	}
}

func hasOthers(count int) func(*trial) bool {
	return func(tr *trial) bool {
		machines := tr.machines()
		return len(machines) == count && machines[tr.victim] == nil && int(tr.get(object.MAPISet, tr.set).Set.Desired()) == count
	}
}

func isOn(side object.Side) func(*trial) bool {
	return func(tr *trial) bool {
		machines := tr.machines()
		objects := []*object.Object{tr.get(object.MAPISet, tr.set), machines[tr.victim], machines[tr.bystander]}
		return !slices.ContainsFunc(objects, func(o *object.Object) bool { return o.Migration.Actual != side })
	}
}

var scenarios = []scenario{
	{name: "scale under a bare pod", prepare: withBarePod(scaleDown), always: []disturbance{podsFail}},
	{name: "replace under a bare pod", prepare: withBarePod(replaceVictim), always: []disturbance{podsFail}},
	{
		name: "replace as a bare pod arrives", prepare: replaceVictim, beforeWriting: (*trial).runBarePod,
		always: []disturbance{{request: podsFail.request, nth: 3, status: podsFail.status, lasting: true}},
	},
	{name: "scale", prepare: scaleDown, reached: hasOthers(1), always: []disturbance{{nth: 1, signal: syscall.SIGKILL}}},
	{
		name: "replace", prepare: replaceVictim, reached: hasOthers(2),
		always: []disturbance{{nth: 1, signal: syscall.SIGKILL}, {nth: 2, signal: syscall.SIGHUP}},
	},
	{
		name: "replace, old one first", reached: hasOthers(2), always: []disturbance{{nth: 2, signal: syscall.SIGKILL}, {nth: 2, signal: syscall.SIGTERM}},
		prepare: func(tr *trial) []string { return append(replaceVictim(tr), "--remove-first") },
	},
	{name: "migrate", prepare: migrateSet, reached: isOn(object.CAPI)},
	{name: "undo", reached: isOn(object.MAPI), prepare: func(tr *trial) []string {
		tr.run(0, append(migrateSet(tr), "--yes")...)
		return []string{"undo", tr.lastJob().ID, "--accept-risk"}
	}},
}

// sample picks the disturbances that a test tries.
func sample(t *testing.T, healthy *disturbedRun, size int) []disturbance {
	seed := uint64(len(t.Name()))
	if fixture.Long() {
		seed = rand.Uint64()
	}
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	all := healthy.disturbances(random)
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	if fixture.Long() {
		return all
	}
	return all[:size]
}

func TestNoFaultMakesAWriteUnsafe(t *testing.T) {
	t.Parallel()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			trials := newTrials(t)
			healthy := s.try(trials(), disturbance{})
			if (healthy.code == 0) != (s.reached != nil) {
				t.Fatalf("undisturbed, it exits %d:\n%s%s", healthy.code, &healthy.stdout, &healthy.stderr)
			}
			for _, d := range slices.Concat(s.always, sample(t, healthy, 1)) {
				s.try(trials(), d)
			}
		})
	}
}

// newTrials hands out the sets of a small fleet, and loads another when those are used up.
func newTrials(t *testing.T) func() *trial {
	const setsPerFleet = 4
	c := serve(t, nil)
	next := setsPerFleet
	stop := func() {}
	t.Cleanup(func() { stop() })
	return func() *trial {
		if next == setsPerFleet {
			stop()
			must(t, c.server.Reset(t.Context()))
			must(t, c.server.Load(t.Context(), sim.Fleet(time.Now(), setsPerFleet, 2)))
			ctx, cancel := context.WithCancel(t.Context())
			ended := make(chan error, 1)
			go func() { ended <- sim.Run(ctx, c.server.ControllerConfig(), sim.Options{}) }()
			stop = func() {
				cancel()
				must(t, <-ended)
				now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
				must(t, c.pods().DeleteCollection(context.Background(), now, metav1.ListOptions{}))
			}
			next = 0
		}
		set := c.get(object.MAPISet, fmt.Sprintf("pool-%03d", next)).Name
		next++
		return &trial{cluster: c, set: set, victim: set + "-m0000", bystander: set + "-m0001"}
	}
}

func (c *cluster) pods() corev1client.PodInterface {
	return kubernetes.NewForConfigOrDie(c.server.ControllerConfig()).CoreV1().Pods(metav1.NamespaceDefault)
}

// runBarePod puts a pod that nothing would recreate on the victim's Node. It may be called from any goroutine.
func (tr *trial) runBarePod() {
	_, err := tr.pods().Create(tr.t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: tr.set},
		Spec:       corev1.PodSpec{NodeName: tr.machines()[tr.victim].Machine.NodeName, Containers: []corev1.Container{{Name: "c", Image: "i"}}},
	}, metav1.CreateOptions{})
	if err != nil {
		tr.t.Error(err)
	}
}

func (tr *trial) machines() map[string]*object.Object {
	machines := map[string]*object.Object{}
	for _, m := range tr.list(object.MAPIMachine) {
		if strings.HasPrefix(m.Name, tr.set) {
			machines[m.Name] = m
		}
	}
	return machines
}

type historyJob struct {
	ID, Error string
	Outcome   journal.Outcome
}

func (tr *trial) lastJob() historyJob {
	data, err := tr.command("history", "-o", "json").Output()
	must(tr.t, err)
	history := struct{ Jobs []historyJob }{}
	must(tr.t, json.Unmarshal(data, &history))
	if len(history.Jobs) == 0 {
		return historyJob{}
	}
	return history.Jobs[len(history.Jobs)-1]
}

// leftovers names what a job has put on the set and its machines, and not taken off.
func (tr *trial) leftovers() []string {
	var left []string
	for _, o := range slices.Concat(tr.list(object.MAPISet), tr.list(object.MAPIMachine), tr.list(object.CAPIMachine)) {
		marked := predict.MarkedForDeletion(o) && !o.Deleting() && o.Machine != nil
		if strings.HasPrefix(o.Name, tr.set) && (marked || o.HasAnnotation(object.Replacing)) {
			left = append(left, o.String())
		}
	}
	return left
}

// try runs the scenario through a disturbance, and checks all that must hold however it ends.
func (s scenario) try(tr *trial, d disturbance) *disturbedRun {
	t := tr.t
	command := append(s.prepare(tr), "--yes")
	before := tr.lastJob()
	var beforeWriting func()
	if s.beforeWriting != nil {
		beforeWriting = func() { s.beforeWriting(tr) }
	}
	run := tr.runDisturbed(d, beforeWriting, slices.Concat(command, []string{"--timeout", s.timeout(d)})...)
	fail := func(format string, args ...any) {
		t.Errorf("%s: %s\nIt exited %d with:\n%s%s", d, fmt.Sprintf(format, args...), run.code, &run.stdout, &run.stderr)
	}
	if run.code == 0 && (s.reached == nil || !s.reached(tr) || len(tr.leftovers()) > 0) {
		fail("it reports success for what is not so")
	}
	if job := tr.lastJob(); job != before && !slices.Contains(outcomesOf(run, job), job.Outcome) {
		fail("the history calls it %s", job.Outcome)
	}

	tr.expireLeases()
	tr.await("the set's controller", func() bool {
		machines := slices.Collect(maps.Values(tr.machines()))
		return len(machines) == int(tr.get(object.MAPISet, tr.set).Set.Desired()) && !slices.ContainsFunc(machines, (*object.Object).Deleting)
	})
	machines := tr.machines()
	if machines[tr.bystander] == nil || s.reached == nil && machines[tr.victim] == nil {
		fail("it destroyed a machine that an undisturbed run keeps")
	}
	left := tr.leftovers()
	backsOut := command[0] == "replace" && (d.signal == syscall.SIGTERM || d.signal == syscall.SIGHUP)
	switch {
	case len(left) == 0:
		if command[0] == "replace" && len(machines) != 2 {
			fail("it left %d machines, and no record of why", len(machines))
		}
	case backsOut:
		fail("it did not back out of %v", left)
	default:
		s.followRemedy(tr, fail)
	}
	return run
}

// timeout cuts short the waits that a lasting fault is sure to run out.
func (scenario) timeout(d disturbance) string {
	if d.request != "" {
		return "4s"
	}
	return patience.String()
}

func outcomesOf(run *disturbedRun, job historyJob) []journal.Outcome {
	switch {
	case run.code == 0:
		return []journal.Outcome{journal.JobDone}
	case run.code < 0: // It was killed.
		return []journal.Outcome{journal.JobAbandoned}
	case run.code == 1 && job.Error != "":
		// One that did all of its plan says what the plan skipped.
		return []journal.Outcome{journal.JobFailed, journal.JobStopped, journal.JobDone}
	default:
		return []journal.Outcome{journal.JobFailed, journal.JobStopped}
	}
}

type checkReport struct {
	Complete bool
	Findings []struct {
		Rule, Remedy string
		Object       object.Ref
	}
}

// followRemedy checks that check reports what was left, and that its remedy then leaves nothing.
func (s scenario) followRemedy(tr *trial, fail func(string, ...any)) {
	cmd := tr.command("check", "machineset/"+tr.set, "-o", "json", tr.shortGrace())
	data, _ := cmd.Output() // The exit code tells.
	var report checkReport
	must(tr.t, json.Unmarshal(data, &report))
	for _, f := range report.Findings {
		_, remedy, hasCommand := strings.Cut(f.Remedy, "\nmachinetui ")
		if !hasCommand || !strings.HasSuffix(f.Rule, "-abandoned") || cmd.ProcessState.ExitCode() != 1 {
			continue
		}
		if s.reached != nil {
			remedy, _, _ = strings.Cut(remedy, "\n")
			tr.run(0, append(strings.Fields(remedy), "--yes")...)
			if left := tr.leftovers(); len(left) > 0 {
				fail("%s leaves %v", remedy, left)
			}
		}
		return
	}
	fail("check has no remedy for %v:\n%s", tr.leftovers(), data)
}

func TestNoFaultMakesCheckMissAFinding(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "stale-infra-metadata")
	c.patch(object.Node, c.list(object.MAPIMachine)[0].Machine.NodeName, `{"spec":{"unschedulable":true}}`)
	findings := func(d disturbance) (*disturbedRun, checkReport, sets.Set[string]) {
		run := c.runDisturbed(d, nil, "check", "-o", "json", c.shortGrace())
		var report checkReport
		_ = json.Unmarshal([]byte(run.stdout.String()), &report) // One that could not run prints none.
		found := sets.New[string]()
		for _, f := range report.Findings {
			found.Insert(f.Rule + " on " + f.Object.String())
		}
		return run, report, found
	}
	healthy, _, all := findings(disturbance{})
	if all.Len() == 0 {
		t.Fatalf("there is no finding to miss:\n%s", &healthy.stderr)
	}
	for _, d := range sample(t, healthy, 4) {
		run, report, found := findings(d)
		if missed := all.Difference(found); missed.Len() > 0 && (run.code == 0 || report.Complete) {
			t.Errorf("%s: it exits %d, and calls itself complete (%t) without %v", d, run.code, report.Complete, sets.List(missed))
		}
		// A finding about the whole cluster goes on whichever object could be read.
		for finding := range found.Difference(all) {
			if !strings.Contains(finding, " on Infrastructure ") {
				t.Errorf("%s: it raises %s", d, finding)
			}
		}
	}
}
