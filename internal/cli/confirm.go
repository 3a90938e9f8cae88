package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/machinetui/machinetui/internal/plan"
	"github.com/machinetui/machinetui/internal/text"
)

// pipeLag is the time left for a reader such as tee to show the plan, ahead of the question.
const pipeLag = 200 * time.Millisecond

// confirm returns why the plan may not run, or "".
func (w *writeCommand) confirm(ctx context.Context, p *plan.Plan) string {
	unaccepted := slices.DeleteFunc(plan.CodeNames(p.RiskCodes()), func(code string) bool { return w.acceptRisk || slices.Contains(w.accept, code) })
	switch {
	case w.yes && len(unaccepted) > 0:
		return fmt.Sprintf("the plan has risks, and --yes alone does not accept them. Read them, then add --accept %s (or --accept-risk for all).",
			strings.Join(unaccepted, ","))
	case w.yes:
		return ""
	case !isTerminal(w.stdin) || !isTerminal(w.screen()):
		return "there is no terminal to ask on. Pass --yes to go ahead, or --dry-run to only look."
	}
	if !isTerminal(w.stdout) {
		time.Sleep(pipeLag)
		w.say("%s. The plan went to standard output.", text.Line(p.Title))
	}
	if answer := w.ask(ctx, "Go ahead? [y/N] "); answer != "y" && answer != "yes" {
		return "not confirmed."
	}
	if len(unaccepted) > 0 && w.ask(ctx, `The plan has risks. Type "accept" to accept them: `) != "accept" {
		return "the risks were not accepted."
	}
	return ""
}

// screen is where a question is seen, whichever stream has been redirected.
func (a *app) screen() io.Writer {
	if isTerminal(a.stderr) {
		return a.stderr
	}
	return a.stdout
}

// ask reads an answer that was typed after the question appeared. Pasted text arrives inside the
// terminal's brackets, and so matches nothing.
func (a *app) ask(ctx context.Context, question string) string {
	terminal := a.stdin.(*os.File)
	fmt.Fprint(a.screen(), ansi.SetModeBracketedPaste)
	defer fmt.Fprint(a.screen(), ansi.ResetModeBracketedPaste)
	if discardTypedAhead(terminal.Fd()) != nil {
		return ""
	}
	fmt.Fprint(a.screen(), question)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(terminal).ReadString('\n')
		answer <- line
	}()
	select {
	case line := <-answer:
		_ = discardTypedAhead(terminal.Fd()) // The rest of a paste must not reach the shell.
		return strings.ToLower(strings.TrimSpace(line))
	case <-ctx.Done():
		fmt.Fprintln(a.screen())
		return ""
	}
}
