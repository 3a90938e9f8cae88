package ui

import (
	"regexp"
	"strings"

	"github.com/machinetui/machinetui/internal/canvas"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
	"github.com/machinetui/machinetui/themes"
)

// These suffice because the YAML is our own output: block style, one key to a line.
var (
	yamlLine    = regexp.MustCompile(`^(\s*(?:- )*)(?:([^\s:"']+|"[^"]*"):( |$))?(.*)$`)
	yamlLiteral = regexp.MustCompile(`^(-?[0-9.]+|true|false|null|\{\}|\[\])$`)
)

func toYAML(o *object.Object) string {
	document, err := text.YAML(o.JSON())
	if err != nil {
		return string(o.JSON()) + "\n"
	}
	return document
}

func (d detail) yaml() []canvas.Line {
	var lines []canvas.Line
	for _, o := range d.objects() {
		lines = append(lines, canvas.Plain("# "+d.describe(o)).Bold())
		for line := range strings.Lines(toYAML(o)) {
			part := yamlLine.FindStringSubmatch(strings.TrimSuffix(line, "\n"))
			lead := canvas.Faint(part[1])
			role := themes.Text
			if part[2] != "" {
				lead = canvas.Cat(lead, canvas.Of(themes.Accent, part[2]), canvas.Faint(":"+part[3]))
			}
			if yamlLiteral.MatchString(part[4]) {
				role = themes.CAPI
			}
			if lead.Width() > d.Width*2/3 && lead.Width()+len(part[4]) > d.Width {
				lines = append(lines, canvas.Wrap(nil, lead, d.Width)...)
				lead = canvas.Space(min(len(part[1])+4, d.Width/2))
			}
			lines = append(lines, d.Paragraph(lead, role, part[4])...)
		}
		lines = append(lines, nil)
	}
	if len(lines) == 0 {
		return []canvas.Line{canvas.Faint("This row is a group, not an object.")}
	}
	return append(lines, canvas.Faint("# managedFields, a Node's images and heartbeat times, and a bootstrap config's spec are not kept."))
}
