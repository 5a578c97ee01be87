package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"mrfs/internal/format/container"
	"mrfs/internal/format/rows"
)

// maxNesting bounds the depth of a value, which a record within itself leaves open.
const maxNesting = 10_000

var errNesting = fmt.Errorf("an Avro value nests more than %d deep", maxNesting)

// A decoder turns a block's values into text. After a failure its data is empty and every
// read gives zeros, so callers need only check err in loops and at the end.
type decoder struct {
	data []byte
	err  error
	// limit is the length at which the text that is being appended becomes too long.
	limit int
	depth int
}

func (d *decoder) fail(err error) {
	if d.err == nil && err != nil {
		d.data, d.err = nil, err
	}
}

func (d *decoder) corrupt(format string, args ...any) {
	d.fail(errors.New("corrupt Avro file: " + fmt.Sprintf(format, args...)))
}

func (d *decoder) long() int64 {
	v, n := binary.Varint(d.data)
	if n <= 0 {
		d.corrupt("a block ends within a row, or a number is too long")
		return 0
	}
	d.data = d.data[n:]
	return v
}

func (d *decoder) take(n int64) []byte {
	if uint64(n) > uint64(len(d.data)) {
		d.corrupt("a value claims %d bytes, but its block has %d left", n, len(d.data))
		return nil
	}
	taken := d.data[:n]
	d.data = d.data[n:]
	return taken
}

// word reads a little-endian number of n bytes.
func (d *decoder) word(n int64) uint64 {
	var word [8]byte
	copy(word[:], d.take(n))
	return binary.LittleEndian.Uint64(word[:])
}

// choice reads which of n symbols or branches a value is.
func (d *decoder) choice(n int) (i int64, ok bool) {
	i = d.long()
	if i < 0 || i >= int64(n) {
		d.corrupt("a union or enum of %d has no choice %d", n, i)
	}
	return i, d.err == nil
}

// items reads how many items of an array or map follow; 0 ends it.
func (d *decoder) items() uint64 {
	n := d.long()
	if n < 0 {
		d.long() // their size
		return -uint64(n)
	}
	return uint64(n)
}

// enter is called before a nested value. If it allows that, leave is called after.
func (d *decoder) enter() bool {
	d.depth++
	if d.depth > maxNesting {
		d.fail(errNesting)
	}
	return d.err == nil
}

func (d *decoder) leave() { d.depth-- }

// keep passes on text, and notes why its value could not be shown.
func (d *decoder) keep(text []byte, err error) []byte {
	d.fail(err)
	return text
}

// fits reports whether decoding should go on after this much text.
func (d *decoder) fits(text []byte) bool {
	if len(text) > d.limit {
		d.fail(container.ErrTooLong)
	}
	return d.err == nil
}

func (d *decoder) appendValue(dst []byte, n *node, s rows.Style) []byte {
	switch n.storage {
	case storedNull:
		return append(dst, s.Null()...)
	case storedBoolean:
		v := d.word(1)
		if v > 1 {
			d.corrupt("a boolean is %d", v)
		}
		return rows.Bool(dst, v == 1)
	case storedInt, storedLong:
		return d.appendNumber(dst, n, s)
	case storedFloat:
		return s.Float(dst, float64(math.Float32frombits(uint32(d.word(4)))), 32)
	case storedDouble:
		return s.Float(dst, math.Float64frombits(d.word(8)), 64)
	case storedBytes:
		return d.appendBytes(dst, d.take(d.long()), n, s)
	case storedFixed:
		return d.appendBytes(dst, d.take(int64(n.size)), n, s)
	case storedEnum:
		if i, ok := d.choice(len(n.names)); ok {
			return d.keep(s.String(dst, []byte(n.names[i])))
		}
		return dst
	}
	if !d.enter() {
		return dst
	}
	defer d.leave()
	switch n.storage {
	case storedUnion:
		if i, ok := d.choice(len(n.children)); ok {
			return d.appendValue(dst, n.children[i], s)
		}
		return dst
	case storedRecord:
		return s.Nested(d.appendRecord(dst, n), len(dst))
	}
	return s.Nested(d.appendItems(dst, n), len(dst))
}

