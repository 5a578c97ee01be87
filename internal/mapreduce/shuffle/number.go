package shuffle

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"strconv"
)

// zeroMark is the whole encoding of zero. A positive number's starts with a
// greater byte, and a negative one's is that of its magnitude, inverted.
const zeroMark = 0x80

// appendNumber encodes the number that text starts with, as `sort -n` reads it:
// blanks, an optional minus, digits and a fraction; zero if there is none.
// It also returns what follows the number, if any.
func appendNumber(key, text []byte) (_, rest []byte) {
	const longest = 0xff
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\t' || text[0] == '\n') {
		text = text[1:]
	}
	text, negative := bytes.CutPrefix(text, []byte{'-'})
	whole, fraction, rest := cutDecimal(text)
	if len(whole)+len(fraction) == 0 {
		return append(key, zeroMark), rest
	}
	start := len(key)
	if n := zeroMark + 1 + len(whole); n < longest {
		key = append(key, byte(n))
	} else {
		key = binary.BigEndian.AppendUint32(append(key, longest), uint32(len(whole)))
	}
	key = append(append(append(key, whole...), fraction...), 0)
	if negative {
		invert(key[start:])
	}
	return key, rest
}

var hexFloat = regexp.MustCompile(`^0[xX]([[:xdigit:]]+\.?[[:xdigit:]]*|\.[[:xdigit:]]+)([pP][-+]?\d+)?`)

// appendGeneral encodes the number that text starts with, as `sort -g` reads it. What
// is no number comes first, and then NaN. Decimal digits are exact, however many.
// It also returns what follows the number, if any.
func appendGeneral(key, text []byte) (_, rest []byte) {
	const infinite = 0xfe
	for len(text) > 0 && (text[0] == ' ' || '\t' <= text[0] && text[0] <= '\r') {
		text = text[1:]
	}
	negative := len(text) > 0 && text[0] == '-'
	if negative || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	if len(text) > 2 && text[1]|0x20 == 'x' {
		text = hexAsDecimal(text)
	}
	start := len(key)
	switch word := text[:min(len(text), 3)]; {
	case len(text) > 0 && isDigit(text[0]), len(text) > 1 && text[0] == '.' && isDigit(text[1]):
		key, rest = appendMagnitude(key, text)
	case bytes.EqualFold(word, []byte("inf")):
		key = append(key, infinite)
	case bytes.EqualFold(word, []byte("nan")):
		return append(key, 0, 1), nil
	default:
		return append(key, 0, 0), text
	}
	if negative && key[start] != zeroMark {
		invert(key[start:])
	}
	return key, rest
}

func hexAsDecimal(text []byte) []byte {
	match := hexFloat.FindSubmatch(text)
	if match == nil {
		return text
	}
	hex := string(match[0])
	if match[2] == nil {
		hex += "p0"
	}
	value, _ := strconv.ParseFloat(hex, 64) // one out of range is infinite
	return bytes.TrimPrefix(strconv.AppendFloat(nil, value, 'e', 20, 64), []byte{'+'})
}

// appendMagnitude encodes an unsigned decimal as its power of ten and its digits.
// The usual powers take one byte, so that more digits fit a sort entry's prefix.
func appendMagnitude(key, text []byte) (_, rest []byte) {
	const tiny, huge, usualPowers = zeroMark + 1, 0xfd, 61
	whole, fraction, rest := cutDecimal(text)
	power, rest := cutExponent(rest)
	power += int64(len(whole))
	switch {
	case len(whole)+len(fraction) == 0:
		return append(key, zeroMark), rest
	case len(whole) == 0:
		digits := bytes.TrimLeft(fraction, "0")
		power, fraction = power-int64(len(fraction)-len(digits)), digits
	case len(fraction) == 0:
		whole = bytes.TrimRight(whole, "0")
	}
	switch {
	case power < -usualPowers:
		key = binary.BigEndian.AppendUint64(append(key, tiny), uint64(power))
	case power > usualPowers:
		key = binary.BigEndian.AppendUint64(append(key, huge), uint64(power))
	default:
		key = append(key, byte(tiny+1+usualPowers+power))
	}
	return append(append(append(key, whole...), fraction...), 0), rest
}

// cutExponent reads the likes of e-05 at the start of text, and gives 0 if there is none.
func cutExponent(text []byte) (exponent int64, rest []byte) {
	if len(text) < 2 || text[0]|0x20 != 'e' {
		return 0, text
	}
	sign := 0
	if text[1] == '-' || text[1] == '+' {
		sign = 1
	}
	digits, rest := cutDigits(text[1+sign:])
	exponent, _ = strconv.ParseInt(string(text[1:1+sign+len(digits)]), 10, 32) // 0 without digits, and clamped if huge
	return exponent, rest
}

// cutDecimal splits off a leading unsigned decimal, less the zeros that pad it.
func cutDecimal(text []byte) (whole, fraction, rest []byte) {
	whole, rest = cutDigits(text)
	if len(rest) > 0 && rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:])
	}
	for len(whole) > 0 && whole[0] == '0' {
		whole = whole[1:]
	}
	for len(fraction) > 0 && fraction[len(fraction)-1] == '0' {
		fraction = fraction[:len(fraction)-1]
	}
	return whole, fraction, rest
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return text[:i], text[i:]
}

func isDigit(c byte) bool { return c-'0' <= 9 }
