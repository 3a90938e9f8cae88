package history

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/machinetui/machinetui/internal/dump"
	"github.com/machinetui/machinetui/internal/object"
)

// A recording is gzipped JSON Lines: a header, the objects that there were at the start, the health of the
// kinds, and then each change. It is flushed as it goes, so any part of it from the start can be read.
const fileVersion = 1

type fileHeader struct {
	Version       int    `json:"machinetuiRecording"`
	MAPINamespace string `json:"mapiNamespace"`
	CAPINamespace string `json:"capiNamespace"`
	// Kinds tell the roles of the first objects.
	Kinds jsontext.Value `json:"kinds"`
}

// fileEntry has at most one field besides Time and Quiet. With none, it says that all was as before.
type fileEntry struct {
	Time time.Time `json:"time"`
	// Quiet marks a version that is no happening: one from a first list, or one with less withheld.
	Quiet  bool           `json:"quiet,omitzero"`
	Put    jsontext.Value `json:"put,omitzero"`
	Delete *object.Ref    `json:"delete,omitzero"`
	Kinds  jsontext.Value `json:"kinds,omitzero"`
	Pods   jsontext.Value `json:"pods,omitzero"`
	// Inquiry is an empty one for an inquiry that is over.
	Inquiry jsontext.Value `json:"inquiry,omitzero"`
	Write   jsontext.Value `json:"write,omitzero"`
}

type filePods struct {
	Node     string           `json:"node"`
	Workload *object.Workload `json:"workload"`
}

const (
	// flushEvery is the most that a kill loses, and aliveEvery how often an idle recording says that it still is.
	flushEvery = 200 * time.Millisecond
	aliveEvery = 5 * time.Second
	// longestQueue bounds the memory that a stalled disk can take.
	longestQueue = 50_000
)

var errBehind = errors.New("the disk does not keep up with the cluster")

// item is one thing to be written. Only the fields of one kind are set.
type item struct {
	at            time.Time
	before, after *object.Object
	news          bool
	kinds         map[object.Kind]object.Health
	write         *Write
	quoted        string
	// first is all objects, in the first item.
	first []*object.Object
}

// Recorder writes a Log's changes to a file, in the background.
type Recorder struct {
	log  *Log
	stop func()
	done chan struct{}

	// The Log's lock guards these.
	queue []item
	err   error

	out      *gzip.Writer
	redactor *dump.StreamRedactor
	written  map[object.Key]*object.Object
	last     time.Time
}

// Record starts to write to w, from the moment at which every kind has reported. A Log takes one Recorder.
func (l *Log) Record(w io.Writer) *Recorder {
	r := l.newRecorder(w)
	stopped := make(chan struct{})
	r.stop = sync.OnceFunc(func() { close(stopped) })
	go r.run(stopped)
	return r
}

