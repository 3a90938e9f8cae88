package fleet

import (
	"cmp"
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

// Wait is a state that becomes a finding unless it passes first.
type Wait struct {
	*drift.Finding
	// From is when it began, or zero if nothing tells. Until is when it counts.
	From, Until time.Time
}

// applyGrace decides which of a group's findings count now, and notes when the next will.
func (b *builder) applyGrace(g *Group, now time.Time) {
	cache := b.caches[g.ID]
	known := cache.firstSeen
	cache.firstSeen = nil
	cache.hasFindings = len(g.Raw) > 0
	g.Raw = slices.DeleteFunc(g.Raw, func(f *drift.Finding) bool { return !f.NotAfter.IsZero() && !now.Before(f.NotAfter) })
	if len(g.Raw) == 0 {
		return
	}
	g.byMachine = map[string][]*drift.Finding{}
	for _, f := range g.Raw {
		if b.Clockless && now.Before(f.NotBefore) {
			// No snapshot has the finding yet: time stands still, so an earlier build would have done this.
			f.MarkAgeUnknown()
		}
		if !f.NotAfter.IsZero() {
			b.wakeAt(g.ID, f.NotAfter)
		}
		start, settled := b.gracePeriod(f, known, cache, now)
		until := slices.MaxFunc([]time.Time{f.NotBefore, settled}, time.Time.Compare)
		waiting := now.Before(until)
		if waiting {
			b.wakeAt(g.ID, until)
		}
		switch {
		case b.ignores(f):
			if !waiting {
				g.Tally.Ignored++
			}
			continue
		case f.Dormant && now.Before(f.NotBefore):
			continue
		case now.Before(f.NotBefore):
			g.Tally.Underway++
			g.Waits = append(g.Waits, Wait{Finding: f, From: cmp.Or(f.Began, f.Since), Until: until})
			b.wakeAt(g.ID, f.NotBefore)
		case waiting:
			g.Tally.Unsettled++
			g.Waits = append(g.Waits, Wait{Finding: f, From: start, Until: until})
		default:
			g.Findings = append(g.Findings, f)
			g.byMachine[f.Machine] = append(g.byMachine[f.Machine], f)
			g.Tally.ByRank[f.Rank()]++
		}
		if m := g.drainingMachine(f); m != nil {
			g.Tally.draining++
			if waiting && !b.Recorded && m.Workload != nil && m.Workload.Unknown != "" {
				g.Tally.unreadDrains++
			}
		}
	}
}

// gracePeriod is when a finding's grace period begins and ends. It carries the start over from known to the cache.
func (b *builder) gracePeriod(f *drift.Finding, known map[string]time.Time, cache *groupCache, now time.Time) (start, end time.Time) {
	periods := [...]time.Duration{drift.BriefGrace: min(DefaultBrief, b.Settle), drift.SettleGrace: b.Settle, drift.FlipGrace: b.Flip}
	switch {
	case b.Settled != nil && !b.Settled(f) && !b.ignores(f):
		return now, now.Add(periods[f.Grace])
	case b.Recorded || f.Grace == drift.NoGrace:
		return now, now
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
	return start, start.Add(periods[f.Grace])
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
