package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/anchore/go-lzo"
	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"mrfs/internal/codec"
)

// A decompressor expands stored, which claims to hold size bytes, into buf's memory. It
// allocates no more than stored can really hold.
type decompressor func(buf, stored []byte, size int) ([]byte, error)

var decompressors = map[format.CompressionCodec]decompressor{
	format.Uncompressed: copyPage,
	format.Snappy:       decompressSnappy,
	format.Gzip:         streamed("gzip"),
	format.Zstd:         streamed("zstd"),
	format.Brotli:       decompressBrotli,
	format.Lz4Raw:       bare(lz4.UncompressBlock),
	format.Lz4:          framedOrBare(lz4.UncompressBlock),
	format.LZO:          framedOrBare(lzo.Decompress),
}

const (
	// At best 3 bytes of Snappy stand for 64, and a byte of LZ4 or LZO for 255.
	maxSnappyRatio = 22
	maxBlockRatio  = 256
)

var errSize = errors.New("it does not hold as many bytes as its header says")

// decompress reuses buf's memory.
func decompress(c format.CompressionCodec, buf, stored []byte, size int) []byte {
	expand := decompressors[c]
	switch {
	case expand == nil:
		fail(fmt.Errorf("a page is compressed with Parquet's codec %d, which mrfs does not know", c))
	case size == 0:
		return buf[:0] // some writers compress nothing to nothing
	}
	buf, err := expand(buf, stored, size)
	if codecErr, ok := errors.AsType[*codec.Error](err); ok {
		err = errors.New(codecErr.Cause) // its offset is within the page
	}
	if err == nil && len(buf) != size || errors.Is(err, codec.ErrTooLarge) {
		err = errSize
	}
	if err != nil {
		corrupt("a page does not decompress as %s: %v", c, err)
	}
	return buf
}

// sized returns n elements of any content, in buf's memory if that is enough.
// New memory has some to spare, since a column's pages differ a little in size.
func sized[T any](buf []T, n int) []T {
	if n > cap(buf) {
		return make([]T, n, n+n/8)
	}
	return buf[:n]
}

func copyPage(buf, stored []byte, _ int) ([]byte, error) {
	return append(sized(buf, len(stored))[:0], stored...), nil
}

func decompressSnappy(buf, stored []byte, size int) ([]byte, error) {
	n, err := s2.DecodedLen(stored)
	if err != nil || n != size || size > maxSnappyRatio*len(stored) {
		return buf, errSize
	}
	return s2.Decode(sized(buf, size), stored)
}

func streamed(name string) decompressor {
	return func(buf, stored []byte, size int) ([]byte, error) {
		likely := min(size, 8*len(stored)) + 1 // one more, to meet the end without growing
		return codec.ByName(name).Decode(sized(buf, likely), stored, int64(size))
	}
}

func decompressBrotli(buf, stored []byte, size int) ([]byte, error) {
	out := bytes.NewBuffer(buf[:0])
	_, err := out.ReadFrom(io.LimitReader(brotli.NewReader(bytes.NewReader(stored)), int64(size)+1))
	return out.Bytes(), err
}

// A blockDecoder expands one block, which does not state its size, into dst.
type blockDecoder func(src, dst []byte) (int, error)

func bare(decode blockDecoder) decompressor {
	return func(buf, stored []byte, size int) ([]byte, error) {
		if size > maxBlockRatio*len(stored) {
			return buf, errSize
		}
		buf = sized(buf, size)
		n, err := decode(stored, buf)
		return buf[:max(n, 0)], err
	}
}

// framedOrBare is for the codecs that Java's writers frame as Hadoop does, and others do not.
func framedOrBare(decode blockDecoder) decompressor {
	return bare(func(src, dst []byte) (int, error) {
		if unframe(decode, src, dst) {
			return len(dst), nil
		}
		return decode(src, dst)
	})
}

// unframe reports whether src is Hadoop's blocks, and fills dst exactly. A block is its
// raw length and then chunks, each behind its stored length.
func unframe(decode blockDecoder, src, dst []byte) bool {
	for due := 0; len(src) >= 4; {
		length := int(binary.BigEndian.Uint32(src))
		src = src[4:]
		if due == 0 {
			due = length
			continue
		}
		if due > len(dst) || length > len(src) {
			return false
		}
		n, err := decode(src[:length], dst[:due])
		if err != nil {
			return false
		}
		src, dst, due = src[length:], dst[n:], due-n
	}
	return len(src) == 0 && len(dst) == 0
}
