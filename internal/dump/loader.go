package dump

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/machinetui/machinetui/internal/object"
)

// input is what one path held.
type input struct {
	name  string
	files []*file
	// taken is the latest time in its timestamp files.
	taken time.Time
	// incomplete is set when objects of any kind may have been lost.
	incomplete bool
	// archive names one that lay inside, unopened.
	archive string
}

// loader reads inputs one after the other, and has their pieces decoded meanwhile.
type loader struct {
	opts   Options
	inputs []*input
	pieces int
	queue  chan *piece

	files, bytes atomic.Int64
}

func newLoader(opts Options) *loader {
	opts.MAPINamespace = cmp.Or(opts.MAPINamespace, object.MAPINamespace)
	opts.CAPINamespace = cmp.Or(opts.CAPINamespace, object.CAPINamespace)
	return &loader{opts: opts, queue: make(chan *piece, 64)}
}

func (l *loader) readAll(ctx context.Context, paths []string) error {
	var workers sync.WaitGroup
	defer workers.Wait()
	defer close(l.queue)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for p := range l.queue {
				p.decode()
			}
		})
	}
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			continue
		}
		if err := l.readPath(ctx, path); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (l *loader) readPath(ctx context.Context, path string) error {
	in := &input{name: path}
	l.inputs = append(l.inputs, in)
	if path == "-" {
		if l.opts.Stdin == nil {
			return errors.New("standard input is not available; pass a file instead of -")
		}
		in.name = "standard input"
		return l.readStream(ctx, in, l.opts.Stdin)
	}
	f, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot open %s: %w; check the path and its permissions", path, cause(err))
	}
	defer closeReader(f)
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return l.readTree(ctx, in)
	}
	return l.readStream(ctx, in, f)
}

// member is a file in a directory or an archive.
type member struct {
	// name is for messages.
	name  string
	place place
	size  int64
	open  func() (io.ReadCloser, error)
}

// readMember opens a member if its path says so. It returns only errors that end the whole load.
func (l *loader) readMember(ctx context.Context, in *input, m member) error {
	l.files.Add(1)
	switch {
	case m.place.use == asArchive:
		in.archive = m.name
		return ctx.Err()
	case m.place.use == never, !l.wantsEvents(m.place):
		return ctx.Err()
	}
	r, err := m.open()
	if err != nil {
		in.fail(m, fmt.Errorf("cannot be opened: %w; check its permissions, or get a new copy", cause(err)))
		return ctx.Err()
	}
	defer closeReader(r)
	if m.place.use == asTimestamp {
		in.readTimestamp(m.name, r)
		return ctx.Err()
	}
	plain, _, err := decompress(r)
	if err != nil {
		in.fail(m, damaged(err))
		return ctx.Err()
	}
	return l.readFile(ctx, in, m, plain)
}

// wantsEvents rules out the Events of other namespaces, which are most of a must-gather's objects.
// Events about Nodes are in "default".
func (l *loader) wantsEvents(p place) bool {
	return p.resource != "events" || l.opts.AllNamespaces || slices.Contains([]string{
		l.opts.MAPINamespace, l.opts.CAPINamespace, object.MAPINamespace, object.CAPINamespace, "default",
	}, p.namespace)
}

func (l *loader) readFile(ctx context.Context, in *input, m member, r io.Reader) error {
	data, readErr := readText(r, m)
	if errors.Is(readErr, errFileSize) || errors.Is(readErr, errBinary) {
		in.fail(m, readErr)
		return ctx.Err()
	}
	f := split(m.name, clean(data), m.place)
	switch {
	case readErr != nil:
		f.breaks(0, damaged(readErr).Error())
		if n := len(f.pieces); n > 0 && f.pieces[n-1].last {
			f.pieces[n-1].cut = true
		}
	case f.empty() && m.place.use == asObjects:
		f.breaks(0, describeEmpty(data))
	}
	if l.pieces += len(f.pieces); l.pieces > maxObjects || f.overflows {
		return errObjects
	}
	if !f.empty() || f.broken {
		in.files = append(in.files, f)
	}
	for _, p := range f.pieces {
		select {
		case l.queue <- p:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return ctx.Err()
}

var errBinary = errors.New("neither text nor a tar, gzip, xz or zip archive; unpack it and pass the directory")

// readText reads a file whole, unless its beginning shows that it is of no use.
func readText(r io.Reader, m member) ([]byte, error) {
	var buf bytes.Buffer
	buf.Grow(int(min(m.size, probeSize)) + bytes.MinRead)
	n, err := buf.ReadFrom(io.LimitReader(r, probeSize))
	binary := isBinary(buf.Bytes())
	switch {
	case m.place.use == ifObjects && binary:
		return nil, nil
	case binary:
		return nil, errBinary
	case err != nil || n < probeSize:
		return buf.Bytes(), err
	case m.place.use == ifObjects && len(split(m.name, clean(bytes.Clone(buf.Bytes())), m.place).pieces) == 0:
		return nil, nil
	case m.size > maxFileSize:
		return nil, errFileSize
	}
	buf.Grow(int(max(m.size-n, 0)) + bytes.MinRead)
	if _, err = buf.ReadFrom(io.LimitReader(r, maxFileSize-n+1)); buf.Len() > maxFileSize {
		return nil, errFileSize
	}
	return buf.Bytes(), err
}

func describeEmpty(data []byte) string {
	if len(bytes.TrimSpace(data)) == 0 {
		return "is empty; collect it again"
	}
	return "holds no Kubernetes object as YAML or JSON; tables and oc describe cannot be read, so use oc get -o yaml"
}

// fail records a file that could not be read at all.
func (in *input) fail(m member, err error) {
	f := &file{name: m.name, place: m.place}
	f.breaks(0, err.Error())
	in.files = append(in.files, f)
}

func damaged(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("ends early, so objects may be missing; download or copy it again")
	}
	return fmt.Errorf("cannot be read to its end (%w), so objects may be missing; download or pack it again", cause(err))
}

// cause strips the operation and path, which the message already gives.
func cause(err error) error {
	if pathErr := new(fs.PathError); errors.As(err, &pathErr) {
		return pathErr.Err
	}
	return err
}

// closeReader closes something that was only read, where a failure loses nothing.
func closeReader(c io.Closer) { _ = c.Close() }
