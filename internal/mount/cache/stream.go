package cache

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
)

// A Stream is bytes of a known size that open gives again from their start.
type Stream struct {
	cache *Cache
	open  func() (io.ReadCloser, error)
	size  int64
	own   *list.Element // of its own file, if it has one; under the cache's lock
}

var chunkBuffers = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// Load reads a stream through, to learn its size and to cache its start.
func (c *Cache) Load(ctx context.Context, open func() (io.ReadCloser, error)) (*Stream, error) {
	s := &Stream{cache: c, open: open}
	if err := s.load(ctx, nil); err != nil {
		return nil, err
	}
	return s, nil
}

// LoadLarge is Load for a stream that is worth a file of its own. See [Reader.File].
func (c *Cache) LoadLarge(ctx context.Context, open func() (io.ReadCloser, error)) (*Stream, error) {
	s := &Stream{cache: c, open: open}
	own := c.startFile(s)
	err := s.load(ctx, own)
	if own != nil {
		c.endFile(s, own, err == nil)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// load fills own, which may be nil, and goes on in slots once that can take no more.
func (s *Stream) load(ctx context.Context, own *entry) error {
	c := s.cache
	r, err := s.open()
	if err != nil {
		return err
	}
	defer r.Close()
	buf := chunkBuffers.Get().(*[chunkSize]byte)
	defer chunkBuffers.Put(buf)
	for index := int64(0); ctx.Err() == nil; index++ {
		n, err := readChunk(r, buf[:])
		if err != nil {
			return err
		}
		s.size += int64(n)
		if n > 0 && own != nil && !c.extend(own, buf[:n]) {
			own = nil
		}
		if n > 0 && own == nil && index < c.capacity() {
			c.write(chunkKey{s, index}, buf[:n])
		}
		if n < chunkSize {
			return nil
		}
	}
	return ctx.Err()
}

// readChunk is short only at the stream's true end. io.ReadFull would not tell
// that end from a decoder's io.ErrUnexpectedEOF.
func readChunk(r io.Reader, buf []byte) (n int, err error) {
	for n < len(buf) && err == nil {
		var more int
		more, err = r.Read(buf[n:])
		n += more
	}
	if err == io.EOF { // a wrapped EOF is a failure
		err = nil
	}
	return n, err
}

// Size is the stream's length.
func (s *Stream) Size() int64 { return s.size }

// recentChunks covers the kernel's read-ahead, whose requests come out of order.
const recentChunks = 12

// A Reader reads a Stream at any offset. It is safe for concurrent use, and is
// quickest going forward.
type Reader struct {
	stream *Stream
	whole  *entry // the stream's own file, pinned, if that holds all of it

	mu     sync.Mutex
	source io.ReadCloser // opened at the first miss
	next   int64         // the chunk that source gives next
	recent [recentChunks]*[chunkSize]byte
}

// Open returns a Reader, which the caller must close.
func (s *Stream) Open() *Reader { return &Reader{stream: s, whole: s.cache.pinWhole(s)} }

// ReadAt implements [io.ReaderAt].
func (r *Reader) ReadAt(p []byte, off int64) (int, error) {
	s, done := r.stream, 0
	for done < len(p) && off < s.size {
		index, within := off/chunkSize, off%chunkSize
		piece := p[done:][:min(int64(len(p)-done), chunkSize-within, s.size-off)]
		if !s.cache.read(chunkKey{s, index}, piece, within) {
			if err := r.reread(index, piece, within); err != nil {
				return done, err
			}
		}
		done, off = done+len(piece), off+int64(len(piece))
	}
	if done < len(p) {
		return done, io.EOF
	}
	return done, nil
}

func (r *Reader) reread(index int64, p []byte, within int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.source == nil || index < r.next-recentChunks {
		r.closeSource()
		source, err := r.stream.open()
		if err != nil {
			return err
		}
		r.source = source
	}
	// Chunks on the way are kept for a reader that goes backward, as tac does.
	keepTo := index - recentChunks
	keepFrom := keepTo - r.stream.cache.capacity()/2
	for r.next <= index {
		if err := r.advance(keepFrom <= r.next && r.next <= keepTo); err != nil {
			r.closeSource()
			return err
		}
	}
	copy(p, r.recent[index%recentChunks][within:])
	return nil
}

var errShorter = errors.New("the data is shorter than when it was first decoded")

func (r *Reader) advance(keep bool) error {
	buf := &r.recent[r.next%recentChunks]
	if *buf == nil {
		*buf = chunkBuffers.Get().(*[chunkSize]byte)
	}
	chunk := (*buf)[:min(chunkSize, r.stream.size-r.next*chunkSize)]
	n, err := readChunk(r.source, chunk)
	if err != nil {
		return err
	}
	if n < len(chunk) {
		return fmt.Errorf("offset %d: %w", r.next*chunkSize+int64(n), errShorter)
	}
	if keep {
		r.stream.cache.write(chunkKey{r.stream, r.next}, chunk)
	}
	r.next++
	return nil
}

func (r *Reader) closeSource() {
	if r.source != nil {
		_ = r.source.Close()
	}
	r.source, r.next = nil, 0
}

// Close implements [io.Closer].
func (r *Reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closeSource()
	if r.whole != nil {
		r.stream.cache.unpin(r.whole)
		r.whole = nil
	}
	for i, buf := range r.recent {
		if buf != nil {
			chunkBuffers.Put(buf)
			r.recent[i] = nil
		}
	}
	return nil
}
