package dump

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// flow is a JSON value: an object, a List, or an array of objects. Offsets are from its start.
type flow struct {
	header
	start, end int
	hasItems   bool
	items      []flow
	// whole is set once the closing bracket is read.
	whole bool
}

func newDecoder(text []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// readObject notes the header and where each item is. After an error, it holds what came before.
func (f *flow) readObject(d *jsontext.Decoder) error {
	if _, err := d.ReadToken(); err != nil {
		return err
	}
	f.start = int(d.InputOffset()) - 1
	for d.PeekKind() != '}' {
		token, err := d.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		f.hasBody = f.hasBody || name == "metadata" || name == "spec"
		switch next := d.PeekKind(); {
		case name == "apiVersion" && next == '"':
			f.apiVersion, err = readString(d)
		case name == "kind" && next == '"':
			f.kind, err = readString(d)
		case name == "items" && next == '[' && d.StackDepth() == 1:
			err = f.readItems(d)
		default:
			f.hasItems = f.hasItems || name == "items" && next == 'n'
			_, err = d.ReadValue()
		}
		if err != nil {
			return err
		}
	}
	_, err := d.ReadToken()
	f.end, f.whole = int(d.InputOffset()), err == nil
	return err
}

func (f *flow) readItems(d *jsontext.Decoder) error {
	f.hasItems = true
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != ']' {
		if d.PeekKind() != '{' || len(f.items) > maxObjects {
			_, err = d.ReadValue()
			continue
		}
		var item flow
		if err = item.readObject(d); item.header != (header{}) {
			f.items = append(f.items, item)
		}
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}

func readString(d *jsontext.Decoder) (string, error) {
	token, err := d.ReadToken()
	if err != nil {
		return "", err
	}
	return token.String(), nil
}

// splitFlow reads the bracketed value at the cursor, whose line has the given indent.
func (s *splitter) splitFlow(indent int) {
	// Values may follow one another on a line, and finding its end anew for each would be quadratic.
	for !s.done() && len(s.pieces) <= maxObjects && bytes.ContainsAny(s.text[s.pos:s.pos+1], "{[") {
		text := s.text[s.pos:]
		var top flow
		read := top.readObject
		if text[0] == '[' {
			read = top.readItems
		}
		d := newDecoder(text)
		if err := read(d); err != nil {
			if !s.addFlowYAML(indent) {
				s.addBrokenFlow(&top, err)
			}
			return
		}
		end := s.pos + int(d.InputOffset())
		s.addFlow(&top, text[:d.InputOffset()])
		s.seek(len(s.text) - len(bytes.TrimLeft(s.text[end:], " \t,")))
	}
}

// addFlow adds the objects of the value at the cursor. One that is not whole runs to the end of text.
func (s *splitter) addFlow(top *flow, text []byte) {
	s.overflows = s.overflows || len(top.items) > maxObjects
	isArray := text[0] == '['
	objects, implied, inList := []flow{*top}, header{}, false
	if top.hasItems && top.isList() {
		objects, implied, inList = top.items, top.item(), !isArray
		if len(objects) == 0 && top.whole {
			s.listedNone(top.header, s.origin(true))
		}
	}
	at := cursor{text: text, number: s.number}
	for _, o := range objects {
		at.seek(o.start)
		p := piece{line: at.number, header: o.or(implied), origin: s.origin(inList), isJSON: true, cut: !o.whole}
		if o.whole {
			p.text = text[o.start:o.end]
		} else if p.header.or(s.place.implied).wanted() {
			p.text = closeJSON(text[o.start:])
		}
		s.add(p)
	}
}

// addFlowYAML adds a value that is no JSON but is YAML in flow style, as kubectl's KYAML is.
func (s *splitter) addFlowYAML(indent int) bool {
	if s.pos < s.triedAsYAML {
		return false
	}
	ahead := s.cursor
	ahead.next()
	for ahead.pos-s.pos <= maxObjectSize {
		l := ahead.peek()
		closes := l.startsWith("}") || l.startsWith("]")
		if isElision(l.body) {
			s.triedAsYAML = ahead.pos
			return false
		}
		if l.body == nil || l.indent <= indent && !closes {
			break
		}
		if ahead.next(); l.indent <= indent {
			break
		}
	}
	s.triedAsYAML = ahead.pos
	text := s.text[s.pos:ahead.pos]
	if !contains(text, "apiVersion") || !contains(text, "metadata") || !parses(text) {
		return false
	}
	s.add(piece{text: text, line: s.number, opaque: true, origin: s.origin(false)})
	s.cursor = ahead
	return true
}

// addBrokenFlow keeps what precedes a syntax error. The search goes on from the next line, where
// it finds the remaining items of an indented List one by one.
func (s *splitter) addBrokenFlow(top *flow, err error) {
	text := s.text[s.pos:]
	offset := len(text)
	if syntax := new(jsontext.SyntacticError); errors.As(err, &syntax) && !errors.Is(err, io.ErrUnexpectedEOF) {
		offset = min(max(int(syntax.ByteOffset), 1), offset)
	}
	before := len(s.pieces)
	s.addFlow(top, text[:offset])
	s.seek(s.pos + min(offset, len(bytes.TrimRight(text, "\n"))))
	// The decoder's own message is not used, because it quotes the text.
	if len(s.pieces) > before || top.wanted() || top.hasItems && top.apiVersion != "" && s.place.use == asObjects {
		if offset == len(text) {
			s.breaks(s.number, "the JSON ends early, so the rest is unknown; "+exportAgain)
		} else {
			s.breaks(s.number, "invalid JSON, so the rest of this object is unknown; correct the line, or "+exportAgain)
		}
	}
	// A command or an object may begin on the very line that ended the JSON.
	if text[offset-1] != '\n' {
		s.next()
	}
}

// closeJSON completes JSON that ends early, after its last whole value.
func closeJSON(text []byte) []byte {
	d := newDecoder(text)
	var open, closing []byte
	end := 0
	for {
		token, err := d.ReadToken()
		// A number at the very end may have lost digits.
		if err != nil || len(open) > maxDepth || token.Kind() == '0' && int(d.InputOffset()) == len(text) {
			return append(bytes.Clone(text[:end]), closing...)
		}
		switch token.Kind() {
		case '{':
			open = append([]byte("}"), open...)
			continue
		case '[':
			open = append([]byte("]"), open...)
			continue
		case '}', ']':
			open = open[1:]
		}
		if kind, length := d.StackIndex(d.StackDepth()); kind != '{' || length%2 == 0 {
			end, closing = int(d.InputOffset()), open
		}
	}
}
