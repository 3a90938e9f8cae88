package dump

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

// listItem is the step of a path that leads into a list.
const listItem = "[]"

// treatment is what a snapshot does with the string in one field.
type treatment uint8

const (
	// withhold is for what nothing reads.
	withhold treatment = iota
	// fingerprint is for what the rules or diff compare.
	fingerprint
	keep
)

// redactor replaces the strings that the allow-list does not name. It must see every object before it
// redacts any, so that a value which is compared is either kept everywhere or replaced everywhere.
type redactor struct {
	// quoted are the annotations that findings are about.
	quoted map[string]bool
	// public are the values that the snapshot keeps in some field.
	public     map[string]bool
	treatments map[string]treatment
	scrubbed   map[string]string
}

func newRedactor(quoted map[string]bool) *redactor {
	return &redactor{quoted: quoted, public: map[string]bool{}, treatments: map[string]treatment{}, scrubbed: map[string]string{}}
}

// scrub remembers its answers, since every machine has the same messages.
func (r *redactor) scrub(value string) string {
	clean, known := r.scrubbed[value]
	if !known {
		clean = scrub(value)
		r.scrubbed[value] = clean
	}
	return clean
}

// see notes the values that an object makes public.
func (r *redactor) see(o *object.Object, saved []byte) error {
	if o.Role == object.JobLease {
		return nil
	}
	return rewriteStrings(io.Discard, saved, func(path []string, value string) string {
		key, isAnnotation := annotationKey(path)
		switch {
		case isAnnotation && r.quoted[key] && allowedInFinding(key, value):
			r.public[value] = true
		case r.treatment(o, path) == keep && r.scrub(value) == value:
			r.public[value] = true
			if path[len(path)-1] == "providerID" {
				r.public[value[strings.LastIndex(value, "/")+1:]] = true
			}
		}
		return value
	})
}

// redact returns what Object.Save wrote, with nothing in it that may be a secret.
func (r *redactor) redact(o *object.Object, saved []byte) ([]byte, error) {
	if o.Role == object.JobLease {
		return redactLease(o)
	}
	out := bytes.NewBuffer(make([]byte, 0, len(saved)+1))
	err := rewriteStrings(out, saved, func(path []string, value string) string {
		switch how := r.treatment(o, path); {
		case how == keep:
			return r.scrub(value)
		case allowedValue(value), r.public[value], text.IsWithheld(value):
			return value
		case text.Masked(value):
			return maskedValue
		case how == fingerprint:
			return text.Fingerprint(value)
		default:
			return text.Withheld
		}
	})
	return bytes.TrimSpace(out.Bytes()), err
}

// redactLease keeps a Lease's times, and the fields that this build knows of the job that it announces.
func redactLease(o *object.Object) ([]byte, error) {
	lease := object.Object{Ref: o.Ref, Role: o.Role, UID: o.UID, Spec: o.Spec}
	for _, job := range object.JobsOf([]*object.Object{o}) {
		description, err := Scrubbed(job)
		if err != nil {
			return nil, err
		}
		lease.Annotations = map[string]string{object.JobLabel: string(description)}
	}
	return lease.Save(), nil
}

func (r *redactor) treatment(o *object.Object, path []string) treatment {
	key := append(append(make([]byte, 0, 256), o.APIVersion...), o.Kind...)
	for _, step := range path {
		key = append(append(key, 0), step...)
	}
	how, known := r.treatments[string(key)]
	if !known {
		how = treatmentOf(o, path)
		r.treatments[string(key)] = how
	}
	return how
}

func treatmentOf(o *object.Object, path []string) treatment {
	var allowed bool
	otherwise := fingerprint
	key, isAnnotation := annotationKey(path)
	side, inProvider := providerPath(o, path)
	switch {
	case isAnnotation:
		allowed = allowedAnnotation(key)
	case side != "":
		allowed = allowedProviderField(side, o.Kind, inProvider)
	default:
		allowed = allowedField(path)
		if path[0] != "spec" || !slices.Contains(comparedWhole, o.Role) {
			otherwise = withhold
		}
	}
	if allowed {
		return keep
	}
	return otherwise
}

