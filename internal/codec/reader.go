package codec

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A decoder reads one or more concatenated streams, and can be used again after start.
type decoder interface {
	start(in *bufio.Reader) error
	io.Reader
}

// A decoder's faults are these, io.ErrUnexpectedEOF, an *Error, or whatever
// its library has to say about corrupt data.
var (
	errForeign  = errors.New("not this codec's data")
	errJunk     = errors.New("junk after the end")
	errChecksum = errors.New("wrong checksum")
)

// A limitError refuses data that may well be valid.
type limitError string

func (e limitError) Error() string { return string(e) }

// explain puts a decoder's fault in plain words.
func explain(codec string, err error, offset int64) error {
	var limit limitError
	cause := fmt.Sprintf("corrupt %s data: %v", codec, err)
	switch {
	case errors.As(err, new(*Error)):
		return err
	case errors.Is(err, errForeign):
		cause = fmt.Sprintf("not %s data; if the name misleads, set codec%s", codec, strings.TrimPrefix(err.Error(), errForeign.Error()))
	case errors.Is(err, errJunk):
		cause = fmt.Sprintf("trailing junk after the %s data", codec)
	case errors.Is(err, errChecksum):
		cause = fmt.Sprintf("corrupt %s data: wrong checksum", codec)
	case errors.As(err, &limit):
		cause = fmt.Sprintf("%s data %s", codec, limit)
	case errors.Is(err, io.ErrUnexpectedEOF) && offset == 0:
		cause = fmt.Sprintf("empty, but even empty %s data has a header", codec)
	case errors.Is(err, io.ErrUnexpectedEOF):
		cause = fmt.Sprintf("truncated %s data: unexpected end of file", codec)
	}
	return &Error{offset, cause}
}

// source counts stored bytes and keeps the underlying reader's error, which
// libraries tend to turn into "corrupt input" or an EOF.
type source struct {
	r      io.Reader
	offset int64
	err    error
}

func (s *source) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.r.Read(p)
	s.offset += int64(n)
	if err != nil && err != io.EOF {
		s.err = fmt.Errorf("reading at stored offset %d: %w", s.offset, err)
	}
	return n, err
}

// stream is a reader's state, which is pooled.
type stream struct {
	codec  *Codec
	source source
	in     *bufio.Reader
	dec    decoder
	err    error
}

// openAt decodes r, whose first byte is stored at offset.
func (c *Codec) openAt(r io.Reader, offset int64) (*stream, error) {
	s, ok := c.readers.Get().(*stream)
	if !ok {
		s = &stream{codec: c, dec: c.newDecoder()}
		s.in = bufio.NewReaderSize(&s.source, 128<<10)
	}
	s.source, s.err = source{r: r, offset: offset}, nil
	s.in.Reset(&s.source)
	_, err := s.in.Peek(1)
	if err == nil {
		err = s.dec.start(s.in)
	}
	if err != nil {
		defer s.release()
		return nil, s.explain(noEOF(err))
	}
	return s, nil
}

func (s *stream) Read(p []byte) (n int, err error) {
	for n == 0 && s.err == nil && len(p) > 0 {
		if n, err = s.dec.Read(p); err != nil {
			s.err = s.explain(err)
		}
	}
	return n, s.err
}

func (s *stream) explain(err error) error {
	switch {
	case s.source.err != nil:
		return s.source.err
	case err == io.EOF: //nolint:errorlint // a wrapped EOF is a truncation
		return err
	}
	if errors.Is(err, errForeign) && s.codec.bare != "" {
		err = fmt.Errorf("%w; %s", err, s.codec.bare)
	}
	return explain(s.codec.Name, err, s.source.offset-int64(s.in.Buffered()))
}

func (s *stream) release() {
	s.source = source{}
	s.codec.readers.Put(s)
}

// NewReader decompresses r, reading concatenated streams as one. Close leaves r open.
func (c *Codec) NewReader(r io.Reader) (io.ReadCloser, error) {
	s, err := c.openAt(r, 0)
	if err != nil {
		return nil, err
	}
	return &reader{s}, nil
}

type reader struct {
	s *stream // nil once closed
}

func (r *reader) Read(p []byte) (int, error) {
	if r.s == nil {
		return 0, io.ErrClosedPipe
	}
	return r.s.Read(p)
}

func (r *reader) Close() error {
	if r.s != nil {
		r.s.release()
		r.s = nil
	}
	return nil
}

// ErrTooLarge is how Decode refuses data past its limit.
var ErrTooLarge = errors.New("decompressed data is too large")

// Decode decompresses src, to at most limit bytes, reusing buf's memory.
func (c *Codec) Decode(buf, src []byte, limit int64) ([]byte, error) {
	buf = buf[:0]
	s, err := c.openAt(bytes.NewReader(src), 0)
	if err != nil {
		return buf, err
	}
	defer s.release()
	for {
		if len(buf) == cap(buf) {
			buf = slices.Grow(buf, int(min(int64(len(buf)), limit-int64(len(buf))))+512)
		}
		n, err := s.Read(buf[len(buf):cap(buf)])
		buf = buf[:len(buf)+n]
		switch {
		case int64(len(buf)) > limit:
			return buf[:0], ErrTooLarge
		case err == io.EOF: //nolint:errorlint // only a bare EOF is an end
			return buf, nil
		case err != nil:
			return buf[:0], err
		}
	}
}

// ReadN reads n bytes, reusing buf's memory. It allocates only as bytes
// arrive, so n may come from a length field.
func ReadN(r io.Reader, buf []byte, n int) ([]byte, error) {
	buf = buf[:0]
	for len(buf) < n {
		buf = slices.Grow(buf, min(n-len(buf), max(len(buf), 64<<10)))
		got, err := io.ReadFull(r, buf[len(buf):min(n, cap(buf))])
		buf = buf[:len(buf)+got]
		if err != nil {
			return buf, noEOF(err)
		}
	}
	return buf, nil
}

func noEOF(err error) error {
	if err == io.EOF { //nolint:errorlint // only a bare EOF is an end
		return io.ErrUnexpectedEOF
	}
	return err
}

// startsWith reports whether in's next bytes are magic, or a cut-off piece of it.
func startsWith(in *bufio.Reader, magic string) bool {
	head, _ := in.Peek(len(magic))
	return len(head) > 0 && string(head) == magic[:len(head)]
}

func atEOF(in *bufio.Reader) bool {
	_, err := in.Peek(1)
	return err != nil
}
