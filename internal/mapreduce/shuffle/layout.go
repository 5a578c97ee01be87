package shuffle

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"strconv"

	"mrfs/internal/base/offheap"
	"mrfs/internal/format/dialect"
)

// A record, as it is sorted and stored, is data whose first keyLen bytes are its
// sort key. If the order is that of the key's bytes, data is just the line.
// Otherwise it is an encoded sort key followed by the line.
//
// A sink takes records in order, each standing for count equal ones. It must not
// keep data.
type sink interface {
	put(data []byte, keyLen int, count uint64) error
	// flush ends a partition.
	flush() error
}

// layout is the compiled form of Options: how a line becomes a record.
type layout struct {
	terminator byte
	partitions int
	keyFields  int
	separator  []byte
	reduce     string // a built-in, or ""
	order
	byColumns, table bool
	columns          *columns      // nil until the rows' dialect is known
	hadoop           *hadoopLayout // nil unless streaming
	encoded          bool          // the sort key is not the start of the line

	made []byte // the records that are not just part of a line; their user empties it
	line []byte // scratch
	// ownsLines lets record destroy the line that it is given.
	ownsLines bool

	notes                     Notes
	sawExponent, sawOddNumber bool
}

func newLayout(o Options) (*layout, error) {
	if err := o.checkValues(); err != nil {
		return nil, err
	}
	l := &layout{terminator: '\n', partitions: o.Partitions(), keyFields: max(o.KeyFields, 1), separator: []byte{'\t'}}
	if o.NUL {
		l.terminator = 0
	}
	if o.TotalOrder {
		l.partitions = 1
	}
	l.reduce = o.builtinName()
	var err error
	if s := o.Streaming; s != nil {
		if l.reduce != "" && l.reduce != Aggregate {
			return nil, fmt.Errorf("streaming has no reducer %s: use aggregate, or mrfs run", l.reduce)
		}
		if l.hadoop, err = newHadoopLayout(s); err != nil {
			return nil, err
		}
		l.separator = []byte(cmp.Or(s.MapSeparator, "\t"))
		l.encoded = len(l.hadoop.compare) > 0 || l.reduce == Aggregate
		return l, nil
	}
	terms, err := parseSort(o.Sort, o.Table)
	if err != nil {
		return nil, err
	}
	if o.ByColumns() {
		l.byColumns, l.table, l.encoded = true, o.Table, true
		if !o.Table { // or else the header is needed
			_, err = o.findColumns(dialect.Header{Dialect: tabs}, nil)
		}
		return l, err
	}
	if l.order, err = o.arrange(terms, func(field int) bool { return field <= l.keyFields }, l.keyFields); err != nil {
		return nil, err
	}
	if l.keyFields == 1 && len(l.terms) == 1 && l.terms[0] == (sortTerm{column: "1", field: 1}) {
		l.terms = nil
	}
	l.encoded = len(l.terms) > 0
	return l, nil
}

// keyEnd returns the length of line's key: all of it, if it has too few fields.
func (l *layout) keyEnd(line []byte) int {
	end := -len(l.separator)
	for range l.keyFields {
		from := end + len(l.separator)
		i := bytes.Index(line[from:], l.separator)
		if i < 0 {
			return len(line)
		}
		end = from + i
	}
	return end
}

// record turns a line into a record, which lies in the line or in l.made.
func (l *layout) record(line []byte) (data []byte, keyLen int) {
	end := l.keyEnd(line)
	key, value := line[:end], line[min(end+len(l.separator), len(line)):]
	switch {
	case l.reduce == Count:
		line = key
	case l.reduce == Aggregate:
		l.line = append(append(binary.AppendUvarint(l.line[:0], uint64(end)), key...), value...)
		line = l.line
	case l.reduce != "":
		if i := bytes.IndexByte(value, '\t'); i >= 0 {
			line = line[:end+1+i]
		}
	case l.hadoop != nil && !bytes.Equal(line[end:len(line)-len(value)], l.hadoop.reduceSeparator):
		start := len(l.made)
		l.made = l.take(append(l.take(l.made, key), l.hadoop.reduceSeparator...), value)
		line = l.made[start:]
		key, value = line[:end], line[len(line)-len(value):]
	}
	if !l.encoded {
		return line, end
	}

	data = l.made
	if l.hadoop != nil {
		data = l.hadoop.appendSortKey(data, key)
	}
	cutLen := 0
	for i := range l.terms {
		t := &l.terms[i]
		text := field(line, t.field)
		if text != nil {
			l.notes.Widest = max(l.notes.Widest, t.field)
		}
		data = l.appendTerm(data, t, text)
		if i+1 == l.undivided {
			cutLen = len(data) - len(l.made)
		}
	}
	l.notes.Widest = max(l.notes.Widest, 1)
	if l.reduce != "" {
		data = appendText(data, key) // 1 and 01 sort alike as numbers, but are two keys
	}
	if l.reduce == Aggregate {
		// Values are sorted too, so that distinct ones can be counted as they pass.
		if bytes.HasPrefix(key, []byte("ValueHistogram:")) {
			value, _ = cutWeight(value)
		}
		data = appendText(data, value)
	}
	data = l.endSortKey(data, key, cutLen)
	start, keyLen := len(l.made), len(data)-len(l.made)
	data = l.take(data, line)
	l.made = data
	return data[start:], keyLen
}

