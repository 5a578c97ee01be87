package shuffle

import (
	"encoding/binary"
	"io"
	"math"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// keptOpen counts the map files that all of this process's merges hold open.
// Past a quarter of the descriptors, a file is opened anew for each read.
var (
	keptOpen    atomic.Int64
	maxKeptOpen = sync.OnceValue(func() int64 {
		var limit unix.Rlimit
		_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // failing that, none is kept
		return int64(min(limit.Cur/4, 64))
	})
)

// cursor reads a segment's records.
type cursor struct {
	data   []byte // the current record
	keyLen int
	count  uint64

	block  []byte // what is left of the current block
	unread []byte // the part of buf after it, which ends at rest.start
	buf    []byte
	rest   segment // what is not yet in buf
	end    int64   // where the records that are wanted end
	reader Reader  // nil unless it is kept open
}

// exhausted takes the place of a prefix, and is above them all.
const exhausted = math.MaxUint64

// next moves to the next record and returns its key's prefix.
func (c *cursor) next() (uint64, error) {
	if len(c.block) == 0 {
		if c.offset() >= c.end {
			return exhausted, nil
		}
		if err := c.nextBlock(); err != nil {
			return 0, c.rest.file.failed(err)
		}
	}
	size, b := uvarint(c.block)
	key, b := uvarint(b)
	c.count = 1
	if key&1 != 0 {
		c.count, b = uvarint(b)
	}
	if b == nil || size > uint64(len(b)) || key>>1 > size {
		return 0, c.rest.file.failed(corrupt(c.offset()-int64(len(c.block)), "a record overruns its block"))
	}
	c.data, c.keyLen, c.block = b[:size], int(key>>1), b[size:]
	return prefixOf(c.key()), nil
}

func (c *cursor) key() []byte { return c.data[:c.keyLen] }

// uvarint cuts a number off b. The rest is nil if there is none.
func uvarint(b []byte) (v uint64, rest []byte) {
	if len(b) > 0 && b[0] < 0x80 {
		return uint64(b[0]), b[1:]
	}
	v, n := binary.Uvarint(b)
	if n <= 0 {
		return 0, nil
	}
	return v, b[n:]
}

// offset returns where unread starts in the file.
func (c *cursor) offset() int64 { return c.rest.start - int64(len(c.unread)) }

func (c *cursor) nextBlock() error {
	at := c.offset()
	if err := c.need(blockHeadSize); err != nil {
		return err
	}
	end := blockHeadSize + int(le.Uint32(c.unread))
	if err := c.need(end); err != nil {
		return err
	}
	c.block = c.unread[blockHeadSize:end]
	if le.Uint32(c.unread[4:]) != checksum(at, c.block) {
		return corrupt(at, "wrong checksum")
	}
	c.unread = c.unread[end:]
	return nil
}

// need makes unread at least n bytes long.
func (c *cursor) need(n int) error {
	if len(c.unread) >= n {
		return nil
	}
	kept := copy(c.buf, c.unread)
	more := int(min(int64(len(c.buf)-kept), c.rest.length))
	if kept+more < n {
		return corrupt(c.offset(), "a block overruns its segment")
	}
	if c.reader == nil {
		r, _, err := c.rest.file.Open()
		if err != nil {
			return err
		}
		c.reader = r
		if keptOpen.Add(1) > maxKeptOpen() || int64(more) == c.rest.length {
			defer c.close()
		}
	}
	if err := readFull(c.reader, c.buf[kept:kept+more], c.rest.start); err != nil {
		return err
	}
	c.unread = c.buf[:kept+more]
	c.rest.start += int64(more)
	c.rest.length -= int64(more)
	return nil
}

func (c *cursor) close() {
	if c.reader != nil {
		_ = c.reader.Close() // it was only read
		c.reader = nil
		keptOpen.Add(-1)
	}
}

// borrowed is a Reader that someone else closes.
type borrowed struct{ io.ReaderAt }

func (borrowed) Close() error { return nil }
