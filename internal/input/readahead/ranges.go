package readahead

import (
	"context"
	"io"
	"io/fs"
	"slices"
	"sync"
	"time"
)

const (
	// A chunk is what one request fetches. A reader has at most chunksAhead under way.
	firstChunk, minExpectedChunk, maxChunk = 256 << 10, 2 << 20, 8 << 20
	chunksAhead                            = 12
	// Reads this close count as in order. The kernel's read-ahead sends several at once.
	disorder = 4 << 20
	maxRuns  = 256 // of one file
)

// A Fetch reads all of p from off in one request, and tries again as it sees
// fit. It calls arrived with the number of bytes that p holds so far.
type Fetch func(ctx context.Context, p []byte, off int64, arrived func(n int)) error

// A File is an open file of a [Pool].
type File struct {
	pool   *Pool
	ctx    context.Context
	cancel context.CancelCauseFunc
	key    string
	size   int64
	fetch  Fetch

	expected []*span
	runs     []*run // oldest first
}

type span struct{ from, to int64 }

// A run is one reader's way through a file, with the chunks around its place.
type run struct {
	file *File
	// It fetches from span.from, and never past span.to.
	span
	// expected is the range in which it began, if any. If it began at that
	// range's start it is sure to go on, and so starts at full speed.
	expected *span
	sure     bool

	place  int64 // the end of its furthest read
	next   int64 // the end of its last chunk
	chunks []*chunk
	used   time.Time
}

type chunk struct {
	span
	buffer *[]byte
	cancel context.CancelFunc
	news   sync.Cond

	filled  int64 // the offset up to which it has arrived
	err     error
	ended   bool // its fetch has returned
	holders int  // its run, and the reads that are in it
}

// Open starts no request. Key names the file's content: files with equal keys
// must hold equal bytes. Reads fail once ctx ends.
func (p *Pool) Open(ctx context.Context, key string, size int64, fetch Fetch) *File {
	f := &File{pool: p, key: key, size: size, fetch: fetch}
	f.ctx, f.cancel = context.WithCancelCause(ctx)
	return f
}

// Expect says that a range will be read from its start to its end, until done is called.
func (f *File) Expect(off, length int64) (done func()) {
	expected := &span{off, off + min(length, f.size-off)}
	f.pool.mu.Lock()
	defer f.pool.mu.Unlock()
	f.expected = append(f.expected, expected)
	return func() {
		f.pool.mu.Lock()
		defer f.pool.mu.Unlock()
		f.expected = slices.DeleteFunc(f.expected, func(s *span) bool { return s == expected })
		for _, r := range slices.Clone(f.runs) {
			if r.expected == expected {
				r.drop()
			}
		}
	}
}

// Close ends the file's requests.
func (f *File) Close() error {
	f.cancel(fs.ErrClosed)
	f.pool.mu.Lock()
	defer f.pool.mu.Unlock()
	for len(f.runs) > 0 {
		f.runs[0].drop()
	}
	return nil
}

// ReadAt implements [io.ReaderAt].
func (f *File) ReadAt(p []byte, off int64) (done int, err error) {
	if off < 0 {
		return 0, fs.ErrInvalid
	}
	for err == nil && done < len(p) {
		at := off + int64(done)
		if at >= f.size {
			return done, io.EOF
		}
		var n int
		n, err = f.readSome(p[done:][:min(int64(len(p)-done), f.size-at)], at)
		done += n
	}
	return done, err
}

// readSome reads the start of p, which lies within the file.
func (f *File) readSome(p []byte, off int64) (int, error) {
	f.pool.mu.Lock()
	if err := context.Cause(f.ctx); err != nil {
		f.pool.mu.Unlock()
		return 0, err
	}
	r := f.runAt(off)
	if r == nil {
		if kept := f.pool.pageAt(f.key, off); kept != nil {
			f.pool.mu.Unlock()
			return copy(p, kept.data[off-kept.off:]), nil
		}
		r = f.startRun(off, len(p))
	}
	if r == nil {
		f.pool.mu.Unlock()
		return f.probe(p, off)
	}
	c := r.advance(off, off+int64(len(p)))
	c.holders++
	for c.filled < min(off+int64(len(p)), c.to) && !c.ended {
		c.news.Wait()
	}
	filled, err := c.filled, c.err
	f.pool.mu.Unlock()

	n := 0
	if filled > off {
		n, err = copy(p, (*c.buffer)[off-c.from:filled-c.from]), nil
	}
	f.pool.mu.Lock()
	defer f.pool.mu.Unlock()
	if err != nil {
		r.drop() // so that a later read tries again
	}
	f.pool.release(c)
	return n, err
}

