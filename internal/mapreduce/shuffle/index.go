package shuffle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A run's index lists only the partitions that have records, in pages, and then a
// directory of those pages. So an empty partition takes no room, and a reducer reads
// one page however many there are. A page and a directory are each a table: a list of
// uvarints with its length and checksum behind it, which is found by where it ends.
const (
	pageSegments  = 256
	tableFootSize = 8 // length, checksum
	// An index is read backwards, this much at a time. One read then gets all of a small one.
	indexWindow = 4 << 10
)

// fileWriter adds the indexes and the trailer.
type fileWriter struct {
	blocks  blockWriter
	run     []partitionSegment
	options uint32
	// lastIndex is where the last run's directory ends, or 0.
	lastIndex int64
}

type partitionSegment struct {
	partition int
	segment
}

func newFileWriter(w io.Writer, options uint32) *fileWriter {
	return &fileWriter{blocks: blockWriter{w: w}, options: options}
}

// A runSource puts sorted records into out, and calls done after each partition.
type runSource func(out sink, done func(partition int)) error

// writeRun returns the run's weight in a total order. Its fences take a part of share.
func (f *fileWriter) writeRun(o Options, l *layout, share int, run runSource) (weight uint64, err error) {
	var out sink = &f.blocks
	var fences *fencer
	if o.cutsRanges() {
		fences = newFencer(l, f, o.Partitions(), share)
		out = fences
	}
	err = run(l.folding(out), f.endPartition)
	if err == nil && fences != nil {
		weight, err = fences.endRun()
	}
	if err != nil {
		return 0, err
	}
	return weight, f.endRun()
}

// endPartition must be called in the order of the partitions.
func (f *fileWriter) endPartition(p int) {
	if s := f.blocks.endSegment(); s.length > 0 {
		f.run = append(f.run, partitionSegment{p, s})
	}
}

func (f *fileWriter) endRun() error {
	directory := []int64{f.lastIndex}
	for segments := range slices.Chunk(f.run, pageSegments) {
		page, previous := []int64{segments[0].start}, 0
		for _, s := range segments {
			page = append(page, int64(s.partition-previous), s.length, int64(s.longest))
			previous = s.partition
		}
		directory = append(directory, int64(segments[0].partition), f.putTable(page))
	}
	f.lastIndex, f.run = f.putTable(directory), f.run[:0]
	f.blocks.endSegment()
	if len(f.blocks.buf) < ioSize {
		return nil
	}
	return f.blocks.writeOut()
}

// putTable returns where the table ends.
func (f *fileWriter) putTable(numbers []int64) int64 {
	w := &f.blocks
	at, from := w.position(), len(w.buf)
	for _, n := range numbers {
		w.buf = binary.AppendUvarint(w.buf, uint64(n))
	}
	w.buf = le.AppendUint32(w.buf, uint32(len(w.buf)-from))
	w.buf = le.AppendUint32(w.buf, checksum(at, w.buf[from:]))
	return w.position()
}

func (f *fileWriter) close() error {
	w := &f.blocks
	at, from := w.position(), len(w.buf)
	w.buf = le.AppendUint64(w.buf, uint64(f.lastIndex))
	w.buf = le.AppendUint32(w.buf, f.options)
	w.buf = le.AppendUint32(w.buf, checksum(at, w.buf[from:]))
	w.buf = append(le.AppendUint32(w.buf, version), magic...)
	return w.writeOut()
}

// A span is the partitions from first to last.
type span struct{ first, last int }

// readIndex returns each run's segments of some partitions, oldest run first. It
// leaves out those with no records.
func readIndex(r io.ReaderAt, size int64, o Options, wanted span) (runs [][]partitionSegment, _ error) {
	index := indexReader{r: r}
	end := size - trailerSize
	if end < 0 {
		return nil, corrupt(size, "unexpected end")
	}
	t, err := index.read(end, size)
	switch {
	case err != nil:
		return nil, err
	case string(t[20:]) != magic:
		return nil, corrupt(end, "no trailer")
	case le.Uint32(t[16:]) != version && le.Uint32(t[16:]) != 1:
		return nil, fmt.Errorf("its format is version %d, but this mrfs reads versions 1 and %d", le.Uint32(t[16:]), version)
	case le.Uint32(t[12:]) != checksum(end, t[:12]):
		return nil, corrupt(end, "wrong checksum")
	case le.Uint32(t[8:]) != o.fingerprint():
		return nil, errors.New("it was written with other shuffle options")
	}

	if last := int64(le.Uint64(t)); le.Uint32(t[16:]) == 1 {
		runs, err = index.runsOfVersion1(last, end, o.Partitions(), wanted)
	} else {
		runs, err = index.runs(last, end, wanted)
	}
	slices.Reverse(runs)
	return slices.DeleteFunc(runs, func(run []partitionSegment) bool { return len(run) == 0 }), err
}

