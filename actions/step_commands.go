package actions

import (
	"strings"

	"github.com/machinetui/machinetui/internal/object"
)

// Commands is the oc commands that make the plan's writes, one target after another, with the
// waits between them. Each line but the last ends in &&, so that nothing follows a wait that failed.
// They lack the checks and preconditions of a run.
func (p *Plan) Commands() []string {
	var commands []string
	for _, pt := range p.parts {
		for _, step := range pt.steps {
			if step.after != nil {
				commands = append(commands, step.after.oc...)
			}
			commands = append(commands, step.Command())
		}
		for _, st := range pt.stages {
			commands = append(commands, st.oc...)
		}
	}
	for i := range len(commands) - 1 {
		commands[i] += " &&"
	}
	return commands
}

// ocWait is the command that waits for an object, with a condition as --for takes it.
func ocWait(o *object.Object, condition string) string {
	return object.Command("wait", o.Ref, "--for="+condition, "--timeout=15m")
}

// ocWaitField waits until a field has a value, or, if that is empty, until the field exists.
func ocWaitField(o *object.Object, value string, path ...string) string {
	var expression strings.Builder
	for _, name := range path {
		expression.WriteString("." + strings.ReplaceAll(name, ".", `\.`))
	}
	condition := "jsonpath={" + expression.String() + "}"
	if value != "" {
		condition += "=" + value
	}
	return ocWait(o, condition)
}
