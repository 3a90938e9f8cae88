package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/muesli/termenv"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/report"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func isRegularFile(stream any) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

// terminalHasUnicode trusts the terminal unless the locale or TERM says otherwise.
func terminalHasUnicode() bool {
	locale := strings.ToLower(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG")))
	utf8 := locale == "" || strings.Contains(locale, "utf-8") || strings.Contains(locale, "utf8")
	name := os.Getenv("TERM")
	hardware := strings.HasPrefix(name, "vt") && !strings.HasPrefix(name, "vte")
	return utf8 && !hardware
}

// renderer wraps text to the terminal, and not at all in a pipe.
func (a *app) renderer() report.Renderer {
	r := report.Renderer{Glyphs: themes.GlyphsFor(a.config.ASCII), Width: math.MaxInt32, WholeCommands: true, Version: buildVersion()}
	if a.loaded != nil {
		r.WithConnectionFlags = a.loaded.WithConnectionFlags
		r.Incomplete = a.loaded.Incomplete
	}
	if file, ok := a.stdout.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width >= 40 {
			r.Width = width
		}
	}
	return r
}

func (a *app) subject(src *source.Source, s *fleet.Snapshot) *report.Subject {
	return report.NewSubject(a.renderer(), src, s)
}

func (a *app) printDocument(r report.Renderer, document report.Document) error {
	if !r.ForMarkdown {
		return a.print(r.Lines(document)...)
	}
	_, err := io.WriteString(a.stdout, report.Markdown(document))
	return err
}

// print writes lines to standard output. On a terminal they take its own colours, which suit any
// background without asking what it is, unless a theme was chosen.
func (a *app) print(lines ...canvas.Line) error {
	painter := &themes.Painter{}
	if isTerminal(a.stdout) {
		name := a.config.Theme
		if name == themes.Auto {
			name = "terminal"
		}
		theme, _ := themes.Find(a.themes, name, false)
		painter = themes.NewPainter(theme, termenv.NewOutput(a.stdout).EnvColorProfile(), theme.Light())
	}
	var b strings.Builder
	for _, line := range lines {
		line.TrimRight().Paint(&b, painter)
		b.WriteByte('\n')
	}
	_, err := io.WriteString(a.stdout, b.String())
	return err
}

// printJSON streams, since the findings of a sick fleet come to many times the size of its objects.
func (a *app) printJSON(document any) error {
	if isRegularFile(a.stdout) { // A pipe may lead to a pager, which has the terminal.
		defer a.busy("writing")()
	}
	var pending []byte
	wholeLines := writerFunc(func(p []byte) (int, error) {
		pending = append(pending, p...)
		end := bytes.LastIndexByte(pending, '\n') + 1
		_, err := io.WriteString(a.stdout, text.JSON(string(pending[:end])))
		pending = slices.Delete(pending, 0, end)
		return len(p), err
	})
	buffered := bufio.NewWriterSize(wholeLines, 64<<10)
	encoder := jsontext.NewEncoder(buffered, jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.WithIndent("  "))
	if err := json.MarshalEncode(encoder, document); err != nil {
		return err
	}
	return buffered.Flush()
}

// choice is a flag that takes one of a few words.
type choice struct {
	value string
	valid []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.valid, "|") }

func (c *choice) Set(value string) error {
	c.value = strings.ToLower(value)
	if !slices.Contains(c.valid, c.value) {
		return fmt.Errorf("want %s", strings.Join(c.valid, ", "))
	}
	return nil
}

func choiceFlag(cmd *cobra.Command, name, short, usage, initial string, valid ...string) *choice {
	c := &choice{initial, valid}
	cmd.Flags().VarP(c, name, short, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(valid, cobra.ShellCompDirectiveNoFileComp))
	return c
}

func outputFlag(cmd *cobra.Command, formats ...string) *choice {
	return choiceFlag(cmd, "output", "o", "output format", formats[0], formats...)
}

// found turns a successful print into exit code 1, if there was something to find.
func found(err error, anything bool) error {
	if err == nil && anything {
		return errFound
	}
	return err
}
