// Package dialect holds the rules of CSV and its kin, for everything in mrfs that
// reads or writes rows.
//
// A [Dialect] says where a row ends and where its [Fields] lie. [Guess] decides a
// file's separator from its first rows. A [Cutter] finds the rows in what a tool
// writes, and under the option table their [Header].
package dialect

import (
	"bytes"
	"strings"
)

// A Dialect is one way to write rows.
//
// A quote opens only at the start of a field, so the one in `5" pipe` is data.
// Inside quotes, a doubled quote stands for one.
type Dialect struct {
	// Separator parts the fields. While it is empty, a quote may open after any
	// of the usual ones.
	Separator string
	// Quote is 0 if nothing is quoted.
	Quote byte
	// Escape, unless it is 0, makes the next byte data, inside quotes or not.
	Escape byte
	// OneLine makes each line a row, so a quote that does not close its field on
	// that line is data.
	OneLine bool
}

// CSV is the dialect of RFC 4180.
var CSV = Dialect{Separator: ",", Quote: '"'}

// usual are the separators that need not be named. The first wins a tie.
const usual = "\t;|,"

// Suffix ends the name of a file in this dialect.
func (d Dialect) Suffix() string {
	if d.Separator == "\t" {
		return ".tsv"
	}
	return ".csv"
}

// escaped reports whether data[i] is data because of the escape before it.
func (d *Dialect) escaped(data []byte, i int) bool {
	if d.Escape == 0 {
		return false
	}
	from := i
	for from > 0 && data[from-1] == d.Escape {
		from--
	}
	return (i-from)%2 == 1
}

// nextQuote finds the first quote from an index on that is not escaped, or is -1.
func (d *Dialect) nextQuote(data []byte, from int) int {
	for d.Quote != 0 {
		i := bytes.IndexByte(data[from:], d.Quote)
		if i < 0 {
			break
		}
		if !d.escaped(data, from+i) {
			return from + i
		}
		from += i + 1
	}
	return -1
}

// pastClosingQuote is -1 if data ends inside the quotes that are open at from.
func (d *Dialect) pastClosingQuote(data []byte, from int) int {
	for {
		past := d.nextQuote(data, from) + 1
		if past == 0 {
			return -1
		}
		if past == len(data) || data[past] != d.Quote {
			return past
		}
		from = past + 1
	}
}

// startsField reports whether a field starts after the first bytes of a row.
func (d *Dialect) startsField(before []byte) bool {
	n := len(before)
	if n == 0 {
		return true
	}
	if d.Separator == "" {
		return strings.IndexByte(usual, before[n-1]) >= 0 && !d.escaped(before, n-1)
	}
	at := n - len(d.Separator)
	return at >= 0 && string(before[at:]) == d.Separator && !d.escaped(before, at)
}

// endsField reports whether rest, which follows a closing quote, may do so.
func (d *Dialect) endsField(rest []byte) bool {
	switch {
	case len(rest) == 0 || rest[0] == '\n' || rest[0] == '\r':
		return true
	case d.Separator == "":
		return strings.IndexByte(usual, rest[0]) >= 0
	}
	return len(rest) >= len(d.Separator) && string(rest[:len(d.Separator)]) == d.Separator
}

// TrimCR drops the CR of a CRLF from a row that has lost its LF.
func (d *Dialect) TrimCR(row []byte) []byte {
	if n := len(row) - 1; n >= 0 && row[n] == '\r' && !d.escaped(row, n) {
		return row[:n]
	}
	return row
}

// AppendField appends a value as a field, with quotes or escapes only if it needs them.
func (d *Dialect) AppendField(dst, value []byte) []byte {
	switch {
	case !d.needsQuoting(value):
		return append(dst, value...)
	case d.Quote != 0:
		return d.AppendQuoted(dst, value)
	}
	for _, c := range value {
		if d.Escape != 0 && (c == d.Escape || c == '\n' || c == '\r' || c == d.Separator[0]) {
			dst = append(dst, d.Escape)
		}
		dst = append(dst, c)
	}
	return dst
}

func (d *Dialect) needsQuoting(value []byte) bool {
	separator, quote, escape := d.Separator[0], d.Quote, d.Escape
	if d.OneLine {
		// Tools that read lines know no quotes, so one is left alone where that is safe.
		if len(value) > 1 && value[0] == quote && value[len(value)-1] == quote {
			return true
		}
		quote = 0
	}
	for _, c := range value {
		if c == separator || c == '\n' || c == '\r' || c != 0 && (c == quote || c == escape) {
			return true
		}
	}
	return false
}

// AppendQuoted appends a value between quotes, which the dialect must have.
func (d *Dialect) AppendQuoted(dst, value []byte) []byte {
	guard := d.Quote
	if d.Escape != 0 {
		guard = d.Escape
	}
	dst = append(dst, d.Quote)
	for _, c := range value {
		if c == d.Quote || c == guard {
			dst = append(dst, guard)
		}
		dst = append(dst, c)
	}
	return append(dst, d.Quote)
}
