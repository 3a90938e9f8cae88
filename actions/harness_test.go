package actions_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/progress"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/watch"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a Writer on a server inside the process, where a test can stage a race request by request.
// Package e2e has the tests on a real one.
type rig struct {
	t       *testing.T
	server  *sim.Server
	store   *fleet.Store
	writer  *actions.Writer
	journal journal.Journal

	// skipped is how far the store's clock has been put forward.
	skipped atomic.Int64

	// workload is what runs on every Node.
	workload atomic.Pointer[object.Workload]

	// controlled is set once the stand-in controllers run.
	controlled   atomic.Bool
	leasesDenied atomic.Bool

	mu   sync.Mutex
	hook func(request) error
	sent []string
}

// request is one of the Writer's. Name is shortened.
type request struct {
	method, resource, name, body string
	dryRun                       bool
}

func (r request) writes() bool {
	return r.method != http.MethodGet && !r.dryRun && r.name != "selfsubjectaccessreviews"
}

// errNotAllowed, from a hook, answers an access review with no.
var errNotAllowed = errors.New("not allowed")

// newRig serves a cluster with no controllers. Findings that are there at the start count at once.
func newRig(t *testing.T, c *fixture.Cluster) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{t: t, server: sim.NewServer(c.Items), journal: journal.Journal{Path: filepath.Join(t.TempDir(), "journal.jsonl")}}
	r.workload.Store(&object.Workload{})
	r.store = fleet.NewStore(fleet.Options{
		Now: func() time.Time { return recorded.Add(time.Since(launched) + time.Duration(r.skipped.Load())) },
		ReadWorkloads: func(_ context.Context, nodes []string) map[string]*object.Workload {
			workloads := map[string]*object.Workload{}
			for _, node := range nodes {
				workloads[node] = r.workload.Load()
			}
			return workloads
		},
	})
	connection, err := watch.Connect(t.Context(), watch.Options{AllNamespaces: true, Load: func() (*rest.Config, error) { return r.server.Config(), nil }})
	must(t, err)
	go connection.Run(t.Context(), r.store)
	r.await("the first lists", func(s *fleet.Snapshot) bool { return s.Loaded })
	r.endGrace()

	r.writer = r.newWriter()
	return r
}

// newWriter is one more operator's Writer on the same cluster.
func (r *rig) newWriter() *actions.Writer {
	config := r.server.Config()
	config.Host = strings.Replace(config.Host, "://", "://user:hunter2@", 1)
	config.BearerToken = "hunter2"
	config.QPS = -1
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return tap{r, next} })
	writer, err := actions.NewWriter(actions.WriterOptions{Config: config, Store: r.store, Context: "prod", Journal: r.journal.Path})
	must(r.t, err)
	writer.SetClock(quickClock{rig: r})
	return writer
}

// quickClock tells the store's time, and shortens the waits that are meant to run out: a stability
// window, and a grace for controllers where there are none. Timeouts stay long, for a loaded machine.
type quickClock struct {
	clock.RealClock
	rig *rig
}

func (c quickClock) Now() time.Time { return c.rig.store.Now() }

func (c quickClock) Since(then time.Time) time.Duration { return c.Now().Sub(then) }

func (c quickClock) AfterFunc(d time.Duration, f func()) clock.Timer {
	awaitsNobody := !c.rig.controlled.Load() && d > time.Second && d <= actions.TransientTimeout
	if awaitsNobody || d == plan.StabilityWindow {
		d /= 10
	}
	return c.RealClock.AfterFunc(d, f)
}

// recorded is well after the recordings were made, and never before the stamps of the stand-in controllers.
var recorded = slices.MaxFunc([]time.Time{time.Date(2026, 12, 25, 3, 10, 0, 0, time.UTC), time.Now()}, time.Time.Compare)

var launched = time.Now()

// endGrace makes the findings count that have arisen so far.
func (r *rig) endGrace() {
	r.store.Snapshot()
	r.skipped.Add(int64(fleet.DefaultSettle))
}

func (r *rig) control(options sim.Options) *rig {
	r.controlled.Store(true)
	ended := make(chan error, 1)
	go func() { ended <- sim.Run(r.t.Context(), r.server.Config(), options) }()
	r.t.Cleanup(func() { must(r.t, <-ended) })
	return r
}

