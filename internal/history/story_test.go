package history_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/history"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

func TestGoldenStoriesOfTheRealControllers(t *testing.T) {
	t.Parallel()
	var stories strings.Builder
	for _, name := range []string{"migrate-set", "replace-mapi", "replace-capi", "blocked-drain"} {
		tr := readTrace(t, name)
		c := tr.start(t)
		tr.play(c, func() {
			if got := recurring(c); got != "" {
				t.Fatalf("%s: false alarm: %s", name, got)
			}
		})
		fmt.Fprintf(&stories, "== %s\n%s\n", name, strings.Join(slices.DeleteFunc(story(c.log, time.Time{}), isFinding), "\n"))
		for _, e := range c.log.UnderWay(history.Query{}) {
			fmt.Fprintf(&stories, "under way: %s %s\n", e.Subject.Name, e.Message)
		}
	}
	fixture.Golden(t, filepath.Join("testdata", "stories.txt"), stories.String())
}

func (c *cluster) requestFlip(manager string, to object.Side) {
	c.patch(object.MAPIMachine, machine, `{%s,"spec":{"authoritativeAPI":%q}}`, ownedBy(manager, "authoritativeAPI"), to)
}

func (c *cluster) authority(side object.Side) {
	c.patch(object.MAPIMachine, machine, `{"status":{"authoritativeAPI":%q}}`, side)
}

func TestAFlipIsOneLineThatUnfolds(t *testing.T) {
	t.Parallel()
	c := healthy(t)
	c.wait(time.Second)
	c.requestFlip("kubectl-patch", object.CAPI)
	c.wait(300 * time.Millisecond)
	c.authority(object.Migrating)
	during := c.Now()
	c.tells()
	c.wait(time.Second)
	c.authority(object.CAPI)
	c.tells("flip 2b-6xqnp: flipped to Cluster API in 1.3s [kubectl-patch]")

	var fields []string
	for _, change := range c.log.Entries(history.Query{Limit: 1})[0].Changes {
		fields = append(fields, change.Field+" "+change.New)
	}
	want := []string{"spec.authoritativeAPI ClusterAPI", "status.authoritativeAPI Migrating", "status.authoritativeAPI ClusterAPI"}
	if !slices.Equal(fields, want) {
		t.Errorf("it unfolds into %q, want %q", fields, want)
	}
	then := c.log.UnderWay(history.Query{At: during})
	if len(then) != 1 || then[0].Message != "flipping to Cluster API" || story(c.log, during) != nil {
		t.Errorf("half way, %+v was under way and %q had ended", then, story(c.log, during))
	}
}

func TestAWithdrawnFlipIsNoFlip(t *testing.T) {
	t.Parallel()
	c := healthy(t)
	c.requestFlip("oc", object.CAPI)
	c.wait(2 * time.Second)
	c.requestFlip("oc", object.MAPI)
	c.tells("flip 2b-6xqnp: flip to Cluster API withdrawn after 2.0s [oc]")
}

func (c *cluster) announce(job object.Job) {
	lease := &coordinationv1.Lease{
		TypeMeta:   metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"},
		ObjectMeta: metav1.ObjectMeta{Namespace: object.MAPINamespace, Name: "machinetui-job-0"},
	}
	if job.ID != "" {
		job.Hold(lease, c.Now())
	}
	c.Apply(c.decode(lease))
}

func (c *cluster) decode(value any) *object.Object {
	data, err := json.Marshal(value)
	must(c, err)
	o, err := object.Decode(data)
	must(c, err)
	return o
}

func (c *cluster) eventOf(w journal.Write) *object.Object {
	return c.decode(history.EventOf(w, w.Time))
}

func TestAWriteIsNamedAfterWhoeverMadeIt(t *testing.T) {
	t.Parallel()
	const ours = "scale 2b: scaled from 1 to 2 [admin job-1 CHG-1 machinetui]"
	write := func(c *cluster) journal.Write {
		return journal.Write{
			Time: c.Now(), Object: c.find(object.MAPISet, set).Ref, User: "admin", Job: "job-1", Reason: "CHG-1",
			Changes: []journal.Change{{Path: []string{"spec", "replicas"}, Old: 1, New: 2}},
		}
	}
	for name, tc := range map[string]struct {
		act  func(*cluster)
		want []string
	}{
		"an Event before": {func(c *cluster) { c.Apply(c.eventOf(write(c))); c.scale("machinetui", 2) }, []string{ours}},
		"an Event after":  {func(c *cluster) { c.scale("machinetui", 2); c.Apply(c.eventOf(write(c))) }, []string{ours}},
		"the writer":      {func(c *cluster) { c.scale("machinetui", 2); c.log.Wrote(history.WriteOf(write(c))) }, []string{ours}},
		"a Lease": {func(c *cluster) {
			c.announce(object.Job{ID: "job-1", User: "admin", Reason: "CHG-1", Title: "Replace", Targets: []string{"machineset/" + set}})
			c.scale("machinetui", 2)
			c.scale("cluster-autoscaler", 3)
		}, []string{"job job-1: started: Replace [admin job-1 CHG-1]", ours, "scale 2b: scaled from 2 to 3 [cluster-autoscaler]"}},
		"someone else just after": {func(c *cluster) {
			c.log.Wrote(history.WriteOf(write(c)))
			c.scale("argocd", 2)
		}, []string{"scale 2b: scaled from 1 to 2 [argocd]"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := healthy(t)
			tc.act(c)
			c.tells(tc.want...)
		})
	}
}

