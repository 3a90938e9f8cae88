package dump

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"net/http"
	"net/netip"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/cryptotest"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/machinetui/machinetui/internal/join"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/platform"
	"github.com/machinetui/machinetui/internal/testing/fixture"
)

func pseudonymsFor(names ...string) *pseudonyms {
	p := newPseudonyms()
	for _, name := range names {
		p.learn(name, false)
	}
	return p
}

func TestPseudonymsKeepShapes(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 1)
	for text, shape := range map[string]string{
		"acme-7xk2p-worker-us-east-2a":          `[a-z]{4}-\d[a-z]{2}\d[a-z]-worker-us-east-2a`,
		"aws:///eu-west-1b/i-0a1b2c3d4e5f60718": `aws:///eu-west-1b/i-0[0-9a-f]{16}`,
		"arn:aws:iam::123456789012:role/Acme":   `arn:aws:iam::\d{12}:role/[A-Z][a-z]{3}`,
		"3f2c1a9e-12-ab":                        `[0-9a-f]{8}-12-[a-f]{2}`,
		"3f2c1a9e-1234-4b00-8000-0123456789ab":  `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`,
		"ip-10-0-1-23.ec2.internal":             `ip-2[45]\d(-\d+){3}\.ec2\.internal`,
		"https://10.0.1.23:6443":                `https://2[45]\d(\.\d+){3}:6443`,
		"52:54:00:12:34:56":                     `\d\d(:\d\d){5}`,
		"(withheld:3fa91c)":                     `\(withheld:[0-9a-f]{6}\)`,
		"AcmeMachineTemplate":                   `[A-Z][a-z]{3}MachineTemplate`,
		"acme at 2026-12-25T03:00:00Z":          `[a-z]{4} at 2026-12-25T03:00:00Z`,
		"東京-m6i.2xlarge":                        `[a-z]{2}-m6i\.2xlarge`,
		"acme/Standard_D4s_v3/westeurope":       `[a-z]{4}/Standard_D4s_v3/westeurope`,
		"acme/us-central1-a/n2-highmem-128":     `[a-z]{4}/us-central1-a/n2-highmem-128`,
		"acme-x-ipv4-0000000001-x-xxxxxxxx":     `[a-z]{4}-x-ipv4-0000000001-x-xxxxxxxx`,
	} {
		if got := pseudonymsFor(text).replace(text); got == text || !regexp.MustCompile("^"+shape+"$").MatchString(got) {
			t.Errorf("%s became %s, want another %s", text, got, shape)
		}
	}
	const address = "fd00:10:20::5"
	got := pseudonymsFor(address).replace(address)
	if _, err := netip.ParseAddr(got); err != nil || strings.Contains(got, ":10:20:") {
		t.Errorf("%s became %s", address, got)
	}
}

func TestOneThingHasOnePseudonymHoweverItIsSpelled(t *testing.T) {
	plain := func(s string) string { return strings.ToLower(strings.NewReplacer("-", "", ".", "").Replace(s)) }
	for _, pair := range [][2]string{
		{"AcmeCluster", "acmecluster"}, {"10.0.1.23", "10-0-1-23"}, {"3F2C1A9E-1234-4B00-8000-0123456789AB", "3f2c1a9e12344b0080000123456789ab"},
	} {
		p := pseudonymsFor(pair[:]...)
		if a, b := p.replace(pair[0]), p.replace(pair[1]); plain(a) != plain(b) || a == pair[0] {
			t.Errorf("%v became %s and %s", pair, a, b)
		}
	}
}

func TestPseudonymsDifferWhenAShapeIsUsedUp(t *testing.T) {
	var names []string
	for n := 100; n < 1000; n++ {
		if n != http.StatusUnauthorized && n != http.StatusForbidden { // Rules read these.
			names = append(names, strconv.Itoa(n))
		}
	}
	p := pseudonymsFor(names...)
	given := slices.Clone(names)
	for _, name := range names {
		got := p.replace(name)
		if slices.Contains(given, got) {
			t.Fatalf("%s became %s, which is in use", name, got)
		}
		given = append(given, got)
	}
}

