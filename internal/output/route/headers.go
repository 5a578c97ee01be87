package route

import (
	"bytes"
	"cmp"
	"io"
)

// This file drops the headers that writers pass on without the option table. There
// a header can be told only by its text.

var bom = []byte("\xef\xbb\xbf")

// A headerFilter passes rows on to emit, but for those that make up a header. A
// header may be several rows, so rows that begin one are held until that is settled.
type headerFilter struct {
	dialect *Dialect
	emit    func(row, written []byte) error
	// atStart is dropped only before any data, and anywhere wherever it stands.
	atStart, anywhere [][]byte
	held              []heldRow
	started           bool
}

type heldRow struct {
	written []byte
	length  int // less its end
}

// newHeaderFilter takes the function that cuts a header into rows.
func newHeaderFilter(d *Dialect, rowsOf func(header string) [][]byte) *headerFilter {
	f := &headerFilter{dialect: d}
	if d.Unchanged {
		return f
	}
	// No writer passes on a header that the input has dropped.
	if d.OwnHeader != "" && (d.OwnHeader != d.InputHeader || d.Repeated) {
		f.atStart = rowsOf(d.OwnHeader)
	}
	if d.InputHeader != "" && d.Repeated {
		f.anywhere = rowsOf(d.InputHeader)
	}
	return f
}

func (d *Dialect) lines(header string) (rows [][]byte) {
	for line := range bytes.SplitAfterSeq(append([]byte(header), d.End), []byte{d.End}) {
		if len(line) > 0 {
			rows = append(rows, d.row(line))
		}
	}
	return rows
}

// continues reports whether the held rows and this one are the start of a header.
func (f *headerFilter) continues(header [][]byte, row []byte) bool {
	if len(f.held) >= len(header) || !bytes.Equal(row, header[len(f.held)]) {
		return false
	}
	// Both headers may have begun alike, and this one's last held row tells them apart.
	last := len(f.held) - 1
	return last < 0 || bytes.Equal(bytes.TrimPrefix(f.held[last].written[:f.held[last].length], bom), header[last])
}

// drops reports whether a row by itself is a header here.
func (f *headerFilter) drops(row []byte) bool {
	isHeader := func(header [][]byte) bool { return len(header) == 1 && bytes.Equal(row, header[0]) }
	if !isHeader(f.anywhere) && (f.started || !isHeader(f.atStart)) {
		return false
	}
	f.sawHeader()
	return true
}

// sawHeader notes that the writer has passed on a header. One that it saw once and
// wrote first cannot come again.
func (f *headerFilter) sawHeader() {
	if !f.started && f.dialect.OneSplit {
		f.anywhere = nil
	}
	f.started, f.held = true, nil
}

func (f *headerFilter) take(row, written []byte) error {
	candidate, header := row, f.anywhere
	if !f.started {
		candidate = bytes.TrimPrefix(row, bom)
		if f.continues(f.atStart, candidate) {
			header = f.atStart
		}
		if d := f.dialect; d.Unchanged && d.MayHaveHeader && d.OwnHeader != "" && string(candidate) == d.OwnHeader {
			d.warn("the first row equals --out-header, and is kept as data; if it is the file's header add --header drop, and if not, --header none")
		}
	}
	switch continues := f.continues(header, candidate); {
	case continues && len(f.held)+1 == len(header):
		f.sawHeader()
		return nil
	case continues:
		f.held = append(f.held, heldRow{bytes.Clone(written), len(row)})
		return nil
	case f.held != nil:
		if err := f.release(); err != nil {
			return err
		}
		return f.take(row, written)
	}
	err := f.emit(row, written)
	f.started = true
	return err
}

// release passes on the rows that only began like a header.
func (f *headerFilter) release() error {
	held := f.held
	f.held, f.started = nil, true
	for _, r := range held {
		if err := f.emit(r.written[:r.length], r.written); err != nil {
			return err
		}
	}
	return nil
}

// A filtered writer feeds a headerFilter, which it empties at its end.
type filtered struct {
	io.WriteCloser
	filter *headerFilter
}

func (w filtered) Close() error {
	err := w.WriteCloser.Close()
	return cmp.Or(err, w.filter.release())
}

func (f *headerFilter) byLines() io.WriteCloser {
	return filtered{&Records{End: f.dialect.End, Emit: func(record []byte) error { return f.take(f.dialect.row(record), record) }}, f}
}

// A skipper drops the first bytes that are written to it.
type skipper struct {
	io.WriteCloser
	left int
}

// skippingHeader drops the header that unchanged records start with.
func (d *Dialect) skippingHeader(w io.WriteCloser) io.WriteCloser {
	if d.Header == "" {
		return w
	}
	return &skipper{w, len(d.Header)}
}

func (s *skipper) Write(p []byte) (int, error) {
	skipped := min(s.left, len(p))
	s.left -= skipped
	n, err := s.WriteCloser.Write(p[skipped:])
	return skipped + n, err
}
