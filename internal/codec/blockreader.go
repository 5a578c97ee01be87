package codec

import (
	"errors"
	"io"
	"runtime"
	"sync"
)

type bzip2Seeker File

func newBzip2Seeker(_ *Codec, f File) Seeker { return bzip2Seeker(f) }

func (s bzip2Seeker) From(start, end int64) Blocks {
	blocks := NewBlockReader(s.Data, s.Size, start)
	blocks.Ahead(end)
	return blocks
}

const (
	// lookBack is more than the stored size of any block.
	lookBack = 4 << 20
	// maxAhead blocks keep enough cores busy to match the one that parses.
	maxAhead = 6
)

// ahead has a slot for each block decoded ahead of its reader, in the whole process.
var ahead = make(chan struct{}, 2*runtime.GOMAXPROCS(0))

var spareBlocks = sync.Pool{New: func() any { return new(block) }}

// A BlockReader reads a bzip2 file from any block to the file's end, across streams.
// A block is anchored where its magic begins, and the first at 0.
// It is not safe for concurrent use, and reads the file only within Next.
type BlockReader struct {
	file        io.ReaderAt
	size        int64
	from, until int64

	chain   chain
	started bool
	queue   []*pending // parsed, in order
	current *block     // lent to the caller
	err     error      // follows the queue
}

// pending is a block that is being expanded ahead.
type pending struct {
	block *block
	done  chan error
}

// NewBlockReader starts at the first block whose anchor is at least from.
func NewBlockReader(r io.ReaderAt, size, from int64) *BlockReader {
	return &BlockReader{file: r, size: size, from: from}
}

// Ahead lets blocks anchored before until be decoded early, on other cores.
func (b *BlockReader) Ahead(until int64) { b.until = until }

// Next returns the next block, or io.EOF after the last one of a whole file.
func (b *BlockReader) Next() (Block, error) {
	if !b.started {
		b.started, b.err = true, b.seek()
	}
	b.recycle()
	b.parseAhead()
	var err error
	switch {
	case len(b.queue) > 0:
		err = b.dequeue()
	case b.err != nil:
		return Block{}, b.err
	default:
		b.current = spareBlocks.Get().(*block)
		if err = b.chain.next(b.current); err == nil {
			err = b.current.expand()
		}
	}
	if err != nil {
		b.stop(err)
		return Block{}, err
	}
	return Block{b.current.anchor, b.current.data}, nil
}

// parseAhead never waits for a slot, so a stalled reader cannot hold up others.
func (b *BlockReader) parseAhead() {
	for b.err == nil && len(b.queue) < maxAhead && b.chain.bits.offset() < b.until {
		select {
		case ahead <- struct{}{}:
		default:
			return
		}
		p := &pending{spareBlocks.Get().(*block), make(chan error, 1)}
		if b.err = b.chain.next(p.block); b.err != nil {
			<-ahead
			return
		}
		b.queue = append(b.queue, p)
		go func() { p.done <- p.block.expand() }()
	}
}

func (b *BlockReader) dequeue() error {
	p := b.queue[0]
	b.queue, b.current = b.queue[1:], p.block
	err := <-p.done
	<-ahead
	return err
}

func (b *BlockReader) recycle() {
	if b.current != nil {
		spareBlocks.Put(b.current)
		b.current = nil
	}
}

func (b *BlockReader) stop(err error) {
	for b.recycle(); len(b.queue) > 0; b.recycle() {
		_ = b.dequeue()
	}
	b.started, b.err = true, err
}

// Close waits for the blocks being decoded ahead. It leaves the file open.
func (b *BlockReader) Close() error {
	b.stop(io.ErrClosedPipe)
	return nil
}

// seek walks to the first block from one that starts before it. Searching
// forward instead could not tell a damaged block from a false magic, and would
// miss a damaged magic.
func (b *BlockReader) seek() error {
	if b.from > 0 && b.from >= b.size {
		return io.EOF
	}
	scratch := spareBlocks.Get().(*block)
	defer spareBlocks.Put(scratch)
	if err := b.enterBefore(scratch); err != nil {
		return err
	}
	for {
		if err := b.chain.advance(); err != nil || b.chain.anchor() >= b.from {
			return err
		}
		if err := b.chain.next(scratch); err != nil {
			return err
		}
	}
}

// enterBefore puts the chain after the nearest sound block that starts before
// b.from, or at the file's start. A block is sound if it parses and ends at a magic.
func (b *BlockReader) enterBefore(scratch *block) error {
	const step, overlap = 128 << 10, magicBits / 8
	var window []byte
	for end := b.from; end > headerSize; end -= step {
		if b.from-end >= lookBack {
			return explain("bzip2", errors.New("no block starts in the 4 MiB before here"), b.from)
		}
		start := max(end-step, headerSize)
		src := source{r: b.tail(start), offset: start}
		window = resize(window, int(min(end+overlap, b.size)-start))
		if _, err := io.ReadFull(&src, window); err != nil {
			return src.err
		}
		var word uint64 // the bytes from i on, at the top
		for i := int64(len(window)) - 1; i >= 0; i-- {
			word = word>>8 | uint64(window[i])<<56
			for shift := range uint(8) {
				if word<<shift>>(64-magicBits) != blockMagic || start+i >= end {
					continue
				}
				b.chain.resume(b.tail(start+i), start+i, shift)
				if b.chain.next(scratch) == nil && b.chain.advance() == nil {
					return nil
				}
				if err := b.chain.bits.source.err; err != nil {
					return err
				}
			}
		}
	}
	b.chain.reset(b.tail(0), 0)
	return nil
}

func (b *BlockReader) tail(offset int64) io.Reader { return Section(b.file, offset, b.size) }

// Section reads r from offset up to size. If r ends sooner, that is an error.
func Section(r io.ReaderAt, offset, size int64) io.Reader { return &section{r, offset, size} }

type section struct {
	r            io.ReaderAt
	offset, size int64
}

func (s *section) Read(p []byte) (int, error) {
	if s.offset >= s.size {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), s.size-s.offset)]
	n, err := s.r.ReadAt(p, s.offset)
	s.offset += int64(n)
	if n == len(p) {
		return n, nil
	}
	if err == nil || errors.Is(err, io.EOF) {
		err = errors.New("the file is shorter than it was")
	}
	return n, err
}
