package rows

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"slices"
	"strconv"
)

// The ways in which text fails to be a value of a type. Each ends a sentence about the text.
var (
	errNotANumber = errors.New("it is not a number")
	errRange      = errors.New("it is out of range")
	errRounded    = errors.New("it would have to be rounded")
)

// A number is exactly digits × 10^exponent. The digits have no zero at either end, so
// equal numbers look the same, and 0 has none.
type number struct {
	negative bool
	digits   []byte
	exponent int
}

// scanNumber keeps the digits in buf's memory.
func scanNumber(buf, text []byte) (n number, err error) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		n.negative, text = text[0] == '-', text[1:]
	}
	n.digits = buf[:0]
	hasDigit, hasPoint := false, false
	for i, c := range text {
		if c|0x20 == 'e' {
			exponent, err := strconv.ParseInt(string(text[i+1:]), 10, 32)
			if err != nil {
				return n, errNotANumber
			}
			n.exponent += int(exponent)
			break
		}
		switch {
		case c == '.' && !hasPoint:
			hasPoint = true
			continue
		case c-'0' > 9:
			return n, errNotANumber
		case c != '0' || len(n.digits) > 0:
			n.digits = append(n.digits, c)
		}
		hasDigit = true
		if hasPoint {
			n.exponent--
		}
	}
	for len(n.digits) > 0 && n.digits[len(n.digits)-1] == '0' {
		n.digits, n.exponent = n.digits[:len(n.digits)-1], n.exponent+1
	}
	if len(n.digits) == 0 {
		n.exponent = 0
	}
	if !hasDigit {
		return n, errNotANumber
	}
	return n, nil
}

// scale makes n a whole number of at most precision digits, by moving its point.
func (n *number) scale(precision, scale int) error {
	if len(n.digits) > 0 {
		n.exponent += scale
	}
	switch {
	case n.exponent < 0:
		return errRounded
	case len(n.digits)+n.exponent > precision:
		return errRange
	}
	return nil
}

// magnitude is that of a whole number of at most 20 digits.
func (n *number) magnitude() (v uint64, err error) {
	for i := range len(n.digits) + n.exponent {
		var digit uint64
		if i < len(n.digits) {
			digit = uint64(n.digits[i] - '0')
		}
		if i == 19 && v > (math.MaxUint64-digit)/10 {
			return 0, errRange
		}
		v = 10*v + digit
	}
	return v, nil
}

// ScanInt reads a value of an integer type, or the unscaled value of a decimal of up to
// 18 digits. An unsigned long may come out negative. 1.0 and 1e3 are whole numbers too.
func ScanInt(text []byte, t *Type) (int64, error) {
	precision, size := 20, t.Size
	if t.Kind == KindDecimal {
		precision, size = t.Precision, 8
	}
	var buf [32]byte
	n, err := scanNumber(buf[:], text)
	if err == nil {
		err = n.scale(precision, t.Scale)
	}
	if err != nil {
		return 0, err
	}
	v, err := n.magnitude()
	most := uint64(math.MaxUint64) >> (64 - 8*size)
	switch {
	case t.Unsigned && n.negative:
		most = 0
	case n.negative:
		most = most/2 + 1
	case !t.Unsigned:
		most /= 2
	}
	switch {
	case err != nil || v > most:
		return 0, errRange
	case n.negative:
		return -int64(v), nil
	}
	return int64(v), nil
}

// ScanDecimal fills dst with a decimal's unscaled value, in big-endian two's complement.
// dst must be long enough for the type's precision.
func ScanDecimal(dst, text []byte, t *Type) error {
	n, err := scanNumber(nil, text)
	if err == nil {
		err = n.scale(t.Precision, t.Scale)
	}
	if err != nil {
		return err
	}
	v, _ := new(big.Int).SetString("0"+string(n.digits)+string(bytes.Repeat([]byte{'0'}, n.exponent)), 10)
	if n.negative && v.Sign() > 0 {
		v.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(dst))), v)
	}
	v.FillBytes(dst)
	return nil
}

// IsNonFinite reports whether text is how a NaN or an infinity shows.
func IsNonFinite(text []byte) bool {
	return string(text) == "NaN" || string(text) == "Infinity" || string(text) == "-Infinity"
}

// ScanFloat reads a float of 2, 4 or 8 bytes. No binary float is exactly 0.1, so the test
// is that the nearest one, shown with as many digits as text has, gives text back.
// 16777217 fails it in 4 bytes.
func ScanFloat(text []byte, size int) (float64, error) {
	var buf [32]byte
	n, scanErr := scanNumber(buf[:], text)
	bits := max(8*size, 32)
	v, err := strconv.ParseFloat(string(text), bits)
	if scanErr != nil {
		if err == nil && (math.IsNaN(v) || math.IsInf(v, 0)) {
			return v, nil
		}
		return 0, scanErr
	}
	if size == 2 {
		v = Float16(Float16Bits(v))
	}
	// So few digits always survive, unless the number is too small for full precision.
	safe := size == 8 && len(n.digits) <= 15 && n.exponent > -300 || size == 4 && len(n.digits) <= 6 && n.exponent > -37
	switch {
	case err != nil || math.IsInf(v, 0):
		return 0, errRange
	case safe || len(n.digits) == 0 || n.equals(v, -1, bits) || n.equals(v, min(len(n.digits), 800)-1, 64):
		return v, nil
	}
	return 0, errRounded
}

// equals reports whether v, formatted by strconv with these arguments, is n.
func (n *number) equals(v float64, precision, bits int) bool {
	var text, digits [32]byte
	other, _ := scanNumber(digits[:], strconv.AppendFloat(text[:0], v, 'e', precision, bits))
	return other.exponent == n.exponent && slices.Equal(other.digits, n.digits)
}

// Float16Bits is the half-precision number nearest to v.
func Float16Bits(v float64) uint16 {
	const infinity = 31 << 10
	sign, size := uint16(math.Float64bits(v)>>63)<<15, math.Abs(v)
	switch {
	case math.IsNaN(v):
		return infinity | 1<<9
	case size >= 65520:
		return sign | infinity
	}
	_, exponent := math.Frexp(max(size, 0x1p-14))
	return sign | uint16((exponent+13)<<10+int(math.RoundToEven(math.Ldexp(size, 11-exponent))))
}
