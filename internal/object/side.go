package object

import (
	"cmp"
	"strings"
)

// The namespaces that OpenShift keeps the two APIs in.
const (
	MAPINamespace = "openshift-machine-api"
	CAPINamespace = "openshift-cluster-api"
)

// Namespaces are the two that the sync controller mirrors between. An empty one is OpenShift's.
type Namespaces struct{ MAPI, CAPI string }

// Of is the namespace of one API.
func (n Namespaces) Of(side Side) string {
	if side == CAPI {
		return cmp.Or(n.CAPI, CAPINamespace)
	}
	return cmp.Or(n.MAPI, MAPINamespace)
}

// Side is one of the two APIs, spelled as authoritativeAPI spells it.
type Side string

// The values of authoritativeAPI. Only a status can be Migrating.
const (
	MAPI      Side = "MachineAPI"
	CAPI      Side = "ClusterAPI"
	Migrating Side = "Migrating"
)

// Other is the opposite API.
func (s Side) Other() Side {
	if s == CAPI {
		return MAPI
	}
	return CAPI
}

// MachineRole is the role of the side's Machines.
func (s Side) MachineRole() Role {
	if s == CAPI {
		return CAPIMachine
	}
	return MAPIMachine
}

// SetRole is the role of the side's MachineSets.
func (s Side) SetRole() Role {
	if s == CAPI {
		return CAPISet
	}
	return MAPISet
}

// Short is the abbreviation used on screen.
func (s Side) Short() string {
	switch s {
	case MAPI:
		return "MAPI"
	case CAPI:
		return "CAPI"
	default:
		return string(s)
	}
}

// Title is the API's name in prose.
func (s Side) Title() string {
	if s == CAPI {
		return "Cluster API"
	}
	return "Machine API"
}

// Flag is the spelling of --to and of JSON output.
func (s Side) Flag() string { return strings.ToLower(s.Short()) }
