package dump

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

func TestMustGatherInEveryContainer(t *testing.T) {
	t.Parallel()
	c := fixture.Recording(t, "healthy-mixed")
	const root = "case/must-gather.local.1/image/"
	tree := mustGather(t, c, root)
	// Each of these would add a Machine, or a problem, if it were opened.
	for _, decoy := range []string{
		"namespaces/openshift-machine-api/core/secrets.yaml",
		"namespaces/openshift-machine-api/core/configmaps/a.yaml",
		"namespaces/openshift-machine-api/pods/p/p.yaml",
		"namespaces/openshift-machine-api/pods/p/c/c/logs/current.log",
		"audit_logs/kube-apiserver/audit.log",
		"cluster-scoped-resources/apiserver.openshift.io/apirequestcounts/machines.v1beta1.machine.openshift.io.yaml",
		"extra/secrets/a.yaml", "extra/pull-secret.json", gather + "machines/._a.yaml",
	} {
		tree[root+decoy] = machine("decoy")
	}
	tree[root+"namespaces/shop/core/events.yaml"] = list(event("e", "shop", "v1", "Pod"))
	tree["faults.json"] = `[{"kind": "Machine", "name": "a"}]`
	tree["notes.txt"] = "status: fine\nkind: of\n"
	tree["blob.json"] = "\x00\x01\x02\x03\x00"

	verify := func(t *testing.T, d *Dump) {
		wantObjects(t, d, c.Objects())
		wantState(t, d, "awsmachines.infrastructure.cluster.x-k8s.io", object.Live)
		wantNoKind(t, d, "events")
	}
	t.Run("directory", func(t *testing.T) { verify(t, loadPaths(t, tree.dir(t))) })
	tarred := tree.tar(t)
	backslashed := files{}
	for name, content := range tree {
		backslashed[edit(name, "/", `\`)] = content
	}
	for name, data := range map[string]string{
		"tar": tarred, "tar.gz": gzipped(t, tarred), "tar.xz": xzipped(t, tarred), "zip": tree.zip(t), "Windows zip": backslashed.zip(t),
	} {
		t.Run(name, func(t *testing.T) {
			verify(t, loadPaths(t, filepath.Join(files{"misnamed.yaml": data}.dir(t), "misnamed.yaml")))
			verify(t, loadText(t, data))
		})
	}
}

func TestLayoutMayBeginAboveThePath(t *testing.T) {
	t.Parallel()
	root := files{gather + "machines/a.yaml": machine("a"), gather + "machines/b.yaml": machine("b")}.dir(t)
	wantState(t, loadPaths(t, filepath.Join(root, gather, "machines")), machines, object.Live)
	wantState(t, loadPaths(t, filepath.Join(root, gather, "machines", "a.yaml")), machines, object.Partial)
}

func TestPlainFolder(t *testing.T) {
	t.Parallel()
	d := loadPaths(t, files{
		"1.YAML": machine("a"), "2.json": asJSON(t, machine("b")), "3.txt": "$ cat\n" + machine("c"), "sub/4.yml.gz": gzipped(t, machine("d")),
		"t": machine("e"), "u.out": machine("f"), "v.png": "\x89PNG\x00\x00\x01",
		"log.txt": strings.Repeat("I0101 metadata of some kind\n", probeSize/20),
	}.dir(t))
	wantNames(t, d, "a b c d e f")
	wantProblems(t, d, "skipped 2 files with no Kubernetes object")
	wantIncomplete(t, d, false)
}

func TestInsightsArchive(t *testing.T) {
	t.Parallel()
	kindless := func(doc string) string { return asJSON(t, doc[strings.Index(doc, "metadata"):]) }
	d := loadText(t, gzipped(t, files{
		"config/machines/openshift-machine-api/a.json": kindless(machine("a")),
		"config/node/n1.json":                          kindless(node("n1", "worker")),
		"config/pod/ns/p.json":                         kindless(machine("pod")),
		"machinesets/openshift-machine-api/s.json":     kindless(machine("s")),
	}.tar(t)))
	wantNames(t, d, "a n1 s")
	wantProblems(t, d)
	for _, resource := range []string{machines, "nodes", sets} {
		wantState(t, d, resource, object.Live)
	}
}

func TestBrokenFileMakesOnlyItsKindPartial(t *testing.T) {
	t.Parallel()
	for content, problem := range map[string]string{
		"":                                   "b.yaml: is empty",
		"<html>":                             "b.yaml: holds no Kubernetes object",
		"\x00\x00\x00\x01":                   "b.yaml: is neither text",
		edit(machine("b"), "  name", "\tx"):  "b.yaml:5: invalid YAML",
		machine("b")[:len(machine("b"))-3]:   "b.yaml:1: MAPI Machine b is cut short",
		gzipped(t, machine("b"))[:20] + "xx": "b.yaml: ",
	} {
		d := loadPaths(t, files{
			gather + "machines/a.yaml": machine("a"), gather + "machines/b.yaml": content,
			"cluster-scoped-resources/core/nodes/n1.yaml": node("n1", "worker"),
			"cluster-scoped-resources/core/nodes/n2.yaml": node("n2", "worker"),
		}.dir(t))
		wantProblems(t, d, problem)
		wantIncomplete(t, d, true)
		wantState(t, d, machines, object.Partial)
		wantState(t, d, "nodes", object.Live)
	}
}

func TestDamagedArchives(t *testing.T) {
	t.Parallel()
	tree := files{gather + "machines/a.yaml": machine("a"), "z.log": strings.Repeat("x", 100_000)}
	packed := gzipped(t, tree.tar(t))
	badSum := []byte(packed)
	badSum[len(badSum)-6]++
	for _, data := range []string{tree.tar(t)[:50_000], packed[:len(packed)-30], string(badSum)} {
		for _, d := range []*Dump{loadText(t, data), loadPaths(t, filepath.Join(files{"f": data}.dir(t), "f"))} {
			wantNames(t, d, "a")
			wantProblems(t, d, "objects may be missing")
			wantState(t, d, machines, object.Partial)
		}
	}
	_, err := tryText(t, tree.zip(t)[:200])
	wantError(t, err, "not a valid zip file")
}

func TestFileLargerThanTheLimitIsRefusedUnread(t *testing.T) {
	t.Parallel()
	name := filepath.Join(files{"f": strings.Repeat(machine("a"), 10)}.dir(t), "f")
	check(t, os.Truncate(name, maxFileSize+1))
	_, err := Load(t.Context(), []string{name}, Options{})
	wantError(t, err, "limit of 512 MiB")
}

func TestSymlinks(t *testing.T) {
	t.Parallel()
	root := files{"d/a.yaml": machine("a")}.dir(t)
	outside := files{"dir/b.yaml": machine("b"), "secrets/s.yaml": machine("s")}.dir(t)
	for link, target := range map[string]string{
		filepath.Join(root, "d", "up"):        root,
		filepath.Join(root, "self"):           "self",
		filepath.Join(root, "out"):            filepath.Join(outside, "dir"),
		filepath.Join(root, "s.yaml"):         filepath.Join(outside, "secrets", "s.yaml"),
		filepath.Join(outside, "dir", "back"): root,
	} {
		if err := os.Symlink(target, link); err != nil {
			t.Skip(err)
		}
	}
	d := loadPaths(t, root)
	wantNames(t, d, "a b")
	wantProblems(t, d)
}

func TestArchiveThroughAPipe(t *testing.T) {
	t.Parallel()
	r, w, err := os.Pipe()
	check(t, err)
	defer closeReader(r)
	_, err = w.WriteString(files{"a.yaml": machine("a")}.zip(t))
	check(t, errors.Join(err, w.Close()))
	d, err := Load(t.Context(), []string{"-", "-"}, Options{Stdin: r})
	check(t, err)
	wantNames(t, d, "a")
	wantProblems(t, d)
}

func TestStalledInputShowsProgressAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	r, w := io.Pipe()
	defer closeReader(w)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	first := files{"a.yaml": machine("a")}.dir(t)
	_, err := Load(ctx, []string{first, "-"}, Options{Stdin: r, Progress: func(files int, bytes int64) {
		if files == 1 && bytes == int64(len(machine("a"))) {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("error is %v, want cancellation", err)
	}
}

func TestNothingToShow(t *testing.T) {
	t.Parallel()
	_, err := tryText(t, "apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\n")
	wantError(t, err, "no MachineSet, Machine or Node in standard input, only Pod (1)", "oc adm must-gather")
	_, err = tryText(t, "NAME   PHASE\na      Running\n")
	wantError(t, err, "tables and oc describe cannot be read")
	_, err = tryText(t, "apiVersion: v1\nitems: []\nkind: List\n")
	wantError(t, err, "only 1 empty List")
	_, err = Load(t.Context(), []string{filepath.Join(t.TempDir(), "gone")}, Options{})
	wantError(t, err, "cannot open", "gone")
}

func TestPublicDumps(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob(filepath.Join(fixture.Reference(t), "public", "*", "*"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no public dumps: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			d, err := Load(t.Context(), []string{path}, Options{})
			isCluster := filepath.Base(filepath.Dir(path)) == "must-gather-clean"
			if err != nil && !isCluster {
				wantError(t, err, ", only ")
				return
			}
			check(t, err)
			wantProblems(t, d)
			if isCluster {
				wantState(t, d, "nodes", object.Live)
			}
		})
	}
}
