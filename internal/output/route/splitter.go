package route

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// A Dialect says how one writer's records are laid out.
type Dialect struct {
	// End is the byte that ends a record.
	End byte
	// Column is the CSV column that holds the key: a number from 1, or a name.
	// If it is empty, the key is cut off at the first TAB.
	Column string
	// Separator parts CSV fields. If it is empty, the header or first row decides.
	Separator string
	// InputHeader is the input's header row. If Repeated, each split starts
	// with it, so it is not data wherever it appears.
	InputHeader string
	Repeated    bool
	// OwnHeader is the row that the output puts atop each file. It is not data
	// as a writer's first row.
	OwnHeader string
}

// Check reports a Column that the known header lacks.
func (d Dialect) Check() error {
	if header := d.header(); d.Column != "" && len(header) > 0 {
		_, err := d.column(header, d.separator(header))
		return err
	}
	return nil
}

func (d Dialect) header() []byte { return []byte(cmp.Or(d.OwnHeader, d.InputHeader)) }

func (d Dialect) separator(firstRow []byte) []byte {
	if d.Separator != "" {
		return []byte(d.Separator)
	}
	ofHeader, ofRow := guessSeparator(d.header()), guessSeparator(firstRow)
	switch {
	case ofHeader != nil && (ofRow == nil || bytes.Contains(firstRow, ofHeader) || firstRow[0] == '"'):
		return ofHeader
	case ofRow != nil && (ofHeader != nil || len(d.header()) == 0):
		return ofRow
	}
	return []byte(",")
}

func (d Dialect) column(header, separator []byte) (int, error) {
	if n, err := strconv.Atoi(d.Column); err == nil {
		return n, nil
	}
	if n := columnNamed(d.Column, header, separator); n > 0 {
		return n, nil
	}
	return 0, fmt.Errorf("route-by: no column %q in the header %.200q; give its number, or the input's header with --header", d.Column, header)
}

// row returns a record without its end.
func (d *Dialect) row(record []byte) []byte {
	n := len(record) - 1
	if n > 0 && record[n-1] == '\r' && d.End == '\n' {
		n--
	}
	return record[:n]
}

func (d *Dialect) isHeader(record []byte, first bool) bool {
	// No writer passes on a header that the input has dropped.
	unseen := d.OwnHeader == d.InputHeader && !d.Repeated
	if first && d.OwnHeader != "" && !unseen && string(bytes.TrimPrefix(d.row(record), bom)) == d.OwnHeader {
		return true
	}
	return d.Repeated && d.InputHeader != "" && string(d.row(record)) == d.InputHeader
}

// A splitter finds the key of each record written to it, and drops header rows.
type splitter struct {
	Records
	dialect   Dialect
	emit      func(key, record []byte) error
	started   bool
	separator []byte
	column    int
	quoted    bool
}

// newSplitter returns a splitter that calls emit, which must keep neither slice.
func newSplitter(d Dialect, emit func(key, record []byte) error) *splitter {
	s := &splitter{Records: Records{End: d.End}, dialect: d, emit: emit}
	s.Emit = s.cutAtTab
	if d.Column != "" {
		s.Emit, s.inQuote = s.pickColumn, s.scanQuotes
	}
	return s
}

// WithoutHeaders returns a writer that passes records on to w, but for header rows.
func WithoutHeaders(d Dialect, w io.Writer) io.WriteCloser {
	s := &splitter{Records: Records{End: d.End}, dialect: d}
	if strings.Contains(d.InputHeader+d.OwnHeader, "\n") {
		s.inQuote = s.scanQuotes
	}
	s.Emit = func(record []byte) (err error) {
		if !s.dialect.isHeader(record, !s.started) {
			_, err = w.Write(record)
		}
		s.started = true
		return err
	}
	return s
}

func (s *splitter) cutAtTab(record []byte) error {
	first := !s.started
	s.started = true
	key, rest := record[:len(record)-1], record[len(record)-1:]
	if tab := bytes.IndexByte(record, '\t'); tab >= 0 {
		key, rest = record[:tab], record[tab+1:]
	}
	if s.dialect.isHeader(record, first) || s.dialect.isHeader(rest, first) {
		return nil
	}
	return s.emit(key, rest)
}

func (s *splitter) scanQuotes(line []byte) bool {
	if !s.started && !s.quoted {
		line = bytes.TrimPrefix(line, bom)
		s.separator = s.dialect.separator(line)
	}
	s.quoted = s.End == '\n' && endsInQuote(line, s.separator, s.quoted)
	return s.quoted
}

func (s *splitter) pickColumn(record []byte) error {
	first := !s.started
	if first {
		record = bytes.TrimPrefix(record, bom)
	}
	row := s.dialect.row(record)
	if len(row) == 0 || row[0] == ' ' && len(bytes.TrimLeft(row, " ")) == 0 {
		return nil // a blank line is no CSV row
	}
	if first {
		s.started = true
		if isHeader, err := s.findColumn(row); isHeader || err != nil {
			return err
		}
	}
	if s.dialect.isHeader(record, first) {
		return nil
	}
	var field []byte
	for n, more := 0, true; n < s.column; n++ {
		if !more {
			return fmt.Errorf("route-by: no column %d in a row of %d parted by %q", s.column, n, s.separator)
		}
		field, row, more = cutField(row, s.separator)
	}
	return s.emit(unquote(field), record)
}

// findColumn takes the first row as the header if the column has a name and no
// header is known.
func (s *splitter) findColumn(firstRow []byte) (isHeader bool, err error) {
	header := s.dialect.header()
	if _, notNumber := strconv.Atoi(s.dialect.Column); notNumber != nil && len(header) == 0 {
		header, isHeader = firstRow, true
	}
	s.column, err = s.dialect.column(header, s.dialect.separator(header))
	return isHeader, err
}
