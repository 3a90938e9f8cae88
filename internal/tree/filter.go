package tree

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/drift"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// Filter narrows the tree to the rows that pass all its terms. The zero Filter passes every row.
type Filter struct {
	// Problems keeps only rows with a warning or an error.
	Problems bool
	terms    []term
}

// term is one word of a filter.
type term struct {
	test func(*join.Cluster, Row) bool
	// applies tells the rows that the term can be true of; nil is all. No other row passes, even if the term is inverted.
	applies  func(Row) bool
	inverted bool
	// absentLabel is the key of a selector of the form !key.
	absentLabel string
	// text is set on a term of plain text or a pattern.
	text func(string) bool
}

func (t term) passes(c *join.Cluster, r Row) bool {
	return (t.applies == nil || t.applies(r)) && t.test(c, r) != t.inverted
}

// Active reports whether the filter can hide anything.
func (f Filter) Active() bool { return f.Problems || len(f.terms) > 0 }

func (f Filter) matches(c *join.Cluster, r Row) bool {
	if f.Problems && !hasFinding(r, func(f *drift.Finding) bool { return f.Severity > drift.Info }) {
		return false
	}
	return !slices.ContainsFunc(f.terms, func(t term) bool { return !t.passes(c, r) })
}

// Hint explains a selector of the form !key that hides no row, since it was probably meant to hide a name.
func (t *Tree) Hint() string {
	for _, term := range t.options.Filter.terms {
		if term.absentLabel != "" && !t.anyRow(func(r Row) bool { return r.labels().Has(term.absentLabel) }) {
			return fmt.Sprintf("!%s hides rows with the label %[1]s, and none has it. To hide by name, write not:%[1]s.", term.absentLabel)
		}
	}
	return ""
}

func (t *Tree) anyRow(test func(Row) bool) bool {
	for g := range t.snapshot.Groups.All() {
		found := test(Row{ID: ID{Group: g.ID}, In: g})
		members(g, func(r Row) bool {
			found = found || test(r)
			return !found
		})
		if found {
			return true
		}
	}
	return false
}

// widened turns the text that is in no name into a search of the cells. Names come first, since "worker"
// must not pick every machine whose CONFIG cell has that pool.
func (t *Tree) widened(f Filter) Filter {
	f.terms = slices.Clone(f.terms)
	for i, term := range f.terms {
		if term.text == nil || t.anyRow(func(r Row) bool { return term.test(t.snapshot.Cluster, r) }) {
			continue
		}
		f.terms[i].test = func(_ *join.Cluster, r Row) bool { return slices.ContainsFunc(t.cellTexts(r), term.text) }
	}
	return f
}

// cellTexts are kept with their group, as each key of a filter asks for them again.
func (t *Tree) cellTexts(r Row) []string {
	kept := t.texts[r.Group]
	if kept.group != r.In {
		kept = groupTexts{group: r.In, rows: map[ID][]string{}}
		t.texts[r.Group] = kept
	}
	if texts, known := kept.rows[r.ID]; known {
		return texts
	}
	if r.Kind == GroupRow {
		r.Open = true // Its members match for themselves.
		r.Machines = t.setCurrency(r.In)
	}
	for _, cell := range t.formatter().Cells(r).Of {
		if len(cell) > 0 {
			kept.rows[r.ID] = append(kept.rows[r.ID], cell.String())
		}
	}
	return kept.rows[r.ID]
}

type groupTexts struct {
	group *fleet.Group
	rows  map[ID][]string
}

// hasFinding leaves a group's machines out: they match for themselves, and bring their group along.
func hasFinding(r Row, match func(*drift.Finding) bool) bool {
	if r.Kind == GroupRow {
		return slices.ContainsFunc(r.In.FindingsOf(""), match)
	}
	return slices.ContainsFunc(r.Findings(), match) || slices.ContainsFunc(r.Inherited(), match)
}

func contains(s, part string) bool { return strings.Contains(strings.ToLower(s), part) }
func begins(s, start string) bool  { return strings.HasPrefix(strings.ToLower(s), start) }

func hasPair(r Row) bool    { return r.Pair() != nil }
func hasMachine(r Row) bool { return r.Machine != nil }
func hasNode(r Row) bool    { return r.Node != nil }
func isMember(r Row) bool   { return r.Kind != GroupRow }
func isConcrete(r Row) bool { return isMember(r) || hasPair(r) }

// field is a term of the form name:value. The value arrives in lower case.
type field struct {
	applies func(Row) bool
	test    func(c *join.Cluster, r Row, value string) bool
	// values lists those of a field that has only so many, so that a typo does not pass for a clean result.
	values []string
}

