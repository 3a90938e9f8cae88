//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/sim"
)

const smallFleet, largeFleet = 500, 5000

// A fault is a merge patch for every worker object of a role.
type fault struct {
	name    string
	patches map[object.Role]string
}

const (
	longAgo   = `"2020-01-01T00:00:00Z"`
	newLabels = `{"labels": {"a": "1", "b": "1", "c": "1", "d": "1", "e": "1", "f": "1", "g": "1", "h": "1", "i": "1", "j": "1"}}`
)

func withCondition(conditionType, status string) string {
	const format = `{"status": {"conditions": [{"type": %q, "status": %q, "reason": "Broken", "message": "it broke", "lastTransitionTime": %s}]}}`
	return fmt.Sprintf(format, conditionType, status, longAgo)
}

// faults set off each family of rules on every machine.
var faults = []fault{
	{"healthy", nil},
	{"sync", map[object.Role]string{object.MAPIMachine: withCondition("Synchronized", "False")}},
	{"flips", map[object.Role]string{object.MAPIMachine: `{"spec": {"authoritativeAPI": "ClusterAPI"}, "status": {"authoritativeAPI": "Migrating"}}`}},
	{"metadata", map[object.Role]string{
		object.MAPISet: `{"spec": {"template": {"spec": {"metadata": ` + newLabels + `}}}}`,
		object.CAPISet: `{"spec": {"template": {"metadata": ` + newLabels + `}}}`,
	}},
	{"placement", map[object.Role]string{object.MAPISet: `{"spec": {"template": {"spec": {"providerSpec": {"value": {"instanceType": "m7i.metal"}}}}}}`}},
	{"runaway", map[object.Role]string{
		object.MAPISet:     `{"spec": {"replicas": 1, "selector": {"matchLabels": {"other": "label"}}}}`,
		object.MAPIMachine: `{"metadata": {"ownerReferences": null}}`,
		object.CAPIMachine: `{"metadata": {"ownerReferences": null}}`,
	}},
	{"one-instance", map[object.Role]string{
		object.MAPIMachine: `{"spec": {"providerID": "aws:///us-east-2a/i-1"}}`,
		object.CAPIMachine: `{"spec": {"providerID": "aws:///us-east-2a/i-1"}}`,
		object.Node:        `{"spec": {"providerID": "aws:///us-east-2a/i-1"}}`,
	}},
	{"config", map[object.Role]string{object.Node: `{"metadata": {"annotations": {"machineconfiguration.openshift.io/state": "Degraded"}}}`}},
	{"dead-nodes", map[object.Role]string{object.Node: withCondition("Ready", "Unknown")}},
	{"deleting", map[object.Role]string{
		object.MAPIMachine: `{"metadata": {"deletionTimestamp": ` + longAgo + `}, "status": {"phase": "Deleting"}}`,
		object.CAPIMachine: `{"metadata": {"deletionTimestamp": ` + longAgo + `}}`,
	}},
	{"autoscaled", map[object.Role]string{
		object.MAPISet: fmt.Sprintf(`{"metadata": {"annotations": {%q: "1", %q: "2"}}}`, object.MAPIAutoscalerMin, object.MAPIAutoscalerMax),
	}},
}

// sweptCommands run on each fleet. HEALTHY stands for the same fleet without its fault.
var sweptCommands = []string{
	"check",
	"readiness",
	"migrate --all --to capi --dry-run",
	"scale machineset/pool-000 --replicas 1 --dry-run",
	"replace --all --include-current --dry-run",
	"repair --all --dry-run",
	"diff HEALTHY",
	"snapshot --force saved.tar.gz",
}

// sweep prints how each command's CPU time grows with the fleet, in single runs.
func sweep(ctx context.Context, out io.Writer, s settings) error {
	dir, err := os.MkdirTemp("", "machinetui-sweep")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // It is under the system's folder for temporary files.

	table := tabwriter.NewWriter(out, 14, 0, 2, ' ', 0)
	fmt.Fprintf(table, "fault\tsets\tcommand\t%d machines\t%d machines\tgrowth\tlines\n", smallFleet, largeFleet)
	for _, shape := range []string{"many", "one"} {
		for _, f := range faults {
			if f.patches != nil && !strings.Contains(f.name, s.fault) {
				continue
			}
			small, err := f.measure(ctx, s, dir, shape, smallFleet)
			if err != nil {
				return err
			}
			large, err := f.measure(ctx, s, dir, shape, largeFleet)
			if err != nil {
				return err
			}
			for i, command := range sweptCommands {
				fmt.Fprintf(table, "%s\t%s\t%s\t%.2f s\t%.2f s\t%.1fx\t%d\n", f.name, shape, strings.Fields(command)[0],
					small[i].cpu, large[i].cpu, large[i].cpu/small[i].cpu, large[i].lines)
			}
			if err := table.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// measure runs every command on a fleet of sets of ten, or of one set. The healthy fleet must come first.
func (f fault) measure(ctx context.Context, s settings, dir, shape string, machines int) ([]cost, error) {
	perSet := 10
	if shape == "one" {
		perSet = machines
	}
	pathOf := func(name string) string {
		return filepath.Join(dir, fmt.Sprintf("%s-%s-%d.json", name, shape, machines))
	}
	dump, err := f.apply(sim.Fleet(time.Now(), machines/perSet, perSet))
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(pathOf(f.name), dump, 0o600); err != nil {
		return nil, err
	}
	var costs []cost
	for _, command := range sweptCommands {
		args := append(strings.Fields(command), "--from", pathOf(f.name))
		if args[1] == "HEALTHY" {
			args[1] = pathOf("healthy")
		}
		c, err := s.costOf(ctx, dir, args...)
		if err != nil {
			return nil, err
		}
		costs = append(costs, c)
	}
	return costs, nil
}

// apply returns the objects as a JSON List, with the fault.
func (f fault) apply(objects []*unstructured.Unstructured) ([]byte, error) {
	items := make([]json.RawMessage, len(objects))
	for i, u := range objects {
		item, err := u.MarshalJSON()
		if err != nil {
			return nil, err
		}
		patch := f.patches[object.KindOf(u.GroupVersionKind().Group, u.GetKind()).Role]
		_, masterNode := u.GetLabels()["node-role.kubernetes.io/master"]
		master := masterNode || u.GetLabels()[object.MAPIRoleLabel] == "master"
		if patch != "" && !master {
			item, err = jsonpatch.MergePatch(item, []byte(patch))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.name, err)
		}
		items[i] = item
	}
	return json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": items})
}
