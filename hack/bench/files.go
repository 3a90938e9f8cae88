//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/machinetui/machinetui/internal/object"
)

// recordedChanges is how many a recording holds, after its first state.
const recordedChanges = 10_000

// commandsOnFiles run in order, in the folder that holds the files. MIDWAY is a moment of the recording.
var commandsOnFiles = []string{
	"check --from must-gather",
	"check --from must-gather.tar.gz",
	"snapshot --force --from must-gather snapshot.tar.gz",
	"check --from snapshot.tar.gz",
	"check --from snapshot.tar.gz -o markdown",
	"snapshot --force --redact --from snapshot.tar.gz redacted.tar.gz",
	"check --from recording",
	"check --from recording --at MIDWAY",
	"timeline --from recording -o json",
}

// timeFiles times commands on a must-gather, a snapshot and a recording of one fleet.
func timeFiles(ctx context.Context, out io.Writer, s settings) error {
	return withFleet(ctx, s, func(f *fleet) error {
		if err := f.writeMustGather(ctx); err != nil {
			return err
		}
		midway, err := f.record(ctx, s)
		if err != nil {
			return err
		}
		table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
		fmt.Fprintf(table, "%d machines\ttime\tCPU\n", len(f.machines))
		for _, command := range commandsOnFiles {
			args := strings.Fields(strings.Replace(command, "MIDWAY", midway.Format(time.RFC3339), 1))
			c, err := s.medianCost(ctx, f.dir, args...)
			if err != nil {
				return err
			}
			fmt.Fprintf(table, "%s\t%.2f s\t%.2f s\n", command, c.wall, c.cpu)
		}
		return table.Flush()
	})
}

// writeMustGather lays the server's objects out as oc adm must-gather does, one YAML file each, and packs them too.
func (f *fleet) writeMustGather(ctx context.Context) error {
	for role := range f.roles {
		list, err := f.server.resource(role).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, u := range list.Items {
			if err := writeGathered(filepath.Join(f.dir, "must-gather"), &u); err != nil {
				return err
			}
		}
	}
	return exec.CommandContext(ctx, "tar", "-C", f.dir, "-czf", filepath.Join(f.dir, "must-gather.tar.gz"), "must-gather").Run()
}

func writeGathered(root string, u *unstructured.Unstructured) error {
	group := u.GroupVersionKind().Group
	scope := "cluster-scoped-resources"
	if u.GetNamespace() != "" {
		scope = filepath.Join("namespaces", u.GetNamespace())
	}
	folder := filepath.Join(root, scope, cmp.Or(group, "core"), object.KindOf(group, u.GetKind()).Resource)
	text, err := yaml.Marshal(u.Object)
	return errors.Join(err, os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, u.GetName()+".yaml"), text, 0o600))
}

// record has machinetui watch record the fleet while its machines change. It returns the moment half way.
func (f *fleet) record(ctx context.Context, s settings) (midway time.Time, err error) {
	watch := s.command(ctx, f.dir, "watch", "--record", "recording")
	if err := watch.Start(); err != nil {
		return midway, err
	}
	time.Sleep(calm)
	for i := 0; i < recordedChanges && err == nil; i++ {
		if i == recordedChanges/2 {
			midway = time.Now()
		}
		patch := fmt.Sprintf(`{"status":{"providerStatus":{"checked":"%d"}}}`, i)
		err = f.patch(ctx, object.MAPIMachine, f.machines[i%len(f.machines)], patch, "status")
	}
	time.Sleep(calm)
	return midway, errors.Join(err, watch.Process.Signal(os.Interrupt), watch.Wait())
}
