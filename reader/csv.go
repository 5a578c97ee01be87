package reader

import (
	"bytes"
	"errors"
	"math/bits"
	"strings"
)

var csvFormat = format{
	name: "csv", keys: []string{"separator"}, extensions: []string{".csv"},
	requires: requireCSVSeparator, scan: scanFrames, framing: csvFraming,
	text: true, verbatim: true, needsIndex: true, overrun: "look for an unclosed quote",
	Traits: Traits{Columns: true, HoldsLineEnds: true, Noun: "row"},
}

func requireCSVSeparator(o Options) error {
	if strings.ContainsAny(o.Separator, "\"\r\n") {
		return errors.New("a CSV separator cannot hold a quote or a line end")
	}
	return nil
}

func csvFraming(o Options, ends lineEnds) framing {
	rows := csvRows{ends, o.Separator}
	return framing{frame: rows.frame, whole: rows.wholeRows, anchorBack: 1, ends: ends}
}

// csvRows ends a record at each line end outside quotes. A quote opens only at
// the start of a field, so the one in `5" pipe` is data.
type csvRows struct {
	ends      lineEnds
	separator string
}

var errUnclosedQuote = errors.New("a quote in this record is never closed; if it is no CSV quote, set separator, or use --format text")

func (c csvRows) frame(data []byte, atEOF bool) frame {
	end := c.ends.index(data)
	for at := 0; ; {
		line := data
		if end >= 0 {
			line = data[:end]
		}
		quote := indexQuote(line, at)
		if quote < 0 {
			return endAt(data, end, atEOF)
		}
		if at = quote + 1; !c.startsField(data[:quote]) {
			continue
		}
		if at = pastClosingQuote(data, at); at < 0 {
			fr := tail(data, 0, atEOF)
			fr.fault = errUnclosedQuote
			return fr
		}
		if 0 <= end && end < at {
			if end = c.ends.index(data[at:]); end >= 0 {
				end += at
			}
		}
	}
}

func (c csvRows) startsField(before []byte) bool {
	n := len(before)
	switch {
	case n == 0:
		return true
	case c.separator != "":
		return n >= len(c.separator) && string(before[n-len(c.separator):]) == c.separator
	}
	last := before[n-1]
	return last == ',' || last == ';' || last == '\t' || last == '|'
}

// pastClosingQuote is -1 if data ends inside the quotes that are open at at.
func pastClosingQuote(data []byte, at int) int {
	for {
		if at = indexQuote(data, at) + 1; at == 0 {
			return -1
		}
		if at == len(data) || data[at] != '"' {
			return at
		}
		at++
	}
}

func indexQuote(data []byte, from int) int {
	i := bytes.IndexByte(data[from:], '"')
	if i < 0 {
		return -1
	}
	return from + i
}

// wholeRows takes each quote to open or close a field, so that a line end is
// inside one if the quotes before it are odd. It stops at a quote that is data.
func (c csvRows) wholeRows(data []byte) (length int, count int64) {
	var inside, opens uint64 // a bit for each byte of a block
	separator := byte('"')   // until one is met
	for at := 0; opens == 0 && at+64 <= len(data); at += 64 {
		block := (*[64]byte)(data[at:])
		quotes := findByte(block, '"')
		inside = oddSoFar(quotes) ^ -(inside >> 63)
		ends := findByte(block, '\n') &^ inside
		opens = quotes & inside &^ ((quotes | ends | findByte(block, separator)) << 1)
		for ; opens != 0; opens &= opens - 1 {
			before := data[:at+bits.TrailingZeros64(opens)]
			if n := len(before); n == 0 || before[n-1] == '"' || before[n-1] == '\n' {
				continue
			} else if !c.startsField(before) {
				break
			} else if len(c.separator) <= 1 {
				separator = before[n-1]
			}
		}
		if ends &= opens&-opens - 1; ends != 0 {
			length = at + bits.Len64(ends)
		}
		count += int64(bits.OnesCount64(ends))
	}
	return length, count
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
