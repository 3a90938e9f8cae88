// Package text makes untrusted text safe for a terminal, a Markdown page and a shell, and holds the
// few wording helpers that every kind of output shares.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Line shows control characters, bidi marks and invalid UTF-8 as visible escapes, newlines and tabs
// included, so that the result is one line and cannot drive a terminal.
func Line(s string) string { return escape(s, false) }

// Block is Line for text of many lines: it keeps newlines.
func Block(s string) string { return escape(s, true) }

func escape(s string, keepNewlines bool) string {
	if !strings.ContainsFunc(s, unsafe) {
		return s
	}
	var b strings.Builder
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, s[i])
		case unsafe(r) && (r != '\n' || !keepNewlines):
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			b.WriteRune(r)
		}
		i += size
	}
	return b.String()
}

func unsafe(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

var markdownEscapes = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;", "|", `\|`, "#", `\#`, "~", `\~`)

// Markdown escapes s for use inside a paragraph, list item or table cell.
func Markdown(s string) string { return markdownEscapes.Replace(Line(s)) }

// Fenced is a Markdown code block whose fence is longer than any run of backticks in the code.
func Fenced(language, code string) string {
	fence := "```"
	for strings.Contains(code, fence) {
		fence += "`"
	}
	return fence + language + "\n" + Block(code) + "\n" + fence + "\n"
}

// JSON escapes the characters that an encoder leaves raw in strings and that could drive a terminal.
// The document means the same afterwards.
func JSON(document string) string {
	return escapeUnsafe(document, func(r rune) (escaped string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	})
}

// escapeUnsafe replaces each character that could drive a terminal, except newlines.
func escapeUnsafe(document string, escape func(rune) string) string {
	var b strings.Builder
	b.Grow(len(document))
	for _, r := range document {
		if r == '\n' || !unsafe(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(escape(r))
		}
	}
	return b.String()
}
