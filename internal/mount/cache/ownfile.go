package cache

import (
	"container/list"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// mostOwnFiles leaves nearly all of the process's descriptors for other uses.
var mostOwnFiles = sync.OnceValue(func() int {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // if it fails, no stream has a file
	return int(min(limit.Cur/8, 1024))
})

// startFile gives a stream a file of its own, which is empty and pinned, or returns nil.
func (c *Cache) startFile(s *Stream) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ownFiles >= mostOwnFiles() {
		return nil
	}
	f, err := c.newFile()
	if err != nil {
		return nil
	}
	e := &entry{key: chunkKey{stream: s}, file: f, pins: 1}
	s.own = c.byUse.PushFront(e)
	c.ownFiles++
	return e
}

// endFile unpins a file that startFile gave, and keeps it only if it is of use.
func (c *Cache) endFile(s *Stream, e *entry, loaded bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.pins--
	c.byUse.MoveToFront(s.own)
	if !loaded || e.chunks == 0 {
		c.evictFile(s.own)
	}
}

// extend adds a stream's next chunk to its own file, if there is room.
func (c *Cache) extend(e *entry, chunk []byte) bool {
	if !c.reserve(e) {
		return false
	}
	_, err := e.file.WriteAt(chunk, e.chunks*chunkSize)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.refused()
		return false
	}
	e.chunks++
	return true
}

// reserve takes room for one more chunk. No file gets more than half the cache,
// since it is evicted only whole.
func (c *Cache) reserve(e *entry) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.chunks >= c.limit/2 {
		return false
	}
	for c.taken >= c.limit {
		switch element := c.oldest(); {
		case element == nil:
			return false
		case element.Value.(*entry).file != nil:
			c.evictFile(element)
		case !c.evictSlot(element):
			return false
		}
	}
	c.taken++
	return true
}

func (c *Cache) evictFile(element *list.Element) {
	e := c.byUse.Remove(element).(*entry)
	_ = e.file.Close()
	e.key.stream.own = nil
	c.taken, c.ownFiles = c.taken-e.chunks, c.ownFiles-1
}

// pinWhole returns a stream's own file, if that holds all of it.
func (c *Cache) pinWhole(s *Stream) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.own == nil || s.own.Value.(*entry).chunks*chunkSize < s.size {
		return nil
	}
	c.byUse.MoveToFront(s.own)
	e := s.own.Value.(*entry)
	e.pins++
	return e
}

// File holds exactly the stream's bytes until the Reader is closed, or is nil.
// Once it has been nil for one Reader of a stream, it is for all later ones.
func (r *Reader) File() *os.File {
	if r.whole == nil {
		return nil
	}
	return r.whole.file
}
