package fleet

import (
	"cmp"

	"github.com/machinetui/machinetui/internal/object"
)

// ClusterName is the name that the cluster's sets and machines begin with. Where the Infrastructure
// cannot be seen, the first of them tells.
func (s *Snapshot) ClusterName() string {
	name := s.Cluster.Info().Name
	if name != "" || s.Groups.Len() == 0 {
		return name
	}
	var labels map[string]string
	if first := s.Groups.At(0); len(first.Machines) > 0 {
		labels = first.Machines[0].Shown().Labels
	} else if set := first.SetPair(); set != nil {
		labels = set.Shown().Labels
	}
	return cmp.Or(labels[object.MAPIClusterLabel], labels[object.CAPIClusterLabel])
}
