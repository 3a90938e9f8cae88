package dump

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"io"
	"runtime"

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
	c.sinceCollection += n
	if c.sinceCollection >= maxDictionary {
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
