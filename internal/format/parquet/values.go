package parquet

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go/encoding/alp"
	"github.com/parquet-go/parquet-go/format"
)

// A page's values come from one of these, as its leaf's physical type decides.
type (
	// numbers fills dst with booleans as 0 and 1, integers, or the bits of floats. Of a
	// 32-bit type only the low half counts.
	numbers func(dst []int64)
	// arrays returns the next byte array or INT96, which is valid until the next call.
	arrays func() []byte
)

func (l *leaf) holdsArrays() bool {
	return l.physical == format.ByteArray || l.physical == format.FixedLenByteArray || l.physical == format.Int96
}

func (l *leaf) cannotDecode(e format.Encoding) {
	fail(fmt.Errorf("a page of %s has Parquet's encoding %d, which mrfs does not know for that type", l.physical, e))
}

// numbers decodes a page whose values take at most maxSize bytes.
func (l *leaf) numbers(e format.Encoding, data cursor, maxSize int64) numbers {
	isBoolean, isFloat := l.physical == format.Boolean, l.physical == format.Float || l.physical == format.Double
	switch {
	case isBoolean && e == format.Plain:
		return booleans(&hybrid{data: data, width: 1, packed: 8 * uint64(len(data))})
	case isBoolean && e == format.RLE:
		return booleans(&hybrid{data: data.takeSized(), width: 1})
	case isBoolean:
	case e == format.Plain:
		return plainNumbers(data, l.width)
	case e == format.ByteStreamSplit:
		return plainNumbers(joinStreams(data, l.width), l.width)
	case e == format.ALP && isFloat:
		return plainNumbers(expandALP(data, l.width, maxSize), l.width)
	case e == format.DeltaBinaryPacked && !isFloat:
		d := newDeltas(data)
		return func(dst []int64) {
			for i := range dst {
				dst[i] = d.next()
			}
		}
	}
	l.cannotDecode(e)
	return nil
}

func booleans(h *hybrid) numbers {
	bits := make([]int32, batchSize)
	return func(dst []int64) {
		h.read(bits[:len(dst)])
		for i := range dst {
			dst[i] = int64(bits[i])
		}
	}
}

func plainNumbers(data cursor, width int) numbers {
	return func(dst []int64) {
		src := data.take(len(dst) * width)
		if width == 4 {
			for i := range dst {
				dst[i] = int64(binary.LittleEndian.Uint32(src[4*i:]))
			}
			return
		}
		for i := range dst {
			dst[i] = int64(binary.LittleEndian.Uint64(src[8*i:]))
		}
	}
}

// joinStreams undoes BYTE_STREAM_SPLIT, which stores all first bytes, then all second bytes.
func joinStreams(streams []byte, width int) []byte {
	if len(streams)%width != 0 {
		corrupt("a page of %d bytes cannot hold values of %d each", len(streams), width)
	}
	plain, count := make([]byte, len(streams)), len(streams)/width
	for k := range min(width, len(streams)) {
		for i, b := range streams[k*count:][:count] {
			plain[i*width+k] = b
		}
	}
	return plain
}

// expandALP gives a page's floats as they are stored plainly.
func expandALP(data cursor, width int, maxSize int64) (plain []byte) {
	head := data
	if count := binary.LittleEndian.Uint32(head.take(7)[3:]); int64(count)*int64(width) > maxSize {
		corrupt("a page claims %d floats", count)
	}
	if width == 4 {
		floats, err := new(alp.Encoding).DecodeFloat(nil, data)
		check("a page", err)
		for _, f := range floats {
			plain = binary.LittleEndian.AppendUint32(plain, math.Float32bits(f))
		}
		return plain
	}
	floats, err := new(alp.Encoding).DecodeDouble(nil, data)
	check("a page", err)
	for _, f := range floats {
		plain = binary.LittleEndian.AppendUint64(plain, math.Float64bits(f))
	}
	return plain
}

func (l *leaf) arrays(e format.Encoding, data cursor) arrays {
	switch {
	case e == format.Plain && l.width == 0:
		return data.takeSized
	case e == format.Plain:
		return func() []byte { return data.take(l.width) }
	case e == format.ByteStreamSplit && l.width > 0:
		return l.arrays(format.Plain, joinStreams(data, l.width))
	case e == format.DeltaLengthByteArray && l.width == 0:
		return deltaLengthArrays(data)
	case e == format.DeltaByteArray:
		return deltaArrays(data, l.width)
	}
	l.cannotDecode(e)
	return nil
}

// deltaLengthArrays decodes all the lengths, followed by all the bytes.
func deltaLengthArrays(data cursor) arrays {
	lengths := newDeltas(data)
	data = lengths.rest()
	return func() []byte { return data.take(int(int32(lengths.next()))) }
}

// deltaArrays decodes values that each start with so many bytes of the one before.
func deltaArrays(data cursor, width int) arrays {
	prefixes := newDeltas(data)
	suffix := deltaLengthArrays(prefixes.rest())
	var value []byte
	return func() []byte {
		shared := int(int32(prefixes.next()))
		if shared < 0 || shared > len(value) {
			corrupt("a value claims %d bytes of the one before, which has %d", shared, len(value))
		}
		value = append(value[:shared], suffix()...)
		if width > 0 && len(value) != width {
			corrupt("a value has %d bytes, and not %d", len(value), width)
		}
		return value
	}
}
