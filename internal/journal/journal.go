// Package journal keeps the record of every write: a JSON Lines file with the intent before each
// one and the outcome after it.
package journal

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/machinetui/machinetui/internal/object"
)

// Version is the format that this build writes, and the newest that it reads. Fields are added
// within a format, since every reader passes over those that it does not know.
const Version = 1

// Result is how a write ended.
type Result string

// The results. Unknown is also what a reader gives an intent that has no outcome.
const (
	Applied Result = "applied"
	Failed  Result = "failed"
	Unknown Result = "unknown"
)

// Change is one field of a write. A nil value is an absent field.
type Change struct {
	Path []string `json:"path"`
	Old  any      `json:"old"`
	New  any      `json:"new"`
}

// Write is one patch or creation.
type Write struct {
	ID      string     `json:"id"`
	Time    time.Time  `json:"time"`
	Context string     `json:"context"`
	Server  string     `json:"server"`
	Action  string     `json:"action"`
	Object  object.Ref `json:"object"`
	UID     string     `json:"uid"`
	Changes []Change   `json:"changes"`
	// Undo is the command that reverses the write, where one is safe.
	Undo string `json:"undo"`
	// Job names the run that made the write, User is who the server took its maker for, and Reason is
	// what they gave with --reason. Older journals have none of them.
	Job    string `json:"job"`
	User   string `json:"user"`
	Reason string `json:"reason"`
	// EmptyZone is the zone that the job empties, by which the same request resumes it.
	EmptyZone string `json:"emptyZone,omitempty"`
	// Files are set for a write that was an edit of those manifests in the folder Checkout, and not of the cluster.
	Checkout string   `json:"checkout,omitempty"`
	Files    []string `json:"files,omitempty"`
}

// ending closes the write, or the job, that has its ID. Its result is a Result or an Outcome.
type ending struct {
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	Result string    `json:"result"`
	Error  string    `json:"error,omitempty"`
}

type line struct {
	Version int     `json:"version"`
	Intent  *Write  `json:"intent,omitempty"`
	Outcome *ending `json:"outcome,omitempty"`
}

// errNoHome keeps journals from being strewn over whichever folders the program is run in.
var errNoHome = errors.New("there is no home directory to keep it in; set HOME or XDG_STATE_HOME to an absolute path")

// Journal is the file at Path, which must be absolute. Any number of processes may use it at once.
type Journal struct{ Path string }

// Begin records the intent to write, on disk, and returns the ID for End.
func (j Journal) Begin(w Write) (string, error) {
	w = stamped(w)
	return w.ID, j.append(line{Intent: &w})
}

func stamped(w Write) Write {
	w.ID = rand.Text()[:12]
	w.Time = time.Now().UTC()
	return w
}

// End records how a write ended.
func (j Journal) End(id string, result Result, cause error) error {
	return j.append(line{Outcome: newEnding(id, string(result), cause)})
}

func newEnding(id, result string, cause error) *ending {
	outcome := &ending{ID: id, Time: time.Now().UTC(), Result: result}
	if cause != nil {
		outcome.Error = cause.Error()
	}
	return outcome
}

func (j Journal) append(l line) (err error) {
	if !filepath.IsAbs(j.Path) {
		return errNoHome
	}
	l.Version = Version
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(j.Path), 0o700); err != nil {
		return err
	}
	lock := flock.New(j.Path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	file, err := os.OpenFile(j.Path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	_ = file.Chmod(0o600) // A restored copy may be looser. Some file systems have no modes.
	if endsMidLine(file) {
		data = append([]byte{'\n'}, data...)
	}
	if _, err := file.Write(append(data, '\n')); err != nil {
		return err
	}
	return file.Sync()
}

// endsMidLine reports whether a crash tore the last line, which must not swallow the next.
func endsMidLine(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err != nil || last[0] != '\n'
}

// Record is a write with its outcome.
type Record struct {
	Write
	Result Result `json:"result"`
	Error  string `json:"error"`
}

// Read returns the jobs, oldest first, and a note for each line that it had to pass over.
func (j Journal) Read() (jobs []Job, skipped []string, err error) {
	// A job that ends meanwhile then reads as running or as ended, and never as abandoned.
	before := j.running()
	lines, skipped, err := j.lines()
	jobs = jobsOf(lines)
	running := before.Union(j.running())
	for i, job := range jobs {
		if job.Outcome == JobRunning && !running.Has(job.ID) {
			jobs[i].Outcome = JobAbandoned
		}
	}
	return jobs, skipped, err
}

func (j Journal) lines() (lines []line, skipped []string, err error) {
	if !filepath.IsAbs(j.Path) {
		return nil, nil, errNoHome
	}
	file, err := os.Open(j.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	reader := bufio.NewReader(file)
	for number := 1; ; number++ {
		data, err := reader.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, nil, err
		}
		data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
		var l line
		broken := json.Unmarshal(data, &l)
		switch {
		case len(data) == 0:
		case l.Version > Version:
			skipped = append(skipped, fmt.Sprintf("%s:%d: written in format %d by a newer machinetui; upgrade to read it", j.Path, number, l.Version))
		case broken != nil || l.Intent == nil && l.Outcome == nil:
			skipped = append(skipped, fmt.Sprintf("%s:%d: torn or damaged line; the rest is intact", j.Path, number))
		default:
			lines = append(lines, l)
		}
		if err != nil {
			return lines, skipped, nil
		}
	}
}
