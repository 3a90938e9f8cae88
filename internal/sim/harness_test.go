package sim

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/object"
)

// cluster is an administrator's view of a server.
type cluster struct {
	*testing.T
	remote
}

func connect(t *testing.T, config *rest.Config) cluster {
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NoWarnings{}
	return cluster{t, remote{t.Context(), dynamic.NewForConfigOrDie(config)}}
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
	o, err := object.Decode(encode(d))
	c.must(err)
	return &item{o, d}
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
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			var events []string
			for _, it := range c.all(object.Event, "") {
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
		mapi, capi := c.get(role, name), c.get(twinRole[role], name)
		if mapi == nil || capi == nil {
			return false
		}
		inCharge, mirror := mapi, capi
		if side == object.CAPI {
			inCharge, mirror = capi, mapi
		}
		return mapi.Migration == object.Migration{Requested: side, Actual: side, SynchronizedGeneration: inCharge.Generation} &&
			mapi.Condition(object.Synchronized).True() && mirror.Condition(object.Paused).True() && inCharge.Condition(object.Paused).False()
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
		mapi, capi := c.all(object.MAPIMachine, set), c.all(object.CAPIMachine, set)
		names = nil
		for _, it := range mapi {
			names = append(names, it.Name)
		}
		return len(mapi) == replicas && len(capi) == replicas &&
			!slices.ContainsFunc(append(mapi, capi...), func(m *item) bool { return m.Machine.Phase != "Running" || m.Deleting() })
	})
	return names
}
