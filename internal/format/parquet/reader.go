package parquet

import (
	"io"
	"sort"

	"mrfs/internal/format/container"
	"mrfs/internal/format/rows"
)

// A Reader shows the rows of some row groups.
type Reader struct {
	// Group is the one that the last row came from.
	Group *Group
	// Expect, if set, is told of each stored range that will be read in order, until done
	// is called. Close must then follow the last row.
	Expect func(offset, length int64) (done func())

	expected []func()
	groups   []Group // those not yet begun
	left     int64   // rows of Group
	err      error

	style   rows.Style
	cells   []cell
	end     []byte
	columns []*column // by leaf; nil for one that is not shown
	maxRow  int
	// limit is the length at which the row that is being appended becomes too long.
	limit int
}

// A cell is a node that is being read, with the text that precedes its value.
type cell struct {
	before []byte
	// column is the leaf, or the first leaf below.
	column *column
	*node
	inner []cell
}

// NewReader reads the groups whose middles lie in [start, end). It touches only the
// chunks of the columns that the view shows.
func (f *File) NewReader(v rows.View, start, end int64) (*Reader, error) {
	layout, err := v.Layout(f.Columns)
	if err != nil {
		return nil, &container.Error{Cause: err}
	}
	from := func(offset int64) int {
		return sort.Search(len(f.Groups), func(i int) bool { return f.Groups[i].Middle >= offset })
	}
	maxRow := min(v.MaxRow, 1<<40)
	r := &Reader{groups: f.Groups[from(start):from(max(start, end))], style: v.Style, end: padded(layout.End), maxRow: int(maxRow)}
	if len(r.groups) == 0 {
		return r, nil
	}
	r.columns = make([]*column, len(f.leaves))
	source := &pageSource{file: f, maxPage: maxRow + container.BatchSlack}
	for _, c := range layout.Cells {
		n, style := f.nodes[c.Field], v.Style
		if n.children != nil {
			style = rows.JSON
		}
		for i := n.first; i <= n.last; i++ {
			r.columns[i] = newColumn(f.leaves[i], source, style)
			source.leafCount++
		}
		r.cells = append(r.cells, r.newCell(c.Before, n))
	}
	source.readAhead = min(max(readAheadBudget/max(source.leafCount, 1), minReadAhead), maxReadAhead)
	return r, nil
}

func (r *Reader) newCell(before string, n *node) cell {
	c := cell{before: padded(before), column: r.columns[n.first], node: n}
	for i, child := range n.children {
		key := ""
		if n.Kind == rows.KindStruct {
			key = rows.FieldKey(child.Name, i == 0)
		}
		c.inner = append(c.inner, r.newCell(key, child))
	}
	return c
}

// Append adds the next row to dst, without a line end. It returns io.EOF after the last;
// any other error is a *container.Error.
func (r *Reader) Append(dst []byte) (longer []byte, err error) {
	if r.err != nil {
		return dst, r.err
	}
	defer func() {
		if failure := recover(); failure != nil {
			r.err = caught(failure, r.Group.Start)
			longer, err = dst, r.err
		}
	}()
	if r.left == 0 && !r.nextGroup() {
		return dst, io.EOF
	}
	r.limit = len(dst) + r.maxRow
	row := r.appendRow(dst)
	r.checkLength(row)
	r.left--
	if r.left == 0 {
		r.endGroup()
	}
	return row, nil
}

func (r *Reader) nextGroup() bool {
	if len(r.groups) == 0 {
		return false
	}
	r.Group, r.groups = &r.groups[0], r.groups[1:]
	r.left = r.Group.Rows
	for i, c := range r.columns {
		if c != nil {
			c.start(r.Group.chunks[i])
		}
	}
	if r.Expect != nil {
		r.expectGroup()
	}
	return true
}