var fields = map[string]field{
	"api": {hasPair, onAPI, []string{"mapi", "capi", "migrating", "machineapi", "clusterapi"}},
	"sync": {hasPair, func(_ *join.Cluster, r Row, value string) bool {
		return !r.Pair().OwnedByCPMS() && begins(cmp.Or(r.Pair().Synchronized().Status, "none"), value)
	}, []string{"true", "false", "unknown", "none"}},
	"zone": {isConcrete, func(c *join.Cluster, r Row, value string) bool {
		return contains(r.Placement(c, convert.Zone), value)
	}, nil},
	"type": {isConcrete, func(c *join.Cluster, r Row, value string) bool {
		return contains(r.Placement(c, convert.InstanceType), value)
	}, nil},
	"phase": {hasMachine, func(_ *join.Cluster, r Row, value string) bool { return begins(r.Machine.Phase(), value) }, phases},
	"state": {isMember, func(_ *join.Cluster, r Row, value string) bool {
		return begins(state(r).String(), value) || r.Node != nil && begins(nodeState(r.Node).String(), value)
	}, slices.Concat(phases, []string{"ready", "notready", "cordoned", "draining"})},
	"uptodate": {hasMachine, func(c *join.Cluster, r Row, value string) bool {
		currency := r.Currency(c)
		return currency.Known && begins(strconv.FormatBool(!currency.Outdated), value)
	}, []string{"true", "false"}},
	"pool": {hasNode, func(_ *join.Cluster, r Row, value string) bool {
		return slices.ContainsFunc(r.Node.Pools, func(pool *object.Object) bool { return begins(pool.Name, value) })
	}, nil},
	"cluster": {nil, func(c *join.Cluster, r Row, value string) bool {
		return r.Group.InCluster() && contains(Title(c, r.Group.ClusterGroup()), value)
	}, nil},
	"namespace": {nil, func(_ *join.Cluster, r Row, value string) bool {
		return slices.ContainsFunc(r.Objects(), func(o *object.Object) bool { return contains(o.Namespace, value) })
	}, nil},
	"rule": {nil, func(_ *join.Cluster, r Row, value string) bool {
		return hasFinding(r, func(f *drift.Finding) bool { return contains(f.Rule, value) })
	}, drift.RuleNames()},
	"severity": {nil, func(_ *join.Cluster, r Row, value string) bool {
		return hasFinding(r, func(f *drift.Finding) bool { return begins(f.Severity.String(), value) })
	}, []string{"error", "warning", "info"}},
}

var phases = []string{"pending", "provisioning", "provisioned", "running", "updating", "deleting", "deleted", "failed", "unknown"}

func onAPI(_ *join.Cluster, r Row, value string) bool {
	pair := r.Pair()
	if begins(pair.Side.Flag(), value) {
		return true
	}
	flipping := pair.Migrating() || pair.Pending()
	// A lone m or c stands for mapi or capi.
	return len(value) > 1 && (begins(string(pair.Side), value) || flipping && begins("migrating", value))
}

// word is one term. A selector's "key in (a, b)" is one word despite its spaces.
var word = regexp.MustCompile(`(?:\S+\s+(?:in|notin)\s*\([^)]*\)?\S*)|\S+`)

// ParseFilter reads text, patterns, addresses, name:value terms and label selectors, separated by spaces.
func ParseFilter(query string) (Filter, error) {
	var f Filter
	for _, w := range word.FindAllString(query, -1) {
		if w == "-l" {
			continue // k9s puts it before a label selector.
		}
		t, err := parseTerm(w)
		if err != nil {
			return f, err
		}
		f.terms = append(f.terms, t)
	}
	return f, nil
}

func parseTerm(w string) (term, error) {
	if rest, ok := cutNegation(w); ok {
		t, err := parseTerm(rest)
		t.inverted = !t.inverted
		t.absentLabel = ""
		return t, err
	}
	if network, ok := parseNetwork(w); ok {
		return networkTerm(network), nil
	}
	name, value, hasColon := strings.Cut(w, ":")
	name = strings.ToLower(name)
	switch {
	case hasColon && name == "label":
		return selectorTerm(value)
	case hasColon && name == "re":
		return patternTerm(value)
	case looksLikePattern(name):
		return patternTerm(w)
	case hasColon:
		return fieldTerm(name, strings.ToLower(value))
	case strings.ContainsAny(w, "=!("):
		return selectorTerm(w)
	default:
		return nameTerm(func(s string) bool { return contains(s, name) }), nil
	}
}

// cutNegation takes not: off any term, and ! off one that cannot be a label's key.
func cutNegation(w string) (rest string, ok bool) {
	if begins(w, "not:") {
		return w[len("not:"):], true
	}
	rest, ok = strings.CutPrefix(w, "!")
	_, isNetwork := parseNetwork(rest)
	return rest, ok && (isNetwork || strings.Contains(rest, ":") || looksLikePattern(rest))
}

// looksLikePattern reports a character that no name and no label selector has.
func looksLikePattern(w string) bool { return strings.ContainsAny(w, `^$*+?[|\{`) }

func fieldTerm(name, value string) (term, error) {
	f, ok := fields[name]
	if !ok {
		names := append(slices.Sorted(maps.Keys(fields)), "label", "not", "re")
		return term{}, fmt.Errorf("unknown term %q; %s", name, text.Suggest(name, names))
	}
	couldMatch := func(valid string) bool { return begins(valid, value) || name == "rule" && contains(valid, value) }
	if f.values != nil && !slices.ContainsFunc(f.values, couldMatch) {
		return term{}, fmt.Errorf("unknown %s %q; %s", name, value, text.Suggest(value, f.values))
	}
	return term{applies: f.applies, test: func(c *join.Cluster, r Row) bool { return f.test(c, r, value) }}, nil
}

