package dump

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/ulikunitz/xz"
)

// readStream reads a file or a pipe, whose first bytes say what it is.
func (l *loader) readStream(ctx context.Context, in *input, r io.Reader) error {
	whole := member{name: in.name, place: place{use: asObjects}}
	seekable := sectionOf(r)
	plain, compressed, err := decompress(meter{ctx, l, r})
	if err != nil {
		in.fail(whole, damaged(err))
		return ctx.Err()
	}
	if compressed {
		seekable = nil
	}
	switch {
	case hasMagic(plain, 0, "PK\x03\x04"), hasMagic(plain, 0, "PK\x05\x06"):
		if seekable == nil {
			return l.spoolZip(ctx, in, plain)
		}
		return l.readZip(ctx, in, seekable)
	case hasMagic(plain, 257, "ustar\x00"), hasMagic(plain, 257, "ustar  \x00"):
		if seekable == nil {
			return l.readTar(ctx, in, plain)
		}
		return l.readTar(ctx, in, seekingMeter{meter{ctx, l, seekable}, seekable})
	case seekable != nil:
		whole.size = seekable.Size()
	}
	l.files.Add(1)
	return l.readFile(ctx, in, whole, plain)
}

// sectionOf gives random access to the unread part of a regular file, and nil for anything else.
func sectionOf(r io.Reader) *io.SectionReader {
	f, ok := r.(*os.File)
	if !ok {
		return nil
	}
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	offset, err := f.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	return io.NewSectionReader(f, offset, max(info.Size()-offset, 0))
}

func decompress(r io.Reader) (plain *bufio.Reader, compressed bool, err error) {
	const bufferSize = 64 << 10
	raw := bufio.NewReader(r)
	switch {
	case hasMagic(raw, 0, "\x1f\x8b"):
		r, err = gzip.NewReader(bufio.NewReaderSize(raw, bufferSize))
	case hasMagic(raw, 0, "\xfd7zXZ\x00"):
		r, err = xz.ReaderConfig{DictCap: maxDictionary}.NewReader(bufio.NewReaderSize(raw, bufferSize))
		r = &collectingReader{Reader: r}
	default:
		return raw, false, nil
	}
	if err != nil {
		return nil, true, err
	}
	return bufio.NewReaderSize(&stickyReader{Reader: r}, bufferSize), true, nil
}

// collectingReader collects garbage as it goes. The xz decoder allocates a new dictionary for each
// block, and at the collector's own pace three of them would be held at once.
type collectingReader struct {
	io.Reader
	sinceCollection int
}

func (c *collectingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if c.sinceCollection += n; c.sinceCollection >= maxDictionary {
		c.sinceCollection = 0
		runtime.GC()
	}
	return n, err
}

// stickyReader repeats its first error, which a Peek would otherwise swallow.
type stickyReader struct {
	io.Reader
	err error
}

func (s *stickyReader) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.Reader.Read(p)
	}
	return n, s.err
}

func hasMagic(r *bufio.Reader, offset int, magic string) bool {
	head, err := r.Peek(offset + len(magic))
	return err == nil && bytes.HasSuffix(head, []byte(magic))
}

func (l *loader) readTar(ctx context.Context, in *input, r io.Reader) error {
	archive := tar.NewReader(r)
	for {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// A compressed stream has its checksum at the very end. Padding may follow it.
			if _, err = io.CopyN(io.Discard, r, mebibyte); err == nil || errors.Is(err, io.EOF) || errors.Is(err, gzip.ErrHeader) {
				return nil
			}
		}
		// Names are never used as paths, so none is insecure.
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			in.incomplete = true
			in.fail(member{name: in.name}, damaged(err))
			return ctx.Err()
		}
		if !h.FileInfo().Mode().IsRegular() || h.Typeflag == tar.TypeLink {
			continue
		}
		open := func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }
		if err := l.readMember(ctx, in, in.archived(h.Name, h.Size, open)); err != nil {
			return err
		}
	}
}

func (l *loader) readZip(ctx context.Context, in *input, r *io.SectionReader) error {
	archive, err := zip.NewReader(r, r.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		in.fail(member{name: in.name}, damaged(err))
		return ctx.Err()
	}
	for _, f := range archive.File {
		if !f.Mode().IsRegular() {
			continue
		}
		open := func() (io.ReadCloser, error) {
			if f.Flags&1 != 0 {
				return nil, errors.New("it is encrypted")
			}
			l.bytes.Add(int64(min(f.CompressedSize64, maxFileSize)))
			return f.Open()
		}
		if err := l.readMember(ctx, in, in.archived(f.Name, int64(min(f.UncompressedSize64, maxFileSize+1)), open)); err != nil {
			return err
		}
	}
	return nil
}

// spoolZip copies a piped zip, still packed, to a private file, because its index is at its end.
func (l *loader) spoolZip(ctx context.Context, in *input, r io.Reader) error {
	const advice = "cannot copy the zip archive from %s to a temporary file: %w; pass its path instead"
	spool, err := os.CreateTemp("", "machinetui-*.zip")
	if err != nil {
		return fmt.Errorf(advice, in.name, err)
	}
	// Where an open file can be removed, not even a killed process leaves it behind.
	if os.Remove(spool.Name()) != nil {
		defer func() { _ = os.Remove(spool.Name()) }()
	}
	defer closeReader(spool)
	size, err := io.Copy(spool, r)
	if err != nil {
		return fmt.Errorf(advice, in.name, err)
	}
	return l.readZip(ctx, in, io.NewSectionReader(spool, 0, size))
}

func (in *input) archived(name string, size int64, open func() (io.ReadCloser, error)) member {
	name = strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "./") // PowerShell zips with backslashes.
	m := member{name: in.name + ":" + name, size: size, open: open}
	if !slices.ContainsFunc(strings.Split(name, "/"), offLimits) {
		m.place = locate(name)
	}
	return m
}

// meter counts progress, and ends a long read when the load is cancelled.
type meter struct {
	ctx    context.Context
	loader *loader
	r      io.Reader
}

func (m meter) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.r.Read(p)
	m.loader.bytes.Add(int64(n))
	return n, err
}

// seekingMeter lets the tar reader jump over what it skips.
type seekingMeter struct {
	meter
	io.Seeker
}
