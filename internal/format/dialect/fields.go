package dialect

import (
	"bytes"
	"math/bits"
	"slices"
)

// Fields cuts rows into fields, one row at a time. Its Dialect must have a separator.
type Fields struct {
	Dialect
	// Single makes each row one field, whatever separators it holds.
	Single bool

	row     []byte
	ends    []int // of each field in row
	stray   bool
	decoded []byte
}

// Cut takes the next row, without its line end.
func (f *Fields) Cut(row []byte) {
	f.row, f.ends, f.stray, f.decoded = row, f.ends[:0], false, f.decoded[:0]
	switch {
	case f.Single:
	case len(f.Separator) > 1 || f.Escape != 0 || !f.cutByMasks():
		f.cutOneByOne()
	}
	f.ends = append(f.ends, len(row))
}

// cutByMasks works as WholeRows does, and gives up at the same quotes.
func (f *Fields) cutByMasks() bool {
	row, ends := f.row, f.ends
	var inside uint64
	var padded [64]byte
	for at := 0; at < len(row); at += 64 {
		block, valid := &padded, ^uint64(0)>>max(at+64-len(row), 0)
		if at+64 <= cap(row) {
			block = (*[64]byte)(row[at : at+64])
		} else {
			copy(padded[:], row[at:])
		}
		separators := findByte(block, f.Separator[0]) & valid
		var quotes uint64
		if f.Quote != 0 {
			quotes = findByte(block, f.Quote) & valid
		}
		if inside = -(inside >> 63); quotes != 0 {
			inside ^= oddSoFar(quotes)
			if !f.quotesFrameFields(at, quotes, inside, separators) {
				return false
			}
		}
		separators &^= inside
		// Eight at a time, even past the last: how many there are cannot be predicted.
		n, more := len(ends), bits.OnesCount64(separators)
		ends = slices.Grow(ends, more+8)[:n+more]
		for ; separators != 0; n += 8 {
			next := (*[8]int)(ends[n : n+8])
			for i := range next {
				next[i] = at + bits.TrailingZeros64(separators)
				separators &= separators - 1
			}
		}
	}
	f.ends = ends
	return inside>>63 == 0
}

func (f *Fields) quotesFrameFields(at int, quotes, inside, separators uint64) bool {
	edges := quotes | separators
	doubts := quotes&inside&^(edges<<1) | quotes&^inside&^(edges>>1)
	for ; doubts != 0; doubts &= doubts - 1 {
		neighbour := at + bits.TrailingZeros64(doubts) + 1
		if inside&doubts&-doubts != 0 {
			neighbour -= 2
		}
		if 0 <= neighbour && neighbour < len(f.row) && f.row[neighbour] != f.Quote && f.row[neighbour] != f.Separator[0] {
			return false
		}
	}
	return true
}

func (f *Fields) cutOneByOne() {
	row, separator := f.row, []byte(f.Separator)
	f.ends = f.ends[:0]
	for at := 0; ; at += len(separator) {
		if f.Quote != 0 && at < len(row) && row[at] == f.Quote {
			past := f.pastClosingQuote(row, at+1)
			clean := past == len(row) || past >= 0 && bytes.HasPrefix(row[past:], separator)
			if clean || past >= 0 && !f.OneLine {
				at, f.stray = past, f.stray || !clean
			}
		}
		for {
			i := bytes.Index(row[at:], separator)
			if i < 0 {
				return
			}
			if at += i; !f.escaped(row, at) {
				break
			}
			at++
		}
		f.ends = append(f.ends, at)
	}
}

// Len is the number of fields, which is at least 1.
func (f *Fields) Len() int { return len(f.ends) }

// Stray reports whether text follows a closing quote.
func (f *Fields) Stray() bool { return f.stray }

// From returns the row as it is written, from a field on. Fields count from 0.
func (f *Fields) From(i int) []byte {
	if i == 0 {
		return f.row
	}
	return f.row[f.ends[i-1]+len(f.Separator):]
}

// Value returns a field less its quotes and escapes; nil if the row lacks it. One
// with text after its closing quote keeps its quotes. It lasts until the next Cut.
func (f *Fields) Value(i int) []byte {
	if i >= len(f.ends) {
		return nil
	}
	from := 0
	if i > 0 {
		from = f.ends[i-1] + len(f.Separator)
	}
	field := f.row[from:f.ends[i]]
	if f.Escape == 0 && (len(field) == 0 || field[0] != f.Quote) {
		return field
	}
	return f.decode(field)
}

func (f *Fields) decode(field []byte) []byte {
	quoted := f.Quote != 0 && len(field) > 1 && field[0] == f.Quote && f.pastClosingQuote(field, 1) == len(field)
	if quoted {
		field = field[1 : len(field)-1]
	}
	if (!quoted || bytes.IndexByte(field, f.Quote) < 0) && (f.Escape == 0 || bytes.IndexByte(field, f.Escape) < 0) {
		return field
	}
	start := len(f.decoded)
	for at := 0; at < len(field); at++ {
		if c := field[at]; at+1 < len(field) && (quoted && c == f.Quote || f.Escape != 0 && c == f.Escape) {
			at++
		}
		f.decoded = append(f.decoded, field[at])
	}
	return f.decoded[start:]
}

// Values returns all of a row's values.
func (d Dialect) Values(row []byte) []string {
	f := Fields{Dialect: d}
	f.Cut(row)
	values := make([]string, f.Len())
	for i := range values {
		values[i] = string(f.Value(i))
	}
	return values
}

// Width is the number of fields in a row.
func (d Dialect) Width(row []byte) int {
	f := Fields{Dialect: d}
	f.Cut(row)
	return f.Len()
}