type tap struct {
	*rig
	next http.RoundTripper
}

var precondition = regexp.MustCompile(`"metadata":\{"resourceVersion":"\d+"\},|,"resourceVersion":"\d+"`)

// aboutMachines is false for the requests by which a run says who makes it.
func aboutMachines(req *http.Request) bool {
	url := req.URL.Path
	return !strings.Contains(url, "/authentication.k8s.io/") && !strings.Contains(url, "/coordination.k8s.io/") && !strings.HasSuffix(url, "/events")
}

func (t tap) RoundTrip(req *http.Request) (*http.Response, error) {
	if t.leasesDenied.Load() && strings.Contains(req.URL.Path, "/coordination.k8s.io/") {
		return answer(req, apierrors.NewForbidden(schema.GroupResource{Resource: "leases"}, "", errors.New("no role grants it")))
	}
	if !aboutMachines(req) {
		return t.next.RoundTrip(req)
	}
	var body []byte
	if req.Body != nil {
		body, _ = io.ReadAll(req.Body)
		req.Body = io.NopCloser(bytes.NewReader(body))
	}
	seen := request{req.Method, path.Base(path.Dir(req.URL.Path)), shorten(path.Base(req.URL.Path)), string(body), req.URL.Query().Has("dryRun")}
	if seen.writes() && req.Method == http.MethodPatch && !precondition.Match(body) {
		t.t.Errorf("no precondition in %s", body)
	}
	t.mu.Lock()
	hook := t.hook
	t.mu.Unlock()
	if hook != nil {
		if err := hook(seen); err != nil {
			return answer(req, err)
		}
	}
	response, err := t.next.RoundTrip(req)
	if seen.writes() && err == nil && response.StatusCode < 300 {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.sent = append(t.sent, shorten(precondition.ReplaceAllString(seen.body, "")))
	}
	return response, err
}

// answer makes an API error the server's reply, and any other a broken connection.
func answer(req *http.Request, err error) (*http.Response, error) {
	header := http.Header{"Content-Type": {"application/json"}}
	if errors.Is(err, errNotAllowed) {
		const review = `{"apiVersion":"authorization.k8s.io/v1","kind":"SelfSubjectAccessReview","status":{"allowed":false}}`
		return &http.Response{StatusCode: http.StatusCreated, Header: header, Body: io.NopCloser(strings.NewReader(review)), Request: req}, nil
	}
	var refusal apierrors.APIStatus
	if !errors.As(err, &refusal) {
		return nil, err
	}
	status := refusal.Status()
	status.APIVersion = "v1"
	status.Kind = "Status"
	body, err := json.Marshal(status)
	return &http.Response{StatusCode: int(status.Code), Header: header, Body: io.NopCloser(bytes.NewReader(body)), Request: req}, err
}

// on shows each request to hook before the server sees it. An error is returned in the server's place.
func (r *rig) on(hook func(request) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hook = hook
}

// beforeWrite interferes once, just ahead of the first write to the named object.
func (r *rig) beforeWrite(name string, interfere func()) {
	var once sync.Once
	r.on(func(req request) error {
		if req.writes() && req.name == name {
			once.Do(interfere)
		}
		return nil
	})
}

// wrote checks the patches that the server accepted, less their preconditions.
func (r *rig) wrote(patches ...string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	equal(r.t, "written", r.sent, patches)
}

func patchesOf(p *actions.Prepared) (patches []string) {
	for _, step := range p.Steps() {
		patches = append(patches, shorten(string(step.Patch())))
	}
	return patches
}

// find returns the stored object of a role whose name ends in suffix.
func (r *rig) find(role object.Role, suffix string) *object.Object {
	for g := range r.store.Snapshot().Groups.All() {
		var objects []*object.Object
		if g.Set != nil {
			objects = g.Set.Both()
		}
		for _, m := range g.Machines {
			objects = append(append(objects, m.Both()...), m.Infra)
			if m.Node != nil {
				objects = append(objects, m.Node.Object)
			}
		}
		if i := slices.IndexFunc(objects, func(o *object.Object) bool {
			return o != nil && o.Role == role && strings.HasSuffix(shorten(o.Name), suffix)
		}); i >= 0 {
			return objects[i]
		}
	}
	panic("nothing ends in " + suffix)
}

