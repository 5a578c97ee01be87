package dialect

import (
	"bytes"
	"regexp"
	"strings"
)

// SampleSize is how much of a file's start is worth showing to [Guess].
const SampleSize = 16 << 10

const sampleRows = 50

// sample cuts the first rows that are not blank out of a file's start. The last
// is left out if it may go on, unless it is the only one.
func (d Dialect) sample(data []byte) (rows [][]byte) {
	indexEnd := func(data []byte) int { return bytes.IndexAny(data, "\r\n") }
	for whole := len(data) < SampleSize; len(data) > 0 && len(rows) < sampleRows; {
		end := d.RowEnd(data, indexEnd).At
		if end < 0 {
			if whole || len(rows) == 0 {
				rows = append(rows, data)
			}
			break
		}
		if end > 0 {
			rows = append(rows, data[:end])
		}
		data = data[end+1:]
	}
	return rows
}

// commonWidth returns the number of fields, above 1, that the most rows have,
// and how many have it. A row with text after a closing quote counts for nothing.
func (d Dialect) commonWidth(rows [][]byte) (width, agreeing int) {
	counts, fields := map[int]int{}, Fields{Dialect: d}
	width = 1
	for _, row := range rows {
		fields.Cut(row)
		if n := fields.Len(); n > 1 && !fields.Stray() {
			if counts[n]++; counts[n] > agreeing {
				width, agreeing = n, counts[n]
			}
		}
	}
	return width, agreeing
}

// Guess gives d a separator if it has none, from the first rows of a file or
// stream. It also returns their usual number of fields.
//
// Of , ; TAB and | it takes one that the first row has, and among those the one
// that gives the most rows one width, and then the most fields. TAB needs no more
// fields than another, since values seldom hold one.
func Guess(d Dialect, start []byte) (_ Dialect, width int) {
	rows := d.sample(start)
	if d.Separator != "" {
		width, _ = d.commonWidth(rows)
		return d, width
	}
	best, bestScore := d, 0
	best.Separator, width = ",", 1
	for _, separator := range usual {
		d.Separator = string(separator)
		n, score := d.commonWidth(rows)
		if len(rows) > 0 && d.Width(rows[0]) > 1 {
			score += len(rows) / 2
			n = max(n, 2)
		}
		if score > bestScore || score == bestScore && n > width && best.Separator != "\t" {
			best, bestScore, width = d, score, n
		}
	}
	return best, width
}

// noHeader matches what spreadsheets put above a header: a blank row, or Excel's hint.
var noHeader = regexp.MustCompile(`^("?sep=."?|[\s,;|]*)$`)

// NamesNothing reports whether a line is a blank row or Excel's hint at the separator.
func NamesNothing(line []byte) bool { return noHeader.Match(line) }

// LooksLikeTitle reports whether a file's first record is a title, a comment or a
// blank row rather than the header of the rows that follow it.
func (d Dialect) LooksLikeTitle(first, following []byte) bool {
	if NamesNothing(first) {
		return true
	}
	rows := d.sample(following)
	width, agreeing := d.commonWidth(rows)
	if width == 1 || 2*agreeing <= len(rows) {
		return isComment(first) && len(rows) > 0 && isComment(rows[0])
	}
	cells := d.Values(first)
	switch {
	case len(cells) == 1, len(cells) < width-1: // R leaves out the name of the first column
		return true
	case isComment(first):
		return len(cells) != width || isComment(rows[0])
	}
	return strings.Join(cells[1:], "") == "" // a spreadsheet pads a title to the table's width
}

func isComment(line []byte) bool {
	return bytes.HasPrefix(line, []byte("#")) || bytes.HasPrefix(line, []byte("//"))
}
