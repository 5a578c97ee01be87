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
	// In a document such as JSON or XML, Nesting is the format's note of what encloses
	// the place, and PastGap says that the place is a record's start and not the last one's end.
	Nesting int64
	PastGap bool
}

// An index holds marks for a file that cannot be read from its middle. Every
// read adds to it, so the file is scanned once however it is split.
type index struct {
	mu    sync.Mutex
	marks []Mark
	saved *savedMarks // nil if none are kept
	// extended is set while someone scans past the last mark. It is closed, and
	// replaced, at each new mark and when that scan ends.
	extended chan struct{}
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
		x.saved.save(m)
		if x.extended != nil {
			close(x.extended)
			x.extended = make(chan struct{})
		}
	}
	return x.marks[len(x.marks)-1].Offset + spacing
}

// before returns the last mark anchored before an offset. The caller scans from there
// to the offset and then calls done. Others wait rather than scan as well, but each only
// until that scan has passed its own offset.
func (x *index) before(offset int64) (m Mark, done func()) {
	saved, isSaved := x.saved.near(offset)
	for {
		m, extended, mine := x.search(offset, !isSaved)
		switch {
		case isSaved && saved.Offset > m.Offset:
			return saved, func() {}
		case mine:
			return m, x.endExtending
		case extended == nil:
			return m, func() {}
		}
		<-extended
	}
}

// search finds the last mark before an offset. If the index ends there and is to be
// extended, that is either the caller's job, or it has a channel to wait on.
func (x *index) search(offset int64, extend bool) (m Mark, extended <-chan struct{}, mine bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	i := sort.Search(len(x.marks), func(i int) bool { return x.marks[i].Anchor >= offset })
	if i > 0 {
		m = x.marks[i-1]
	}
	switch {
	case i < len(x.marks) || !extend:
		return m, nil, false
	case x.extended != nil:
		return m, x.extended, false
	}
	x.extended = make(chan struct{})
	return m, nil, true
}

func (x *index) endExtending() {
	x.mu.Lock()
	defer x.mu.Unlock()
	close(x.extended)
	x.extended = nil
}

// Pin returns r with a From and a Checkpoint, where they save another process a pass from the start.
func (f *File) Pin(r Range) (Range, error) {
	r, err := f.pinRecord(r)
	if err != nil {
		return r, err
	}
	return f.pinDecoder(r)
}

func (f *File) pinRecord(r Range) (Range, error) {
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
		r.From = new(s.mark())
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
	for from := new(Mark); ; from = new(s.mark()) {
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
