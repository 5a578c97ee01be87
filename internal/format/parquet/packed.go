package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"
)

// batchSize is how many levels or values are decoded at once.
const batchSize = 256

// A cursor takes fields off the front of a page's bytes.
type cursor []byte

func (c *cursor) take(n int) []byte {
	if uint(n) > uint(len(*c)) {
		corrupt("a page ends before its values do")
	}
	taken := (*c)[:n]
	*c = (*c)[n:]
	return taken
}

// takeSized takes bytes that stand behind their length.
func (c *cursor) takeSized() []byte { return c.take(int(binary.LittleEndian.Uint32(c.take(4)))) }

func (c *cursor) uvarint() uint64 {
	v, n := binary.Uvarint(*c)
	if n <= 0 {
		corrupt("a page ends before its values do, or holds a number that is too long")
	}
	*c = (*c)[n:]
	return v
}

func (c *cursor) varint() int64 {
	v := c.uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// unpack fills dst, and takes the bytes that held it.
func unpack[T int32 | int64](dst []T, c *cursor, width uint) {
	if width == 0 {
		clear(dst)
		return
	}
	src := c.take(bitpack.ByteCount(uint(len(dst)) * width))
	if cap(src) < len(src)+bitpack.PaddingInt64 { // the library reads past the end
		src = append(make([]byte, 0, len(src)+bitpack.PaddingInt64), src...)
	}
	bitpack.Unpack(dst, src, width)
}

// A hybrid decodes runs that either repeat one number or pack several into bits. Levels
// and dictionary indices are stored so.
type hybrid struct {
	data  cursor
	width uint
	// A run has either repeats of value, or packed numbers, left.
	repeats, packed uint64
	value           int32
	// spare is what is left of eight packed numbers, which can be unpacked only together.
	spare []int32
	eight [8]int32
}

func (h *hybrid) reset(data []byte, width uint) {
	if width > 32 {
		corrupt("a page claims numbers of %d bits", width)
	}
	*h = hybrid{data: data, width: width}
}

func (h *hybrid) read(dst []int32) {
	for len(dst) > 0 {
		var n int
		switch {
		case len(h.spare) > 0:
			n = copy(dst, h.spare)
			h.spare = h.spare[n:]
		case h.repeats > 0:
			n = int(min(h.repeats, uint64(len(dst))))
			fill(dst[:n], h.value)
			h.repeats -= uint64(n)
		case h.packed >= 8 && len(dst) >= 8:
			n = int(min(h.packed, uint64(len(dst)))) &^ 7
			unpack(dst[:n], &h.data, h.width)
			h.packed -= uint64(n)
		case h.packed > 0:
			h.spare = h.eight[:min(h.packed, 8)]
			unpack(h.spare, &h.data, h.width)
			h.packed -= uint64(len(h.spare))
		default:
			h.startRun()
		}
		dst = dst[n:]
	}
}

func (h *hybrid) startRun() {
	head := h.data.uvarint()
	if head&1 == 0 {
		var word [4]byte
		copy(word[:], h.data.take(bitpack.ByteCount(h.width)))
		h.repeats, h.value = head>>1, int32(binary.LittleEndian.Uint32(word[:]))
		return
	}
	h.packed = min(head>>1, 1<<32) * 8
	if h.width > 0 {
		// Some writers leave out the padding of the last eight.
		h.packed = min(h.packed, uint64(len(h.data))*8/uint64(h.width))
	}
}

func fill(dst []int32, v int32) {
	for i := range dst {
		dst[i] = v
	}
}

// repack turns levels in the oldest encoding, which fills each byte from its top, into one
// packed run for a hybrid.
func repack(c *cursor, count int, width uint) []byte {
	src := c.take(bitpack.ByteCount(uint(count) * width))
	run := binary.AppendUvarint(nil, uint64(count+7)/8<<1|1)
	run = append(run, make([]byte, len(src))...)
	dst := run[len(run)-len(src):]
	for from := range uint(count) * width {
		to := from - from%width + width - 1 - from%width
		dst[to/8] |= src[from/8] >> (7 - from%8) & 1 << (to % 8)
	}
	return run
}

// A deltas decodes DELTA_BINARY_PACKED: a first number, then blocks of differences. A block
// is its least difference and some miniblocks, each packed into a width of its own.
type deltas struct {
	data                 cursor
	miniblocks, miniSize int
	left                 uint64 // numbers not yet unpacked
	last, least          int64
	widths               []byte // of the block's later miniblocks
	width                uint
	miniLeft             int
	ready                []int64
	unpacked             [32]int64 // every miniblock's size is a multiple of this
}

func newDeltas(data cursor) *deltas {
	blockSize, miniblocks, count, first := data.uvarint(), data.uvarint(), data.uvarint(), data.varint()
	if miniblocks == 0 || blockSize > 1<<30 || blockSize < miniblocks || blockSize/miniblocks%32 != 0 {
		corrupt("a page claims blocks of %d differences in %d parts", blockSize, miniblocks)
	}
	d := &deltas{data: data, miniblocks: int(miniblocks), miniSize: int(blockSize / miniblocks), last: first}
	if count > 0 {
		d.left, d.ready = count-1, append(d.unpacked[:0], first)
	}
	return d
}

func (d *deltas) startMiniblock() {
	if len(d.widths) == 0 {
		d.least = d.data.varint()
		d.widths = d.data.take(d.miniblocks)
	}
	d.width, d.widths, d.miniLeft = uint(d.widths[0]), d.widths[1:], d.miniSize
	if d.width > 64 {
		corrupt("a page claims numbers of %d bits", d.width)
	}
}

func (d *deltas) next() int64 {
	if len(d.ready) == 0 {
		d.refill()
	}
	v := d.ready[0]
	d.ready = d.ready[1:]
	return v
}

func (d *deltas) refill() {
	if d.left == 0 {
		corrupt("a page ends before its values do")
	}
	if d.miniLeft == 0 {
		d.startMiniblock()
	}
	d.ready = d.unpacked[:min(d.left, uint64(len(d.unpacked)))]
	unpack(d.ready, &d.data, d.width)
	for i, difference := range d.ready {
		d.last += d.least + difference
		d.ready[i] = d.last
	}
	d.left -= uint64(len(d.ready))
	d.miniLeft -= len(d.ready)
}

// rest is what follows all the numbers. It must be asked before any is read.
func (d *deltas) rest() cursor {
	ahead := *d
	for ahead.left > 0 {
		ahead.startMiniblock()
		ahead.data.take(ahead.miniSize / 8 * int(ahead.width))
		ahead.left -= min(ahead.left, uint64(ahead.miniSize))
	}
	return ahead.data
}
