package reader

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"weak"

	"mrfs/internal/format/dialect"
	"mrfs/internal/format/rows"
)

// This file holds what the formats share whose files name and type their columns.

var typedKeys = []string{"as", "columns"}

// A typedFile is what such a file's header or footer says.
type typedFile struct {
	columns []rows.Field
	groups  []Group
	// open gives the rows of a range.
	open func(v rows.View, r Range) (rowReader, error)
}

type rowReader interface {
	// read puts a row's text in the memory of rec.Value, and says where it is stored.
	read(rec *Record) error
	Close()
}

// A typedCache keeps a typedFile only while it is in use. A job keeps each of its Files to
// its end, and the footers of thousands would add up to gigabytes.
type typedCache struct {
	mu   sync.Mutex
	file weak.Pointer[typedFile]
}

func (f *File) openTyped() (*typedFile, error) {
	f.typed.mu.Lock()
	defer f.typed.mu.Unlock()
	if t := f.typed.file.Value(); t != nil {
		return t, nil
	}
	t, err := f.format.openTyped(f.src)
	if err != nil {
		return nil, f.containerError(err)
	}
	f.typed.file = weak.Make(t)
	return t, nil
}

// formatSignedAs finds the format whose signature a file's name promises, or nil.
func formatSignedAs(name string) *format {
	for _, f := range formats {
		if f.signedExt != "" && strings.EqualFold(path.Ext(name), f.signedExt) {
			return f
		}
	}
	return nil
}

// damagedFormat is for a file without a signature. One that was cut short or overwritten
// goes by its name, so that its format reports the damage. Misnamed text stays text.
func damagedFormat(name string, head []byte) *format {
	const shortestMagic = 4
	if len(head) < shortestMagic || firstBinaryByte(head) >= 0 {
		return formatSignedAs(name)
	}
	return nil
}

func validateTyped(o Options) error {
	if _, err := rows.ParseNames(o.Columns); err != nil {
		return fmt.Errorf("columns: %w", err)
	}
	return oneOf("as", o.As, rows.Styles()...)
}

func requireTyped(o Options) error {
	if o.Table && o.style() == rows.JSON {
		return errors.New("table needs rows under a header, and as=jsonl has none; use as=csv or as=tsv, or leave out table")
	}
	return nil
}

func (o Options) style() rows.Style {
	if o.As == "" && o.Table {
		return rows.CSV
	}
	return rows.StyleNamed(o.As)
}

func (f *File) view() rows.View {
	names, _ := rows.ParseNames(f.opts.Columns)
	return rows.View{Style: f.opts.style(), Columns: names, Path: f.src.Name, MaxRow: f.opts.maxRecord()}
}

// A Column is one that the rows of a Parquet or Avro file show.
type Column struct {
	Name string
	// Type is spelled as in out-schema. It is empty for a named column that the file lacks.
	Type string
}

// Columns is nil unless the format is [Traits.Typed].
func (f *File) Columns() ([]Column, error) {
	if !f.format.Typed {
		return nil, nil
	}
	t, err := f.openTyped()
	if err != nil {
		return nil, err
	}
	names, types := f.view().Columns, map[string]string{}
	if names == nil {
		names = rows.Names(t.columns)
	}
	for _, c := range t.columns {
		types[c.Name] = cmp.Or(types[c.Name], fmt.Sprint(c.Type))
	}
	columns := make([]Column, len(names))
	for i, name := range names {
		columns[i] = Column{name, types[name]}
		if _, found := rows.Directory(f.src.Name, name); found && types[name] == "" {
			columns[i].Type = rows.Type{Kind: rows.KindString}.String()
		}
	}
	return columns, nil
}

// A Group is rows that are stored together in [Start, End), and share an anchor.
type Group struct{ Start, End, Anchor, Rows int64 }

// Groups is nil unless the file lists them, as Parquet does its row groups. The caller must not change it.
func (f *File) Groups() ([]Group, error) {
	if !f.format.Typed {
		return nil, nil
	}
	t, err := f.openTyped()
	if err != nil {
		return nil, err
	}
	return t.groups, nil
}

// readTypedTraits finds the dialect and the header of rows that show as CSV or TSV.
func (f *File) readTypedTraits() error {
	t, err := f.openTyped()
	v := f.view()
	if err != nil || v.Style == rows.JSON {
		return err
	}
	names := v.Columns
	if names == nil {
		names = rows.Names(t.columns)
	}
	f.dialect = Dialect{Input: dialect.CSV, Width: len(names), SeparatorGiven: true, QuotingGiven: true}
	if v.Style == rows.TSV {
		f.dialect.Input, f.dialect.Backslashed = dialect.Dialect{Separator: "\t", OneLine: true}, true
	}
	if f.opts.Header != "repeat" && f.opts.Header != "drop" {
		return nil
	}
	header := &Header{Value: v.Style.Header(names), Names: names}
	s := f.newScanner(&typedRows{}, Range{})
	s.record.Value = header.Value
	header.Text, err = s.render(nil)
	f.header = header
	return err
}

// typedRows gives each row as the text that it shows as. Its offsets are those of its
// row group or block.
type typedRows struct {
	file *File
	// typed keeps the cache filled for the file's other ranges.
	typed *typedFile
	rowReader
}

func scanTyped(f *File, r Range) (records, error) {
	t, err := f.openTyped()
	if err != nil {
		return nil, err
	}
	reader, err := t.open(f.view(), r)
	if err != nil {
		return nil, f.containerError(err)
	}
	return &typedRows{f, t, reader}, nil
}

func (s *typedRows) next(rec *Record) error {
	if err := s.read(rec); err != nil {
		return s.file.containerError(err)
	}
	rec.Offset = rec.Start
	return nil
}

func (*typedRows) appendText(dst []byte, rec *Record) []byte { return append(dst, rec.Value...) }

func (s *typedRows) close() { s.Close() }
