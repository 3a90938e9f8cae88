package dump

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// StreamRedactor keeps of each object what a snapshot would, for a file that is written as objects change.
// A snapshot sees every object before it writes any. This cannot, so it tells which to write again.
type StreamRedactor struct {
	*redactor
	// fingerprints are those in the version of each object that was last written.
	fingerprints map[object.Key][]string
}

// NewStreamRedactor returns one that has seen nothing.
func NewStreamRedactor() *StreamRedactor {
	return &StreamRedactor{redactor: newRedactor(map[string]bool{}), fingerprints: map[object.Key][]string{}}
}

// Quote notes that a finding is about an annotation, and reports whether that is new. Objects that have it must be seen again.
func (r *StreamRedactor) Quote(key string) bool {
	known := r.quoted[key]
	r.quoted[key] = true
	return !known
}

// passingFields hold values that no other field repeats, and that would only pile up.
var passingFields = []string{"resourceVersion", "uid", "message", "note"}

// See notes the values that an object makes public. It returns the objects that were written with a fingerprint
// of one, and that would now differ from their mirrors for that alone.
func (r *StreamRedactor) See(o *object.Object, saved []byte) (outdated []object.Key, err error) {
	publish := func(value string) {
		if r.public[value] || allowedValue(value) {
			return
		}
		r.public[value] = true
		fingerprint := text.Fingerprint(value)
		for key, held := range r.fingerprints {
			if slices.Contains(held, fingerprint) {
				outdated = append(outdated, key)
			}
		}
	}
	if o.Role == object.Event || o.Role == object.JobLease {
		return nil, nil
	}
	err = rewriteStrings(io.Discard, saved, func(path []string, value string) string {
		key, isAnnotation := annotationKey(path)
		switch {
		case r.public[value], slices.Contains(passingFields, key):
		case isAnnotation && r.quoted[key] && allowedInFinding(key, value):
			publish(value)
		case r.treatment(o, path) == keep && scrub(value) == value:
			publish(value)
			if key == "providerID" {
				publish(value[strings.LastIndex(value, "/")+1:])
			}
		}
		return value
	})
	return outdated, err
}

var fingerprintPattern = regexp.MustCompile(`\(withheld:[0-9a-f]{6}\)`)

// Redact takes what Object.Save wrote, and returns it with nothing in it that may be a secret.
func (r *StreamRedactor) Redact(o *object.Object, saved []byte) ([]byte, error) {
	redacted, err := r.redact(o, saved)
	r.Forget(o.Key())
	for _, fingerprint := range fingerprintPattern.FindAll(redacted, -1) {
		r.fingerprints[o.Key()] = append(r.fingerprints[o.Key()], string(fingerprint))
	}
	return redacted, err
}

// Forget is for an object that is gone.
func (r *StreamRedactor) Forget(key object.Key) { delete(r.fingerprints, key) }

// Scrubbed is a value as JSON, without the credentials that its messages may quote.
func Scrubbed(value any) ([]byte, error) {
	plain, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = rewriteStrings(&out, plain, func(_ []string, value string) string { return scrub(value) })
	return bytes.TrimSpace(out.Bytes()), err
}

// SavedKinds is the health of some kinds as a file holds it.
type SavedKinds []savedKind

// SaveKinds is the reverse of Health.
func SaveKinds(kinds map[object.Kind]object.Health) SavedKinds {
	var saved SavedKinds
	for h := range maps.Values(kinds) {
		saved = append(saved, saveKind(h))
	}
	slices.SortFunc(saved, func(a, b savedKind) int { return strings.Compare(a.Group+"/"+a.Kind, b.Group+"/"+b.Kind) })
	return saved
}

// Health leaves out the kinds that only a later build knows.
func (s SavedKinds) Health() []object.Health {
	var kinds []object.Health
	for _, saved := range s {
		h := saved.health()
		if saved.State == object.Loading.String() {
			h.State = object.Loading
		}
		if h.Kind.Role != object.Unrelated {
			kinds = append(kinds, h)
		}
	}
	return kinds
}
