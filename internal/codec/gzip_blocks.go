package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

// gzipBlocks reads a gzip file as its deflate blocks. A member's first block is
// anchored at the member's header, and a BGZF member is one block.
//
// So who owns a record depends on the file alone. The index only says where
// decoding can resume, which is why losing it costs nothing but time.
type gzipBlocks struct {
	seeker *gzipSeeker
	start  int64
	in     *cursor // nil before the first call
	// endPass lets another reader go on with the pass over the file.
	endPass func()

	member gzip.Reader
	// inflater gives the member's data. It is nil between members, and is member
	// itself, which then checks the trailer too, up to bgzfEnd if that is set.
	inflater io.Reader
	bgzfEnd  int64
	stopped  error // what the inflater has ended with

	buf, unread []byte
	given       int64      // bytes, since the inflater began
	edges       []gzipEdge // those that the inflater has passed, and the given bytes have not
	anchor      int64
	slot        int64 // of the inflater's last edge
	sum         memberSum
	err         error
}

// A gzipEdge is where a block begins.
type gzipEdge struct {
	at, anchor int64 // at counts as given does
	// first is set if this is the first edge in a slot of the index.
	first *checkpoint
}

func (b *gzipBlocks) Next() (Block, error) {
	if b.in == nil && b.err == nil {
		b.err = b.enter()
	}
	var data []byte
	for b.err == nil && (len(data) == 0 || b.anchor < b.start) {
		data, b.err = b.step()
	}
	if b.endPass != nil {
		b.endPass()
		b.endPass = nil
	}
	if b.err != nil {
		return Block{}, b.err
	}
	return Block{b.anchor, data}, nil
}

func (b *gzipBlocks) Close() error {
	b.err = io.ErrClosedPipe
	return nil
}

func (b *gzipBlocks) enter() error {
	at, endPass, err := b.seeker.entry(b.start)
	if err != nil {
		return err
	}
	b.in, b.endPass, b.buf = b.seeker.file.readFrom(at.Anchor), endPass, make([]byte, 64<<10)
	b.anchor, b.slot = at.Anchor, at.Anchor/b.seeker.index.spacing
	if at.InMember {
		b.inflate(at)
	}
	return nil
}

// step gives the next bytes of one block, or moves on and gives none.
func (b *gzipBlocks) step() (data []byte, err error) {
	switch {
	case len(b.edges) > 0 && b.edges[0].at == b.given:
		err = b.cross()
	case len(b.unread) > 0:
		data = b.give()
	case b.inflater == nil:
		if b.in.offset() > 0 && b.onlyPaddingIsLeft() {
			return nil, b.in.end()
		}
		err = b.beginMember()
	case b.stopped == nil:
		var n int
		n, b.stopped = b.inflater.Read(b.buf)
		b.unread = b.buf[:n]
	case errors.Is(b.stopped, io.EOF):
		err = b.endMember()
	default:
		err = b.stopped
	}
	if err != nil {
		return nil, b.in.explain(b.seeker.codec, deflateFault(noEOF(err)))
	}
	return data, nil
}

func (b *gzipBlocks) onlyPaddingIsLeft() bool {
	skipZeros(b.in.Reader)
	return atEOF(b.in.Reader)
}

func (b *gzipBlocks) give() []byte {
	n := int64(len(b.unread))
	if len(b.edges) > 0 {
		n = min(n, b.edges[0].at-b.given)
	}
	data := b.unread[:n]
	b.unread, b.given = b.unread[n:], b.given+n
	if b.bgzfEnd == 0 {
		b.sum = memberSum{crc32.Update(b.sum.CRC, crc32.IEEETable, data), b.sum.Size + uint32(n)}
	}
	return data
}

// cross moves into the block that begins here. Only now is the sum up to it known.
func (b *gzipBlocks) cross() error {
	edge := b.edges[0]
	b.edges, b.anchor = b.edges[1:], edge.anchor
	if edge.first == nil {
		return nil
	}
	edge.first.Sum = b.sum
	return b.seeker.index.note(edge.first)
}

// addEdge hears of a block from the inflater, which is ahead of the given bytes.
func (b *gzipBlocks) addEdge(at int64, p place, window []byte) {
	edge := gzipEdge{at: at, anchor: p.Anchor}
	if slot := p.Anchor / b.seeker.index.spacing; slot > b.slot {
		b.slot, edge.first = slot, &checkpoint{p, bytes.Clone(window)}
	}
	// A file may hold any number of empty blocks, and only what follows them owns a byte.
	if last := len(b.edges) - 1; last >= 0 && b.edges[last].at == at {
		if edge.first == nil {
			edge.first = b.edges[last].first
		}
		b.edges = b.edges[:last]
	}
	b.edges = append(b.edges, edge)
}

func (b *gzipBlocks) beginMember() error {
	offset, length := b.in.offset(), bgzfLength(b.in.Reader)
	switch {
	case startsWith(b.in.Reader, gzipMagic):
	case offset > 0:
		return errJunk
	case atEOF(b.in.Reader):
		return io.ErrUnexpectedEOF
	default:
		return errForeign
	}
	if err := b.member.Reset(b.in.Reader); err != nil {
		return err
	}
	b.member.Multistream(false)
	b.given, b.sum, b.stopped, b.bgzfEnd = 0, memberSum{}, nil, 0
	if offset == 0 {
		b.seeker.bgzf.CompareAndSwap(false, length > 0)
	}
	if length > 0 && b.seeker.bgzf.Load() {
		b.slot = offset / b.seeker.index.spacing // it needs no checkpoint
	}
	b.addEdge(0, place{Anchor: offset}, nil)
	if length > 0 {
		b.inflater, b.bgzfEnd = &b.member, offset+length
	} else {
		b.inflate(&checkpoint{place: place{Anchor: b.in.offset()}})
	}
	return nil
}

// inflate starts on deflate data at the cursor, which is at the checkpoint.
func (b *gzipBlocks) inflate(at *checkpoint) {
	b.sum = at.Sum
	b.inflater = flate.NewReaderOpts(b.in.Reader,
		flate.WithResumeFrom(flate.InflateCheckpoint{CompressedOffset: at.Anchor, BitOffset: at.Bit, Window: at.window}),
		flate.WithEobCallback(func(end flate.InflateCheckpoint) {
			if !end.Final {
				b.addEdge(end.UncompressedOffset, place{Anchor: end.CompressedOffset, Bit: end.BitOffset, InMember: true}, end.Window)
			}
		}))
}

func (b *gzipBlocks) endMember() error {
	b.inflater = nil
	if b.bgzfEnd > 0 {
		// Other readers find their members by this length.
		if b.in.offset() != b.bgzfEnd {
			return errors.New("a BGZF member is not as long as it says")
		}
		return nil
	}
	var trailer memberSum
	if err := binary.Read(b.in, binary.LittleEndian, &trailer); err != nil {
		return err
	}
	if trailer != b.sum {
		return errChecksum
	}
	return nil
}
