// Package cache gives random access to streams that can only be read from
// their start, such as a decoded split, within a fixed amount of disk.
//
// The cache only ever saves time. A chunk that was evicted, or that a full disk
// refused, is read from the stream again.
package cache

import (
	"container/list"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

const chunkSize = 256 << 10

// A Cache keeps what was used most recently, in unnamed files. A large stream may
// have a file of its own, which the kernel can read without our help. All other
// chunks lie in the slots of one shared file. It is safe for concurrent use.
type Cache struct {
	dir    string
	shared func() (*os.File, error)

	mu    sync.Mutex
	limit int64 // in chunks
	taken int64 // chunks on disk, in slots and in streams' own files
	// slots were ever handed out, and holes are the offsets of those given back.
	slots    int64
	holes    []int64
	ownFiles int
	chunks   map[chunkKey]*list.Element
	byUse    list.List // of *entry, the most recent first
}

type chunkKey struct {
	stream *Stream
	index  int64
}

// An entry is what is evicted at once: a slot, or a stream's own file.
type entry struct {
	key    chunkKey
	offset int64    // of a slot
	file   *os.File // nil for a slot
	chunks int64    // in file
	pins   int      // a pinned entry is being read or written, and is not evicted
}

// New makes a cache of at most limit bytes in dir. Its files are made when first needed.
func New(dir string, limit int64) *Cache {
	c := &Cache{dir: dir, limit: limit / chunkSize, chunks: map[chunkKey]*list.Element{}}
	c.shared = sync.OnceValues(c.newFile)
	return c
}

func (c *Cache) newFile() (*os.File, error) {
	f, err := os.CreateTemp(c.dir, "mrfs-cache-")
	if err != nil {
		return nil, err
	}
	return f, os.Remove(f.Name())
}

// Close frees the disk space.
func (c *Cache) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limit = 0
	for element := c.byUse.Front(); element != nil; element = element.Next() {
		if e := element.Value.(*entry); e.file != nil {
			_ = e.file.Close()
		}
	}
	if c.slots > 0 {
		if f, err := c.shared(); err == nil {
			_ = f.Close()
		}
	}
}

// pin returns the entry that holds a chunk, or nil.
func (c *Cache) pin(key chunkKey) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.chunks[key]
	if own := key.stream.own; own != nil && key.index < own.Value.(*entry).chunks {
		element = own
	}
	if element == nil {
		return nil
	}
	c.byUse.MoveToFront(element)
	e := element.Value.(*entry)
	e.pins++
	return e
}

func (c *Cache) unpin(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.pins--
}

// read fills p from a chunk, at an offset within it, if the chunk is cached.
func (c *Cache) read(key chunkKey, p []byte, within int64) bool {
	e := c.pin(key)
	if e == nil {
		return false
	}
	defer c.unpin(e)
	f, offset := e.file, key.index*chunkSize
	if f == nil {
		f, _ = c.shared()
		offset = e.offset
	}
	_, err := f.ReadAt(p, offset+within)
	return err == nil
}

// write puts a chunk into a slot.
func (c *Cache) write(key chunkKey, chunk []byte) {
	element := c.claim(key)
	if element == nil {
		return
	}
	e := element.Value.(*entry)
	f, err := c.shared()
	if err == nil {
		_, err = f.WriteAt(chunk, e.offset)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	e.pins--
	if err != nil {
		c.byUse.Remove(element)
		c.refused()
	} else if c.chunks[key] == nil {
		e.key, c.chunks[key] = key, element
	}
}

// refused gives back a chunk that could not be written. The disk is full, so the
// cache makes do with the room that it has.
func (c *Cache) refused() {
	c.taken--
	c.limit = min(c.limit, c.taken)
}

// claim returns a pinned slot that holds nothing, or nil if none is needed or free.
func (c *Cache) claim(key chunkKey) *list.Element {
	c.mu.Lock()
	defer c.mu.Unlock()
	if own := key.stream.own; c.chunks[key] != nil || own != nil && key.index < own.Value.(*entry).chunks {
		return nil
	}
	for c.taken >= c.limit {
		element := c.oldest()
		if element == nil {
			return nil
		}
		e := element.Value.(*entry)
		if e.file == nil {
			delete(c.chunks, e.key)
			e.key, e.pins = chunkKey{}, 1
			c.byUse.MoveToFront(element)
			return element
		}
		c.evictFile(element)
	}
	slot := &entry{offset: c.slots * chunkSize, pins: 1}
	if last := len(c.holes) - 1; last >= 0 {
		slot.offset, c.holes = c.holes[last], c.holes[:last]
	} else {
		c.slots++
	}
	c.taken++
	return c.byUse.PushFront(slot)
}

// oldest is the entry to evict next, or nil if all are pinned.
func (c *Cache) oldest() *list.Element {
	element := c.byUse.Back()
	for element != nil && element.Value.(*entry).pins > 0 {
		element = element.Prev()
	}
	return element
}

// evictSlot gives a slot's room back to the disk, if the file system can do that.
func (c *Cache) evictSlot(element *list.Element) bool {
	e := element.Value.(*entry)
	f, _ := c.shared()
	if unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, e.offset, chunkSize) != nil {
		return false
	}
	delete(c.chunks, e.key)
	c.byUse.Remove(element)
	c.holes, c.taken = append(c.holes, e.offset), c.taken-1
	return true
}

func (c *Cache) capacity() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.limit
}
