package shuffle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
)

// A map file is any number of runs and then a trailer; docs/shuffle.md has the
// layout. Each checksum starts from the offset of what it covers, so bytes that
// are whole but in the wrong place fail too.
const (
	magic   = "mrfs-map"
	version = 1

	trailerSize   = 28 // last index, options, checksum, version, magic
	indexItemSize = 32 // start, length, previous index, longest block, checksum
	blockHeadSize = 8  // length, checksum
	noIndex       = -1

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

// fileWriter adds the indexes and the trailer.
type fileWriter struct {
	blocks    blockWriter
	run       []segment // by partition
	lastIndex int64
	options   uint32
}

func newFileWriter(w io.Writer, partitions int, options uint32) *fileWriter {
	return &fileWriter{blocks: blockWriter{w: w}, run: make([]segment, partitions), lastIndex: noIndex, options: options}
}

func (f *fileWriter) endPartition(p int) { f.run[p] = f.blocks.endSegment() }

func (f *fileWriter) endRun() error {
	w := &f.blocks
	index := w.position()
	for _, s := range f.run {
		at, from := w.position(), len(w.buf)
		w.buf = le.AppendUint64(w.buf, uint64(s.start))
		w.buf = le.AppendUint64(w.buf, uint64(s.length))
		w.buf = le.AppendUint64(w.buf, uint64(f.lastIndex))
		w.buf = le.AppendUint32(w.buf, uint32(s.longest))
		w.buf = le.AppendUint32(w.buf, checksum(at, w.buf[from:]))
		if len(w.buf) >= ioSize {
			if err := w.writeOut(); err != nil {
				return err
			}
		}
	}
	clear(f.run)
	f.lastIndex = index
	w.endSegment()
	return nil
}

func (f *fileWriter) close() error {
	w := &f.blocks
	at, from := w.position(), len(w.buf)
	w.buf = le.AppendUint64(w.buf, uint64(f.lastIndex))
	w.buf = le.AppendUint32(w.buf, f.options)
	w.buf = le.AppendUint32(w.buf, checksum(at, w.buf[from:]))
	w.buf = append(le.AppendUint32(w.buf, version), magic...)
	return w.writeOut()
}

func corrupt(offset int64, what string) error {
	return fmt.Errorf("offset %d: %s; the file is damaged, so its map task must run again", offset, what)
}

func readFull(r io.ReaderAt, b []byte, offset int64) error {
	n, err := r.ReadAt(b, offset)
	switch {
	case n == len(b):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return corrupt(offset+int64(n), "unexpected end")
	}
	return err
}

// readIndex returns a partition's segments that hold records, oldest first.
func readIndex(r io.ReaderAt, size int64, o Options, partition int) ([]segment, error) {
	var buf [max(trailerSize, indexItemSize)]byte
	end := size - trailerSize
	if end < 0 {
		return nil, corrupt(size, "unexpected end")
	}
	t := buf[:trailerSize]
	if err := readFull(r, t, end); err != nil {
		return nil, err
	}
	switch {
	case string(t[20:]) != magic:
		return nil, corrupt(end, "no trailer")
	case le.Uint32(t[16:]) != version:
		return nil, fmt.Errorf("its format is version %d, but this mrfs reads version %d", le.Uint32(t[16:]), version)
	case le.Uint32(t[12:]) != checksum(end, t[:12]):
		return nil, corrupt(end, "wrong checksum")
	case le.Uint32(t[8:]) != o.fingerprint():
		return nil, errors.New("it was written with other shuffle options")
	}

	var segments []segment
	for index := int64(le.Uint64(t)); index != noIndex; {
		if index < 0 || index > end-int64(o.Partitions())*indexItemSize {
			return nil, corrupt(end, "an index is out of range")
		}
		item, at := buf[:indexItemSize], index+int64(partition)*indexItemSize
		if err := readFull(r, item, at); err != nil {
			return nil, err
		}
		if le.Uint32(item[28:]) != checksum(at, item[:28]) {
			return nil, corrupt(at, "wrong checksum")
		}
		s := segment{start: int64(le.Uint64(item)), length: int64(le.Uint64(item[8:])), longest: int(le.Uint32(item[24:]))}
		if s.start < 0 || s.start > index || s.length > index-s.start || int64(s.longest) > s.length {
			return nil, corrupt(at, "a segment is out of range")
		}
		if s.length > 0 {
			segments = append(segments, s)
		}
		end, index = index, int64(le.Uint64(item[16:]))
	}
	slices.Reverse(segments)
	return segments, nil
}
