package reader

import (
	"errors"
	"io"
	"runtime/debug"
	"sort"

	"mrfs/internal/codec"
)

// A window starts small, for probes, and grows while it is being read through.
const (
	firstWindow  = 4 << 10
	steadyWindow = 256 << 10
	hugeRecord   = 16 << 20
)

// A window is a buffer that slides over a file's decoded bytes, and knows the
// stored offset behind each.
type window struct {
	r       io.Reader
	release func()
	// direct: decoded and stored offsets are the same. With neither it nor
	// blocks, every byte counts as stored at offset 0.
	direct bool
	blocks *blockStream

	// first, if set, is the length of the first buffer, so that a tiny file takes a tiny one.
	first  int
	buf    []byte
	lo, hi int
	pos    int64 // the decoded offset of buf[lo]
	err    error // what ended r; reported once more data is needed
}

// openWindow opens the decoded bytes at a mark. Stored bytes before end are
// likely to be needed, so they may be decoded ahead.
func (f *File) openWindow(at Mark, end int64) (*window, error) {
	if f.storedAsIs() {
		r := io.NewSectionReader(f.src.Data, at.Offset, max(f.src.Size-at.Offset, 0))
		return &window{r: r, direct: true, pos: at.Offset, first: int(min(r.Size()+1, firstWindow))}, nil
	}
	w := f.unpark(at)
	if w == nil {
		var err error
		if w, err = f.openDecoder(at, end); err != nil {
			return nil, f.errorAt(at.Base, err)
		}
	}
	if _, err := io.CopyN(io.Discard, w, at.Offset-w.pos); err != nil {
		w.close()
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return nil, f.errorAt(w.pos, err)
	}
	return w, nil
}

func (f *File) openDecoder(at Mark, end int64) (*window, error) {
	w := &window{r: io.NewSectionReader(f.src.Data, 0, f.src.Size), pos: at.Base}
	if f.opts.Decode != "" {
		run := f.decode.open(f.opts.Decode, f.src)
		w.r, w.release = run, func() { _ = run.Close() }
	}
	switch {
	case f.codec == nil, f.opts.misnamed(f.src):
	case f.seeker != nil && !f.transcode:
		blocks := f.seeker.From(at.Stored, end)
		w.blocks = &blockStream{blocks: blocks, end: at.Base}
		w.r, w.release = w.blocks, func() { _ = blocks.Close() }
	default:
		stored := w
		r, err := f.codec.NewReader(stored.r)
		if err != nil {
			stored.close()
			return nil, err
		}
		w = &window{r: r, pos: at.Base, release: func() { _ = r.Close(); stored.close() }}
	}
	if f.transcode {
		enc, _ := lookupEncoding(f.opts.Encoding)
		w = w.transcoded(enc)
	}
	return w, nil
}

func (w *window) close() {
	if w.release != nil {
		w.release()
		w.release = nil
	}
}

func (w *window) data() []byte { return w.buf[w.lo:w.hi] }

func (w *window) advance(n int) {
	w.lo += n
	w.pos += int64(n)
}

// atEOF reports whether data holds all that is left.
func (w *window) atEOF() bool { return w.err != nil && errors.Is(w.err, io.EOF) }

// fill extends data. A full window doubles, which keeps rescanning it linear.
func (w *window) fill() error {
	if w.err != nil {
		return ignoreEOF(w.err)
	}
	held := w.data()
	switch {
	case w.buf == nil && w.first > 0:
		w.buf = make([]byte, w.first)
	case len(w.buf) < steadyWindow:
		w.buf = make([]byte, max(4*len(w.buf), firstWindow))
	case len(held) > len(w.buf)/2:
		// A little more, so that a max-record that is a power of two is passed
		// without doubling once again.
		w.buf = make([]byte, 2*len(w.buf)+firstWindow)
	}
	w.lo, w.hi = 0, copy(w.buf, held)
	if w.hi > hugeRecord {
		// The collector would let the outgrown buffers pile up to several times the record's length.
		debug.FreeOSMemory()
	}
	for w.hi < len(w.buf) && w.err == nil {
		var n int
		n, w.err = w.r.Read(w.buf[w.hi:])
		w.hi += n
	}
	return nil
}

// peek returns at least n bytes, unless the file ends first.
func (w *window) peek(n int) ([]byte, error) {
	for w.hi-w.lo < n && !w.atEOF() {
		if err := w.fill(); err != nil {
			return nil, err
		}
	}
	return w.data(), nil
}

func (w *window) Read(p []byte) (int, error) {
	data, err := w.peek(1)
	if err != nil {
		return 0, err
	}
	if len(data) == 0 {
		return 0, io.EOF
	}
	n := copy(p, data)
	w.advance(n)
	return n, nil
}

// stored maps the offset of a byte that has been read to where it is stored.
func (w *window) stored(offset int64) int64 {
	switch {
	case w.direct:
		return offset
	case w.blocks != nil:
		return w.blocks.holding(offset).anchor
	}
	return 0
}

// mark notes the present position, where a record with this anchor starts.
func (w *window) mark(anchor int64) Mark {
	m := Mark{Offset: w.pos, Anchor: anchor}
	if w.blocks != nil {
		block := w.blocks.holding(w.pos)
		m.Stored, m.Base = block.anchor, block.offset
	}
	return m
}

// A blockStream reads a codec's blocks end to end, and remembers where each began.
type blockStream struct {
	blocks codec.Blocks
	starts []blockStart
	unread []byte
	end    int64 // the decoded offset past the last block
}

type blockStart struct{ offset, anchor int64 }

func (b *blockStream) Read(p []byte) (int, error) {
	for len(b.unread) == 0 {
		block, err := b.blocks.Next()
		if err != nil {
			return 0, err
		}
		if n := len(b.starts); n == 0 || b.starts[n-1].anchor != block.Anchor {
			b.starts = append(b.starts, blockStart{b.end, block.Anchor})
		}
		b.unread = block.Data
		b.end += int64(len(block.Data))
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

func (b *blockStream) holding(offset int64) blockStart {
	n := len(b.starts)
	if n > 0 && b.starts[n-1].offset > offset {
		n = sort.Search(n, func(i int) bool { return b.starts[i].offset > offset })
	}
	if n == 0 {
		return blockStart{}
	}
	return b.starts[n-1]
}
