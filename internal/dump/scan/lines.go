package scan

import (
	"bytes"
	"regexp"
	"strings"
)

// cursor is a position in cleaned text. A copy of it looks ahead.
type cursor struct {
	text []byte
	pos  int
	// number is that of the line at pos, from one.
	number int
}

func (c *cursor) done() bool { return c.pos >= len(c.text) }

// line is the text from pos up to the next newline.
type line struct {
	// body follows the indentation, and shares the text's memory.
	body   []byte
	indent int
	// start and end include the indentation and the newline.
	start, end int
	number     int
}

// next returns the next line that is not blank, or one with no body at the end of the text.
func (c *cursor) next() line {
	for !c.done() {
		raw, _, _ := bytes.Cut(c.text[c.pos:], []byte("\n"))
		body := unindented(raw)
		l := line{body: body, indent: len(raw) - len(body), start: c.pos, end: min(c.pos+len(raw)+1, len(c.text)), number: c.number}
		c.pos = l.end
		c.number++
		if len(body) > 0 {
			return l
		}
	}
	return line{start: c.pos, end: c.pos, number: c.number}
}

func (c cursor) peek() line { return c.next() }

func (c *cursor) seek(pos int) {
	c.number += bytes.Count(c.text[c.pos:pos], []byte("\n"))
	c.pos = pos
}

func (l line) startsWith(prefix string) bool { return bytes.HasPrefix(l.body, []byte(prefix)) }

func (l line) isComment() bool { return len(l.body) > 0 && l.body[0] == '#' }

func (l line) isItem() bool {
	return len(l.body) > 0 && l.body[0] == '-' && (len(l.body) == 1 || l.body[1] == ' ')
}

func (l line) isSeparator() bool { return string(l.body) == "---" || l.startsWith("--- ") }

// withoutDashes is the line without the dashes that open list items, which count as indentation.
func (l line) withoutDashes() line {
	for l.isItem() {
		body := bytes.TrimLeft(l.body[1:], " ")
		l.indent += len(l.body) - len(body)
		l.body = body
	}
	return l
}

// field splits "key: value". The key is nil if it has a space in it, as prose does.
func (l line) field() (key, value []byte) {
	key, value, _ = bytes.Cut(l.body, []byte(" "))
	switch {
	case bytes.HasPrefix(value, []byte(": ")) || string(value) == ":":
		value = value[1:]
	case bytes.HasSuffix(key, []byte(":")):
		key = key[:len(key)-1]
	default:
		return nil, l.body
	}
	if last := len(key) - 1; last >= 0 && (isQuote(key[0]) || isQuote(key[last])) {
		key = bytes.Trim(key, `"'`)
	}
	return key, unindented(value)
}

func isQuote(b byte) bool { return b == '"' || b == '\'' }

// unindented runs for every line, where bytes.TrimLeft would spend most of its time on the cutset.
func unindented(text []byte) []byte {
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\t') {
		text = text[1:]
	}
	return text
}

// topKey is the line's key if it could be a top-level field of an object, which prose such as
// "Expected: it syncs" could not.
func (l line) topKey() string {
	key, _ := l.field()
	if startsWithAny(key, "abcdefghijklmnopqrstuvwxyz_<") {
		return string(key)
	}
	return ""
}

// startsWithAny reports whether the first byte of text is one of the given bytes.
func startsWithAny(text []byte, set string) bool {
	return len(text) > 0 && strings.IndexByte(set, text[0]) >= 0
}

// word is a scalar that has no spaces, without its quotes or a comment after it.
func word(value []byte) string {
	value, _, _ = bytes.Cut(value, []byte(" #"))
	return string(bytes.Trim(value, `"' `))
}

var elision = regexp.MustCompile(`(?i)^(?:[\[<({] ?(?:\.{2,}|…|(?:\.{3}|-+)? ?` + elisionWords + ` ?(?:\.{3}|-+)?) ?[\]>)}]` +
	`|(?:\.{3,}|…)(?: ?[\[<(]?` + elisionWords + `[\]>)]? ?(?:\.{3,}|…)?)?|-{2,} ?` + elisionWords + ` ?-{2,}|\. \. \.),?$`)

const elisionWords = `(?:[\w ]{0,30} )?(?:snip(?:ped)?|truncated|omitted|trimmed|elided|skipped|cut)(?: [\w ]{0,30})?`

// isElision reports whether text is a mark that people put where they left something out.
func isElision(text []byte) bool {
	return len(text) > 2 && len(text) < 80 && startsWithAny(text, ".[<({-\xe2") && !bytes.HasSuffix(text, []byte("{}")) &&
		!bytes.HasPrefix(text, []byte("- ")) && elision.Match(text)
}

// scalar follows a quoted or block scalar over its lines, where anything may stand.
type scalar struct {
	// style is the scalar's first character, and zero outside one.
	style byte
	// indent is that of its key.
	indent int
}

// consume reports whether the line continues the scalar, and otherwise looks for a new one in it.
func (s *scalar) consume(l line) bool {
	if s.style != 0 && l.indent > s.indent {
		s.scan(l.body)
		return true
	}
	content := l.withoutDashes()
	key, value := content.field()
	*s = scalar{indent: l.indent}
	if key != nil {
		s.indent = content.indent
	}
	if startsWithAny(value, `|>'"`) {
		s.style = value[0]
		s.scan(value[1:])
	}
	return false
}

// scan looks for the closing quote.
func (s *scalar) scan(text []byte) {
	for i := 0; i < len(text) && (s.style == '"' || s.style == '\''); i++ {
		switch {
		case s.style == '"' && text[i] == '\\', s.style == '\'' && bytes.HasPrefix(text[i:], []byte("''")):
			i++
		case text[i] == s.style:
			s.style = 0
		}
	}
}
