package archive

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"mrfs/internal/codec"
)

// A Reader reads the members of any number of archives. It is safe for concurrent
// use, and its zero value is ready.
type Reader struct {
	decoders decoderPool
	blocks   blockCache
	checked  sync.Map // the streams whose CRC has been found right
}

// A stream names decoded bytes: a whole compressed tar, or one member of a zip.
type stream struct {
	archive string
	offset  int64 // of the zip's member
}

// A File is an open member. It is safe for concurrent use.
type File struct {
	reader *Reader
	member Member
	stream stream
	data   io.ReaderAt // the stream or, if nothing is compressed, the archive
	base   int64       // the member's offset in data
	cursor *cursor     // nil if nothing is compressed

	mu     sync.Mutex
	crc    uint32
	summed int64 // crc covers the member up to here
}

// Open opens a member of the archive that has this name and these bytes. Reads of
// data may continue after Close, for a later member that goes on with the same decoder.
func (r *Reader) Open(archive string, data io.ReaderAt, size int64, m Member) *File {
	f := &File{reader: r, member: m, stream: stream{archive, m.Offset}, data: data, base: m.Offset}
	switch {
	case m.Codec != "":
		f.cursor = &cursor{reader: r, stream: stream{archive: archive}, open: func() (io.ReadCloser, error) {
			return decoded(data, size, codec.ByName(m.Codec))
		}}
		f.data = f.cursor
	case !m.Seekable():
		f.cursor = &cursor{reader: r, stream: f.stream, open: func() (io.ReadCloser, error) { return openCompressed(data, m) }}
		f.data, f.base = f.cursor, 0
	}
	return f
}

// ReadAt gives the member's last byte only if the member's checksum is right, so
// no job can finish on damaged data.
func (f *File) ReadAt(p []byte, off int64) (int, error) {
	want := p[:min(int64(len(p)), max(f.member.Size-off, 0))]
	if err := f.readFull(want, off); err != nil {
		return 0, err
	}
	if err := f.check(want, off); err != nil {
		return max(len(want)-1, 0), err
	}
	if len(want) < len(p) {
		return len(want), io.EOF
	}
	return len(want), nil
}

func (f *File) readFull(p []byte, off int64) error {
	n, err := f.data.ReadAt(p, f.base+off)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the member ends short of its %d bytes: the archive is damaged", f.member.Size)
	}
	return err
}

var errChecksum = errors.New("the member's checksum is wrong: the archive is damaged")

// check adds what was read to the checksum. At the member's end it reads what
// this File has not seen, which is nothing if it was read in order.
func (f *File) check(read []byte, off int64) error {
	if !f.member.HasCRC {
		return nil
	}
	if _, done := f.reader.checked.Load(f.stream); done {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	end := off + int64(len(read))
	if off <= f.summed && f.summed < end {
		f.crc, f.summed = crc32.Update(f.crc, crc32.IEEETable, read[f.summed-off:]), end
	}
	if end < f.member.Size {
		return nil
	}
	buf := make([]byte, min(f.member.Size-f.summed, blockSize))
	for f.summed < f.member.Size {
		unseen := buf[:min(f.member.Size-f.summed, blockSize)]
		if err := f.readFull(unseen, f.summed); err != nil {
			return err
		}
		f.crc, f.summed = crc32.Update(f.crc, crc32.IEEETable, unseen), f.summed+int64(len(unseen))
	}
	if f.crc != f.member.CRC {
		return errChecksum
	}
	f.reader.checked.Store(f.stream, true)
	return nil
}

// Close leaves the member's decoder for one that lies further on.
func (f *File) Close() error {
	if f.cursor != nil {
		f.cursor.release()
	}
	return nil
}
