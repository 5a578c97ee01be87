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
)

const chunkSize = 256 << 10

// A Cache keeps the most recently used chunks of all its streams in one unnamed
// file. It is safe for concurrent use.
type Cache struct {
	file  func() (*os.File, error)
	slots int64

	mu     sync.Mutex
	used   int64 // slots ever handed out
	chunks map[chunkKey]*list.Element
	byUse  list.List // of *slot, the most recent first
}

type chunkKey struct {
	stream *Stream
	index  int64
}

type slot struct {
	key    chunkKey
	offset int64
	pins   int // a pinned slot is being read or written, and is not evicted
}

// New makes a cache of at most limit bytes in dir. Its file is made when first needed.
func New(dir string, limit int64) *Cache {
	return &Cache{
		slots:  limit / chunkSize,
		chunks: map[chunkKey]*list.Element{},
		file: sync.OnceValues(func() (*os.File, error) {
			f, err := os.CreateTemp(dir, "mrfs-cache-")
			if err != nil {
				return nil, err
			}
			return f, os.Remove(f.Name())
		}),
	}
}

// Close frees the disk space.
func (c *Cache) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.slots = 0; c.used > 0 {
		if f, err := c.file(); err == nil {
			_ = f.Close()
		}
	}
}

// read fills p from a chunk, at an offset within it, if the chunk is cached.
func (c *Cache) read(key chunkKey, p []byte, within int64) bool {
	c.mu.Lock()
	element := c.chunks[key]
	if element == nil {
		c.mu.Unlock()
		return false
	}
	c.byUse.MoveToFront(element)
	s := element.Value.(*slot)
	s.pins++
	c.mu.Unlock()

	f, _ := c.file()
	_, err := f.ReadAt(p, s.offset+within)

	c.mu.Lock()
	defer c.mu.Unlock()
	s.pins--
	return err == nil
}

func (c *Cache) write(key chunkKey, chunk []byte) {
	element := c.claim(key)
	if element == nil {
		return
	}
	s := element.Value.(*slot)
	f, err := c.file()
	if err == nil {
		_, err = f.WriteAt(chunk, s.offset)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	s.pins--
	if err != nil {
		// The disk is full: make do with the slots that have room on it.
		c.byUse.Remove(element)
		c.slots = int64(c.byUse.Len())
	} else if c.chunks[key] == nil {
		s.key, c.chunks[key] = key, element
	}
}

// claim returns a pinned slot that holds nothing, or nil if none is needed or free.
func (c *Cache) claim(key chunkKey) *list.Element {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.chunks[key] != nil {
		return nil
	}
	if c.used < c.slots {
		c.used++
		return c.byUse.PushFront(&slot{offset: (c.used - 1) * chunkSize, pins: 1})
	}
	for element := c.byUse.Back(); element != nil; element = element.Prev() {
		if s := element.Value.(*slot); s.pins == 0 {
			delete(c.chunks, s.key)
			s.key, s.pins = chunkKey{}, 1
			c.byUse.MoveToFront(element)
			return element
		}
	}
	return nil
}

func (c *Cache) capacity() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.slots
}
