package readiness

import (
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/predict"
)

// PoolMove has moved to predict.
func PoolMove(c *join.Cluster, node *join.Node, set map[string]string, remove []string) string {
	if move, moves := predict.PoolAfter(c, node.Labels, set, remove); moves {
		return move.String()
	}
	return ""
}
