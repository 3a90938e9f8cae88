// Package dump reads objects from must-gathers, archives, YAML, JSON and pasted terminal output, and
// says how complete they are.
//
// Files are chosen by path (layout.go), cleaned (clean.go) and cut into one piece per object
// (split*.go). The pieces are decoded in parallel (piece.go) and then merged in input order
// (merge.go). So a broken object costs only itself, and other kinds are never parsed.
package dump

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/machinetui/machinetui/internal/object"
)

// Options says where standard input is and which objects to keep.
type Options struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// MAPINamespace and CAPINamespace are preferred, and default to OpenShift's. If a side has no
	// set or Machine there, the namespace that holds most is used.
	MAPINamespace, CAPINamespace string
	// AllNamespaces keeps the objects of every namespace.
	AllNamespaces bool
	// Progress is called a few times a second, on the goroutine that called Load, with the number
	// of files passed and of bytes read.
	Progress func(files int, bytes int64)
}

// Dump is what the input held.
type Dump struct {
	// Objects holds the newest version of each object, in order of first appearance.
	Objects []*object.Object
	// Kinds covers the fixed kinds and each infra kind that was seen or referred to.
	Kinds []object.Health
	// Now is when the dump was taken, or zero if nothing tells.
	Now time.Time
	// MAPINamespace and CAPINamespace are the namespaces that were used.
	MAPINamespace, CAPINamespace string
	Problems                     []Problem
}

// Problem is input that was broken or skipped. Line is zero when it concerns a whole file, and Path
// is empty when it concerns the whole input.
type Problem struct {
	Path    string
	Line    int
	Message string
}

func (p Problem) String() string {
	switch {
	case p.Path == "":
		return p.Message
	case p.Line == 0:
		return p.Path + ": " + p.Message
	default:
		return fmt.Sprintf("%s:%d: %s", p.Path, p.Line, p.Message)
	}
}

const progressInterval = 200 * time.Millisecond

// Load reads the paths, each a directory, an archive, a file or "-". Broken input is left out and
// listed in Problems. It is an error if a path cannot be opened, or if no MachineSet, Machine or
// Node remains.
func Load(ctx context.Context, paths []string, opts Options) (*Dump, error) {
	l := newLoader(opts)
	// Reading has its own goroutine because a read from a terminal or a pipe cannot be cancelled.
	done := make(chan error, 1)
	go func() { done <- l.readAll(ctx, paths) }()
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			if err != nil {
				return nil, err
			}
			return merge(l.inputs, l.opts)
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-ticker.C:
			if opts.Progress != nil {
				opts.Progress(int(l.files.Load()), l.bytes.Load())
			}
		}
	}
}
