package route

import (
	"bytes"
	"slices"
	"strings"
)

var bom = []byte("\xef\xbb\xbf")

// separators are what may part CSV fields when none is named; the first wins a tie.
const separators = "\t;|,"

// guessSeparator returns the commonest separator outside quotes, or nil.
func guessSeparator(line []byte) []byte {
	var counts [len(separators)]int
	quoted, last := false, byte(',')
	for _, c := range line {
		if c == '"' {
			quoted = !quoted && (last == '"' || strings.IndexByte(separators, last) >= 0)
		} else if i := strings.IndexByte(separators, c); i >= 0 && !quoted {
			counts[i]++
		}
		last = c
	}
	most := slices.Max(counts[:])
	if most == 0 {
		return nil
	}
	return []byte{separators[slices.Index(counts[:], most)]}
}

// closingQuote returns the index of the first quote that is not doubled, or -1.
func closingQuote(text []byte) int {
	for at := 0; ; at += 2 {
		i := bytes.IndexByte(text[at:], '"')
		if i < 0 {
			return -1
		}
		if at += i; at+1 == len(text) || text[at+1] != '"' {
			return at
		}
	}
}

// endsInQuote reports whether a line, which may itself start inside quotes,
// ends inside them. A quote opens only at the start of a field.
func endsInQuote(line, separator []byte, quoted bool) bool {
	for at := 0; ; quoted = !quoted {
		if quoted {
			i := closingQuote(line[at:])
			if i < 0 {
				return true
			}
			at += i + 1
			continue
		}
		for from, opens := at, false; !opens; at++ {
			i := bytes.IndexByte(line[at:], '"')
			if i < 0 {
				return false
			}
			at += i
			opens = at == 0 || bytes.HasSuffix(line[from:at], separator)
		}
	}
}

// cutField cuts a row after its first field, which keeps its quotes.
func cutField(row, separator []byte) (field, rest []byte, more bool) {
	from := 0
	if len(row) > 0 && row[0] == '"' {
		from = closingQuote(row[1:]) + 2
	}
	i := bytes.Index(row[from:], separator)
	if i < 0 {
		return row, nil, false
	}
	return row[:from+i], row[from+i+len(separator):], true
}

func unquote(field []byte) []byte {
	if len(field) < 2 || field[0] != '"' || closingQuote(field[1:]) != len(field)-2 {
		return field
	}
	if field = field[1 : len(field)-1]; bytes.IndexByte(field, '"') < 0 {
		return field
	}
	return bytes.ReplaceAll(field, []byte(`""`), []byte(`"`))
}

// columnNamed returns a header's column, counted from 1, or 0.
func columnNamed(name string, header, separator []byte) (found int) {
	for column, more := 1, true; more; column++ {
		var field []byte
		field, header, more = cutField(header, separator)
		switch title := string(bytes.TrimSpace(unquote(field))); {
		case title == name:
			return column
		case found == 0 && strings.EqualFold(title, name):
			found = column // unless one has the very name
		}
	}
	return found
}
