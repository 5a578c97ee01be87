package inspect

import "bytes"

// reach is the most uncompressed text that is read for the record under a spot,
// unless the user has set max-record. A file can be one record of any length.
const reach = 16 << 20

func (s search) keepsToReach() bool {
	o := s.in.Reader
	return s.storedAsIs() && o.IsText() && o.MaxRecord == 0 && !s.in.byCount()
}

// inLongLine reports whether no line ends in reach of the spot. That spares the
// reader a search for the first line's end and, in CSV, a scan up to the spot.
// If the bytes cannot be read, the reader will say why.
func (s search) inLongLine() bool {
	if !s.keepsToReach() || s.in.Reader.Delimiter != "" || s.file.Size <= reach {
		return false
	}
	f, err := s.meter.Open(s.file.Path)
	if err != nil {
		return false
	}
	defer f.Close()
	chunk := make([]byte, 64<<10)
	step := -int64(len(chunk))
	at := s.nominal() + step
	if s.nominal() < reach {
		at, step = 0, -step
	}
	for range reach / len(chunk) {
		if n, _ := f.ReadAt(chunk, at); n < len(chunk) || bytes.IndexByte(chunk, '\n') >= 0 || bytes.IndexByte(chunk, '\r') >= 0 {
			return false
		}
		at += step
	}
	return true
}

// bytesAround is nil at the file's end, and if the bytes cannot be read.
func (s search) bytesAround() *row {
	f, err := s.meter.Store.Open(s.file.Path)
	if err != nil {
		return nil
	}
	defer f.Close()
	at := s.nominal()
	from, to := max(at-rowBytes, 0), min(at+rowBytes, s.file.Size)
	text := make([]byte, to-from)
	if n, _ := f.ReadAt(text, from); n < len(text) || at >= to {
		return nil
	}
	return &row{piece: s.piece, into: at, marked: true, text: text, skipped: from, clipped: to < s.file.Size}
}
