package mapping

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/machinetui/machinetui/internal/object"
)

// Decode reads JSON as the sync controller does: unknown keys are ignored, and so is the case of a
// key. If it fails, the issue names the field below root.
func Decode(data []byte, into any, root string) (Issue, bool) {
	err := json.Unmarshal(data, into)
	if err == nil {
		return Issue{}, true
	}
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return Issue{Field: root, Detail: "cannot be read: " + err.Error()}, false
	}
	// The error's own path lacks list indexes and map keys. Its offset has them, unless a type that
	// decodes itself has reported an offset into its own text.
	field := pathAt(data, wrong.Offset)
	if last := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]; !strings.Contains(strings.ToLower(field), strings.ToLower(last)) {
		field = "." + wrong.Field
	}
	wrong.Field = ""
	return Issue{Field: root + field, Subject: Standalone, Detail: strings.TrimPrefix(object.DescribeTypeError("", wrong), ": ")}, false
}

// pathAt is the path of the value whose first token ends at the offset.
func pathAt(data []byte, offset int64) string {
	d := jsontext.NewDecoder(bytes.NewReader(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for d.InputOffset() < offset {
		if _, err := d.ReadToken(); err != nil {
			break
		}
	}
	path := ""
	depth := 0
	for step := range d.StackPointer().Tokens() {
		depth++
		if kind, _ := d.StackIndex(depth); kind == '[' {
			path += "[" + step + "]"
		} else {
			path += "." + step
		}
	}
	return path
}

// Prune removes the members that are null, {} or [], innermost first, from compact JSON that
// encoding/json wrote. List items stay, and so does an empty map that means something on this
// platform. It overwrites data.
func (p *Converter) Prune(data []byte) []byte {
	pruner := pruner{in: data, out: data[:0], kept: p.keptEmpty}
	pruner.value()
	return pruner.out
}

// pruner copies in to out, which shares its memory and never overtakes it.
type pruner struct {
	in, out []byte
	kept    []string
}

func (p *pruner) copy(n int) {
	p.out = append(p.out, p.in[:n]...)
	p.in = p.in[n:]
}

func (p *pruner) value() {
	switch p.in[0] {
	case '{':
		p.members()
	case '[':
		p.copy(1)
		for p.in[0] != ']' {
			if p.in[0] == ',' {
				p.copy(1)
			}
			p.value()
		}
		p.copy(1)
	case '"':
		end := 1
		for ; p.in[end] != '"'; end++ {
			if p.in[end] == '\\' {
				end++
			}
		}
		p.copy(end + 1)
	default:
		p.copy(bytes.IndexAny(p.in, ",]}"))
	}
}

func (p *pruner) members() {
	p.copy(1)
	for first := len(p.out); p.in[0] != '}'; {
		start := len(p.out)
		if p.in[0] == ',' {
			p.in = p.in[1:]
		}
		if start > first {
			p.out = append(p.out, ',')
		}
		nameAt := len(p.out)
		p.value()
		p.copy(1)
		valueAt := len(p.out)
		p.value()
		name := p.out[nameAt+1 : valueAt-2]
		value := p.out[valueAt:]
		needlessMap := string(value) == "{}" && !slices.Contains(p.kept, string(name))
		if string(value) == "null" || string(value) == "[]" || needlessMap {
			p.out = p.out[:start]
		}
	}
	p.copy(1)
}
