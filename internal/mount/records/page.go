package records

import (
	"encoding/binary"
	"strconv"

	"mrfs/reader"
)

// A page ends at either limit. Most then fit one chunk of the disk cache.
const (
	pageRecords = 4096
	pageBytes   = 192 << 10
)

// A page is a run of records from one part: each a key and a value, each of
// those after its length. It does not change once it is shared.
type page struct {
	data   []byte
	starts []int32 // of each record; all are below pageBytes
}

func parsePage(data []byte) *page {
	p := &page{data: data}
	for rest := data; len(rest) > 0; {
		p.starts = append(p.starts, int32(len(data)-len(rest)))
		_, rest = cutField(rest)
		_, rest = cutField(rest)
	}
	return p
}

// add may give a record without a key its offset for one, as Hadoop does.
func (p *page) add(rec *reader.Record, offsetIsKey bool) {
	var digits [20]byte
	key := rec.Key
	if key == nil && offsetIsKey {
		key = strconv.AppendInt(digits[:0], rec.Offset, 10)
	}
	p.starts = append(p.starts, int32(len(p.data)))
	p.data = appendField(appendField(p.data, key), rec.Value)
}

func (p *page) record(i int) (key, value []byte) {
	key, rest := cutField(p.data[p.starts[i]:])
	value, _ = cutField(rest)
	return key, value
}

func appendField(dst, field []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

func cutField(data []byte) (field, rest []byte) {
	length, n := binary.Uvarint(data)
	return data[n:][:length], data[n:][length:]
}
