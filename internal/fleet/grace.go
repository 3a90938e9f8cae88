package fleet

import (
	"slices"
	"time"

	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/text"
)

// The default grace periods. Sync falters for under a second and a flip takes about one on an idle
// cluster, so these leave room for a busy one.
const (
	DefaultSettle = 10 * time.Second
	DefaultFlip   = 30 * time.Second
	DefaultBrief  = 2 * time.Second
)

// applyGrace decides which of a group's findings count now, and notes when the next will.
func (b *builder) applyGrace(g *Group, now time.Time) {
	cache := b.caches[g.ID]
	known := cache.firstSeen
	cache.firstSeen = nil
	if len(g.Raw) == 0 {
		return
	}
	g.byMachine = map[string][]*drift.Finding{}
	for _, f := range g.Raw {
		settled := b.endOfGrace(f, known, cache, now)
		switch {
		case now.Before(f.NotBefore):
			g.Tally.Underway++
			b.wakeAt(g.ID, f.NotBefore)
		case now.Before(settled):
			if !b.ignores(f) {
				g.Tally.Unsettled++ // Commands wait for these, which an ignored one is not worth.
			}
			b.wakeAt(g.ID, settled)
		case b.ignores(f):
			g.Tally.Ignored++
		default:
			g.Findings = append(g.Findings, f)
			g.byMachine[f.Machine] = append(g.byMachine[f.Machine], f)
			g.Tally.BySeverity[f.Severity]++
		}
	}
}

// endOfGrace is when a finding's grace period ends. It carries the period's start over from known to the cache.
func (b *builder) endOfGrace(f *drift.Finding, known map[string]time.Time, cache *groupCache, now time.Time) time.Time {
	if b.Recorded || f.Grace == drift.NoGrace {
		return now
	}
	id := f.ID()
	start, ok := known[id]
	if !ok {
		start = now
		// Only what is there at the first load can be older than our first sight of it.
		if !b.last.Loaded && !f.Since.IsZero() && f.Since.Before(now) {
			start = f.Since
		}
	}
	if cache.firstSeen == nil {
		cache.firstSeen = make(map[string]time.Time, len(known))
	}
	cache.firstSeen[id] = start
	periods := [...]time.Duration{drift.BriefGrace: min(DefaultBrief, b.Settle), drift.SettleGrace: b.Settle, drift.FlipGrace: b.Flip}
	return start.Add(periods[f.Grace])
}

func (b *builder) wakeAt(id join.GroupID, at time.Time) {
	due, ok := b.due[id]
	if !b.Recorded && (!ok || at.Before(due)) {
		b.due[id] = at
	}
}

func (b *builder) ignores(f *drift.Finding) bool {
	return slices.Contains(b.IgnoreRules, f.Rule) || f.Key != "" && text.MatchesAny(b.IgnoreKeys, f.Key)
}
