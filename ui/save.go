package ui

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/themes"
)

// saveTree saves every row that the filter and the folds show, on or off the screen, with names in full.
func (m *model) saveTree() tea.Cmd {
	format := m.formatter(m.width)
	format.Prefix = ""
	return m.save(m.tree.rows.Lines(format))
}

// save writes lines as plain text to a new file in the working directory, under the cluster's name and verdict.
func (m *model) save(lines []canvas.Line) tea.Cmd {
	heading := []canvas.Line{canvas.Plain(m.source.Describe(m.snapshot)), m.renderer(m.width).Verdict(m.snapshot), m.banner(), nil}
	var b strings.Builder
	for _, line := range slices.Concat(heading, lines) {
		b.WriteString(line.TrimRight().String() + "\n")
	}
	pattern := "machinetui-" + m.now().Format("20060102-150405") + "-*.txt"
	return func() tea.Msg {
		path, err := writeNew(pattern, b.String())
		return callback(func() tea.Cmd {
			if err != nil {
				m.notify(themes.Error, fmt.Sprintf("Not saved: %s. Start machinetui in a folder that you can write to.", err))
			} else {
				m.notify(themes.OK, m.glyphs.OK+" Saved "+path)
			}
			return nil
		})
	}
}

// writeNew makes a file that only its owner can read, and leaves none behind if it fails.
func writeNew(pattern, content string) (path string, err error) {
	file, err := os.CreateTemp(".", pattern)
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(content)
	err = errors.Join(err, file.Close())
	if err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}
