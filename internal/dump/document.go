package dump

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/machinetui/machinetui/internal/dump/scan"
	"github.com/machinetui/machinetui/internal/object"
)

// lenient takes the JSON that a server may send.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// rawDocument is the text of one object, and after decode the object.
type rawDocument struct {
	scan.Document
	layout layout
	// wrapper is set if it is known not to be wanted itself.
	wrapper bool

	// The results of decode.
	objects []decodedObject
	// linked are the objects of other custom kinds that only the parser could find.
	linked []*object.Object
	notes  notes
}

// decodedObject is an object with what is known of its source.
type decodedObject struct {
	*object.Object
	origin  scan.Origin
	line    int
	deleted bool
	// newest is the latest time that it mentions, and heartbeat a live kubelet's last report.
	newest, heartbeat time.Time
	// file and collection are set by the merge.
	file       *file
	collection *collection
}

func (o *decodedObject) position() string { return fmt.Sprintf("%s:%d", o.file.name, o.line) }

// workspace is what one goroutine keeps from one document to the next.
type workspace struct {
	repeats
	// json holds the document that is being decoded.
	json []byte
}

func (doc *rawDocument) decode(w *workspace) {
	if !doc.decodeJSON(w) && !doc.decodeWithRepeats(w) {
		doc.decodeYAML()
	}
	if doc.mayEndMidLine() {
		doc.Text = doc.Text[:bytes.LastIndexByte(doc.Text, '\n')+1]
		doc.Cut = true
		doc.discardResults()
		doc.decodeYAML()
	}
	doc.Text = nil

	// JSON that ends early is reported once for the file.
	cutIsReported := doc.notes.lostObjects || doc.IsJSON && doc.Cut && !doc.Closed
	for _, o := range doc.objects {
		switch {
		case o.Malformed != "":
			doc.notes.reportDamage(o.line, fmt.Sprintf("%s has a bad value (%s); correct it, or %s", o.Ref, o.Malformed, scan.ExportAgain))
		case o.CutShort && !cutIsReported:
			doc.notes.reportDamage(o.line, fmt.Sprintf("%s is cut short, so what it lacks is unknown; %s", o.Ref, scan.ExportAgain))
		case strings.Contains(o.Name, "{{"):
			doc.notes.notify(o.line, fmt.Sprintf("%s is part of an unrendered template; %s", o.Ref, scan.RenderFirst))
		}
	}
}

func (doc *rawDocument) discardResults() {
	doc.objects = nil
	doc.linked = nil
	doc.notes = notes{}
}

// mayEndMidLine reports whether the last line cannot be trusted, as "instanceType: m6i.xl" cannot.
func (doc *rawDocument) mayEndMidLine() bool {
	endsOpen := doc.Last && !doc.IsJSON && !bytes.HasSuffix(doc.Text, []byte("\n"))
	if !endsOpen || len(doc.objects) != 1 || doc.notes.lostObjects {
		return false
	}
	o := doc.objects[0]
	// oc ends every file with a newline.
	writtenByOC := doc.layout == gatherLayout
	return o.CutShort || served(o.Object) && (writtenByOC || o.Malformed != "")
}

// decodeJSON reports false for YAML, and for JSON that needs the repairs that YAML gets.
func (doc *rawDocument) decodeJSON(w *workspace) bool {
	if !doc.IsJSON {
		return false
	}
	if nestsTooDeep(doc.Text) {
		doc.notes.ReportLoss(doc.Line, errDepth.Error())
		return true
	}
	var err error
	w.json, err = jsontext.AppendFormat(w.json[:0], doc.Text, jsontext.ReorderRawObjects(true))
	return err == nil && doc.addIfSound(w.json, doc.Line)
}

// addIfSound keeps the document's one object, unless it is malformed.
func (doc *rawDocument) addIfSound(data []byte, line int) bool {
	doc.addObject(data, doc.Header, decodedObject{origin: doc.Origin, line: line, deleted: doc.Deleted})
	if len(doc.objects) == 1 && doc.objects[0].Malformed == "" {
		return true
	}
	doc.discardResults()
	return false
}

