package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/machinetui/machinetui/"

// layers is the product's packages from the top down. Each may import only those after it, and a
// sub-package belongs to its parent's layer. internal/testing has no layer, so no product code can use it.
var layers = []string{
	"cmd/machinetui",
	"internal/cli",
	"docs/rbac",
	"ui",
	"internal/tree",
	"internal/report",
	"internal/canvas",
	"themes",
	"internal/config",
	"internal/settings",
	"internal/source",
	"actions",
	"watch",
	"internal/progress",
	"internal/plan", // It is no client, and imports none, so planning cannot write.
	"internal/manifest",
	"internal/history",
	"internal/journal",
	"internal/readiness",
	"internal/dump",
	"internal/diff",
	"internal/fleet",
	"internal/inquiry",
	"internal/drift",
	"internal/predict",
	"internal/join",
	"internal/sim", // Below predict, so that it stays a second opinion.
	"internal/convert",
	"internal/platform",
	"internal/object",
	"internal/delta",
	"internal/text",
	"internal/bootterm",
}

// clients are the only packages that may hold a client of a cluster, or the means to make one.
var clients = []string{"internal/cli", "internal/source", "actions", "watch", "internal/sim"}

var clientPackages = []string{"k8s.io/client-go/rest", "k8s.io/client-go/dynamic", "net/http"}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return name == layer || strings.HasPrefix(name, layer+"/") })
}

// linked maps every package that is linked into the product to its imports.
func linked(t *testing.T) map[string][]string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	imports := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		imports[fields[0]] = fields[1:]
	}
	return imports
}

func TestImportsRunDownwards(t *testing.T) {
	for path, imports := range linked(t) {
		name, ours := strings.CutPrefix(path, module)
		if !ours {
			continue
		}
		if layerOf(name) < 0 {
			t.Errorf("%s is linked into the product, and has no layer", name)
		}
		for _, imported := range imports {
			below, ours := strings.CutPrefix(imported, module)
			if ours && layerOf(below) < layerOf(name) {
				t.Errorf("%s imports %s, which is not below it", name, below)
			}
			if slices.Contains(clientPackages, imported) && !slices.Contains(clients, name) {
				t.Errorf("%s imports %s", name, imported)
			}
		}
	}
}
