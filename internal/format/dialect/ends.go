package dialect

import (
	"bytes"
	"math/bits"
)

// A RowEnd is what a search for the end of a row found.
type RowEnd struct {
	// At is where the line end begins, or -1 if the data ends first.
	At int
	// Open means that the data ends inside quotes.
	Open bool
	// Stray means that text follows a closing quote, as in `"5\" pipe"` read
	// with no escape.
	Stray bool
}

// IndexLF is the usual way to find a line end for [Dialect.RowEnd].
func IndexLF(data []byte) int { return bytes.IndexByte(data, '\n') }

// RowEnd finds the end of the row that data starts with. The function indexEnd
// finds the first byte that may begin a line end.
func (d *Dialect) RowEnd(data []byte, indexEnd func([]byte) int) (end RowEnd) {
	if d.OneLine {
		return RowEnd{At: indexEnd(data)}
	}
	end.At = d.lineEnd(data, 0, indexEnd)
	for at := 0; ; {
		line := data
		if end.At >= 0 {
			line = data[:end.At]
		}
		quote := d.nextQuote(line, at)
		if quote < 0 {
			return end
		}
		at = quote + 1
		if !d.startsField(data[:quote]) {
			continue
		}
		at = d.pastClosingQuote(data, at)
		if at < 0 {
			return RowEnd{At: -1, Open: true, Stray: end.Stray}
		}
		end.Stray = end.Stray || !d.endsField(data[at:])
		if 0 <= end.At && end.At < at {
			end.At = d.lineEnd(data, at, indexEnd)
		}
	}
}

func (d *Dialect) lineEnd(data []byte, from int, indexEnd func([]byte) int) int {
	for {
		i := indexEnd(data[from:])
		if i < 0 {
			return -1
		}
		if !d.escaped(data, from+i) {
			return from + i
		}
		from += i + 1
	}
}

// WholeRows finds as many LF-ended rows at the start of data as it quickly can.
// It leaves to [Dialect.RowEnd] a row with an escape, with a quote that is data,
// with text after a closing quote or, if stopAtCR is set, with a CR outside quotes.
//
// Each quote is taken to open or close a field, so that a line end is inside one
// if the quotes before it are odd. The masks have a bit for each byte of a block.
func (d *Dialect) WholeRows(data []byte, stopAtCR bool) (length int, count int64) {
	const stretch = 2048
	var inside uint64
	for at, calm := 0, 0; at+64 <= len(data); at += 64 {
		// After some blocks with no quote there are probably many more.
		for calm >= 4 && at+stretch+64 <= len(data) {
			lines := data[at : at+stretch]
			if d.hasSpecial(lines, stopAtCR) {
				calm = -stretch / 64
				break
			}
			if n := bytes.Count(lines, []byte{'\n'}); n > 0 {
				length, count = at+bytes.LastIndexByte(lines, '\n')+1, count+int64(n)
			}
			at += stretch
		}
		block := (*[64]byte)(data[at:])
		var quotes, stops uint64
		if d.Quote != 0 && !d.OneLine {
			quotes = findByte(block, d.Quote)
		}
		inside = oddSoFar(quotes) ^ -(inside >> 63)
		ends := findByte(block, '\n') &^ inside
		if calm++; quotes|inside != 0 {
			calm = min(calm, 0)
			stops = d.firstOddQuote(data, at, quotes, inside, ends)
		}
		if d.Escape != 0 {
			stops |= findByte(block, d.Escape)
		}
		if stopAtCR {
			stops |= findByte(block, '\r') &^ inside
		}
		if ends &= stops&-stops - 1; ends != 0 {
			length, count = at+bits.Len64(ends), count+int64(bits.OnesCount64(ends))
		}
		if stops != 0 {
			break
		}
	}
	return length, count
}

func (d *Dialect) hasSpecial(data []byte, crIsSpecial bool) bool {
	has := func(c byte) bool { return c != 0 && bytes.IndexByte(data, c) >= 0 }
	return !d.OneLine && has(d.Quote) || has(d.Escape) || crIsSpecial && has('\r')
}

// firstOddQuote returns a mask whose lowest bit is the first quote in the block
// at an index that neither starts nor ends a field, or 0.
func (d *Dialect) firstOddQuote(data []byte, at int, quotes, inside, ends uint64) uint64 {
	edges := quotes | ends
	if len(d.Separator) == 1 {
		edges |= findByte((*[64]byte)(data[at:]), d.Separator[0])
	}
	doubts := quotes&inside&^(edges<<1) | quotes&^inside&^(edges>>1)
	for ; doubts != 0; doubts &= doubts - 1 {
		i, opens := at+bits.TrailingZeros64(doubts), inside&doubts&-doubts != 0
		switch {
		case opens && (d.startsField(data[:i]) || data[i-1] == d.Quote || data[i-1] == '\n'):
		case !opens && (d.endsField(data[i+1:]) || data[i+1] == d.Quote):
		default:
			return doubts
		}
	}
	return 0
}

// oddSoFar sets each bit at which an odd number of x's bits have been met.
func oddSoFar(x uint64) uint64 {
	x ^= x << 1
	x ^= x << 2
	x ^= x << 4
	x ^= x << 8
	x ^= x << 16
	return x ^ x<<32
}
