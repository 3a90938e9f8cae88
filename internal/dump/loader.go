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
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/flate"

	"github.com/machinetui/machinetui/internal/dump/scan"
	"github.com/machinetui/machinetui/internal/object"
)

// input is what one path held.
type input struct {
	name  string
	files []*file
	// timestamps holds the latest time in each timestamp file, by the root that it lies in.
	timestamps map[string]time.Time
	// incomplete is set when objects of any kind may have been lost.
	incomplete bool
	// skipped names the files that were searched and held no object.
	skipped   []string
	described []described
}

// fail records a file that could not be read at all.
func (in *input) fail(m member, err error) {
	f := &file{name: m.name, location: m.location, unread: true}
	f.ReportLoss(0, err.Error())
	in.files = append(in.files, f)
}

// failContainer records a directory or an archive that could not be read to its end.
func (in *input) failContainer(name string, err error) {
	in.incomplete = true
	if n := len(in.files); n > 0 {
		// An archive that ends inside a file has been reported with that file.
		last := in.files[n-1]
		sameProblem := slices.ContainsFunc(last.problems, func(p Problem) bool { return p.Message == err.Error() })
		if sameProblem && strings.HasPrefix(last.name, name+":") {
			return
		}
	}
	in.fail(member{name: name}, err)
}

// member is a file: a path that was passed, or an entry of a directory or an archive.
type member struct {
	// name is for messages.
	name     string
	location location
	// size is zero if it is unknown.
	size int64
	// depth is the number of archives around it.
	depth int
	open  func() (io.ReadCloser, error)
}

// loader reads inputs one after the other, and has their documents decoded meanwhile. Its methods
// return only the errors that end the whole load, and record the others with the input.
type loader struct {
	opts       Options
	inputs     []*input
	documents  int
	queue      chan *rawDocument
	workloads  *Workloads
	linkedSize int
	hasLogs    bool
	// onLog is set for a later pass, which reads nothing but logs.
	onLog func(location, io.Reader)
	// compressor is reused, since it is larger than most files.
	compressor *flate.Writer

	files, bytes atomic.Int64
}

func newLoader(opts Options) *loader {
	opts.MAPINamespace = cmp.Or(opts.MAPINamespace, object.MAPINamespace)
	opts.CAPINamespace = cmp.Or(opts.CAPINamespace, object.CAPINamespace)
	return &loader{opts: opts, queue: make(chan *rawDocument, 64), workloads: &Workloads{}}
}

func (l *loader) load(ctx context.Context, paths []string) (*Dump, error) {
	if err := l.readAll(ctx, paths); err != nil {
		return nil, err
	}
	d, err := merge(l.inputs, l.workloads, l.opts)
	if err != nil {
		return nil, err
	}
	if l.hasLogs {
		d.Logs = &Logs{paths: paths}
	}
	d.Clockless = !hasClock(l.inputs, d.Now)
	return d, nil
}

