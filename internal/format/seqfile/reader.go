// Package seqfile reads and writes Hadoop's SequenceFile.
package seqfile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"mrfs/internal/codec"
	"mrfs/internal/format/container"
)

const (
	magic   = "SEQ"
	version = 6

	// SyncInterval is how far apart Hadoop puts sync marks, and its smallest split.
	SyncInterval = 102400
)

// A Record is valid until its Reader moves on.
type Record struct {
	// Key and Value are in their stored forms, decompressed.
	Key, Value []byte
	// Anchor is the offset of the last sync mark before it, or the header's end.
	Anchor int64
	// Start and End are the stored bytes of the record, or of its block.
	Start, End int64
}

// A Reader gives the records of a range. Its errors are *container.Error.
type Reader struct {
	KeyClass, ValueClass string

	in      *container.Input
	codec   *codec.Codec
	blocked bool
	limit   int64

	stored, value []byte
	block         block
}

// A block holds a batch of records as four buffers, each compressed alone.
type block struct {
	count   int64
	buffers [4][]byte
	unread  [4][]byte
}

const (
	keyLengths = iota
	keys
	valueLengths
	values
)

// NewReader reads the header, and selects the records anchored in [start, end).
// A record of more than limit bytes is an error.
func NewReader(file io.ReaderAt, size, start, end, limit int64) (*Reader, error) {
	in := container.NewInput("SequenceFile", file, size)
	switch head := in.Magic(len(magic) + 1); {
	case len(head) <= len(magic) || !strings.HasPrefix(head, magic):
		return nil, in.Fail(errors.New("not a SequenceFile: it does not start with SEQ and a version"))
	case head[len(magic)] != version:
		return nil, in.Fail(fmt.Errorf("SequenceFile version %d is not supported, only %d", head[len(magic)], version))
	}
	r := &Reader{in: in, KeyClass: in.Class(), ValueClass: in.Class(), limit: min(limit, math.MaxInt32)}
	if strings.HasSuffix(r.KeyClass, ".RCFile$KeyBuffer") {
		return nil, in.Fail(errors.New("this is an RCFile, not a SequenceFile; use --format rcfile"))
	}
	compressed, blocked := in.Bool(), in.Bool()
	if r.blocked = blocked; compressed {
		r.codec = in.Codec()
	} else if blocked {
		return nil, in.Corrupt("the header has blocks but no compression")
	}
	if in.EndHeader(""); in.Err() != nil {
		return nil, in.Err()
	}
	in.Select(start, end)
	return r, nil
}

// Next returns io.EOF after the range's last record.
func (r *Reader) Next() (rec Record, err error) {
	if r.blocked {
		rec.Key, rec.Value, err = r.nextInBlock()
	} else {
		rec.Key, rec.Value, err = r.nextRecord()
	}
	if err == nil && int64(len(rec.Key)+len(rec.Value)) > r.limit {
		err = r.in.Fail(container.ErrTooLong)
	}
	rec.Anchor, rec.Start, rec.End = r.in.Anchor, r.in.Start, r.in.Offset()
	return rec, err
}

func (r *Reader) nextRecord() (key, value []byte, err error) {
	in := r.in
	if _, err := in.Next(); err != nil {
		return nil, nil, err
	}
	size, keySize := in.Int32(), in.Int32()
	if keySize < 0 || keySize > size {
		return nil, nil, in.Corrupt("a record of %d bytes claims a key of %d", size, keySize)
	}
	limit := r.limit
	if r.codec != nil {
		limit += container.BatchSlack // compression can make a value longer
	}
	if r.stored = in.Bytes(r.stored, size, limit); in.Err() != nil {
		return nil, nil, in.Err()
	}
	key, value = r.stored[:keySize], r.stored[keySize:]
	if r.codec != nil {
		r.value = in.Decode(r.codec, r.value, value, r.limit)
		value = r.value
	}
	return key, value, in.Err()
}

func (r *Reader) nextInBlock() (key, value []byte, err error) {
	b := &r.block
	for b.count == 0 && r.in.Err() == nil {
		r.readBlock()
	}
	if err := r.in.Err(); err != nil {
		return nil, nil, err
	}
	b.count--
	key, keyOK := b.cut(keyLengths, keys)
	value, valueOK := b.cut(valueLengths, values)
	if !keyOK || !valueOK {
		return nil, nil, r.in.Corrupt("a block holds less than its lengths claim")
	}
	return key, value, nil
}

func (r *Reader) readBlock() {
	in, b := r.in, &r.block
	for _, rest := range b.unread {
		if len(rest) > 0 {
			_ = in.Corrupt("a block holds more than its records")
		}
	}
	if synced, _ := in.Next(); !synced {
		_ = in.Corrupt("a block has no sync mark before it") // unless Next has failed, or ended
		return
	}
	if b.count = in.VInt(); b.count < 0 {
		_ = in.Corrupt("a block claims %d records", b.count)
	}
	room := r.limit + container.BatchSlack
	for i := range b.buffers {
		r.stored = in.Bytes(r.stored, in.VInt(), room)
		b.buffers[i] = in.Decode(r.codec, b.buffers[i], r.stored, room)
		room -= int64(len(b.buffers[i]))
	}
	b.unread = b.buffers
}

// cut takes a length from one buffer, and that many bytes from another.
func (b *block) cut(lengths, data int) (field []byte, ok bool) {
	n, rest, ok := container.CutVInt(b.unread[lengths])
	if !ok || n < 0 || n > int64(len(b.unread[data])) {
		return nil, false
	}
	field, b.unread[data], b.unread[lengths] = b.unread[data][:n], b.unread[data][n:], rest
	return field, true
}
