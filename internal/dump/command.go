package dump

import (
	"regexp"
	"slices"
	"strings"
)

// command is what a line of a transcript says of the output below it.
type command struct {
	// picks is set if it asks for some objects of a kind and not for all.
	picks bool
	// trims is set if its output went through a filter that drops lines.
	trims bool
}

var (
	getCommand = regexp.MustCompile(`(?:^|[\s/$#%>])(?:oc|kubectl|omc|omg|k)(?:\.exe)?\s(?:.*?\s)??get\s+(.*)`)
	prompt     = regexp.MustCompile(`^(?:[$%❯➜]|\S*[@~]\S*(?: \S+)? ?[$#%>]|\S+-[\d.]+[$#]|PS .*>)(?: |$)`)
	lineFilter = regexp.MustCompile(`\|\s*(?:head|tail|e?grep)\b`)

	flagsWithValue = []string{"-n", "--namespace", "-o", "--output", "--context", "--kubeconfig", "--as", "--sort-by", "--chunk-size"}
)

// parseCommand reports false for a line that is no command.
func parseCommand(text []byte) (command, bool) {
	const longest = 1000
	if len(text) > longest {
		return command{}, false
	}
	if !contains(text, " get ") {
		return command{}, prompt.Match(text)
	}
	match := getCommand.FindSubmatch(text)
	if match == nil {
		return command{}, prompt.Match(text)
	}
	arguments, filter, _ := strings.Cut(string(match[1]), "|")
	c := command{trims: lineFilter.Match(text)}
	c.picks = c.trims || strings.Contains(filter, "select")
	operands := 0
	for words := strings.Fields(arguments); len(words) > 0 && !strings.ContainsAny(words[0], ">&#"); words = words[1:] {
		switch w := words[0]; {
		case strings.HasPrefix(w, "-l"), strings.HasPrefix(w, "--selector"), strings.HasPrefix(w, "--field-selector"):
			c.picks = true
		case slices.Contains(flagsWithValue, w) && len(words) > 1:
			words = words[1:]
		case !strings.HasPrefix(w, "-"):
			operands++
			c.picks = c.picks || operands > 1 || strings.Contains(w, "/")
		}
	}
	return c, true
}
