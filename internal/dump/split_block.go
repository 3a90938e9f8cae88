package dump

import (
	"bytes"
	"regexp"
	"slices"
)

// openingKeys may come first in an object. Those of Secrets and ConfigMaps are here so that their
// content is passed over with them, and is not searched for objects.
var openingKeys = []string{"apiVersion", "kind", "metadata", "spec", "status", "items", "involvedObject", "data", "stringData", "binaryData"}

func opensBlock(l line) bool {
	key, value := l.unlisted().field()
	if key == nil || l.startsWith(`"`) && bytes.ContainsAny(l.body[len(l.body)-1:], ",{[") { // That is the rest of broken JSON.
		return false
	}
	return slices.Contains(openingKeys, string(key)) || l.indent == 0 && bytes.HasPrefix(value, []byte("&"))
}

// span is the lines of one object in block YAML.
type span struct {
	header
	start, end, line int
	// indent is that of the object's own keys, or negative until one is seen.
	indent int
	elided bool
	// opaque is set if the header cannot be read line by line.
	opaque bool
	// afterHeader is set after apiVersion or kind, below which nothing can nest.
	afterHeader bool
}

func (p *span) take(l line) {
	if len(l.body) == 0 || l.isComment() || l.body[0] == '&' && !contains(l.body, " ") {
		return
	}
	if p.indent < 0 {
		p.indent, p.opaque = l.indent, bytes.ContainsAny(l.body[:1], "{*&")
	}
	// A key that a stray tab has shifted still counts, so that the parser gets to name the line.
	if l.indent > p.indent && !p.afterHeader {
		return
	}
	key, value := l.field()
	p.afterHeader = len(value) > 0 && (string(key) == "apiVersion" || string(key) == "kind")
	switch string(key) {
	case "apiVersion":
		p.apiVersion = word(value)
		p.opaque = p.opaque || len(value) > 0 && bytes.ContainsAny(value[:1], "*&!")
	case "kind":
		p.kind = word(value)
		p.opaque = p.opaque || len(value) > 0 && bytes.ContainsAny(value[:1], "*&!")
	case "metadata", "spec":
		p.hasBody = true
	case "items":
		p.opaque = p.opaque || bytes.HasPrefix(value, []byte("[")) && word(value) != "[]"
	case "<<":
		p.opaque = true
	}
}

// block is a YAML document in block style: an object, a List, or a bare sequence of objects.
type block struct {
	span
	items []span
	// keys holds the top-level keys so far, without repeats.
	keys []string
	bare bool
	// inItems is set between "items:" and the next top-level key. dash is the indent of its items.
	inItems bool
	dash    int
	scalar  scalar
	// previous is the last line that belongs to the block.
	previous line
}

func (b *block) has(key string) bool { return slices.Contains(b.keys, key) }

// splitBlock reads the block at the cursor, and leaves the cursor after its last line.
func (s *splitter) splitBlock() {
	first := s.next()
	b := block{span: span{start: first.start, line: first.number, indent: first.indent}, bare: first.isItem(), inItems: first.isItem(), dash: -1}
	// Pasting into an indented template shifts the first line alone.
	following := s.cursor
	if second, third := following.next(), following.next(); first.topKey() == "apiVersion" && slices.Contains(openingKeys, second.topKey()) &&
		(third.indent >= second.indent || third.body == nil) {
		first.indent, b.indent = second.indent, second.indent
	}
	b.scalar.holds(first)
	b.take(first)
	for ahead := s.cursor; !ahead.done() && len(b.items) <= maxObjects; {
		l := ahead.next()
		switch {
		case l.body == nil:
		case b.scalar.holds(l):
			b.extend(l)
		case l.isComment():
			continue // It may be a root prompt, so it belongs to the block only if more follows.
		case isElision(l.body) && s.elides(&b, l, ahead):
			b.elide(l, l.body)
		case b.endsAt(l, ahead):
			s.addBlock(&b)
			return
		default:
			b.take(l)
		}
		s.cursor = ahead
	}
	s.addBlock(&b)
}

// elides tells an elision from the "..." that properly ends a YAML document.
func (s *splitter) elides(b *block, l line, ahead cursor) bool {
	if s.transcript || l.indent > 0 || string(l.body) != "..." {
		return true
	}
	next := ahead.next()
	return b.goesOnWith(next) || next.body != nil && !next.isSeparator() && !next.isComment() && !next.startsWith("%") && !opensBlock(next)
}

func (b *block) extend(l line) {
	b.end, b.previous = l.end, l
	if n := len(b.items); b.inItems && n > 0 {
		b.items[n-1].end = l.end
	}
}

// elide blanks out the mark, so that the lines around it still parse.
func (b *block) elide(l line, mark []byte) {
	copy(mark, bytes.Repeat([]byte(" "), len(mark)))
	b.elided = true
	if n := len(b.items); b.inItems && n > 0 {
		b.items[n-1].elided = true
	}
	b.extend(l)
}

func (b *block) take(l line) {
	const mostKeys = 50
	content := l.unlisted()
	if key := l.topKey(); l.indent == b.indent && key != "" {
		b.inItems = key == "items"
		if !b.has(key) && len(b.keys) < mostKeys {
			b.keys = append(b.keys, key)
		}
		b.span.take(l)
	} else if b.inItems {
		if l.isItem() && (b.dash < 0 || l.indent == b.dash) {
			b.dash = l.indent
			b.items = append(b.items, span{start: l.start, line: l.number, indent: -1})
		}
		if n := len(b.items); n > 0 {
			b.items[n-1].take(content)
		}
	} else if b.afterHeader {
		b.span.take(l)
	}
	b.extend(l)
	if _, value := content.field(); isElision(value) {
		if len(value) == len(content.body) && l.indent != b.dash {
			value = l.body
		}
		b.elide(l, value)
	}
}

