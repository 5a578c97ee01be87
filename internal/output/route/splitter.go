package route

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"mrfs/internal/format/dialect"
)

// A Dialect says how one writer's records are laid out.
type Dialect struct {
	// End is the byte that ends a record.
	End byte
	// Column holds the key: a number from 1, or a name. Further are the columns of
	// the route's {col:…}. With neither, the key is the first field, and is cut off.
	Column  string
	Further []string
	// Rules are those of the input's rows.
	Rules dialect.Rules
	// Table makes each writer's first record its header, and no other.
	Table bool
	// InputHeader is the input's header. If Repeated, each split starts with
	// it, so a writer may pass it on.
	InputHeader string
	Repeated    bool
	// OwnHeader is the row that the output puts atop each file. It is not data
	// as a writer's first row.
	OwnHeader string

	Origin
	// Found, if set, is told the writer's header under Table. Otherwise it is told the
	// dialect, in a Header with no Row, if the records prove to be rows.
	Found func(dialect.Header) error
}

// An Origin is what is known of where a writer's records come from.
type Origin struct {
	// Unchanged means that they are the input's own, with no command between. They
	// then start with Header, which may be empty, and all the rest are data.
	Unchanged bool
	Header    string
	// Dialect is set if they are unchanged rows that may hold line ends.
	Dialect dialect.Dialect
	// OneSplit means that a command made them of one split, and so saw one header.
	OneSplit bool
	// MayHaveHeader means that they start a file, and the option header was not given.
	MayHaveHeader bool
	// Warn, if set, gets warnings. Each tells of a problem and, after a semicolon, the option that helps.
	Warn func(message string)
}

func (d *Dialect) warn(format string, args ...any) {
	if d.Warn != nil {
		d.Warn(fmt.Sprintf(format, args...))
	}
}

func (d *Dialect) found(h dialect.Header) error {
	if d.Found == nil {
		return nil
	}
	return d.Found(h)
}

func (d *Dialect) picksColumns() bool { return d.Column != "" || len(d.Further) > 0 }

// An emitter takes a record and its key, and must keep neither.
type emitter func(key, record []byte) error

// newSplitter returns a writer that finds the key of each record, and drops headers.
func newSplitter(d Dialect, emit emitter) io.WriteCloser {
	switch {
	case d.Table:
		return newTableRouter(&d, emit)
	case d.picksColumns():
		return d.skippingHeader(newRowRouter(&d, emit))
	}
	headers := newHeaderFilter(&d, d.lines)
	headers.emit = func(_, record []byte) error {
		key, rest := record[:len(record)-1], record[len(record)-1:]
		if tab := bytes.IndexByte(record, '\t'); tab >= 0 {
			key, rest = record[:tab], record[tab+1:]
		}
		if headers.drops(d.row(rest)) {
			return nil
		}
		return emit(key, rest)
	}
	return d.skippingHeader(headers.byLines())
}

// WithoutHeaders returns a writer that passes records on to w, but for headers.
// Under Table it gives Found the header, and ends each row with a bare End.
func WithoutHeaders(d Dialect, w io.Writer) io.WriteCloser {
	write := func(p []byte) error {
		_, err := w.Write(p)
		return err
	}
	if d.Table {
		var ended []byte
		return &dialect.Cutter{Rules: d.Rules, End: d.End, Header: d.found, Rows: write, Row: func(row, written []byte) error {
			return write(withBareEnd(&ended, row, written))
		}}
	}
	headers := newHeaderFilter(&d, d.lines)
	headers.emit = func(_, record []byte) error { return write(record) }
	return d.skippingHeader(headers.byLines())
}

// withBareEnd returns a row as written, less the CR of a CRLF. It may use scratch.
func withBareEnd(scratch *[]byte, row, written []byte) []byte {
	if len(written) == len(row)+1 {
		return written
	}
	*scratch = append(append((*scratch)[:0], row...), written[len(written)-1])
	return *scratch
}

// row returns a record without its end.
func (d *Dialect) row(record []byte) []byte {
	n := len(record) - 1
	if n > 0 && record[n-1] == '\r' && d.End == '\n' {
		n--
	}
	return record[:n]
}

// Check reports a column that the known header lacks.
func (d Dialect) Check() error {
	if known := d.knownHeader(); known.Row != "" {
		_, err := d.findColumns(known)
		return err
	}
	return nil
}

// knownHeader names the columns of a writer that writes no header of its own.
func (d *Dialect) knownHeader() dialect.Header {
	row := []byte(cmp.Or(d.OwnHeader, d.InputHeader))
	if d.Rules.HeaderMatch != "" {
		row = row[bytes.LastIndexByte(row, d.End)+1:]
	}
	return dialect.Header{Row: string(row), Dialect: d.Rules.DialectOf(row)}
}
