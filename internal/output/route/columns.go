package route

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"mrfs/internal/format/dialect"
)

// A keyPicker makes a row's key of its columns. That of Column comes last and as it
// is; each of Further comes before it, behind its length. [Template.Path] reads it so.
type keyPicker struct {
	*dialect.Picker
	columns keyColumns
	key     []byte
}

// keyColumns count from 0.
type keyColumns struct {
	further []int
	column  int // -1 if there is none
	last    int
}

// findColumns needs no header for numbers.
func (d *Dialect) findColumns(h dialect.Header) (found keyColumns, err error) {
	find := func(option, column string) int {
		n, notNumber := strconv.Atoi(column)
		if notNumber == nil && !d.Table {
			found.last = max(found.last, n-1)
			return n - 1
		}
		i, missing := h.Column(column)
		if missing != nil && err == nil {
			err = fmt.Errorf("%s: %w%s", option, missing, d.columnAdvice())
		}
		found.last = max(found.last, i)
		return i
	}
	found.column = -1
	if d.Column != "" {
		found.column = find("route-by", d.Column)
	}
	for _, column := range d.Further {
		found.further = append(found.further, find("route", column))
	}
	return found, err
}

func (d *Dialect) columnAdvice() string {
	switch {
	case d.Table:
		return ""
	case d.InputHeader == "" && d.OwnHeader == "":
		return "; give its number, or add --table if the input has a header"
	}
	return "; check its name, or add --table if a command writes a header of its own"
}

func (p *keyPicker) keyOf(row []byte) ([]byte, error) {
	p.Cut(row)
	if err := p.Need(p.columns.last); err != nil {
		option := "route"
		if p.columns.last == p.columns.column {
			option = "route-by"
		}
		return nil, fmt.Errorf("%s: %w", option, err)
	}
	if len(p.columns.further) == 0 {
		return p.Value(p.columns.column), nil
	}
	p.key = p.key[:0]
	for _, column := range p.columns.further {
		value := p.Value(column)
		p.key = append(binary.LittleEndian.AppendUint32(p.key, uint32(len(value))), value...)
	}
	if p.columns.column >= 0 {
		p.key = append(p.key, p.Value(p.columns.column)...)
	}
	return p.key, nil
}

// newTableRouter routes rows by the header that comes before them.
func newTableRouter(d *Dialect, emit emitter) io.WriteCloser {
	var picker keyPicker
	var ended []byte
	header := func(h dialect.Header) (err error) {
		picker.Picker = dialect.NewPicker(d.Rules, h.Dialect, len(h.Names()), d.Warn)
		if d.picksColumns() {
			picker.columns, err = d.findColumns(h)
		} else {
			picker.columns.last = 1
			h, err = d.withoutKey(h)
		}
		if err != nil {
			return err
		}
		return d.found(h)
	}
	return &dialect.Cutter{Rules: d.Rules, End: d.End, Header: header, Row: func(row, written []byte) error {
		if picker.IsBlank(row) {
			return nil
		}
		key, err := picker.keyOf(row)
		if err != nil {
			return err
		}
		if !d.picksColumns() {
			written = written[len(row)-len(picker.From(1)):]
			row = picker.From(1)
		}
		return emit(key, withBareEnd(&ended, row, written))
	}}
}

// withoutKey is the header of rows that have lost their first column to {key}.
func (d *Dialect) withoutKey(h dialect.Header) (dialect.Header, error) {
	fields := dialect.Fields{Dialect: h.Dialect}
	fields.Cut([]byte(h.Row))
	if fields.Len() == 1 {
		return h, errors.New("route: {key} would cut off the table's only column; write {col:1}, which keeps the row whole")
	}
	h.Row = string(fields.From(1))
	if fields.Len() == 2 { // it may be a key, a TAB and a row of another dialect
		h.Dialect = d.Rules.DialectOf(fields.From(1))
	}
	return h, nil
}

// A rowRouter routes rows without the option table, when only a look at a
// writer's first row can tell whether that is a header.
type rowRouter struct {
	*Dialect
	cutter  dialect.Cutter
	headers *headerFilter
	picker  keyPicker
}

