package platform

import "github.com/machinetui/machinetui/internal/object"

// LoadBalancer is an entry in a master's list of load balancers. Its JSON is the entry's own.
type LoadBalancer struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// LoadBalancers reads the load balancers with which Machine API registers a master.
type LoadBalancers interface {
	// Field is the key of the list in a providerSpec.
	Field() string
	// Listed is the list in a providerSpec, given as JSON.
	Listed(providerSpec string) []LoadBalancer
	// Expected is what a master must list, according to the infra cluster, which may be nil.
	Expected(infraCluster *object.Object) ([]LoadBalancer, error)
}
