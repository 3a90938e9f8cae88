package dump

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/machinetui/machinetui/internal/dump/scan"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

func TestRecordingsReadTheSameInEveryForm(t *testing.T) {
	t.Parallel()
	for _, name := range fixture.Names(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := fixture.Recording(t, name)
			var docs []string
			for _, u := range c.Items {
				docs = append(docs, asYAML(t, u))
			}
			for _, text := range []string{string(c.JSON()), list(docs...), documents(docs...)} {
				d := loadText(t, text)
				wantObjects(t, d, c.Objects())
				wantState(t, d, machines, object.Live)
				wantState(t, d, "nodes", object.Live)
			}
		})
	}
}

func TestFormsReadLikeTheCleanFile(t *testing.T) {
	t.Parallel()
	a := machine("a")
	b := machine("b")
	plain := documents(a, b)
	oneLine := func(doc string) string { return strings.Join(strings.Fields(asJSON(t, doc)), "") }
	utf16 := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(edit(plain, "\n", "\r\n"))
		check(t, err)
		return encoded
	}
	kindless := func(doc string) string { return doc[strings.Index(doc, "metadata"):] }
	typed := "apiVersion: machine.openshift.io/v1beta1\nitems:\n" + sequence(kindless(a), kindless(b)) + "kind: MachineList\n"
	template := "apiVersion: template.openshift.io/v1\nkind: Template\nmetadata: {name: t}\nobjects:\n" + sequence(a, b)
	watchEvent := func(change, doc string) string { return "object:\n" + indent(doc, "  ") + "type: " + change + "\n" }
	watched := []string{
		watchEvent("ADDED", edit(a, `"10"`, `"9"`, "Running", "Provisioned")), watchEvent("ADDED", machine("gone")),
		watchEvent("MODIFIED", a), watchEvent("ADDED", b), watchEvent("DELETED", machine("gone")),
	}
	want := loadText(t, plain).Objects
	for name, text := range map[string]string{
		"CRLF":                 edit(plain, "\n", "\r\n"),
		"CR":                   edit(plain, "\n", "\r"),
		"BOMs":                 documents("\ufeff"+a, "\ufeff"+b),
		"UTF-16LE":             utf16(unicode.LittleEndian),
		"UTF-16BE":             utf16(unicode.BigEndian),
		"no-break spaces":      edit(plain, "  ", "\u00a0 ", "\n", " \u00a0\n"),
		"foreign comment":      "\ufeff# Gr\xfc\xdfe\n" + edit(plain, "spec:\n", "spec: # caf\xe9\n"),
		"mail":                 "She wrote:\n" + indent(plain, "> ") + "\nThanks\n",
		"mail thread":          indent(indent(a, "> ")+"\n"+b, "> "),
		"tight mail":           indent(list(a, b), ">"),
		"CI log":               numberLines(list(a, b), "2026-03-01T10:00:00.%dZ "),
		"CI log of JSON":       numberLines(asJSON(t, list(a, b)), "[10:00:%02d] step | "),
		"cat -n":               "$ cat -n f\n" + numberLines(plain, "%6d\t"),
		"cat -n of a sequence": numberLines(sequence(a, b), "%6d\t"),
		"commented out":        indent(machine("z"), "# ") + plain,
		"empty List":           documents(a, "apiVersion: v1\nitems: []\nkind: List\n", b),
		"Template":             template,
		"JSON Template":        asJSON(t, template),
		"Template in a List":   list(template),
		"Policy": "apiVersion: policy.open-cluster-management.io/v1\nkind: Policy\nmetadata: {name: p}\nspec:\n  policy-templates:\n" +
			indent(sequence("objectDefinition:\n"+indent(template, "  ")), "  "),
		"Ansible":             "changed: false\nresources:\n" + sequence(a, b),
		"Ansible JSON":        "ok: [localhost] => " + asJSON(t, "result:\n  resources:\n"+indent(sequence(a, b), "  ")),
		"watch":               documents(watched...),
		"JSON watch":          asJSON(t, watched[0]) + asJSON(t, watched[1]) + oneLine(watched[2]) + asJSON(t, watched[3]) + asJSON(t, watched[4]),
		"colours":             edit(plain, "kind", "\x1b[33mkind\x1b[0m"),
		"no final newline":    strings.TrimSpace(plain),
		"double spacing":      edit(plain, "\n", "\n\n"),
		"comments":            edit(plain, "spec:\n", "# about\nspec: # this\n", "---", "--- # next"),
		"end markers":         "%YAML 1.1\n---\n" + a + "...\n---\n" + b + "...\n",
		"no separator":        a + b,
		"indented":            "Steps:\n\n" + indent(a, "    ") + "\nand\n\n" + indent(b, "\t"),
		"first line shifted":  "    " + a + "---\n" + indent(b, "  ")[2:],
		"fences":              "```yaml\n" + a + "```\n```json\n" + asJSON(t, b) + "```\n",
		"Jira markup":         "{code:yaml}" + strings.TrimSpace(a) + "{code}\n{noformat}\n" + b + "{noformat}\n",
		"prose after":         a + "Expected: it works.\n" + b + "\n    Actual results:\n\n    none\n",
		"bullets after":       a + "\n- then we tried again\n" + b + "    2. And so on\n",
		"root prompts":        "# oc get machine a -o yaml\n" + a + "# oc get machine b -o yaml\n" + b,
		"List":                list(a, b),
		"indented items":      "kind: List\napiVersion: v1\nitems:\n" + indent(sequence(a, b), "  "),
		"lone dashes":         edit(list(a, b), "- api", "-\n  api"),
		"typed List":          typed,
		"typed JSON List":     asJSON(t, typed),
		"sequence":            sequence(a, b),
		"JSON List":           asJSON(t, list(a, b)),
		"JSON array":          asJSON(t, sequence(a, b)),
		"JSON stream":         asJSON(t, a) + asJSON(t, b),
		"JSON on one line":    oneLine(a) + oneLine(b),
		"JSON among prose":    "[x@y ~]$ cat f\n{not json}\n" + asJSON(t, a) + "and\n" + oneLine(b) + "[x@y ~]$\n",
		"trailing commas":     edit(asJSON(t, list(a, b)), `"Running"`, `"Running",`),
		"flow YAML":           "---\n" + edit(asJSON(t, list(a, b)), `"kind"`, "kind", `"items"`, "items"),
		"flow items":          list(oneLine(a), oneLine(b)),
		"quoted keys":         edit(plain, "apiVersion:", `"apiVersion":`, "kind: Machine", `"kind": "Machine"`),
		"Python times":        edit(plain, `"2026-01-01T00:00:00Z"`, "2026-01-01 00:00:00+00:00"),
		"strftime times":      edit(plain, "00:00:00Z", "01:00:00+0100"),
		"anchors among items": list(edit(a, "spec:", "spec: &s"), edit(b, "spec:\n  providerSpec:\n    value:\n      instanceType: m6i.xlarge", "spec: *s")),
		"merged item":         list("&a\n"+a, "<<: *a\n"+b[strings.Index(b, "metadata"):strings.Index(b, "spec:")]),
		"gzip":                gzipped(t, plain),
	} {
		t.Run(name, func(t *testing.T) { wantObjects(t, loadText(t, text), want) })
	}
}

