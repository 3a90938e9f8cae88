package tree

import (
	"cmp"
	"slices"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// Order sorts each row among its siblings. The zero Order is the natural one, by name.
type Order struct {
	Column   Column
	Reversed bool
}

// sortKey is a row's value in one column. A row that has none comes last in either direction.
type sortKey struct {
	number int64
	text   string
}

func (o Order) compare(a, b sortKey) int {
	var none sortKey
	switch {
	case a == b:
		return 0
	case a == none:
		return 1
	case b == none:
		return -1
	}
	order := cmp.Or(cmp.Compare(a.number, b.number), text.Natural(a.text, b.text))
	if o.Reversed {
		return -order
	}
	return order
}

var unicodeGlyphs = themes.GlyphsFor(false)

// formatter makes the cells that are sorted and searched.
func (t *Tree) formatter() Formatter {
	return Formatter{
		Renderer: report.Renderer{Glyphs: unicodeGlyphs},
		Cluster:  t.snapshot.Cluster,
		Now:      t.snapshot.Now(),
		Labels:   t.options.Labels,
		Changes:  t.options.Changes,
	}
}

// keyOf puts the youngest first by age, and the worst first by findings.
func (t *Tree) keyOf(r Row) sortKey {
	column := t.options.Order.Column
	switch column {
	case Name:
		return sortKey{text: cmp.Or(r.Name, r.Group.String())}
	case Age:
		if objects := r.Objects(); len(objects) > 0 {
			return sortKey{number: -objects[0].Created.Unix()}
		}
		return sortKey{}
	case UpToDate:
		return t.currencyKey(r)
	case Zone:
		return sortKey{text: r.Placement(t.snapshot.Cluster, convert.Zone)}
	case Type:
		return sortKey{text: r.Placement(t.snapshot.Cluster, convert.InstanceType)}
	case Findings:
		const bitsPerRank = 15
		var key sortKey
		for rank, n := range r.ByRank() {
			key.number -= int64(min(n, 1<<bitsPerRank-1)) << (rank * bitsPerRank)
		}
		return key
	default:
		return sortKey{text: t.formatter().cell(r, column).String()}
	}
}

func (t *Tree) sortRows(rows []Row) {
	if t.options.Order == (Order{}) {
		return
	}
	// Rows are large, so their indices are sorted instead.
	keys := make([]sortKey, len(rows))
	order := make([]int, len(rows))
	for i, r := range rows {
		keys[i] = t.keyOf(r)
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(t.options.Order.compare(keys[a], keys[b]), cmp.Compare(a, b)) })
	unsorted := slices.Clone(rows)
	for position, i := range order {
		rows[position] = unsorted[i]
	}
}

// sort orders the groups. The only Cluster stays at the start, and those that belong to none at the end.
func (t *Tree) sort() {
	t.sorted = nil
	t.positions = nil
	if t.options.Order == (Order{}) {
		return
	}
	groups := t.snapshot.Groups
	end, _ := t.snapshot.Index(join.GroupID{Kind: join.LooseNodes})
	sorted := make([]int, 0, groups.Len())
	if end > 0 && groups.At(0).ID.Kind == join.OfCluster && !t.snapshot.Cluster.Several {
		sorted = append(sorted, 0)
	}
	sorted = t.appendSorted(sorted, len(sorted), end)
	for i := end; i < groups.Len(); i++ {
		sorted = append(sorted, i)
	}
	t.sorted = sorted
	t.positions = make([]int, len(sorted))
	for position, i := range sorted {
		t.positions[i] = position
	}
	clear(t.branches) // They were summed in natural order, which has other last groups.
}

// appendSorted appends the indices of a range of siblings, each followed by the groups below it.
func (t *Tree) appendSorted(sorted []int, start, end int) []int {
	type sibling struct {
		index, below int
		key          sortKey
	}
	var siblings []sibling
	for i := start; i < end; {
		g := t.snapshot.Groups.At(i)
		c := t.content(g)
		if c.sortKey == nil || t.canHead(g.ID) {
			c.sortKey = new(t.keyOf(Row{ID: ID{Group: g.ID}, In: g, Below: t.branch(g.ID)}))
		}
		below := t.sizeBelow(g.ID)
		siblings = append(siblings, sibling{i, below, *c.sortKey})
		i += 1 + below
	}
	slices.SortStableFunc(siblings, func(a, b sibling) int { return t.options.Order.compare(a.key, b.key) })
	for _, s := range siblings {
		sorted = append(sorted, s.index)
		sorted = t.appendSorted(sorted, s.index+1, s.index+1+s.below)
	}
	return sorted
}
