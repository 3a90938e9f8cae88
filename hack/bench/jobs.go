//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/sim"
)

// A job works on 200 machines, five at a time.
const (
	jobSets, jobPerSet = 20, 10
	jobConcurrency     = 5
)

// timeJobs times migrate and replace on the real controllers, beside the barest loop that makes the same change.
func timeJobs(ctx context.Context, out io.Writer, s settings) error {
	s.sets = jobSets
	s.perSet = jobPerSet
	return withFleet(ctx, s, func(f *fleet) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if err := f.server.lab.StartControllers(ctx, ""); err != nil {
			return err
		}
		go func() {
			if err := sim.Run(ctx, f.server.lab.ControllerConfig(), sim.Options{MigrationOnly: true}); err != nil {
				log.Print(err)
			}
		}()
		bare := newBareLoop(ctx, f)
		time.Sleep(5 * calm)

		pace := strconv.Itoa(jobConcurrency)
		table := tabwriter.NewWriter(out, 12, 0, 3, ' ', 0)
		fmt.Fprintln(table, "200 machines\tmachinetui\tbare loop\tratio")
		for _, job := range []struct {
			args       []string
			bare, back func() error
		}{
			{[]string{"migrate", "--all", "--to", "capi", "--concurrency", pace}, bare.migrate(object.CAPI), bare.migrate(object.MAPI)},
			{[]string{"replace", "--all", "--include-current", "--max-surge", pace}, bare.replace, func() error { return nil }},
		} {
			product := func() error {
				output, err := s.command(ctx, f.dir, append(job.args, "--yes", "--accept-risk")...).CombinedOutput()
				if err != nil {
					return fmt.Errorf("%w: %s", err, output)
				}
				return nil
			}
			var took [2][]float64
			for range s.runs {
				for i, work := range []func() error{product, job.bare} {
					time.Sleep(calm)
					began := time.Now()
					err := work()
					took[i] = append(took[i], time.Since(began).Seconds())
					if err := cmp.Or(err, job.back()); err != nil {
						return err
					}
				}
				log.Printf("%s: %.1f s", job.args[0], took)
			}
			fmt.Fprintf(table, "%s\t%.1f s\t%.1f s\t%.2fx\n", job.args[0], median(took[0]), median(took[1]), median(took[0])/median(took[1]))
		}
		return table.Flush()
	})
}

// bareLoop patches Machine API's objects and watches them, and checks nothing.
type bareLoop struct {
	ctx    context.Context
	fleet  *fleet
	stores map[object.Role]cache.Store
	// changed is signalled by every event.
	changed *sync.Cond
}

func newBareLoop(ctx context.Context, f *fleet) *bareLoop {
	b := &bareLoop{ctx: ctx, fleet: f, stores: map[object.Role]cache.Store{}, changed: sync.NewCond(&sync.Mutex{})}
	signal := func(any) {
		b.changed.L.Lock()
		defer b.changed.L.Unlock()
		b.changed.Broadcast()
	}
	for _, role := range []object.Role{object.MAPISet, object.MAPIMachine} {
		resource := f.server.resource(role)
		store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: &cache.ListWatch{
				ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return resource.List(ctx, o) },
				WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
					return resource.Watch(ctx, o)
				},
			},
			ObjectType: &unstructured.Unstructured{},
			Handler:    cache.ResourceEventHandlerFuncs{AddFunc: signal, DeleteFunc: signal, UpdateFunc: func(_, o any) { signal(o) }},
		})
		b.stores[role] = store
		go informer.RunWithContext(ctx)
	}
	return b
}

func (b *bareLoop) await(reached func() bool) {
	b.changed.L.Lock()
	defer b.changed.L.Unlock()
	for !reached() {
		b.changed.Wait()
	}
}

// names lists the workers' objects of a role whose names begin so.
func (b *bareLoop) names(role object.Role, prefix string) []string {
	var names []string
	for _, key := range b.stores[role].ListKeys() {
		if _, name, _ := strings.Cut(key, "/"); strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// status is a field of an object's status as text, or is empty once the object is gone.
func (b *bareLoop) status(role object.Role, name, field string) string {
	item, exists, _ := b.stores[role].GetByKey(object.MAPINamespace + "/" + name)
	if !exists {
		return ""
	}
	value, _, _ := unstructured.NestedFieldNoCopy(item.(*unstructured.Unstructured).Object, "status", field)
	return fmt.Sprint(value)
}

// migrate moves every set's machines, its template and the set. The template matters to the runs that follow:
// machines take longer to come and go under the other API than their set's.
func (b *bareLoop) migrate(to object.Side) func() error {
	request := fmt.Sprintf(`{"spec":{"authoritativeAPI":%q}}`, to)
	flip := func(role object.Role, name string) error {
		err := b.fleet.patch(b.ctx, role, name, request)
		b.await(func() bool { return err != nil || b.status(role, name, "authoritativeAPI") == string(to) })
		return err
	}
	return func() error {
		for _, set := range b.names(object.MAPISet, "") {
			var flips errgroup.Group
			flips.SetLimit(jobConcurrency)
			for _, machine := range b.names(object.MAPIMachine, set) {
				flips.Go(func() error { return flip(object.MAPIMachine, machine) })
			}
			flips.Go(func() error { return b.fleet.patch(b.ctx, object.MAPISet, set, `{"spec":{"template":`+request+`}}`) })
			if err := errors.Join(flips.Wait(), flip(object.MAPISet, set)); err != nil {
				return err
			}
		}
		return nil
	}
}

func (b *bareLoop) replace() error {
	for _, set := range b.names(object.MAPISet, "") {
		for old := range slices.Chunk(b.names(object.MAPIMachine, set), jobConcurrency) {
			if err := b.replaceRound(set, old); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bareLoop) replaceRound(set string, old []string) error {
	scale := func(replicas int) error {
		err := b.fleet.patch(b.ctx, object.MAPISet, set, fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas))
		b.await(func() bool {
			ready := b.status(object.MAPISet, set, "readyReplicas") == strconv.Itoa(replicas)
			return err != nil || ready && len(b.names(object.MAPIMachine, set)) == replicas
		})
		return err
	}
	// Marked first, or the set's controller may see the scale before a mark and remove another machine.
	for _, machine := range old {
		mark := fmt.Sprintf(`{"metadata":{"annotations":{%q:"true"}}}`, object.MAPIDeleteMachine)
		if err := b.fleet.patch(b.ctx, object.MAPIMachine, machine, mark); err != nil {
			return err
		}
	}
	if err := scale(jobPerSet + len(old)); err != nil {
		return err
	}
	return scale(jobPerSet)
}
