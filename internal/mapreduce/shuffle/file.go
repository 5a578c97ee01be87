package shuffle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"mrfs/store"
)

// A map file is any number of runs and then a trailer; docs/shuffle.md has the
// layout. Each checksum starts from the offset of what it covers, so bytes that
// are whole but in the wrong place fail too.
const (
	magic   = "mrfs-map"
	version = 2

	trailerSize   = 28 // last index, options, checksum, version, magic
	blockHeadSize = 8  // length, checksum

	blockSize     = 16 << 10 // a block ends with the record that reaches this
	maxBlock      = 1<<31 - 1 - blockSize - blockHeadSize
	maxRecordHead = 3 * binary.MaxVarintLen64
	ioSize        = 128 << 10
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func checksum(offset int64, b []byte) uint32 { return crc32.Update(uint32(offset), castagnoli, b) }

// segment is one partition of one run: a range of blocks.
type segment struct {
	file          *File
	start, length int64
	longest       int // block, with its head
}

// blockWriter is the sink that writes segments.
type blockWriter struct {
	w       io.Writer
	buf     []byte
	offset  int64 // of buf in the file
	block   int   // where the open block starts in buf, if open
	open    bool
	segment segment // the one being written
}

func (w *blockWriter) put(data []byte, keyLen int, count uint64) error {
	if !w.open {
		w.block, w.open = len(w.buf), true
		w.buf = append(w.buf, make([]byte, blockHeadSize)...)
	}
	buf := binary.AppendUvarint(w.buf, uint64(len(data)))
	if count == 1 {
		buf = binary.AppendUvarint(buf, uint64(keyLen)<<1)
	} else {
		buf = binary.AppendUvarint(binary.AppendUvarint(buf, uint64(keyLen)<<1|1), count)
	}
	w.buf = buf
	if len(data) > ioSize {
		return w.endBlock(data)
	}
	w.buf = append(w.buf, data...)
	if len(w.buf)-w.block >= blockSize {
		return w.endBlock(nil)
	}
	return nil
}

func (w *blockWriter) flush() error {
	if !w.open {
		return nil
	}
	return w.endBlock(nil)
}

// endBlock completes the open block, which goes on with tail: bytes too many to copy.
func (w *blockWriter) endBlock(tail []byte) error {
	head, payload := w.buf[w.block:], w.buf[w.block+blockHeadSize:]
	le.PutUint32(head, uint32(len(payload)+len(tail)))
	le.PutUint32(head[4:], crc32.Update(checksum(w.offset+int64(w.block), payload), castagnoli, tail))
	w.open = false
	w.segment.longest = max(w.segment.longest, len(head)+len(tail))
	if len(tail) == 0 && len(w.buf) < ioSize {
		return nil
	}
	if err := w.writeOut(); err != nil {
		return err
	}
	return w.write(tail)
}

func (w *blockWriter) writeOut() error {
	buf := w.buf
	w.buf = buf[:0]
	return w.write(buf)
}

func (w *blockWriter) write(b []byte) error {
	if len(b) == 0 {
		return nil
	}
	w.offset += int64(len(b))
	_, err := w.w.Write(b)
	return err
}

func (w *blockWriter) position() int64 { return w.offset + int64(len(w.buf)) }

// endSegment returns what was flushed since it was last called.
func (w *blockWriter) endSegment() segment {
	s := w.segment
	s.length = w.position() - s.start
	w.segment = segment{start: w.position()}
	return s
}

func corrupt(offset int64, what string) error {
	return fmt.Errorf("offset %d: %s; the file is damaged, so its map task must run again", offset, what)
}

// readFull has a remote file fetch these bytes and no others. What it would read
// ahead for each of many cursors would lie outside the shuffle's memory.
func readFull(r io.ReaderAt, b []byte, offset int64) error {
	if remote, ok := r.(store.Prefetcher); ok {
		defer remote.Expect(offset, int64(len(b)))()
	}
	n, err := r.ReadAt(b, offset)
	switch {
	case n == len(b):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return corrupt(offset+int64(n), "unexpected end")
	}
	return err
}
