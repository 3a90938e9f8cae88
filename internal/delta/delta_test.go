package delta

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestADeltaGivesItsTarget(t *testing.T) {
	t.Parallel()
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"", "a", `{"type":"Ready","status":"True"},`, `"2027-01-02T15:04:05Z"`, strings.Repeat("x", 3000)}), 0, 12)
	rapid.Check(t, func(t *rapid.T) {
		base := []byte(strings.Join(pieces.Draw(t, "base"), ""))
		target := []byte(strings.Join(pieces.Draw(t, "target"), ""))
		if got := Apply(nil, base, Between(base, target)); !bytes.Equal(got, target) {
			t.Fatalf("got %q", got)
		}
	})
}
