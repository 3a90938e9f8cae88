package predict

import (
	"strings"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// CopiedUserData is the one Secret that OpenShift copies into the Cluster API namespace.
const CopiedUserData = "worker-user-data"

// osLabel is how the Windows operator recognises its Machines.
const osLabel = "machine.openshift.io/os-id"

// UncopiedUserData returns the user-data Secret that a set's new machines would not find if side ran
// them, unless someone has copied it by hand. It returns "" if there is none.
//
// It mirrors cluster-capi-operator's Secret sync controller. Conversion keeps the Secret's name.
func UncopiedUserData(c *join.Cluster, s *join.Set, side object.Side) string {
	secret := userData(c, s)
	if side != object.CAPI || secret == CopiedUserData || text.Masked(secret) || !c.OnOpenShift(s.Shown()) {
		return ""
	}
	return secret
}

func userData(c *join.Cluster, s *join.Set) string {
	set := s.Shown()
	if set.Role == object.CAPISet {
		return set.Set.Template.UserData
	}
	return c.Converter.Spec(s.Source(object.MAPI), object.MAPI).Value(convert.UserData)
}

// BootPool is the config pool whose config a set's new Nodes boot, or nil if it cannot be seen.
// Windows Nodes have none.
//
// The machine config server goes by the pool that the user data asks for, whatever the Node's labels
// say. Secrets are never read, so this goes by the name, POOL-user-data, and falls back to worker.
func BootPool(c *join.Cluster, s *join.Set) *object.Object {
	name, _, _ := strings.Cut(userData(c, s), "-user-data")
	windows := name == "windows" || strings.EqualFold(s.Shown().Set.TemplateMetadata.Labels[osLabel], "windows")
	if windows || !c.OnOpenShift(s.Shown()) {
		return nil
	}
	var worker *object.Object
	for _, pool := range c.Pools {
		switch pool.Name {
		case name:
			return pool
		case "worker":
			worker = pool
		}
	}
	return worker
}

// RollingOut reports whether a pool has a config that not all its Nodes run.
func RollingOut(pool *object.Object) bool {
	p := pool.Pool
	return p.Target != "" && p.Finished != "" && p.Target != p.Finished
}

// BootConfig is the config that a new Node of the pool boots.
//
// It mirrors the machine config server, which serves the target only once some Node has reached it.
func BootConfig(pool *object.Object) string {
	if RollingOut(pool) && pool.Pool.Updated == 0 {
		return pool.Pool.Finished
	}
	return pool.Pool.Target
}
