package shuffle

import (
	"bytes"
	"fmt"
	"strconv"

	"mrfs/internal/base/offheap"
)

// folding returns the sink for records on their way to a file: a built-in
// reducer's partial results take the place of each key's records.
func (l *layout) folding(out sink) sink {
	if l.reduce == "" || l.reduce == Aggregate {
		return out
	}
	return &folder{layout: l, out: out, separator: "\t"}
}

// reducing returns the sink for the last merge.
// The separator comes before a built-in reducer's result.
func (l *layout) reducing(out *textWriter, separator string) sink {
	switch l.reduce {
	case "":
		return out
	case Aggregate:
		return &aggregator{out: out}
	}
	return &folder{layout: l, out: out, final: true, separator: separator}
}

// folder applies :count, :sum, :min or :max to each run of equal sort keys. A
// partial count is a record's count; other partial results look like any input.
type folder struct {
	layout    *layout
	out       sink
	final     bool
	separator string

	group     []byte         // the current key's record, up to the end of the key in its line
	longGroup offheap.Buffer // where group lies if it is long
	keyLen    int
	count     uint64 // 0 between groups
	fold
}

func (f *folder) put(data []byte, keyLen int, count uint64) error {
	if f.count > 0 && string(data[:keyLen]) != string(f.group[:f.keyLen]) {
		if err := f.endGroup(); err != nil {
			return err
		}
	}
	if f.count == 0 {
		end := keyLen
		if f.layout.encoded {
			end += f.layout.reducedKeyEnd(data[keyLen:])
		}
		if end > longLine {
			room, err := f.longGroup.Extend(end + ioSize) // the result follows the key
			if err != nil {
				return err
			}
			f.group = room
		}
		f.group, f.keyLen, f.hasResult = append(f.group[:0], data[:end]...), keyLen, false
	}
	f.count += count
	if f.layout.reduce == Count {
		return nil
	}

	if len(data) <= len(f.group) {
		return fmt.Errorf("%s: the record %s has no field after its key; write key TAB number, or name a column of CSV rows, as in --table --reduce ':sum size'", f.layout.reduce, excerpt(f.layout.body(data, keyLen)))
	}
	text := data[len(f.group)+1:]
	if len(text) == 0 && f.layout.byColumns {
		return nil
	}
	if !f.add(f.layout.reduce, text, count) {
		return f.layout.notANumber(text, f.layout.body(f.group, keyLen))
	}
	return nil
}

// A fold is the :sum, :min or :max of one key's values so far.
type fold struct {
	result, value decimal
	hasResult     bool // false while all its cells are empty
}

// add takes a value so many times, and reports whether it is a number.
func (f *fold) add(reducer string, text []byte, count uint64) bool {
	if !f.value.parse(text) {
		return false
	}
	if reducer == Sum && count > 1 {
		f.value.multiply(count)
	}
	switch {
	case !f.hasResult,
		reducer == Min && f.value.compare(&f.result) < 0,
		reducer == Max && f.value.compare(&f.result) > 0:
		f.result, f.value, f.hasResult = f.value, f.result, true
	case reducer == Sum:
		f.result.add(&f.value)
	}
	return true
}

// reducedKeyEnd is keyEnd for the body of a built-in reducer's record.
func (l *layout) reducedKeyEnd(body []byte) int {
	if !l.byColumns {
		return l.keyEnd(body)
	}
	if tab := bytes.LastIndexByte(body, '\t'); tab >= 0 && l.reduce != Count {
		return tab
	}
	return len(body)
}

func (l *layout) notANumber(value, key []byte) error {
	err := fmt.Errorf("%s: the value %s of key %s is not a number", l.reduce, excerpt(value), excerpt(key))
	if l.byColumns {
		return fmt.Errorf("%w; add a --map that writes such a cell as in -1234.5, or empties it", err)
	}
	return err
}

func (f *folder) endGroup() error {
	if f.longGroup.Len() > 0 {
		defer func() { f.longGroup.Free(); f.group = nil }()
	}
	count := f.count
	f.count = 0
	switch {
	case f.layout.reduce != Count:
		f.group = append(f.group, f.separator...)
		if f.hasResult {
			f.group = f.result.append(f.group)
		}
	case f.final:
		f.group = strconv.AppendUint(append(f.group, f.separator...), count, 10)
	default:
		return f.out.put(f.group, f.keyLen, count)
	}
	return f.out.put(f.group, f.keyLen, 1)
}

func (f *folder) flush() error {
	if f.count > 0 {
		if err := f.endGroup(); err != nil {
			return err
		}
	}
	return f.out.flush()
}

// excerpt quotes the start of some data for an error.
func excerpt(b []byte) string {
	const most = 60
	if len(b) > most {
		return strconv.Quote(string(b[:most])) + "…"
	}
	return strconv.Quote(string(b))
}
