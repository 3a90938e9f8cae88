package drift

import "cmp"

// Rank orders findings for the operator: whatever affects service comes before what only stands in a
// migration's way. Scripts and exit codes go by Severity.
type Rank uint8

// The ranks, from the least pressing. All but RankMigration stand for the severity of the same name.
const (
	RankInfo Rank = iota
	RankMigration
	RankWarning
	RankError
)

// Rank is that of a finding which affects service.
func (s Severity) Rank() Rank {
	return [...]Rank{Info: RankInfo, Warning: RankWarning, Error: RankError}[s]
}

// Rank says how pressing the finding is.
func (f *Finding) Rank() Rank {
	if f.MigrationOnly && f.Severity > Info {
		return RankMigration
	}
	return f.Severity.Rank()
}

// WorstFirst orders findings by rank, and then by severity.
func WorstFirst(a, b *Finding) int {
	return cmp.Or(cmp.Compare(b.Rank(), a.Rank()), cmp.Compare(b.Severity, a.Severity))
}

// ByRank counts findings.
type ByRank [RankError + 1]int

// CountByRank counts the findings of each rank.
func CountByRank(findings []*Finding) ByRank {
	var counts ByRank
	for _, f := range findings {
		counts[f.Rank()]++
	}
	return counts
}

// Plus is the sum of two counts.
func (c ByRank) Plus(other ByRank) ByRank {
	for rank, n := range other {
		c[rank] += n
	}
	return c
}

// Worst is the highest rank that has a finding, or RankInfo.
func (c ByRank) Worst() Rank {
	rank := RankError
	for rank > RankInfo && c[rank] == 0 {
		rank--
	}
	return rank
}
