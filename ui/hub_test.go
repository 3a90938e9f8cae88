package ui

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/sim"
	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
	"github.com/machinetui/machinetui/internal/tree"
)

var hub = sync.OnceValue(func() []*unstructured.Unstructured { return sim.Hub(fleettest.Now) })

func hubScreen(t *testing.T) *screen {
	t.Helper()
	var kinds []object.Health
	for _, o := range fleettest.Decode(t, hub()) {
		health := object.Health{Kind: object.KindOf(o.Group(), o.Kind), State: object.Live, Listed: true}
		if !slices.Contains(kinds, health) {
			kinds = append(kinds, health)
		}
	}
	return newScreen(t, hub(), kinds)
}

func TestGoldenHub(t *testing.T) {
	t.Parallel()
	var frames string
	for _, size := range [][2]int{{80, 24}, {160, 48}} {
		frames += fmt.Sprintf("== %dx%d\n%s", size[0], size[1], hubScreen(t).resize(size[0], size[1]).text())
	}
	fixture.Golden(t, filepath.Join("testdata", "hub.txt"), frames)
}

func TestSweepOfTheHub(t *testing.T) {
	t.Parallel()
	sweep(t, hubScreen(t), 1)
}

func TestEveryPaneOfEveryKindOfRow(t *testing.T) {
	t.Parallel()
	s := hubScreen(t).resize(160, 48)
	seen := map[[2]int]bool{}
	for row := range tree.New(s.snapshot, tree.Options{}).All() {
		kind := [2]int{int(row.Group.Kind), int(row.Kind)}
		if seen[kind] {
			continue
		}
		seen[kind] = true
		s.tree.jumpTo(row.ID)
		s.tree.setOpen(s.tree.rows.Parent(row), true)
		s.press("1 2 3 4 5").press("6").sees("apiVersion").fits()
	}
}

func TestFoldingAndWalkingClusters(t *testing.T) {
	t.Parallel()
	s := hubScreen(t).resize(160, 48).press("-")
	for _, row := range s.tree.visible {
		if row.Group.InCluster() && row.Group.Kind != join.OfCluster {
			t.Fatalf("%+v is shown under a folded Cluster", row.ID)
		}
	}
	s.filter("cluster:staging spot").sees("Cluster payments/staging", "MachinePool spot").lacks("analytics")
	s.press("esc").at("staging-spot").press("h").press("h").at("staging")
}

func TestMarksTellNamespacesApart(t *testing.T) {
	t.Parallel()
	s := hubScreen(t).filter("namespace:payments prod-general").press("*")
	selection := s.selection()
	if len(selection.Swept) == 0 {
		t.Fatalf("nothing is marked:\n%s", s.text())
	}
	for _, target := range selection.Swept {
		if target.Namespace != "payments" {
			t.Errorf("%s is marked", target)
		}
	}
}

func TestADeploymentShowsWhatHoldsItFromAbove(t *testing.T) {
	t.Parallel()
	s := hubScreen(t).resize(160, 48).press("j j").at("dev-general")
	s.sees("paused-with-work").lacks("No findings")
}
