package source

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/machinetui/machinetui/actions"
	"github.com/machinetui/machinetui/internal/dump"
	"github.com/machinetui/machinetui/internal/history"
	"github.com/machinetui/machinetui/internal/journal"
	"github.com/machinetui/machinetui/internal/text"
)

// findRecording opens the recording among the paths, or returns nil. It may replace how.Stdin, of which it has read some.
func findRecording(ctx context.Context, paths []string, how *dump.Options) (io.ReadCloser, error) {
	for _, path := range paths {
		file, err := openRecording(ctx, path, how)
		if file == nil && err == nil {
			continue
		}
		switch {
		case err != nil:
			return nil, err
		case len(paths) > 1:
			err = errors.New("is a recording, which cannot be merged with other input; give it alone")
		case how.Namespace != "" && !how.AllNamespaces:
			err = errors.New("is a recording, which has the namespaces that it was made with; leave out -n")
		default:
			return file, nil
		}
		return nil, errors.Join(fmt.Errorf("%s %w", text.Line(path), err), file.Close())
	}
	return nil, nil
}

// openRecording returns nil for anything else. What cannot be opened is left for package dump to explain.
func openRecording(ctx context.Context, path string, how *dump.Options) (io.ReadCloser, error) {
	if path == "-" && how.Stdin != nil {
		input := bufio.NewReader(how.Stdin)
		how.Stdin = input
		sniffed := make(chan bool, 1)
		// A read from a terminal or a pipe cannot be cancelled.
		go func() { sniffed <- sniff(input) }()
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case isRecording := <-sniffed:
			if isRecording {
				return io.NopCloser(input), nil
			}
			return nil, nil
		}
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // See above.
	}
	file, err := os.Open(path) //nolint:gosec // The user named it.
	if err != nil {
		return nil, nil //nolint:nilerr // See above.
	}
	if !sniff(bufio.NewReader(io.NewSectionReader(file, 0, history.SniffLength))) {
		return nil, file.Close()
	}
	return file, nil
}

func sniff(input *bufio.Reader) bool {
	head, _ := input.Peek(history.SniffLength) // A shorter file comes with an error.
	return history.IsRecording(head)
}

// afterEnd is how long a recording that was killed may have gone on without writing that it did.
const afterEnd = 6 * time.Second

func replay(ctx context.Context, path string, file io.Reader, options Options) (*Source, error) {
	recording, err := history.Replay(ctx, file, options.Findings, history.Reach{Until: options.At, Beyond: options.Rewindable})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", text.Line(path), err)
	}
	at := cmp.Or(options.At, recording.End)
	switch start := recording.Started(); {
	case at.Before(start.Truncate(time.Second)):
		return nil, fmt.Errorf("%s begins at %s, after %s; give a later time", text.Line(path), history.Stamp(start), history.Stamp(at))
	case at.After(recording.End.Add(afterEnd)):
		return nil, fmt.Errorf("%s ends at %s, before %s; give an earlier time, or none for its end",
			text.Line(path), history.Stamp(recording.End), history.Stamp(at))
	}
	if options.Rewindable || at.After(recording.End) {
		at = recording.End
	}
	options.ReadOnly = "--from opens files, not a cluster"
	s := newSource(ctx, Dump, options)
	s.History = recording.Log
	s.Origin = path
	if path == "-" {
		s.Origin = "standard input"
	}
	player := recording.NewPlayer()
	if !options.Rewindable {
		player.Hindsight = history.Hindsight(options.Findings)
	}
	player.Seek(at)
	switch {
	case recording.Damage != "":
		s.Incomplete = !at.Before(recording.End)
		s.Problems = []dump.Problem{{Path: path, Message: recording.Damage, Incomplete: s.Incomplete}}
	case recording.Cut && !at.Before(recording.End):
		message := "it was cut off, or is still being written; its last whole entry is of " + history.Stamp(recording.End)
		s.Problems = []dump.Problem{{Path: path, Message: message}}
	}
	return s.Through(player, options.ReadOnly), nil
}

// Through is the source at whichever moment a player of its History shows. Nothing can be written there, for the given reason.
func (s *Source) Through(player *history.Player, readOnly string) *Source {
	past := *s
	past.Kind = Dump
	past.Past = true
	past.ReadOnly = true
	past.Config = nil
	past.Store = player.Store
	past.Writer, _ = actions.NewWriter(actions.WriterOptions{Store: past.Store, ReadOnly: readOnly}) // Only a server's address can be wrong.
	return &past
}

// Moment is when to look at the History from. It is zero for now.
func (s *Source) Moment() time.Time {
	if s.Past {
		return s.Store.Now()
	}
	return time.Time{}
}

// ReadJournal adds to the History the writes that were made from this computer before the source was opened.
// Call it once the source has loaded. A journal that cannot be read only leaves the timeline shorter.
func (s *Source) ReadJournal() {
	if s.journal == "" || s.Past {
		return
	}
	s.journalRead.Do(func() {
		jobs, _, _ := journal.Journal{Path: s.journal}.Read()
		s.History.AddJournal(jobs)
	})
}
