package object

import (
	"fmt"
	"strings"
	"testing"
)

func TestSiblingsAreKeptWholeInLittleRoom(t *testing.T) {
	t.Parallel()
	var m model
	var previous *Raw
	kept, whole := 0, 0
	for i := range 200 {
		text := fmt.Sprintf(`{"id":"i-%08d","set":%q}`, i, strings.Repeat(fmt.Sprint("zone-", i/50, ","), 100))
		packed := m.pack(NewRaw([]byte(text)))
		if string(packed.Bytes()) != text || !packed.Equal(NewRaw([]byte(text))) || packed.Equal(previous) {
			t.Fatalf("%s came back as %s", text, packed.Bytes())
		}
		previous = packed
		kept += len(packed.data)
		whole += len(text)
	}
	if kept > whole/4 {
		t.Errorf("%d of %d bytes are kept", kept, whole)
	}
}
