package tree

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/machinetui/machinetui/internal/convert"
	"github.com/machinetui/machinetui/internal/drift"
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

type term func(*join.Cluster, Row) bool

// Active reports whether the filter can hide anything.
func (f Filter) Active() bool { return f.Problems || len(f.terms) > 0 }

func (f Filter) matches(c *join.Cluster, r Row) bool {
	if f.Problems && !hasFinding(r, func(f *drift.Finding) bool { return f.Severity > drift.Info }) {
		return false
	}
	return !slices.ContainsFunc(f.terms, func(t term) bool { return !t(c, r) })
}

// hasFinding leaves a group's machines out: they match for themselves, and bring their group along.
func hasFinding(r Row, match func(*drift.Finding) bool) bool {
	if r.Kind == GroupRow {
		return slices.ContainsFunc(r.In.FindingsOf(""), match)
	}
	return slices.ContainsFunc(r.Findings(), match) || slices.ContainsFunc(r.Inherited(), match)
}

func contains(s, part string) bool { return strings.Contains(strings.ToLower(s), part) }

// fields are the terms of the form name:value. Values arrive in lower case.
var fields = map[string]func(c *join.Cluster, r Row, value string) bool{
	"api": func(_ *join.Cluster, r Row, value string) bool {
		t := r.Pair()
		return t != nil && (strings.HasPrefix(t.Side.Flag(), value) || len(value) > 1 && strings.HasPrefix(strings.ToLower(string(t.Side)), value) ||
			strings.HasPrefix("migrating", value) && len(value) > 1 && (t.Migrating() || t.Pending()))
	},
	"sync": func(_ *join.Cluster, r Row, value string) bool {
		t := r.Pair()
		return t != nil && !t.OwnedByCPMS() && strings.HasPrefix(cmp.Or(strings.ToLower(t.Synchronized().Status), "none"), value)
	},
	"zone": func(c *join.Cluster, r Row, value string) bool { return contains(placement(c, r, convert.Zone), value) },
	"type": func(c *join.Cluster, r Row, value string) bool {
		return contains(placement(c, r, convert.InstanceType), value)
	},
	"phase": func(_ *join.Cluster, r Row, value string) bool {
		return r.Machine != nil && strings.HasPrefix(strings.ToLower(r.Machine.Phase()), value)
	},
	"pool": func(_ *join.Cluster, r Row, value string) bool {
		return r.Node != nil && slices.ContainsFunc(r.Node.Pools, func(p *object.Object) bool { return strings.HasPrefix(p.Name, value) })
	},
	"rule": func(_ *join.Cluster, r Row, value string) bool {
		return hasFinding(r, func(f *drift.Finding) bool { return strings.Contains(f.Rule, value) })
	},
	"severity": func(_ *join.Cluster, r Row, value string) bool {
		return hasFinding(r, func(f *drift.Finding) bool { return strings.HasPrefix(f.Severity.String(), value) })
	},
}

// known lists the values of the terms that have only so many, so that a typo does not pass for a clean result.
var known = map[string][]string{
	"api": {"mapi", "capi", "migrating", "machineapi", "clusterapi"}, "sync": {"true", "false", "unknown", "none"},
	"phase":    {"pending", "provisioning", "provisioned", "running", "updating", "deleting", "deleted", "failed", "unknown"},
	"severity": {"error", "warning", "info"}, "rule": drift.RuleNames(),
}

// word is one term. A selector's "key in (a, b)" is one word despite its spaces.
var word = regexp.MustCompile(`(?:\S+\s+(?:in|notin)\s*\([^)]*\)?\S*)|\S+`)

// ParseFilter reads text, name:value terms and label selectors, separated by spaces.
func ParseFilter(query string) (Filter, error) {
	var f Filter
	for _, w := range word.FindAllString(query, -1) {
		name, value, isField := strings.Cut(strings.ToLower(w), ":")
		switch field := fields[name]; {
		case isField && name == "label", !isField && strings.ContainsAny(w, "=!("):
			if isField {
				w = w[len("label:"):]
			}
			selector, err := labels.Parse(w)
			if err != nil {
				return f, fmt.Errorf("%s is no label selector; write one such as team=search", w)
			}
			f.terms = append(f.terms, func(_ *join.Cluster, r Row) bool { return Selects(selector, r) })
		case isField && field == nil:
			return f, fmt.Errorf("unknown term %q; %s", name, text.Suggest(name, append(slices.Sorted(maps.Keys(fields)), "label")))
		case isField && known[name] != nil && !slices.ContainsFunc(known[name], func(valid string) bool {
			return strings.HasPrefix(valid, value) || name == "rule" && strings.Contains(valid, value)
		}):
			return f, fmt.Errorf("unknown %s %q; %s", name, value, text.Suggest(value, known[name]))
		case isField:
			f.terms = append(f.terms, func(c *join.Cluster, r Row) bool { return field(c, r, value) })
		default:
			f.terms = append(f.terms, func(_ *join.Cluster, r Row) bool {
				return contains(r.Group.String(), name) || contains(r.Name, name) ||
					r.Node != nil && contains(r.Node.Name, name) || r.Machine != nil && contains(r.Machine.ProviderID(), name)
			})
		}
	}
	return f, nil
}

// Selects matches the labels of all that a row stands for: a set's own and its template's, or a
// machine's twins' and its Node's.
func Selects(selector labels.Selector, r Row) bool {
	all := labels.Set{}
	if r.Node != nil {
		maps.Copy(all, r.Node.Labels)
	}
	if t := r.Pair(); t != nil {
		for _, o := range slices.Backward(t.Both()) {
			if o.Set != nil {
				maps.Copy(all, o.Set.Template.NodeMetadata.Labels)
				maps.Copy(all, o.Set.TemplateMetadata.Labels)
			}
			maps.Copy(all, o.Labels)
		}
	} else if r.Node == nil {
		return false
	}
	return selector.Matches(all)
}

// Terms describes the filter's language, for the help page and the manual.
var Terms = []struct{ Example, Meaning string }{
	{"worker-2a", "Part of the name of a set, machine or Node, or of a provider ID"},
	{"api:capi", "The API in charge: mapi or capi; migrating for a flip under way or pending"},
	{"sync:false", "The Synchronized condition: true, false, unknown or none"},
	{"zone:us-east-2a", "Part of the zone"},
	{"type:m6i", "Part of the instance type"},
	{"phase:failed", "The machine's phase"},
	{"pool:worker", "The Node's machine config pool"},
	{"rule:metadata-drift", "Has a finding of that rule"},
	{"severity:error", "Has a finding of that severity"},
	{"team=search", "A label selector; also team!=search, !team, team in (a,b), and label:team for any value"},
}
