package sim

import (
	"fmt"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic/dynamicinformer"
	authorization "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

const (
	mapiSetName     = "demo-7xk2p-worker-us-east-2b"
	capiSetName     = "demo-7xk2p-worker-us-east-2a"
	mapiMachineName = capiSetName + "-wrzls"
)

func serveMixed(t *testing.T) cluster {
	return connect(t, NewServer(fixture.Recording(t, "healthy-mixed").Items).Config())
}

func TestDiscoveryAndAccessReview(t *testing.T) {
	config := NewServer(nil).Config()
	client := discovery.NewDiscoveryClientForConfigOrDie(config)
	for _, r := range resources {
		list, err := client.ServerResourcesForGroupVersion(r.apiVersion())
		if err != nil || !strings.Contains(fmt.Sprint(list), r.Resource) {
			t.Errorf("%s: got %v, %v", r, list, err)
		}
	}
	if _, err := client.ServerResourcesForGroupVersion("cluster.x-k8s.io/v1beta1"); !apierrors.IsNotFound(err) {
		t.Errorf("a version that is not served: got %v", err)
	}
	if info, err := client.ServerVersion(); err != nil || info.GitVersion != kubernetesVersion {
		t.Errorf("version: got %v, %v", info, err)
	}
	review, err := authorization.NewForConfigOrDie(config).SelfSubjectAccessReviews().Create(t.Context(), &authorizationv1.SelfSubjectAccessReview{}, metav1.CreateOptions{})
	if err != nil || !review.Status.Allowed {
		t.Errorf("access review: got %v, %v", review, err)
	}
}

func TestInformerSyncs(t *testing.T) {
	c := serveMixed(t)
	informer := dynamicinformer.NewFilteredDynamicInformer(c.client, resources[object.Node].gvr(), "", 0, nil, func(options *metav1.ListOptions) {
		options.LabelSelector, options.FieldSelector = object.NodeRolePrefix+"master", "metadata.name!=ip-10-0-13-74.us-east-2.compute.internal"
	}).Informer()
	go informer.RunWithContext(t.Context())
	c.await("the list", informer.HasSynced)
	equal(t, "selected Nodes", len(informer.GetStore().List()), 2)
}

func TestWrites(t *testing.T) {
	c := serveMixed(t)
	sets, before := c.resource(object.MAPISet), c.get(object.MAPISet, mapiSetName)
	list, err := sets.List(c.ctx, metav1.ListOptions{})
	c.must(err)

	_, err = sets.Patch(c.ctx, mapiSetName, types.MergePatchType, []byte(`{"spec":{"replicas":7}}`), metav1.PatchOptions{DryRun: []string{"All"}})
	c.must(err)
	c.must(sets.Delete(c.ctx, mapiSetName, metav1.DeleteOptions{DryRun: []string{"All"}}))
	c.set(object.MAPISet, mapiSetName, 1, "spec", "replicas")
	c.set(object.MAPISet, mapiSetName, 7, "status", "replicas")
	equal(t, "the set after writes that change nothing", c.get(object.MAPISet, mapiSetName).doc, before.doc)

	c.set(object.MAPISet, mapiSetName, "a", "metadata", "labels", "team")
	if err := c.try(object.MAPISet, mapiSetName, nest(before.ResourceVersion, "metadata", "resourceVersion")); !apierrors.IsConflict(err) {
		t.Errorf("a stale precondition: got %v", err)
	}
	c.must(c.try(object.MAPISet, mapiSetName, doc{"spec": doc{"replicas": 9}, "status": doc{"replicas": 5}}, "status"))
	_, err = sets.Update(c.ctx, &unstructured.Unstructured{Object: merge(c.get(object.MAPISet, mapiSetName).doc, nest(int64(2), "spec", "replicas"))}, metav1.UpdateOptions{})
	c.must(err)
	c.must(sets.Delete(c.ctx, mapiSetName, metav1.DeleteOptions{}))
	c.set(object.MAPISet, mapiSetName, nil, "metadata", "finalizers")

	watcher, err := sets.Watch(c.ctx, metav1.ListOptions{ResourceVersion: list.GetResourceVersion()})
	c.must(err)
	defer watcher.Stop()
	for _, want := range []string{"MODIFIED +0 1/1 false", "MODIFIED +0 5/1 false", "MODIFIED +1 5/2 false", "MODIFIED +2 5/2 true", "DELETED +2 5/2 true"} {
		event := <-watcher.ResultChan()
		it := c.item(event.Object.(*unstructured.Unstructured).Object)
		equal(t, "event", fmt.Sprintf("%s +%d %d/%d %t", event.Type, it.Generation-before.Generation, it.Set.Current, it.Set.Desired(), it.Deleting()), want)
	}
}

func TestWriterTakesOverChangedKeys(t *testing.T) {
	c := serveMixed(t)
	c.must(c.try(object.MAPIMachine, mapiMachineName, doc{
		"metadata": doc{"labels": doc{object.MAPIZoneLabel: "elsewhere", object.MAPIRegionLabel: "us-east-2"}},
		"spec":     doc{"taints": listOf(doc{"key": "k", "effect": "NoSchedule"})},
	}))
	it := c.get(object.MAPIMachine, mapiMachineName)
	owners := func(in object.Map, key string) (names []string) {
		for _, m := range it.Managers {
			if m.Owns(in, key) {
				names = append(names, m.Name)
			}
		}
		return names
	}
	equal(t, "a changed label", owners(object.Labels, object.MAPIZoneLabel), []string{"admin"})
	equal(t, "a label written as it was", owners(object.Labels, object.MAPIRegionLabel), []string{mapiMachineManager})
	equal(t, "a taint", owners(object.Taints, "k"), []string{"admin"})
}

func TestOldWatchExpires(t *testing.T) {
	c := connect(t, NewServer(nil).Config())
	_, err := c.create(object.Node, "admin", doc{"kind": "Node", "metadata": doc{"name": "n"}})
	c.must(err)
	first := c.get(object.Node, "n").ResourceVersion
	for i := range 2 * historyLength {
		c.set(object.Node, "n", i, "spec", "count")
	}
	watcher, err := c.resource(object.Node).Watch(c.ctx, metav1.ListOptions{ResourceVersion: first})
	c.must(err)
	defer watcher.Stop()
	if event := <-watcher.ResultChan(); event.Type != watch.Error || !apierrors.IsResourceExpired(apierrors.FromObject(event.Object)) {
		t.Errorf("got %v, want an expiry", event)
	}
}

func TestRefusals(t *testing.T) {
	flip := nest(object.CAPI, "spec", "authoritativeAPI")
	for want, test := range map[string]struct {
		role         object.Role
		name         string
		patch        doc
		editRole     object.Role
		editedBefore string
	}{
		"Machine API is in charge": {role: object.CAPISet, name: mapiSetName, patch: nest(5, "spec", "replicas")},
		"Cluster API is in charge": {role: object.MAPISet, name: capiSetName, patch: nest(5, "spec", "replicas")},
		"selector is immutable":    {role: object.MAPISet, name: mapiSetName, patch: nest(nil, "spec", "selector", "matchLabels", object.MAPISetLabel)},
		"must match spec.selector": {role: object.MAPISet, name: mapiSetName, patch: nest("x", "spec", "template", "metadata", "labels", object.MAPISetLabel)},
		"must not be negative":     {role: object.MAPISet, name: mapiSetName, patch: nest(-1, "spec", "replicas")},
		"want a number":            {role: object.MAPISet, name: mapiSetName, patch: nest("two", "spec", "replicas")},
		"Unsupported value":        {role: object.MAPISet, name: mapiSetName, patch: nest(object.Migrating, "spec", "authoritativeAPI")},
		"while it is Provisioning": {object.MAPIMachine, mapiMachineName, flip, object.MAPIMachine, `{"status":{"phase":"Provisioning"}}`},
		"being deleted":            {object.MAPIMachine, mapiMachineName, flip, object.CAPIMachine, `{"metadata":{"deletionTimestamp":"` + stamp(time.Now()) + `"}}`},
		"provisioned":              {object.MAPIMachine, mapiMachineName, flip, object.CAPIMachine, `{"status":{"initialization":null}}`},
	} {
		recording := fixture.Recording(t, "healthy-mixed")
		if test.editedBefore != "" {
			recording.Patch(test.editRole, test.name, test.editedBefore)
		}
		err := connect(t, NewServer(recording.Items).Config()).try(test.role, test.name, test.patch)
		if !refused(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal that says %q", err, want)
		}
	}
}