var numbered = regexp.MustCompile(`^\d+[.)] `)

// endsAt reports whether the line is the first that is no part of the block.
func (b *block) endsAt(l line, ahead cursor) bool {
	afterGap := l.number > b.previous.number+1
	if l.indent > b.indent {
		// YAML would take indented prose for more of the value above it. Emitters fold only long lines.
		const foldWidth = 60
		folded := b.previous.indent+len(b.previous.body) > foldWidth
		if !afterGap && (folded || l.body[0] > '9' || !numbered.Match(l.body)) {
			return false
		}
		return !b.goesOnWith(l) && !b.resumes(ahead)
	}
	switch key := l.topKey(); {
	case l.isSeparator(), string(l.body) == "...", l.startsWith("```"):
		return true
	case l.indent == b.indent && key != "":
		return b.bare || b.opensAnother(key)
	case l.indent == b.indent && l.isItem():
		return afterGap && !b.goesOnWith(l) && !b.resumes(ahead)
	case l.indent == b.indent && (l.body[0] == '}' || l.body[0] == ']'):
		return false
	}
	// A stray line in the middle of an object is left in it, for the parser to name.
	_, isCommand := parseCommand(l.body)
	return afterGap || isCommand || opensBlock(l) || !b.resumes(ahead)
}

// opensAnother reports whether a top-level key begins an object that follows with no separator.
func (b *block) opensAnother(key string) bool {
	return len(b.keys) > 1 && key == b.keys[0] || (key == "apiVersion" || key == "kind") && b.has(key) && b.hasBody
}

// goesOnWith reports whether the line is plainly more of this block.
func (b *block) goesOnWith(l line) bool {
	if l.indent < b.indent || l.body == nil {
		return false
	}
	if key := l.topKey(); l.indent == b.indent && !l.isItem() {
		return !b.bare && key != "apiVersion" && !b.has(key) && slices.Contains(openingKeys, key)
	}
	content := l.unlisted()
	if key, _ := content.field(); key != nil {
		// A heading such as "Expected:" is deeper than any key could be after the line before.
		previous := b.previous.unlisted()
		_, value := previous.field()
		return content.topKey() != "" || l.indent <= previous.indent || len(value) == 0
	}
	return l.isItem() && (!contains(content.body, " ") || bytes.ContainsAny(content.body[:1], `{["'`))
}

// resumes reports whether the block goes on within a few lines, with no gap wider than double spacing.
func (b *block) resumes(ahead cursor) bool {
	const lookahead = 8
	for range lookahead {
		number := ahead.number
		l := ahead.next()
		if l.number > number+1 || l.topKey() == "apiVersion" && !b.inItems && l.indent <= b.indent {
			return false
		}
		if b.goesOnWith(l) {
			return l.unlisted().topKey() != "" || l.isItem()
		}
		if l.indent <= b.indent {
			return false
		}
	}
	return false
}

func (s *splitter) addBlock(b *block) {
	last := s.peek().body == nil
	s.overflows = len(b.items) > maxObjects
	if !b.bare && (!b.has("items") || !b.isList()) {
		// At the very end, a header with nothing after it is an object cut short and no reference.
		b.hasBody = b.hasBody || last && b.indent == 0 && b.apiVersion != ""
		p := s.pieceOf(b.span, false)
		p.last = last
		s.add(p)
		return
	}
	// Items that share anchors must be parsed together.
	if whole := s.pieceOf(b.span, !b.bare); b.opaque || !b.elided && hasAlias(whole.text) && parses(whole.text) {
		whole.opaque = true
		s.add(whole)
		return
	}
	// oc prints a List's kind after its items.
	unfinished := !b.bare && b.kind == "" && b.apiVersion != ""
	before := len(s.pieces)
	for i, item := range b.items {
		p := s.pieceOf(item, !b.bare)
		p.header = p.or(b.item())
		if i == len(b.items)-1 && b.inItems {
			p.cut, p.last = p.cut || unfinished, last
		}
		s.add(p)
	}
	switch {
	case len(b.items) == 0 && !b.elided:
		s.listedNone(b.header, s.origin(true))
	case len(s.pieces) > before && (unfinished || b.elided):
		s.breaks(b.previous.number, "the List is not complete, so objects may be missing; "+exportAgain)
	}
}

func (s *splitter) pieceOf(p span, inList bool) piece {
	text := s.text[p.start:p.end]
	if body := bytes.TrimLeft(text, " \t"); bytes.HasPrefix(body, []byte("apiVersion")) && len(text)-len(body) != p.indent {
		text = append(bytes.Repeat([]byte(" "), p.indent), body...)
	}
	if text[0] == '\t' { // The whole object was indented with a tab.
		text = replace(append([]byte(" "), text[1:]...), "\n\t", "\n ")
	}
	return piece{text: text, line: p.line, header: p.header, opaque: p.opaque, cut: p.elided, origin: s.origin(inList)}
}

func hasAlias(text []byte) bool {
	return contains(text, ": *") || contains(text, "- *") || contains(text, "[*") || contains(text, ", *")
}
