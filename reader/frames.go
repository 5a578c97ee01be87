package reader

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"unicode/utf8"
)

// frames reads the records of a range, for every format that has a framing.
type frames struct {
	file *File
	w    *window // nil if the range has no record
	framing
	r        Range
	anchor   int64 // of the record at the window's position
	nextMark int64 // the offset from which the index wants another mark
	// nesting and pastGap are as in a Mark.
	nesting int64
	pastGap bool
	joined  []byte
	// checksEncoding: U+FFFD can only be the decoder's stand-in for a bad byte.
	checksEncoding bool
}

func scanFrames(f *File, r Range) (records, error) { return f.openFrames(r) }

func (f *File) openFrames(r Range) (*frames, error) {
	s := &frames{file: f, framing: f.framing, r: r, nextMark: math.MaxInt64}
	s.checksEncoding = f.transcode && !hasReplacementCharacter(f.opts.Encoding)
	if f.indexed() && r.Until == 0 {
		s.nextMark = 0
	}
	var err error
	switch {
	case r.From != nil:
		err = s.openAt(*r.From)
	case r.Start <= f.body.Anchor:
		err = s.openAt(f.body)
	case f.transcode || !f.opts.Splittable(f.src.Name):
		// Every anchor is 0.
	case f.indexed():
		from, done := f.index.before(r.Start)
		defer done()
		err = s.openAt(from)
	default:
		if s.w, err = s.seek(f, r); s.w != nil && s.w.pos > 0 {
			s.anchor = s.w.stored(s.w.pos - s.anchorBack)
		}
	}
	for err == nil && s.w != nil && r.Until == 0 && s.anchor < r.Start {
		if !s.skipRecords() {
			err = s.step(&Record{})
		}
	}
	if ignoreEOF(err) != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// openAt goes no further back than the file's first record.
func (s *frames) openAt(m Mark) (err error) {
	if m.Offset < s.file.body.Offset {
		m = s.file.body
	}
	s.anchor, s.nesting, s.pastGap = m.Anchor, m.Nesting, m.PastGap
	s.w, err = s.file.openWindow(m, s.r.End)
	return err
}

// openWindowNear opens the first decoded bytes that are stored at or after an offset.
func (f *File) openWindowNear(stored, end int64) (*window, error) {
	if f.codec == nil {
		return f.openWindow(Mark{Offset: stored}, end)
	}
	w, err := f.openDecoder(Mark{Stored: stored}, end)
	if err != nil {
		return nil, f.errorAt(0, err)
	}
	return w, nil
}

// abandon closes a window in which a seek found nothing, or met err.
func (f *File) abandon(w *window, err error) error {
	w.close()
	if err != nil {
		return f.errorAt(w.pos, err)
	}
	return nil
}

func (s *frames) finished() bool {
	if s.w == nil {
		return true
	}
	if s.r.Until > 0 {
		return s.w.pos >= s.r.Until
	}
	return s.anchor >= s.r.End
}

func (s *frames) next(rec *Record) error {
	if s.finished() {
		return io.EOF
	}
	if err := s.step(rec); err != nil {
		if errors.Is(err, errTooLong) && s.w.blocks != nil && s.r.Start > 0 && s.r.From == nil && !s.file.indexed() {
			return fmt.Errorf("%w (the offset counts from the block at stored offset %d)", err, s.w.stored(0))
		}
		return err
	}
	if s.checksEncoding && bytes.ContainsRune(rec.Value, utf8.RuneError) {
		return s.file.errorAt(rec.Offset, fmt.Errorf("this record is not valid %s; check the option encoding", s.file.opts.Encoding))
	}
	if s.joinsLines && s.ends == anyEnd {
		s.joined = appendJoined(s.joined[:0], rec.Value)
		rec.Value = s.joined
	}
	if s.tidy != nil {
		tidied, err := s.tidy(s.joined[:0], rec.Value)
		if err != nil {
			return s.file.errorAt(rec.Offset, err)
		}
		rec.Value, s.joined = tidied, tidied
	}
	return nil
}

// mark is the window's position.
func (s *frames) mark() Mark {
	m := s.w.mark(s.anchor)
	m.Nesting, m.PastGap = s.nesting, s.pastGap
	return m
}

func (s *frames) noteMark() {
	if s.w.pos >= s.nextMark {
		s.nextMark = s.file.index.note(s.mark(), s.file.markSpacing())
	}
}

// step reads the record at the window's position, whoever owns it.
func (s *frames) step(rec *Record) error {
	w, offset := s.w, s.w.pos
	s.noteMark()
	if offset == 0 && s.file.format.text {
		if err := w.skipBOM(); err != nil {
			return s.file.errorAt(0, err)
		}
	}
	if s.gap != nil {
		if err := s.passGap(); err != nil {
			return err
		}
		offset = w.pos
	}
	fr, err := s.frame()
	if err != nil {
		return err
	}
	if fr.altered && !s.file.altered.Load() {
		s.file.altered.Store(true)
	}
	if fr.doubt != nil {
		s.file.doubted.Do(func() { s.file.warnAt(offset, fr.doubt.problem, fr.doubt.advice) })
	}
	rec.Value, rec.Offset, rec.Anchor = w.data()[:fr.value], offset, s.anchor
	rec.Start, rec.End, rec.Unterminated = w.pos, w.pos+int64(fr.length), fr.unfinished
	rec.Framed = w.data()[:fr.length]
	w.advance(fr.length)
	if !fr.unfinished {
		s.anchor = w.stored(w.pos - s.anchorBack)
	}
	return nil
}

// frame reads until the window starts with a whole record.
func (s *frames) frame() (frame, error) {
	w, f := s.w, s.file
	for {
		data, atEOF := w.data(), w.atEOF()
		var fr frame
		if len(data) > 0 {
			fr = s.framing.frame(data, atEOF)
		}
		switch {
		case int64(fr.value) > f.opts.maxRecord():
			return frame{}, f.tooLong(w.pos)
		case fr.length > 0 && !fr.unfinished && !fr.padding && fr.fault == nil:
			return fr, nil
		case fr.unfinished && f.src.Cut != nil && f.src.Cut():
			w.hi = w.lo + s.standing(data)
		case fr.fault != nil && (fr.unfinished || fr.length > 0):
			return frame{}, f.errorAt(w.pos, fr.fault)
		case fr.unfinished:
			return fr, nil
		case atEOF:
			return frame{}, io.EOF
		default:
			if err := w.fill(); err != nil {
				return frame{}, f.errorAt(w.pos+int64(len(data)), err)
			}
		}
	}
}

// standing is how much stands of a record that a growing file's planned end cuts.
func (s *frames) standing(record []byte) int {
	switch {
	case !s.openEnded:
		return 0
	case s.ends == anyEnd:
		return bytes.LastIndexAny(record, "\r\n") + 1
	}
	return bytes.LastIndexByte(record, '\n') + 1
}

func (*frames) appendText(dst []byte, rec *Record) []byte { return append(dst, rec.Value...) }

func (s *frames) close() {
	switch {
	case s.w == nil:
	case s.r.Until > 0 && !s.w.direct && s.w.blocks == nil && s.w.hasMore():
		s.file.park(s.w)
	default:
		s.w.close()
	}
}