func (l *loader) readAll(ctx context.Context, paths []string) error {
	var workers sync.WaitGroup
	defer workers.Wait()
	defer close(l.queue)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			var w workspace
			for doc := range l.queue {
				doc.decode(&w)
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
	in := &input{name: path, timestamps: map[string]time.Time{}}
	l.inputs = append(l.inputs, in)
	r := l.opts.Stdin
	if path == "-" {
		if r == nil {
			return errors.New("standard input is not available; pass a file instead of -")
		}
		in.name = "standard input"
	} else {
		f, err := os.Open(path)
		if err != nil {
			return fmt.Errorf("cannot open %s: %w; check the path and its permissions", path, cause(err))
		}
		defer closeReader(f)
		if info, err := f.Stat(); err == nil && info.IsDir() {
			return l.readDirectory(ctx, in)
		}
		r = f
	}
	return l.readContent(ctx, in, member{name: in.name, location: location{use: useObjects}}, r)
}

// readMember opens an entry of a directory or an archive, if its path says so.
func (l *loader) readMember(ctx context.Context, in *input, m member) error {
	l.files.Add(1)
	l.hasLogs = l.hasLogs || m.location.use == useLog
	if l.skips(m) {
		return ctx.Err()
	}
	r, err := m.open()
	if err != nil && m.location.use == useLinked {
		return ctx.Err()
	}
	if err != nil && m.location.use == useWorkloads {
		l.workloads.damaged = true
		return ctx.Err()
	}
	if err != nil {
		in.fail(m, fmt.Errorf("cannot be opened: %w; check its permissions, or get a new copy", cause(err)))
		return ctx.Err()
	}
	defer closeReader(r)
	if m.location.use == useTimestamp {
		in.readTimestamp(m, r)
		return ctx.Err()
	}
	return l.readContent(ctx, in, m, r)
}

func (l *loader) skips(m member) bool {
	if l.onLog != nil {
		return m.location.use != useLog && !archiveName.MatchString(m.name)
	}
	return m.location.use == useNever || m.location.use == useLog
}

// readFile splits a text file, and queues its documents.
func (l *loader) readFile(ctx context.Context, in *input, m member, r io.Reader) error {
	if l.onLog != nil {
		if m.location.use == useLog {
			l.onLog(m.location, r)
		}
		return ctx.Err()
	}
	data, readErr := readText(r, m)
	if m.open == nil { // A path of its own, which readMember has not counted.
		l.files.Add(1)
	}
	if data == nil && readErr != nil && m.location.use != useWorkloads && m.location.use != useLinked {
		in.fail(m, readErr)
		return ctx.Err()
	}
	text, unreadableLine := scan.CutAtUnreadable(scan.Clean(data))
	f := split(m.name, text, m.location)
	if len(f.workloads) > 0 || m.location.use == useWorkloads {
		l.workloads.damaged = l.workloads.damaged || readErr != nil || unreadableLine > 0 || f.lostObjects
	}
	l.shelve(f)
	l.shelveLinked(f)
	if m.location.use == useWorkloads || m.location.use == useLinked {
		return ctx.Err() // No rule needs these, so their damage is told only with a drain's impact.
	}
	in.described = append(in.described, f.described...)
	if l.holdsForeignEvents(m.location) {
		// Most of a must-gather's objects are Events about pods, which are not worth decoding.
		f.documents = slices.DeleteFunc(f.documents, func(doc *rawDocument) bool {
			return !scan.MentionsWantedKind(doc.Text) && !bytes.Contains(doc.Text, []byte(object.NotTriggerScaleUp))
		})
		if len(f.documents) == 0 {
			return ctx.Err()
		}
	}
	switch {
	case readErr != nil:
		f.endEarly(0, readErr)
	case unreadableLine > 0:
		f.endEarly(unreadableLine, errEncoding)
	case f.empty() && m.location.use == useObjects:
		f.ReportLoss(0, describeEmpty(text))
	case f.empty():
		in.skipped = append(in.skipped, m.name)
		return ctx.Err()
	}
	l.documents += len(f.documents)
	if l.documents > scan.MaxObjects || f.overflows {
		return errObjects
	}
	in.files = append(in.files, f)
	return l.enqueue(ctx, f.documents)
}

// enqueue hands the documents of one text to the decoders.
func (l *loader) enqueue(ctx context.Context, documents []*rawDocument) error {
	for _, doc := range documents {
		select {
		case l.queue <- doc:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return ctx.Err()
}

// holdsForeignEvents reports whether a file has the Events of a namespace outside the mirrored pair.
func (l *loader) holdsForeignEvents(at location) bool {
	// Events about Nodes are in "default".
	home := []string{l.opts.MAPINamespace, l.opts.CAPINamespace, object.MAPINamespace, object.CAPINamespace, "default"}
	return at.resource == "events" && !slices.Contains(home, at.namespace)
}

func describeEmpty(text []byte) string {
	if len(bytes.TrimSpace(text)) == 0 {
		return "is empty; collect it again"
	}
	return "holds no Kubernetes object as YAML or JSON; tables and oc describe cannot be read, so use oc get -o yaml"
}

// damaged words an error that came while reading.
func damaged(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("ends early, so objects may be missing; download or copy it again")
	}
	return fmt.Errorf("cannot be read to its end (%w), so objects may be missing; download or pack it again", cause(err))
}

// cause strips the operation and path, which the message already gives.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// closeReader closes something that was only read, where a failure loses nothing.
func closeReader(c io.Closer) { _ = c.Close() }