func (l *layout) appendTerm(sortKey []byte, t *sortTerm, text []byte) []byte {
	sortKey, unread := t.append(sortKey, text)
	if len(unread) > 0 {
		l.mindUnread(t, text, unread)
	}
	return sortKey
}

// mindUnread warns of digits that a numeric order has passed over. A unit, as in 12ms, does no harm.
func (l *layout) mindUnread(t *sortTerm, text, unread []byte) {
	exponent, rest := cutExponent(unread)
	switch followsNumber := len(unread) < len(text) && bytes.ContainsAny(text[:len(text)-len(unread)], decimalDigits); {
	case t.numeric && exponent != 0 && followsNumber:
		if !l.sawExponent {
			l.warn(fmt.Sprintf("the number %s has an exponent, which the flag n of --sort does not read; use the flag g", excerpt(text)))
		}
		l.sawExponent = true
	case l.table && !l.sawOddNumber && bytes.ContainsAny(rest, decimalDigits):
		l.sawOddNumber = true
		l.warn(fmt.Sprintf("--sort stops reading the number %s at %s; leave out its flag n or g, or add a --map that writes plain numbers, as in -1234.5",
			excerpt(text), excerpt(unread)))
	}
}

const decimalDigits = "0123456789"

func (l *layout) warn(message string) { l.notes.Warnings = append(l.notes.Warnings, message) }

// endSortKey adds what settles a record's partition, since records with one sort key
// are stored together. That is its key's hash or, in a total order, how many bytes
// of the sort key it may be cut by.
func (l *layout) endSortKey(sortKey, key []byte, cutLen int) []byte {
	switch {
	case l.partitions > 1:
		p := l.partitionOfKey(key)
		return append(sortKey, byte(p>>16), byte(p>>8), byte(p))
	case l.undivided > 0:
		return le.AppendUint32(sortKey, uint32(cutLen))
	}
	return sortKey
}

// cutKey is the start of a sort key that a total order may cut by.
func (l *layout) cutKey(sortKey []byte) []byte {
	if l.undivided > 0 {
		return sortKey[:le.Uint32(sortKey[len(sortKey)-4:])]
	}
	return sortKey
}

// take appends a part of a line that is not needed again.
func (l *layout) take(data, part []byte) []byte {
	if l.ownsLines {
		return offheap.Move(data, part)
	}
	return append(data, part...)
}

// body returns the line that a record holds.
func (l *layout) body(data []byte, keyLen int) []byte {
	if l.encoded {
		return data[keyLen:]
	}
	return data
}

func (l *layout) partition(sortKey []byte) uint32 {
	switch {
	case l.partitions == 1:
		return 0
	case l.encoded:
		p := sortKey[len(sortKey)-3:]
		return uint32(p[0])<<16 | uint32(p[1])<<8 | uint32(p[2])
	}
	return l.partitionOfKey(sortKey)
}

func (l *layout) partitionOfKey(key []byte) uint32 {
	var h int32
	switch {
	case l.hadoop != nil && l.hadoop.keyPartitioner:
		h = l.hadoop.hash(key)
	case l.hadoop != nil && l.hadoop.integerKeys:
		n, _ := strconv.ParseInt(string(key), 10, 64) // any other key goes to partition 0
		h = int32(n)
	default:
		h = javaHash(1, key)
	}
	return uint32(h&0x7fffffff) % uint32(l.partitions)
}

// javaHash continues h over b as Java does: with signed bytes.
func javaHash(h int32, b []byte) int32 {
	for ; len(b) >= 4; b = b[4:] {
		h = 31*31*31*31*h + 31*31*31*int32(int8(b[0])) + 31*31*int32(int8(b[1])) + 31*int32(int8(b[2])) + int32(int8(b[3]))
	}
	for _, c := range b {
		h = 31*h + int32(int8(c))
	}
	return h
}

// field returns line's nth TAB-separated field, from 1; a missing one is empty.
func field(line []byte, n int) []byte {
	for {
		i := bytes.IndexByte(line, '\t')
		switch {
		case i < 0 && n == 1:
			return line
		case i < 0:
			return nil
		case n == 1:
			return line[:i]
		}
		line, n = line[i+1:], n-1
	}
}
