package ui

import (
	"io"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
	"github.com/lucasb-eyer/go-colorful"
)

// lightByEnvironment reads the background from COLORFGBG, which some terminals set.
func lightByEnvironment() (light, known bool) {
	colours := os.Getenv("COLORFGBG")
	n, err := strconv.Atoi(colours[strings.LastIndex(colours, ";")+1:])
	return n == 7 || n > 8, err == nil
}

// Windows consoles are read through their own API, so a reply could not be taken out of the input.
const canAskBackground = runtime.GOOS != "windows"

// askBackground sends the query and does not wait, so a terminal that never answers costs nothing.
func (m *model) askBackground() tea.Cmd {
	if _, known := lightByEnvironment(); known || !canAskBackground {
		return nil
	}
	return m.emit(ansi.RequestBackgroundColor)
}

// backgroundListener takes the terminal's answer out of the input, where bubbletea would read it as keys.
type backgroundListener struct {
	*os.File
	heard func(light bool)
}

var backgroundReply = regexp.MustCompile("\x1b]11;([^\a\x1b]*)(\a|\x1b\\\\)")

func (l *backgroundListener) reader() io.Reader {
	if !canAskBackground {
		return l.File
	}
	return l
}

func (l *backgroundListener) Read(p []byte) (int, error) {
	n, err := l.File.Read(p)
	at := backgroundReply.FindSubmatchIndex(p[:n])
	if at == nil {
		return n, err
	}
	if colour := ansi.XParseColor(string(p[at[2]:at[3]])); colour != nil {
		background, _ := colorful.MakeColor(colour)
		lightness, _, _ := background.Lab()
		l.heard(lightness > 0.5)
	}
	return at[0] + copy(p[at[0]:], p[at[1]:n]), err
}
