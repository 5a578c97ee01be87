package shuffle

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"mrfs/internal/format/dialect"
)

// This file is the shuffle of rows, whose key and value are columns and which stay
// whole. It serves table, key-by, and a built-in reducer that names its column.

// tabs parts fields as the shuffle of lines does, and knows no quotes.
var tabs = dialect.Dialect{Separator: "\t", OneLine: true}

// columns are the options' columns as they lie in one stream of rows. They count from 0.
type columns struct {
	order
	key   []int
	value int // -1 unless a built-in reducer needs one
	// last is the highest that a row must have.
	last   int
	picker *dialect.Picker
	// result is the dialect of a built-in reducer's lines.
	result dialect.Dialect
}

// ByColumns reports whether records are rows of a dialect, which may hold line ends.
func (o Options) ByColumns() bool {
	_, column := o.builtin()
	return o.Table || o.KeyBy != "" || column != ""
}

// keyColumns is KeyBy, or else as many leading columns as KeyFields says.
func (o Options) keyColumns() []string {
	const most = 1 << 16 // more than any table has
	key := listed(o.KeyBy)
	for i := 1; o.KeyBy == "" && i <= min(max(o.KeyFields, 1), most); i++ {
		key = append(key, strconv.Itoa(i))
	}
	return key
}

// givenDialect is the zero Dialect if a stream's first row is to decide.
func (o Options) givenDialect() dialect.Dialect {
	input := o.Rows.Input
	switch {
	case o.Table, input.Separator != "" && !input.OneLine:
		return dialect.Dialect{}
	case o.Rows.SeparatorGiven:
		return input
	}
	return tabs
}

// findColumn needs no header for a number.
func findColumn(h dialect.Header, option, column string) (int, error) {
	if h.Row != "" {
		i, err := h.Column(column)
		if err != nil {
			err = fmt.Errorf("%s: %w", option, err)
		}
		return i, err
	}
	if fieldNumber(column) == 0 {
		return 0, fmt.Errorf("%s: %q is not a column's number from 1; a name needs --table", option, column)
	}
	return fieldNumber(column) - 1, nil
}

// findColumns takes a header without a Row for rows that have none.
func (o Options) findColumns(h dialect.Header, warn func(string)) (*columns, error) {
	c := &columns{value: -1, result: h.Dialect}
	for _, column := range o.keyColumns() {
		i, err := findColumn(h, "key-by", column)
		if err != nil {
			return nil, err
		}
		c.key = append(c.key, i)
	}
	width := 0
	if h.Row != "" {
		width = len(h.Names())
	} else {
		c.result = dialect.Dialect{Separator: "\t", Quote: h.Dialect.Quote, OneLine: true}
	}
	c.picker = dialect.NewPicker(o.Rows, h.Dialect, width, warn)
	err := cmp.Or(o.findValue(c, h, width), o.findOrder(c, h))
	c.last = max(slices.Max(c.key), c.value)
	return c, err
}

func (o Options) findValue(c *columns, h dialect.Header, width int) (err error) {
	switch name, column := o.builtin(); {
	case name == "" || name == Count:
	case column != "":
		c.value, err = findColumn(h, name, column)
	case o.KeyBy == "" && width > len(c.key):
		c.value = len(c.key)
	case width == 2 && len(c.key) == 1:
		c.value = 1 - c.key[0]
	default:
		err = fmt.Errorf("%[1]s needs a column beside the key; name it, as in --reduce '%[1]s 2'", name)
	}
	return err
}

func (o Options) findOrder(c *columns, h dialect.Header) error {
	terms, err := parseSort(o.Sort, o.Table)
	if err != nil {
		return err
	}
	for i, t := range terms {
		column, err := findColumn(h, "sort", t.column)
		if err != nil && o.Builtin() && ":"+t.column == o.builtinName() {
			return fmt.Errorf("--sort %s with %s: %w", o.Sort, o.Reduce, errSortsResults)
		} else if err != nil {
			return err
		}
		terms[i].field = column + 1
	}
	inKey := func(field int) bool { return slices.Contains(c.key, field-1) }
	// A command must get each key's rows together, so the key comes before any other term.
	if !o.Builtin() && (len(terms) == 0 || o.KeyBy != "" && o.Reduce+o.Combiner != "") {
		at := len(terms)
		if i := slices.IndexFunc(terms, func(t sortTerm) bool { return !inKey(t.field) }); i >= 0 {
			at = i
		}
		for _, column := range c.key {
			if !slices.ContainsFunc(terms[:at], func(t sortTerm) bool { return t.field == column+1 }) {
				terms, at = slices.Insert(terms, at, sortTerm{field: column + 1}), at+1
			}
		}
	}
	c.order, err = o.arrange(terms, inKey, len(slices.Compact(slices.Sorted(slices.Values(c.key)))))
	return err
}

// resultHeader is what a reducer reads first or, if it is built in, writes first.
func (o Options) resultHeader(h dialect.Header) (dialect.Header, error) {
	if h.Row == "" || !o.Builtin() {
		return h, nil
	}
	c, err := o.findColumns(h, nil)
	if err != nil {
		return h, err
	}
	var row []byte
	for _, i := range c.key {
		row = append(h.Dialect.AppendField(row, []byte(h.Names()[i])), h.Dialect.Separator...)
	}
	return dialect.Header{Row: string(row) + o.builtinName()[1:], Dialect: h.Dialect}, nil
}

// cutRow finds a row's fields. Lines that are parted by TABs may lack any.
func (l *layout) cutRow(row []byte) error {
	fields, last := l.columns.picker, l.columns.last
	fields.Cut(row)
	l.notes.Widest = max(l.notes.Widest, fields.Len())
	if fields.Len() <= last && fields.Dialect != tabs {
		return fields.Need(last)
	}
	return nil
}

// rowRecord turns the row that was cut into a record, which lies in l.made. Its body is as
// given or, for a built-in reducer, the key as it will be printed, a TAB and the value.
func (l *layout) rowRecord(body []byte) (data []byte, keyLen int, err error) {
	c := l.columns
	fields := c.picker
	start := len(l.made)
	data, cutLen := l.made, 0
	for i := range l.terms {
		data = l.appendTerm(data, &l.terms[i], fields.Value(l.terms[i].field-1))
		if i+1 == l.undivided {
			cutLen = len(data) - start
		}
	}
	var key []byte
	if l.reduce != "" || l.partitions > 1 {
		key = l.line[:0]
		for i, column := range c.key {
			value := fields.Value(column)
			if l.reduce != "" {
				data = appendText(data, value)
			}
			if i > 0 {
				key = append(key, c.result.Separator...)
			}
			key = c.result.AppendField(key, value)
		}
		l.line = key
	}
	data = l.endSortKey(data, key, cutLen)
	keyLen = len(data) - start
	switch {
	case l.reduce == "":
		data = append(data, body...)
	case c.value < 0:
		data = append(data, key...)
	default:
		value := bytes.TrimSpace(fields.Value(c.value))
		if bytes.IndexByte(value, '\t') >= 0 {
			return nil, 0, l.notANumber(value, key)
		}
		data = append(append(append(data, key...), '\t'), value...)
	}
	l.made = data
	return data[start:], keyLen, nil
}
