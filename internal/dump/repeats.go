package dump

import (
	"bytes"
	"hash/maphash"

	"go.yaml.in/yaml/v3"
	utilsets "k8s.io/apimachinery/pkg/util/sets"

	"github.com/machinetui/machinetui/internal/dump/scan"
)

// repeats spares the parser the blocks that a set's machines have in common, such as labels and provider specs,
// which are about half of their lines.
type repeats struct {
	seen utilsets.Set[uint64]
	// converted holds the JSON of each block that was seen twice, or nil if it cannot stand alone.
	converted map[string][]byte
	size      int
}

var blockSeed = maphash.MakeSeed()

// graft is the JSON of a block that was cut from below a key.
type graft struct {
	key, json []byte
}

// cut returns the text without the blocks that are known, and those by the lines on which their keys now stand.
func (r *repeats) cut(text []byte) ([]byte, map[int]graft) {
	// Siblings come together, so little needs to be remembered.
	if r.seen == nil || r.size > mebibyte {
		*r = repeats{seen: utilsets.New[uint64](), converted: map[string][]byte{}}
	}
	rest := make([]byte, 0, len(text))
	grafts := map[int]graft{}
	position, lines := 0, 0
	for _, block := range scan.FindNested(text) {
		if block.Start < position {
			continue
		}
		if json := r.lookUp(text, block); json != nil {
			kept := text[position:block.Body]
			rest = append(rest, kept...)
			lines += bytes.Count(kept, []byte("\n"))
			grafts[lines] = graft{block.Key, json}
			position = block.End
		}
	}
	return append(rest, text[position:]...), grafts
}

func (r *repeats) lookUp(text []byte, block scan.Nested) []byte {
	const perHash = 32
	withKey := text[block.Start:block.End]
	if json, known := r.converted[string(withKey)]; known {
		return json
	}
	if hash := maphash.Bytes(blockSeed, withKey); !r.seen.Has(hash) {
		r.seen.Insert(hash)
		r.size += perHash
		return nil
	}
	json := convertAlone(text[block.Body:block.End], block)
	r.converted[string(withKey)] = json
	r.size += len(withKey) + len(json)
	return json
}

// convertAlone returns nil for a block that has a fault, or an anchor that others may use.
func convertAlone(body []byte, block scan.Nested) []byte {
	root, err := scan.ParseYAML(bytes.NewReader(body))
	if err != nil || root.Kind == yaml.ScalarNode || bytes.ContainsRune(body, '&') {
		return nil
	}
	c := converter{budget: maxExpansion * len(body)}
	if c.write(root, anything.below(string(block.Key)), block.Indent+1) != nil || c.repeated != nil {
		return nil
	}
	return c.out
}

// takeGraft returns the JSON that was cut from below a field of a map, or nil.
func (c *converter) takeGraft(in *yaml.Node, as valueType, f field) []byte {
	g := c.grafts[f.key.Line]
	if g.json == nil || string(g.key) != f.key.Value || f.value.Tag != "!!null" || in.Style == yaml.FlowStyle || as == textMap {
		return nil
	}
	delete(c.grafts, f.key.Line)
	return g.json
}

// decodeWithRepeats reports false for YAML that is anything but one sound object, which needs all of its lines.
func (doc *rawDocument) decodeWithRepeats(w *workspace) bool {
	if doc.Opaque || doc.IsJSON {
		return false
	}
	rest, grafts := w.cut(scan.Prune(doc.Text, doc.Kind))
	root, err := scan.ParseYAML(bytes.NewReader(rest))
	if err != nil {
		return false
	}
	if root.Kind == yaml.SequenceNode && len(root.Content) == 1 {
		root = root.Content[0]
	}
	c := converter{out: w.json[:0], budget: maxExpansion * len(doc.Text), grafts: grafts}
	if root.Kind != yaml.MappingNode || c.write(root, anything, 0) != nil || c.repeated != nil || len(grafts) > 0 {
		return false
	}
	w.json = c.out
	return doc.addIfSound(w.json, doc.lineOf(root))
}
