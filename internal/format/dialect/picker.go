package dialect

import (
	"bytes"
	"fmt"
)

// StrayAdvice ends each warning of text after a closing quote.
const StrayAdvice = `if a backslash escapes quotes here, add --escape '\', or if quotes are data, --quote none`

// A Picker is Fields for those who pick columns out of rows. It warns, once for
// each cause, of a row in which they may not be where the header says.
type Picker struct {
	Fields
	width int
	warn  func(string)
	// Each is cleared by its warning.
	mindsWidth, mindsQuotes, mindsLines bool
	// backslashes may be escapes that the user has not named.
	backslashes bool
}

// NewPicker takes the number of columns in the rows' header, or 0 if they have
// none. The function warn may be nil.
func NewPicker(r Rules, d Dialect, width int, warn func(message string)) *Picker {
	return &Picker{
		Fields: Fields{Dialect: d, Single: width == 1}, width: width, warn: warn, backslashes: !r.QuotingGiven,
		mindsWidth: warn != nil && !r.SeparatorGiven, mindsQuotes: warn != nil && !r.QuotingGiven,
		mindsLines: warn != nil && d.OneLine && d.Quote != 0 && !r.LinesGiven,
	}
}

// Cut takes the next row, without its line end.
func (p *Picker) Cut(row []byte) {
	p.Fields.Cut(row)
	switch {
	case p.stray && p.mindsQuotes:
		p.mindsQuotes = false
		p.warn(fmt.Sprintf("the row %.100q has text after a closing quote; %s", row, StrayAdvice))
	case len(p.ends) < p.width && p.mindsLines && bytes.IndexByte(row, p.Quote) >= 0:
		p.mindsLines = false
		p.warn(fmt.Sprintf("the line %.100q has a quote and too few fields, and is taken as a row; if quoted fields hold line breaks, add --format csv", row))
	case p.width == 0 || len(p.ends) <= p.width || p.stray:
	case p.backslashes && p.Quote != 0 && bytes.Contains(row, []byte{'\\', p.Quote}):
		if p.mindsQuotes {
			p.warn(fmt.Sprintf("the row %.100q has %d fields and its header %d; %s", row, len(p.ends), p.width, StrayAdvice))
		}
		p.mindsQuotes = false
	case p.mindsWidth:
		p.mindsWidth = false
		p.warn(fmt.Sprintf("the row %.100q has %d fields and its header %d, so a column may be the wrong one; "+
			"name what parts the fields with --separator, as in ', ' where a space comes before a quote", row, len(p.ends), p.width))
	}
}

// Need fails if the row lacks a column, which counts from 0.
func (p *Picker) Need(column int) error {
	if column < len(p.ends) {
		return nil
	}
	return fmt.Errorf("no column %d in a row of %d parted by %q: %.100q", column+1, len(p.ends), p.Separator, p.row)
}

// IsBlank reports whether a line is no row. With one column it is an empty value.
func (p *Picker) IsBlank(line []byte) bool { return !p.Single && IsBlank(line) }

// IsBlank reports whether a line holds nothing but spaces.
func IsBlank(line []byte) bool {
	for _, c := range line {
		if c != ' ' {
			return false
		}
	}
	return true
}
