package themes

// Glyphs are the symbols of the screen. None is an emoji, on whose width terminals disagree.
type Glyphs struct {
	OK, Warning, Error, Migration, Info, Absent    string
	Cursor, Marked, Folded, Open, Running, Waiting string
	Branch, LastBranch, Trunk, Rule                string
	Arrow, Dot, Ellipsis, Up, Down                 string
	Full, Empty, Block, Shade                      string
	NotEqual, AtMost                               string
}

// GlyphsFor returns the Unicode glyphs, or their ASCII stand-ins.
func GlyphsFor(ascii bool) *Glyphs {
	if ascii {
		return &Glyphs{
			OK: "ok", Warning: "!", Error: "x", Migration: "m", Info: "i", Absent: "-",
			Cursor: ">", Marked: "*", Folded: "+", Open: "v", Running: ">", Waiting: ".",
			Branch: "|-", LastBranch: "`-", Trunk: "|", Rule: "-",
			Arrow: "->", Dot: "|", Ellipsis: "~", Up: "^", Down: "v",
			Full: "#", Empty: ".", Block: "#", Shade: ":",
			NotEqual: "!=", AtMost: "<=",
		}
	}
	return &Glyphs{
		OK: "✓", Warning: "▲", Error: "✗", Migration: "⊘", Info: "○", Absent: "–",
		Cursor: "❯", Marked: "●", Folded: "▸", Open: "▾", Running: "◆", Waiting: "·",
		Branch: "├─", LastBranch: "└─", Trunk: "│", Rule: "─",
		Arrow: "→", Dot: "·", Ellipsis: "…", Up: "↑", Down: "↓",
		Full: "━", Empty: "─", Block: "▆", Shade: "░",
		NotEqual: "≠", AtMost: "≤",
	}
}
