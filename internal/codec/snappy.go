package codec

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
)

// maxSnappyRatio bounds how far Snappy expands: at best 3 bytes stand for 64.
const maxSnappyRatio = 22

func newSnappyEncoder() (encoder, error) {
	return &framedEncoder{
		bound:  s2.MaxEncodedLen,
		encode: func(dst, raw []byte) (int, error) { return len(s2.EncodeSnappy(dst, raw)), nil },
	}, nil
}

func newSnappyDecoder() decoder {
	return &framedDecoder{decode: decodeSnappy, native: func(in *bufio.Reader) io.Reader {
		if !startsWith(in, "\xff\x06\x00\x00sNaPpY") {
			return nil
		}
		return snappyFrames{snappy.NewReader(in), in}
	}}
}

func decodeSnappy(buf, chunk []byte, limit int) ([]byte, error) {
	if size, err := snappy.DecodedLen(chunk); err != nil || size > min(limit, maxSnappyRatio*len(chunk)) {
		return nil, errChunk
	}
	return snappy.Decode(buf[:cap(buf)], chunk)
}

type snappyFrames struct {
	r  *snappy.Reader
	in *bufio.Reader
}

func (f snappyFrames) Read(p []byte) (int, error) {
	n, err := f.r.Read(p)
	switch {
	case errors.Is(err, s2.ErrCRC):
		err = errChecksum
	case errors.Is(err, snappy.ErrCorrupt) && atEOF(f.in): // the library does not tell the two apart
		err = errors.New("the last chunk is truncated or damaged")
	}
	return n, err
}