// An indexReader reads the indexes of one file, and keeps the last bytes it read.
type indexReader struct {
	r      io.ReaderAt
	window []byte
	start  int64 // of window
}

func (x *indexReader) read(from, to int64) ([]byte, error) {
	if from < x.start || to > x.start+int64(len(x.window)) {
		x.start = max(min(from, to-indexWindow), 0)
		x.window = make([]byte, to-x.start)
		if err := readFull(x.r, x.window, x.start); err != nil {
			return nil, err
		}
	}
	return x.window[from-x.start : to-x.start], nil
}

// table reads the table that ends at end, which is at most limit, and returns where
// it starts. It holds one number and then any count of rows of this width.
func (x *indexReader) table(end, limit int64, width int) (numbers []int64, start int64, err error) {
	if end < tableFootSize || end > limit {
		return nil, 0, corrupt(limit, "an index is out of range")
	}
	foot, err := x.read(end-tableFootSize, end)
	if err != nil {
		return nil, 0, err
	}
	length, sum := int64(le.Uint32(foot)), le.Uint32(foot[4:])
	if start = end - tableFootSize - length; start < 0 || length > ioSize {
		return nil, 0, corrupt(end, "an index is out of range")
	}
	b, err := x.read(start, end-4)
	if err != nil {
		return nil, 0, err
	}
	if sum != checksum(start, b) {
		return nil, 0, corrupt(start, "wrong checksum")
	}
	for b = b[:length]; len(b) > 0; {
		var n uint64
		if n, b = uvarint(b); b == nil || n > uint64(max(end, MaxReducers)) {
			return nil, 0, corrupt(start, "an index is out of range")
		}
		numbers = append(numbers, int64(n))
	}
	if len(numbers)%width != 1 {
		return nil, 0, corrupt(start, "an index is cut short")
	}
	return numbers, start, nil
}

// runs follows the directories back from the one that ends at index.
func (x *indexReader) runs(index, limit int64, wanted span) (runs [][]partitionSegment, err error) {
	for index != 0 {
		var directory []int64
		if directory, limit, err = x.table(index, limit, 2); err != nil {
			return nil, err
		}
		index = directory[0]
		var run []partitionSegment
		for rows := directory[1:]; len(rows) > 0 && rows[0] <= int64(wanted.last); rows = rows[2:] {
			if len(rows) > 2 && rows[2] <= int64(wanted.first) {
				continue // They start in a later page.
			}
			if run, err = x.appendPage(run, rows[1], limit, wanted); err != nil {
				return nil, err
			}
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func (x *indexReader) appendPage(run []partitionSegment, end, limit int64, wanted span) ([]partitionSegment, error) {
	page, pageStart, err := x.table(end, limit, 3)
	if err != nil {
		return nil, err
	}
	start, p := page[0], 0
	for row := range slices.Chunk(page[1:], 3) {
		s := segment{start: start, length: row[1], longest: int(row[2])}
		if !s.liesBefore(pageStart) {
			return nil, corrupt(pageStart, "a segment is out of range")
		}
		if p += int(row[0]); wanted.first <= p && p <= wanted.last {
			run = append(run, partitionSegment{p, s})
		}
		start += s.length
	}
	return run, nil
}

func (s segment) liesBefore(end int64) bool {
	return s.start >= 0 && s.start <= end && s.length <= end-s.start && int64(s.longest) <= s.length
}

// runsOfVersion1 reads indexes that have an item of fixed size for every partition.
func (x *indexReader) runsOfVersion1(index, limit int64, partitions int, wanted span) (runs [][]partitionSegment, _ error) {
	const (
		itemSize = 32 // start, length, previous index, longest block, checksum
		noIndex  = -1
	)
	for index != noIndex {
		if index < 0 || index > limit-int64(partitions)*itemSize {
			return nil, corrupt(limit, "an index is out of range")
		}
		var run []partitionSegment
		var previous int64
		for p := wanted.last; p >= wanted.first; p-- {
			at := index + int64(p)*itemSize
			item, err := x.read(at, at+itemSize)
			if err != nil {
				return nil, err
			}
			if le.Uint32(item[28:]) != checksum(at, item[:28]) {
				return nil, corrupt(at, "wrong checksum")
			}
			s := segment{start: int64(le.Uint64(item)), length: int64(le.Uint64(item[8:])), longest: int(le.Uint32(item[24:]))}
			if !s.liesBefore(index) {
				return nil, corrupt(at, "a segment is out of range")
			}
			if s.length > 0 {
				run = append(run, partitionSegment{p, s})
			}
			previous = int64(le.Uint64(item[16:]))
		}
		slices.Reverse(run)
		runs, limit, index = append(runs, run), index, previous
	}
	return runs, nil
}
