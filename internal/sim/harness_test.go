package sim

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/object"
)

// cluster is an administrator's view of a server.
type cluster struct {
	*testing.T
	remote
	// namespace is nil for each kind's own.
	namespace *string
}

// The made clusters are shared by the tests, which leave them as they are.
var (
	demo = sync.OnceValue(func() []*unstructured.Unstructured { return Demo(time.Now()) })
	hub  = sync.OnceValue(func() []*unstructured.Unstructured { return Hub(time.Now()) })
)

func (c cluster) in(namespace string) cluster {
	c.namespace = &namespace
	return c
}

func (c cluster) resource(role object.Role) dynamic.ResourceInterface {
	if c.namespace == nil {
		c = c.in(resources[role].home)
	}
	return c.client.Resource(resources[role].gvr()).Namespace(*c.namespace)
}

func (c cluster) add(role object.Role, d doc) {
	c.Helper()
	_, err := c.resource(role).Create(c.ctx, &unstructured.Unstructured{Object: merge(d, resources[role].typeMeta())}, metav1.CreateOptions{})
	c.must(err)
}

func (c cluster) delete(role object.Role, name string) {
	c.Helper()
	c.must(c.resource(role).Delete(c.ctx, name, metav1.DeleteOptions{}))
}

func (c cluster) awaitGone(role object.Role, name string) {
	c.Helper()
	c.await(name+" to go", func() bool { return c.get(role, name) == nil })
}

func connect(t *testing.T, config *rest.Config) cluster {
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NoWarnings{}
	c := cluster{T: t}
	httpClient, err := rest.HTTPClientFor(config)
	c.must(err)
	c.remote, err = newRemote(t.Context(), config, httpClient)
	c.must(err)
	return c
}

// start serves the objects in process, with controllers.
func start(t *testing.T, objects []*unstructured.Unstructured, options Options) cluster {
	server := NewServer(objects)
	control(t, server.Config(), options)
	return connect(t, server.Config())
}

// control runs the controllers until the test ends.
func control(t *testing.T, config *rest.Config, options Options) {
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- Run(ctx, config, options) }()
	t.Cleanup(func() {
		stop()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
}

func (c cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c cluster) item(d doc) *item {
	it, err := newItem(d)
	c.must(err)
	return it
}

// get returns nil for an object that does not exist.
func (c cluster) get(role object.Role, name string) *item {
	c.Helper()
	d, err := content(c.resource(role).Get(c.ctx, name, metav1.GetOptions{}))
	if apierrors.IsNotFound(err) {
		return nil
	}
	c.must(err)
	return c.item(d)
}

// all lists the objects of a role, or only those that a set owns.
func (c cluster) all(role object.Role, set string) (items []*item) {
	c.Helper()
	list, err := c.resource(role).List(c.ctx, metav1.ListOptions{})
	c.must(err)
	for _, u := range list.Items {
		if it := c.item(u.Object); set == "" || it.Owner("MachineSet") == set {
			items = append(items, it)
		}
	}
	return items
}

func (c cluster) node(machine string) *item {
	c.Helper()
	return c.get(object.Node, c.get(object.CAPIMachine, machine).Machine.NodeName)
}

func (c cluster) try(role object.Role, name string, patch doc, subresource ...string) error {
	_, err := c.resource(role).Patch(c.ctx, name, types.MergePatchType, encode(patch), metav1.PatchOptions{FieldManager: "admin"}, subresource...)
	return err
}

func (c cluster) set(role object.Role, name string, value any, path ...string) {
	c.Helper()
	c.must(c.try(role, name, nest(value, path...)))
}

func (c cluster) request(role object.Role, name string, to object.Side) {
	c.Helper()
	c.set(role, name, to, "spec", "authoritativeAPI")
}

func (c cluster) await(what string, holds func() bool) {
	c.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	pauses := wait.Backoff{Duration: 5 * time.Millisecond, Factor: 2, Steps: 7}
	for !holds() {
		time.Sleep(pauses.Step())
		if time.Now().After(deadline) {
			var events []string
			for _, it := range c.in(metav1.NamespaceAll).all(object.Event, "") {
				events = append(events, fmt.Sprintln(it.Event.Regarding, it.Event.Message))
			}
			c.Fatalf("still waiting for %s. Events: %v", what, events)
		}
	}
}

// awaitSide waits for a flip to be finished.
func (c cluster) awaitSide(role object.Role, name string, side object.Side) {
	c.Helper()
	c.await(name+" to be on "+string(side), func() bool {
		mapi := c.get(role, name)
		capi := c.get(counterpartRole[role], name)
		if mapi == nil || capi == nil {
			return false
		}
		copies := map[object.Side]*item{object.MAPI: mapi, object.CAPI: capi}
		authoritative := copies[side]
		mirror := copies[side.Other()]
		return mapi.Migration == object.Migration{Requested: side, Actual: side, SynchronizedGeneration: authoritative.Generation} &&
			mapi.Condition(object.Synchronized).True() && mirror.Condition(object.Paused).True() && authoritative.Condition(object.Paused).False()
	})
}

func (c cluster) flip(role object.Role, name string, to object.Side) {
	c.Helper()
	c.request(role, name, to)
	c.awaitSide(role, name, to)
}

func (c cluster) awaitFailure(role object.Role, name, reason string) {
	c.Helper()
	c.await(reason, func() bool { return c.get(role, name).Condition(object.Synchronized).Reason == reason })
}

// awaitSize waits for a mirrored set to have that many running Machines on both sides, and names them.
func (c cluster) awaitSize(set string, replicas int) (names []string) {
	c.Helper()
	c.await(fmt.Sprint(set, " to have ", replicas, " Machines"), func() bool {
		for _, role := range []object.Role{object.MAPISet, object.CAPISet} {
			if it := c.get(role, set); it == nil || int(it.Set.Desired()) != replicas || int(it.Set.Ready) != replicas {
				return false
			}
		}
		mapi := c.all(object.MAPIMachine, set)
		capi := c.all(object.CAPIMachine, set)
		names = nil
		for _, it := range mapi {
			names = append(names, it.Name)
		}
		return len(mapi) == replicas && len(capi) == replicas &&
			!slices.ContainsFunc(append(mapi, capi...), func(m *item) bool { return m.Machine.Phase != "Running" || m.Deleting() })
	})
	return names
}