func TestPastedTranscripts(t *testing.T) {
	t.Parallel()
	d := loadText(t, sample(t, "pasted-terminal.txt"))
	wantNames(t, d, "demo-7xk2p demo-7xk2p-master-0")
	wantState(t, d, machines, object.Partial)
	if got := string(d.Objects[0].Status.Bytes()); got != `{"ready":true}` {
		t.Errorf("the prose after the status got into it: %s", got)
	}
	wantObjects(t, loadText(t, sample(t, "pasted-from-browser.txt")), d.Objects)
}

func TestScalarsMeanWhatTheyMeanToKubectl(t *testing.T) {
	t.Parallel()
	for _, value := range []string{
		"yes", "Off", "n", "'no'", "TRUE", "tRUE", "0777", "0o17", "08", "0x1F", "1_000", "1e3", "2.0", "1.10", "1:30", "~", "",
		"2026-01-02", "2026-01-02T03:04:05Z", "!!str 5", "!!binary aGk=", "12345678901234567890", "a\u00a0b", `"a\tb"`,
		"|\n        one\n\n        ...\n        $ oc get nodes\n        kind: Secret",
		"'one\n\n        it''s\n\n        two'", ">-\n        a\n        b", "a\n        b", "{b: 1, <<: [{a: 1}, {a: 2, b: 2}]}",
	} {
		doc := edit(machine("a"), "m6i.xlarge", value)
		data, err := yaml.YAMLToJSON([]byte(doc))
		check(t, err)
		want, err := object.Decode(data)
		check(t, err)
		if got := loadText(t, doc).Objects[0]; !got.Spec.Equal(want.Spec) || !got.FullyDecoded() {
			t.Errorf("%q reads as %s, want %s", value, got.Spec.Bytes(), want.Spec.Bytes())
		}
	}
}

