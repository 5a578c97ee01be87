// Package avro reads Apache Avro container files as rows of text.
//
// A file is a header with the schema, then blocks of rows. The file's random sync mark ends
// the header and every block, so a reader can start anywhere and look for the next.
//
// The libraries cannot start at a mark, and decode into Go values, which costs several times
// what it does to write the text at once. So the few rules of the encoding are here.
package avro

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"mrfs/internal/codec"
	"mrfs/internal/format/container"
	"mrfs/internal/format/rows"
)

const (
	magic     = "Obj\x01"
	markSize  = 16
	maxHeader = 64 << 20
	// bareColumn names the one column of a file whose rows are not records.
	bareColumn = "value"
)

// A File is what a header says. It never changes, so readers may share it.
type File struct {
	Columns []rows.Field

	data       io.ReaderAt
	size       int64
	headerSize int64
	mark       []byte
	codec      string
	root       *node
	fields     []*node // one for each of Columns
}

// Open reads a file's header. Any error is a *container.Error.
func Open(data io.ReaderAt, size int64) (*File, error) {
	f := &File{data: data, size: size, codec: "null"}
	in := f.inputAt(0, 4<<10)
	schema, err := f.readHeader(in)
	if err != nil {
		return nil, &container.Error{Offset: in.offset, Cause: err}
	}
	f.root, err = parseSchema(schema)
	if err != nil {
		return nil, &container.Error{Cause: fmt.Errorf("corrupt Avro file: its schema: %w", err)}
	}
	d := describer{budget: 1 << 20}
	if t := d.typeOf(f.root); f.root.storage == storedRecord {
		f.fields, f.Columns = f.root.children, t.Fields
	} else {
		f.fields, f.Columns = []*node{f.root}, []rows.Field{{Name: bareColumn, Type: t}}
	}
	return f, nil
}

func (f *File) readHeader(in *input) (schema []byte, err error) {
	if f.size == 0 {
		return nil, errors.New("this file is empty, but even an Avro file with no rows has a header; remove it, or use --exclude")
	}
	if head := in.bytes(nil, min(int64(len(magic)), f.size)); in.err == nil && string(head) != magic {
		return nil, errors.New("not an Avro file: it does not start with Obj and the byte 1")
	}
	entry := func() []byte {
		n := in.long()
		if in.has(n) && in.offset+n > maxHeader {
			in.err = fmt.Errorf("this Avro file's header claims more than %d bytes", maxHeader)
		}
		return in.bytes(nil, n)
	}
	for count := in.long(); count != 0; count = in.long() {
		if count < 0 {
			count = -count
			in.long() // the entries' size
		}
		for ; count > 0 && in.err == nil; count-- {
			switch key, value := entry(), entry(); string(key) {
			case "avro.schema":
				schema = value
			case "avro.codec":
				f.codec = string(value)
			}
		}
	}
	f.mark = in.bytes(nil, markSize)
	f.headerSize = in.offset
	if in.err == nil && decompressors[f.codec] == nil {
		return nil, fmt.Errorf("this Avro file is compressed with %.40q, which is not supported; write it with one of %v", f.codec, slices.Sorted(maps.Keys(decompressors)))
	}
	return schema, in.err
}

// An input reads a file's framing in order. After a failure every read gives zeros.
type input struct {
	r            *bufio.Reader
	offset, size int64
	err          error
}

func (f *File) inputAt(offset int64, bufferSize int) *input {
	return &input{r: bufio.NewReaderSize(codec.Section(f.data, offset, f.size), bufferSize), offset: offset, size: f.size}
}

// has checks a length, before anything is allocated for it.
func (in *input) has(n int64) bool {
	switch left := in.size - in.offset; {
	case in.err != nil:
	case n < 0:
		in.err = errors.New("corrupt Avro file: a length is negative")
	case n > left:
		in.err = fmt.Errorf("truncated or corrupt Avro file: %d bytes are due at offset %d, but only %d are left", n, in.offset, left)
	}
	return in.err == nil
}

// peek returns the next n bytes, or all that are left.
func (in *input) peek(n int) (next []byte) {
	if in.err == nil {
		next, in.err = in.r.Peek(int(min(int64(n), in.size-in.offset)))
	}
	return next
}

// discard passes over bytes that peek has shown.
func (in *input) discard(n int) {
	_, _ = in.r.Discard(n)
	in.offset += int64(n)
}

func (in *input) long() int64 {
	next := in.peek(binary.MaxVarintLen64)
	v, n := binary.Varint(next)
	switch {
	case in.err != nil:
	case n > 0:
		in.discard(n)
		return v
	case len(next) < binary.MaxVarintLen64:
		in.has(int64(len(next)) + 1)
	default:
		in.err = errors.New("corrupt Avro file: a number is too long")
	}
	return 0
}

// bytes reuses buf's memory.
func (in *input) bytes(buf []byte, n int64) []byte {
	if !in.has(n) {
		return buf[:0]
	}
	buf, in.err = codec.ReadN(in.r, buf, int(n))
	in.offset += int64(len(buf))
	return buf
}
