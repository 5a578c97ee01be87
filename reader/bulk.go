package reader

import "bytes"

// takeLines is a shortcut past the renderer: it gives the window's whole lines
// at once, where each would be rendered as the bytes that it is. Line by line,
// rendering costs more than gzip does.
func (s *Scanner) takeLines() []byte {
	fr, ok := s.records.(*frames)
	o := &s.file.opts
	// The first record takes the long way, which deals with a BOM and a header.
	if !ok || s.count == 0 || s.end != "\n" || o.Key != "" || o.Delimiter != "" || !s.file.format.text ||
		fr.seek == nil || fr.joinsLines || fr.checksEncoding || fr.finished() {
		return nil
	}
	w := fr.w
	size := min(int64(len(w.data())), o.maxRecord(), fr.nextMark-w.pos)
	if fr.r.Until > 0 {
		size = min(size, fr.r.Until-w.pos)
	} else if w.stored(w.pos+size-1) >= fr.r.End {
		return nil
	}
	lines := w.data()[:max(size, 0)]
	if fr.ends == anyEnd {
		lines, _, _ = bytes.Cut(lines, []byte{'\r'})
	}
	if lines = lines[:bytes.LastIndexByte(lines, '\n')+1]; len(lines) == 0 {
		return nil
	}
	w.advance(len(lines))
	fr.anchor = w.stored(w.pos - fr.anchorBack)
	s.count, s.to = s.count+int64(bytes.Count(lines, []byte{'\n'})), w.pos
	return lines
}