func TestLabelsThatLostTheirQuotesAreText(t *testing.T) {
	t.Parallel()
	labelled := func(labels string) string { return edit(machine("a"), "  name:", "  labels: "+labels+"\n  name:") }
	for text, want := range map[string]map[string]string{
		labelled("{a: true, b: 1.10, c: 010, d: , e: yes}"): {"a": "true", "b": "1.10", "c": "010", "d": "", "e": "yes"},
		asJSON(t, labelled("{a: true, b: 3}")):              {"a": "true", "b": "3"},
	} {
		if o := loadText(t, text).Objects[0]; !maps.Equal(o.Labels, want) || !o.FullyDecoded() {
			t.Errorf("labels are %v (%s), want %v", o.Labels, o.Malformed, want)
		}
	}
}

func TestDamagedText(t *testing.T) {
	t.Parallel()
	a := machine("a")
	b := machine("b")
	c := machine("c")
	upTo := func(text, end string) string { return text[:strings.LastIndex(text, end)+len(end)] }
	tabbed := edit(b, "    value", "\tvalue")
	jsonList := asJSON(t, list(a, b, c))
	for _, tc := range []struct {
		name, text, want string
		problems         []string
	}{
		{"tab", documents(a, tabbed, c), "a b~ c", []string{":26: invalid YAML"}},
		{"bad item", list(a, edit(b, "  phase: Running", "  phase: Running\n bad: x"), c), "a b~ c", []string{":31: invalid YAML"}},
		{"open quote", documents(edit(a, "m6i.xlarge", "'m6i\n"+strings.Repeat("      k: v\n", 30)), b), "a~ b", []string{":12: invalid YAML"}},
		{"stray line", edit(a, "  providerSpec:", "oops\n  providerSpec:"), "a~", []string{":10: invalid YAML"}},
		{"broken before the name", documents(a, edit(b, "  name", "\tname")), "a", []string{":20: invalid YAML"}},
		{"no status", upTo(a, "xlarge\n"), "a~", []string{":1: MAPI Machine a is cut short"}},
		{"cut in metadata", upTo(a, "name: a\n"), "a~", []string{"cut short"}},
		{"cut in a key", upTo(a, "  pha"), "a~", []string{"cut short"}},
		{"cut after the header", documents(a, upTo(b, "Machine\n")), "a", []string{":16: a Machine has no metadata.name"}},
		{"cut List", upTo(list(a, b), "Running\n"), "a b~", []string{"cut short", ":30: the List is not complete"}},
		{"dots", "$ cat f\n" + edit(a, "  providerSpec:", "...\n  providerSpec:") + b, "a~ b", []string{"cut short"}},
		{"dots at the end", "$ cat f\n" + a + "...\n$ cat g\n" + b, "a~ b", []string{"cut short"}},
		{"snip", edit(a, "status:", "  [snip]\nstatus:"), "a~", []string{"cut short"}},
		{"snipped value", edit(a, "  name:", "  labels: <omitted>\n  name:"), "a~", []string{"cut short"}},
		{"head", "$ oc get machine a -oyaml | head -14\n" + a, "a~", []string{"cut short"}},
		{"cut JSON", upTo(jsonList, `"phase": "Ru`), "a b c~", []string{"the JSON ends early"}},
		{"bad JSON", edit(jsonList, `"uid-b"`, `"uid-b" x`), "a b~ c", []string{":33: invalid JSON"}},
		{"elided JSON", edit(asJSON(t, a), `"phase": "Running"`, "...") + asJSON(t, b), "a~ b", []string{":19: invalid JSON"}},
		{"wrong type", edit(a, "Running", "[1]"), "a~", []string{"status.phase: want a string"}},
		{"no apiVersion", documents(a, b[strings.Index(b, "kind"):]), "a", []string{"has no apiVersion"}},
		{"misspelled kind", documents(a, edit(b, "Machine", "machine")), "a", []string{"misspelled"}},
		{"full-width kind", documents(a, edit(b, "Machine", "Ｍachine")), "a", []string{"misspelled"}},
		{"tab before the kind", list(a, edit(b, "kind", "\tkind")), "a", []string{":18: invalid YAML"}},
		{"Node without a kind", documents(a, edit(node("n1", "worker"), "kind: Node\n", "")), "a", []string{"has no kind"}},
		{"broken metadata line", documents(a, edit(b, "metadata:", "metadata")), "a", []string{":18: invalid YAML"}},
		{"repeated key", edit(a, "  uid", "  name: z\n  uid"), "z", []string{`:8: the key "name" is given twice`}},
		{"manifest", edit(upTo(a, "xlarge\n"), "  uid: uid-a\n", "", "  resourceVersion: \"10\"\n", ""), "a", nil},
		{"status never written", edit(upTo(a, "xlarge\n"), "  name:", "  managedFields: [{fieldsV1: {'f:spec': {}}}]\n  name:"), "a", nil},
	} {
		t.Run(tc.name, func(t *testing.T) {
			d := loadText(t, tc.text)
			wantNames(t, d, tc.want)
			wantProblems(t, d, tc.problems...)
			wantIncomplete(t, d, len(tc.problems) > 0 && tc.name != "repeated key")
		})
	}
}

