package sim

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/machinetui/machinetui/internal/object"
)

const updatingInPlace = "in-place-updates.internal.cluster.x-k8s.io/update-in-progress"

// Cluster API's scores. The highest goes first, and age alone never scores above unhealthyScore.
const (
	deletingScore  = 100
	markedScore    = 80
	updatingScore  = 75
	unhealthyScore = 50
	healthyScore   = 20
)

// sortForDeletion puts first the Machines that the set's API deletes first. Where the real order is
// left to chance it goes by a hash of the name, which is repeatable and follows no simple rule.
func (c *controllers) sortForDeletion(set *item, machines []*item) {
	policy := cmp.Or(set.Set.DeletePolicy, "Random")
	if set.Role == object.MAPISet {
		slices.SortFunc(machines, func(a, b *item) int { return compareForMAPI(policy, a, b) })
		return
	}
	now := c.now()
	failureCounts := c.releaseBefore("4.21")
	scores := make(map[*item]float64, len(machines))
	for _, m := range machines {
		// The real controller reads the clock anew for each Machine, in no fixed order.
		reading := now.Add(time.Duration(hash(m.Name)[0]) * 10 * time.Nanosecond)
		scores[m] = capiScore(policy, m, reading, failureCounts)
	}
	slices.SortFunc(machines, func(a, b *item) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a.Name, b.Name))
	})
}

// Machine API's ranks. The lowest goes first.
const (
	firstRank = iota
	withoutNodeRank
	ordinaryRank
)

func compareForMAPI(policy string, a, b *item) int {
	rank := func(m *item) int {
		marked := m.Annotations[object.MAPIDeleteMachine] != "" || m.Annotations[object.MAPIOldDeleteMachine] != ""
		switch {
		case marked || m.failed():
			return firstRank
		case policy == "Random" && m.Machine.NodeName == "":
			return withoutNodeRank
		default:
			return ordinaryRank
		}
	}
	byAge := 0
	if rank(a) == ordinaryRank {
		byAge = map[string]int{"Oldest": 1, "Newest": -1}[policy] * a.Created.Compare(b.Created)
	}
	return cmp.Or(rank(a)-rank(b), byAge, bytes.Compare(hash(a.Name), hash(b.Name)))
}

func capiScore(policy string, m *item, now time.Time, failureCounts bool) float64 {
	unhealthy := m.Machine.NodeName == "" || m.Condition("NodeHealthy").False() || m.Condition("HealthCheckSucceeded").False()
	age := max(0, now.Sub(m.Created))
	byAge := unhealthyScore * (1 - math.Exp(-age.Seconds()/(10*day).Seconds()))
	switch {
	case m.Deleting():
		return deletingScore
	case m.HasAnnotation(object.CAPIDeleteMachine):
		return markedScore
	case m.HasAnnotation(updatingInPlace):
		return updatingScore
	case unhealthy, failureCounts && m.failed():
		return unhealthyScore
	case policy == "Oldest":
		return byAge
	case policy == "Newest":
		return unhealthyScore - byAge
	default:
		return healthyScore
	}
}

// failed reports whether a controller recorded an error on the Machine.
func (it *item) failed() bool { return it.Machine.Failure != "" || it.Machine.FailureReason != "" }
