// Package readahead makes ReadAt fast on a remote file, where each request costs a
// round trip. A store picks the way that suits its servers: [Streams] if one
// connection carries all that a reader can take, and a [Pool] if it takes several.
package readahead

import (
	"io/fs"
	"math"
	"slices"
	"sync"
	"time"
)

const (
	pageSize    = 32 << 10 // shorter reads are rounded out to pages
	reachFactor = 8        // a read may overtake this many of its own size,
	maxReach    = 8 << 20  // or this much
	maxKept     = 16 << 20 // in pieces
	maxPieces   = 64
	maxStreams  = 64 // idle ones
	maxProbes   = 8  // idle streams that have served one read
	streamLife  = 15 * time.Second
)

// A Stream is a connection that sends a file from an offset onwards. One
// goroutine uses it at a time.
type Stream interface {
	// Fill reads all of p from off, and connects first if need be. Off is where
	// the last Fill ended, unless that failed.
	Fill(p []byte, off int64) error
	Disconnect()
}

// Streams reads one file from a server where a seek costs a new connection. It
// keeps a stream for each sequential reader, and the socket's buffer is its
// read-ahead. A read that overtakes others, as FUSE's do, takes the bytes before
// it off the stream too, and leaves them as a piece. It is safe for concurrent use.
type Streams struct {
	loc  string
	open func(end int64) Stream

	mu       sync.Mutex
	expected []*span
	streams  []*stream // least recently used first
	pieces   []*piece  // oldest first
	reaper   *time.Timer
	closed   bool
}

// NewStreams reads the file at loc through the streams that open makes. A stream
// is never read past its end, so it need not ask its server for more.
func NewStreams(loc string, open func(end int64) Stream) *Streams {
	return &Streams{loc: loc, open: open}
}

// Expect says that a range will be read, until done is called. Reads within it fetch nothing outside it.
func (f *Streams) Expect(off, length int64) (done func()) {
	expected := &span{off, off + min(length, math.MaxInt64-off)}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.expected = append(f.expected, expected)
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.expected = slices.DeleteFunc(f.expected, func(s *span) bool { return s == expected })
	}
}

// bounds returns the range that a read at off may fetch from.
func (f *Streams) bounds(off int64) span {
	for _, s := range slices.Backward(f.expected) {
		if s.from <= off && off < s.to {
			return *s
		}
	}
	return span{0, math.MaxInt64}
}

type stream struct {
	// This belongs to the read whose turn it is.
	Stream
	end int64

	// These are guarded by the mutex of Streams.
	next    int64         // where the last read in line will leave it
	last    chan struct{} // closed when that read is done
	waiting int
	served  int
	used    time.Time
}

// A piece is bytes that were fetched before anyone asked for them.
type piece struct {
	off    int64
	data   []byte
	unread int
	ready  chan struct{}
	err    error
}

// ReadSome reads the start of p, which lies within size, the length of the file.
func (f *Streams) ReadSome(p []byte, off, size int64) (int, error) {
	f.mu.Lock()
	if f.closed {
		f.mu.Unlock()
		return 0, &fs.PathError{Op: "read", Path: f.loc, Err: fs.ErrClosed}
	}
	if kept := f.takePiece(off, len(p)); kept != nil {
		f.mu.Unlock()
		<-kept.ready
		if kept.err != nil {
			return 0, kept.err
		}
		return copy(p, kept.data[off-kept.off:]), nil
	}

	bounds := f.bounds(off)
	p = p[:min(int64(len(p)), bounds.to-off)]
	// The stream gives a piece for [from, to), and then fills direct.
	from, to, direct := off, off, p
	if len(p) < pageSize {
		from, to, direct = max(off&^(pageSize-1), bounds.from), min(size, bounds.to, (off+int64(len(p))+pageSize-1)&^(pageSize-1)), nil
	}
	s := f.streamBefore(off, to+int64(len(direct)), min(reachFactor*int64(max(len(p), pageSize)), maxReach))
	if s == nil {
		s = &stream{Stream: f.open(bounds.to), end: bounds.to, next: from}
	}
	f.streams = append(slices.DeleteFunc(f.streams, func(other *stream) bool { return other == s }), s)
	var extra *piece
	if s.next < to {
		extra = f.addPiece(s.next, to)
	}
	turn, done := s.last, make(chan struct{})
	s.next, s.last = to+int64(len(direct)), done
	s.waiting++
	f.mu.Unlock()

	if turn != nil {
		<-turn
	}
	var err error
	if extra != nil {
		err = s.Fill(extra.data, extra.off)
		extra.err = err
		close(extra.ready)
	}
	if err == nil {
		err = s.Fill(direct, to)
	}
	f.release(s, extra)
	close(done)
	switch {
	case err != nil:
		return 0, err
	case direct == nil:
		return copy(p, extra.data[off-extra.off:]), nil
	}
	return len(p), nil
}

// takePiece returns the piece that holds off, and forgets it once all of it is taken.
func (f *Streams) takePiece(off int64, n int) *piece {
	for i, p := range f.pieces {
		if left := p.off + int64(len(p.data)) - off; off >= p.off && left > 0 {
			if p.unread -= min(n, int(left)); p.unread <= 0 {
				f.pieces = slices.Delete(f.pieces, i, i+1)
			}
			return p
		}
	}
	return nil
}

func (f *Streams) addPiece(from, to int64) *piece {
	added := &piece{off: from, data: make([]byte, to-from), unread: int(to - from), ready: make(chan struct{})}
	f.pieces = append(f.pieces, added)
	kept := 0
	for i, p := range slices.Backward(f.pieces) {
		if kept += len(p.data); kept > maxKept || len(f.pieces)-i > maxPieces {
			f.pieces = slices.Delete(f.pieces, 0, i+1)
			break
		}
	}
	return added
}

// streamBefore returns the stream nearest before off that goes on to end, or nil.
func (f *Streams) streamBefore(off, end, reach int64) (best *stream) {
	for _, s := range f.streams {
		if s.next <= off && off-s.next <= reach && end <= s.end && (best == nil || s.next > best.next) {
			best = s
		}
	}
	return best
}

// release ends a read's turn.
func (f *Streams) release(s *stream, extra *piece) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if extra != nil && extra.err != nil {
		f.pieces = slices.DeleteFunc(f.pieces, func(p *piece) bool { return p == extra })
	}
	s.waiting--
	s.served++
	s.used = time.Now()
	f.reap()
}

// reap closes idle streams that are used up, too many or too old, since each ties up a
// thread on its server.
func (f *Streams) reap() {
	idle, probes, now := 0, 0, time.Now()
	for i, s := range slices.Backward(f.streams) {
		if s.waiting > 0 {
			continue
		}
		if s.served == 1 {
			probes++
		}
		if f.closed || s.next == s.end || idle == maxStreams || s.served == 1 && probes > maxProbes || now.Sub(s.used) >= streamLife {
			s.Disconnect()
			f.streams = slices.Delete(f.streams, i, i+1)
		} else {
			idle++
		}
	}
	if f.reaper == nil && idle > 0 {
		f.reaper = time.AfterFunc(streamLife, func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.reaper = nil
			f.reap()
		})
	}
}

// Close ends the idle streams at once, and each other one after its reads.
func (f *Streams) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed, f.pieces = true, nil
	f.reap()
	if f.reaper != nil {
		f.reaper.Stop()
	}
}
