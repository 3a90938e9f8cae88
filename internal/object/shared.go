package object

import (
	"hash/maphash"
	"slices"
	"sync/atomic"
	"unique"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// shared returns one copy of text that many objects repeat.
func shared(text []byte) string {
	if len(text) == 0 {
		return ""
	}
	return unique.Make(string(text)).Value()
}

// A set's machines mostly have the same labels, annotations, finalizers and owners. They then get the same map or
// list, so none may be written to.
type (
	sharedMap         map[string]string
	sharedList[T any] []T
)

func (m *sharedMap) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	return unmarshalShared(d, (*map[string]string)(m))
}

func (l *sharedList[T]) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	err := unmarshalShared(d, (*[]T)(l))
	*l = slices.Clip(*l)
	return err
}

type decodedValue struct {
	text  string
	value any
}

// recentValues is small because siblings arrive together, in the order of their names.
var (
	recentValues [256]atomic.Pointer[decodedValue]
	valueSeed    = maphash.MakeSeed()
)

func unmarshalShared[T any](d *jsontext.Decoder, into *T) error {
	text, err := d.ReadValue()
	if err != nil {
		return err
	}
	slot := &recentValues[maphash.Bytes(valueSeed, text)%uint64(len(recentValues))]
	if recent := slot.Load(); recent != nil && recent.text == string(text) {
		if value, ok := recent.value.(T); ok {
			*into = value
			return nil
		}
	}
	var value T
	if err := json.Unmarshal(text, &value, lenient); err != nil {
		return err
	}
	slot.Store(&decodedValue{string(text), value})
	*into = value
	return nil
}

// trimmed drops the spare capacity that decoding leaves in a list.
func trimmed[T any](list []T) []T {
	if len(list) == cap(list) {
		return list
	}
	return append(make([]T, 0, len(list)), list...)
}
