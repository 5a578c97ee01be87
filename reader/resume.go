package reader

import (
	"io"
	"math"
)

// This file reads a file on from where an earlier job stopped. Offsets are in its
// content: the bytes that records are found in, after any codec and encoding.

// passEarlier makes the file's first record the one after [Source.Earlier].
func (f *File) passEarlier() error {
	offset := f.src.Earlier
	switch {
	case offset <= f.body.Offset:
		return nil
	case f.framing.frame == nil:
		return f.countEarlier()
	}
	body := Mark{Offset: offset}
	var err error
	switch {
	case f.format.Document:
		body, err = f.markAt(offset)
	case f.framing.ends == anyEnd:
		body.Offset, err = f.pastCRLF(offset)
	}
	if f.storedAsIs() {
		// The first range starts here, so this is the anchor, whatever the format's rule.
		body.Anchor = offset
	}
	if err == nil {
		f.body = body
	}
	return err
}

// markAt scans a document up to an offset, since only that tells what encloses the place.
func (f *File) markAt(offset int64) (Mark, error) {
	s, err := f.openFrames(Range{End: math.MaxInt64, Until: offset})
	if err != nil {
		return Mark{}, err
	}
	defer s.close()
	for err == nil && !s.finished() {
		err = s.step(&Record{})
	}
	return s.mark(), ignoreEOF(err)
}

// pastCRLF moves on from an offset between a CR and an LF that was written later.
func (f *File) pastCRLF(offset int64) (int64, error) {
	w, err := f.openWindow(Mark{Offset: offset - 1}, 0)
	if err != nil {
		return 0, err
	}
	defer w.close()
	around, err := w.peek(2)
	if len(around) >= 2 && string(around[:2]) == "\r\n" {
		offset++
	}
	return offset, err
}

// countEarlier counts the records of a container as it was. Those that were added
// need not follow a place where it can be entered.
func (f *File) countEarlier() error {
	s, err := NewFile(Source{Name: f.src.Name, Data: f.src.Data, Size: f.src.Earlier}, f.opts).Scan(Everything())
	if err != nil {
		return err
	}
	defer s.Close()
	for err == nil {
		_, err = s.Next()
	}
	f.earlierRecords = s.Count()
	return ignoreEOF(err)
}

// skipEarlier passes over the records that countEarlier found.
func (f *File) skipEarlier(r records) error {
	var rec Record
	for range f.earlierRecords {
		if err := r.next(&rec); err != nil {
			return ignoreEOF(err)
		}
	}
	return nil
}

// Content opens the file's content at an offset. Past the end of a file with no codec it is empty.
func (f *File) Content(offset int64) (io.ReadCloser, error) {
	if err := f.sniff(); err != nil {
		return nil, err
	}
	w, err := f.openWindow(Mark{Offset: offset}, f.src.Size)
	if err != nil {
		return nil, err
	}
	return content{f, w}, nil
}

type content struct {
	file *File
	w    *window
}

func (c content) Read(p []byte) (int, error) {
	n, err := c.w.Read(p)
	if ignoreEOF(err) != nil {
		err = c.file.errorAt(c.w.pos, err)
	}
	return n, err
}

func (c content) Close() error {
	c.w.close()
	return nil
}

// End returns where the last record of a file with no codec ends, which is the next
// job's [Source.Earlier]. It reads only the file's end, if the format allows.
func (f *File) End() (int64, error) {
	if err := f.sniff(); err != nil {
		return 0, err
	}
	if f.framing.frame == nil {
		return f.src.Size, nil
	}
	for back := int64(firstWindow / 2); ; back *= 4 {
		r := Everything()
		if f.storedAsIs() && !f.indexed() {
			r.Start = max(f.src.Size-back, 0)
		}
		last, found, err := f.edge(r, true)
		if found || err != nil || r.Start <= f.body.Anchor {
			return max(last.End, f.src.Earlier), err
		}
	}
}
