package reader

import "bytes"

// lineEnds says which bytes end a line.
type lineEnds bool

const (
	onlyLF lineEnds = false
	anyEnd lineEnds = true // LF, CR and CRLF
)

// index finds the first byte that begins a line end.
func (e lineEnds) index(data []byte) int {
	if e == onlyLF {
		return bytes.IndexByte(data, '\n')
	}
	// In steps, or a file with only CRs would be searched to the end for each line.
	const step = 512
	for at := 0; at < len(data); at += step {
		chunk := data[at:min(at+step, len(data))]
		lf := bytes.IndexByte(chunk, '\n')
		if lf >= 0 {
			chunk = chunk[:lf]
		}
		if cr := bytes.IndexByte(chunk, '\r'); cr >= 0 {
			return at + cr
		}
		if lf >= 0 {
			return at + lf
		}
	}
	return -1
}

func (e lineEnds) frame(data []byte, atEOF bool) frame {
	return endAt(data, e.index(data), atEOF)
}

// endAt frames the record whose line end begins at i, which is -1 for none.
func endAt(data []byte, i int, atEOF bool) frame {
	switch {
	case i < 0:
		return tail(data, 0, atEOF)
	case data[i] == '\r' && i+1 == len(data) && !atEOF:
		return frame{value: i} // an LF may follow
	case data[i] == '\r' && i+1 < len(data) && data[i+1] == '\n':
		return frame{value: i, length: i + 2}
	}
	return frame{value: i, length: i + 1}
}

// skipLine moves past the next line end, without holding the line, and returns
// that end. It returns nil at the file's end, or once giveUp says so.
func (e lineEnds) skipLine(w *window, giveUp func() bool) ([]byte, error) {
	for {
		data := w.data()
		fr := e.frame(data, w.atEOF())
		if fr.length > fr.value {
			w.advance(fr.length)
			return data[fr.value:fr.length], nil
		}
		w.advance(fr.value)
		if w.atEOF() || giveUp() {
			return nil, nil
		}
		if err := w.fill(); err != nil {
			return nil, err
		}
	}
}

func (e lineEnds) seek(f *File, r Range) (*window, error) {
	w, err := f.openWindowNear(r.Start, r.End)
	if err != nil {
		return nil, err
	}
	ending, err := e.skipLine(w, func() bool { return w.stored(w.pos) >= r.End })
	if ending == nil {
		return nil, f.abandon(w, err)
	}
	return w, nil
}

// appendJoined appends text with each of its line ends as LF.
func appendJoined(dst, text []byte) []byte {
	for {
		line, rest, found := bytes.Cut(text, []byte{'\r'})
		dst = append(dst, line...)
		if !found {
			return dst
		}
		dst = append(dst, '\n')
		text = bytes.TrimPrefix(rest, []byte{'\n'})
	}
}