// other is another client's access to an object's kind.
func (r *rig) other(o *object.Object) dynamic.ResourceInterface {
	version, _ := schema.ParseGroupVersion(o.APIVersion)
	return dynamic.NewForConfigOrDie(r.server.Config()).Resource(version.WithResource(object.KindOf(o.Group(), o.Kind).Resource)).Namespace(o.Namespace)
}

// patch is another client's write. It may be made from any goroutine.
func (r *rig) patch(role object.Role, suffix, patch string) {
	var subresource []string
	if strings.HasPrefix(patch, `{"status"`) {
		subresource = []string{"status"}
	}
	o := r.find(role, suffix)
	if _, err := r.other(o).Patch(r.t.Context(), o.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...); err != nil {
		r.t.Errorf("patching %s: %v", o.Ref, err)
	}
}

// remove deletes an object at once, and returns it fit to be created again.
func (r *rig) remove(role object.Role, suffix string) *unstructured.Unstructured {
	o := r.find(role, suffix)
	u, err := r.other(o).Patch(r.t.Context(), o.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	if err == nil {
		err = r.other(o).Delete(r.t.Context(), o.Name, metav1.DeleteOptions{})
	}
	if err != nil {
		panic(err)
	}
	u.SetUID("")
	u.SetResourceVersion("")
	return u
}

func (r *rig) await(what string, holds func(*fleet.Snapshot) bool) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*time.Minute)
	defer cancel()
	if _, err := r.store.Until(ctx, holds); err != nil {
		r.t.Fatalf("gave up waiting for %s", what)
	}
}

// plan makes a plan that can run, and does not try it on the server.
func (r *rig) plan(makePlan planner) *actions.Prepared {
	r.t.Helper()
	p := makePlan(r.store.ReadWorkloads(r.t.Context(), makePlan(r.store.Snapshot()).Drains()))
	if p.Refused() || p.Empty() {
		r.t.Fatalf("nothing to run: %q %q", p.Words(plan.Refusal), p.Words(plan.Note))
	}
	return p
}

// prepare makes a plan again, as a front end of the writer's would.
func (r *rig) prepare(writer *actions.Writer, p *actions.Prepared) *actions.Prepared {
	r.t.Helper()
	prepared, err := writer.Prepare(r.t.Context(), p.Again(), func(actions.Stage) {})
	must(r.t, err)
	return prepared
}

var (
	followed   = actions.RunOptions{AcceptRisk: true}
	unfollowed = actions.RunOptions{AcceptRisk: true, NoWait: true}
	// impatient is for a run that is expected to fail, whenever it gives up.
	impatient = actions.RunOptions{AcceptRisk: true, Timeout: 300 * time.Millisecond}
)

// run carries a plan out, and checks that it ends with an error that says failure, or with none.
func (r *rig) run(p *actions.Prepared, options actions.RunOptions, failure string) progress.Status {
	r.t.Helper()
	return r.ended(r.writer.NewRun(p, options).Execute(r.t.Context()), failure)
}

func (r *rig) ended(status progress.Status, failure string) progress.Status {
	r.t.Helper()
	if (status.Err == nil) != (failure == "") || status.Err != nil && !strings.Contains(shorten(status.Err.Error()), failure) {
		r.t.Fatalf("the run ended with %v, want %q", status.Err, failure)
	}
	return status
}

// start runs a plan in the background.
func (r *rig) start(p *actions.Prepared) *actions.Run {
	run := r.writer.NewRun(p, followed)
	go run.Execute(r.t.Context())
	return run
}

func (r *rig) until(run *actions.Run, what string, holds func(progress.Status) bool) progress.Status {
	r.t.Helper()
	for timeout := time.After(2 * time.Minute); ; {
		status := run.Status()
		if holds(status) {
			return status
		}
		if status.Finished {
			r.t.Fatalf("the run ended with %v before %s", status.Err, what)
		}
		select {
		case <-run.Updates():
		case <-timeout:
			r.t.Fatalf("gave up waiting for %s: %+v", what, run.Status())
		}
	}
}

func finished(s progress.Status) bool { return s.Finished }

func says(phrase string) func(progress.Status) bool {
	return func(s progress.Status) bool {
		return slices.ContainsFunc(s.Tasks, func(t progress.Task) bool { return strings.Contains(t.Detail, phrase) })
	}
}
