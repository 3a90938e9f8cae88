package sim

import (
	"context"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/object"
)

// Options tune the stand-in controllers.
type Options struct {
	// Step is the pause between the visible stages of a flip, of provisioning and of deletion.
	Step time.Duration
	// Ignore names objects whose own controller is stuck, by kind ("MachineSet", "Machine" or
	// "AWSMachine") and name. Sync and migration go on, so a flip that waits for such an object to
	// pause stays in Migrating. It is asked again until it lets go, from another goroutine.
	Ignore func(kind, name string) bool
}

var watchedRoles = []object.Role{
	object.Infrastructure, object.ClusterVersion, object.ConfigPool, object.CAPICluster, object.InfraCluster, object.Node,
	object.InfraTemplate, object.InfraMachine, object.CAPIMachine, object.MAPIMachine, object.CAPISet, object.MAPISet,
}

// Run runs the stand-in controllers until ctx ends, and then returns nil. They know AWS and Cluster
// API v1beta2, in OpenShift's namespaces. Where OpenShift's admission policies are installed,
// config must be an identity that they exempt. A write that the server refuses becomes an Event.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	config = rest.CopyConfig(config)
	config.UserAgent, config.QPS, config.WarningHandlerWithContext = controllerAgent, -1, rest.NoWarnings{}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return fmt.Errorf("stand-in controllers: %w", err)
	}
	defer utilnet.CloseIdleConnectionsFor(httpClient.Transport)
	client, err := dynamic.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return fmt.Errorf("stand-in controllers: %w", err)
	}
	group, running := errgroup.WithContext(ctx)
	api := remote{running, client}
	c := newControllers(api, options, time.Now)
	c.salt = utilrand.String(8)
	updates := make(chan func(*cache), 1024)
	group.Go(recovering(func() error {
		for _, role := range watchedRoles {
			update, resourceVersion, err := api.list(role)
			if apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				return fmt.Errorf("listing %s: %w", resources[role], err)
			}
			update(&c.cache)
			group.Go(recovering(func() error { return api.follow(role, resourceVersion, updates) }))
		}
		return c.loop(running, updates)
	}))
	if err := group.Wait(); ctx.Err() == nil {
		return fmt.Errorf("stand-in controllers: %w", err)
	}
	return nil
}

func recovering(run func() error) func() error {
	return func() (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		return run()
	}
}

// loop is the one goroutine that touches the controllers and their cache.
func (c *controllers) loop(ctx context.Context, updates <-chan func(*cache)) error {
	for ctx.Err() == nil {
		for range len(updates) {
			(<-updates)(&c.cache)
		}
		if c.work() {
			continue
		}
		var alarm <-chan time.Time
		if due, ok := c.queue.nextAlarm(); ok {
			alarm = time.After(time.Until(due))
		}
		select {
		case update := <-updates:
			update(&c.cache)
		case <-alarm:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// remote is the API as the dynamic client reaches it, for the length of one Run.
type remote struct {
	ctx    context.Context
	client dynamic.Interface
}

func (r remote) resource(role object.Role) dynamic.ResourceInterface {
	return r.client.Resource(resources[role].gvr()).Namespace(resources[role].home)
}

func (r remote) list(role object.Role) (update func(*cache), resourceVersion string, err error) {
	list, err := r.resource(role).List(r.ctx, metav1.ListOptions{})
	if err != nil {
		return nil, "", err
	}
	docs := make([]doc, len(list.Items))
	for i := range list.Items {
		docs[i] = list.Items[i].Object
	}
	return func(c *cache) { c.replace(role, docs, revisionOf(list.GetResourceVersion())) }, list.GetResourceVersion(), nil
}

// follow watches a kind, and lists it again whenever the watch breaks.
func (r remote) follow(role object.Role, resourceVersion string, updates chan<- func(*cache)) error {
	send := func(update func(*cache)) {
		select {
		case updates <- update:
		case <-r.ctx.Done():
		}
	}
	for {
		r.watch(role, resourceVersion, send)
		select {
		case <-time.After(retryDelay):
		case <-r.ctx.Done():
			return r.ctx.Err()
		}
		if update, listed, err := r.list(role); err == nil {
			resourceVersion = listed
			send(update)
		}
	}
}

func (r remote) watch(role object.Role, resourceVersion string, send func(func(*cache))) {
	watcher, err := r.resource(role).Watch(r.ctx, metav1.ListOptions{ResourceVersion: resourceVersion})
	if err != nil {
		return
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		u, ok := event.Object.(*unstructured.Unstructured)
		switch {
		case !ok || event.Type == watch.Error:
			return
		case event.Type == watch.Deleted:
			send(func(c *cache) { c.deleted(role, u.GetName(), string(u.GetUID())) })
		default:
			send(func(c *cache) { c.put(role, u.Object) })
		}
	}
}

func content(u *unstructured.Unstructured, err error) (doc, error) {
	if err != nil {
		return nil, err
	}
	return u.Object, nil
}

func (r remote) create(role object.Role, manager string, d doc) (doc, error) {
	u := &unstructured.Unstructured{Object: d}
	return content(r.client.Resource(resources[role].gvr()).Namespace(u.GetNamespace()).Create(r.ctx, u, metav1.CreateOptions{FieldManager: manager}))
}

func (r remote) patch(key itemKey, manager string, patchType types.PatchType, patch doc, subresource string) (doc, error) {
	options := metav1.PatchOptions{FieldManager: manager}
	if patchType == types.ApplyYAMLPatchType {
		options.Force = new(true)
	}
	return content(r.resource(key.role).Patch(r.ctx, key.name, patchType, encode(patch), options, strings.Fields(subresource)...))
}

func (r remote) remove(key itemKey) (doc, error) {
	if err := r.resource(key.role).Delete(r.ctx, key.name, metav1.DeleteOptions{}); err != nil {
		return nil, err
	}
	return content(r.resource(key.role).Get(r.ctx, key.name, metav1.GetOptions{}))
}
