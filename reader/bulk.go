package reader

import "bytes"

// This file holds shortcuts past reading record by record, which costs more than
// gzip does. A property test holds them equal to the long way.

// takeRecords gives the window's whole records at once, where each would be
// rendered as the bytes that it is.
func (s *Scanner) takeRecords() []byte {
	fr, ok := s.records.(*frames)
	// The first record takes the long way, which deals with a BOM.
	if !ok || s.count == 0 || s.limit > 0 || s.end != "\n" || s.file.opts.Key != "" || fr.checksEncoding || fr.finished() {
		return nil
	}
	data := fr.ahead(fr.r.End)
	if fr.ends == anyEnd {
		data, _, _ = bytes.Cut(data, []byte{'\r'})
	}
	length, count := fr.leap(data)
	if length == 0 {
		return nil
	}
	s.count, s.to = s.count+count, fr.w.pos
	return data[:length]
}

// skipRecords passes over whole records that are anchored before the range.
func (s *frames) skipRecords() bool {
	// After a bare CR there may be no LF to find, however far we look.
	if s.w.lo == 0 || s.w.buf[s.w.lo-1] != '\n' {
		return false
	}
	length, _ := s.leap(s.ahead(s.r.Start))
	return length > 0
}

// ahead returns data in which every record is anchored before a stored offset,
// short enough, and of no interest to the index.
func (s *frames) ahead(before int64) []byte {
	w := s.w
	size := min(int64(len(w.data())), s.file.opts.maxRecord(), s.nextMark-w.pos)
	switch {
	case s.whole == nil:
		return nil
	case s.r.Until > 0:
		size = min(size, s.r.Until-w.pos)
	case w.direct:
		size = min(size, before-w.pos)
	case w.stored(w.pos+size-1) >= before:
		return nil
	}
	return w.data()[:max(size, 0)]
}

// leap moves past the whole records at the start of what ahead gave.
func (s *frames) leap(data []byte) (length int, count int64) {
	if len(data) == 0 {
		return 0, 0
	}
	if length, count = s.whole(data); length > 0 {
		s.w.advance(length)
		s.anchor = s.w.stored(s.w.pos - s.anchorBack)
	}
	return length, count
}

func wholeLines(data []byte) (length int, count int64) {
	length = bytes.LastIndexByte(data, '\n') + 1
	return length, int64(bytes.Count(data[:length], []byte{'\n'}))
}