func TestElisionKeepsWhatFollows(t *testing.T) {
	t.Parallel()
	d := loadText(t, edit(machine("a"), "status:", "...\nstatus:"))
	if o := d.Objects[0]; !o.CutShort || o.Machine.Phase != "Running" {
		t.Errorf("CutShort=%t and phase %q, want a Running Machine that is cut short", o.CutShort, o.Machine.Phase)
	}
}

func TestAListCutAnywhereIsNeverMisread(t *testing.T) {
	t.Parallel()
	whole := list(machine("first"), machine("second"))
	for _, text := range []string{whole, asJSON(t, whole)} {
		for end := range strings.LastIndex(text, "Running") + len("Runnin") {
			d, err := tryText(t, text[:end])
			if err != nil {
				continue
			}
			if d.Kinds[1].Listed || len(d.Problems) == 0 {
				t.Fatalf("passes for complete:\n%s", text[:end])
			}
			for _, o := range d.Objects {
				m := o.Machine
				if o.Name != "first" && o.Name != "second" || m.Phase != "Running" && (m.Phase != "" || o.FullyDecoded()) ||
					strings.Contains(m.ProviderSpec, `"m`) && !strings.Contains(m.ProviderSpec, "m6i.xlarge") {
					t.Fatalf("read %s from:\n%s", o.JSON(), text[:end])
				}
			}
		}
	}
}

func TestSecretsAreDroppedUndecoded(t *testing.T) {
	t.Parallel()
	secret := "apiVersion: v1\ndata:\n  hunter2: *hunter2\n  bad: [hunter2\n  m: |\n" + indent(machine("inner"), "    ") + "kind: Secret\nmetadata:\n  name: s\n"
	flowSecret := "{apiVersion: v1, kind: Secret, metadata: {name: s}, hunter2: a, hunter2: b}\n"
	for _, text := range []string{
		documents(secret, machine("a"), edit(secret, "Secret", "ConfigMap"), flowSecret),
		list(secret, machine("a"), flowSecret),
		asJSON(t, machine("a")) + `{"apiVersion": "v1", "kind": "Secret", "metadata": {}, "data": {"hunter2": hunter2}}`,
	} {
		d := loadText(t, text)
		wantNames(t, d, "a")
		wantProblems(t, d)
	}
	if _, err := tryText(t, secret); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a Secret alone gives %v", err)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	laughs := "      l0: &l0 [x, x, x, x, x, x, x, x, x]\n"
	merges := "      l0: &l0 {}\n"
	for i := 1; i < 30; i++ {
		aliases := strings.Repeat(fmt.Sprintf("*l%d, ", i-1), 9)
		laughs += fmt.Sprintf("      l%d: &l%[1]d [%s]\n", i, aliases)
		merges += fmt.Sprintf("      l%d: &l%[1]d {<<: [%s]}\n", i, aliases)
	}
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	b := machine("b")
	for name, tc := range map[string]struct{ text, want string }{
		"aliases":     {edit(b, "status:", laughs+"status:"), "aliases expand"},
		"merges":      {edit(b, "status:", merges+"status:"), "aliases expand"},
		"alias cycle": {edit(b, "m6i.xlarge", "&a [*a]"), "nested deeper"},
		"YAML depth":  {edit(b, "m6i.xlarge", nested(scan.MaxDepth)), "nested deeper"},
		"JSON depth":  {edit(asJSON(t, b), `"m6i.xlarge"`, nested(scan.MaxDepth)), "nested deeper"},
		"size":        {edit(b, "m6i.xlarge", strings.Repeat("x", scan.MaxObjectSize)), "limit of 4 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			d := loadText(t, documents(machine("a"), tc.text))
			wantNames(t, d, "a")
			wantProblems(t, d, tc.want)
		})
	}
	t.Run("objects", func(t *testing.T) {
		_, err := tryText(t, strings.Repeat("kind: Node\nmetadata: {}\n---\n", scan.MaxObjects+1))
		wantError(t, err, "limit of 250000 objects")
		_, err = tryText(t, "items:\n"+strings.Repeat("- kind: Pod\n", scan.MaxObjects+1)+sequence(machine("a")))
		wantError(t, err, "limit of 250000 objects")
	})
	t.Run("problems", func(t *testing.T) {
		d := loadText(t, machine("a")+strings.Repeat("---\nkind: Node\nmetadata: {}\n", 3*maxProblems))
		if len(d.Problems) != maxProblems+1 {
			t.Errorf("%d problems, want %d and a note", len(d.Problems), maxProblems)
		}
	})
}