func newRowRouter(d *Dialect, emit emitter) io.WriteCloser {
	r := &rowRouter{Dialect: d, cutter: dialect.Cutter{Rules: d.Rules, End: d.End}}
	known := d.knownHeader()
	if width := len(known.Names()); width > 1 {
		r.cutter.Rules.Input, r.cutter.Rules.Width = known.Dialect, width
	}
	if d.Unchanged && d.Rules.Width == 1 && !d.Rules.Input.OneLine {
		r.cutter.Dialect = d.Rules.Input // a separator in a value makes no second column
	}
	r.headers = newHeaderFilter(d, func(header string) [][]byte {
		if d.Rules.HeaderMatch != "" {
			return d.lines(header)
		}
		return [][]byte{[]byte(header)}
	})
	r.headers.emit = func(row, written []byte) error {
		if r.picker.Picker == nil {
			if isHeader, err := r.start(row, known); isHeader || err != nil {
				return err
			}
		}
		key, err := r.picker.keyOf(row)
		if err != nil {
			return err
		}
		return emit(key, written)
	}
	r.cutter.Row = func(row, written []byte) error {
		if dialect.IsBlank(row) {
			return nil
		}
		return r.headers.take(row, written)
	}
	return filtered{&r.cutter, r.headers}
}

// start finds the columns, given the first row that is not a known header.
func (r *rowRouter) start(row []byte, header dialect.Header) (isHeader bool, err error) {
	first := dialect.Header{Row: string(row), Dialect: r.cutter.Dialect}
	passedOn := r.headers.started
	byName := slices.ContainsFunc(append([]string{cmp.Or(r.Column, "1")}, r.Further...), dialect.IsName)
	isHeader = header.Row == "" && byName || !passedOn && !r.Unchanged && r.isWrittenHeader(first, header, byName)
	if isHeader {
		header = first
	}
	if r.picker.columns, err = r.findColumns(header); err != nil {
		return false, err
	}
	// The header tells how wide rows are only if it is known to be theirs.
	width := 0
	if header.Row != "" && (byName || isHeader || passedOn || r.Unchanged) {
		width = len(header.Names())
	}
	if have := len(first.Names()); byName && have < width && !passedOn && !r.Unchanged {
		r.warn("the row %.100q has %d fields and the header in which its column was looked up %d, so that may be the wrong one; "+
			"add --table, and have the command write its header", row, have, width)
	}
	r.picker.Picker = dialect.NewPicker(r.Rules, first.Dialect, width, r.Warn)
	r.picker.Single = false
	if isHeader {
		r.passesOn(first)
	}
	return isHeader, r.found(dialect.Header{Dialect: first.Dialect})
}

// isWrittenHeader reports whether a writer's first row is a header that it has made
// of the known one. One value that happens to be a column's name is not enough.
func (r *rowRouter) isWrittenHeader(first, known dialect.Header, byName bool) bool {
	names, familiar := first.Names(), 0
	for _, name := range names {
		if _, err := known.Column(strings.TrimSpace(name)); err == nil && name != "" && dialect.IsName(name) {
			familiar++
		}
	}
	if !byName {
		return r.Repeated && familiar > 0 && familiar >= min(len(names), 2)
	}
	there, err := r.findColumns(first)
	if err != nil {
		return false
	}
	usual, err := r.findColumns(known)
	moved := there.column != usual.column || !slices.Equal(there.further, usual.further)
	reshaped := len(names) != len(known.Names())
	switch {
	case err != nil: // only this row has the column
		return true
	case r.Repeated:
		return moved || reshaped || familiar > 1
	}
	return moved && (reshaped || familiar > 1) || reshaped && familiar > 1
}

// passesOn expects a writer's own header again, if the writer reads several splits.
func (r *rowRouter) passesOn(h dialect.Header) {
	if r.Repeated {
		r.headers.anywhere = [][]byte{[]byte(h.Row)}
	}
	r.headers.sawHeader()
	if r.OwnHeader != "" && !slices.Equal(h.Names(), r.knownHeader().Names()) && r.OwnHeader == r.InputHeader {
		r.warn("the header %.100q was written, and each file gets the input's in its place; use --table, which keeps the written one", h.Row)
	}
}
