package split

import (
	"errors"
	"io"

	"mrfs/reader"
)

// A Stream renders a split from its start, with one file open at a time.
type Stream struct {
	opener *Opener
	split  Split
	header []byte
	next   int // the part to open
	file   *openFile
	scan   *reader.Scanner
	spans  []span
	// unexpect ends the read-ahead in the open part.
	unexpect func()
}

// A span is what a finished part held.
type span struct{ records, from, to int64 }

// Open works for every split. The caller must close the Stream.
func (o *Opener) Open(s Split) (*Stream, error) {
	header, err := o.shownHeader(s)
	if err != nil {
		return nil, err
	}
	return &Stream{opener: o, split: s, header: header.Text}, nil
}

// scanner returns that of the part being read, or io.EOF after the last.
func (s *Stream) scanner() (*reader.Scanner, error) {
	if s.scan != nil {
		return s.scan, nil
	}
	if s.next == len(s.split.Parts) {
		return nil, io.EOF
	}
	warm(s.opener.store, s.split.Parts, s.next, Part.fileIfFirst)
	part := s.split.Parts[s.next]
	file := s.opener.file(s.split, part)
	if err := file.open(); err != nil {
		return nil, err
	}
	s.unexpect = func() {}
	if !s.split.Reader.Traits().Selective {
		s.unexpect = file.expect(part.Start, part.End-part.Start)
	}
	scan, err := file.Scan(part.Range)
	if err != nil {
		s.unexpect()
		file.close()
		return nil, err
	}
	s.opener.compareHeader(s.split, part, file)
	s.file, s.scan = file, scan
	return scan, nil
}

// finishPart vouches for what was read only if the file is still unchanged.
func (s *Stream) finishPart() error {
	if err := s.file.recheck(); err != nil {
		return err
	}
	from, to := s.scan.Span()
	s.spans = append(s.spans, span{s.scan.Count(), from, to})
	s.next++
	return s.Close()
}

func (s *Stream) Read(p []byte) (int, error) {
	if len(s.header) > 0 {
		n := copy(p, s.header)
		s.header = s.header[n:]
		return n, nil
	}
	for {
		scan, err := s.scanner()
		if err != nil {
			return 0, err
		}
		if n, err := scan.Read(p); !errors.Is(err, io.EOF) {
			return n, err
		}
		if err := s.finishPart(); err != nil {
			return 0, err
		}
	}
}

// WriteTo writes what Read would give, without its copy.
func (s *Stream) WriteTo(w io.Writer) (total int64, err error) {
	if len(s.header) > 0 {
		n, err := w.Write(s.header)
		if total, s.header = int64(n), s.header[n:]; err != nil {
			return total, err
		}
	}
	for s.next < len(s.split.Parts) {
		scan, err := s.scanner()
		if err != nil {
			return total, err
		}
		n, err := scan.WriteTo(w)
		if total += n; err != nil {
			return total, err
		}
		if err := s.finishPart(); err != nil {
			return total, err
		}
	}
	return total, nil
}

// Records is the number of records in the parts read to their end, less headers.
func (s *Stream) Records() (n int64) {
	for _, span := range s.spans {
		n += span.records
	}
	return n
}

// Close releases the open file.
func (s *Stream) Close() error {
	if s.scan != nil {
		s.scan.Close()
		s.unexpect()
		s.file.close()
		s.scan, s.file = nil, nil
	}
	return nil
}