func (l *Log) newRecorder(w io.Writer) *Recorder {
	r := &Recorder{
		log:      l,
		done:     make(chan struct{}),
		out:      gzip.NewWriter(w),
		redactor: dump.NewStreamRedactor(),
		written:  map[object.Key]*object.Object{},
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recorder = r
	if l.loaded() {
		r.begin(l)
	}
	return r
}

// begin and add are called with the Log locked, and do nothing on a nil Recorder.
func (r *Recorder) begin(l *Log) {
	if r == nil {
		return
	}
	first := item{at: l.now(), kinds: l.kinds, first: []*object.Object{}}
	for _, t := range l.tracks {
		if t.latest != nil {
			first.first = append(first.first, t.latest)
		}
	}
	r.add(first)
	for key := range l.quoted {
		r.add(item{at: first.at, quoted: key})
	}
}

func (r *Recorder) add(it item) {
	switch {
	case r == nil || r.err != nil || !r.log.loaded():
	case len(r.queue) == longestQueue:
		r.err = errBehind
	default:
		r.queue = append(r.queue, it)
	}
}

// Err is why the recording has stopped, or nil. It is nil on a nil Recorder.
func (r *Recorder) Err() error {
	if r == nil {
		return nil
	}
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	return r.err
}

// Close writes what is left. It reports whether anything was ever written, and the first error.
func (r *Recorder) Close() (wrote bool, err error) {
	r.stop()
	<-r.done
	return !r.last.IsZero(), r.Err()
}

func (r *Recorder) run(stopped <-chan struct{}) {
	defer close(r.done)
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	var err error
	for closing := false; !closing && err == nil; {
		select {
		case <-ticker.C:
		case <-stopped:
			closing = true
		}
		err = r.flush(closing)
	}
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	r.err = err
	r.queue = nil
	r.log.recorder = nil
}

func (r *Recorder) flush(closing bool) (err error) {
	defer func() {
		// Nothing could restore the terminal after a panic here.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	r.log.mu.Lock()
	queue, behind, now := r.queue, r.err, r.log.now()
	r.queue = nil
	r.log.mu.Unlock()

	begun := !r.last.IsZero() || len(queue) > 0
	if begun && behind == nil && (closing || len(queue) == 0 && now.Sub(r.last) >= aliveEvery) {
		queue = append(queue, item{at: now})
	}
	if len(queue) == 0 {
		return behind
	}
	for _, it := range queue {
		if err := r.write(it); err != nil {
			return err
		}
	}
	if closing {
		return cmp.Or(r.out.Close(), behind)
	}
	return cmp.Or(r.out.Flush(), behind)
}

func (r *Recorder) write(it item) (err error) {
	r.last = it.at
	entry := fileEntry{Time: it.at.UTC()}
	switch {
	case it.first != nil:
		return r.writeFirst(it)
	case it.quoted != "":
		return r.quote(it)
	case it.after != nil:
		return r.put(it.at, it.news, it.after)
	case it.before != nil && it.before.Inquiry != nil:
		entry.Inquiry, err = dump.Scrubbed(object.Inquiry{Subject: it.before.Inquiry.Subject})
	case it.before != nil:
		delete(r.written, it.before.Key())
		r.redactor.Forget(it.before.Key())
		entry.Delete = &it.before.Ref
		entry.Quiet = !it.news
	case it.kinds != nil:
		entry.Kinds, err = dump.Scrubbed(dump.SaveKinds(it.kinds))
	case it.write != nil:
		entry.Write, err = dump.Scrubbed(it.write)
	}
	return cmp.Or(err, r.line(entry))
}

func (r *Recorder) line(value any) error {
	data, err := json.Marshal(value, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	_, err = r.out.Write(append(data, '\n'))
	return err
}

func (r *Recorder) writeFirst(it item) error {
	namespaces := r.log.options.Namespaces
	kinds, err := dump.Scrubbed(dump.SaveKinds(it.kinds))
	if err != nil {
		return err
	}
	if err := r.line(fileHeader{fileVersion, namespaces.Of(object.MAPI), namespaces.Of(object.CAPI), kinds}); err != nil {
		return err
	}
	// Siblings compress well side by side.
	slices.SortFunc(it.first, func(a, b *object.Object) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	if err := r.put(it.at, false, it.first...); err != nil {
		return err
	}
	return r.line(fileEntry{Time: it.at.UTC(), Kinds: kinds})
}

// quote writes again the objects that have an annotation which a finding is about, as a snapshot would keep its value.
func (r *Recorder) quote(it item) error {
	if !r.redactor.Quote(it.quoted) {
		return nil
	}
	quoted := []byte(`"` + it.quoted + `"`)
	holders := slices.DeleteFunc(slices.Collect(maps.Values(r.written)), func(o *object.Object) bool {
		return !o.HasAnnotation(it.quoted) && !bytes.Contains(o.Spec.Bytes(), quoted)
	})
	for _, o := range holders {
		outdated, err := r.redactor.See(o, o.Save())
		if err = cmp.Or(err, r.rewrite(it.at, outdated)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Recorder) put(at time.Time, news bool, objects ...*object.Object) error {
	saved := make([][]byte, len(objects))
	for i, o := range objects {
		saved[i] = o.Save()
		outdated, err := r.redactor.See(o, saved[i])
		if err = cmp.Or(err, r.rewrite(at, outdated)); err != nil {
			return err
		}
	}
	for i, o := range objects {
		if err := r.version(at, news, o, saved[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *Recorder) rewrite(at time.Time, keys []object.Key) error {
	for _, key := range keys {
		o := r.written[key]
		if err := r.version(at, false, o, o.Save()); err != nil {
			return err
		}
	}
	return nil
}

func (r *Recorder) version(at time.Time, news bool, o *object.Object, saved []byte) (err error) {
	entry := fileEntry{Time: at.UTC(), Quiet: !news}
	switch o.Role {
	case object.NodeWorkload:
		entry.Pods, err = dump.Scrubbed(filePods{o.Name, o.Workload})
	case object.Inquired:
		entry.Inquiry, err = dump.Scrubbed(o.Inquiry)
	default:
		r.written[o.Key()] = o
		entry.Put, err = r.redactor.Redact(o, saved)
	}
	return cmp.Or(err, r.line(entry))
}