func (f *File) probe(p []byte, off int64) (int, error) {
	from := max(off-probeBack, 0)
	fetched := &page{key: f.key, off: from, data: make([]byte, min(probeSize, f.size-from))}
	if err := f.fetch(f.ctx, fetched.data, from, func(int) {}); err != nil {
		return 0, err
	}
	f.pool.keep(fetched)
	return copy(p, fetched.data[off-from:]), nil
}

// runAt returns the run that has a chunk for off, or whose next chunk starts there.
func (f *File) runAt(off int64) *run {
	for _, r := range slices.Backward(f.runs) {
		if r.chunks[0].from <= off && off <= r.next && off < r.to {
			return r
		}
	}
	return nil
}

// startRun returns nil for a short read that gives no sign of more to come.
func (f *File) startRun(off int64, length int) *run {
	r := &run{file: f, span: span{off, f.size}}
	for _, s := range f.expected {
		if s.from <= off && off < s.to {
			r.expected, r.to = s, s.to
		}
	}
	begun := func(other *run) bool { return other.expected == r.expected }
	if r.expected != nil && off-r.expected.from < disorder && !slices.ContainsFunc(f.runs, begun) {
		r.from, r.sure = r.expected.from, true
	}
	if !r.sure && length <= probeSize-probeBack && f.pool.pageAt(f.key, off-1) == nil {
		return nil
	}
	if len(f.runs) == maxRuns {
		slices.MinFunc(f.runs, func(a, b *run) int { return a.used.Compare(b.used) }).drop()
	}
	r.place, r.next = r.from, r.from
	f.runs, f.pool.runs[r] = append(f.runs, r), true
	return r
}

// advance notes a read of [off, end), fetches what lies ahead, drops what lies
// behind, and returns the chunk that holds off.
func (r *run) advance(off, end int64) *chunk {
	r.used = time.Now()
	// A reader that has come far is likely to go on.
	size := min(max((r.place-r.from)/2, end-off, firstChunk), maxChunk)
	ahead := min(4*(r.place-r.from), chunksAhead*size)
	if r.sure {
		size = min(max((r.to-r.from)/chunksAhead, minExpectedChunk), maxChunk)
		ahead = chunksAhead * size
	}
	behind := int64(disorder)
	if r.file.pool.crowded() {
		size, behind = firstChunk, 0
	}
	// A read far ahead of its place is another reader's, unless it finds no chunk.
	if off-r.place <= disorder || off == r.next {
		r.place = max(r.place, end)
	}
	for len(r.chunks) > 0 && r.chunks[0].to+behind <= min(r.place, off) {
		r.file.pool.release(r.chunks[0])
		r.chunks = r.chunks[1:]
	}
	for r.next <= off || r.next < min(r.place+ahead, r.to) && r.file.pool.hasRoom(size) {
		r.extend(size)
	}
	return r.chunks[slices.IndexFunc(r.chunks, func(c *chunk) bool { return off < c.to })]
}

func (r *run) extend(size int64) {
	f := r.file
	c := &chunk{span: span{r.next, min(r.next+size, r.to)}, filled: r.next, holders: 1}
	c.buffer, c.news.L = takeBuffer(int(c.to-c.from)), &f.pool.mu
	f.pool.held += int64(len(*c.buffer))
	r.chunks, r.next = append(r.chunks, c), c.to
	ctx, cancel := context.WithCancel(f.ctx)
	c.cancel = cancel
	go func() {
		defer cancel()
		err := f.fetch(ctx, (*c.buffer)[:c.to-c.from], c.from, func(n int) {
			f.pool.mu.Lock()
			defer f.pool.mu.Unlock()
			c.filled = c.from + int64(n)
			c.news.Broadcast()
		})
		f.pool.mu.Lock()
		defer f.pool.mu.Unlock()
		c.ended, c.err = true, err
		if err == nil {
			c.filled = c.to
		}
		c.news.Broadcast()
		if c.holders == 0 {
			returnBuffer(c.buffer)
		}
	}()
}

func (r *run) drop() {
	for _, c := range r.chunks {
		r.file.pool.release(c)
	}
	r.chunks = nil
	r.file.runs = slices.DeleteFunc(r.file.runs, func(other *run) bool { return other == r })
	delete(r.file.pool.runs, r)
}

// release gives up one hold on a chunk.
func (p *Pool) release(c *chunk) {
	c.holders--
	if c.holders > 0 {
		return
	}
	p.held -= int64(len(*c.buffer))
	switch {
	case c.ended:
		returnBuffer(c.buffer)
	case c.filled < c.to: // to cancel a request that has all its bytes would only cost its connection
		c.cancel()
	}
}
