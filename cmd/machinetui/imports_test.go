package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers is the product's packages from the top down. Each may import only those after it.
var layers = []string{
	"cmd/machinetui", "internal/cli", "ui", "internal/tree", "internal/present", "internal/canvas", "themes",
	"internal/config", "internal/settings", "internal/source", "actions", "internal/journal", "internal/readiness",
	"watch", "internal/dump", "internal/fleet", "internal/drift", "internal/join", "internal/sim",
	"internal/convert", "internal/convert/aws", "internal/convert/openstack", "internal/convert/platform",
	"internal/object", "internal/text", "internal/bootterm",
}

// clients are the only packages that may hold a client of a cluster, or the means to make one.
var clients = []string{"internal/cli", "internal/source", "actions", "watch", "internal/sim"}

func TestImportsRunDownwards(t *testing.T) {
	const module = "github.com/machinetui/machinetui/"
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	seen := 0
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		name, ours := strings.CutPrefix(fields[0], module)
		if !ours {
			continue
		}
		if seen++; !slices.Contains(layers, name) {
			t.Errorf("%s is linked into the product, and has no layer", name)
		}
		for _, imported := range fields[1:] {
			if below, ours := strings.CutPrefix(imported, module); ours && slices.Index(layers, below) <= slices.Index(layers, name) {
				t.Errorf("%s imports %s, which is not below it", name, below)
			}
			if (imported == "k8s.io/client-go/rest" || imported == "k8s.io/client-go/dynamic" || imported == "net/http") && !slices.Contains(clients, name) {
				t.Errorf("%s imports %s", name, imported)
			}
		}
	}
	if seen != len(layers) {
		t.Errorf("%d packages are linked, and %d have a layer", seen, len(layers))
	}
}
