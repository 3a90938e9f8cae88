package object

import (
	"hash/maphash"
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

// sharedMap is labels or annotations. A set's machines mostly have the same ones, and then get the
// same map, so none may be written to.
type sharedMap map[string]string

type decodedMap struct {
	text    string
	entries map[string]string
}

// recentMaps is small because siblings arrive together, in the order of their names.
var (
	recentMaps [256]atomic.Pointer[decodedMap]
	mapSeed    = maphash.MakeSeed()
)

func (m *sharedMap) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	text, err := d.ReadValue()
	if err != nil {
		return err
	}
	slot := &recentMaps[maphash.Bytes(mapSeed, text)%uint64(len(recentMaps))]
	decoded := slot.Load()
	if decoded == nil || decoded.text != string(text) {
		decoded = &decodedMap{text: string(text)}
		if err := json.Unmarshal(text, &decoded.entries, lenient); err != nil {
			return err
		}
		slot.Store(decoded)
	}
	*m = decoded.entries
	return nil
}

// trimmed drops the spare capacity that decoding leaves in a list.
func trimmed[T any](list []T) []T {
	if len(list) == cap(list) {
		return list
	}
	return append(make([]T, 0, len(list)), list...)
}
