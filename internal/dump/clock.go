package dump

import (
	"bufio"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/machinetui/machinetui/internal/object"
)

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// readTimestamp reads the start and end times of a must-gather, which are in Go's default format.
func (in *input) readTimestamp(m member, r io.Reader) {
	const longest = 64 << 10
	var taken time.Time
	lines := bufio.NewScanner(decodeText(io.LimitReader(r, longest)))
	for lines.Scan() {
		words := strings.Fields(lines.Text())
		stamp := strings.Join(words[:min(len(words), 3)], " ")
		if t, err := time.Parse("2006-01-02 15:04:05 -0700", stamp); err == nil {
			taken = later(taken, t)
		}
	}
	if taken.IsZero() {
		f := &file{name: m.name}
		f.notify(0, "holds no time as oc writes it, so it is ignored; check that ages look right")
		in.files = append(in.files, f)
		return
	}
	in.timestamps[m.location.root] = taken
}

// newestTime is the latest moment at which the object shows that its cluster was running.
func newestTime(o *object.Object, data []byte) time.Time {
	newest := later(later(o.Created, o.Deleted), o.Touched)
	for _, c := range o.Conditions {
		newest = later(newest, c.Since)
	}
	if o.Event != nil {
		return later(newest, o.Event.Last)
	}
	if o.Role != object.Node && o.Role != object.MAPIMachine {
		return newest
	}
	// The decoded object leaves out the times that change all the while.
	var beats struct {
		Metadata struct {
			ManagedFields []struct {
				Time time.Time `json:"time"`
			} `json:"managedFields"`
		} `json:"metadata"`
		Status struct {
			LastUpdated time.Time `json:"lastUpdated"`
			Conditions  []struct {
				Heartbeat time.Time `json:"lastHeartbeatTime"`
			} `json:"conditions"`
		} `json:"status"`
	}
	_ = json.Unmarshal(data, &beats) // The times before a bad one still count.
	for _, m := range beats.Metadata.ManagedFields {
		newest = later(newest, m.Time)
	}
	for _, c := range beats.Status.Conditions {
		newest = later(newest, c.Heartbeat)
	}
	return later(newest, beats.Status.LastUpdated)
}