func TestAnOrdinaryWordGoesOnceItIsAName(t *testing.T) {
	const message = "the backup could not be read"
	p := newPseudonyms()
	p.learn(message, true)
	if got := p.replace(message); got != message {
		t.Errorf("got %q", got)
	}
	p.learn("evicting backup/db-0", true)
	if got := p.replace(message); strings.Contains(got, "backup") || !strings.HasSuffix(got, " could not be read") {
		t.Errorf("got %q", got)
	}
}

// comparingCall matches the functions whose arguments are looked for in a cluster's text.
var comparingCall = regexp.MustCompile(`^(Contains|Has(Pre|Suf)fix|Cut\w*|Trim(Pre|Suf)fix|EqualFold|MustCompile|anyOf)$`)

// comparedLiterals are the strings in a file that may be compared: all but the sentences that it prints.
func comparedLiterals(t *testing.T, path string) []string {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
	check(t, err)
	var found []string
	ast.PreorderStack(file, nil, func(n ast.Node, stack []ast.Node) bool {
		if literal, ok := n.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			text, _ := strconv.Unquote(literal.Value)
			if !strings.Contains(text, " ") || slices.ContainsFunc(stack, isComparingCall) {
				found = append(found, text)
			}
		}
		_, isImport := n.(*ast.ImportSpec)
		return !isImport
	})
	return found
}

func isComparingCall(n ast.Node) bool {
	call, ok := n.(*ast.CallExpr)
	return ok && comparingCall.MatchString(strings.TrimPrefix(filepath.Ext("."+types.ExprString(call.Fun)), "."))
}

func fieldNames(t reflect.Type, seen map[reflect.Type]bool) []string {
	if seen[t] {
		return nil
	}
	seen[t] = true
	var names []string
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return fieldNames(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() && name != "-" {
				names = append(append(names, cmp.Or(name, field.Name)), fieldNames(field.Type, seen)...)
			}
		}
	}
	return names
}

// TestGeneratedTerms adds to the terms each word that the code has come to read. It removes none, since
// others come from the APIs' own types and constants.
func TestGeneratedTerms(t *testing.T) {
	read := slices.Concat(allowedFields, allowedAnnotations)
	for _, saved := range []any{snapshotHeader{}, coordinationv1.LeaseSpec{}, object.Job{}, join.ReplaceRecord{}} {
		read = append(read, fieldNames(reflect.TypeOf(saved), map[reflect.Type]bool{})...)
	}
	for _, p := range platform.All() {
		for _, failure := range p.Failures {
			read = append(read, failure.Phrases...)
		}
	}
	for dir := range strings.FieldsSeq("object join inquiry drift predict readiness convert platform platform/*") {
		paths, err := filepath.Glob("../" + dir + "/*.go")
		check(t, err)
		for _, path := range paths {
			if !strings.HasSuffix(path, "_test.go") {
				read = append(read, comparedLiterals(t, path)...)
			}
		}
	}
	syntax := regexp.MustCompile(`\\[a-zA-Z]|\[[^\]]*-[^\]]*\]|\{[\d,]+\}|%\w`)
	isWord := regexp.MustCompile(`^[a-z]+\d{0,3}$`).MatchString
	words := terms().Clone()
	for _, word := range wordPattern.FindAllString(syntax.ReplaceAllString(strings.Join(read, "\n"), " "), -1) {
		for _, part := range camelParts(word) {
			if isWord(part) && !tinyWord.MatchString(part) && !words.Has(strings.ToLower(word)) {
				words.Insert(part)
			}
		}
	}
	fixture.Golden(t, "pseudonym_terms.txt", strings.Join(slices.Sorted(maps.Keys(words)), "\n")+"\n")
}
