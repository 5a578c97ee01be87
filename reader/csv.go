package reader

import (
	"bytes"
	"errors"
)

// csvRows ends a record at each line end outside quotes. A quote opens only at
// the start of a field, so the one in `5" pipe` is data.
type csvRows struct {
	ends      lineEnds
	separator string
}

var errUnclosedQuote = errors.New("a quote in this record is never closed; if it is no CSV quote, set separator, or use --format text")

func (c csvRows) frame(data []byte, atEOF bool) frame {
	end := c.ends.index(data)
	for at := 0; ; {
		line := data
		if end >= 0 {
			line = data[:end]
		}
		quote := indexQuote(line, at)
		if quote < 0 {
			return endAt(data, end, atEOF)
		}
		if at = quote + 1; !c.startsField(data[:quote]) {
			continue
		}
		if at = pastClosingQuote(data, at); at < 0 {
			fr := tail(data, 0, atEOF)
			fr.fault = errUnclosedQuote
			return fr
		}
		if 0 <= end && end < at {
			if end = c.ends.index(data[at:]); end >= 0 {
				end += at
			}
		}
	}
}

func (c csvRows) startsField(before []byte) bool {
	n := len(before)
	switch {
	case n == 0:
		return true
	case c.separator != "":
		return n >= len(c.separator) && string(before[n-len(c.separator):]) == c.separator
	}
	last := before[n-1]
	return last == ',' || last == ';' || last == '\t' || last == '|'
}

// pastClosingQuote is -1 if data ends inside the quotes that are open at at.
func pastClosingQuote(data []byte, at int) int {
	for {
		if at = indexQuote(data, at) + 1; at == 0 {
			return -1
		}
		if at == len(data) || data[at] != '"' {
			return at
		}
		at++
	}
}

func indexQuote(data []byte, from int) int {
	i := bytes.IndexByte(data[from:], '"')
	if i < 0 {
		return -1
	}
	return from + i
}
