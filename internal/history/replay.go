package history

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/machinetui/machinetui/internal/dump"
	"github.com/machinetui/machinetui/internal/fleet"
	"github.com/machinetui/machinetui/internal/object"
	"github.com/machinetui/machinetui/internal/text"
)

const (
	// replayBudget is the memory for a recording's changes.
	replayBudget = 256 << 20
	// These bound what a forged file can take.
	longestLine = 16 << 20
	mostObjects = 1 << 20
	// mergeWindow is how long changes are merged before the rules run, as they are for a busy dashboard.
	mergeWindow = 20 * time.Millisecond
)

// SniffLength is how much of a file IsRecording needs.
const SniffLength = 1024

// IsRecording reports whether a file that begins so is a recording.
func IsRecording(head []byte) bool {
	const start = `{"machinetuiRecording":`
	r, err := gzip.NewReader(bytes.NewReader(head))
	if err != nil {
		return false
	}
	text := make([]byte, len(start))
	_, err = io.ReadFull(r, text)
	return err == nil && string(text) == start
}

// Recording is a file that has been played into a Log, with every rule applied at every moment.
type Recording struct {
	*Log
	// End is the last moment that was read.
	End time.Time
	// Damage says why the file could not be read to its end. It is empty also for one that was only cut off, or is still being written.
	Damage string
	// Cut is set if the file lacks its proper end.
	Cut bool
}

// Reach says how much of a recording is wanted.
type Reach struct {
	// Until, unless it is zero, is the moment that must be shown. Reading stops soon after it.
	Until time.Time
	// Beyond reads on, as far as memory allows.
	Beyond bool
}

var errDamaged = errors.New("an entry is not as machinetui wrote it")

// replayer feeds a store by a clock of its own.
type replayer struct {
	store *fleet.Store
	log   *Log
	kinds []object.Kind
	// now is the time of the entry at hand, and judged when the rules last ran.
	now, judged time.Time
}

// Replay reads a recording up to its last whole entry. The options say when findings count.
func Replay(ctx context.Context, file io.Reader, options fleet.Options, reach Reach) (*Recording, error) {
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(unzipped)
	lines.Buffer(nil, longestLine)
	lines.Split(wholeLines)
	var header fileHeader
	if !lines.Scan() || json.Unmarshal(lines.Bytes(), &header) != nil {
		return nil, errNoMoment
	}
	if header.Version != fileVersion {
		return nil, fmt.Errorf("it is a recording of version %d, and this build reads version %d; upgrade machinetui", header.Version, fileVersion)
	}
	r := &replayer{}
	options.Namespaces = object.Namespaces{MAPI: header.MAPINamespace, CAPI: header.CAPINamespace}
	options.Now = func() time.Time { return r.now }
	options.ReadWorkloads = nil
	options.PreviewWorkloads = nil
	r.store, r.log = NewStore(options, replayBudget)
	_, damage := r.readKinds(header.Kinds)

	changesAtUntil := 0
	for damage == nil && ctx.Err() == nil && lines.Scan() {
		damage = r.play(lines.Bytes())
		// The log is about to forget the moment that is wanted.
		full := r.log.dropped > 0 && r.log.dropped+len(r.log.changes)/8 > changesAtUntil
		switch {
		case reach.Until.IsZero() || !r.log.loaded():
		case !r.now.After(reach.Until):
			changesAtUntil = r.log.dropped + len(r.log.changes)
		case full, !reach.Beyond && r.now.Sub(reach.Until) > Hindsight(options):
			return r.finish(nil), nil
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case !r.log.loaded():
		return nil, errNoMoment
	default:
		return r.finish(cmp.Or(damage, lines.Err())), nil
	}
}

var errNoMoment = errors.New("the recording ends before its first whole moment; record again, and let the cluster load first")

// Hindsight is the longest grace period.
func Hindsight(options fleet.Options) time.Duration {
	return max(cmp.Or(options.Settle, fleet.DefaultSettle), cmp.Or(options.Flip, fleet.DefaultFlip))
}

// wholeLines leaves out a last line that was cut.
func wholeLines(data []byte, _ bool) (advance int, line []byte, err error) {
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return i + 1, data[:i], nil
	}
	return 0, nil, nil
}

