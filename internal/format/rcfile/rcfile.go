// Package rcfile reads Hive's RCFile.
//
// After the header come row groups, some with a sync mark before them. A group
// is three 32-bit lengths (index plus columns, the index, the index as stored),
// the index, and each column's cells end to end. With a codec, the index and
// each column are compressed alone. The index is all vints: the number of rows
// and, for each column, its stored and raw sizes and its cells' lengths.
package rcfile

import (
	"errors"
	"io"
	"math"
	"strconv"

	"mrfs/internal/codec"
	"mrfs/internal/format/container"
)

const (
	magic = "RCF\x01"
	// The first version borrowed SequenceFile's header.
	oldMagic   = "SEQ\x06"
	oldKey     = "org.apache.hadoop.hive.ql.io.RCFile$KeyBuffer"
	columnsKey = "hive.io.rcfile.column.number"
	maxColumns = 100_000

	// SyncInterval is the least distance that Hive leaves between sync marks.
	SyncInterval = 2000
)

// A Row is valid until its Reader moves on.
type Row struct {
	Cells [][]byte
	// Anchor is the offset of the last sync mark before it, or the header's end.
	Anchor int64
	// Start and End are the stored bytes of its row group.
	Start, End int64
}

// A Reader gives the rows of a range. Its errors are *container.Error.
type Reader struct {
	in    *container.Input
	codec *codec.Codec
	limit int64

	rows          int64 // left in this group
	index, stored []byte
	columns       []column
	cells         [][]byte
}

type column struct {
	buffer  []byte
	unread  []byte
	lengths []byte // vints: a cell's length, or the complement of a number of repeats
	length  int64
	repeats int64
}

// NewReader reads the header, and selects the rows anchored in [start, end).
// A row of more than limit bytes is an error.
func NewReader(file io.ReaderAt, size, start, end, limit int64) (*Reader, error) {
	in := container.NewInput("RCFile", file, size)
	var compressed bool
	switch in.Magic(len(magic)) {
	case magic:
		compressed = in.Bool()
	case oldMagic:
		if key, _ := in.Class(), in.Class(); key != oldKey {
			return nil, in.Fail(errors.New("this is a SequenceFile, not an RCFile; use --format sequence"))
		}
		if compressed = in.Bool(); in.Bool() {
			return nil, in.Corrupt("the header claims block compression")
		}
	default:
		return nil, in.Fail(errors.New("not an RCFile: it starts with neither RCF, version 1, nor SEQ, version 6"))
	}
	r := &Reader{in: in, limit: min(limit, math.MaxInt32)}
	if compressed {
		r.codec = in.Codec()
	}
	count := in.EndHeader(columnsKey)
	columns, err := strconv.Atoi(count)
	if in.Err() != nil || err != nil || columns < 0 || columns > maxColumns {
		return nil, in.Corrupt("the number of columns is %.20q, not 0 to %d", count, maxColumns)
	}
	r.columns, r.cells = make([]column, columns), make([][]byte, columns)
	in.Select(start, end)
	return r, nil
}

// Next returns io.EOF after the range's last row.
func (r *Reader) Next() (Row, error) {
	in := r.in
	for r.rows == 0 && in.Err() == nil {
		r.readGroup()
	}
	if in.Err() != nil {
		return Row{}, in.Err()
	}
	r.rows--
	size := 0
	for i := range r.columns {
		var ok bool
		if r.cells[i], ok = r.columns[i].next(); !ok {
			return Row{}, in.Corrupt("column %d holds less than its row group claims", i+1)
		}
		size += len(r.cells[i])
	}
	if int64(size) > r.limit {
		return Row{}, in.Fail(container.ErrTooLong)
	}
	return Row{r.cells, in.Anchor, in.Start, in.Offset()}, nil
}

func (r *Reader) readGroup() {
	in := r.in
	for i := range r.columns {
		if c := &r.columns[i]; len(c.unread) > 0 || len(c.lengths) > 0 {
			_ = in.Corrupt("column %d holds more than its row group claims", i+1)
		}
	}
	if _, err := in.Next(); err != nil {
		return
	}
	room := r.limit + container.BatchSlack
	total, indexSize, storedSize := in.Int32(), in.Int32(), in.Int32()
	r.index = r.readPart(r.index, storedSize, indexSize, &room)

	index, whole := r.index, true
	number := func() int64 {
		v, rest, ok := container.CutVInt(index)
		if index = rest; !ok || v < 0 || v > math.MaxInt32 {
			whole = false
			return 0
		}
		return v
	}
	r.rows = number()
	for i := range r.columns {
		stored, raw, lengths := number(), number(), number()
		if whole = whole && lengths <= int64(len(index)); !whole {
			break
		}
		c := &r.columns[i]
		c.buffer = r.readPart(c.buffer, stored, raw, &room)
		c.unread, c.lengths, c.length, c.repeats = c.buffer, index[:lengths], 0, 0
		if lengths == 0 {
			c.repeats = r.rows // a column that Hive has blanked
		}
		index, total = index[lengths:], total-stored
	}
	if !whole || len(index) > 0 || total != indexSize {
		_ = in.Corrupt("a row group does not match its index")
	}
}

// readPart reads the index or a column, within the room that its group has left.
func (r *Reader) readPart(buf []byte, stored, raw int64, room *int64) []byte {
	if int64(cap(buf)) > 4*raw+4<<10 {
		buf = nil // or each column would keep the largest size it ever had
	}
	if r.codec == nil {
		buf = r.in.Bytes(buf, stored, *room)
	} else {
		r.stored = r.in.Bytes(r.stored, stored, *room)
		buf = r.in.Decode(r.codec, buf, r.stored, *room)
	}
	if *room -= int64(len(buf)); int64(len(buf)) != raw {
		_ = r.in.Corrupt("a part of a row group has %d bytes, but claims %d", len(buf), raw)
	}
	return buf
}

func (c *column) next() (cell []byte, ok bool) {
	if c.repeats == 0 {
		var n int64
		if n, c.lengths, ok = container.CutVInt(c.lengths); !ok || n == -1 {
			return nil, false
		}
		if n < 0 {
			c.repeats = ^n
		} else {
			c.length, c.repeats = n, 1
		}
	}
	if c.length > int64(len(c.unread)) {
		return nil, false
	}
	c.repeats--
	cell, c.unread = c.unread[:c.length], c.unread[c.length:]
	return cell, true
}
