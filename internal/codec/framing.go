package codec

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// Hadoop frames Snappy and LZ4 alike: a block is its raw length and then
// chunks, each a stored length and bare compressed bytes, until the raw length
// is reached. A raw length of 0 marks an end.
const (
	maxChunk = 64 << 20
	// Hadoop's readers hold a chunk, raw or stored, in 256 KiB by default.
	writtenChunk = 128 << 10
	// Joined files may leave a few end marks in a row; more are a hole of zeros.
	maxEndMarks = 64
)

var errChunk = errors.New("a chunk does not decompress")

// framedDecoder reads Hadoop's framing, or the format's own where it finds that.
type framedDecoder struct {
	// decode decompresses a chunk, to at most limit bytes, reusing buf's memory.
	decode func(buf, chunk []byte, limit int) ([]byte, error)
	// native returns a reader if in starts with a frame of the format's own tool.
	native func(in *bufio.Reader) io.Reader

	in          *bufio.Reader
	frames      io.Reader
	started     bool  // a block was read
	left        int64 // raw bytes still due in this block
	stored, raw []byte
	unread      []byte
}

func (d *framedDecoder) start(in *bufio.Reader) error {
	d.in, d.frames, d.started, d.left, d.unread = in, d.native(in), false, 0, nil
	return nil
}

func (d *framedDecoder) Read(p []byte) (int, error) {
	if d.frames != nil {
		return d.frames.Read(p)
	}
	if len(d.unread) == 0 {
		if err := d.nextChunk(); err != nil {
			return 0, err
		}
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

func (d *framedDecoder) nextChunk() (err error) {
	for marks := 0; d.left == 0; marks++ {
		if atEOF(d.in) {
			return io.EOF
		}
		if marks > maxEndMarks {
			return errors.New("zeros where a block should be")
		}
		if d.left, err = d.length(); err != nil {
			return err
		}
	}
	size, err := d.length()
	switch {
	case err != nil:
		return err
	case size > maxChunk && !d.started:
		return errForeign
	case size > maxChunk:
		return errors.New("a chunk claims over 64 MiB")
	}
	d.started = true
	if d.stored, err = ReadN(d.in, d.stored, int(size)); err != nil {
		return err
	}
	raw, err := d.decode(d.raw, d.stored, int(min(d.left, maxChunk)))
	if err != nil || len(raw) == 0 {
		return errChunk
	}
	d.raw, d.unread = raw, raw
	d.left -= int64(len(raw))
	return nil
}

func (d *framedDecoder) length() (int64, error) {
	b, err := d.in.Peek(4)
	_, _ = d.in.Discard(len(b))
	if err != nil {
		return 0, noEOF(err)
	}
	return int64(binary.BigEndian.Uint32(b)), nil
}

// framedEncoder writes Hadoop's framing, a chunk a block.
type framedEncoder struct {
	bound  func(rawSize int) int
	encode func(dst, raw []byte) (int, error)

	w          io.Writer
	raw, block []byte
	wrote      bool
	err        error
}

func (e *framedEncoder) Reset(w io.Writer) {
	e.w, e.raw, e.wrote, e.err = w, e.raw[:0], false, nil
}

func (e *framedEncoder) Write(p []byte) (n int, err error) {
	for n < len(p) && e.err == nil {
		take := min(len(p)-n, writtenChunk-len(e.raw))
		e.raw = append(e.raw, p[n:n+take]...)
		n += take
		if len(e.raw) == writtenChunk {
			e.err = e.flush()
		}
	}
	return n, e.err
}

func (e *framedEncoder) flush() error {
	size := 8 + e.bound(len(e.raw))
	e.block = slices.Grow(e.block[:0], size)[:size]
	stored, err := e.encode(e.block[8:], e.raw)
	if err != nil {
		return err
	}
	binary.BigEndian.PutUint32(e.block, uint32(len(e.raw)))
	binary.BigEndian.PutUint32(e.block[4:], uint32(stored))
	e.raw, e.wrote = e.raw[:0], true
	_, err = e.w.Write(e.block[:8+stored])
	return err
}

func (e *framedEncoder) Close() error {
	switch {
	case e.err != nil:
	case len(e.raw) > 0:
		e.err = e.flush()
	case !e.wrote:
		_, e.err = e.w.Write(make([]byte, 4))
	}
	return e.err
}
