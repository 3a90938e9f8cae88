package dump

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	utilsets "k8s.io/apimachinery/pkg/util/sets"
)

// Redact copies an archive that Snapshot.Write wrote, with a pseudonym for every name, address and ID.
// It goes through every string and key, so a field that it has never heard of is redacted too.
func Redact(ctx context.Context, w io.Writer, archive io.Reader) error {
	plain, err := gzip.NewReader(archive)
	if err != nil {
		return err
	}
	files := tar.NewReader(plain)
	entry, err := files.Next()
	if err != nil {
		return err
	}
	var file struct {
		Header jsontext.Value   `json:"machinetuiSnapshot"`
		Items  []jsontext.Value `json:"items"`
	}
	if err := json.UnmarshalRead(files, &file, lenient); err != nil {
		return err
	}
	documents := [][]byte{file.Header}
	for _, item := range file.Items {
		documents = append(documents, item)
	}

	p := &pseudonymizer{words: newPseudonyms(), learned: utilsets.New[occurrence](), replaced: map[occurrence]string{}, uses: map[[2]string]use{}}
	for _, document := range documents {
		if err := cmp.Or(context.Cause(ctx), p.visit(io.Discard, document, p.learn)); err != nil {
			return err
		}
	}
	for i, document := range documents {
		out := bytes.NewBuffer(make([]byte, 0, len(document)+1))
		if err := cmp.Or(context.Cause(ctx), p.visit(out, document, p.replace)); err != nil {
			return err
		}
		documents[i] = bytes.TrimSpace(out.Bytes())
	}
	return writeArchive(ctx, w, entry.ModTime, documents[0], documents[1:])
}

// use is what a string is, to judge by its place.
type use uint8

const (
	// asName is a string that identifies something, even if it is a number.
	asName use = iota
	// asSetting is a name, unless it is a plain number, size or duration.
	asSetting
	asProse
	asVersion
	asFeatureGate
	asCertificateRequest
)

var (
	// ownersMap matches the fields whose keys the cluster's owner chooses.
	ownersMap    = regexp.MustCompile(`(?i)(labels|tags|metadata|selector|workloads)$`)
	nameField    = regexp.MustCompile(`(?i)(names?|namespaces?|node|key|values?|address|ids?|tags|path)$`)
	proseField   = regexp.MustCompile(`(?i)(message|reason|error|failure|unknown|malformed|type|kind)$`)
	versionField = regexp.MustCompile(`^(version|osImage|\w+Version)$`)
)

// occurrence is a string in one use. Most recur in many objects.
type occurrence struct {
	text string
	use  use
}

// pseudonymizer applies pseudonyms to the JSON of a snapshot.
type pseudonymizer struct {
	words    *pseudonyms
	learned  utilsets.Set[occurrence]
	replaced map[occurrence]string
	// uses go by a field's parent and name.
	uses map[[2]string]use
}

// visit copies a document, and passes each key and string in it through change.
func (p *pseudonymizer) visit(w io.Writer, document []byte, change func(occurrence) string) error {
	rename := func(path []string, key string) string {
		if _, parent := lastSteps(path[:len(path)-1]); parent == "annotations" || p.useOf(parent, "") == asName {
			return change(occurrence{key, asName})
		}
		return change(occurrence{key, asProse})
	}
	return rewrite(w, document, rename, func(path []string, value string) string {
		if strings.HasPrefix(value, "{") && jsontext.Value(value).IsValid(lenient) {
			// A record in an annotation keeps its syntax and its numbers.
			var nested strings.Builder
			if p.visit(&nested, []byte(value), change) == nil {
				return strings.TrimSpace(nested.String())
			}
		}
		switch {
		case slices.Equal(path, []string{"spec", "request"}):
			return change(occurrence{value, asCertificateRequest})
		case len(path) > 1 && path[0] == "status" && path[1] == "featureGates" && path[len(path)-1] == "name":
			return change(occurrence{value, asFeatureGate})
		default:
			return change(occurrence{value, p.useOf(lastSteps(path))})
		}
	})
}

// lastSteps are the field that a path ends in and its parent. List items are no steps.
func lastSteps(path []string) (parent, field string) {
	for _, step := range path {
		if step != listItem {
			parent, field = field, step
		}
	}
	return parent, field
}

func (p *pseudonymizer) useOf(parent, field string) use {
	found, known := p.uses[[2]string{parent, field}]
	if known {
		return found
	}
	switch {
	case parent == "metadata" && field == "resourceVersion":
		found = asVersion
	case ownersMap.MatchString(parent), nameField.MatchString(field):
		found = asName
	case proseField.MatchString(field):
		found = asProse
	case versionField.MatchString(field):
		found = asVersion
	default:
		found = asSetting
	}
	p.uses[[2]string{parent, field}] = found
	return found
}

// stays reports whether the string identifies nothing, whatever its words.
func (o occurrence) stays() bool {
	return o.use == asFeatureGate || o.use == asSetting && allowedValue(o.text)
}

func (p *pseudonymizer) learn(o occurrence) string {
	switch {
	case p.learned.Has(o):
		return o.text
	case o.stays():
	case o.use == asCertificateRequest:
		p.words.learn(requester(o.text), false)
	case o.use == asVersion:
		p.words.learn(strings.ReplaceAll(o.text, ".", " "), true)
	default:
		p.words.learn(o.text, o.use == asProse)
	}
	p.learned.Insert(o)
	return o.text
}

func (p *pseudonymizer) replace(o occurrence) string {
	replaced, known := p.replaced[o]
	switch {
	case known:
		return replaced
	case o.stays():
		replaced = o.text
	case o.use == asCertificateRequest:
		// The request holds the Node's addresses and public key too, and only its name is read.
		replaced = requestBy(p.words.replace(requester(o.text)))
	case o.use == asVersion:
		replaced = p.words.replaceInVersion(o.text)
	default:
		replaced = p.words.replace(o.text)
	}
	p.replaced[o] = replaced
	return replaced
}

// requester is the common name in a CSR's spec.request, or empty.
func requester(encoded string) string {
	decoded, _ := base64.StdEncoding.DecodeString(encoded) // What is not base64 holds no request.
	block, _ := pem.Decode(decoded)
	if block == nil {
		return ""
	}
	request, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return ""
	}
	return request.Subject.CommonName
}

// requestBy is a spec.request that holds a common name and a blank key, and nothing else.
func requestBy(name string) string {
	template := &x509.CertificateRequest{Subject: pkix.Name{CommonName: name}}
	request, err := x509.CreateCertificateRequest(rand.Reader, template, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	if err != nil {
		return ""
	}
	return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: request}))
}
