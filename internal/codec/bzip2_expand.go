package codec

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"slices"
	"sync"
)

// Undoing the Burrows-Wheeler transform follows one linked list through
// megabytes, a cache miss a byte. So the list is cut at every pieceRows-th row,
// and the pieces are followed several at a time, which overlaps the misses.
const (
	lanes     = 16
	pieceRows = 512
)

// A piece is a stretch of the text, and the row at which the text goes on.
type piece struct{ from, to, next uint32 }

type workspace struct {
	links   []uint32 // by row: the next row<<8 | this row's first byte
	pieces  []piece  // by first row / pieceRows; empty if not followed
	scratch []byte   // the pieces' bytes
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// expand turns a parsed block into its data, and checks it.
func (b *block) expand() error {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	w.link(b)
	w.followPieces()
	text := b.column // no longer needed as the column
	w.join(text, b.origin)
	if b.randomized {
		derandomize(text)
	}
	b.data = expandRuns(slices.Grow(b.data[:0], len(text)), text)
	w.scratch = resize(w.scratch, 4<<10)
	if blockCRC(b.data, w.scratch) != b.crc {
		return explain("bzip2", errChecksum, b.offset)
	}
	return nil
}

func (w *workspace) link(b *block) {
	var rows [256]uint32
	var sum uint32
	for value, count := range b.counts {
		rows[value] = sum
		sum += count
	}
	links := resize(w.links, len(b.column))
	for i, value := range b.column {
		row := rows[value]
		rows[value] = row + 1
		links[row] = uint32(i)<<8 | uint32(value)
	}
	w.links = links
}

// followPieces stops once a lane finds no new piece; join walks what is left.
func (w *workspace) followPieces() {
	w.pieces = resize(w.pieces, (len(w.links)+pieceRows-1)/pieceRows)
	clear(w.pieces)
	if len(w.pieces) < lanes {
		return
	}
	// No row is met twice, so the lanes together write at most a byte a row.
	stride := uint32(len(w.links) / lanes)
	w.scratch = resize(w.scratch, len(w.links))
	links, scratch := w.links, w.scratch
	var rows [lanes]uint32
	var current [lanes]*piece
	for lane := range uint32(lanes) {
		rows[lane], current[lane] = lane*pieceRows, &w.pieces[lane]
		current[lane].from = lane * stride
	}
	step := uint32(0)
	for fresh, busy := lanes, true; busy; step++ {
		for lane := range uint32(lanes) {
			link, at := links[rows[lane]], lane*stride+step
			scratch[at], rows[lane] = byte(link), link>>8
			if link>>8%pieceRows != 0 {
				continue
			}
			if fresh == len(w.pieces) {
				busy = false
				continue
			}
			current[lane].to, current[lane].next = at+1, link>>8
			rows[lane], current[lane] = uint32(fresh)*pieceRows, &w.pieces[fresh]
			current[lane].from = at + 1
			fresh++
		}
	}
	for lane := range uint32(lanes) {
		current[lane].to, current[lane].next = lane*stride+step, rows[lane]
	}
}

func (w *workspace) join(text []byte, row uint32) {
	for n := 0; n < len(text); {
		if row%pieceRows == 0 {
			if p := w.pieces[row/pieceRows]; p.to > p.from {
				n += copy(text[n:], w.scratch[p.from:p.to])
				row = p.next
				continue
			}
		}
		link := w.links[row]
		text[n], row = byte(link), link>>8
		n++
	}
}

// expandRuns appends text, in which four equal bytes are followed by a count of more.
func expandRuns(dst, text []byte) []byte {
	for {
		i := indexRun(text)
		if i < 0 || i+4 == len(text) {
			return append(dst, text...)
		}
		dst = append(dst, text[:i+4]...)
		for range text[i+4] {
			dst = append(dst, text[i])
		}
		text = text[i+5:]
	}
}

// indexRun returns where four equal bytes first occur, or -1.
func indexRun(text []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	le := binary.LittleEndian
	i := 0
	for ; i+11 <= len(text); i += 8 {
		s := text[i : i+11]
		first := le.Uint64(s)
		differ := (first ^ le.Uint64(s[1:])) | (first ^ le.Uint64(s[2:])) | (first ^ le.Uint64(s[3:]))
		if zeros := (differ - ones) &^ differ & highs; zeros != 0 {
			return i + bits.TrailingZeros64(zeros)/8
		}
	}
	for ; i+4 <= len(text); i++ {
		if le.Uint32(text[i:]) == uint32(text[i])*0x01010101 {
			return i
		}
	}
	return -1
}

// blockCRC is CRC-32 with the bits of each byte taken from the top. Mirroring
// them lets the processor's instruction for the usual order do the work.
func blockCRC(data, scratch []byte) uint32 {
	var crc uint32
	for chunk := range slices.Chunk(data, len(scratch)) {
		i := 0
		for ; i+8 <= len(chunk); i += 8 {
			binary.BigEndian.PutUint64(scratch[i:], bits.Reverse64(binary.LittleEndian.Uint64(chunk[i:])))
		}
		for ; i < len(chunk); i++ {
			scratch[i] = bits.Reverse8(chunk[i])
		}
		crc = crc32.Update(crc, crc32.IEEETable, scratch[:len(chunk)])
	}
	return bits.Reverse32(crc)
}
