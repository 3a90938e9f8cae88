package source

import "testing"

func TestOnlyOurCommandsAndOCsGetConnectionFlags(t *testing.T) {
	options := Options{Program: "oc machinetui", Flags: []string{"--context", "a b", "-A"}, OCFlags: []string{"--context", "a b"}}
	for line, want := range map[string]string{
		"machinetui repair --all":         "oc machinetui repair --all --context 'a b' -A",
		"oc get nodes":                    "oc get nodes --context 'a b'",
		"oc wait node/a &&":               "oc wait node/a --context 'a b' &&",
		"printf %s '{}' | oc create -f -": "printf %s '{}' | oc create -f - --context 'a b'",
		"sleep 1 &&":                      "sleep 1 &&",
	} {
		if got := options.withConnectionFlags(line); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
