package dump

import (
	"bytes"
	"regexp"

	"github.com/machinetui/machinetui/internal/object"
)

// file is one file's text, cut into pieces.
type file struct {
	name   string
	place  place
	pieces []*piece
	// overflows is set if a List had too many items to look at them all.
	overflows bool
	notes
}

// notes is all that is learnt from some text, other than objects.
type notes struct {
	// lists holds the kinds of the typed Lists that were empty.
	lists []object.Kind
	// others counts the objects of unwanted kinds.
	others map[string]int
	// problems have no Path yet.
	problems []Problem
	// broken is set when objects may have been lost.
	broken bool
}

func (n *notes) report(line int, message string) {
	if len(n.problems) <= maxProblems {
		n.problems = append(n.problems, Problem{Line: line, Message: message})
	}
}

func (n *notes) breaks(line int, message string) {
	n.broken = true
	n.report(line, message)
}

var kindName = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,62}$`)

// admit reports whether a document is to be decoded, and takes note of one that is not.
func (n *notes) admit(h header, line int) bool {
	if h.wanted() {
		return h.hasBody
	}
	const mostKinds = 100
	if flaw := h.flaw(); flaw != "" {
		n.breaks(line, flaw)
	} else if h.hasBody && (n.others[h.kind] > 0 || len(n.others) < mostKinds && kindName.MatchString(h.kind)) {
		if n.others == nil {
			n.others = map[string]int{}
		}
		n.others[h.kind]++
	}
	return false
}

// listedNone records an empty List, which proves that there is no such object only if it is typed.
func (n *notes) listedNone(list header, from origin) {
	if item := list.item(); item.wanted() && from == listed {
		n.lists = append(n.lists, item.classify())
	}
}

func (f *file) empty() bool {
	return len(f.pieces)+len(f.lists)+len(f.others)+len(f.problems) == 0
}

// splitter finds the YAML and JSON in a text, among whatever else is there. A clean file is only a
// transcript with nothing between its objects.
type splitter struct {
	*file
	cursor
	// command is the last one seen.
	command command
	// transcript is set once a command or prose has been seen.
	transcript bool
	// triedAsYAML is the end of the text that was already tried as flow YAML, so that none is tried twice.
	triedAsYAML int
}

// split may overwrite text, and its pieces share that memory.
func split(name string, text []byte, at place) *file {
	s := splitter{file: &file{name: name, place: at}, cursor: cursor{text: text, number: 1}}
	if !contains(text, "kind") && !contains(text, "metadata") {
		return s.file
	}
	for len(s.pieces) <= maxObjects && !s.overflows {
		l := s.peek()
		switch {
		case l.body == nil:
			return s.file
		case l.startsWith("--- {"):
			s.seek(l.start + l.indent + len("--- "))
		case s.opensFlow(l):
			s.seek(l.start + l.indent)
			s.splitFlow(l.indent)
		case opensBlock(l):
			s.splitBlock()
		default:
			s.skip(s.next())
		}
	}
	return s.file
}

func (s *splitter) skip(l line) {
	if c, ok := parseCommand(l.body); ok {
		s.command, s.transcript = c, true
	} else if !l.isComment() && !l.isSeparator() && !l.startsWith("%") && string(l.body) != "..." {
		s.transcript = true
	}
}

func (s *splitter) opensFlow(l line) bool {
	if l.startsWith("[") {
		return bytes.HasPrefix(bytes.TrimLeft(s.text[l.start+l.indent+1:], " \t\n"), []byte("{"))
	}
	return l.startsWith("{")
}

// origin says how the object at the cursor came to be in the input.
func (s *splitter) origin(inList bool) origin {
	switch {
	case s.command.picks:
		return picked
	case inList:
		return listed
	default:
		return loose
	}
}

// add keeps a piece if it is of a wanted kind.
func (s *splitter) add(p piece) {
	p.header = p.or(s.place.implied)
	// A syntax error may be what hides the kind, and only the parser can name its line.
	p.opaque = p.opaque || p.kind == "" && p.hasBody && p.inMachineGroup()
	if !p.opaque && !s.admit(p.header, p.line) {
		return
	}
	if len(p.text) > maxObjectSize {
		s.breaks(p.line, errObjectSize.Error())
		return
	}
	p.cut = p.cut || s.command.trims
	p.gathered = s.place.use == asObjects && s.place.resource != ""
	s.pieces = append(s.pieces, &p)
}
