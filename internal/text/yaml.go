package text

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

// YAML rewrites a JSON document as kubectl would, and escapes what could drive a terminal. The
// document means the same afterwards.
func YAML(document []byte) (string, error) {
	escape := func(r rune) string { return fmt.Sprintf(`\U%08x`, r) }
	// Compact, since a line of YAML cannot be indented with a tab.
	var compact bytes.Buffer
	if err := json.Compact(&compact, document); err != nil {
		return "", err
	}
	data, err := kubeyaml.JSONToYAML([]byte(escapeUnsafe(compact.String(), escape)))
	if err != nil || Block(string(data)) == string(data) {
		return string(data), err
	}
	// The encoder leaves bidi marks raw, and only a double-quoted string can escape them.
	var root yaml.Node
	if err := yaml.Unmarshal(data, &root); err != nil {
		return "", err
	}
	quoteUnsafe(&root)
	var b strings.Builder
	encoder := yaml.NewEncoder(&b)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err = encoder.Encode(&root)
	return escapeUnsafe(b.String(), escape), err
}

func quoteUnsafe(node *yaml.Node) {
	if Block(node.Value) != node.Value {
		node.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteUnsafe(child)
	}
}
