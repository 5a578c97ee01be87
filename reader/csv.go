package reader

import (
	"errors"
	"path"
	"strings"

	"mrfs/internal/format/dialect"
)

var csvFormat = format{
	name: "csv", keys: []string{"separator", "quote", "escape"}, extensions: []string{".csv"},
	impliedBy: func(o Options) bool { return o.Escape != "" || o.Quote != "" && o.Quote != noQuote },
	validate:  validateQuoting, requires: requireCSVSeparator, scan: scanFrames, framing: csvFraming,
	text: true, verbatim: true, needsIndex: true, overrun: "look for an unclosed quote",
	Traits: Traits{Columns: true, HoldsLineEnds: true, Noun: "row"},
}

const noQuote = "none"

// isPipedCSV finds a table that has no name to say what it is. With TABs it stays
// text, as a .tsv does.
func isPipedCSV(src Source, asText Options) bool {
	if !asText.Table || !isDescriptor(src.Name) || asText.groupsLines() || asText.Delimiter != "" {
		return false
	}
	src.Guessed = nil
	glance, err := NewFile(src, asText).Glance()
	return err == nil && glance.Dialect.Width > 1 && glance.Dialect.Input.Separator != "\t"
}

// isDescriptor finds the paths that shells give to standard input and to <(…).
func isDescriptor(name string) bool {
	return name == "/dev/stdin" || path.Dir(name) == "/dev/fd" || path.Dir(name) == "/proc/self/fd"
}

func validateQuoting(o Options) error {
	unfit := func(value string) bool { return len(value) > 1 || strings.ContainsAny(value, "\x00\r\n") }
	switch {
	case o.Quote != noQuote && unfit(o.Quote):
		return errors.New("quote must be none, or one byte that is no line end or NUL")
	case unfit(o.Escape):
		return errors.New("escape must be one byte that is no line end or NUL")
	}
	return nil
}

func requireCSVSeparator(o Options) error {
	d := o.dialect()
	for _, c := range []byte(o.Separator) {
		if c == '\r' || c == '\n' || c != 0 && (c == d.Quote || c == d.Escape) {
			return errors.New("a CSV separator cannot hold a quote or a line end, nor the escape")
		}
	}
	return nil
}

// dialect is as much of one as the options tell.
func (o Options) dialect() dialect.Dialect {
	d := dialect.Dialect{Separator: o.Separator, Quote: '"', OneLine: !o.format().HoldsLineEnds}
	if o.Quote == noQuote {
		d.Quote = 0
	} else if o.Quote != "" {
		d.Quote = o.Quote[0]
	}
	// To Spark, an escape that is the quote means that quotes are doubled.
	if o.Escape != "" && o.Escape[0] != d.Quote {
		d.Escape = o.Escape[0]
	}
	return d
}

func (o Options) quotingGiven() bool { return o.Quote != "" || o.Escape != "" }

func csvFraming(o Options, ends lineEnds) framing {
	rows := &csvRows{Dialect: o.dialect(), indexEnd: ends.index, dropsCR: ends == onlyLF && o.Newline != "lf"}
	rows.unclosed = errors.New("a quote in this record is never closed")
	if !o.quotingGiven() {
		rows.mindsStrays, rows.unclosed = true, errors.New(rows.unclosed.Error()+"; "+dialect.StrayAdvice)
	}
	return framing{frame: rows.frame, whole: rows.whole, anchorBack: 1, ends: ends}
}

// csvRows ends a record at each line end outside quotes.
type csvRows struct {
	dialect.Dialect
	indexEnd func(data []byte) int
	// dropsCR lets CRLF end a row where a bare CR does not.
	dropsCR     bool
	mindsStrays bool
	unclosed    error
}

func (c *csvRows) frame(data []byte, atEOF bool) frame {
	end := c.RowEnd(data, c.indexEnd)
	fr := endAt(data, end.At, atEOF)
	switch {
	case end.Open:
		fr.fault = c.unclosed
	case end.At >= 0 && c.dropsCR:
		fr.value = len(c.TrimCR(data[:end.At]))
		fr.altered = fr.value < end.At
	case fr.length == 0 && c.dropsCR:
		fr.value = len(c.TrimCR(data))
	}
	if end.Stray && c.mindsStrays {
		fr.doubt = &strayQuote
	}
	return fr
}

var strayQuote = doubt{"in this row, text follows a closing quote", dialect.StrayAdvice}

func (c *csvRows) whole(data []byte) (length int, count int64) { return c.WholeRows(data, c.dropsCR) }
