package dump

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/machinetui/machinetui/internal/object"
)

// piece is the text of one object. An opaque one has an unknown header, and may hold many.
type piece struct {
	header
	text           []byte
	line           int
	origin         origin
	isJSON, opaque bool
	// cut is set if some of the text is known to be missing.
	cut bool
	// last is set if the file ends with it, and gathered if oc wrote that file.
	last, gathered bool

	// The results of decode.
	found []found
	notes notes
}

// found is a decoded object with what is known of its source.
type found struct {
	*object.Object
	origin origin
	line   int
	// newest is the latest time that it mentions.
	newest time.Time
}

func (p *piece) decode() {
	if !p.isJSON || !p.decodeJSON() {
		p.decodeYAML()
	}
	if p.mayEndMidLine() {
		p.text = p.text[:bytes.LastIndexByte(p.text, '\n')+1]
		p.cut, p.found, p.notes = true, nil, notes{}
		p.decodeYAML()
	}
	p.text = nil
	for _, o := range p.found {
		switch {
		case o.Malformed != "":
			p.notes.report(o.line, fmt.Sprintf("%s has a bad value (%s); correct it, or %s", o.Ref, o.Malformed, exportAgain))
		case o.CutShort && !p.notes.broken && (!p.isJSON || !p.cut):
			p.notes.report(o.line, fmt.Sprintf("%s is cut short, so what it lacks is unknown; %s", o.Ref, exportAgain))
		}
	}
}

// mayEndMidLine reports whether the last line cannot be trusted, as "instanceType: m6i.xl" cannot.
func (p *piece) mayEndMidLine() bool {
	if !p.last || p.isJSON || bytes.HasSuffix(p.text, []byte("\n")) || len(p.found) != 1 || p.notes.broken {
		return false
	}
	o := p.found[0]
	// oc ends every file with a newline.
	return o.CutShort || served(o.Object) && (p.gathered || o.Malformed != "")
}

// decodeJSON reports false for JSON that needs the mending that YAML gets.
func (p *piece) decodeJSON() bool {
	data := jsontext.Value(bytes.Clone(p.text))
	if nestsTooDeep(data) {
		p.notes.breaks(p.line, errDepth.Error())
		return true
	}
	if data.Format(jsontext.ReorderRawObjects(true)) != nil {
		return false
	}
	if p.keep(data, p.header, p.line, p.origin); len(p.found) == 1 && p.found[0].Malformed == "" {
		return true
	}
	p.found, p.notes = nil, notes{}
	return false
}

func nestsTooDeep(data []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(data) && depth <= maxDepth; i++ {
		switch b := data[i]; {
		case b == '\\':
			i++
		case b == '"':
			quoted = !quoted
		case !quoted && (b == '{' || b == '['):
			depth++
		case !quoted && (b == '}' || b == ']'):
			depth--
		}
	}
	return depth > maxDepth
}

func (p *piece) decodeYAML() {
	root, err := parseYAML(bytes.NewReader(p.text))
	if err != nil {
		var goodLines int
		root, goodLines = salvage(p.text)
		p.cut = true
		if p.notes.breaks(p.line+goodLines, describeSyntax(err)); root == nil {
			return
		}
	}
	c := &converter{budget: maxExpansion * len(p.text)}
	nodes, implied, from := []*yaml.Node{root}, p.header, p.origin
	if root.Kind == yaml.SequenceNode {
		nodes = root.Content
	} else if items := child(root, "items"); p.opaque && items != nil && c.header(root).isList() {
		nodes, implied = items.Content, c.header(root).item()
		if from == loose {
			from = listed
		}
		if len(nodes) == 0 {
			p.notes.listedNone(c.header(root), from)
		}
	}
	for _, n := range nodes {
		h, line := p.header, p.line+n.Line-1
		if p.opaque {
			if h = c.header(resolve(n)).or(implied); !p.notes.admit(h, line) {
				continue
			}
		}
		data, err := c.convert(n)
		if err != nil {
			p.notes.breaks(line, err.Error())
			return
		}
		p.keep(data, h, line, from)
	}
	if c.budget < 0 {
		p.notes.breaks(p.line, errExpansion.Error())
	} else if c.repeated != nil && !p.cut {
		p.notes.report(p.line+c.repeated.Line-1, fmt.Sprintf("the key %.80q is given twice, and the later value is used; remove one", c.repeated.Value))
	}
}

func (c *converter) header(n *yaml.Node) (h header) {
	repeated := c.repeated
	fields, _ := c.fields(n, 0) // The caller checks the budget.
	c.repeated = repeated       // The document may be a Secret, whose keys are not to be quoted.
	for _, f := range fields {
		switch f.key.Value {
		case "apiVersion":
			h.apiVersion = f.value.Value
		case "kind":
			h.kind = f.value.Value
		case "metadata", "spec":
			h.hasBody = true
		}
	}
	return h
}

func (p *piece) keep(data []byte, h header, line int, from origin) {
	o, err := object.DecodeAs(data, h.classify(), cmp.Or(h.apiVersion, "v1"))
	switch {
	case err == nil && o.Name != "":
		o.CutShort = p.cut || lacksPart(o, data)
		p.found = append(p.found, found{o, from, line, newestTime(o, data)})
	case p.notes.broken: // The cause is reported already.
	case err == nil && o.Malformed != "":
		p.notes.breaks(line, fmt.Sprintf("a %s has a bad value (%s), so it is left out; correct it, or %s", h.kind, o.Malformed, exportAgain))
	default:
		p.notes.breaks(line, fmt.Sprintf("a %s has no metadata.name, so it is left out; add the name, or %s", h.kind, exportAgain))
	}
}

func served(o *object.Object) bool { return o.UID != "" || o.ResourceVersion != "" }

// lacksPart reports whether an object from a server has lost a part that its kind always has.
func lacksPart(o *object.Object, data []byte) bool {
	missing := func(part []byte) bool { return len(part) == 0 || string(part) == "null" }
	switch o.Role {
	case object.MAPISet, object.CAPISet, object.MAPIMachine, object.CAPIMachine, object.Node, object.ConfigPool, object.Infrastructure:
		// managedFields can prove that no controller has written a status yet.
		neverWritten := o.Managers != nil && o.Role != object.Node && !contains(data, `"f:status"`)
		if served(o) && missing(o.Status) && !neverWritten {
			return true
		}
	case object.InfraMachine:
		if missing(o.Status) && contains(data, `"f:status"`) {
			return true
		}
	case object.Event, object.CSR, object.FeatureGate, object.ClusterVersion:
		return false
	}
	// The uid comes last in metadata, so an object cut before it is told by its creation time.
	hasNoSpec := missing(o.Spec) && (missing(o.Status) || o.Role != object.Node && o.Role != object.Infrastructure)
	return hasNoSpec && (served(o) || !o.Created.IsZero())
}
