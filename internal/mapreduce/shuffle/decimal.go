package shuffle

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
)

// decimal is an exact number, units / 10^scale, so that a sum does not depend on
// the order of its terms. The units are in small until they outgrow it.
type decimal struct {
	small int64
	large *big.Int // nil while small holds
	scale int
}

const (
	smallDigits = 18
	maxExponent = 1000 // beyond any float's; keeps a short text from making a huge number
)

// parse reads a number such as 12, -0.5, +3. or 1e+06, with any blanks (and the
// CR of a CRLF) around it.
func (d *decimal) parse(text []byte) bool {
	if digits, rest := cutDigits(text); len(rest) == 0 && 0 < len(digits) && len(digits) <= smallDigits {
		var n int64 // the usual case
		for _, c := range digits {
			n = n*10 + int64(c-'0')
		}
		*d = decimal{small: n}
		return true
	}
	text = bytes.TrimSpace(text)
	negative := len(text) > 0 && text[0] == '-'
	if negative || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	whole, fraction, rest := cutDecimal(text)
	if n := len(text) - len(rest); n == 0 || n == 1 && text[0] == '.' {
		return false
	}
	*d = decimal{scale: len(fraction)}
	if len(rest) > 0 {
		exponent, err := strconv.Atoi(string(rest[1:]))
		if rest[0]|0x20 != 'e' || err != nil || exponent < -maxExponent || exponent > maxExponent {
			return false
		}
		d.scale -= exponent
	}
	if len(whole)+len(fraction) > smallDigits {
		d.large, _ = new(big.Int).SetString(string(whole)+string(fraction), 10)
		if negative {
			d.large.Neg(d.large)
		}
	} else {
		for _, c := range whole {
			d.small = d.small*10 + int64(c-'0')
		}
		for _, c := range fraction {
			d.small = d.small*10 + int64(c-'0')
		}
		if negative {
			d.small = -d.small
		}
	}
	d.rescale(0)
	return true
}

func (d *decimal) big() *big.Int {
	if d.large == nil {
		d.large = big.NewInt(d.small)
	}
	return d.large
}

func (d *decimal) multiply(n uint64) {
	if d.large == nil {
		if high, low := bits.Mul64(uint64(max(d.small, -d.small)), n); high == 0 && low <= math.MaxInt64 {
			d.small *= int64(n)
			return
		}
	}
	d.big().Mul(d.big(), new(big.Int).SetUint64(n))
}

// rescale raises the scale to at least this one.
func (d *decimal) rescale(scale int) {
	if scale-d.scale > smallDigits {
		d.big().Mul(d.big(), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale-d.scale)), nil))
		d.scale = scale
	}
	for ; d.scale < scale; d.scale++ {
		d.multiply(10)
	}
}

// align gives d and e one scale, and reports whether both are still small.
func (d *decimal) align(e *decimal) bool {
	if d.scale != e.scale {
		d.rescale(e.scale)
		e.rescale(d.scale)
	}
	return d.large == nil && e.large == nil
}

func (d *decimal) add(e *decimal) {
	if d.align(e) {
		if sum := d.small + e.small; (sum > d.small) == (e.small > 0) {
			d.small = sum
			return
		}
	}
	d.big().Add(d.big(), e.big())
}

func (d *decimal) compare(e *decimal) int {
	if d.align(e) {
		return cmp.Compare(d.small, e.small)
	}
	return d.big().Cmp(e.big())
}

// append writes d in its one shortest form without an exponent.
func (d *decimal) append(b []byte) []byte {
	start := len(b)
	if d.large == nil {
		b = strconv.AppendInt(b, d.small, 10)
	} else {
		b = d.large.Append(b, 10)
	}
	if d.scale == 0 {
		return b
	}
	if b[start] == '-' {
		start++
	}
	if missing := d.scale + 1 - (len(b) - start); missing > 0 {
		b = slices.Insert(b, start, bytes.Repeat([]byte{'0'}, missing)...)
	}
	b = slices.Insert(b, len(b)-d.scale, '.')
	return bytes.TrimSuffix(bytes.TrimRight(b, "0"), []byte{'.'})
}
