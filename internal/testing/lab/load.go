package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/object"
)

const (
	fieldManager = "lab"
	writers      = 8
)

// Load creates copies of the objects, and their namespaces, with their status and managedFields. The server picks UIDs
// and generations, so references to them are rewritten; it also picks creation and deletion times,
// so every object is new. An object of a kind or version that is not served is an error.
func (l *Lab) Load(ctx context.Context, objects []*unstructured.Unstructured) error {
	namespaces := map[string]bool{}
	for _, u := range objects {
		namespaces[u.GetNamespace()] = true
	}
	delete(namespaces, "")
	if err := l.ensureNamespaces(ctx, slices.Collect(maps.Keys(namespaces))...); err != nil {
		return err
	}
	recorded := newRecording(objects)
	for _, wave := range recorded.waves() {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(writers)
		for _, u := range wave {
			group.Go(func() error {
				if err := l.create(ctx, recorded.renumbered(u)); err != nil {
					return fmt.Errorf("loading %s %s %s: %w", u.GetAPIVersion(), u.GetKind(), u.GetName(), err)
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// create writes u, which it may change.
func (l *Lab) create(ctx context.Context, u *unstructured.Unstructured) error {
	recordedUID := u.GetUID()
	managers := u.GetManagedFields()
	deleting := lingers(u)
	for _, field := range []string{"uid", "resourceVersion", "managedFields", "deletionTimestamp", "deletionGracePeriodSeconds"} {
		unstructured.RemoveNestedField(u.Object, "metadata", field)
	}
	l.mu.Lock()
	for _, ref := range references(u) {
		if uid, ok := l.uids[uidIn(ref)]; ok {
			ref["uid"] = string(uid)
		}
	}
	l.mu.Unlock()

	creator, err := l.creatorOf(u)
	if err != nil {
		return err
	}
	resource := resourceOf(u)
	live, err := creator.Resource(resource).Namespace(u.GetNamespace()).Create(ctx, u, metav1.CreateOptions{FieldManager: fieldManager})
	if err != nil {
		return err
	}
	l.track(resource)
	if recordedUID != "" {
		l.mu.Lock()
		l.uids[recordedUID] = live.GetUID()
		l.mu.Unlock()
	}

	client := l.controller.Resource(resource).Namespace(u.GetNamespace())
	if deleting {
		if err := client.Delete(ctx, u.GetName(), metav1.DeleteOptions{}); err != nil {
			return err
		}
	}
	if status := mapAt(u.Object, "status"); len(status) > 0 {
		for _, subresource := range statusSubresources(u) {
			if err := patch(ctx, client, u.GetName(), map[string]any{"status": status}, subresource); err != nil {
				return err
			}
		}
	}
	if len(managers) == 0 {
		return nil
	}
	// Each write above took over the fields that it set.
	return patch(ctx, client, u.GetName(), map[string]any{"metadata": map[string]any{"managedFields": managers}})
}

// creatorOf is the client to create u with. The server overwrites a CSR's requester with the caller.
func (l *Lab) creatorOf(u *unstructured.Unstructured) (dynamic.Interface, error) {
	requester, _, _ := unstructured.NestedString(u.Object, "spec", "username")
	if roleOf(u) != object.CSR || requester == "" {
		return l.controller, nil
	}
	config := rest.CopyConfig(l.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: requester, Groups: []string{"system:masters"}}
	return dynamic.NewForConfig(config)
}

// statusSubresources lists the writes that it takes to give a new object its status.
func statusSubresources(u *unstructured.Unstructured) []string {
	switch roleOf(u) {
	case object.Node:
		return nil
	case object.CSR:
		return []string{"approval", "status"}
	default:
		return []string{"status"}
	}
}

// Reset removes every object of the machine, Node and config kinds and of any other kind that was
// loaded, whoever made it and whatever its finalizers. CRDs, policies and users stay.
// Stop any controllers first.
func (l *Lab) Reset(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for _, resource := range l.tracked() {
		group.Go(func() error { return empty(ctx, l.controller.Resource(resource)) })
	}
	err := group.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.uids)
	return err
}

func empty(ctx context.Context, resource dynamic.NamespaceableResourceInterface) error {
	list, err := resource.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, u := range list.Items {
		client := resource.Namespace(u.GetNamespace())
		var err error
		if len(u.GetFinalizers()) > 0 {
			err = patch(ctx, client, u.GetName(), map[string]any{"metadata": map[string]any{"finalizers": nil}})
		}
		if err == nil {
			// No kubelet is here to end a pod's grace period.
			err = client.Delete(ctx, u.GetName(), metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("removing %s %s: %w", u.GetKind(), u.GetName(), err)
		}
	}
	return nil
}

func (l *Lab) ensureNamespaces(ctx context.Context, names ...string) error {
	for _, name := range names {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if _, err := l.typed.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	return nil
}

func patch(ctx context.Context, client dynamic.ResourceInterface, name string, change map[string]any, subresource ...string) error {
	body, err := json.Marshal(change)
	if err != nil {
		return err
	}
	_, err = client.Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: fieldManager}, subresource...)
	return err
}

func resourceOf(u *unstructured.Unstructured) schema.GroupVersionResource {
	resource, _ := meta.UnsafeGuessKindToResource(u.GroupVersionKind())
	return resource
}

func roleOf(u *unstructured.Unstructured) object.Role {
	return object.KindOf(u.GroupVersionKind().Group, u.GetKind()).Role
}
