//go:build unix

package e2e

import (
	"testing"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/sim"
)

func TestDashboardMigratesFromReadinessAndUndoesFromHistory(t *testing.T) {
	t.Parallel()
	c := serveRecording(t, "healthy-mapi").control(sim.Options{})
	term := c.dashboard().Press("R").Sees("VERDICT").Press("/").Type("east-2b").Press("enter").SeesRow("❯", "east-2b", "ready", "0/1")
	term.Press("m").Sees("Press a to accept").Press("a").Sees("Press y to send")
	term.Press("W").Sees("Reason:").Paste("CHG-1042").Press("enter").Sees("Press y to send")
	term.Press("y").Sees("To undo it, press U").Press("esc").SeesRow("❯", "east-2b", "done", "1/1")

	term.Press("esc").Lacks("VERDICT").Press("H").SeesRow("❯", "migrate-", "CHG-1042")
	term.Press("U").Sees("Press y to send").Press("y").Sees("Done in").Press("esc").Sees("undo-")
	for _, o := range append(c.list(object.MAPIMachine), c.list(object.MAPISet)...) {
		if o.Migration.Requested != object.MAPI {
			t.Errorf("%s is still on %s", o.Name, o.Migration.Requested)
		}
	}
	c.run(0, "history").says("CHG-1042")
}
