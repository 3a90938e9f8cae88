package scan

import (
	"bytes"

	"github.com/machinetui/machinetui/internal/object"
)

// Prune returns block YAML without the fields that no decoded object keeps, which are half of a must-gather's
// lines. Every other line keeps its number.
func Prune(text []byte, kind string) []byte {
	type level struct {
		indent int
		fields *object.Outline
	}
	out := make([]byte, 0, len(text))
	levels := []level{{-1, object.OutlineOf(kind)}}
	for raw := range bytes.Lines(text) {
		whole := line{body: bytes.TrimSpace(raw)}
		whole.indent = len(raw) - len(bytes.TrimLeft(raw, " "))
		l := whole.withoutDashes()
		if len(whole.body) == 0 || whole.isComment() {
			out = append(out, raw...)
			continue
		}
		for l.indent <= levels[len(levels)-1].indent {
			levels = levels[:len(levels)-1]
		}
		parent := levels[len(levels)-1].fields
		switch parent {
		case object.Whole:
			out = append(out, raw...)
			continue
		case object.Ignored, object.Present:
			out = append(out, '\n')
			continue
		}

		key, value := l.field()
		fields := parent.Of(key)
		if len(value) > 0 && fields != object.Ignored {
			fields = object.Whole
		}
		levels = append(levels, level{l.indent, fields})
		switch fields {
		case object.Ignored:
			out = append(append(out, raw[:l.indent]...), '\n') // The dash of its item stays.
		case object.Present:
			out = append(append(out, bytes.TrimRight(raw, " \n")...), " {}\n"...)
		default:
			out = append(out, raw...)
		}
	}
	return out
}