// comparedWhole are the roles of which diff compares every field of the spec.
var comparedWhole = []object.Role{object.MAPIHealthCheck, object.CAPIHealthCheck, object.ClusterAutoscaler, object.ConfigPool, object.ControlPlaneSet}

func annotationKey(path []string) (key string, ok bool) {
	n := len(path)
	return path[n-1], n >= 3 && path[n-3] == "metadata" && path[n-2] == "annotations"
}

// providerPath is the rest of a path that leads into a provider's configuration. The side is empty for any other.
func providerPath(o *object.Object, path []string) (object.Side, []string) {
	if i := slices.Index(path, "providerSpec"); i >= 0 && i+1 < len(path) && o.Role.Side() == object.MAPI {
		return object.MAPI, path[i+2:]
	}
	root := []string{"spec"}
	switch o.Role {
	case object.InfraTemplate:
		root = []string{"spec", "template", "spec"}
	case object.InfraMachine, object.InfraPool:
	default:
		return "", nil
	}
	if len(path) > len(root) && slices.Equal(path[:len(root)], root) {
		return object.CAPI, path[len(root):]
	}
	return "", nil
}

var (
	urlQuery       = regexp.MustCompile(`(://[^\s"?]*\?)([^\s"]+)`)
	bootstrapToken = regexp.MustCompile(`\b[a-z0-9]{6}\.[a-z0-9]{16}\b($|[^.-])`)
	// quotedCredential is a header, a setting or a JWT, as an error quotes them. Its groups hold what precedes the value.
	quotedCredential = regexp.MustCompile(`(?i)(\b(?:bearer|basic) )[\w.~+/=-]{20,}|\beyJ[\w-]+\.[\w-]+\.[\w-]*|` +
		`((?:password|passwd|token|secret|(?:access|api|secret)_?key)(?:=|\\?": ?)\\?"?)[^\s"\\,(]+`)
)

// scrub removes what an allowed field, such as a URL or a controller's message, can still give away.
func scrub(value string) string {
	if strings.Contains(value, "://") {
		value = urlQuery.ReplaceAllStringFunc(text.WithoutUserinfo(value), func(url string) string {
			address, query, _ := strings.Cut(url, "?")
			if text.IsWithheld(query) {
				return url
			}
			return address + "?" + text.Fingerprint(query)
		})
	}
	// A name may have the shape of a token, and has no spaces.
	if strings.Contains(value, " ") {
		value = bootstrapToken.ReplaceAllString(value, text.Withheld+"$1")
		value = quotedCredential.ReplaceAllString(value, "${1}${2}"+text.Withheld)
	}
	return value
}

// rewriteStrings copies JSON, and passes each string value in it through replace.
func rewriteStrings(w io.Writer, data []byte, replace func(path []string, value string) string) error {
	return rewrite(w, data, func(_ []string, key string) string { return key }, replace)
}

// rewrite is rewriteStrings that also passes each key through rename. Paths are spelled as in the input.
func rewrite(w io.Writer, data []byte, rename, replace func(path []string, text string) string) error {
	d := jsontext.NewDecoder(bytes.NewBuffer(data), lenient)
	e := jsontext.NewEncoder(w, lenient)
	var path []string
	for {
		container, length := d.StackIndex(d.StackDepth())
		isName := container == '{' && length%2 == 0
		token, err := d.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch kind := token.Kind(); {
		case kind == '{' || kind == '[':
			path = append(path, listItem)
		case kind == '}' || kind == ']':
			path = path[:len(path)-1]
		case isName:
			path[len(path)-1] = token.String()
			token = jsontext.String(rename(path, path[len(path)-1]))
		case kind == '"':
			token = jsontext.String(replace(path, token.String()))
		}
		if err := e.WriteToken(token); err != nil {
			return err
		}
	}
}
