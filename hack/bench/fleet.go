//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/lab"
)

// fleet is a large cluster on a server.
type fleet struct {
	server server
	// dir holds the kubeconfig and the programs' settings.
	dir             string
	objects, perSet int
	machines, nodes []string
	roles           sets.Set[object.Role]
	// firstSet is the top set on screen among those that Machine API is authoritative for.
	firstSet string
}

// withFleet serves a fleet for the length of use.
func withFleet(ctx context.Context, s settings, use func(*fleet) error) error {
	f, err := startFleet(ctx, s)
	if err != nil {
		return err
	}
	return errors.Join(use(f), f.stop())
}

func startFleet(ctx context.Context, s settings) (*fleet, error) {
	start := startLab
	objects := sim.Fleet(time.Now(), s.sets, s.perSet)
	if s.simulated {
		start = startSimulated
	}
	started, err := start(ctx, objects)
	if err != nil {
		return nil, err
	}
	f := &fleet{server: started, perSet: s.perSet}
	if err := f.describe(objects); err != nil {
		return nil, errors.Join(err, f.stop())
	}
	debug.FreeOSMemory() // now, and not in the middle of a measurement
	return f, nil
}

func (f *fleet) describe(objects []*unstructured.Unstructured) (err error) {
	var onMAPI []string
	f.roles = sets.New[object.Role]()
	for _, u := range objects {
		role := object.KindOf(u.GroupVersionKind().Group, u.GetKind()).Role
		f.roles.Insert(role)
		switch role {
		case object.MAPISet:
			if authority, _, _ := unstructured.NestedString(u.Object, "spec", "authoritativeAPI"); authority != "ClusterAPI" {
				onMAPI = append(onMAPI, u.GetName())
			}
		case object.MAPIMachine:
			f.machines = append(f.machines, u.GetName())
		case object.Node:
			f.nodes = append(f.nodes, u.GetName())
		}
	}
	if len(onMAPI) == 0 {
		return errors.New("the fleet has no set under Machine API; raise -sets")
	}
	f.objects = len(objects)
	f.firstSet = slices.Min(onMAPI)
	f.dir, err = os.MkdirTemp("", "machinetui-bench-")
	if err != nil {
		return err
	}
	return lab.WriteKubeconfig(f.kubeconfig(), f.server.config)
}

func (f *fleet) kubeconfig() string { return filepath.Join(f.dir, "kubeconfig") }

func (f *fleet) stop() error { return errors.Join(f.server.stop(), os.RemoveAll(f.dir)) }

func (f *fleet) patch(ctx context.Context, role object.Role, name, patch string, subresource ...string) error {
	_, err := f.server.resource(role).Patch(ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	return err
}

func (f *fleet) scaleFirstSet(ctx context.Context, replicas int) error {
	return f.patch(ctx, object.MAPISet, f.firstSet, fmt.Sprintf(`{"spec":{"replicas":%d}}`, replicas))
}

// floor times a parallel download of the kinds in the tree, with nothing decoded or unzipped.
func (f *fleet) floor(ctx context.Context) (time.Duration, error) {
	config := rest.CopyConfig(f.server.config)
	config.DisableCompression = true
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return 0, err
	}
	const (
		mapi  = "/apis/" + object.MAPIGroup + "/v1beta1/"
		capi  = "/apis/" + object.CAPIGroup + "/v1beta2/"
		infra = "/apis/" + object.InfraGroup + "/v1beta2/"
	)
	var downloads errgroup.Group
	began := time.Now()
	for _, path := range []string{
		"/api/v1/nodes", mapi + "machines", mapi + "machinesets", capi + "machines", capi + "machinesets",
		infra + "awsmachines", infra + "awsmachinetemplates",
	} {
		downloads.Go(func() error {
			body, err := client.RESTClient().Get().AbsPath(path).Param("resourceVersion", "0").Stream(ctx)
			if err != nil {
				return err
			}
			_, err = io.Copy(io.Discard, body)
			return errors.Join(err, body.Close())
		})
	}
	err = downloads.Wait()
	return time.Since(began), err
}
