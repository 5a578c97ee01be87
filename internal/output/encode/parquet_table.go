package encode

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"mrfs/internal/format/dialect"
	"mrfs/internal/format/parquet"
	"mrfs/internal/format/rows"
)

// A parquetTable writes one Parquet file from a header and the rows under it.
type parquetTable struct {
	dialect.Cutter
	output *Output
	out    io.Writer
	// columns are out-schema's, or else the header's, as strings.
	columns []rows.Field
	file    *parquet.Writer // nil until the header has come
	failed  error

	fields dialect.Fields
	// columnOf has each field's index in columns and values.
	columnOf  []int
	values    [][]byte
	unescaped []byte
}

func newParquetTable(o *Output, columns []rows.Field, out io.Writer) *parquetTable {
	t := &parquetTable{output: o, out: out, columns: columns}
	t.Cutter = dialect.Cutter{Rules: o.Dialect.Rules, End: o.Dialect.End, Header: t.start, Row: t.add}
	return t
}

func (t *parquetTable) start(h dialect.Header) (err error) {
	t.fields.Dialect = h.Dialect
	var names []string
	if h.Row != "" {
		names = h.Names()
	}
	indexOf, allStrings := map[string]int{}, t.columns == nil
	for i, name := range names {
		if t.backslashed() {
			names[i] = string(rows.UnescapeTSV(nil, []byte(name)))
		}
		if allStrings {
			t.columns = append(t.columns, rows.Field{Name: names[i], Type: rows.Type{Kind: rows.KindString}})
		}
	}
	for i, c := range t.columns {
		indexOf[c.Name] = i
	}
	taken := make([]bool, len(t.columns))
	for _, name := range names {
		i, known := indexOf[name]
		if !known {
			// As wherever a column is named, letter case and blanks matter only if they must.
			i = slices.IndexFunc(t.columns, func(c rows.Field) bool { return strings.EqualFold(c.Name, strings.TrimSpace(name)) })
			known = i >= 0
		}
		switch {
		case !utf8.ValidString(name):
			return fmt.Errorf("the header's column %.200q is not UTF-8; read the input with its --encoding", name)
		case !known:
			return fmt.Errorf("the header's column %.200q is not in out-schema; add it there, or leave it out of the rows", name)
		case taken[i]:
			return fmt.Errorf("the header has two columns called %.200q, and Parquet's readers go by name; rename one", name)
		}
		taken[i], t.columnOf = true, append(t.columnOf, i)
	}
	t.values = make([][]byte, len(t.columns))
	t.file, err = parquet.NewWriter(t.out, t.columns, t.output.Compress)
	return err
}

func (t *parquetTable) isTSV() bool { return t.fields.Separator == "\t" }

// backslashed reports whether the rows have the escapes of as=tsv. In any other TSV, a backslash is data.
func (t *parquetTable) backslashed() bool { return t.Rules.Backslashed && t.isTSV() }

func (t *parquetTable) add(row, _ []byte) error {
	t.fields.Cut(row)
	switch n := t.fields.Len(); {
	case n == len(t.columnOf):
	case len(bytes.TrimSpace(row)) == 0:
		return nil
	default:
		return fmt.Errorf("%.80q has %d fields, and the header has %d", row, n, len(t.columnOf))
	}
	// With room for the whole row, earlier values do not move.
	t.unescaped = slices.Grow(t.unescaped[:0], len(row))
	for i, column := range t.columnOf {
		t.values[column] = t.value(i, t.columns[column].Kind)
	}
	return t.file.AppendFields(t.values)
}

// value is nil for a null: an empty field without quotes, or \N where rows are TSV or have
// a backslash for their escape. TSV has no other way to write an empty string.
func (t *parquetTable) value(i int, kind rows.Kind) []byte {
	written := t.fields.From(i)
	if i+1 < t.fields.Len() {
		written = written[:len(written)-len(t.fields.Separator)-len(t.fields.From(i+1))]
	}
	value := t.fields.Value(i)
	if kind != rows.KindString && kind != rows.KindJSON {
		value = bytes.Trim(value, " ")
	}
	switch mayBeEmpty := kind == rows.KindString || kind == rows.KindBinary; {
	case string(written) == rows.TSV.Null() && (t.isTSV() || t.fields.Escape == '\\'):
		return nil
	case len(value) == 0 && mayBeEmpty && (len(written) > 0 || t.isTSV()):
		return []byte{}
	case len(value) == 0:
		return nil
	case t.backslashed():
		start := len(t.unescaped)
		t.unescaped = rows.UnescapeTSV(t.unescaped, value)
		return t.unescaped[start:]
	}
	return value
}

func (t *parquetTable) Write(p []byte) (n int, err error) {
	if t.failed == nil {
		n, t.failed = t.Cutter.Write(p)
	}
	return n, t.failed
}

// Close gives a file that got no header the input's, since readers refuse one with no columns.
func (t *parquetTable) Close() error {
	if t.failed != nil {
		return t.failed
	}
	err := t.Cutter.Close()
	if t.file == nil && err == nil {
		h := dialect.Header{}
		if t.columns == nil {
			h.Row = t.output.Dialect.InputHeader
			h.Dialect = t.Rules.DialectOf([]byte(h.Row))
		}
		err = t.start(h)
	}
	if t.file == nil {
		return err
	}
	return cmp.Or(err, t.file.Close())
}
