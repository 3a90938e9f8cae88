package actions_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/manifest"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/progress"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/text"
)

const tracked = `{"metadata":{"labels":{"argocd.argoproj.io/instance":"sets"}}}`

// manifestOf is an object as someone would keep it in Git.
func (r *rig) manifestOf(role object.Role, suffix string) string {
	o := r.find(role, suffix)
	yaml, err := text.YAML(plan.Marshal(map[string]any{
		"apiVersion": o.APIVersion, "kind": o.Kind, "metadata": map[string]any{"name": o.Name, "namespace": o.Namespace}, "spec": o.Field("spec"),
	}))
	must(r.t, err)
	return strings.TrimSpace(yaml) + "\n"
}

// checkOut gives the writer a folder with these files, and returns the path of set.yaml in it.
func (r *rig) checkOut(files map[string]string) string {
	dir := r.t.TempDir()
	for name, content := range files {
		must(r.t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	r.writer.UseCheckout(dir)
	return filepath.Join(dir, "set.yaml")
}

func (r *rig) holds(file, want string) {
	r.t.Helper()
	if got, err := os.ReadFile(file); err != nil || string(got) != want {
		r.t.Fatalf("the file has (%v)\n%s\nwant\n%s", err, got, want)
	}
}

func TestWhereAWriteGoesWithACheckout(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi", edit{object.MAPISet, "2a", tracked}))
	written := r.manifestOf(object.MAPISet, "2a")
	with := func(old, changed string) map[string]string {
		return map[string]string{"set.yaml": strings.Replace(written, old, changed, 1)}
	}
	asIs := with("", "")
	scaleUp, toCAPI := scale("worker-2a", 3), flip(object.CAPI, set("worker-2a"))
	replaceAll := replace(plan.Replace{IncludeCurrent: true}, set("worker-2a"))
	for name, c := range map[string]struct {
		files map[string]string
		plan  planner
		// want has a word for each commit, the refusal's code, and managed-by if that risk stays.
		want string
	}{
		"a scale":                    {asIs, scaleUp, "diff"},
		"a scale that is written":    {with("replicas: 2", "replicas: 3"), scaleUp, "written"},
		"replicas left to others":    {with("  replicas: 2\n", ""), scaleUp, ""},
		"a set that is not managed":  {asIs, scale("worker-2b", 3), ""},
		"a managed set elsewhere":    {nil, scaleUp, "patch"},
		"a template":                 {with("replicas: 2", "replicas: {{ .n }}"), scaleUp, "patch"},
		"an old checkout":            {with("replicas: 2", "replicas: 7"), scaleUp, "git-differs"},
		"two definitions":            {map[string]string{"a.yaml": written, "b.yaml": written}, scaleUp, "defined-twice"},
		"a flip on its way":          {with("authoritativeAPI: MachineAPI", "authoritativeAPI: ClusterAPI"), scaleUp, "git-asks-for-flip"},
		"a flip":                     {asIs, toCAPI, "diff diff"},
		"a flip of a chart's set":    {nil, toCAPI, "patch"},
		"a flip over another change": {with("m6i.xlarge", "m7i.large"), toCAPI, "git-differs"},
		"a flip into one namespace":  {map[string]string{"set.yaml": written, "kustomization.yaml": "namespace: x\n"}, toCAPI, "git-renames"},
		"a flip of a Machine in Git": {map[string]string{"m.yaml": r.manifestOf(object.MAPIMachine, "pzcg6")}, flip(object.CAPI, machine("worker-2a-pzcg6")),
			"git-machine"},
		"a replace":                    {asIs, replaceAll, "managed-by"},
		"a replace with free replicas": {with("  replicas: 2\n", ""), replaceAll, ""},
	} {
		r.checkOut(c.files)
		p := r.prepare(r.writer, r.plan(c.plan))
		got := codesOf(p.In(plan.Refusal))
		for _, commit := range p.Save().Commits {
			switch {
			case p.Refused():
			case commit.Patch != nil:
				got = append(got, "patch")
			case commit.Diff == "":
				got = append(got, "written")
			default:
				got = append(got, "diff")
			}
		}
		if p.HasRisk(plan.RiskManagedBy) && !p.Refused() {
			got = append(got, "managed-by")
		}
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%s: got %q, want %q; %q", name, got, c.want, p.Words(plan.Refusal))
		}
	}
	r.wrote()
}

func TestAFlipThatGitAsksForIsWithdrawnOnlyWhileItCannotBegin(t *testing.T) {
	const (
		pending = `{"spec":{"authoritativeAPI":"ClusterAPI"}}`
		behind  = `{"status":{"synchronizedGeneration":99}}`
	)
	r := newRig(t, edited(t, "healthy-mapi", edit{object.MAPISet, "2a", pending}, edit{object.MAPISet, "2b", pending}, edit{object.MAPISet, "2b", behind}))
	r.checkOut(map[string]string{"a.yaml": r.manifestOf(object.MAPISet, "2a"), "b.yaml": r.manifestOf(object.MAPISet, "2b")})
	late := r.prepare(r.writer, r.plan(flip(object.MAPI, set("worker-2a"))))
	equal(t, "refusals", codesOf(late.In(plan.Refusal)), []string{"git-late-withdrawal"})
	commits := r.prepare(r.writer, r.plan(flip(object.MAPI, set("worker-2b")))).Save().Commits
	if len(commits) != 1 || !strings.Contains(commits[0].Diff, "-  authoritativeAPI: ClusterAPI\n+  authoritativeAPI: MachineAPI\n") {
		t.Errorf("the commits are %+v", commits)
	}
}

func TestARepairWithdrawsAFlipInGitBeforeItMovesTaints(t *testing.T) {
	const tainted = `{"spec":{"authoritativeAPI":"ClusterAPI","template":{"spec":{"taints":[{"key":"k","effect":"NoSchedule"}]}}},
		"status":{"synchronizedGeneration":99}}`
	r := newRig(t, edited(t, "healthy-mapi", edit{object.MAPISet, "2a", tainted}))
	r.checkOut(map[string]string{"set.yaml": r.manifestOf(object.MAPISet, "2a")})
	request := actions.Repair.Of(&plan.Repair{Selection: plan.Selection{Named: []plan.Target{set("worker-2a")}}, MoveTaints: true})
	p, err := r.writer.Prepare(t.Context(), request, func(actions.Stage) {})
	must(t, err)
	commits := p.Save().Commits
	if p.Refused() || len(commits) != 2 || !strings.Contains(commits[0].Diff, "+  authoritativeAPI: MachineAPI") ||
		!strings.Contains(commits[1].Diff, "-      taints:") {
		t.Errorf("refusals %q, commits %+v", p.Words(plan.Refusal), commits)
	}
}

func TestAScaleWaitsForGitAndResumes(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi", edit{object.MAPISet, "2a", tracked})).control(sim.Options{})
	before := r.manifestOf(object.MAPISet, "2a")
	file := r.checkOut(map[string]string{"set.yaml": before})
	p := r.prepare(r.writer, r.plan(scale("worker-2a", 3)))
	r.holds(file, before)

	must(t, os.WriteFile(file, []byte("# Pulled.\n"+before), 0o600))
	if err := r.run(p, followed, "set.yaml has changed").Err; !errors.Is(err, manifest.ErrChanged) {
		t.Fatal(err)
	}
	r.run(r.prepare(r.writer, p), impatient, "still waiting for Git")
	r.holds(file, "# Pulled.\n"+strings.Replace(before, "replicas: 2", "replicas: 3", 1))

	run := r.start(r.prepare(r.writer, p))
	r.until(run, "the wait", says("waiting for Git: commit and push set.yaml"))
	r.patch(object.MAPISet, "2a", `{"spec":{"replicas":3}}`)
	r.ended(r.until(run, "the end", finished), "")
	r.wrote()

	jobs, err := r.writer.History()
	must(t, err)
	if len(jobs) != 1 || !slices.Equal(jobs[0].Records[0].Files, []string{"set.yaml"}) {
		t.Fatalf("the journal has %+v", jobs)
	}
	undo, err := r.writer.Prepare(t.Context(), actions.Undo.Of(&plan.Undo{ID: jobs[0].ID}), func(actions.Stage) {})
	must(t, err)
	r.run(undo, actions.RunOptions{AcceptRisk: true, Timeout: 3 * time.Second}, "still waiting for Git")
	r.holds(file, "# Pulled.\n"+before)
}

func TestARemovalIsAwaitedOnlyIfGitHadTheKey(t *testing.T) {
	labelled := template(`{"spec":{"metadata":{"labels":{"in-git":"a","by-hand":"b"}}}}`)
	r := newRig(t, edited(t, "healthy-mapi", edit{object.MAPISet, "2a", labelled})).control(sim.Options{})
	r.checkOut(map[string]string{"set.yaml": strings.Replace(r.manifestOf(object.MAPISet, "2a"), "          by-hand: b\n", "", 1)})
	request := actions.Edit.New()
	request.Chosen().Named = []plan.Target{set("worker-2a")}
	must(t, errors.Join(request.Flags.Set("set", "label.in-git-"), request.Flags.Set("set", "label.by-hand-")))
	p, err := r.writer.Prepare(t.Context(), request, func(actions.Stage) {})
	must(t, err)
	r.run(p, actions.RunOptions{AcceptRisk: true, Timeout: time.Second}, "still waiting for Git")

	run := r.start(r.prepare(r.writer, p))
	r.until(run, "the wait", says("waiting for Git"))
	r.wrote()
	r.patch(object.MAPISet, "2a", template(`{"spec":{"metadata":{"labels":{"in-git":null}}}}`))
	r.ended(r.until(run, "the end", finished), "")
	r.wrote(`{"spec":{"template":{"spec":{"metadata":{"labels":{"by-hand":null}}}}}}`)
}

func TestAnApprovalMadeWithGitNeedsGit(t *testing.T) {
	r := newRig(t, edited(t, "healthy-mapi", edit{object.MAPISet, "2a", tracked}))
	r.checkOut(map[string]string{"set.yaml": r.manifestOf(object.MAPISet, "2a")})
	var saved actions.SavedPlan
	must(t, json.Unmarshal(plan.Marshal(r.prepare(r.writer, r.plan(migrate(object.CAPI, set("worker-2a")))).Save()), &saved))
	approved, err := saved.Approved()
	must(t, err)
	for writer, want := range map[*actions.Writer][]string{r.writer: nil, r.newWriter(): {"risk-not-approved"}} {
		p, err := writer.Prepare(t.Context(), approved, func(actions.Stage) {})
		must(t, err)
		equal(t, "refusals", codesOf(p.In(plan.Refusal)), want)
	}
}

func TestAJobStopsBetweenSetsWhenItsWindowCloses(t *testing.T) {
	var hold stuck
	r := newRig(t, edited(t, "healthy-mapi")).control(hold.options())
	p := r.plan(migrate(object.CAPI, set("worker-2a"), set("worker-2b")))
	r.run(p, actions.RunOptions{AcceptRisk: true, StopBy: r.store.Now().Add(time.Second)}, "the next set needs about 9s")
	r.wrote()

	run := r.writer.NewRun(p, actions.RunOptions{AcceptRisk: true, StopBy: r.store.Now().Add(time.Hour), Timeout: 2 * time.Hour})
	go run.Execute(t.Context())
	r.until(run, "the canary", says("Migrating"))
	run.Pause(true)
	hold.Store(false)
	r.until(run, "the canary's end", func(s progress.Status) bool { return s.Count(progress.Done) == 1 })
	r.skipped.Add(int64(time.Hour))
	run.Pause(false)
	var late plan.OutOfTimeError
	if status := r.until(run, "the end", finished); !errors.As(status.Err, &late) || status.Count(progress.Done) != 3 {
		t.Fatalf("the job ended with %v after %+v", status.Err, status.Tasks)
	}
	if !slices.Equal(late.Left, []plan.Target{set("worker-2b")}) {
		t.Errorf("left: %v", late.Left)
	}
}
