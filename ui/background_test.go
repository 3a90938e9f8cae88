package ui

import (
	"io"
	"os"
	"slices"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestBackgroundReplyIsNoInput(t *testing.T) {
	t.Parallel()
	for reply, wantLight := range map[string]bool{ansi.SetBackgroundColor("rgb:ffff/ffff/f0f0"): true, "\x1b]11;rgb:1c/1c/1c\x1b\\": false} {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(w, "j"+reply+"k")
		_ = w.Close()
		var heard []bool
		keys, _ := io.ReadAll(struct{ io.Reader }{&backgroundListener{r, func(light bool) { heard = append(heard, light) }}})
		_ = r.Close()
		if string(keys) != "jk" || !slices.Equal(heard, []bool{wantLight}) {
			t.Errorf("%q left the keys %q, and light = %v", reply, keys, heard)
		}
	}
}
