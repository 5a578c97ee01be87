package result

import (
	"slices"

	"mrfs/internal/format/dialect"
)

// Rows says how to read a result whose files all hold the same kind of rows. Its
// values are those of the input options with these names.
type Rows struct {
	Format  string   `json:"format,omitempty"`
	Dialect *Dialect `json:"dialect,omitempty"`
}

// A Dialect has a Header only if each file starts with one, as under table.
type Dialect struct {
	Separator   string   `json:"separator,omitempty"`
	Quote       string   `json:"quote"`
	Escape      string   `json:"escape,omitempty"`
	Header      []string `json:"header,omitempty"`
	HeaderMatch string   `json:"header_match,omitempty"`
}

// RowsOf describes rows under this header, which may have only its Dialect.
func RowsOf(h dialect.Header, headerMatch string) Rows {
	d := h.Dialect
	if d == (dialect.Dialect{}) {
		return Rows{}
	}
	rows := Rows{"csv", &Dialect{Separator: d.Separator, Quote: "none"}}
	if d.OneLine {
		rows.Format = "text"
	}
	if d.Quote != 0 {
		rows.Dialect.Quote = string([]byte{d.Quote})
	}
	if d.Escape != 0 {
		rows.Dialect.Escape = string([]byte{d.Escape})
	}
	if h.Row != "" {
		rows.Dialect.Header = h.Names()
	}
	if h.Above != "" {
		rows.Dialect.HeaderMatch = headerMatch
	}
	return rows
}

// ReadAlike reports whether both are read with the same options.
func (r Rows) ReadAlike(other Rows) bool {
	a, b := r.Dialect, other.Dialect
	if a == nil || b == nil {
		return a == b
	}
	return r.Format == other.Format && (a.Header == nil) == (b.Header == nil) &&
		a.Separator == b.Separator && a.Quote == b.Quote && a.Escape == b.Escape && a.HeaderMatch == b.HeaderMatch
}

// Equal reports whether they have the same columns, too.
func (r Rows) Equal(other Rows) bool {
	return r.ReadAlike(other) && (r.Dialect == nil || slices.Equal(r.Dialect.Header, other.Dialect.Header))
}
