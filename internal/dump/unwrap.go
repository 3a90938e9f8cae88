package dump

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/machinetui/machinetui/internal/object"
)

// A wrapper is any document with objects somewhere inside it: a watch event, an Ansible result, a
// Template, a Policy. No wrapper is known by name, save that a watch event has a type.
const (
	watchDeleted  = "DELETED"
	watchBookmark = "BOOKMARK"
)

var wantedKindField = func() *regexp.Regexp {
	names := []string{`\w+(?:` + strings.Join(providerSuffixes, "|") + `)`}
	for _, kind := range object.NamedKinds {
		if kind.Role != object.Event {
			names = append(names, kind.Name)
		}
	}
	return regexp.MustCompile(`kind["']?: *["']?(?:` + strings.Join(names, "|") + `)\b`)
}()

// mentionsWantedKind is a quick test that spares parsing. It may say yes wrongly.
func mentionsWantedKind(text []byte) bool { return wantedKindField.Match(text) }

// mayWrap reports whether a document that is not wanted itself is worth searching.
func mayWrap(h header, text []byte) bool {
	if h.wanted() || h.confidential() || h.defect() != "" {
		return false
	}
	ownMetadata := 0
	if h.hasBody {
		ownMetadata = 1
	}
	return bytes.Count(text, []byte("metadata")) > ownMetadata && mentionsWantedKind(text)
}

// addWrapped adds the objects inside a document. JSON is searched at once, and YAML when it is decoded.
func (s *splitter) addWrapped(wrapper rawDocument) {
	if !mayWrap(wrapper.header, wrapper.text) {
		return
	}
	if !wrapper.isJSON {
		wrapper.opaque = true
		wrapper.wrapper = true
		wrapper.origin = s.origin(false)
		s.keep(wrapper)
		return
	}
	objects, _ := findInJSON(newDecoder(wrapper.text), nil) // The caller reports bad syntax.
	at := cursor{text: wrapper.text, number: wrapper.line}
	for _, o := range objects {
		at.seek(o.start)
		doc := o.document(wrapper.text, at.number)
		doc.origin = s.origin(false)
		s.keep(doc)
	}
}

// findInJSON reads one value, and appends the outermost wanted objects in it, whole or not.
func findInJSON(d *jsontext.Decoder, found []flow) ([]flow, error) {
	switch d.PeekKind() {
	case '{':
		return findInJSONObject(d, found)
	case '[':
		_, err := d.ReadToken()
		for err == nil && d.PeekKind() != ']' {
			found, err = findInJSON(d, found)
		}
		if err == nil {
			_, err = d.ReadToken()
		}
		return found, err
	default:
		return found, d.SkipValue()
	}
}

func findInJSONObject(d *jsontext.Decoder, found []flow) ([]flow, error) {
	before := len(found)
	var self flow
	var watchType string
	err := self.readFields(d, func(name string) error {
		var err error
		if name == "type" && d.PeekKind() == '"' {
			watchType, err = readString(d)
		} else {
			found, err = findInJSON(d, found)
		}
		return err
	})
	switch {
	case self.wanted() && self.hasBody:
		return append(found[:before], self), err
	case self.confidential(), watchType == watchBookmark:
		return found[:before], err
	case watchType == watchDeleted && len(found) > before:
		found[before].deleted = true
	}
	return found, err
}

// objectNode is an object within parsed YAML.
type objectNode struct {
	*yaml.Node
	header  header
	deleted bool
}

// findInYAML returns the outermost wanted objects at or below a node. The caller checks the budget.
func (c *converter) findInYAML(n *yaml.Node, depth int) []objectNode {
	n = resolve(n)
	if c.spend(n, depth) != nil {
		return nil
	}
	var found []objectNode
	if n.Kind == yaml.SequenceNode {
		for _, item := range n.Content {
			found = append(found, c.findInYAML(item, depth+1)...)
		}
		return found
	}
	h := c.header(n)
	watchType := childText(n, "type")
	switch {
	case h.wanted() && h.hasBody:
		return []objectNode{{Node: n, header: h}}
	case h.confidential(), watchType == watchBookmark:
		return nil
	}
	for _, f := range c.peekFields(n) {
		found = append(found, c.findInYAML(f.value, depth+1)...)
	}
	if watchType == watchDeleted && len(found) > 0 {
		found[0].deleted = true
	}
	return found
}
