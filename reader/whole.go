package reader

import "io"

var wholeFormat = format{name: "whole", scan: scanWhole, verbatim: true, bare: true, Traits: Traits{OneRecord: true}}

// wholeFile gives a file as one streamed record, even if it is empty.
type wholeFile struct {
	file *File
	w    *window
	done bool
}

func scanWhole(f *File, r Range) (records, error) {
	w, err := f.openWindow(Mark{}, r.End)
	return &wholeFile{file: f, w: w, done: r.Start > 0}, err
}

func (s *wholeFile) next(rec *Record) error {
	if s.done {
		return io.EOF
	}
	s.done = true
	*rec = Record{Stream: s, End: s.file.src.Size}
	return nil
}

func (s *wholeFile) Read(p []byte) (int, error) {
	n, err := s.w.Read(p)
	if ignoreEOF(err) != nil {
		err = s.file.errorAt(s.w.pos, err)
	}
	return n, err
}

func (*wholeFile) appendText(dst []byte, _ *Record) []byte { return dst }

func (s *wholeFile) close() { s.w.close() }
