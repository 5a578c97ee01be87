package hdfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"mrfs/store"
)

// A DataNode sends a block from an offset onwards, and a seek costs a new
// connection. So a file keeps a stream for each sequential reader, and the socket's
// buffer is its read-ahead. A read that overtakes others, as FUSE's do, takes
// the bytes before it off the stream too, and leaves them as a piece.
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

type file struct {
	store  *Store
	loc    string
	blocks atomic.Pointer[blockMap]

	mu      sync.Mutex
	streams []*stream // least recently used first
	pieces  []*piece  // oldest first
	reaper  *time.Timer
	closed  bool
}

type stream struct {
	// These are guarded by the file's mutex.
	next    int64         // where the last read in line will leave it
	last    chan struct{} // closed when that read is done
	waiting int
	served  int
	used    time.Time

	// This belongs to the read whose turn it is. It is nil or in the right place.
	reader *gohdfs.FileReader
}

// A piece is bytes that were fetched before anyone asked for them.
type piece struct {
	off    int64
	data   []byte
	unread int
	ready  chan struct{}
	err    error
}

// Open implements [store.Store].
func (s *Store) Open(loc string) (store.File, error) {
	blocks, err := s.locate("open", loc)
	if err != nil {
		return nil, err
	}
	f := &file{store: s, loc: loc}
	f.blocks.Store(blocks)
	return f, nil
}

// Stat describes whatever file has this one's name now.
func (f *file) Stat() (store.Info, error) {
	info, err := f.store.Stat(f.loc)
	blocks := f.blocks.Load()
	info.Unfinished = info.ID == status(blocks.info).GetFileId() && blocks.beingWritten()
	return info, err
}

func (f *file) ReadAt(p []byte, off int64) (int, error) {
	if off < 0 {
		return 0, &fs.PathError{Op: "read", Path: f.loc, Err: fs.ErrInvalid}
	}
	size, err := f.sizeFor(off + int64(len(p)))
	done := 0
	for err == nil && done < len(p) {
		at := off + int64(done)
		if at >= size {
			return done, io.EOF
		}
		var n int
		n, err = f.readSome(p[done:done+int(min(int64(len(p)-done), size-at))], at, size)
		done += n
	}
	return done, err
}

// sizeFor returns the file's length, and looks again if end lies beyond it.
func (f *file) sizeFor(end int64) (int64, error) {
	known := f.blocks.Load().info
	if end <= known.Size() {
		return known.Size(), nil
	}
	err := f.store.call("read", f.loc, func(c *client, name string) error {
		now, err := c.Stat(name)
		if err == nil && sameFile(now, known) && now.Size() > known.Size() {
			return f.relocate(c)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // so it has not grown
		}
		return err
	})
	return f.blocks.Load().info.Size(), err
}

func (f *file) relocate(c *client) error {
	old := f.blocks.Load()
	fresh, err := locate(c, old.name)
	if err != nil {
		return err
	}
	if !sameFile(fresh.info, old.info) {
		return errReplaced
	}
	f.blocks.Store(fresh)
	return nil
}

// readSome reads the start of p, which lies within size.
func (f *file) readSome(p []byte, off, size int64) (int, error) {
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

	// The stream gives a piece for [from, to), and then fills direct.
	from, to, direct := off, off, p
	if len(p) < pageSize {
		from, to, direct = off&^(pageSize-1), min(size, (off+int64(len(p))+pageSize-1)&^(pageSize-1)), nil
	}
	s := f.streamFor(from, off, min(reachFactor*int64(max(len(p), pageSize)), maxReach))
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
		err = f.fill(s, extra.data, extra.off)
		extra.err = err
		close(extra.ready)
	}
	if err == nil {
		err = f.fill(s, direct, to)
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
func (f *file) takePiece(off int64, n int) *piece {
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

func (f *file) addPiece(from, to int64) *piece {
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

// streamFor returns the stream nearest before off, or else a new one at from.
func (f *file) streamFor(from, off, reach int64) *stream {
	var best *stream
	for _, s := range f.streams {
		if s.next <= off && off-s.next <= reach && (best == nil || s.next > best.next) {
			best = s
		}
	}
	if best == nil {
		best = &stream{next: from}
	}
	f.streams = append(slices.DeleteFunc(f.streams, func(s *stream) bool { return s == best }), best)
	return best
}

// release ends a read's turn.
func (f *file) release(s *stream, extra *piece) {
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

// reap closes idle streams that are too many or too old, since each ties up a
// thread on its DataNode.
func (f *file) reap() {
	idle, probes, now := 0, 0, time.Now()
	for i, s := range slices.Backward(f.streams) {
		if s.waiting > 0 {
			continue
		}
		if s.served == 1 {
			probes++
		}
		if f.closed || idle == maxStreams || s.served == 1 && probes > maxProbes || now.Sub(s.used) >= streamLife {
			s.disconnect()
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

func (f *file) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed, f.pieces = true, nil
	f.reap()
	if f.reaper != nil {
		f.reaper.Stop()
	}
	return nil
}

func (s *stream) disconnect() {
	if s.reader != nil {
		_ = s.reader.Close()
		s.reader = nil
	}
}

// fill reads all of p from off. The library tries each replica that it knows;
// after that we ask the NameNode where the block is now.
func (f *file) fill(s *stream, p []byte, off int64) error {
	read := func() error {
		blocks := f.blocks.Load()
		n, err := s.read(blocks, p, off)
		if p, off = p[n:], off+int64(n); err == nil || isVerdict(err) {
			return err
		}
		hosts := blocks.datanodes(off, hostAndPort)
		if len(hosts) == 0 {
			return dataFailure{fmt.Errorf("no live DataNode has the block at offset %d; see hdfs fsck", off)}
		}
		return dataFailure{fmt.Errorf("no DataNode of %s gave the block at offset %d: %w", strings.Join(hosts, ", "), off, err)}
	}
	began := time.Now()
	first := read()
	if first == nil {
		return nil
	}
	cl, _ := f.store.at(f.loc)
	return cl.explain("read", f.loc, cl.retrySince(began, func(c *client) error {
		if err := f.relocate(c); err != nil {
			return err
		}
		if size := f.blocks.Load().info.Size(); size < off+int64(len(p)) {
			return final{fmt.Errorf("it was truncated to %d bytes while it was being read", size)}
		}
		err := read()
		if err != nil && len(f.blocks.Load().datanodes(off, hostAndPort)) == 0 {
			return first // the NameNode has since forgotten the hosts, which the user needs
		}
		return err
	}))
}

func (s *stream) read(blocks *blockMap, p []byte, off int64) (n int, err error) {
	if len(p) == 0 {
		return 0, nil
	}
	if s.reader == nil {
		if s.reader, err = blocks.readerAt(off); err != nil {
			return 0, err
		}
	}
	if n, err = io.ReadFull(s.reader, p); err != nil {
		s.disconnect()
	}
	return n, err
}
