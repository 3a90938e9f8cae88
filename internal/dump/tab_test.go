package dump

import (
	"strings"
	"testing"
)

func TestATabBeforeKindIsNamed(t *testing.T) {
	t.Parallel()
	const whole = "apiVersion: v1\nkind: Node\nmetadata:\n  name: whole\n---\n"
	for _, broken := range []string{
		"apiVersion: v1\n\tkind: Node\nmetadata:\n  name: a\n",
		"apiVersion: v1\nitems:\n- apiVersion: v1\n\tkind: Node\n  metadata:\n    name: a\nkind: List\n",
	} {
		d, err := Load(t.Context(), []string{"-"}, Options{Stdin: strings.NewReader(whole + broken)})
		if err != nil || len(d.Problems) != 1 || !strings.Contains(d.Problems[0].Message, "tab") {
			t.Errorf("%q gave %+v, %v", broken, d, err)
		}
	}
}
