package archive

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"
)

// A compressed tar can only be decoded from its start, yet reading all its members
// must take linear time. So decoders are handed on from member to member, and the
// latest decoded blocks are kept, for workers that run a little out of order.
const (
	blockSize    = 256 << 10
	cachedBytes  = 32 << 20
	idleDecoders = 8
)

// A cursor reads a stream at any offset. It keeps a decoder to itself until it
// is released, so that the reader of a later member cannot move it on.
type cursor struct {
	reader *Reader
	stream stream
	open   func() (io.ReadCloser, error)

	mu      sync.Mutex
	decoder *decoder
}

type decoder struct {
	io.ReadCloser
	next blockID
}

type blockID struct {
	stream
	index int64
}

func (c *cursor) ReadAt(p []byte, off int64) (n int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for n < len(p) {
		at := off + int64(n)
		block, err := c.block(blockID{c.stream, at / blockSize})
		if err != nil {
			return n, err
		}
		if at%blockSize >= int64(len(block)) {
			return n, io.EOF
		}
		n += copy(p[n:], block[at%blockSize:])
	}
	return n, nil
}

// block is short, or empty, at the stream's end.
func (c *cursor) block(id blockID) ([]byte, error) {
	if block, ok := c.reader.blocks.get(id); ok {
		return block, nil
	}
	if err := c.takeDecoder(id); err != nil {
		return nil, err
	}
	for {
		block, err := c.decoder.readBlock()
		if err != nil {
			_ = c.decoder.Close()
			c.decoder = nil
			return nil, err
		}
		read := c.decoder.next
		c.decoder.next.index++
		c.reader.blocks.put(read, block)
		switch {
		case read == id:
			return block, nil
		case len(block) < blockSize:
			return nil, nil
		}
	}
}

// takeDecoder gives the cursor a decoder that has not yet passed a block.
func (c *cursor) takeDecoder(id blockID) error {
	if c.decoder != nil && c.decoder.next.index <= id.index {
		return nil
	}
	c.reader.decoders.put(c.decoder)
	if c.decoder = c.reader.decoders.take(id); c.decoder != nil {
		return nil
	}
	r, err := c.open()
	if err == nil {
		c.decoder = &decoder{r, blockID{stream: c.stream}}
	}
	return err
}

func (c *cursor) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reader.decoders.put(c.decoder)
	c.decoder = nil
}

var scratchBlocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// readBlock copies what it read, since most of a zip's members are far shorter than a block.
func (d *decoder) readBlock() ([]byte, error) {
	buf := scratchBlocks.Get().(*[blockSize]byte)
	defer scratchBlocks.Put(buf)
	n, err := io.ReadFull(d, buf[:])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil // the File knows how long its member should be
	}
	return bytes.Clone(buf[:n]), err
}

// A decoderPool holds idle decoders, the longest idle first.
type decoderPool struct {
	mu   sync.Mutex
	idle []*decoder
}

func (p *decoderPool) put(d *decoder) {
	if d == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle = append(p.idle, d); len(p.idle) > idleDecoders {
		_ = p.idle[0].Close()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
}

// take returns the decoder that is nearest before a block, or nil.
func (p *decoderPool) take(id blockID) *decoder {
	p.mu.Lock()
	defer p.mu.Unlock()
	var nearest *decoder
	for _, d := range p.idle {
		if d.next.stream == id.stream && d.next.index <= id.index && (nearest == nil || d.next.index > nearest.next.index) {
			nearest = d
		}
	}
	p.idle = slices.DeleteFunc(p.idle, func(d *decoder) bool { return d == nearest })
	return nearest
}

// A blockCache keeps the blocks that were decoded last.
type blockCache struct {
	mu     sync.Mutex
	blocks map[blockID][]byte
	order  []blockID
	bytes  int
}

// entryCost stands for the memory that a block takes besides its bytes.
const entryCost = 256

func (c *blockCache) get(id blockID) ([]byte, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	block, ok := c.blocks[id]
	return block, ok
}

func (c *blockCache) put(id blockID, block []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, held := c.blocks[id]; held {
		return
	}
	if c.blocks == nil {
		c.blocks = map[blockID][]byte{}
	}
	c.blocks[id], c.order = block, append(c.order, id)
	for c.bytes += len(block) + entryCost; c.bytes > cachedBytes; c.order = c.order[1:] {
		c.bytes -= len(c.blocks[c.order[0]]) + entryCost
		delete(c.blocks, c.order[0])
	}
}
