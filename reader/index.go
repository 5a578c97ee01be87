package reader

import (
	"iter"
	"sort"
	"sync"
)

// A Mark is a record boundary from which reading can resume, on any machine.
// The zero Mark is the file's start.
type Mark struct {
	// Offset is where the record starts in the decoded bytes.
	Offset int64
	Anchor int64
	// Decoding resumes at the stored offset Stored, whose decoded offset is Base.
	Stored, Base int64
}

// An index holds marks for a file that cannot be read from its middle. Every
// read adds to it, so the file is scanned once however it is split.
type index struct {
	mu    sync.Mutex
	marks []Mark
	// extending is held while scanning past the last mark.
	extending sync.Mutex
}

// NeedsIndex reports whether, in a file of this name, a range can be found only
// by scanning from the start.
func (o Options) NeedsIndex(name string) bool {
	countsFromStart := o.format().needsIndex || o.RecordLines > 1
	needsDecodedOffsets := o.Key == "offset" && o.CodecOf(name) != ""
	return o.IsText() && (countsFromStart || needsDecodedOffsets)
}

func (f *File) indexed() bool { return f.opts.NeedsIndex(f.src.Name) }

// markSpacing trades the index's memory against the scan from a mark to a cut.
func (f *File) markSpacing() int64 {
	const least, most, marks = 512, 1 << 20, 16 << 10
	if !f.storedAsIs() {
		return most
	}
	return min(max(f.src.Size/marks, least), most)
}

// note may keep a mark, and returns the offset from which it wants the next.
func (x *index) note(m Mark, spacing int64) int64 {
	x.mu.Lock()
	defer x.mu.Unlock()
	if n := len(x.marks); n == 0 || m.Offset >= x.marks[n-1].Offset+spacing {
		x.marks = append(x.marks, m)
	}
	return x.marks[len(x.marks)-1].Offset + spacing
}

// before returns the last mark anchored before an offset. The caller scans from
// there to the offset and then calls done; others wait rather than scan as well.
func (x *index) before(offset int64) (m Mark, done func()) {
	if m, isLast := x.search(offset); !isLast {
		return m, func() {}
	}
	x.extending.Lock()
	m, _ = x.search(offset)
	return m, x.extending.Unlock
}

func (x *index) search(offset int64) (m Mark, isLast bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	i := sort.Search(len(x.marks), func(i int) bool { return x.marks[i].Anchor >= offset })
	if i > 0 {
		m = x.marks[i-1]
	}
	return m, i == len(x.marks)
}

// Pin returns r with a From, if one saves another process a scan from the start.
func (f *File) Pin(r Range) (Range, error) {
	if r.From != nil || r.Start == 0 || !f.indexed() {
		return r, nil
	}
	if err := f.sniff(); err != nil {
		return r, err
	}
	s, err := f.openFrames(r)
	if err != nil {
		return r, err
	}
	defer s.close()
	if s.w != nil {
		r.From = new(s.w.mark(s.anchor))
	}
	return r, nil
}

// Runs reads a text file through and yields a range for every n records, not
// counting a header. Start and End are those of Hadoop's NLineInputFormat, in
// decoded bytes.
func (f *File) Runs(n int64) iter.Seq2[Range, error] {
	return func(yield func(Range, error) bool) {
		if err := f.runs(n, func(r Range) bool { return yield(r, nil) }); err != nil {
			yield(Range{}, err)
		}
	}
}

func (f *File) runs(n int64, yield func(Range) bool) error {
	if err := f.sniff(); err != nil {
		return err
	}
	s, err := f.openFrames(Everything())
	if err != nil {
		return err
	}
	defer s.close()
	var rec Record
	// The first range starts with the file, whatever lies before its first record.
	for from := new(Mark); ; from = new(s.w.mark(s.anchor)) {
		count := int64(0)
		for ; count < n; count++ {
			if err = s.step(&rec); err != nil {
				break
			}
		}
		if ignoreEOF(err) != nil || count == 0 {
			return ignoreEOF(err)
		}
		if !yield(Range{Start: max(from.Offset-1, 0), End: rec.End - 1, From: from, Until: rec.End, Altered: f.altered.Load()}) {
			return nil
		}
	}
}
