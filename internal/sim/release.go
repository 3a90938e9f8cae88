package sim

import (
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/machinetui/machinetui/internal/object"
)

// before compares two OpenShift releases. One that is unknown counts as the newest.
func before(release, bound string) bool {
	parsed, err := version.ParseGeneric(release)
	return err == nil && parsed.LessThan(version.MustParseGeneric(bound))
}

func (c *controllers) releaseBefore(bound string) bool {
	clusterVersion := c.only(object.ClusterVersion)
	return clusterVersion != nil && before(clusterVersion.Cluster.Version, bound)
}

// releaseBefore needs s.mu.
func (s *Server) releaseBefore(bound string) bool {
	versions := s.tableOf(object.ClusterVersion).decoded()
	return len(versions) > 0 && before(versions[0].Cluster.Version, bound)
}
