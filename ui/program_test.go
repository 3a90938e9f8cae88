package ui

import (
	"strings"
	"testing"
	"time"
)

func TestOnlyChangedLinesAreWritten(t *testing.T) {
	t.Parallel()
	s := demoScreen(t)
	p := &program{model: s.model}
	written := func(msg any) string {
		s.output.Reset()
		p.Update(msg)
		return s.output.String()
	}
	whole := written(resized{Width: 160, Height: 48})
	if !strings.Contains(whole, "machinetui") || !strings.Contains(whole, "quit") {
		t.Fatalf("the first frame is %q", whole)
	}
	s.clock = s.clock.Add(time.Second)
	if idle := written(nil); idle != "" {
		t.Errorf("an idle second wrote %q", idle)
	}
	if moved := written(keyMsg("j")); !strings.Contains(moved, "master-0") || strings.Contains(moved, "NAME") {
		t.Errorf("a move wrote %q", moved)
	}
	if again := written(repaint{}); !strings.Contains(again, "NAME") {
		t.Errorf("a repaint wrote %q", again)
	}
}
