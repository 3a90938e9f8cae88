package sim

import (
	"context"
	"net/http"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/object"
)

// remote is the API as the dynamic client reaches it, for the length of one Run.
type remote struct {
	ctx    context.Context
	client dynamic.Interface
	rest   rest.Interface
}

func newRemote(ctx context.Context, config *rest.Config, httpClient *http.Client) (remote, error) {
	client, err := rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), httpClient)
	if err != nil {
		return remote{}, err
	}
	return remote{ctx, dynamic.New(client), client}, nil
}

func (r remote) clientFor(ref object.Ref) dynamic.ResourceInterface {
	return r.client.Resource(resourceOf(ref).gvr()).Namespace(ref.Namespace)
}

func (r remote) list(kind resource) (update func(*cache), resourceVersion string, err error) {
	list, err := r.client.Resource(kind.gvr()).List(r.ctx, metav1.ListOptions{})
	if err != nil {
		return nil, "", err
	}
	docs := make([]doc, len(list.Items))
	for i := range list.Items {
		docs[i] = list.Items[i].Object
	}
	return func(c *cache) { c.replace(kind, docs, revisionOf(list.GetResourceVersion())) }, list.GetResourceVersion(), nil
}

// follow watches a kind, and lists it again whenever the watch breaks.
func (r remote) follow(kind resource, resourceVersion string, updates chan<- func(*cache)) error {
	send := func(update func(*cache)) {
		select {
		case updates <- update:
		case <-r.ctx.Done():
		}
	}
	for {
		r.watch(kind, resourceVersion, send)
		select {
		case <-time.After(retryDelay):
		case <-r.ctx.Done():
			return r.ctx.Err()
		}
		update, listed, err := r.list(kind)
		if err == nil {
			resourceVersion = listed
			send(update)
		}
	}
}

func (r remote) watch(kind resource, resourceVersion string, send func(func(*cache))) {
	watcher, err := r.client.Resource(kind.gvr()).Watch(r.ctx, metav1.ListOptions{ResourceVersion: resourceVersion})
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
			send(func(c *cache) { c.deleted(itemKey{kind.Role, u.GetNamespace(), u.GetName()}, string(u.GetUID())) })
		default:
			send(func(c *cache) { c.put(u.Object) })
		}
	}
}

func content(u *unstructured.Unstructured, err error) (doc, error) {
	if err != nil {
		return nil, err
	}
	return u.Object, nil
}

func (r remote) read(ref object.Ref) (doc, error) {
	return content(r.clientFor(ref).Get(r.ctx, ref.Name, metav1.GetOptions{}))
}

func (r remote) create(manager string, d doc) (doc, error) {
	return content(r.clientFor(refOf(d)).Create(r.ctx, &unstructured.Unstructured{Object: d}, metav1.CreateOptions{FieldManager: manager}))
}

func (r remote) patch(ref object.Ref, manager string, patchType types.PatchType, patch doc, subresource string) (doc, error) {
	options := metav1.PatchOptions{FieldManager: manager}
	if patchType == types.ApplyYAMLPatchType {
		options.Force = new(true)
	}
	return content(r.clientFor(ref).Patch(r.ctx, ref.Name, patchType, encode(patch), options, strings.Fields(subresource)...))
}

func (r remote) remove(ref object.Ref, gracePeriodSeconds *int64) (doc, error) {
	if err := r.clientFor(ref).Delete(r.ctx, ref.Name, metav1.DeleteOptions{GracePeriodSeconds: gracePeriodSeconds}); err != nil {
		return nil, err
	}
	return r.read(ref)
}

// post does not retry. The server asks a client to wait ten seconds for a budget that lags, which would stop every controller.
func (r remote) post(ref object.Ref, subresource string, body doc) (doc, error) {
	request := r.rest.Post().AbsPath("/api/v1/namespaces", ref.Namespace, "pods", ref.Name, subresource).MaxRetries(0)
	if err := request.SetHeader("Content-Type", "application/json").Body(encode(body)).Do(r.ctx).Error(); err != nil {
		return nil, err
	}
	return r.read(ref)
}
