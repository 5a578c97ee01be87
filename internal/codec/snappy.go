package codec

import (
	"bufio"
	"encoding/binary"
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
		if startsWith(in, javaSnappyMagic) {
			return &javaSnappy{in: in}
		}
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

// snappy-java's SnappyOutputStream writes a header, and then chunks that each
// have a stored length. The header is its magic and two version numbers.
const (
	javaSnappyMagic  = "\x82SNAPPY\x00"
	javaSnappyHeader = len(javaSnappyMagic) + 8
)

type javaSnappy struct {
	in                  *bufio.Reader
	stored, raw, unread []byte
}

func (j *javaSnappy) Read(p []byte) (int, error) {
	for len(j.unread) == 0 {
		if err := j.advance(); err != nil {
			return 0, err
		}
	}
	n := copy(p, j.unread)
	j.unread = j.unread[n:]
	return n, nil
}

// advance reads a header, which may come again in joined files, or a chunk.
func (j *javaSnappy) advance() (err error) {
	if atEOF(j.in) {
		return io.EOF
	}
	if startsWith(j.in, javaSnappyMagic) {
		_, err = j.in.Discard(javaSnappyHeader)
		return noEOF(err)
	}
	var size uint32
	if err := binary.Read(j.in, binary.BigEndian, &size); err != nil {
		return err
	}
	if size > maxChunk {
		return errors.New("a chunk claims over 64 MiB")
	}
	if j.stored, err = ReadN(j.in, j.stored, int(size)); err != nil {
		return err
	}
	if j.raw, err = decodeSnappy(j.raw, j.stored, maxChunk); err != nil {
		return errChunk
	}
	j.unread = j.raw
	return nil
}
