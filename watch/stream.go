package watch

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiwatch "k8s.io/apimachinery/pkg/watch"

	"github.com/machinetui/machinetui/internal/object"
)

// item carries an object through a reflector, which reads only its resource version.
type item struct{ object *object.Object }

func (*item) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

func (i *item) DeepCopyObject() runtime.Object { return &item{i.object} }

func (i *item) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{ResourceVersion: i.object.ResourceVersion}
}

// newDecoder is lenient, as one odd object must not fail its whole kind.
func newDecoder(r io.Reader) *jsontext.Decoder {
	return jsontext.NewDecoder(r, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// readList hands over the items of a list as they arrive, each valid only during the call, and
// returns the list's metadata. A list that is cut short is an error.
func readList(r io.Reader, each func([]byte) error) (meta metav1.ListMeta, err error) {
	d := newDecoder(r)
	if err := expect(d, '{'); err != nil {
		return meta, err
	}
	hasItems := false
	for d.PeekKind() != '}' {
		name, err := d.ReadToken()
		if err != nil {
			return meta, err
		}
		switch name.String() {
		case "metadata":
			err = json.UnmarshalDecode(d, &meta)
		case "items":
			hasItems = true
			err = readItems(d, each)
		default:
			err = d.SkipValue()
		}
		if err != nil {
			return meta, err
		}
	}
	if !hasItems {
		return meta, errNotKubernetes // Taking it for an empty list would delete every object.
	}
	// An HTTP/1.1 connection can be used again only if its response is read to the end.
	_, err = io.Copy(io.Discard, r)
	return meta, err
}

func readItems(d *jsontext.Decoder, each func([]byte) error) error {
	if d.PeekKind() == 'n' {
		return d.SkipValue()
	}
	if err := expect(d, '['); err != nil {
		return err
	}
	for d.PeekKind() != ']' {
		data, err := d.ReadValue()
		if err != nil {
			return err
		}
		if err := each(data); err != nil {
			return err
		}
	}
	return expect(d, ']')
}

func expect(d *jsontext.Decoder, kind jsontext.Kind) error {
	token, err := d.ReadToken()
	if errors.As(err, new(*jsontext.SyntacticError)) || (err == nil && token.Kind() != kind) {
		return errNotKubernetes
	}
	return err
}

// stream is one watch response, as a reflector reads it. Its channel carries no errors: it is
// closed, and end tells why.
type stream struct {
	body    io.ReadCloser
	decode  func([]byte) (*item, error)
	events  chan apiwatch.Event
	stopped chan struct{}
	stop    func()

	// These may be read once events is closed.

	err error
	// lastEvent is when the stream last brought anything, or else when it was opened.
	lastEvent time.Time
}

func newStream(body io.ReadCloser, decode func([]byte) (*item, error)) *stream {
	s := &stream{body: body, decode: decode, events: make(chan apiwatch.Event), stopped: make(chan struct{}), lastEvent: time.Now()}
	s.stop = sync.OnceFunc(func() {
		close(s.stopped)
		_ = body.Close()
	})
	return s
}

// run passes on events until the response ends or the stream is stopped.
func (s *stream) run() {
	defer close(s.events)
	s.err = s.read()
}

func (s *stream) ResultChan() <-chan apiwatch.Event { return s.events }

func (s *stream) Stop() { s.stop() }

// end stops the stream and returns its failure, or nil if the server ended it in good order.
func (s *stream) end() error {
	s.stop()
	for range s.events {
	}
	return s.err
}

func (s *stream) read() error {
	d := newDecoder(s.body)
	var event struct {
		Type   apiwatch.EventType `json:"type"`
		Object jsontext.Value     `json:"object"`
	}
	for {
		event.Type = ""
		event.Object = event.Object[:0]
		if err := json.UnmarshalDecode(d, &event); err != nil {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		switch event.Type {
		case apiwatch.Added, apiwatch.Modified, apiwatch.Deleted, apiwatch.Bookmark:
		case apiwatch.Error:
			failure := &apierrors.StatusError{}
			if err := json.Unmarshal(event.Object, &failure.ErrStatus); err != nil {
				return fmt.Errorf("%w: %w", errNotKubernetes, err)
			}
			return failure
		default:
			return errNotKubernetes
		}
		s.lastEvent = time.Now()
		decoded, err := s.decode(event.Object)
		if err != nil {
			return err
		}
		select {
		case s.events <- apiwatch.Event{Type: event.Type, Object: decoded}:
		case <-s.stopped:
			return nil
		}
	}
}