func (d *decoder) appendNumber(dst []byte, n *node, s rows.Style) []byte {
	v := d.long()
	if n.storage == storedInt && v != int64(int32(v)) {
		d.corrupt("an int is %d", v)
	}
	switch t := &n.shown; t.Kind {
	case rows.KindDate:
		return s.Date(dst, int32(v))
	case rows.KindTime:
		return d.keep(s.Time(dst, v, t.Unit))
	case rows.KindTimestamp:
		seconds, nanos := rows.Seconds(v, t.Unit)
		return s.Timestamp(dst, seconds, nanos, t.Instant)
	}
	return rows.Int(dst, v)
}

func (d *decoder) appendBytes(dst, v []byte, n *node, s rows.Style) []byte {
	switch t := &n.shown; {
	case d.err != nil:
		return dst
	case t.Kind == rows.KindString:
		return d.keep(s.String(dst, v))
	case t.Kind == rows.KindUUID:
		return s.UUID(dst, v)
	case n.ownScale:
		return d.appendBigDecimal(dst, v)
	case t.Kind == rows.KindDecimal:
		return d.keep(rows.BigDecimal(dst, v, t.Scale))
	}
	return s.Bytes(dst, v)
}

// appendBigDecimal shows bytes that hold an unscaled number and then its scale.
func (d *decoder) appendBigDecimal(dst, v []byte) []byte {
	inner := decoder{data: v}
	unscaled := inner.take(inner.long())
	scale := int64(int32(inner.long()))
	d.fail(inner.err)
	if scale < 0 || scale > rows.MaxPrecision {
		return rows.Int(append(d.keep(rows.BigDecimal(dst, unscaled, 0)), 'e'), -scale)
	}
	return d.keep(rows.BigDecimal(dst, unscaled, int(scale)))
}

func (d *decoder) appendRecord(dst []byte, n *node) []byte {
	if len(n.children) == 0 {
		dst = append(dst, '{')
	}
	for i := 0; i < len(n.children) && d.fits(dst); i++ {
		dst = d.appendValue(append(dst, n.keys[i]...), n.children[i], rows.JSON)
	}
	return append(dst, '}')
}

// appendItems appends an array or a map.
func (d *decoder) appendItems(dst []byte, n *node) []byte {
	opening, closing := byte('['), byte(']')
	if n.storage == storedMap {
		opening, closing = '{', '}'
	}
	dst = append(dst, opening)
	start := len(dst)
	for count := d.items(); count > 0; count = d.items() {
		for ; count > 0 && d.fits(dst); count-- {
			if len(dst) > start {
				dst = append(dst, ',')
			}
			if n.storage == storedMap {
				dst = append(d.keep(rows.JSON.String(dst, d.take(d.long()))), ':')
			}
			dst = d.appendValue(dst, n.children[0], rows.JSON)
		}
	}
	return append(dst, closing)
}

// skip passes over a value that is not shown.
func (d *decoder) skip(n *node) {
	if n.empty || !d.enter() {
		return
	}
	switch n.storage {
	case storedBoolean:
		d.take(1)
	case storedInt, storedLong, storedEnum:
		d.long()
	case storedFloat, storedDouble:
		d.take(int64(n.shown.Size))
	case storedBytes:
		d.take(d.long())
	case storedFixed:
		d.take(int64(n.size))
	case storedRecord:
		for _, child := range n.children {
			d.skip(child)
		}
	case storedUnion:
		if i, ok := d.choice(len(n.children)); ok {
			d.skip(n.children[i])
		}
	case storedArray, storedMap:
		d.skipItems(n)
	}
	d.leave()
}

func (d *decoder) skipItems(n *node) {
	isMap, item := n.storage == storedMap, n.children[0]
	for count := d.items(); count > 0; count = d.items() {
		for ; count > 0 && d.err == nil && (isMap || !item.empty); count-- {
			if isMap {
				d.take(d.long())
			}
			d.skip(item)
		}
	}
}
