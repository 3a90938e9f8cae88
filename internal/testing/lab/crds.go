package lab

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

//go:embed machineautoscalers.yaml
var autoscalerCRD []byte

// The modules that hold the real CRDs, in the versions that go.mod names.
var (
	openShiftModule = module("github.com/openshift/api")
	capiModule      = module("sigs.k8s.io/cluster-api")
	awsModule       = module("sigs.k8s.io/cluster-api-provider-aws/v2")
)

// module returns a reader of a module's files, which downloads the module if it must.
func module(path string) func(file string) func() ([]byte, error) {
	dir := sync.OnceValues(func() (string, error) {
		out, err := run("go", "mod", "download", "-json", path)
		if err != nil {
			return "", err
		}
		var info struct{ Dir string }
		err = json.Unmarshal([]byte(out), &info)
		return info.Dir, err
	})
	return func(file string) func() ([]byte, error) {
		return func() ([]byte, error) {
			root, err := dir()
			if err != nil {
				return nil, err
			}
			return os.ReadFile(filepath.Join(root, file))
		}
	}
}

// crdSource is a manifest and the version of it to serve. Serving one spares conversion webhooks.
type crdSource struct {
	read    func() ([]byte, error)
	version string
}

func openShiftCRDs(gateOff bool) []crdSource {
	features, infrastructure := "TechPreviewNoUpgrade", "SelfManagedHA-TechPreviewNoUpgrade"
	if gateOff {
		features, infrastructure = "Default", "Default"
	}
	manifest := func(group, version, name string) crdSource {
		return crdSource{openShiftModule(filepath.Join(group, version, "zz_generated.crd-manifests", name+".crd.yaml")), version}
	}
	return []crdSource{
		manifest("machine", "v1beta1", "0000_10_machine-api_01_machines-"+features),
		manifest("machine", "v1beta1", "0000_10_machine-api_01_machinesets-"+features),
		manifest("machine", "v1", "0000_10_control-plane-machine-set_01_controlplanemachinesets-"+features),
		manifest("config", "v1", "0000_00_cluster-version-operator_01_clusterversions-"+features),
		manifest("config", "v1", "0000_10_config-operator_01_featuregates"),
		manifest("config", "v1", "0000_10_config-operator_01_infrastructures-"+infrastructure),
		manifest("machineconfiguration", "v1", "0000_80_machine-config_01_machineconfigpools-SelfManagedHA"),
		{func() ([]byte, error) { return autoscalerCRD, nil }, "v1beta1"},
	}
}

func capiCRDs(version string) []crdSource {
	var sources []crdSource
	for _, resource := range []string{"clusters", "machines", "machinesets"} {
		sources = append(sources, crdSource{capiModule("config/crd/bases/cluster.x-k8s.io_" + resource + ".yaml"), version})
	}
	for _, resource := range []string{"awsclusters", "awsmachines", "awsmachinetemplates"} {
		sources = append(sources, crdSource{awsModule("config/crd/bases/infrastructure.cluster.x-k8s.io_" + resource + ".yaml"), "v1beta2"})
	}
	return sources
}

func (s crdSource) decode() (*apiextensionsv1.CustomResourceDefinition, error) {
	data, err := s.read()
	if err != nil {
		return nil, err
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := yaml.Unmarshal(data, crd); err != nil {
		return nil, err
	}
	for _, version := range crd.Spec.Versions {
		if version.Name == s.version {
			version.Served, version.Storage = true, true
			version.Deprecated, version.DeprecationWarning = false, nil
			crd.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{version}
			return crd, nil
		}
	}
	return nil, fmt.Errorf("%s has no version %q", crd.Name, s.version)
}

// InstallCAPI adds Cluster API and its AWS provider to a lab that was started with NoCAPI.
func (l *Lab) InstallCAPI(ctx context.Context) error {
	return l.installCRDs(ctx, capiCRDs(l.options.CAPIVersion))
}

func (l *Lab) installCRDs(ctx context.Context, sources []crdSource) error {
	client, err := apiextensions.NewForConfig(l.Config)
	if err != nil {
		return err
	}
	var group errgroup.Group
	for _, source := range sources {
		group.Go(func() error {
			crd, err := source.decode()
			if err != nil {
				return err
			}
			if _, err := client.CustomResourceDefinitions().Create(ctx, crd, metav1.CreateOptions{}); err != nil {
				return fmt.Errorf("installing %s: %w", crd.Name, err)
			}
			l.track(schema.GroupVersionResource{Group: crd.Spec.Group, Version: source.version, Resource: crd.Spec.Names.Plural})
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return l.awaitKinds(ctx)
}

// awaitKinds returns once every kind is in discovery and is served from the watch cache.
func (l *Lab) awaitKinds(ctx context.Context) error {
	var group errgroup.Group
	for _, resource := range l.tracked() {
		group.Go(func() error {
			return eventually(ctx, resource.GroupResource().String(), func(ctx context.Context) error {
				served, err := l.typed.Discovery().ServerResourcesForGroupVersion(resource.GroupVersion().String())
				if err != nil {
					return err
				}
				if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource }) {
					return fmt.Errorf("%s is not in discovery", resource.Resource)
				}
				_, err = l.Dynamic.Resource(resource).List(ctx, metav1.ListOptions{ResourceVersion: "0", LabelSelector: "none=none"})
				return err
			})
		})
	}
	return group.Wait()
}

func (l *Lab) track(resource schema.GroupVersionResource) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.kinds[resource] = true
}

func (l *Lab) tracked() []schema.GroupVersionResource {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.kinds))
}
