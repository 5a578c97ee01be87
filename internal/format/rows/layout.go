package rows

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
)

// A View says how to show the rows of one file.
type View struct {
	Style Style
	// Columns are those to show, in order. If nil, they are the file's own.
	Columns []string
	// Path is the file's. Its NAME=VALUE directories are columns that may be named.
	Path string
	// MaxRow is the most bytes that a row may show as.
	MaxRow int64
}

// A Layout is the text of a row around its stored values. In JSON, the columns id and
// year of year=2024/a.parquet are one cell, whose Before is `{"id":`, and the End
// `,"year":"2024"}`.
type Layout struct {
	Cells []Cell
	End   string
	// Names are those of the columns shown.
	Names []string
}

// A Cell is the place of a stored value.
type Cell struct {
	Before string
	// Field is an index into the file's columns.
	Field int
}

// Layout places the columns of a file that has these. One that the file and its
// directories both lack is null.
func (v View) Layout(stored []Field) (Layout, error) {
	l := Layout{Names: v.Columns}
	if v.Columns == nil {
		l.Names = Names(stored)
	}
	fieldOf := make(map[string]int, len(stored))
	for i, f := range slices.Backward(stored) {
		fieldOf[f.Name] = i
	}
	var text []byte
	for i, name := range l.Names {
		if v.Style == JSON {
			text = append(text, FieldKey(name, i == 0)...)
		} else if i > 0 {
			text = append(text, v.Style.Separator())
		}
		field, isStored := fieldOf[name]
		if v.Columns == nil {
			field = i // two may have one name
		}
		if isStored {
			l.Cells, text = append(l.Cells, Cell{string(text), field}), text[:0]
			continue
		}
		var err error
		if text, err = v.appendDirectory(text, name); err != nil {
			return l, fmt.Errorf("the directory of column %q: %w", name, err)
		}
	}
	switch l.End = string(text); {
	case v.Style == JSON && len(l.Names) == 0:
		l.End = "{}"
	case v.Style == JSON:
		l.End += "}"
	}
	return l, nil
}

// hiveNull is the value in the name of the directory where Hive and Spark put nulls.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

func (v View) appendDirectory(dst []byte, name string) ([]byte, error) {
	value, found := Directory(v.Path, name)
	if !found || value == hiveNull {
		return append(dst, v.Style.Null()...), nil
	}
	return v.Style.String(dst, []byte(value))
}

// Directory finds the nearest directory above a file that is called NAME=VALUE.
func Directory(file, name string) (value string, found bool) {
	for _, dir := range slices.Backward(strings.Split(path.Dir(file), "/")) {
		key, value, isPair := strings.Cut(dir, "=")
		if isPair && unescape(key) == name {
			return unescape(value), true
		}
	}
	return "", false
}

// unescape undoes the %XX with which Hive, Spark and routes write a name. A name that
// cannot be one of theirs, such as 100%, stands as it is.
func unescape(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		return plain
	}
	return name
}

// Header is the line that names the columns, in a style other than JSON.
func (s Style) Header(names []string) []byte {
	line := []byte{}
	for i, name := range names {
		if i > 0 {
			line = append(line, s.Separator())
		}
		line, _ = s.String(line, []byte(name))
	}
	return line
}
