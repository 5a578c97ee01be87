package reader

import (
	"bytes"
	"errors"
	"io"
	"sort"
	"strconv"
	"strings"

	"mrfs/internal/codec"
)

// A Record is valid until its Scanner moves on.
type Record struct {
	// Key and Value are the exact bytes. Key is nil in a format without keys.
	Key, Value []byte
	// Stream, if set, gives the value instead: it may be of any length.
	Stream io.Reader
	// Offset is Hadoop's key for text: Start, but counting from before a BOM.
	Offset int64
	// Start and End are the record's decoded bytes, its terminator included.
	Start, End int64
	// Framed is those bytes, in a text or fixed format.
	Framed []byte
	// Anchor is the stored offset that decides which range owns the record.
	Anchor int64
	// Unterminated marks a last record that the file's end cuts off.
	Unterminated bool
}

// A Scanner gives the records of a range, less a header: one by one from Next,
// or rendered from Read and WriteTo.
type Scanner struct {
	file     *File
	records  records
	record   Record
	count    int64
	limit    int64
	from, to int64
	end      string
	keyEnd   string
	keyPath  string

	rendered []byte
	unread   []byte
	stream   io.Reader
	err      error
}

// Scan opens a range. The caller must close the Scanner.
func (f *File) Scan(r Range) (*Scanner, error) {
	if pinner, ok := f.seeker.(codec.Pinner); ok && r.Checkpoint != "" {
		pinner.Adopt(r.Checkpoint)
	}
	if err := f.sniff(); err != nil {
		return nil, err
	}
	return f.scan(r)
}

var escapeField = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)

func (f *File) scan(r Range) (*Scanner, error) {
	if f.opts.Decode != "" {
		r.End = max(r.End, 1) // even an empty file may decode to records, whose anchor is 0
	}
	records, err := f.format.scan(f, r)
	if err != nil {
		return nil, err
	}
	if err := f.skipEarlier(records); err != nil {
		records.close()
		return nil, err
	}
	return f.newScanner(records, r), nil
}

func (f *File) newScanner(records records, r Range) *Scanner {
	s := &Scanner{file: f, records: records, limit: r.Limit, end: f.opts.RecordEnd(), keyEnd: f.opts.keyEnd()}
	if f.opts.Key == "path" {
		s.keyPath = escapeField.Replace(f.src.Name) + s.keyEnd
	}
	return s
}

// Next returns io.EOF after the last record.
func (s *Scanner) Next() (*Record, error) {
	if s.limit > 0 && s.count == s.limit {
		return nil, io.EOF
	}
	if err := s.records.next(&s.record); err != nil {
		return nil, err
	}
	if s.count++; s.count == 1 {
		s.from = s.record.Offset
	}
	s.to = s.record.End
	return &s.record, nil
}

// Count is the number of records given so far.
func (s *Scanner) Count() int64 { return s.count }

// Span is the decoded bytes that the records given so far lie in.
func (s *Scanner) Span() (from, to int64) { return s.from, s.to }

// frames is nil unless the format has a framing and the range may have records.
func (s *Scanner) frames() *frames {
	records := s.records
	if kv, ok := records.(keyValues); ok {
		records = kv.records
	}
	if text, ok := records.(*frames); ok && text.w != nil {
		return text
	}
	return nil
}

// Mark returns the place from which Next will read on. Only text has marks.
func (s *Scanner) Mark() (m Mark, found bool) {
	if text := s.frames(); text != nil {
		return text.mark(), true
	}
	return Mark{}, false
}

// Altered reports whether a scan of this file has met a record that is not shown as it is stored.
func (s *Scanner) Altered() bool { return s.file.altered.Load() }

// Append renders the record that Next has just given, as Read would. If the
// record has a Stream, that must follow.
func (s *Scanner) Append(dst []byte) ([]byte, error) { return s.render(dst) }

// Block finds a codec's first block at or after a stored offset, if the Scanner
// has come to it: where it is stored, and its place among the records' offsets.
func (s *Scanner) Block(from int64) (stored, decoded int64, found bool) {
	text := s.frames()
	if text == nil || text.w.blocks == nil {
		return 0, 0, false
	}
	starts := text.w.blocks.starts
	i := sort.Search(len(starts), func(i int) bool { return starts[i].anchor >= from })
	if i == len(starts) {
		return 0, 0, false
	}
	return starts[i].anchor, starts[i].offset, true
}

// Close releases the decoder.
func (s *Scanner) Close() { s.records.close() }

var errNULInRecord = errors.New(`a record holds a NUL, which -z would make its end; if NUL ends this file's records, add --delimiter '\0'`)

// render appends the present record as a split shows it. It is the one renderer.
func (s *Scanner) render(dst []byte) ([]byte, error) {
	start := len(dst)
	switch s.file.opts.Key {
	case "offset":
		dst = append(strconv.AppendInt(dst, s.record.Offset, 10), s.keyEnd...)
	case "path":
		dst = append(dst, s.keyPath...)
	}
	dst = s.records.appendText(dst, &s.record)
	if s.end == "\x00" && bytes.IndexByte(dst[start:], 0) >= 0 {
		return dst[:start], s.file.errorAt(s.record.Offset, errNULInRecord)
	}
	return append(dst, s.end...), nil
}

// renderBatch refills unread, and may leave a stream to follow it.
func (s *Scanner) renderBatch() {
	const batch = 128 << 10
	s.rendered = s.rendered[:0]
	for len(s.rendered) < batch && s.err == nil && s.stream == nil {
		if records := s.takeRecords(); len(records) >= batch/4 && len(s.rendered) == 0 {
			s.unread = records // the window stays put until they are read
			return
		} else if records != nil {
			s.rendered = append(s.rendered, records...)
		} else if _, s.err = s.Next(); s.err == nil {
			s.rendered, s.err = s.render(s.rendered)
			s.stream = s.record.Stream
		}
	}
	s.unread = s.rendered
}

func (s *Scanner) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		switch {
		case s.stream != nil:
			n, err := s.stream.Read(p)
			if !errors.Is(err, io.EOF) {
				return n, err
			}
			s.stream = nil
		case s.err != nil:
			return 0, s.err
		default:
			s.renderBatch()
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// WriteTo writes what Read would give, without its copy.
func (s *Scanner) WriteTo(w io.Writer) (total int64, err error) {
	for {
		if len(s.unread) > 0 {
			n, err := w.Write(s.unread)
			s.unread = s.unread[n:]
			if total += int64(n); err != nil {
				return total, err
			}
		}
		if s.stream != nil {
			n, err := io.Copy(w, s.stream)
			if total += n; err != nil {
				return total, err
			}
			s.stream = nil
		}
		if s.err != nil {
			return total, ignoreEOF(s.err)
		}
		s.renderBatch()
	}
}