func (r *replayer) finish(damage error) *Recording {
	r.store.Snapshot()
	recording := &Recording{Log: r.log, End: r.now, Cut: damage != nil}
	if damage != nil && !errors.Is(damage, io.ErrUnexpectedEOF) {
		recording.Damage = fmt.Sprintf("damaged after %s (%v)", text.Stamp(r.now), damage)
	}
	return recording
}

// advance runs the rules on what has changed, and at each moment before the next entry at which a finding falls due.
func (r *replayer) advance(to time.Time) {
	if !to.After(r.now) {
		return
	}
	if r.log.loaded() && to.Sub(r.judged) >= mergeWindow {
		for due := r.store.Snapshot().Due(); due.After(r.now) && due.Before(to); due = r.store.Snapshot().Due() {
			r.now = due
		}
		r.judged = to
	}
	r.now = to
}

func (r *replayer) play(line []byte) error {
	var entry fileEntry
	err := json.Unmarshal(line, &entry, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err != nil || entry.Time.IsZero() || len(r.log.tracks) > mostObjects {
		return errDamaged
	}
	r.advance(entry.Time)
	switch {
	case entry.Put != nil:
		return r.put(entry)
	case entry.Delete != nil:
		r.store.Delete(r.keyOf(*entry.Delete))
	case entry.Kinds != nil:
		health, err := r.readKinds(entry.Kinds)
		if err != nil {
			return err
		}
		r.store.SetHealth(health...)
		r.store.Snapshot()
	case entry.Pods != nil:
		return r.putPods(entry)
	case entry.Inquiry != nil:
		return r.putInquiry(entry.Inquiry)
	case entry.Write != nil:
		var w Write
		if stdjson.Unmarshal(entry.Write, &w) != nil {
			return errDamaged
		}
		r.log.Wrote(w)
	}
	return nil
}

func (r *replayer) readKinds(data []byte) ([]object.Health, error) {
	var saved dump.SavedKinds
	if stdjson.Unmarshal(data, &saved) != nil || len(saved) == 0 {
		return nil, errDamaged
	}
	health := saved.Health()
	r.kinds = r.kinds[:0]
	for _, h := range health {
		r.kinds = append(r.kinds, h.Kind)
	}
	return health, nil
}

func (r *replayer) keyOf(ref object.Ref) object.Key {
	key := ref.Key()
	if i := slices.IndexFunc(r.kinds, func(k object.Kind) bool { return k.Name == ref.Kind && k.Group == ref.Group() }); i >= 0 {
		key.Role = r.kinds[i].Role
	}
	return key
}

func (r *replayer) put(entry fileEntry) error {
	o, err := object.Restore(entry.Put, r.kinds)
	switch {
	case errors.Is(err, object.ErrUnrelated):
	case err != nil || o.Name == "":
		return errDamaged
	case entry.Quiet:
		r.store.Fill([]*object.Object{o}, nil)
	default:
		r.store.Apply(o)
	}
	return nil
}

func (r *replayer) putPods(entry fileEntry) error {
	var pods filePods
	err := stdjson.Unmarshal(entry.Pods, &pods)
	w := pods.Workload
	if err != nil || w == nil || slices.Contains(w.Pods, nil) || slices.Contains(w.Budgets, nil) || slices.Contains(w.Rules, nil) {
		return errDamaged
	}
	w.ReadAt = entry.Time
	r.store.Apply(&object.Object{Ref: object.Ref{Name: pods.Node}, Role: object.NodeWorkload, Workload: w})
	return nil
}

func (r *replayer) putInquiry(data []byte) error {
	q := &object.Inquiry{}
	switch {
	case stdjson.Unmarshal(data, q) != nil:
		return errDamaged
	case q.Empty():
		r.store.Delete(object.InquiryKey(q.Subject))
	default:
		r.store.Apply(q.Object())
	}
	return nil
}
