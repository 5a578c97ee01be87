package parquet

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

var compact thrift.CompactProtocol

// A thriftDecoder reads one structure after another, each from a slice of its own.
type thriftDecoder struct {
	source  thrift.BytesReader
	decoder *thrift.Decoder
}

// decode fills in v, whose strings then share data's memory, and returns how many bytes
// it took. If data ends too soon, the error is io.ErrUnexpectedEOF.
func (d *thriftDecoder) decode(data []byte, v any) (int, error) {
	walk := thriftWalk{rest: data}
	walk.value(thrift.STRUCT, 0)
	if walk.err != nil {
		return 0, walk.err
	}
	if d.source == nil {
		d.source = compact.NewReaderFromBytes(nil)
		d.decoder = thrift.NewDecoder(d.source)
	}
	n := len(data) - len(walk.rest)
	d.source.ResetBytes(data[:n])
	return n, d.decoder.Decode(v)
}

// A thriftWalk finds a structure's end before the library decodes it. The library skips
// unknown fields by recursion without a limit, and Go cannot recover from a full stack.
type thriftWalk struct {
	rest []byte
	err  error
}

// maxThriftDepth is well above the depth of Parquet's own structures.
const maxThriftDepth = 32

func (w *thriftWalk) stop(err error) {
	if w.err == nil {
		w.rest, w.err = nil, err
	}
}

// take passes over n bytes, and returns the first.
func (w *thriftWalk) take(n uint64) (first byte) {
	if n > uint64(len(w.rest)) {
		w.stop(io.ErrUnexpectedEOF)
	} else if n > 0 {
		first, w.rest = w.rest[0], w.rest[n:]
	}
	return first
}

func (w *thriftWalk) varint() uint64 {
	v, n := binary.Uvarint(w.rest)
	switch {
	case n == 0:
		w.stop(io.ErrUnexpectedEOF)
	case n < 0:
		w.stop(errors.New("a number is too long"))
	default:
		w.rest = w.rest[n:]
	}
	return v
}

func (w *thriftWalk) value(t thrift.Type, depth int) {
	if depth > maxThriftDepth {
		w.stop(errors.New("its fields nest too deep"))
		return
	}
	switch t {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		w.take(1)
	case thrift.I16, thrift.I32, thrift.I64:
		w.varint()
	case thrift.DOUBLE:
		w.take(8)
	case thrift.UUID:
		w.take(16)
	case thrift.BINARY:
		w.take(w.varint())
	case thrift.LIST, thrift.SET:
		head := w.take(1)
		n := uint64(head >> 4)
		if n == 15 {
			n = w.varint()
		}
		w.items(n, depth, head&15)
	case thrift.MAP:
		if n := w.varint(); n > 0 {
			types := w.take(1)
			w.items(n, depth, types>>4, types&15)
		}
	case thrift.STRUCT:
		w.fields(depth)
	default:
		w.stop(errors.New("a field is of no known type"))
	}
}

func (w *thriftWalk) items(n uint64, depth int, types ...byte) {
	for ; n > 0 && w.err == nil; n-- {
		for _, t := range types {
			w.value(thrift.Type(t), depth+1)
		}
	}
}

func (w *thriftWalk) fields(depth int) {
	for head := w.take(1); head != 0; head = w.take(1) {
		if head>>4 == 0 {
			w.varint() // the field's number
		}
		if t := thrift.Type(head & 15); t != thrift.TRUE && t != thrift.FALSE {
			w.value(t, depth+1)
		}
	}
}
