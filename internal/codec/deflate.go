package codec

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

const gzipMagic = "\x1f\x8b"

func newGzipEncoder() (encoder, error) { return gzip.NewWriter(nil), nil }
func newZlibEncoder() (encoder, error) { return zlib.NewWriter(nil), nil }

// members reads concatenated streams of a format whose library reads one.
type members struct {
	open func(*bufio.Reader) (io.Reader, error) // errForeign if no member starts here
	// padded: zeros may follow a member, as tape blocks and preallocation leave them.
	padded  bool
	in      *bufio.Reader
	current io.Reader
}

func newGzipDecoder() decoder {
	var z gzip.Reader
	return &members{padded: true, open: func(in *bufio.Reader) (io.Reader, error) {
		if !startsWith(in, gzipMagic) {
			return nil, errForeign
		}
		err := z.Reset(in)
		z.Multistream(false)
		return &z, err
	}}
}

func newZlibDecoder() decoder {
	var z io.Reader
	return &members{open: func(in *bufio.Reader) (_ io.Reader, err error) {
		head, _ := in.Peek(2)
		if len(head) == 0 || head[0]&0x8f != 8 || len(head) == 2 && (int(head[0])<<8|int(head[1]))%31 != 0 {
			return nil, errForeign
		}
		if old, ok := z.(zlib.Resetter); ok {
			return z, old.Reset(in, nil)
		}
		fresh, err := zlib.NewReader(in)
		if err == nil {
			z = fresh
		}
		return z, err
	}}
}

func (m *members) start(in *bufio.Reader) (err error) {
	m.in = in
	m.current, err = m.open(in)
	return noEOF(err)
}

func (m *members) Read(p []byte) (int, error) {
	n, err := m.current.Read(p)
	if m.padded && errors.Is(err, io.EOF) {
		skipZeros(m.in)
	}
	switch {
	case errors.Is(err, io.EOF) && !atEOF(m.in):
		if err = m.start(m.in); errors.Is(err, errForeign) {
			err = errJunk
		}
	case err != nil:
		err = deflateFault(err)
	}
	return n, err
}

func deflateFault(err error) error {
	switch {
	case errors.Is(err, gzip.ErrChecksum), errors.Is(err, zlib.ErrChecksum):
		return errChecksum
	case errors.As(err, new(flate.CorruptInputError)):
		return errors.New("invalid deflate code") // the library's offset is within the member
	}
	return err
}

func skipZeros(in *bufio.Reader) {
	for startsWith(in, "\x00") {
		held, _ := in.Peek(in.Buffered())
		_, _ = in.Discard(len(held) - len(bytes.TrimLeft(held, "\x00")))
	}
}
