package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/machinetui/machinetui/internal/history"
	"github.com/machinetui/machinetui/internal/source"
	"github.com/machinetui/machinetui/internal/text"
)

// momentFlag is a time in RFC 3339.
type momentFlag struct{ time.Time }

func (m *momentFlag) Type() string { return "time" }

func (m *momentFlag) String() string {
	if m.IsZero() {
		return ""
	}
	return history.Stamp(m.Time)
}

func (m *momentFlag) Set(value string) (err error) {
	m.Time, err = time.Parse(time.RFC3339, value)
	if err != nil || m.IsZero() {
		return errors.New("want a time such as 2027-01-02T14:05:00Z or 2027-01-02T15:05:00+01:00")
	}
	return nil
}

// readSide opens one side of a diff: a path, or PATH@TIME unless a file has that very name.
func (a *app) readSide(ctx context.Context, path string, at time.Time) (*source.Source, error) {
	_, err := os.Stat(path)
	if i := strings.LastIndex(path, "@"); i > 0 && err != nil {
		var moment momentFlag
		if err := moment.Set(path[i+1:]); err != nil {
			return nil, fmt.Errorf("%s is no file, and no FILE@TIME: %w", text.Line(path), err)
		}
		return a.readAt(ctx, []string{path[:i]}, moment.Time)
	}
	return a.readAt(ctx, []string{path}, at)
}

func (a *app) addRecordFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.recordFile, "record", "", "keep every change in this new `file`, for --from and --at")
}

// openRecorded opens the source with its history and, with --record, starts to record it.
// The caller calls end, which tells if that failed.
func (a *app) openRecorded(ctx context.Context) (src *source.Source, end func() error, err error) {
	a.needsHistory = true
	if a.recordFile == "" {
		src, err = a.open(ctx)
		return src, func() error { return nil }, err
	}
	path := a.recordFile
	switch {
	case len(a.from) > 0:
		return nil, nil, errors.New("--record follows a cluster, and --from opens files; give one")
	case path == "-":
		return nil, nil, errors.New("--record needs the name of a file, such as window.rec")
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) //nolint:gosec // The user named it.
	if errors.Is(err, fs.ErrExist) {
		return nil, nil, fmt.Errorf("%s exists, and is left as it is; give --record another name", text.Line(path))
	}
	if err != nil {
		return nil, nil, cannotSave(path, err)
	}
	// An empty file would only be in the way of the next try.
	discard := func() error { return cmp.Or(file.Close(), os.Remove(path)) }
	src, err = a.open(ctx)
	if err != nil {
		return nil, nil, cmp.Or(err, discard())
	}
	src.Recording = path
	src.Recorder = src.History.Record(file)
	return src, func() error {
		wrote, err := src.Recorder.Close()
		if !wrote && err == nil {
			return discard()
		}
		if err = cmp.Or(err, file.Sync(), file.Close()); err != nil {
			return fmt.Errorf("the recording stopped early: %w; %s opens up to its last whole entry", err, text.Line(path))
		}
		return nil
	}, nil
}
