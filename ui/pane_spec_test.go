package ui

import (
	"testing"

	"github.com/machinetui/machinetui/internal/testing/fixture"
	"github.com/machinetui/machinetui/internal/testing/fleettest"
)

func TestSpecPaneOpensWithDriftAndPlacement(t *testing.T) {
	s := newScreen(t, fixture.Recording(t, "mapi-template-edit").Items, fleettest.Kinds())
	s.resize(100, 40).press("tab tab / qmfhk enter enter z")
	s.sees("m6i.2xlarge", "zone us-east-2b", "region us-east-2", "size m6i.xlarge", "disk 120GiB", "image ami-")
	s.lacks("Not outdated")
	s.fits()
	t.Log(s.text())
}
