package parquet

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"mrfs/internal/format/rows"
)

// must passes on text, unless its value could not be shown.
func must(text []byte, err error) []byte {
	if err != nil {
		fail(err)
	}
	return text
}

// numberText returns the function that appends one of a leaf's [numbers].
func (l *leaf) numberText(s rows.Style) func(dst []byte, v int64) []byte {
	t, spare := l.logical, uint(64-8*l.width)&63
	signed := func(v int64) int64 { return v << spare >> spare }
	switch {
	case t.Kind == rows.KindNull:
		return func(dst []byte, _ int64) []byte { return append(dst, s.Null()...) }
	case t.Kind == rows.KindBoolean:
		return func(dst []byte, v int64) []byte { return rows.Bool(dst, v != 0) }
	case l.physical == format.Float:
		return func(dst []byte, v int64) []byte { return s.Float(dst, float64(math.Float32frombits(uint32(v))), 32) }
	case l.physical == format.Double:
		return func(dst []byte, v int64) []byte { return s.Float(dst, math.Float64frombits(uint64(v)), 64) }
	case t.Kind == rows.KindDecimal:
		return func(dst []byte, v int64) []byte { return rows.Decimal(dst, signed(v), t.Scale) }
	case t.Kind == rows.KindDate:
		return func(dst []byte, v int64) []byte { return s.Date(dst, int32(v)) }
	case t.Kind == rows.KindTime:
		return func(dst []byte, v int64) []byte { return must(s.Time(dst, signed(v), t.Unit)) }
	case t.Kind == rows.KindTimestamp:
		return func(dst []byte, v int64) []byte {
			seconds, nanos := rows.Seconds(v, t.Unit)
			return s.Timestamp(dst, seconds, nanos, t.Instant)
		}
	case t.Unsigned:
		return func(dst []byte, v int64) []byte { return strconv.AppendUint(dst, uint64(v)<<spare>>spare, 10) }
	}
	return func(dst []byte, v int64) []byte { return rows.Int(dst, signed(v)) }
}

// arrayText returns the function that appends one of a leaf's [arrays].
func (l *leaf) arrayText(s rows.Style) func(dst, v []byte) []byte {
	switch t := l.logical; t.Kind {
	case rows.KindNull:
		return func(dst, _ []byte) []byte { return append(dst, s.Null()...) }
	case rows.KindString, rows.KindJSON:
		return func(dst, v []byte) []byte { return must(s.String(dst, v)) }
	case rows.KindDecimal:
		return func(dst, v []byte) []byte { return must(rows.BigDecimal(dst, v, t.Scale)) }
	case rows.KindFloat:
		return func(dst, v []byte) []byte { return s.Float(dst, rows.Float16(binary.LittleEndian.Uint16(v)), 64) }
	case rows.KindUUID:
		return s.UUID
	case rows.KindTimestamp:
		decode := wideTimestamp
		if l.physical == format.Int96 {
			decode = julianTimestamp
		}
		return func(dst, v []byte) []byte {
			seconds, nanos := decode(v, t.Unit)
			return s.Timestamp(dst, seconds, nanos, t.Instant)
		}
	}
	return s.Bytes
}

// julianTimestamp decodes INT96: nanoseconds, then a Julian day. It adds them up as
// microseconds that may overflow, since Spark's did when it wrote the farthest years.
func julianTimestamp(v []byte, _ time.Duration) (seconds, nanos int64) {
	const dayOf1970, microsPerDay = 2440588, 24 * 60 * 60 * 1e6
	clock, day := int64(binary.LittleEndian.Uint64(v)), int64(int32(binary.LittleEndian.Uint32(v[8:])))
	micros, rest := clock/1e3, clock%1e3
	if rest < 0 {
		micros, rest = micros-1, rest+1e3
	}
	seconds, nanos = rows.Seconds((day-dayOf1970)*microsPerDay+micros, time.Microsecond)
	return seconds, nanos + rest
}

// wideTimestamp decodes a count of units in 96 bits, little-endian.
func wideTimestamp(v []byte, unit time.Duration) (seconds, nanos int64) {
	low, high := binary.LittleEndian.Uint64(v), int64(int32(binary.LittleEndian.Uint32(v[8:])))
	if high == int64(low)>>63 {
		return rows.Seconds(int64(low), unit)
	}
	count := big.NewInt(high)
	count.Lsh(count, 64).Add(count, new(big.Int).SetUint64(low))
	whole, rest := count.DivMod(count, big.NewInt(int64(time.Second/unit)), new(big.Int))
	if whole.BitLen() > 60 {
		corrupt("a timestamp lies billions of years away")
	}
	return whole.Int64(), rest.Int64() * int64(unit)
}

// texts are values as a row shows them, end to end.
type texts struct {
	bytes []byte
	spans []span
}

// A span is the place of one value's text.
type span struct{ from, to int }

// A short text is copied in whole moves of moveSize, which is much faster than a call to
// copy. The last move overshoots, so room for that is kept after every text.
const moveSize, shortText = 16, 64

func (t *texts) reset() { t.bytes, t.spans = t.bytes[:0], t.spans[:0] }

// seal follows the last value.
func (t *texts) seal() { t.bytes = slices.Grow(t.bytes, moveSize) }

// appendShort is append, for a src that has room after it.
func appendShort(dst, src []byte) []byte {
	n := len(dst)
	if len(src) > shortText || cap(dst)-n < shortText {
		return append(dst, src...)
	}
	for i := 0; i < len(src); i += moveSize {
		*(*[moveSize]byte)(dst[n+i : n+i+moveSize]) = [moveSize]byte(src[i : i+moveSize])
	}
	return dst[:n+len(src)]
}

// padded copies text to where [appendShort] can take it from.
func padded(text string) []byte { return append(make([]byte, 0, len(text)+moveSize), text...) }
