package dump

import (
	"bytes"
	"regexp"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const noBreakSpace = "\u00a0"

var (
	terminalCodes = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\))`)
	jiraMarkup    = regexp.MustCompile(`(?m)^ *\{(?:code|noformat)(?::[^} \n]*)?\}|\{(?:code|noformat)\} *$`)
)

// clean undoes what Windows, terminals and browsers do to text. It keeps line numbers, and may
// overwrite data.
func clean(data []byte) []byte {
	data = bytes.TrimRight(toUTF8(data), "\x00\x1a")
	if !contains(data, "\n") {
		data = replace(data, "\r", "\n")
	}
	if contains(data, "\x1b") {
		data = terminalCodes.ReplaceAll(data, nil)
	}
	if contains(data, "{code") || contains(data, "{noformat") {
		data = jiraMarkup.ReplaceAll(replace(data, "\r\n", "\n"), nil)
	}
	// A browser mixes no-break spaces into every run of spaces. Elsewhere a value may own one.
	if contains(data, "\n"+noBreakSpace) || contains(data, "\n "+noBreakSpace) {
		data = replace(data, noBreakSpace, " ")
	}
	data = replace(data, ":"+noBreakSpace, ": ")

	cleaned := data[:0]
	for line := range bytes.Lines(data) {
		content, ended := bytes.CutSuffix(line, []byte("\n"))
		if len(content) > 0 && (content[0] >= utf8.RuneSelf || content[0] == '\r') {
			content = bytes.TrimLeft(content, "\r\ufeff\u200b")
		}
		if n := len(content); n > 0 && (content[n-1] <= ' ' || content[n-1] >= utf8.RuneSelf) {
			content = bytes.TrimRight(content, " \t\r\u200b"+noBreakSpace)
		}
		if cleaned = append(cleaned, content...); ended {
			cleaned = append(cleaned, '\n')
		}
	}
	return cleaned
}

func toUTF8(data []byte) []byte {
	from := utf16Of(data)
	if from == nil {
		// A file may be cut in the middle of a character.
		if utf8.Valid(bytes.TrimRightFunc(data, func(r rune) bool { return r == utf8.RuneError })) {
			return data
		}
		from = charmap.Windows1252
		data = bytes.TrimPrefix(data, []byte("\ufeff"))
	}
	decoded, _ := from.NewDecoder().Bytes(data) // These decoders replace what they cannot read.
	return decoded
}

// utf16Of tells UTF-16 by its byte order mark, or else by the zero halves of ASCII characters.
func utf16Of(data []byte) encoding.Encoding {
	if len(data) < 4 {
		return nil
	}
	zero := [4]bool{data[0] == 0, data[1] == 0, data[2] == 0, data[3] == 0}
	switch {
	case data[0] == 0xff && data[1] == 0xfe, zero == [4]bool{false, true, false, true}:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case data[0] == 0xfe && data[1] == 0xff, zero == [4]bool{true, false, true, false}:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	default:
		return nil
	}
}

func isBinary(data []byte) bool {
	head := data[:min(len(data), 512)]
	return utf16Of(head) == nil && contains(bytes.TrimRight(head, "\x00"), "\x00") || len(head) == 512 && head[0] == 0 && head[1] == 0
}

func contains(data []byte, s string) bool { return bytes.Contains(data, []byte(s)) }

// replace copies data only if there is something to replace.
func replace(data []byte, old, with string) []byte {
	if !contains(data, old) {
		return data
	}
	return bytes.ReplaceAll(data, []byte(old), []byte(with))
}
