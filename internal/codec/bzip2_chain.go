package codec

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
)

const (
	blockMagic = 0x314159265359
	endMagic   = 0x177245385090
	magicBits  = 48
	headerSize = int64(len("BZh9"))
)

// bitReader reads bits, the high ones first. Past the end of its source it
// gives zeros, so that hot loops need only ask overrun now and then.
type bitReader struct {
	source source
	buf    []byte // stored bytes, then zeros once the source has ended
	stored int    // how many of buf are the source's
	pos    uint   // in bits from buf[0]
	ended  bool
}

// reserve is how many bytes fill makes readable: a group of the longest codes, and a word.
const reserve = groupSize*maxCodeBits/8 + 16

func (r *bitReader) reset(from io.Reader, offset int64) {
	if r.buf == nil {
		r.buf = make([]byte, 64<<10)
	}
	*r = bitReader{source: source{r: from, offset: offset}, buf: r.buf[:0]}
}

func (r *bitReader) fill() {
	if int(r.pos/8)+reserve > len(r.buf) {
		r.refill()
	}
}

func (r *bitReader) refill() {
	if !r.ended {
		r.stored = copy(r.buf, r.buf[r.pos/8:])
		r.pos %= 8
		n, err := io.ReadAtLeast(&r.source, r.buf[r.stored:cap(r.buf)], reserve)
		r.stored += n
		r.buf, r.ended = r.buf[:r.stored], err != nil
	}
	if r.ended {
		r.pos = min(r.pos, uint(r.stored)*8+1)
		r.buf = append(r.buf[:r.stored], make([]byte, reserve)...)
	}
}

// peek returns the next n bits, up to 56.
func (r *bitReader) peek(n uint) uint64 {
	r.fill()
	return binary.BigEndian.Uint64(r.buf[r.pos/8:]) << (r.pos % 8) >> (64 - n)
}

func (r *bitReader) read(n uint) uint64 {
	v := r.peek(n)
	r.pos += n
	return v
}

// left is how many stored bits are at hand; below 0, reading has overrun the end.
func (r *bitReader) left() int {
	r.fill()
	return r.stored*8 - int(r.pos)
}

// offset is the stored byte that holds the next bit.
func (r *bitReader) offset() int64 {
	return r.source.offset - int64(max(r.stored-int(r.pos/8), 0))
}

// A chain walks bzip2 blocks, each from the end of the one before. It never
// searches for a magic, so a false one cannot mislead it and a damaged one
// cannot be passed over.
type chain struct {
	bits   bitReader
	tables codeTables

	inStream  bool
	fromStart bool   // of this stream, so that crc covers all of it
	crc       uint32 // of this stream's blocks so far
	maxSize   int    // of this stream's blocks
}

// reset puts the chain at a file's start, if offset is 0; see also resume.
func (c *chain) reset(from io.Reader, offset int64) {
	c.bits.reset(from, offset)
	c.inStream = false
}

// resume puts the chain at a block's magic, some bits into from.
func (c *chain) resume(from io.Reader, offset int64, skipBits uint) {
	c.reset(from, offset)
	c.bits.read(skipBits)
	c.inStream, c.fromStart, c.maxSize = true, false, maxBlockSize
}

func (c *chain) fail(err error, offset int64) error {
	switch {
	case c.bits.source.err != nil:
		return c.bits.source.err
	case errors.Is(err, io.ErrUnexpectedEOF), c.bits.left() < 0:
		return explain("bzip2", io.ErrUnexpectedEOF, c.bits.source.offset)
	}
	return explain("bzip2", err, offset)
}

// advance moves over stream ends and headers, to a block's magic or the file's end.
func (c *chain) advance() error {
	r := &c.bits
	for {
		at := r.offset()
		switch {
		case !c.inStream && at > 0 && r.left() == 0:
			return r.source.err
		case !c.inStream:
			if err := c.header(); err != nil {
				return c.fail(err, at)
			}
		case r.left() < magicBits+32:
			return c.fail(io.ErrUnexpectedEOF, at)
		case r.peek(magicBits) == blockMagic:
			return nil
		case r.read(magicBits) != endMagic:
			return c.fail(errors.New("no block starts where the last one ends"), at)
		case uint32(r.read(32)) != c.crc && c.fromStart:
			return c.fail(errChecksum, at)
		default:
			r.read(-r.pos % 8)
			c.inStream = false
		}
	}
}

func (c *chain) header() error {
	foreign := errJunk
	if c.bits.offset() == 0 {
		foreign = errForeign
	}
	for _, want := range []byte("BZh") {
		if byte(c.bits.read(8)) != want {
			return foreign
		}
	}
	level := int(c.bits.read(8)) - '0'
	if level < 1 || level > 9 {
		return foreign
	}
	c.inStream, c.fromStart, c.crc, c.maxSize = true, true, 0, level*maxBlockSize/9
	return nil
}

// anchor is the next block's, after advance.
func (c *chain) anchor() int64 {
	if at := c.bits.offset(); at > headerSize {
		return at
	}
	return 0
}

// next parses a block into b, or returns io.EOF.
func (c *chain) next(b *block) error {
	if err := c.advance(); err != nil {
		return err
	}
	if !c.inStream {
		return io.EOF
	}
	b.anchor, b.offset = c.anchor(), c.bits.offset()
	c.bits.read(magicBits)
	if err := b.parse(&c.bits, &c.tables, c.maxSize); err != nil || c.bits.left() < 0 {
		return c.fail(err, b.offset)
	}
	c.crc = bits.RotateLeft32(c.crc, 1) ^ b.crc
	return nil
}
