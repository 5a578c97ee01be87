package codec

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

const (
	maxBlockSize = 900_000
	maxTables    = 6
	maxSymbols   = 258
	maxCodeBits  = 20
	groupSize    = 50 // symbols between changes of table
	lookupBits   = 10
)

var (
	errTables    = errors.New("a block has invalid code tables")
	errCode      = errors.New("a block has an invalid code")
	errBlockSize = errors.New("a block is longer than its stream allows")
)

// A block is decoded in two steps. parse reads its bits, and so must go in
// file order; expand is most of the work, and can run beside other blocks'.
type block struct {
	anchor, offset int64
	crc            uint32
	randomized     bool
	origin         uint32      // the row of the Burrows-Wheeler matrix that is the text
	column         []byte      // the matrix's last column
	counts         [256]uint32 // of each byte in column
	data           []byte      // set by expand
}

type codeTables struct {
	codes     [maxTables]huffman
	selectors []uint8 // each group's table
}

// huffman is a canonical code. An entry is symbol<<5 | length.
type huffman struct {
	short   [1 << lookupBits]uint16 // by the next bits; 0 if the code is longer
	limit   [maxCodeBits + 1]uint32 // by length: the first code past that length's
	base    [maxCodeBits + 1]uint32 // by length: a code less its index in entries
	entries [maxSymbols]uint16      // in code order
}

func (h *huffman) build(lengths []uint8) {
	var count, next [maxCodeBits + 1]uint32
	for _, n := range lengths {
		count[n]++
	}
	var code, index uint32
	for n := 1; n <= maxCodeBits; n++ {
		next[n], h.base[n], h.limit[n] = code, code-index, code+count[n]
		code, index = h.limit[n]<<1, index+count[n]
	}
	clear(h.short[:])
	for symbol, n := range lengths {
		code, entry := next[n], uint16(symbol)<<5|uint16(n)
		next[n]++
		h.entries[code-h.base[n]] = entry
		// A table may have more codes than fit; bzip2 minds only if it is used.
		if n <= lookupBits && code < 1<<n {
			for i := range uint32(1) << (lookupBits - n) {
				h.short[code<<(lookupBits-n)+i] = entry
			}
		}
	}
}

// long returns the entry of a code that short lacks, or 0.
func (h *huffman) long(word uint64) uint16 {
	for n := lookupBits + 1; n <= maxCodeBits; n++ {
		if code := uint32(word >> (64 - n)); code < h.limit[n] {
			return h.entries[code-h.base[n]]
		}
	}
	return 0
}

func (t *codeTables) read(r *bitReader, symbols int) error {
	tables, groups := int(r.read(3)), int(r.read(15))
	if tables < 2 || tables > maxTables {
		return errTables
	}
	order := [maxTables]uint8{0, 1, 2, 3, 4, 5}
	t.selectors = t.selectors[:0]
	for range groups {
		rank := 0
		for r.read(1) == 1 {
			if rank++; rank == tables {
				return errTables
			}
			order[0], order[rank] = order[rank], order[0]
		}
		t.selectors = append(t.selectors, order[0])
	}
	var lengths [maxSymbols]uint8
	for table := range tables {
		n := int(r.read(5))
		for symbol := range symbols {
			for ; ; n += 1 - 2*int(r.read(1)) {
				if n < 1 || n > maxCodeBits {
					return errTables
				}
				if r.read(1) == 0 {
					break
				}
			}
			lengths[symbol] = uint8(n)
		}
		t.codes[table].build(lengths[:symbols])
	}
	return nil
}

// parse reads what follows a block's magic.
func (b *block) parse(r *bitReader, t *codeTables, maxSize int) error {
	b.crc, b.randomized, b.origin = uint32(r.read(32)), r.read(1) == 1, uint32(r.read(24))
	var alphabet [256]byte
	used := 0
	ranges := r.read(16)
	for high := range 16 {
		if ranges>>(15-high)&1 == 0 {
			continue
		}
		for low := range 16 {
			if r.read(1) == 1 {
				alphabet[used] = byte(high<<4 | low)
				used++
			}
		}
	}
	if used == 0 {
		return errTables
	}
	if err := t.read(r, used+2); err != nil {
		return err
	}
	if err := b.readColumn(r, t, &alphabet, used+1, maxSize); err != nil {
		return err
	}
	if int(b.origin) >= len(b.column) {
		return errors.New("a block's origin is outside it")
	}
	return nil
}

// readColumn undoes the Huffman, zero-run and move-to-front codes. Symbols 0
// and 1 are the digits of a run of the front byte; s is the byte of rank s-1.
func (b *block) readColumn(r *bitReader, t *codeTables, front *[256]byte, endSymbol, maxSize int) error {
	const slack = 16 // runs are written in whole words
	le := binary.LittleEndian
	clear(b.counts[:])
	out := b.column[:cap(b.column)]
	n, digit := 0, uint(0)
	for _, selector := range t.selectors {
		if r.left() < 0 {
			return io.ErrUnexpectedEOF
		}
		code, buf, pos := &t.codes[selector], r.buf, r.pos
		for range groupSize {
			word := binary.BigEndian.Uint64(buf[pos/8:]) << (pos % 8)
			entry := code.short[word>>(64-lookupBits)]
			if entry == 0 {
				if entry = code.long(word); entry == 0 {
					r.pos = pos + maxCodeBits
					return errCode
				}
			}
			pos += uint(entry & 31)
			symbol, run := int(entry>>5), 1
			switch {
			case symbol < 2:
				run = (symbol + 1) << (digit & 31)
				digit++
			case symbol == endSymbol:
				r.pos, b.column = pos, out[:n]
				return nil
			case symbol <= 8:
				ranks, shift := le.Uint64(front[:]), uint(symbol-1)*8&63
				moved := uint64(1)<<shift<<8 - 1
				le.PutUint64(front[:], ranks&^moved|ranks<<8&moved|ranks>>shift&0xff)
				digit = 0
			default:
				value := front[symbol-1]
				copy(front[1:symbol], front[:symbol-1])
				front[0], digit = value, 0
			}
			end := n + run
			if end > maxSize {
				r.pos = pos
				return errBlockSize
			}
			if end+slack > len(out) {
				out = slices.Grow(out[:n], min(2*end, maxSize)+slack-n)
				out = out[:cap(out)]
			}
			b.counts[front[0]] += uint32(run)
			repeated := uint64(front[0]) * 0x0101010101010101
			for ; n < end; n += slack {
				le.PutUint64(out[n:], repeated)
				le.PutUint64(out[n+8:], repeated)
			}
			n = end
		}
		r.pos = pos
	}
	return errors.New("a block has no end")
}
