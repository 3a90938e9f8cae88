package mapping

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// Release is an OpenShift release, without its patch level. The zero Release is unknown, and
// behaves as the newest.
type Release struct{ version *version.Version }

// OpenShift returns the release major.minor.
func OpenShift(major, minor uint) Release { return Release{version.MajorMinor(major, minor)} }

// ParseRelease reads a version such as "4.22.3" or "5.0.0-rc.1". Anything else is unknown.
func ParseRelease(text string) Release {
	parsed, err := version.ParseGeneric(text)
	if err != nil {
		return Release{}
	}
	return OpenShift(parsed.Major(), parsed.Minor())
}

// Known reports whether the release was given.
func (r Release) Known() bool { return r.version != nil }

// AtLeast reports whether the release is major.minor or later.
func (r Release) AtLeast(major, minor uint) bool { return r.Reached(OpenShift(major, minor)) }

// Before reports whether the release is known to be older than major.minor.
func (r Release) Before(major, minor uint) bool { return !r.AtLeast(major, minor) }

// Reached reports whether the release is first or later. First must be known.
func (r Release) Reached(first Release) bool { return !r.Known() || r.version.AtLeast(first.version) }

func (r Release) String() string {
	if !r.Known() {
		return "unknown"
	}
	return fmt.Sprintf("%d.%d", r.version.Major(), r.version.Minor())
}
