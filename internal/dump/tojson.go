package dump

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/machinetui/machinetui/internal/dump/scan"
)

// converter writes YAML as the JSON that kubectl would send. It works on nodes because a label that
// lost its quotes needs its spelling, which a decoded 1.10 or yes no longer has.
type converter struct {
	out []byte
	// budget is how many more bytes may be written, or fields merged.
	budget int
	// repeated is the first key that a map has twice. The later value wins, as with kubectl.
	repeated *yaml.Node
	// grafts are the blocks that were cut from the text, until they are written.
	grafts map[int]graft
}

type field struct{ key, value *yaml.Node }

// valueType is what the keys above a value say of it.
type valueType uint8

const (
	anything valueType = iota
	textMap
	textValue
	timeValue
)

func (t valueType) below(key string) valueType {
	switch {
	case t == textMap:
		return textValue
	case key == "labels", key == "annotations", key == "matchLabels":
		return textMap
	case key == "time", key == "lastUpdated", strings.HasSuffix(key, "Time"), strings.HasSuffix(key, "Timestamp"):
		return timeValue
	default:
		return anything
	}
}

func (c *converter) convert(n *yaml.Node) ([]byte, error) {
	c.out = nil
	err := c.write(n, anything, 0)
	return c.out, err
}

func (c *converter) spend(n *yaml.Node, depth int) error {
	c.budget -= len(n.Value) + 1
	if c.budget < 0 {
		return errExpansion
	}
	if depth > scan.MaxDepth {
		return errDepth
	}
	return nil
}

func (c *converter) write(n *yaml.Node, as valueType, depth int) error {
	n = resolve(n)
	if err := c.spend(n, depth); err != nil {
		return err
	}
	switch n.Kind {
	case yaml.MappingNode:
		return c.writeMap(n, as, depth)
	case yaml.SequenceNode:
		c.out = append(c.out, '[')
		for i, item := range n.Content {
			if i > 0 {
				c.out = append(c.out, ',')
			}
			if err := c.write(item, anything, depth+1); err != nil {
				return err
			}
		}
		c.out = append(c.out, ']')
	default:
		c.writeScalar(n, as)
	}
	return nil
}

func (c *converter) writeMap(n *yaml.Node, as valueType, depth int) error {
	fields, err := c.fields(n, depth)
	if err != nil {
		return err
	}
	c.out = append(c.out, '{')
	for i, f := range fields {
		if i > 0 {
			c.out = append(c.out, ',')
		}
		c.writeString(f.key.Value)
		c.out = append(c.out, ':')
		if known := c.takeGraft(n, as, f); known != nil {
			c.out = append(c.out, known...)
		} else if err := c.write(f.value, as.below(f.key.Value), depth+1); err != nil {
			return err
		}
	}
	c.out = append(c.out, '}')
	return nil
}

// fields lists a map's fields by key, with "<<" merged in.
func (c *converter) fields(n *yaml.Node, depth int) ([]field, error) {
	fields := make([]field, 0, len(n.Content)/2)
	merges := false
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		key := resolve(n.Content[i])
		value := resolve(n.Content[i+1])
		if err := c.spend(key, depth); err != nil {
			return nil, err
		}
		if key.Tag != "!!merge" {
			fields = append(fields, field{key, value})
			continue
		}
		merges = true
		sources := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			sources = value.Content
		}
		for _, source := range slices.Backward(sources) {
			c.budget--
			merged, err := c.fields(resolve(source), depth+1)
			if err != nil {
				return nil, err
			}
			fields = append(fields, merged...)
		}
	}
	slices.SortStableFunc(fields, func(a, b field) int { return cmp.Compare(a.key.Value, b.key.Value) })
	kept := fields[:0]
	for i, f := range fields {
		if i+1 == len(fields) || fields[i+1].key.Value != f.key.Value {
			kept = append(kept, f)
		} else if !merges && c.repeated == nil {
			c.repeated = fields[i+1].key
		}
	}
	return kept, nil
}

// header reads a node's header. The caller checks the budget.
func (c *converter) header(n *yaml.Node) scan.Header {
	var h scan.Header
	for _, f := range c.peekFields(n) {
		switch f.key.Value {
		case "apiVersion":
			h.APIVersion = f.value.Value
		case "kind":
			h.Kind = f.value.Value
		case "metadata", "spec":
			h.HasBody = true
		}
	}
	return h
}

// peekFields is fields for a node that may be a Secret, whose repeated keys are not to be quoted.
func (c *converter) peekFields(n *yaml.Node) []field {
	repeated := c.repeated
	fields, _ := c.fields(n, 0)
	c.repeated = repeated
	return fields
}

// booleans are those of YAML 1.1, which kubectl reads. The parser knows only true and false.
var booleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"true": true, "True": true, "TRUE": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
	"false": false, "False": false, "FALSE": false,
}

func (c *converter) writeScalar(n *yaml.Node, as valueType) {
	truth, isBoolean := booleans[n.Value]
	switch {
	case n.Tag == "!!null" && as == textValue:
		c.writeString("")
	case n.Tag == "!!null":
		c.out = append(c.out, "null"...)
	case as == textValue:
		c.writeString(n.Value)
	case isBoolean && (n.Style == 0 || n.Tag == "!!bool"):
		c.out = strconv.AppendBool(c.out, truth)
	case n.Tag == "!!int", n.Tag == "!!float", n.Tag == "!!binary":
		var value any
		if n.Decode(&value) == nil {
			if encoded, err := json.Marshal(value); err == nil {
				c.out = append(c.out, encoded...)
				return
			}
		}
		c.writeString(n.Value)
	case as == timeValue:
		c.writeString(respellTime(n.Value))
	default:
		c.writeString(n.Value)
	}
}

// respellTime undoes the ways in which Python and strftime write a time back.
func respellTime(s string) string {
	if len(s) == len("2006-01-02T15:04:05Z") && s[10] == 'T' {
		return s
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, strings.Replace(s, " ", "T", 1)); err == nil {
			return t.UTC().Format(time.RFC3339Nano)
		}
	}
	return s
}

func (c *converter) writeString(s string) {
	c.out, _ = jsontext.AppendQuote(c.out, s) // Invalid UTF-8 is replaced.
}
