package dump

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/ulikunitz/xz"
)

// decompress undoes the compression that the first bytes name, if any.
func decompress(r io.Reader) (plain *bufio.Reader, compressed bool, err error) {
	const bufferSize = 64 << 10
	raw := bufio.NewReader(r)
	switch {
	case hasMagic(raw, 0, "\x1f\x8b"):
		r, err = gzip.NewReader(bufio.NewReaderSize(raw, bufferSize))
	case hasMagic(raw, 0, "BZh") && hasMagic(raw, 4, "1AY&SY"):
		r = bzip2.NewReader(raw)
	case hasMagic(raw, 0, "\xfd7zXZ\x00"):
		r, err = xz.ReaderConfig{DictCap: maxDictionary}.NewReader(bufio.NewReaderSize(raw, bufferSize))
	default:
		return raw, false, nil
	}
	if err != nil {
		return nil, true, err
	}
	return bufio.NewReaderSize(&stickyReader{Reader: r}, bufferSize), true, nil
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
