package reader

import (
	"bytes"
	"fmt"
	"regexp"
)

// startLines begins a record at each line that matches.
type startLines struct {
	ends  lineEnds
	start *regexp.Regexp
}

func (s startLines) frame(data []byte, atEOF bool) frame {
	record := s.ends.frame(data, atEOF)
	for record.length > 0 && !record.unfinished {
		rest := data[record.length:]
		if len(rest) == 0 && atEOF {
			break
		}
		line := s.ends.frame(rest, atEOF)
		if line.length == 0 {
			return frame{value: max(record.value, line.value)}
		}
		if s.start.Match(rest[:line.value]) {
			break
		}
		record = frame{value: record.length + line.value, length: record.length + line.length, unfinished: line.unfinished}
	}
	return record
}

func (s startLines) seek(f *File, r Range) (*window, error) {
	w, err := s.ends.seek(f, r)
	if w == nil {
		return nil, err
	}
	lines := &frames{file: f, w: w, framing: framing{frame: s.ends.frame}}
	for w.stored(w.pos-1) < r.End {
		line, err := lines.frame()
		if err != nil {
			w.close()
			return nil, ignoreEOF(err)
		}
		if s.start.Match(w.data()[:line.value]) {
			break
		}
		w.advance(line.length)
	}
	return w, nil
}

// blanks are the bytes of lines that look empty.
const blanks = " \t\r\n"

// countedLines makes a record of every n lines.
type countedLines struct {
	ends lineEnds
	n    int64
}

func (c countedLines) frame(data []byte, atEOF bool) frame {
	var record frame
	for have := range c.n {
		rest := data[record.length:]
		if len(rest) == 0 && atEOF {
			if len(bytes.Trim(data, blanks)) == 0 {
				return frame{length: len(data), padding: true}
			}
			record.unfinished = true
			record.fault = fmt.Errorf("the file ends after %d of a record's %d lines", have, c.n)
			break
		}
		line := c.ends.frame(rest, atEOF)
		if line.length == 0 {
			return frame{value: record.length + line.value}
		}
		record = frame{value: record.length + line.value, length: record.length + line.length, unfinished: line.unfinished}
	}
	return record
}
