package dump

import (
	"archive/tar"
	"archive/zip"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
)

var errEncrypted = errors.New("is an encrypted zip archive; unzip it with its password and pass the directory")

// readContent reads a file or a pipe, whose first bytes say whether it is an archive or text.
func (l *loader) readContent(ctx context.Context, in *input, m member, r io.Reader) error {
	seekable := sectionOf(r)
	if m.depth == 0 {
		r = meter{ctx, l, r}
	}
	plain, compressed, err := decompress(r)
	if err != nil {
		in.fail(m, damaged(err))
		return ctx.Err()
	}
	if compressed {
		seekable = nil
		m.size = 0
	}
	if seekable != nil {
		m.size = seekable.Size()
	}

	isZip := hasMagic(plain, 0, "PK\x03\x04") || hasMagic(plain, 0, "PK\x05\x06")
	isTar := hasMagic(plain, 257, "ustar\x00") || hasMagic(plain, 257, "ustar  \x00")
	switch {
	case isSnapshot(plain):
		return l.readSnapshot(ctx, in, m, plain)
	case !isZip && !isTar:
		return l.readFile(ctx, in, m, plain)
	case m.depth >= maxArchiveDepth:
		in.failContainer(m.name, errArchiveDepth)
		return ctx.Err()
	case isZip && seekable != nil:
		return l.readZip(ctx, in, m, seekable)
	case isZip:
		return l.spoolZip(ctx, in, m, plain)
	case seekable != nil:
		return l.readTar(ctx, in, m, seekingMeter{meter{ctx, l, seekable}, seekable})
	default:
		return l.readTar(ctx, in, m, plain)
	}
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

func (l *loader) readTar(ctx context.Context, in *input, archive member, r io.Reader) error {
	entries := tar.NewReader(r)
	open := func() (io.ReadCloser, error) { return io.NopCloser(entries), nil }
	for {
		h, err := entries.Next()
		if errors.Is(err, io.EOF) {
			err = verifyTrailer(r)
			if err == nil {
				return nil
			}
		}
		// Names are never used as paths, so none is insecure.
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			in.failContainer(archive.name, damaged(err))
			return ctx.Err()
		}
		if !h.FileInfo().Mode().IsRegular() || h.Typeflag == tar.TypeLink {
			continue
		}
		if err := l.readMember(ctx, in, archive.entry(h.Name, h.Size, open)); err != nil {
			return err
		}
	}
}

// verifyTrailer reads on to the checksum at the very end of a compressed stream. Padding may follow it.
func verifyTrailer(r io.Reader) error {
	_, err := io.CopyN(io.Discard, r, mebibyte)
	if errors.Is(err, io.EOF) || errors.Is(err, gzip.ErrHeader) {
		return nil
	}
	return err
}

func (l *loader) readZip(ctx context.Context, in *input, archive member, r *io.SectionReader) error {
	entries, err := zip.NewReader(r, r.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		in.failContainer(archive.name, damaged(err))
		return ctx.Err()
	}
	if slices.ContainsFunc(entries.File, isEncrypted) {
		in.failContainer(archive.name, errEncrypted)
	}
	for _, f := range entries.File {
		if !f.Mode().IsRegular() || isEncrypted(f) {
			continue
		}
		open := func() (io.ReadCloser, error) {
			l.bytes.Add(int64(min(f.CompressedSize64, maxFileSize)))
			return f.Open()
		}
		size := int64(min(f.UncompressedSize64, maxFileSize+1))
		if err := l.readMember(ctx, in, archive.entry(f.Name, size, open)); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func isEncrypted(f *zip.File) bool { return f.Flags&1 != 0 }

// spoolZip copies a piped or nested zip, still packed, to a temporary file, because its index is at its end.
func (l *loader) spoolZip(ctx context.Context, in *input, archive member, r io.Reader) error {
	s, err := newSpool()
	if err != nil {
		in.failContainer(archive.name, err)
		return ctx.Err()
	}
	defer s.remove()
	size, err := io.Copy(s.File, r)
	if err != nil {
		in.failContainer(archive.name, damaged(err))
		return ctx.Err()
	}
	return l.readZip(ctx, in, archive, io.NewSectionReader(s, 0, size))
}

// entry describes a file inside the archive m.
func (m member) entry(name string, size int64, open func() (io.ReadCloser, error)) member {
	name = strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "./") // PowerShell zips with backslashes.
	entry := member{name: m.name + ":" + name, size: size, depth: m.depth + 1, open: open}
	if !slices.ContainsFunc(strings.Split(name, "/"), offLimits) {
		entry.location = locate(m.name, name)
	}
	return entry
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
