package dump

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/machinetui/machinetui/internal/dump/scan"
	"github.com/machinetui/machinetui/internal/object"
)

// A snapshot is a List whose first field says when it was taken and how much of each kind it holds,
// so that nothing about it has to be inferred.
const (
	snapshotFile    = "machinetui-snapshot.json"
	snapshotField   = "machinetuiSnapshot"
	snapshotVersion = 1
)

// Snapshot is all that Load needs to give the same findings again. Of its objects' strings, only those on
// an allow-list are written.
type Snapshot struct {
	Objects []*object.Object
	Kinds   []object.Health
	// Now is zero if nothing tells when the objects were read.
	Now        time.Time
	Namespaces object.Namespaces
	// Clockless is that of the dump that it was made from.
	Clockless bool
	// Problems are those of the dump that it was made from.
	Problems []Problem
	// Workloads are those that explain stuck drains, by Node.
	Workloads map[string]*object.Workload
	// Inquiries hold what the objects around the unwell ones report, and nothing of their specs.
	Inquiries []*object.Inquiry
	// QuotedKeys are the keys that findings are about.
	QuotedKeys map[string]bool
}

type snapshotHeader struct {
	Version       int                         `json:"version"`
	Taken         time.Time                   `json:"taken,omitzero"`
	Clockless     bool                        `json:"clockless,omitzero"`
	MAPINamespace string                      `json:"mapiNamespace"`
	CAPINamespace string                      `json:"capiNamespace"`
	Kinds         []savedKind                 `json:"kinds"`
	Problems      []Problem                   `json:"problems,omitempty"`
	Workloads     map[string]*object.Workload `json:"workloads,omitempty"`
	Inquiries     []*object.Inquiry           `json:"inquiries,omitempty"`
}

type savedKind struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	// Role is set for a provider's kind.
	Role       string    `json:"role,omitempty"`
	State      string    `json:"state"`
	Listed     bool      `json:"listed"`
	Namespaces string    `json:"namespaces,omitempty"`
	Restricted bool      `json:"restricted,omitempty"`
	Plural     string    `json:"plural,omitempty"`
	Since      time.Time `json:"since,omitzero"`
	Reason     string    `json:"reason,omitempty"`
}

var providerRoles = map[object.Role]string{
	object.InfraMachine:  "infraMachine",
	object.InfraTemplate: "infraTemplate",
	object.InfraCluster:  "infraCluster",
	object.InfraPool:     "infraPool",
	object.ControlPlane:  "controlPlane",
	object.Bootstrap:     "bootstrap",
}

func saveKind(h object.Health) savedKind {
	return savedKind{
		Group: h.Kind.Group, Kind: h.Kind.Name, Role: providerRoles[h.Kind.Role], State: h.State.String(),
		Listed: h.Listed, Namespaces: h.Namespaces, Restricted: h.Restricted, Plural: h.Plural, Since: h.Since, Reason: h.Reason,
	}
}

func (k savedKind) health() object.Health {
	h := object.Health{
		Kind: object.KindOf(k.Group, k.Kind), State: object.Partial,
		Listed: k.Listed, Namespaces: k.Namespaces, Restricted: k.Restricted, Plural: k.Plural, Since: k.Since, Reason: k.Reason,
	}
	for role, name := range providerRoles {
		if name == k.Role {
			h.Kind.Role = role
		}
	}
	for state := object.Live; state <= object.Partial; state++ {
		if state.String() == k.State {
			h.State = state
		}
	}
	return h
}

// health leaves out the kinds that only a later build knows.
func (h *snapshotHeader) health() []object.Health {
	var kinds []object.Health
	for _, saved := range h.Kinds {
		if health := saved.health(); health.Kind.Role != object.Unrelated {
			kinds = append(kinds, health)
		}
	}
	return kinds
}

// Write writes the snapshot as a tar.gz archive of one JSON file, with one object to a line.
func (s *Snapshot) Write(ctx context.Context, w io.Writer) error {
	header, items, err := s.encode(ctx)
	if err != nil {
		return err
	}
	return writeArchive(ctx, w, cmp.Or(s.Now, time.Now()), header, items)
}

func writeArchive(ctx context.Context, w io.Writer, taken time.Time, header []byte, items [][]byte) error {
	// The text is in pieces, because a tar entry begins with its size.
	parts := [][]byte{fmt.Appendf(nil, "{%q: %s,\n"+`"apiVersion": "v1", "kind": "List", "items": [`, snapshotField, header)}
	separator := []byte("\n")
	for _, item := range items {
		parts = append(parts, separator, item)
		separator = []byte(",\n")
	}
	parts = append(parts, []byte("\n]}\n"))
	entry := &tar.Header{Name: snapshotFile, Mode: 0o600, ModTime: taken.Truncate(time.Second)}
	for _, part := range parts {
		entry.Size += int64(len(part))
	}
	buffered := bufio.NewWriter(w)
	compressed := gzip.NewWriter(buffered)
	archive := tar.NewWriter(compressed)
	if err := archive.WriteHeader(entry); err != nil {
		return err
	}
	for _, part := range parts {
		_, err := archive.Write(part)
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
	}
	return cmp.Or(archive.Close(), compressed.Close(), buffered.Flush())
}

