package codec

import (
	"bufio"
	"errors"
	"io"
)

// A Block is decoded bytes from a place at which decoding can begin: a bzip2, deflate
// or xz block, or a zstd frame. A long one comes in several pieces with the same Anchor.
type Block struct {
	Anchor int64  // the stored byte in which the block begins
	Data   []byte // valid until the reader's next call
}

// Blocks reads a file from one of its blocks to its end. It is not safe for concurrent use.
type Blocks interface {
	// Next returns io.EOF after the last block of a whole file.
	Next() (Block, error)
	// Close leaves the file open.
	Close() error
}

// A Seeker begins decoding in the middle of one file. It may remember what it
// has learnt of the file, and is safe for concurrent use.
type Seeker interface {
	// From starts at the first block whose anchor is at least start. Blocks
	// anchored before end are likely to be read, so they may be decoded ahead.
	From(start, end int64) Blocks
}

// A Doubter is a [Seeker] for a codec in which a whole file may be one block.
type Doubter interface {
	// Obstacle is empty if the file has several blocks. Otherwise it is "WHY; WHAT HELPS".
	Obstacle() (string, error)
}

// A Pinner is a [Seeker] that must pass over all of a file before a block, to begin there.
type Pinner interface {
	// Pin makes that pass, and returns what spares it for the blocks of a range.
	Pin(start, end int64) (string, error)
	// Adopt takes a pin of the same file, from any process.
	Adopt(pin string)
}

// A File is stored bytes that can be read anywhere.
type File struct {
	Data io.ReaderAt
	Size int64
	// Identity, if set, returns a text that changes whenever the bytes do, or is
	// empty. It lets a Seeker keep an index for later processes.
	Identity func() string
}

// Seeks reports whether a file can be cut at the codec's blocks. Where Hadoop does
// not do that, it is only on request, so that mrfs plans the same splits.
func (c *Codec) Seeks(requested bool) bool {
	return c.newSeeker != nil && (requested || c.hadoopSeeks)
}

// NewSeeker reads nothing yet. The codec must be one that Seeks.
func (c *Codec) NewSeeker(f File) Seeker { return c.newSeeker(c, f) }

func (f File) identity() string {
	if f.Identity == nil {
		return ""
	}
	return f.Identity()
}

func (f File) read(start, end int64) ([]byte, error) {
	return ReadN(&source{r: Section(f.Data, start, end), offset: start}, nil, int(end-start))
}

// A cursor reads a file on from an offset, and knows where it is.
type cursor struct {
	*bufio.Reader
	source source
}

func (f File) readFrom(offset int64) *cursor {
	c := &cursor{source: source{r: Section(f.Data, offset, f.Size), offset: offset}}
	c.Reader = bufio.NewReaderSize(&c.source, int(min(max(f.Size-offset, 64), 128<<10)))
	return c
}

func (c *cursor) offset() int64 { return c.source.offset - int64(c.Buffered()) }

// end is why there is nothing more to read.
func (c *cursor) end() error {
	if c.source.err != nil {
		return c.source.err
	}
	return io.EOF
}

// explain blames the data for a decoder's fault only if the file could be read.
func (c *cursor) explain(codec *Codec, fault error) error {
	if c.source.err != nil {
		return c.source.err
	}
	return explain(codec.Name, fault, c.offset())
}

// wholeBlocks reads blocks that the codec's ordinary decoder takes for whole files.
type wholeBlocks struct {
	start int64
	// next opens the next block, or returns io.EOF. It may begin before start.
	next func() (anchor int64, block *stream, err error)

	anchor int64
	block  *stream
	buf    []byte
	err    error
}

func (b *wholeBlocks) Next() (Block, error) {
	if b.buf == nil {
		b.buf = make([]byte, 64<<10)
	}
	for b.err == nil {
		if b.block == nil {
			b.anchor, b.block, b.err = b.next()
			continue
		}
		n, err := b.block.Read(b.buf)
		if errors.Is(err, io.EOF) {
			b.release()
		} else {
			b.err = err
		}
		if n > 0 && b.anchor >= b.start {
			return Block{b.anchor, b.buf[:n]}, nil
		}
	}
	return Block{}, b.err
}

func (b *wholeBlocks) release() {
	if b.block != nil {
		b.block.release()
		b.block = nil
	}
}

func (b *wholeBlocks) Close() error {
	b.release()
	b.err = io.ErrClosedPipe
	return nil
}
