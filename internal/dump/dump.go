// Package dump reads objects from must-gathers, archives, YAML, JSON and pasted terminal sessions.
package dump

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/machinetui/machinetui/internal/object"
)

// Options says where standard input is and which objects to keep.
type Options struct {
	Stdin                        io.Reader
	MAPINamespace, CAPINamespace string
	AllNamespaces                bool
	Progress                     func(files int, bytes int64)
}

// Dump is what the input held.
type Dump struct {
	Objects                      []*object.Object
	Kinds                        []object.Health
	Now                          time.Time
	MAPINamespace, CAPINamespace string
	Problems                     []Problem
}

// Problem is input that was broken or skipped.
type Problem struct {
	Path    string
	Line    int
	Message string
}

func (p Problem) String() string { return fmt.Sprintf("%s:%d: %s", p.Path, p.Line, p.Message) }

// Load reads every path.
func Load(_ context.Context, paths []string, opts Options) (*Dump, error) {
	d := &Dump{MAPINamespace: cmp.Or(opts.MAPINamespace, object.MAPINamespace), CAPINamespace: cmp.Or(opts.CAPINamespace, object.CAPINamespace)}
	for _, root := range paths {
		if root == "-" {
			d.read(root, opts.Stdin)
			continue
		}
		err := filepath.WalkDir(root, func(path string, e fs.DirEntry, err error) error {
			if err != nil || e.IsDir() || (path != root && filepath.Ext(path) != ".yaml") {
				return err
			}
			data, err := os.ReadFile(path)
			d.read(path, bytes.NewReader(data))
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	for _, kind := range object.FixedKinds {
		d.Kinds = append(d.Kinds, object.Health{Kind: kind, State: object.Uncollected})
	}
	found := false
	for _, o := range d.Objects {
		found = found || o.Role.IsSet() || o.Role.IsMachine() || o.Role == object.Node
		h := object.Health{Kind: object.KindOf(o.Group(), o.Kind), State: object.Live, Listed: true}
		if i := slices.IndexFunc(d.Kinds, func(k object.Health) bool { return k.Kind == h.Kind }); i >= 0 {
			d.Kinds[i] = h
		} else {
			d.Kinds = append(d.Kinds, h)
		}
		for _, t := range []time.Time{o.Created, o.Touched} {
			if t.After(d.Now) {
				d.Now = t
			}
		}
	}
	if !found {
		return nil, errors.New("the input holds no MachineSet, Machine or Node")
	}
	return d, nil
}

func (d *Dump) read(path string, r io.Reader) {
	decoder := yaml.NewYAMLOrJSONDecoder(bufio.NewReader(r), 4096)
	for {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			if !errors.Is(err, io.EOF) {
				d.Problems = append(d.Problems, Problem{Path: path, Message: err.Error()})
			}
			return
		}
		var list struct{ Items []json.RawMessage }
		_ = json.Unmarshal(raw, &list)
		for _, item := range append(list.Items, raw) {
			if o, err := object.Decode(item); err == nil {
				d.Objects = append(d.Objects, o)
			}
		}
	}
}
