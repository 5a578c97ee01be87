// Package container holds what SequenceFile and RCFile share: Hadoop's number
// encodings, the end of the header, and the sync marks at which a file is split.
package container

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"mrfs/internal/codec"
)

const (
	// Escape stands where a record's length would, before a sync marker.
	Escape = "\xff\xff\xff\xff"
	// MarkerSize is the length of a file's random sync marker.
	MarkerSize = 16
	// BatchSlack is by how much a block or row group may exceed the record limit.
	BatchSlack = 64 << 20

	syncSize   = len(Escape) + MarkerSize
	bufferSize = 64 << 10
	maxName    = 1 << 10
	maxHeader  = 16 << 20
)

// ErrTooLong is the cause when a record, or a batch of them, passes the limit.
var ErrTooLong = errors.New("a record is too long")

// An Error is a failure at a stored offset.
type Error struct {
	Offset int64
	Cause  error
}

func (e *Error) Error() string { return fmt.Sprintf("offset %d: %v", e.Offset, e.Cause) }
func (e *Error) Unwrap() error { return e.Cause }

// An Input reads a container's fields in order. After a failure every read
// gives zeros, so a parser need only check Err before it relies on them.
type Input struct {
	// Anchor is the offset of the last sync mark read, or the header's end.
	Anchor int64
	// Start is the offset of the record or batch being read; errors name it.
	Start int64

	kind         string
	file         io.ReaderAt
	offset, size int64
	in           *bufio.Reader
	sync         []byte
	end          int64 // of the range of anchors
	err          error
}

// NewInput starts at offset 0. kind names the container in errors.
func NewInput(kind string, file io.ReaderAt, size int64) *Input {
	in := bufio.NewReaderSize(codec.Section(file, 0, size), int(min(size, bufferSize)))
	return &Input{kind: kind, file: file, size: size, in: in}
}

// Offset is that of the next byte.
func (in *Input) Offset() int64 { return in.offset }

// Err is the first failure, an *Error; or io.EOF once the range has ended.
func (in *Input) Err() error { return in.err }

// Fail records a failure, unless there is one already, and returns Err.
func (in *Input) Fail(cause error) error {
	if in.err == nil {
		in.err = &Error{in.Start, cause}
	}
	return in.err
}

// Corrupt is Fail for bytes that contradict the format.
func (in *Input) Corrupt(format string, args ...any) error {
	return in.Fail(fmt.Errorf("corrupt %s: %s", in.kind, fmt.Sprintf(format, args...)))
}

// has checks a length, before anything is allocated for it.
func (in *Input) has(n int64) bool {
	switch left := in.size - in.offset; {
	case in.err != nil:
	case n < 0:
		_ = in.Corrupt("a length is negative")
	case n > left:
		_ = in.Fail(fmt.Errorf("truncated or corrupt %s: %d bytes are due at offset %d, but only %d are left", in.kind, n, in.offset, left))
	}
	return in.err == nil
}

// peek returns the next few bytes, or zeros.
func (in *Input) peek(n int) []byte {
	if in.has(int64(n)) {
		b, err := in.in.Peek(n)
		if err == nil {
			return b
		}
		_ = in.Fail(err)
	}
	return make([]byte, n)
}

// take is peek, and moves on.
func (in *Input) take(n int) []byte {
	b := in.peek(n)
	in.skip(int64(n))
	return b
}

func (in *Input) skip(n int64) {
	if in.has(n) {
		in.offset += n
		if _, err := in.in.Discard(int(n)); err != nil {
			_ = in.Fail(err)
		}
	}
}

// Magic reads up to n bytes: fewer only if the file is shorter.
func (in *Input) Magic(n int) string { return string(in.take(int(min(int64(n), in.size)))) }

// Bool reads one byte.
func (in *Input) Bool() bool { return in.take(1)[0] != 0 }

// Int32 reads four bytes.
func (in *Input) Int32() int64 { return int64(int32(binary.BigEndian.Uint32(in.take(4)))) }

