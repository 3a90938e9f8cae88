package scan

import "bytes"

// Nested is the map or list below a key in block YAML. The offsets are those of its key's line, of the line
// after that, and of the line after its last.
type Nested struct {
	Key              []byte
	Indent           int
	Start, Body, End int
}

// FindNested lists them by indentation alone, each before those within it. Only a parser can confirm one.
func FindNested(text []byte) []Nested {
	found := make([]Nested, 0, 64)
	var open []int
	for c := (cursor{text: text}); !c.done(); {
		l := c.next()
		if l.body == nil || l.isComment() {
			continue
		}
		for len(open) > 0 {
			last := &found[open[len(open)-1]]
			if l.indent > last.Indent || l.indent == last.Indent && l.isItem() {
				break
			}
			last.End = l.start
			open = open[:len(open)-1]
		}
		if bytes.HasSuffix(l.body, []byte(":")) {
			content := l.withoutDashes()
			open = append(open, len(found))
			found = append(found, Nested{Key: content.body[:len(content.body)-1], Indent: content.indent, Start: l.start, Body: l.end, End: len(text)})
		}
	}
	return found
}
