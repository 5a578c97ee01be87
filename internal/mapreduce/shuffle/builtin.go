package shuffle

import (
	"fmt"
	"strconv"

	"mrfs/internal/offheap"
)

// folding returns the sink for records on their way to a file: a built-in
// reducer's partial results take the place of each key's records.
func (l *layout) folding(out sink) sink {
	if l.reduce == "" || l.reduce == Aggregate {
		return out
	}
	return &folder{layout: l, out: out}
}

// reducing returns the sink for the last merge.
func (l *layout) reducing(out *textWriter) sink {
	switch l.reduce {
	case "":
		return out
	case Aggregate:
		return &aggregator{out: out}
	}
	return &folder{layout: l, out: out, final: true}
}

// folder applies :count, :sum, :min or :max to each run of equal sort keys. A
// partial count is a record's count; other partial results look like any input.
type folder struct {
	layout *layout
	out    sink
	final  bool

	group         []byte         // the current key's record, up to the end of the key in its line
	longGroup     offheap.Buffer // where group lies if it is long
	keyLen        int
	count         uint64 // 0 between groups
	result, value decimal
}

func (f *folder) put(data []byte, keyLen int, count uint64) error {
	if f.count > 0 && string(data[:keyLen]) != string(f.group[:f.keyLen]) {
		if err := f.endGroup(); err != nil {
			return err
		}
	}
	first := f.count == 0
	if first {
		end := keyLen
		if f.layout.encoded {
			end += f.layout.keyEnd(data[keyLen:])
		}
		if end > longLine {
			room, err := f.longGroup.Extend(end + ioSize) // the result follows the key
			if err != nil {
				return err
			}
			f.group = room
		}
		f.group, f.keyLen = append(f.group[:0], data[:end]...), keyLen
	}
	f.count += count
	if f.layout.reduce == Count {
		return nil
	}

	if len(data) <= len(f.group) {
		return fmt.Errorf("%s: the record %s has no field after its key; write key TAB number", f.layout.reduce, excerpt(f.layout.body(data, keyLen)))
	}
	if text := data[len(f.group)+1:]; !f.value.parse(text) {
		return fmt.Errorf("%s: the value %s of key %s is not a number", f.layout.reduce, excerpt(text), excerpt(f.layout.body(f.group, keyLen)))
	}
	if f.layout.reduce == Sum {
		f.value.multiply(count)
	}
	switch {
	case first,
		f.layout.reduce == Min && f.value.compare(&f.result) < 0,
		f.layout.reduce == Max && f.value.compare(&f.result) > 0:
		f.result, f.value = f.value, f.result
	case f.layout.reduce == Sum:
		f.result.add(&f.value)
	}
	return nil
}

func (f *folder) endGroup() error {
	if f.longGroup.Len() > 0 {
		defer func() { f.longGroup.Free(); f.group = nil }()
	}
	count := f.count
	f.count = 0
	switch {
	case f.layout.reduce != Count:
		f.group = f.result.append(append(f.group, '\t'))
	case f.final:
		f.group = strconv.AppendUint(append(f.group, '\t'), count, 10)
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
