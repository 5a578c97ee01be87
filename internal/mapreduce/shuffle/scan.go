package shuffle

import (
	"bytes"
	"math"
	"math/bits"
)

// scan fills a batch with the records of the first of some whole lines, and
// returns the other lines. The records last until the next call.
func (l *layout) scan(batch []incoming, lines []byte) (_ []incoming, rest []byte) {
	l.made = l.made[:0]
	for len(lines) > 0 && len(batch) < batchSize && len(l.made) < ioSize {
		var end, next int
		if l.hadoop != nil && l.terminator == '\n' {
			end = indexEither(lines, '\n', '\r')
			if next = end + 1; lines[end] == '\r' && lines[next] == '\n' {
				next++
			}
		} else {
			end = bytes.IndexByte(lines, l.terminator)
			next = end + 1
		}
		data, keyLen := l.record(lines[:end])
		batch, lines = append(batch, incoming{data: data, keyLen: keyLen}), lines[next:]
	}
	return batch, lines
}

// plain reports whether scanPlain can do scan's work: the usual case.
func (l *layout) plain() bool {
	return l.keyFields == 1 && !l.encoded && l.hadoop == nil && (l.reduce == "" || l.reduce == Count)
}

// recentLine is the last line seen among the keys that share its place. Only the
// same line again may be added to its record's count, so written order holds.
type recentLine struct {
	head   [2]uint64 // the line's first 16 bytes, cleared after its terminator
	record uint32    // 0 until the line is stored
}

const recentBits = 13

// scanPlain is scan, but leaves a short line that it has seen lately out of the
// batch and counts it on the spot. That is most lines of a word count.
func (b *buffer) scanPlain(batch []incoming, lines []byte) (_ []incoming, rest []byte, repeats int) {
	terminator := b.layout.terminator
	for len(lines) > 0 && len(batch) < batchSize {
		var low, high uint64
		if len(lines) >= 16 {
			low, high = le.Uint64(lines), le.Uint64(lines[8:])
		} else {
			var padded [16]byte
			copy(padded[:], lines)
			low, high = le.Uint64(padded[:]), le.Uint64(padded[8:])
		}
		// Without branches, since the lengths of words cannot be predicted.
		endLow, endHigh := find(low, terminator), find(high, terminator)
		keyEnd := endLow | find(low, '\t')
		goesOn := uint64(int64(upTo(endLow)&^endLow) >> 63) // all ones, unless low holds the end
		head := [2]uint64{low & upTo(endLow), high & upTo(endHigh) & goesOn}
		end := (bits.TrailingZeros64(endLow) + bits.TrailingZeros64(endHigh)&int(goesOn)) / 8
		keyStart := low & (upTo(keyEnd) >> 8)
		recent := &b.recent[keyStart*0x9e3779b97f4a7c15>>(64-recentBits)]

		if recent.head == head && end < 16 && recent.record != 0 {
			if h := b.header(recent.record); h.count < math.MaxUint32 {
				h.count++
				repeats++
				lines = lines[end+1:]
				continue
			}
		}
		*recent = recentLine{head: head}
		r := incoming{recent: recent}
		if end < 16 {
			r.keyLen = indexEither(lines, terminator, '\t')
		} else {
			end += bytes.IndexByte(lines[16:], terminator)
			if r.keyLen = bytes.IndexByte(lines[:end], '\t'); r.keyLen < 0 {
				r.keyLen = end
			}
		}
		r.data = lines[:end]
		if b.layout.reduce == Count {
			r.data = r.data[:r.keyLen]
		}
		batch, lines = append(batch, r), lines[end+1:]
	}
	b.table.hits += repeats
	return batch, lines, repeats
}

// find returns a word whose lowest set bit is the top one of word's first byte
// that equals c, or 0 if none does.
func find(word uint64, c byte) uint64 {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	x := word ^ (ones * uint64(c))
	return (x - ones) &^ x & tops
}

// upTo returns a mask of the bytes up to and with the one found, or of all.
func upTo(found uint64) uint64 { return found ^ (found - 1) }

// indexEither returns the index of the first x or y in b, which must have one.
func indexEither(b []byte, x, y byte) int {
	i := 0
	for ; i+8 <= len(b); i += 8 {
		word := le.Uint64(b[i:])
		if found := find(word, x) | find(word, y); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for b[i] != x && b[i] != y {
		i++
	}
	return i
}
