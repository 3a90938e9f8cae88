package actions_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/watch"
)

func TestAJobStaysSerialUntilAFlipIsVerified(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*rig){
		"the canary is deleted": func(r *rig) {
			r.run(r.plan(scale("worker-2a", 3, "4gg8d")), followed, "")
		},
		"the canary falls ill": func(r *rig) {
			node := r.find(object.MAPIMachine, "4gg8d").Machine.NodeName
			r.patch(object.Node, shorten(node), nodeNotReady)
			r.await("the Node", func(s *fleet.Snapshot) bool { return s.Totals.ReadyNodes < s.Totals.Nodes })
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, edited(t, "healthy-mapi")).control(sim.Options{})
			r.run(r.plan(scale("worker-2a", 4)), followed, "")
			r.await("the new machines' mirrors", func(s *fleet.Snapshot) bool {
				p := migrate(object.CAPI, set("worker-2a"))(s)
				return !p.Refused() && len(p.Words(plan.Skipped)) == 0
			})
			p := r.plan(migration(plan.Migrate{Selection: named(set("worker-2a")), Canary: machine("worker-2a-4gg8d")}))
			change(r)
			tasks := r.run(p, followed, "").Tasks
			if tasks[1].Started.Before(tasks[0].Ended) || tasks[2].Started.Before(tasks[1].Ended) {
				t.Errorf("no other machine stood in as the canary: %+v", tasks)
			}
		})
	}
}

func TestASoak(t *testing.T) {
	t.Parallel()
	soaking := func(t *testing.T, soak time.Duration) (*rig, *actions.Run) {
		r := newRig(t, edited(t, "healthy-mapi")).control(sim.Options{})
		run := r.start(r.plan(migration(plan.Migrate{Selection: named(set("worker-2b")), Soak: metav1.Duration{Duration: soak}})))
		return r, run
	}
	t.Run("holds the rest back", func(t *testing.T) {
		const soak = 700 * time.Millisecond
		r, run := soaking(t, soak)
		if tasks := r.ended(r.until(run, "the end", finished), "").Tasks; tasks[1].Started.Sub(tasks[0].Started) < soak {
			t.Errorf("got %+v", tasks)
		}
	})
	t.Run("fails when the canary's Node does", func(t *testing.T) {
		r, run := soaking(t, time.Hour)
		r.until(run, "the soak", says("soaking"))
		r.patch(object.Node, "ip-10-0-41-8", nodeNotReady)
		r.ended(r.until(run, "the end", finished), "the canary is no longer healthy")
		r.wrote(toCAPI)
	})
	t.Run("ends at the first stop", func(t *testing.T) {
		r, run := soaking(t, time.Hour)
		r.until(run, "the soak", says("soaking"))
		run.Stop()
		r.ended(r.until(run, "the end", finished), "stopped on request")
		r.wrote(toCAPI)
	})
}

// BenchmarkRunMigration includes the work of the server and of its stand-in controllers.
func BenchmarkRunMigration(b *testing.B) {
	for _, shape := range fleetShapes[:2] {
		b.Run(fmt.Sprintf("%dx%d", shape[0], shape[1]), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				ctx, cancel := context.WithCancel(b.Context())
				server := sim.NewServer(sim.Fleet(time.Now(), shape[0], shape[1]))
				config := server.Config()
				config.QPS = -1
				store := fleet.NewStore(fleet.Options{})
				connection, err := watch.Connect(ctx, watch.Options{Load: func() (*rest.Config, error) { return config, nil }})
				must(b, err)
				go connection.Run(ctx, store)
				go func() { _ = sim.Run(ctx, config, sim.Options{}) }() // Without controllers, the job fails.
				s, err := store.Until(ctx, func(s *fleet.Snapshot) bool { return s.Loaded })
				must(b, err)
				writer, err := actions.NewWriter(actions.WriterOptions{Config: config, Store: store})
				must(b, err)
				p := migration(plan.Migrate{Selection: plan.Selection{All: true}, To: object.CAPI, Concurrency: 10})(s)
				b.StartTimer()
				must(b, writer.NewRun(p, followed).Execute(ctx).Err)
				cancel()
			}
		})
	}
}
