package predict

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// PoolMove is a Node's change of config pool. From and To are empty for no pool.
type PoolMove struct {
	From, To string
	// Conflict names the custom pools that would all match the Node, which leaves it in none.
	Conflict string
}

// String completes "the Node will".
func (m PoolMove) String() string {
	switch {
	case m.Conflict != "":
		return fmt.Sprintf("match the config pools %s, so that none updates it", m.Conflict)
	case m.To == "":
		return fmt.Sprintf("leave config pool %s for none, and get no more updates", m.From)
	default:
		return fmt.Sprintf("move from config pool %s to %s, with a drain and reboot", cmp.Or(m.From, "none"), m.To)
	}
}

// PoolAfter predicts whether setting and removing labels moves a Node to another config pool.
//
// It mirrors machine-config-operator's GetPoolsForNode, as join.Cluster.PoolsOf has it.
func PoolAfter(c *join.Cluster, nodeLabels, set map[string]string, remove []string) (move PoolMove, moves bool) {
	after := map[string]string{}
	maps.Copy(after, nodeLabels)
	maps.Copy(after, set)
	for _, key := range remove {
		delete(after, key)
	}
	from, oldConflict := poolOrConflict(c.PoolsOf(nodeLabels))
	to, conflict := poolOrConflict(c.PoolsOf(after))
	return PoolMove{From: from, To: to, Conflict: conflict}, from != to || conflict != "" && oldConflict == ""
}

func poolOrConflict(pools []*object.Object) (pool, conflict string) {
	var names []string
	for _, pool := range pools {
		names = append(names, pool.Name)
	}
	if len(names) > 1 {
		return "", text.List(names)
	}
	return text.List(names), ""
}