func TestEachEndOfAJobIsTold(t *testing.T) {
	t.Parallel()
	for want, end := range map[string]func(*cluster, object.Job){
		"done in 2.0s": func(c *cluster, job object.Job) { job.Outcome = "done"; c.announce(job) },
		"failed at 1 of 3, after 2.0s: no quota": func(c *cluster, job object.Job) {
			job.Outcome = "failed"
			job.Error = "no quota"
			c.announce(job)
		},
		"abandoned at 1 of 3, after 10s: its process stopped reporting": func(*cluster, object.Job) {},
		// Release 2d2f355 empties its Lease.
		"ended at 1 of 3, after 2.0s, without saying how": func(c *cluster, _ object.Job) { c.announce(object.Job{}) },
	} {
		c := healthy(t)
		job := object.Job{ID: "j", Title: "Migrate", Done: 1, Total: 3, Started: c.Now()}
		c.announce(job)
		c.wait(2 * time.Second)
		job.Ended = c.Now()
		end(c, job)
		c.wait(time.Minute)
		c.tells("job j: started: Migrate [j]", "job j: "+want+" [j]")
		if jobs := c.log.Jobs(c.Snapshot()); len(jobs) != 1 || history.Ending(&jobs[0]) != want {
			t.Errorf("the jobs on show are %+v, want one %s", jobs, want)
		}
	}
}

func (c *cluster) setContact(state object.State) {
	c.SetHealth(object.Health{Kind: object.KindOf("", "Node"), State: state, Listed: true, Since: c.Now(), Reason: "the server does not answer"})
}

func TestAGapIsToldAndNothingInItIsTimed(t *testing.T) {
	t.Parallel()
	c := healthy(t)
	job := object.Job{ID: "j", Title: "Migrate", Started: c.Now()}
	c.announce(job)
	c.requestFlip("oc", object.CAPI)
	c.setContact(object.Stale)
	c.wait(3 * time.Minute)
	c.authority(object.CAPI)
	c.announce(job)
	c.setContact(object.Live)
	c.tells("job j: started: Migrate [j]", "state : stale, so changes may be missed: the server does not answer",
		"flip 2b-6xqnp: flipped to Cluster API, while out of contact [oc]", "state : live again after a gap of 3m")
}

func TestTheTimeBeforeTheWatchIsRebuilt(t *testing.T) {
	t.Parallel()
	c := watch(t, fixture.Recording(t, "healthy-mixed").Objects(), fleettest.Now, history.DefaultBudget)
	o := c.find(object.MAPISet, set)
	scaled := journal.Write{
		Time: c.Now().Add(-time.Minute), Object: o.Ref, UID: o.UID, Job: "scale-1", User: "admin",
		Changes: []journal.Change{{Path: []string{"spec", "replicas"}, Old: 2, New: 1}},
	}
	ofAnotherCluster := scaled
	ofAnotherCluster.UID = "other"
	ofAnotherCluster.Job = "scale-2"
	c.Apply(c.eventOf(scaled))
	c.log.AddJournal([]journal.Job{{Records: []journal.Record{{Write: scaled, Result: journal.Applied}, {Write: ofAnotherCluster, Result: journal.Applied}}}})

	counts := map[history.Type]int{}
	for _, e := range c.log.Entries(history.Query{}) {
		counts[e.Type]++
		if !e.Rebuilt || e.Type == history.Scale && (e.User != "admin" || e.Message != "scaled from 2 to 1") {
			t.Errorf("wrong entry %+v", e)
		}
	}
	if counts[history.Launch] != c.Snapshot().Totals.Machines || counts[history.Scale] != 1 {
		t.Errorf("rebuilt %v for %d machines and one write", counts, c.Snapshot().Totals.Machines)
	}
	if fresh, _ := c.log.Follow(history.Query{}, 0); len(fresh) > 0 {
		t.Errorf("these are followed as news: %+v", fresh)
	}
}

func TestAJobWhoseLeaseIsGoneEndsAsItsJournalSays(t *testing.T) {
	t.Parallel()
	c := healthy(t)
	o := c.find(object.MAPISet, set)
	began := c.Now().Add(-time.Hour)
	write := journal.Record{Result: journal.Applied, Write: journal.Write{Time: began, Object: o.Ref, UID: o.UID, Job: "replace-1"}}
	c.log.AddJournal([]journal.Job{{
		ID: "replace-1", Started: began, Ended: began.Add(time.Minute), Outcome: journal.JobFailed, Error: "no capacity", Records: []journal.Record{write, write},
	}})
	ended := func(e history.Entry) bool {
		return e.Job == "replace-1" && e.Message == "failed after 60s: no capacity"
	}
	if entries := c.log.Entries(history.Query{}); !slices.ContainsFunc(entries, ended) {
		t.Errorf("its end is not among %+v", entries)
	}
}

func TestDriftThatAFlipHidesIsNotCalledCleared(t *testing.T) {
	t.Parallel()
	c := healthy(t)
	drifted := []*drift.Finding{{Rule: "metadata-drift", Severity: drift.Warning, Key: "team", Machine: c.find(object.MAPIMachine, machine).Name}}
	c.requestFlip("oc", object.CAPI)
	c.authority(object.Migrating)
	c.log.Judged(nil, drifted, true)
	c.authority(object.CAPI)
	c.wait(2 * time.Second)
	c.log.Judged(drifted, nil, true)
	toldOf := func(line string) bool { return strings.Contains(line, "metadata-drift") }
	if told := story(c.log, time.Time{}); slices.ContainsFunc(told, toldOf) {
		t.Errorf("it tells %q", told)
	}
	c.wait(time.Hour)
	c.log.Judged(nil, drifted, true)
	if told := story(c.log, time.Time{}); !slices.ContainsFunc(told, toldOf) {
		t.Errorf("its repair is not among %q", told)
	}
}
