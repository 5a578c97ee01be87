package split

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sort"
	"sync"

	"mrfs/reader"
	"mrfs/store"
)

// A Layout is the shortcut past rendering: a split as a list of literals and
// extents of stored files. It holds no file open.
type Layout struct {
	Size     int64
	segments []segment
	store    store.Store
}

type segment struct {
	at      int64 // in the split
	literal []byte
	source  *source
	offset  int64 // in the source
	length  int64
}

// Layout is nil for a split that must be decoded.
func (o *Opener) Layout(s Split) (*Layout, error) {
	if access, err := o.Access(s); err != nil || access == reader.Decoded {
		return nil, err
	}
	header, err := o.shownHeader(s)
	if err != nil {
		return nil, err
	}
	l, altered := &Layout{store: o.store}, false
	l.addLiteral(header.Text)
	err = o.eachPart(s, func(i int, f *openFile) error {
		extent, err := f.Extent(s.Parts[i].Range)
		altered = altered || extent.Altered
		o.compareHeader(s, s.Parts[i], f)
		l.add(segment{source: f.source, offset: extent.From, length: extent.To - extent.From})
		l.addLiteral([]byte(extent.Missing))
		return err
	})
	if err != nil || altered {
		return nil, err
	}
	return l, nil
}

func (l *Layout) addLiteral(text []byte) { l.add(segment{literal: text, length: int64(len(text))}) }

func (l *Layout) add(s segment) {
	if s.length > 0 {
		s.at = l.Size
		l.segments = append(l.segments, s)
		l.Size += s.length
	}
}

// file is nil for a literal.
func (s segment) file() *File {
	if s.source == nil {
		return nil
	}
	return s.source.file
}

func (s segment) data() io.ReaderAt {
	if s.source == nil {
		return bytes.NewReader(s.literal)
	}
	return s.source
}

// A Segment is Length bytes of Data from Offset.
type Segment struct {
	Data           io.ReaderAt
	Offset, Length int64
	// Local, if set, holds the same bytes at the same offset, for splice. It is
	// shared: leave its position alone.
	Local *os.File
}

// Each visits the segments in order. It checks each file before and after, so
// a visit may stop at a short splice and leave it to Each to say why.
func (l *Layout) Each(visit func(Segment) error) error {
	for i, s := range l.segments {
		warm(l.store, l.segments, i, segment.file)
		if err := s.visit(visit); err != nil {
			return err
		}
	}
	return nil
}

func (s segment) visit(visit func(Segment) error) error {
	public := Segment{Data: s.data(), Offset: s.offset, Length: s.length}
	if s.source == nil {
		return visit(public)
	}
	if err := s.source.open(); err != nil {
		return err
	}
	defer s.source.close()
	defer s.source.expect(s.offset, s.length)()
	public.Local = s.source.local()
	err := visit(public)
	if changed := s.source.recheck(); changed != nil {
		return changed
	}
	return err
}

var copyBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// WriteTo copies the split to w.
func (l *Layout) WriteTo(w io.Writer) (total int64, err error) {
	buf := copyBuffers.Get().(*[256 << 10]byte)
	defer copyBuffers.Put(buf)
	err = l.Each(func(s Segment) error {
		// Hiding w's ReadFrom keeps it from copying through a smaller buffer.
		n, err := io.CopyBuffer(struct{ io.Writer }{w}, io.NewSectionReader(s.Data, s.Offset, s.Length), buf[:])
		total += n
		return err
	})
	return total, err
}

// A View reads a Layout at any offset. It is safe for concurrent use.
type View struct {
	layout *Layout
	// held stays open. A split of several files opens them as it reads them.
	held *segment
	file *os.File
	// unexpect ends the read-ahead in held. As a pointer it leaves a View comparable.
	unexpect *func()
}

// Open returns a View, which the caller must close.
func (l *Layout) Open() (*View, error) {
	v := &View{layout: l}
	for i := range l.segments {
		if s := &l.segments[i]; s.source != nil && (v.held == nil || s.length > v.held.length) {
			v.held = s
		}
	}
	if v.held != nil {
		if err := v.held.source.open(); err != nil {
			return nil, err
		}
		v.file, v.unexpect = v.held.source.local(), new(v.held.source.expect(v.held.offset, v.held.length))
	}
	return v, nil
}

// Locate returns the local file and the offset in it that hold the n bytes at
// off, or nil if no one file does. The file is open as long as the View.
func (v *View) Locate(off, n int64) (*os.File, int64) {
	if v.file == nil || off < v.held.at || off+n > v.held.at+v.held.length {
		return nil, 0
	}
	return v.file, v.held.offset + off - v.held.at
}

// Check fails with [ErrChanged] if the file that Locate gives has been
// shortened or rewritten. It costs one system call, unless the file has grown.
func (v *View) Check() error {
	if v.file == nil {
		return nil
	}
	return v.held.source.vouch(v.held.source.handle)
}

// ReadAt implements [io.ReaderAt].
func (v *View) ReadAt(p []byte, off int64) (int, error) {
	segments := v.layout.segments
	i := sort.Search(len(segments), func(i int) bool { return segments[i].at+segments[i].length > off })
	done := 0
	for ; done < len(p) && i < len(segments); i++ {
		s := segments[i]
		within := off + int64(done) - s.at
		n, err := s.data().ReadAt(p[done:done+int(min(int64(len(p)-done), s.length-within))], s.offset+within)
		if done += n; err != nil && !errors.Is(err, io.EOF) {
			return done, err
		}
	}
	if done < len(p) {
		return done, io.EOF
	}
	return done, nil
}

// Close releases the file.
func (v *View) Close() error {
	if v.held != nil {
		(*v.unexpect)()
		v.held.source.close()
	}
	return nil
}