func selectorTerm(w string) (term, error) {
	selector, err := labels.Parse(w)
	if err != nil {
		return term{}, fmt.Errorf("%s is no label selector; write one such as team=search", w)
	}
	t := term{applies: isConcrete, test: func(_ *join.Cluster, r Row) bool { return Selects(selector, r) }}
	if key, negated := strings.CutPrefix(w, "!"); negated && !strings.Contains(key, ",") {
		t.absentLabel = key
	}
	return t, nil
}

func patternTerm(expression string) (term, error) {
	pattern, err := regexp.Compile("(?i)" + expression)
	if err != nil {
		return term{}, fmt.Errorf("%s is no regular expression; write one such as worker-2[ab]", expression)
	}
	return nameTerm(pattern.MatchString), nil
}

// nameTerm matches the names of a row and of the rows that it is nested in, its provider ID and its addresses.
func nameTerm(match func(string) bool) term {
	var names []string // Reused, since each key of a filter tests every row.
	return term{text: match, test: func(c *join.Cluster, r Row) bool {
		names = r.appendNames(names[:0], c)
		// The screen drops the cluster's prefix, so ^ may stand after it.
		cluster := cmp.Or(r.Group.Cluster, c.Info().Name)
		return slices.ContainsFunc(names, func(name string) bool {
			rest, ofCluster := strings.CutPrefix(name, cluster)
			short, shortened := strings.CutPrefix(rest, "-")
			return name != "" && (match(name) || ofCluster && shortened && match(short))
		})
	}}
}

func (r Row) appendNames(names []string, c *join.Cluster) []string {
	names = append(names, r.Name, r.Group.String(), r.Group.Owner.Name, r.Group.Namespace)
	if c.Several && r.Group.InCluster() {
		names = append(names, Title(c, r.Group.ClusterGroup()), r.Group.Namespace+"/"+r.Group.Cluster)
	}
	addAddresses := func(addresses []object.Address) {
		for _, address := range addresses {
			if !slices.Contains(names, address.Address) {
				names = append(names, address.Address)
			}
		}
	}
	if m := r.Machine; m != nil {
		names = append(names, m.ProviderID(), m.NodeName())
		if m.Host != nil {
			names = append(names, m.Host.Name)
		}
		addAddresses(m.Shown().Machine.Addresses)
	}
	if r.Node != nil {
		if !slices.Contains(names, r.Node.Name) {
			names = append(names, r.Node.Name)
		}
		addAddresses(r.Node.Node.Addresses)
	}
	return names
}

// parseNetwork reads a CIDR, or an address as the network of that address alone.
func parseNetwork(w string) (netip.Prefix, bool) {
	if address, err := netip.ParseAddr(w); err == nil {
		return netip.PrefixFrom(address, address.BitLen()), true
	}
	network, err := netip.ParsePrefix(w)
	return network, err == nil
}

func networkTerm(network netip.Prefix) term {
	inside := func(a object.Address) bool {
		address, err := netip.ParseAddr(a.Address)
		return err == nil && network.Contains(address)
	}
	return term{applies: isMember, test: func(_ *join.Cluster, r Row) bool { return slices.ContainsFunc(r.Addresses(), inside) }}
}

// Addresses are those of the row's Machine and Node, which mostly agree.
func (r Row) Addresses() []object.Address {
	var addresses []object.Address
	if r.Machine != nil {
		addresses = append(addresses, r.Machine.Shown().Machine.Addresses...)
	}
	if r.Node != nil {
		addresses = append(addresses, r.Node.Node.Addresses...)
	}
	return addresses
}

// Terms describes the filter's language, for the help page and the manual.
var Terms = []struct{ Example, Meaning string }{
	{"worker-2a", "Part of a name, a namespace, a provider ID or an address; if none has it, of any cell"},
	{"worker-2[ab]$", "The same by regular expression; re: marks one that could be taken for text"},
	{"10.0.41.8", "An IP address, or a network such as 10.0.32.0/19"},
	{"state:notready", "The state of the machine or its Node, such as cordoned or draining"},
	{"api:capi", "The authoritative API: mapi or capi; migrating for a flip under way or pending"},
	{"sync:false", "The Synchronized condition: true, false, unknown or none"},
	{"uptodate:false", "Machines that differ from their set's template"},
	{"zone:us-east-2a", "Part of the zone"},
	{"type:m6i", "Part of the instance type"},
	{"phase:failed", "The machine's phase"},
	{"pool:worker", "The Node's machine config pool"},
	{"cluster:edge", "Part of the Cluster's name; also namespace:"},
	{"rule:metadata-drift", "Has a finding of that rule"},
	{"severity:error", "Has a finding of that severity"},
	{"team=search", "A label selector; also team!=search, !team, team in (a,b), and label:team for any value"},
	{"not:worker", "The inverse of any term; ! does the same before a name:value term, a pattern or an address"},
}
