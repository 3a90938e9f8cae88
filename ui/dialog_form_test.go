package ui

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/machinetui/machinetui/internal/testing/fixture"
)

func TestAFormWritesOnlyWhatWasChanged(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).press("/ cache enter e").sees("r6i.large", "us-east-2b", "label.team", "platform")
	s.press("enter").sees("Nothing is changed yet")
	s.press("tab tab tab tab ctrl+u big enter").sees("no whole number").press("esc")
	s.press("e ctrl+u r6i.xlarge up up up ctrl+u enter").writesOnly(`"instanceType":"r6i.xlarge"`, "availabilityZone").writesOnly(`"team":null`, "ami")
}

func TestACloneAsksForTheSubnetOfANewZone(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).press("/ cache enter C enter").sees("another name")
	s.press("x tab tab tab backspace d enter").sees("needs another subnet")
	s.press("space subnet-0d enter").writesOnly(`"subnet":{"id":"subnet-0d"}`, "us-east-2b")
}

func TestMarkedSetsAndZonesAreScaledInOnePlan(t *testing.T) {
	t.Parallel()
	s := demoScreen(t).press("/ worker-2 enter * s ctrl+u 2 tab ctrl+u +1 enter")
	if steps := s.plan().Steps(); len(steps) != 2 || steps[0].Purpose != "scale from 3 to 4" {
		t.Errorf("got %v", steps)
	}
	demoScreen(t).press("Z E").writesOnly(`"replicas":5`, "cache").sees("Empty zone us-east-2a")
}

func TestGoldenFormsAndZones(t *testing.T) {
	t.Parallel()
	for name, keys := range map[string]string{"edit-form": "/ cache enter e ctrl+u r6i.xlarge tab", "zones": "Z"} {
		var frames string
		for _, size := range [][2]int{{80, 24}, {160, 48}} {
			s := demoScreen(t).resize(size[0], size[1]).press(keys)
			s.fits()
			frames += fmt.Sprintf("== %dx%d\n%s", size[0], size[1], s.text())
		}
		fixture.Golden(t, filepath.Join("testdata", name+".txt"), frames)
	}
}
