package dialect

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"mrfs/internal/base/offheap"
)

// MaxRow bounds the memory that one unfinished row can take.
const MaxRow = 256 << 20

var (
	bom              = []byte("\xef\xbb\xbf")
	errUnclosedQuote = errors.New("a quote is never closed")
)

// A Cutter cuts what is written to it into rows, and drops a BOM. The functions
// that it calls must keep nothing that they are given.
type Cutter struct {
	Rules Rules
	// End is the byte that ends a row: LF, or NUL, which no quote hides.
	End byte
	// Dialect, if it is not set, is decided by the first line that is not blank.
	// Blank lines before that one are dropped.
	Dialect Dialect
	// Header, if set, gets the first record, which is then no row.
	Header func(Header) error
	// Row gets each row twice: less its line end, and as written.
	Row func(row, written []byte) error
	// Rows, if set, may get many rows at once in place of Row, each ended by a bare LF.
	Rows func(rows []byte) error

	pending offheap.Buffer
	tried   int // the length of pending when it last had no whole row
	count   int64

	begun, inBody bool
	matcher       *regexp.Regexp
	above, names  []byte // the lines so far that match it
}

// Write implements [io.Writer]. An error names the record by its number.
func (c *Cutter) Write(p []byte) (int, error) {
	rest := p
	for c.pending.Len() > 0 && len(rest) > 0 {
		// Taking as much again as is held keeps the search of a long row linear.
		n := min(max(c.pending.Len(), 256), len(rest))
		if err := c.pending.Append(rest[:n]); err != nil {
			return 0, err
		}
		rest = rest[n:]
		if c.pending.Len() < min(2*c.tried, MaxRow+1) {
			continue
		}
		left, err := c.cut(c.pending.Bytes())
		if len(left) <= n {
			rest, left = p[len(p)-len(rest)-len(left):], nil
		}
		if err := cmp.Or(err, c.hold(left)); err != nil {
			return 0, err
		}
	}
	if len(rest) > 0 {
		left, err := c.cut(rest)
		if err := cmp.Or(err, c.hold(left)); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// hold makes data, which may be the end of what is pending, all that is.
func (c *Cutter) hold(data []byte) error {
	c.tried = len(data)
	if len(data) == 0 {
		c.pending.Free()
	}
	c.pending.Reset()
	return c.pending.Append(data)
}

// Close ends an unfinished last row.
func (c *Cutter) Close() error {
	defer c.pending.Free()
	left, err := c.cut(c.pending.Bytes())
	if err == nil && len(left) > 0 && left[len(left)-1] != c.End {
		if err := cmp.Or(c.hold(left), c.pending.Append([]byte{c.End})); err != nil {
			return err
		}
		left, err = c.cut(c.pending.Bytes())
	}
	switch {
	case err != nil:
		return err
	case len(left) > 0 && c.Dialect.escaped(left, len(left)-1):
		return c.failed(errors.New("the last line end is escaped, so the row never ends"))
	case len(left) > 0:
		return c.failed(fmt.Errorf("%w, in %.100q", errUnclosedQuote, left))
	case !c.inBody && c.names != nil:
		return c.begin(c.names)
	}
	return nil
}

// A numberedError names its record.
type numberedError struct{ error }

func (e numberedError) Unwrap() error { return e.error }

// failed keeps the number that a later Cutter gave, which may have got many rows from this one at once.
func (c *Cutter) failed(err error) error {
	if errors.As(err, new(numberedError)) {
		return err
	}
	return numberedError{fmt.Errorf("record %d: %w", c.count+1, err)}
}

// cut passes on the whole rows at the start of data, and returns what is left.
func (c *Cutter) cut(data []byte) (left []byte, err error) {
	if !c.inBody {
		data, err = c.cutStart(data)
	}
	if c.inBody && err == nil {
		data, err = c.cutRows(data)
	}
	switch {
	case err != nil || len(data) <= MaxRow:
		return data, err
	case bytes.IndexByte(data, c.End) >= 0:
		return nil, c.failed(fmt.Errorf("%w within %d MiB", errUnclosedQuote, MaxRow>>20))
	}
	return nil, c.failed(fmt.Errorf("longer than %d MiB", MaxRow>>20))
}

func (c *Cutter) trim(row []byte) []byte {
	if c.End == '\n' {
		return c.Dialect.TrimCR(row)
	}
	return row
}

// cutStart reads until the dialect and any header are known.
func (c *Cutter) cutStart(data []byte) (left []byte, err error) {
	if c.Header != nil && c.Rules.HeaderMatch != "" && c.matcher == nil {
		if c.matcher, err = regexp.Compile(c.Rules.HeaderMatch); err != nil {
			return nil, err
		}
	}
	for {
		end := bytes.IndexByte(data, c.End)
		if end < 0 {
			return data, nil
		}
		if !c.begun {
			c.begun, data = true, bytes.TrimPrefix(data, bom)
			continue
		}
		line := c.trim(data[:end])
		switch {
		case c.matcher != nil && len(line) > 0 && c.matcher.Match(line):
			if c.names != nil {
				c.above = append(append(c.above, c.names...), c.End)
			}
			if c.names = append(c.names[:0], line...); len(c.above) > MaxRow {
				return nil, c.failed(fmt.Errorf("the header is longer than %d MiB; check --header-match", MaxRow>>20))
			}
		case c.names != nil:
			return data, c.begin(c.names)
		case c.Header == nil && c.Dialect != Dialect{}:
			c.inBody = true
			return data, nil
		case !IsBlank(line):
			return c.cutFirstRow(data, end)
		}
		data = data[end+1:]
		c.count++
	}
}

// cutFirstRow is given where the row's first line ends.
func (c *Cutter) cutFirstRow(data []byte, end int) (left []byte, err error) {
	if c.End == '\n' {
		d := c.Rules.DialectOf(c.trim(data[:end]))
		if d.Width(data[:end]) == 1 {
			d.Separator = "" // it may first show after a quoted line break
		}
		if end = d.RowEnd(data, IndexLF).At; end < 0 {
			return data, nil
		}
	}
	if err := c.begin(c.trim(data[:end])); err != nil || c.Header == nil {
		return data, err
	}
	c.count++
	return data[end+1:], nil
}

func (c *Cutter) begin(firstRow []byte) error {
	c.inBody, c.Dialect = true, c.Rules.DialectOf(firstRow)
	if c.Header == nil {
		return nil
	}
	return c.Header(Header{Above: string(c.above), Row: string(firstRow), Dialect: c.Dialect})
}

func (c *Cutter) cutRows(data []byte) (left []byte, err error) {
	d := &c.Dialect
	linesAreRows := c.End != '\n' || d.OneLine || !d.hasSpecial(data, false)
	for len(data) > 0 {
		if c.Rows != nil && c.End == '\n' {
			if length, count := d.WholeRows(data, true); length > 0 {
				if err := c.Rows(data[:length]); err != nil {
					return nil, c.failed(err)
				}
				data, c.count = data[length:], c.count+count
			}
		}
		var end int
		if linesAreRows {
			end = bytes.IndexByte(data, c.End)
		} else {
			end = d.RowEnd(data, IndexLF).At
		}
		if end < 0 {
			break
		}
		if err := c.Row(c.trim(data[:end]), data[:end+1]); err != nil {
			return nil, c.failed(err)
		}
		data = data[end+1:]
		c.count++
	}
	return data, nil
}
