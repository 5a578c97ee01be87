package avro

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"

	"mrfs/internal/codec"
)

// A decompressor expands a block to at most limit bytes, reusing buf's memory. Past the
// limit, its error is codec.ErrTooLarge.
type decompressor func(buf, stored []byte, limit int64) ([]byte, error)

// decompressors is keyed by the header's avro.codec.
var decompressors = map[string]decompressor{
	"null":      func(buf, stored []byte, _ int64) ([]byte, error) { return append(buf[:0], stored...), nil },
	"deflate":   inflate,
	"snappy":    decompressSnappy,
	"zstandard": streamed("zstd"),
	"bzip2":     streamed("bzip2"),
	"xz":        streamed("xz"),
}

func streamed(name string) decompressor {
	return func(buf, stored []byte, limit int64) ([]byte, error) {
		return codec.ByName(name).Decode(buf, stored, limit)
	}
}

var inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}

// inflate reads deflate with no header around it. Python's writers leave bytes of zlib's
// trailer after it.
func inflate(buf, stored []byte, limit int64) ([]byte, error) {
	r := inflaters.Get().(io.Reader)
	defer inflaters.Put(r)
	if err := r.(flate.Resetter).Reset(bytes.NewReader(stored), nil); err != nil {
		return buf, err
	}
	out := bytes.NewBuffer(buf[:0])
	n, err := out.ReadFrom(io.LimitReader(r, limit+1))
	if n > limit {
		err = codec.ErrTooLarge
	}
	return out.Bytes(), err
}

// decompressSnappy reads one block of Snappy, and the CRC-32 of what it holds.
func decompressSnappy(buf, stored []byte, limit int64) ([]byte, error) {
	const maxRatio = 22 // at best 3 bytes stand for 64
	body := stored[:max(len(stored)-crc32.Size, 0)]
	size, err := s2.DecodedLen(body)
	switch {
	case err != nil || size > maxRatio*len(body):
		return buf, errors.New("it cannot hold as many bytes as it claims")
	case int64(size) > limit:
		return buf, codec.ErrTooLarge
	}
	buf, err = s2.Decode(buf[:cap(buf)], body)
	if err == nil && crc32.ChecksumIEEE(buf) != binary.BigEndian.Uint32(stored[len(body):]) {
		err = errors.New("wrong checksum")
	}
	return buf, err
}