// expectGroup announces the chunks that are shown. Small neighbours go as one, since a
// request to a remote store costs more than their bytes.
func (r *Reader) expectGroup() {
	const small = 2 << 20
	r.Close()
	var from, to int64
	announce := func() {
		if to > from {
			r.expected = append(r.expected, r.Expect(from, to-from))
		}
	}
	for i, c := range r.Group.chunks {
		if r.columns[i] == nil {
			continue
		}
		if c.start != to || c.end-from > small {
			announce()
			from = c.start
		}
		to = c.end
	}
	announce()
}

// Close ends what Expect was told.
func (r *Reader) Close() {
	for _, done := range r.expected {
		done()
	}
	r.expected = nil
}

func (r *Reader) endGroup() {
	for _, c := range r.columns {
		if c != nil && !c.exhausted() {
			c.corrupt("it has more rows than its row group")
		}
	}
}

func (r *Reader) checkLength(row []byte) {
	if len(row) > r.limit {
		fail(container.ErrTooLong)
	}
}

func (r *Reader) appendRow(dst []byte) []byte {
	for i := range r.cells {
		cell := &r.cells[i]
		dst = appendShort(dst, cell.before)
		if cell.inner != nil {
			dst = r.appendNested(dst, cell)
			continue
		}
		// This is peek and text, written out: they are too long for the compiler to inline.
		c, text := cell.column, cell.column.null
		if c.at == len(c.definitions) {
			c.readLevels()
		}
		if c.definitions[c.at] == cell.present {
			if c.nextValue == len(c.spans) {
				c.readValues()
			}
			text = c.readyText()
		}
		c.at++
		dst = appendShort(dst, text)
	}
	return appendShort(dst, r.end)
}

// appendNested appends a whole column's list, map or struct.
func (r *Reader) appendNested(dst []byte, c *cell) []byte {
	if c.column.peek() < c.present {
		r.skip(c, 0)
		return append(dst, r.style.Null()...)
	}
	return r.style.Nested(r.appendJSON(dst, c, 0), len(dst))
}

// appendJSON appends a value, whose first entries have this repetition level.
func (r *Reader) appendJSON(dst []byte, c *cell, repetition int32) []byte {
	if c.inner == nil {
		switch level := c.column.step(repetition); {
		case level == c.present:
			return appendShort(dst, c.column.text())
		case level < c.least:
			c.column.corrupt(levelsDisagree)
		}
		return append(dst, "null"...)
	}
	level := c.column.peek()
	switch {
	case level < c.present:
		r.skip(c, repetition)
		return append(dst, "null"...)
	case c.Kind == rows.KindStruct:
		for i := range c.inner {
			dst = r.appendJSON(appendShort(dst, c.inner[i].before), &c.inner[i], repetition)
		}
		return append(dst, '}')
	}
	opening, closing := byte('['), byte(']')
	if c.Kind == rows.KindMap {
		opening, closing = '{', '}'
	}
	if level == c.present {
		r.skip(c, repetition)
		return append(dst, opening, closing)
	}
	dst = r.appendEntry(append(dst, opening), c, repetition)
	for c.column.continues(c.repeat) {
		r.checkLength(dst)
		dst = r.appendEntry(append(dst, ','), c, c.repeat)
	}
	return append(dst, closing)
}

// appendEntry appends a list's element, or a map's key and value.
func (r *Reader) appendEntry(dst []byte, c *cell, repetition int32) []byte {
	start := len(dst)
	dst = r.appendJSON(dst, &c.inner[0], repetition)
	if c.Kind == rows.KindMap {
		r.checkLength(dst) // each map that is a key doubles the backslashes in those within it
		dst = r.appendJSON(rows.Key(dst, start), &c.inner[1], repetition)
	}
	return dst
}

const levelsDisagree = "it disagrees with its neighbours on what is null or empty"

// skip passes over a null or empty value, for which each leaf below has one entry.
func (r *Reader) skip(c *cell, repetition int32) {
	level := c.column.peek()
	for _, below := range r.columns[c.first : c.last+1] {
		if below.step(repetition) != level || level < c.least {
			below.corrupt(levelsDisagree)
		}
	}
}
