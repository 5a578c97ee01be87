package codec

import (
	"bufio"
	"errors"
	"io"
	"slices"

	"github.com/pierrec/lz4/v4"
)

// maxLZ4Ratio bounds how far LZ4 expands: at best a byte stands for 255.
const maxLZ4Ratio = 255

func newLZ4Encoder() (encoder, error) {
	var c lz4.Compressor
	return &framedEncoder{
		bound:  lz4.CompressBlockBound,
		encode: func(dst, raw []byte) (int, error) { return c.CompressBlock(raw, dst) },
	}, nil
}

func newLZ4Decoder() decoder {
	return &framedDecoder{decode: decodeLZ4, native: func(in *bufio.Reader) io.Reader {
		const frame, legacyFrame = "\x04\x22\x4d\x18", "\x02\x21\x4c\x18"
		if head, _ := in.Peek(4); string(head) != frame && string(head) != legacyFrame && !atSkippableFrame(in) {
			return nil
		}
		return lz4Frames{lz4.NewReader(in)}
	}}
}

// decodeLZ4 finds the raw size by trial, since a chunk does not state it.
func decodeLZ4(buf, chunk []byte, limit int) ([]byte, error) {
	limit = min(limit, maxLZ4Ratio*len(chunk))
	for size := max(cap(buf), 256<<10); ; size *= 2 {
		size = min(size, limit)
		buf = slices.Grow(buf[:0], size)[:size]
		n, err := lz4.UncompressBlock(chunk, buf)
		if err == nil || size == limit {
			return buf[:n], err
		}
	}
}

type lz4Frames struct{ r *lz4.Reader }

func (f lz4Frames) Read(p []byte) (int, error) {
	n, err := f.r.Read(p)
	switch {
	case errors.Is(err, lz4.ErrInvalidFrame):
		err = errJunk
	case errors.Is(err, lz4.ErrInvalidFrameChecksum), errors.Is(err, lz4.ErrInvalidBlockChecksum):
		err = errChecksum
	}
	return n, err
}
