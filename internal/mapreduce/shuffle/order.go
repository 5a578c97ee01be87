package shuffle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// sortTerm is one item of --sort.
type sortTerm struct {
	field            int
	numeric, reverse bool
}

func parseSort(spec string) ([]sortTerm, error) {
	if spec == "" {
		return nil, nil
	}
	var terms []sortTerm
	for item := range strings.SplitSeq(spec, ",") {
		item = strings.TrimSpace(item)
		digits := strings.TrimRight(item, "nr")
		n, err := strconv.ParseUint(digits, 10, 31)
		if err != nil || n == 0 {
			return nil, fmt.Errorf("--sort %q: %q is not a field number from 1 with an optional n or r, as in 1,2n,3r", spec, item)
		}
		terms = append(terms, sortTerm{int(n), strings.Contains(item, "n"), strings.Contains(item, "r")})
	}
	return terms, nil
}

// keyTerms drops the terms that only order a key's values, which cannot matter
// to a built-in reducer.
func keyTerms(terms []sortTerm, keyFields int) ([]sortTerm, error) {
	named := map[int]bool{}
	for _, t := range terms {
		if t.field <= keyFields {
			named[t.field] = true
		} else if len(named) < keyFields {
			return nil, errors.New("it orders the reducer's input, so the key's fields must come first; to order the results, pipe them to sort")
		}
	}
	return slices.DeleteFunc(terms, func(t sortTerm) bool { return t.field > keyFields }), nil
}

// append adds text's encoding to a sort key. Encodings compare as bytes in the
// term's order, and none is the start of another, so they can be joined.
func (t sortTerm) append(key, text []byte) []byte {
	start := len(key)
	if t.numeric {
		key = appendNumber(key, text)
	} else {
		key = appendText(key, text)
	}
	if t.reverse {
		invert(key[start:])
	}
	return key
}

// appendText ends text with 0, having made 0 and 1 into 1 1 and 1 2.
func appendText(key, text []byte) []byte {
	from := 0
	for i, c := range text {
		if c <= 1 {
			key = append(append(key, text[from:i]...), 1, c+1)
			from = i + 1
		}
	}
	return append(append(key, text[from:]...), 0)
}

// appendNumber encodes the number that text starts with, as `sort -n` reads it:
// blanks, an optional minus, digits and a fraction; zero if there is none.
func appendNumber(key, text []byte) []byte {
	const zero, longest = 0x80, 0xff
	for len(text) > 0 && (text[0] == ' ' || text[0] == '\t' || text[0] == '\n') {
		text = text[1:]
	}
	text, negative := bytes.CutPrefix(text, []byte{'-'})
	whole, fraction, _ := cutDecimal(text)
	if len(whole)+len(fraction) == 0 {
		return append(key, zero)
	}
	start := len(key)
	if n := zero + 1 + len(whole); n < longest {
		key = append(key, byte(n))
	} else {
		key = binary.BigEndian.AppendUint32(append(key, longest), uint32(len(whole)))
	}
	key = append(append(append(key, whole...), fraction...), 0)
	if negative {
		invert(key[start:])
	}
	return key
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

func invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}
