package reader

import "bytes"

// A delimiter ends records. It is matched leftmost, without overlap.
type delimiter []byte

func (d delimiter) frame(data []byte, atEOF bool) frame {
	if i := bytes.Index(data, d); i >= 0 {
		return frame{value: i, length: i + len(d)}
	}
	return tail(data, min(len(d)-1, len(data)), atEOF)
}

// overlaps reports whether two occurrences can share bytes, as in "===".
func (d delimiter) overlaps() bool {
	for i := 1; i < len(d); i++ {
		if bytes.HasPrefix(d, d[i:]) {
			return true
		}
	}
	return false
}

// seek looks for an occurrence that no earlier one overlaps, since only such a
// one is sure to be matched. It looks ever further back to find one in time.
func (d delimiter) seek(f *File, r Range) (*window, error) {
	for back := int64(0); ; back = max(4*back, firstWindow/4) {
		if r.Start-back < int64(len(utf8BOM)) {
			return f.openWindow(Mark{}, r.End)
		}
		w, err := f.openWindowNear(r.Start-back, r.End)
		if err != nil {
			return nil, err
		}
		found, sure, err := d.skipToSure(w, r)
		if !found {
			return nil, f.abandon(w, err)
		}
		if sure {
			return w, nil
		}
		w.close()
	}
}

// skipToSure moves past the first sure occurrence, or stops at a doubtful one in r.
func (d delimiter) skipToSure(w *window, r Range) (found, sure bool, err error) {
	overlaps := d.overlaps()
	previous := w.pos - 1 // for all we know
	for {
		fr := d.frame(w.data(), false)
		w.advance(fr.value)
		switch {
		case w.stored(w.pos) >= r.End, fr.length == 0 && w.atEOF():
			return false, false, nil
		case fr.length == 0:
			if err := w.fill(); err != nil {
				return false, false, err
			}
		case !overlaps || w.pos >= previous+int64(len(d)):
			w.advance(len(d))
			return true, true, nil
		case w.stored(w.pos) >= r.Start:
			return true, false, nil
		default:
			previous = w.pos
			w.advance(1)
		}
	}
}
