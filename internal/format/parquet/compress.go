package parquet

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"mrfs/internal/codec"
)

// A compressor is a codec that pages can be written with.
type compressor struct {
	// name is its value of the option compress.
	name  string
	codec format.CompressionCodec
	// compress reuses buf's memory.
	compress func(buf, page []byte) ([]byte, error)
}

// The first is the default.
var compressors = []compressor{
	{"snappy", format.Snappy, func(buf, page []byte) ([]byte, error) { return s2.EncodeSnappy(buf[:cap(buf)], page), nil }},
	{"gzip", format.Gzip, streaming("gzip")},
	{"zstd", format.Zstd, streaming("zstd")},
	{"lz4", format.Lz4Raw, compressLZ4},
	{"none", format.Uncompressed, func(buf, page []byte) ([]byte, error) { return append(buf[:0], page...), nil }},
}

// Codecs lists those that a [Writer] can compress with.
func Codecs() []string {
	names := make([]string, len(compressors))
	for i, c := range compressors {
		names[i] = c.name
	}
	return names
}

// CheckCodec refuses a name that [NewWriter] would.
func CheckCodec(name string) error {
	_, err := compressorNamed(name)
	return err
}

func compressorNamed(name string) (*compressor, error) {
	for i, c := range compressors {
		if c.name == cmp.Or(name, compressors[0].name) {
			return &compressors[i], nil
		}
	}
	return nil, fmt.Errorf("a Parquet file cannot be compressed with %s; use one of %s", name, strings.Join(Codecs(), ", "))
}

func streaming(name string) func(buf, page []byte) ([]byte, error) {
	return func(buf, page []byte) ([]byte, error) {
		out := bytes.NewBuffer(buf[:0])
		w, err := codec.ByName(name).NewWriter(out)
		if err != nil {
			return nil, err
		}
		_, err = w.Write(page)
		err = cmp.Or(err, w.Close())
		return out.Bytes(), err
	}
}

func compressLZ4(buf, page []byte) ([]byte, error) {
	buf = sized(buf, lz4.CompressBlockBound(len(page)))
	n, err := lz4.CompressBlock(page, buf, nil)
	return buf[:n], err
}