// VInt reads a variable-length integer.
func (in *Input) VInt() int64 {
	v, _, _ := CutVInt(in.take(VIntSize(in.peek(1)[0])))
	return v
}

// Bytes reads n bytes, at most limit, reusing buf's memory.
func (in *Input) Bytes(buf []byte, n, limit int64) []byte {
	if !in.has(n) {
		return buf[:0]
	}
	if n > limit {
		_ = in.Fail(ErrTooLong)
		return buf[:0]
	}
	buf, err := codec.ReadN(in.in, buf, int(n))
	if in.offset += n; err != nil {
		_ = in.Fail(err)
	}
	return buf
}

// Decode decompresses stored, to at most limit bytes, reusing buf's memory.
func (in *Input) Decode(c *codec.Codec, buf, stored []byte, limit int64) []byte {
	if in.err != nil || len(stored) == 0 {
		return buf[:0]
	}
	buf, err := c.Decode(buf, stored, limit)
	if fault, ok := errors.AsType[*codec.Error](err); ok {
		_ = in.Corrupt("%s", fault.Cause) // its offset is within stored
	} else if err != nil {
		_ = in.Fail(ErrTooLong)
	}
	return buf
}

// Class reads a Java class name.
func (in *Input) Class() string {
	n := in.VInt()
	if n > maxName {
		_ = in.Corrupt("a class name claims %d bytes", n)
	}
	return string(in.Bytes(nil, n, maxName))
}

// Codec reads a codec's class name.
func (in *Input) Codec() *codec.Codec {
	class := in.Class()
	c := codec.ByClass(class)
	if c == nil {
		_ = in.Fail(fmt.Errorf("this %s is compressed with %q, which is not supported; write it with one of %v", in.kind, class, codec.Names()))
	}
	return c
}

// EndHeader reads the metadata and the sync marker, and returns the value of
// one short entry of the metadata.
func (in *Input) EndHeader(key string) (value string) {
	fits := func(n int64) bool {
		if in.has(n) && in.offset+n > maxHeader {
			_ = in.Corrupt("its header claims more than %d bytes", maxHeader)
		}
		return in.err == nil
	}
	short := func() string {
		n := in.VInt()
		if fits(n) && n > maxName {
			in.skip(n)
			return ""
		}
		return string(in.Bytes(nil, n, maxName))
	}
	entries := in.Int32()
	for fits(entries) && entries > 0 {
		if k, v := short(), short(); k == key {
			value = v
		}
		entries--
	}
	in.sync = append([]byte(Escape), in.take(MarkerSize)...)
	in.Anchor = in.offset
	return value
}

// Select narrows the input, once the header is read, to the records anchored in [start, end).
func (in *Input) Select(start, end int64) {
	in.end = end
	if in.err != nil || start <= in.offset {
		return
	}
	in.Start, in.offset = start, start
	in.in.Reset(codec.Section(in.file, start, in.size))
	for in.offset < end && in.size-in.offset >= int64(syncSize) && in.err == nil {
		window := in.peek(int(min(in.size-in.offset, bufferSize)))
		if i := bytes.Index(window, in.sync); i >= 0 {
			in.skip(int64(i))
			return
		}
		in.skip(int64(len(window) - syncSize + 1))
	}
	if in.err == nil {
		in.err = io.EOF
	}
}

// Next moves over sync marks to the next record or batch, and reports whether
// there were any. A mark that ends the range is checked too: were it damaged,
// the next range would not find it.
func (in *Input) Next() (synced bool, err error) {
	for in.err == nil {
		in.Start = in.offset
		switch {
		case in.offset == in.size || in.Anchor >= in.end:
			in.err = io.EOF
		case string(in.peek(len(Escape))) != Escape:
			return synced, in.err
		case !bytes.Equal(in.take(syncSize), in.sync):
			_ = in.Corrupt("a sync marker differs from the header's")
		default:
			in.Anchor, synced = in.Start, true
		}
	}
	return false, in.err
}