func nestsTooDeep(data []byte) bool {
	depth := 0
	quoted := false
	for i := 0; i < len(data) && depth <= scan.MaxDepth; i++ {
		b := data[i]
		switch {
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
	return depth > scan.MaxDepth
}

func (doc *rawDocument) decodeYAML() {
	root, err := scan.ParseYAML(bytes.NewReader(scan.Prune(doc.Text, doc.Kind)))
	if err != nil {
		// What was pruned may hold an anchor, or the error's true place.
		root, err = scan.ParseYAML(bytes.NewReader(doc.Text))
	}
	if err != nil {
		var goodLines int
		root, goodLines = salvage(doc.Text)
		doc.Cut = true
		doc.notes.ReportLoss(doc.Line+goodLines, describeSyntax(err))
	}
	if root == nil {
		return
	}
	c := &converter{budget: maxExpansion * len(doc.Text)}
	nodes, from := doc.objectNodes(c, root)
	for _, n := range nodes {
		data, err := c.convert(n.Node)
		if err != nil {
			doc.notes.ReportLoss(doc.lineOf(n.Node), err.Error())
			return
		}
		source := decodedObject{origin: from, line: doc.lineOf(n.Node), deleted: doc.Deleted || n.deleted}
		doc.addObject(data, n.Header, source)
		doc.retryWithoutPlaceholders(c, n, source)
	}
	switch {
	case c.budget < 0:
		doc.notes.ReportLoss(doc.Line, errExpansion.Error())
	case c.repeated != nil && !doc.Cut:
		doc.notes.notify(doc.lineOf(c.repeated), fmt.Sprintf("the key %.80q is given twice, and the later value is used; remove one", c.repeated.Value))
	}
}

func (doc *rawDocument) lineOf(n *yaml.Node) int { return doc.Line + n.Line - 1 }

// objectNodes finds the wanted objects in the parsed document, and says how they came to be there.
func (doc *rawDocument) objectNodes(c *converter, root *yaml.Node) ([]objectNode, scan.Origin) {
	if doc.wrapper {
		return c.findInYAML(root, 0), doc.Origin
	}
	candidates := []*yaml.Node{root}
	implied := doc.Header
	from := doc.Origin
	items := child(root, "items")
	switch {
	case root.Kind == yaml.SequenceNode:
		candidates = root.Content
	case doc.Opaque && items != nil && c.header(root).IsList():
		candidates = items.Content
		implied = c.header(root).Item()
		if from == scan.Loose {
			from = scan.Listed
		}
		if len(candidates) == 0 {
			doc.notes.AddEmptyList(c.header(root), from)
		}
	}

	var nodes []objectNode
	for _, n := range candidates {
		if !doc.Opaque {
			nodes = append(nodes, objectNode{Node: n, Header: doc.Header})
			continue
		}
		h := c.header(resolve(n)).WithDefaults(implied)
		if doc.notes.admit(h, doc.lineOf(n)) {
			nodes = append(nodes, objectNode{Node: n, Header: h})
		} else {
			nodes = append(nodes, c.findInYAML(n, 0)...)
			doc.addLinked(c, n, h)
		}
	}
	return nodes, from
}

func (doc *rawDocument) addLinked(c *converter, n *yaml.Node, h scan.Header) {
	if !linkable(h) {
		return
	}
	data, _ := c.convert(n) // What fails here fails to decode.
	if o, err := object.DecodeLinked(data, h.APIVersion, h.Kind); err == nil {
		doc.linked = append(doc.linked, o)
	}
}

// retryWithoutPlaceholders decodes the object just added again, if it is a manifest that only its placeholders make malformed.
func (doc *rawDocument) retryWithoutPlaceholders(c *converter, n objectNode, source decodedObject) {
	last := len(doc.objects) - 1
	if last < 0 || doc.objects[last].line != source.line || doc.objects[last].Malformed == "" || served(doc.objects[last].Object) {
		return
	}
	convert := func() []byte {
		data, _ := (&converter{budget: c.budget}).convert(n.Node) // What fails here fails to decode.
		return data
	}
	unset := unsetPlaceholders(n.Node, func() bool {
		o, err := decodeAs(convert(), n.Header)
		return err == nil && o.Malformed == ""
	})
	if len(unset) == 0 {
		return
	}
	ref := doc.objects[last].Ref
	doc.objects = doc.objects[:last]
	doc.addObject(convert(), n.Header, source)
	doc.notes.notify(doc.lineOf(unset[0]), fmt.Sprintf("%s has the placeholder %.80q, so that field is read as unset; to have it checked, %s",
		ref, unset[0].Value, scan.RenderFirst))
}

func decodeAs(data []byte, h scan.Header) (*object.Object, error) {
	return object.DecodeAs(data, h.Classify(), cmp.Or(h.APIVersion, "v1"))
}

// addObject decodes JSON, and keeps the object with what is known of its source.
func (doc *rawDocument) addObject(data []byte, h scan.Header, source decodedObject) {
	o, err := decodeAs(data, h)
	switch {
	case err == nil && o.Name != "":
		o.CutShort = doc.Cut || doc.lacksPart(o, data)
		o.Manifest = !o.CutShort && doc.isManifest(o, data, source.origin)
		if doc.layout == insightsLayout && o.Role == object.Node {
			markAnonymized(o)
		}
		source.Object = o
		source.newest, source.heartbeat = newestTime(o, data)
		doc.objects = append(doc.objects, source)
	case doc.notes.lostObjects: // The cause is reported already.
	case err == nil && o.Malformed != "":
		doc.notes.ReportLoss(source.line, fmt.Sprintf("a %s has a bad value (%s), so it is left out; correct it, or %s", h.Kind, o.Malformed, scan.ExportAgain))
	default:
		doc.notes.ReportLoss(source.line, fmt.Sprintf("a %s has no metadata.name, so it is left out; add the name, or %s", h.Kind, scan.ExportAgain))
	}
}
