package rows

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"math/big"
	"strconv"
)

// MaxPrecision is the most digits that a decimal may have. Databases stop at or below it.
const MaxPrecision = 1000

// Bool appends true or false.
func Bool(dst []byte, v bool) []byte { return strconv.AppendBool(dst, v) }

// Int appends an integer, which looks the same in every style.
func Int(dst []byte, v int64) []byte { return strconv.AppendInt(dst, v, 10) }

// Float appends the shortest number that reads back as v in that many bits, 32 or 64.
// It has a point or an exponent, so that no reader takes its column for integers.
func (s Style) Float(dst []byte, v float64, bits int) []byte {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return s.quote(append(s.quote(dst), "NaN"...))
	case math.IsInf(v, 1):
		return s.quote(append(s.quote(dst), "Infinity"...))
	case math.IsInf(v, -1):
		return s.quote(append(s.quote(dst), "-Infinity"...))
	case size != 0 && (size < 1e-6 || size >= 1e16):
		return strconv.AppendFloat(dst, v, 'e', -1, bits)
	case size == math.Trunc(size):
		return append(strconv.AppendFloat(dst, v, 'f', -1, bits), ".0"...)
	}
	return strconv.AppendFloat(dst, v, 'f', -1, bits)
}

// Float16 gives the value of an IEEE 754 half-precision number.
func Float16(bits uint16) float64 {
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	var v float64
	switch {
	case exponent == 0:
		v = math.Ldexp(fraction, -24)
	case exponent < 31:
		v = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		v = math.Inf(1)
	default:
		v = math.NaN()
	}
	if bits>>15 != 0 {
		return -v
	}
	return v
}

// Decimal appends unscaled / 10^scale, with scale digits after the point.
func Decimal(dst []byte, unscaled int64, scale int) []byte {
	size := uint64(unscaled)
	if unscaled < 0 {
		dst, size = append(dst, '-'), -size
	}
	return placePoint(strconv.AppendUint(dst, size, 10), len(dst), scale)
}

var errDecimalTooLong = errors.New("a decimal has more than " + strconv.Itoa(MaxPrecision) + " digits")

// BigDecimal is [Decimal] for a big-endian two's complement number of any length.
func BigDecimal(dst, unscaled []byte, scale int) ([]byte, error) {
	for len(unscaled) > 8 && int8(unscaled[0]) == int8(unscaled[1])>>7 {
		unscaled = unscaled[1:] // it only extends the sign
	}
	switch n := len(unscaled); {
	case n == 0:
		return Decimal(dst, 0, scale), nil
	case n <= 8:
		var word [8]byte
		copy(word[:], unscaled)
		return Decimal(dst, int64(binary.BigEndian.Uint64(word[:]))>>(64-8*n), scale), nil
	case n > MaxPrecision/2:
		return dst, errDecimalTooLong
	}
	size := new(big.Int).SetBytes(unscaled)
	if int8(unscaled[0]) < 0 {
		dst = append(dst, '-')
		size.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))), size)
	}
	return placePoint(size.Append(dst, 10), len(dst), scale), nil
}

// placePoint puts a point before the last scale of the digits at dst[start:].
func placePoint(dst []byte, start, scale int) []byte {
	if scale <= 0 {
		return dst
	}
	if zeros := scale + 1 - (len(dst) - start); zeros > 0 {
		dst = append(dst, make([]byte, zeros)...)
		copy(dst[start+zeros:], dst[start:])
		for i := range zeros {
			dst[start+i] = '0'
		}
	}
	point := len(dst) - scale
	dst = append(dst, 0)
	copy(dst[point+1:], dst[point:])
	dst[point] = '.'
	return dst
}

// UUID appends 16 bytes in the usual groups of hex digits.
func (s Style) UUID(dst, id []byte) []byte {
	dst = hex.AppendEncode(s.quote(dst), id[:4])
	for _, group := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:16]} {
		dst = hex.AppendEncode(append(dst, '-'), group)
	}
	return s.quote(dst)
}
