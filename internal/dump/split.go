package dump

import (
	"bytes"
	"regexp"

	"github.com/machinetui/machinetui/internal/object"
)

// file is one file's text, split into documents.
type file struct {
	name      string
	location  location
	documents []*rawDocument
	// workloads are its pods and budgets, until they are shelved.
	workloads []*rawDocument
	// snapshot is set for a snapshot that is whole.
	snapshot *snapshotHeader
	// overflows is set if a List had too many items to look at them all.
	overflows bool
	// unread is set if the file was refused or could not be opened.
	unread bool
	notes
}

func (f *file) empty() bool {
	return len(f.documents)+f.emptyLists+len(f.unwanted)+len(f.problems) == 0
}

// endEarly records that the text stops before the file does.
func (f *file) endEarly(line int, err error) {
	f.reportLoss(line, err.Error())
	if n := len(f.documents); n > 0 && f.documents[n-1].last {
		f.documents[n-1].cut = true
	}
}

// notes is all that is learnt from some text, other than objects.
type notes struct {
	emptyLists int
	// emptyKinds holds the kinds of the empty Lists that were typed.
	emptyKinds []object.Kind
	// listsBudgets is set by an empty PodDisruptionBudgetList.
	listsBudgets bool
	// unwanted counts the objects of other kinds.
	unwanted map[string]int
	// problems have no Path yet.
	problems []Problem
	// lostObjects is set when whole objects may be missing.
	lostObjects bool
}

// notify records a mere notice.
func (n *notes) notify(line int, message string) {
	if len(n.problems) <= maxProblems {
		n.problems = append(n.problems, Problem{Line: line, Message: message})
	}
}

// reportDamage records that a part of one object is unknown.
func (n *notes) reportDamage(line int, message string) {
	n.notify(line, message)
	n.problems[len(n.problems)-1].Incomplete = true
}

// reportLoss records that whole objects may be missing.
func (n *notes) reportLoss(line int, message string) {
	n.lostObjects = true
	n.reportDamage(line, message)
}

var kindName = regexp.MustCompile(`^[A-Z][A-Za-z0-9]{0,62}$`)

// admit reports whether a document is to be decoded, and takes note of one that is not.
func (n *notes) admit(h header, line int) bool {
	if h.wanted() {
		return h.hasBody
	}
	if defect := h.defect(); defect != "" {
		n.reportLoss(line, defect)
		return false
	}
	const maxKinds = 100
	countable := n.unwanted[h.kind] > 0 || len(n.unwanted) < maxKinds && kindName.MatchString(h.kind)
	if h.hasBody && countable {
		if n.unwanted == nil {
			n.unwanted = map[string]int{}
		}
		n.unwanted[h.kind]++
	}
	return false
}

// addEmptyList records an empty List, which proves that there is no such object only if it is typed.
func (n *notes) addEmptyList(list header, from origin) {
	if list.kind == "" {
		return
	}
	n.emptyLists++
	n.listsBudgets = n.listsBudgets || list.item().kind == object.BudgetKind.Kind
	if item := list.item(); item.wanted() && from == listed {
		n.emptyKinds = append(n.emptyKinds, item.classify())
	}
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

// split may overwrite text, and its documents share that memory.
func split(name string, text []byte, at location) *file {
	s := splitter{file: &file{name: name, location: at}, cursor: cursor{text: text, number: 1}}
	if !contains(text, "kind") && !contains(text, "metadata") {
		return s.file
	}
	defer s.reportShortfalls(findShortfalls(text))
	const ansibleResult = "] => {"
	for len(s.documents) <= maxObjects && !s.overflows {
		l := s.peek()
		bodyStart := l.start + l.indent
		switch {
		case l.body == nil:
			return s.file
		case l.startsWith("--- {"):
			s.seek(bodyStart + len("--- "))
		case s.opensFlow(l):
			s.seek(bodyStart)
			s.splitFlow(l.indent)
		case opensBlock(l):
			s.splitBlock()
		case contains(l.body, ansibleResult):
			s.seek(bodyStart + bytes.Index(l.body, []byte(ansibleResult)) + len(ansibleResult) - len("{"))
		default:
			s.skip(s.next())
		}
	}
	return s.file
}

// skip passes over a line that is no part of an object.
func (s *splitter) skip(l line) {
	if c, ok := parseCommand(l.body); ok {
		s.command = c
		s.transcript = true
		return
	}
	isYAML := l.isComment() || l.isSeparator() || l.startsWith("%") || string(l.body) == "..."
	s.transcript = s.transcript || !isYAML
}

func (s *splitter) opensFlow(l line) bool {
	if l.startsWith("[") {
		return bytes.HasPrefix(bytes.TrimLeft(s.text[l.start+l.indent+1:], " \t\n"), []byte("{"))
	}
	return l.startsWith("{") && !isDirective(l)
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

// add keeps a document if it is of a wanted kind, or may wrap objects that are.
func (s *splitter) add(doc rawDocument) {
	doc.header = doc.withDefaults(s.location.implied)
	// A syntax error may be what hides the kind, and only the parser can name its line.
	kindHidden := doc.kind == "" && doc.hasBody && doc.inMachineGroup()
	doc.opaque = doc.opaque || kindHidden
	if !doc.opaque && !s.admit(doc.header, doc.line) {
		if _, ok := doc.workloadKind(); ok && doc.hasBody {
			s.workloads = append(s.workloads, &doc)
		} else {
			s.addWrapped(doc)
		}
		return
	}
	s.keep(doc)
}

func (s *splitter) keep(doc rawDocument) {
	if doc.isJSON && !doc.closed {
		doc.text = closeJSON(doc.text)
	}
	if len(doc.text) > maxObjectSize {
		s.reportLoss(doc.line, errObjectSize.Error())
		return
	}
	doc.cut = doc.cut || s.command.trims
	doc.layout = s.location.layout
	s.documents = append(s.documents, &doc)
}