// encode returns the JSON of the header and of each object.
func (s *Snapshot) encode(ctx context.Context) ([]byte, [][]byte, error) {
	header := snapshotHeader{
		Version:       snapshotVersion,
		Taken:         s.Now.UTC(),
		Clockless:     s.Clockless,
		MAPINamespace: s.Namespaces.Of(object.MAPI),
		CAPINamespace: s.Namespaces.Of(object.CAPI),
		Problems:      s.Problems,
		Workloads:     s.Workloads,
		Inquiries:     s.Inquiries,
	}
	for _, h := range s.Kinds {
		if h.Kind.Role != object.JobLease {
			header.Kinds = append(header.Kinds, saveKind(h))
		}
	}
	plain, err := json.Marshal(header)
	if err != nil {
		return nil, nil, err
	}
	// The header quotes errors, and they quote URLs.
	var head bytes.Buffer
	if err := rewriteStrings(&head, plain, func(_ []string, value string) string { return scrub(value) }); err != nil {
		return nil, nil, err
	}
	objects := slices.Clone(s.Objects)
	slices.SortFunc(objects, func(a, b *object.Object) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})

	r := newRedactor(s.QuotedKeys)
	saved := make([][]byte, len(objects))
	for i, o := range objects {
		saved[i] = o.Save()
		if err := cmp.Or(context.Cause(ctx), r.see(o, saved[i])); err != nil {
			return nil, nil, err
		}
	}
	for i, o := range objects {
		saved[i], err = r.redact(o, saved[i])
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return nil, nil, err
		}
	}
	return bytes.TrimSpace(head.Bytes()), saved, nil
}

var snapshotStart = regexp.MustCompile(`^\W*"` + snapshotField + `"`)

func isSnapshot(r *bufio.Reader) bool {
	head, _ := r.Peek(64) // A shorter text comes with an error, which is met again when it is read.
	return snapshotStart.Match(head)
}

// readSnapshot keeps the objects that precede any damage, but then believes nothing of how complete they are.
func (l *loader) readSnapshot(ctx context.Context, in *input, m member, r io.Reader) error {
	f := &file{name: m.name, documents: []*rawDocument{{}}}
	in.files = append(in.files, f)
	limited := &io.LimitedReader{R: decodeText(r), N: maxFileSize + 1}
	header, objects, err := decodeSnapshot(limited)
	l.documents += len(objects)
	switch {
	case l.documents > scan.MaxObjects:
		return errObjects
	case header.Version > snapshotVersion:
		return fmt.Errorf("%s is a snapshot of version %d, and this build reads version %d; upgrade machinetui", m.name, header.Version, snapshotVersion)
	case limited.N == 0:
		f.ReportLoss(0, errFileSize.Error())
	case err != nil:
		f.ReportLoss(0, damaged(err).Error())
	default:
		f.snapshot = header
	}

	whole := map[object.Role]bool{}
	for _, h := range header.health() {
		if h.Listed && f.snapshot != nil {
			whole[h.Kind.Role] = true
			f.emptyKinds = append(f.emptyKinds, h.Kind)
		}
	}
	for _, o := range objects {
		decoded := decodedObject{Object: o, origin: scan.Picked, newest: header.Taken}
		if whole[o.Role] {
			decoded.origin = scan.Listed
		}
		f.documents[0].objects = append(f.documents[0].objects, decoded)
	}
	return ctx.Err()
}

// errNotSnapshot stands in for the decoder's own messages, which quote the text.
var errNotSnapshot = errors.New("it is not as machinetui snapshot wrote it")

// decodeSnapshot never returns a nil header.
func decodeSnapshot(r io.Reader) (*snapshotHeader, []*object.Object, error) {
	d := jsontext.NewDecoder(r, lenient)
	header := &snapshotHeader{}
	var objects []*object.Object
	hasItems := false
	err := scan.ReadFields(d, func(name string) error {
		var err error
		switch name {
		case snapshotField:
			err = header.read(d)
		case "items":
			hasItems = true
			objects, err = restoreItems(d, header)
		default:
			err = d.SkipValue()
		}
		return err
	})
	_, badSyntax := errors.AsType[*jsontext.SyntacticError](err)
	if badSyntax && !errors.Is(err, io.ErrUnexpectedEOF) || err == nil && !hasItems {
		err = errNotSnapshot
	}
	return header, objects, err
}

func (h *snapshotHeader) read(d *jsontext.Decoder) error {
	value, err := d.ReadValue()
	if err != nil {
		return err
	}
	if json.Unmarshal(value, h) != nil || h.Version != snapshotVersion || len(h.Kinds) == 0 || slices.Contains(h.Inquiries, nil) {
		return errNotSnapshot
	}
	for _, w := range h.Workloads {
		if w == nil || slices.Contains(w.Pods, nil) || slices.Contains(w.Budgets, nil) || slices.Contains(w.Rules, nil) {
			return errNotSnapshot
		}
	}
	return nil
}

func restoreItems(d *jsontext.Decoder, header *snapshotHeader) ([]*object.Object, error) {
	var kinds []object.Kind
	for _, h := range header.health() {
		kinds = append(kinds, h.Kind)
	}
	var objects []*object.Object
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != ']' && len(objects) <= scan.MaxObjects {
		var item jsontext.Value
		item, err = d.ReadValue()
		if err != nil {
			break
		}
		o, restoreErr := object.Restore(item, kinds)
		switch {
		case errors.Is(restoreErr, object.ErrUnrelated):
		case restoreErr != nil || o.Name == "":
			err = errNotSnapshot
		default:
			objects = append(objects, o)
		}
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return objects, err
}

// soleSnapshot is the header of the one snapshot that all objects still in play came from, or nil.
func (m *merger) soleSnapshot(inputs []*input) *snapshotHeader {
	for _, in := range inputs {
		for _, f := range in.files {
			isSole := f.snapshot != nil && !slices.ContainsFunc(m.all, func(o *decodedObject) bool { return o.file != f })
			if isSole && !in.incomplete {
				return f.snapshot
			}
		}
	}
	return nil
}
