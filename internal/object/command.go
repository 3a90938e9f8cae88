package object

import "github.com/machinetui/machinetui/internal/text"

// Command is an oc command on one object, group-qualified and quoted for a shell.
func Command(verb string, r Ref, args ...string) string {
	words := []string{"oc", verb, r.Resource() + "/" + r.Name}
	if r.Namespace != "" {
		words = append(words, "-n", r.Namespace)
	}
	return text.Command(append(words, args...)...)
}

// PatchCommand is the oc command that sends a merge patch.
func PatchCommand(r Ref, patch string, args ...string) string {
	return Command("patch", r, append(args, "--type=merge", "-p", text.JSON(patch))...)
}
