package result

import (
	"slices"
	"strings"
	"unicode/utf8"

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
	// Latin1 is set only in the stored form, if some of this text is not UTF-8, which
	// JSON cannot hold. Each character then stands for one byte.
	Latin1 bool `json:"latin1,omitempty"`
}

// stored returns the dialect in a form that JSON keeps exactly.
func (d *Dialect) stored() *Dialect {
	if d == nil || utf8.ValidString(strings.Join(append([]string{d.Separator, d.Quote, d.Escape, d.HeaderMatch}, d.Header...), " ")) {
		return d
	}
	return d.recoded(true, func(text string) string {
		var characters []rune
		for _, b := range []byte(text) {
			characters = append(characters, rune(b))
		}
		return string(characters)
	})
}

// exact undoes stored.
func (d *Dialect) exact() *Dialect {
	if d == nil || !d.Latin1 {
		return d
	}
	return d.recoded(false, func(text string) string {
		var bytes []byte
		for _, character := range text {
			bytes = append(bytes, byte(character))
		}
		return string(bytes)
	})
}

func (d *Dialect) recoded(latin1 bool, recode func(string) string) *Dialect {
	header := slices.Clone(d.Header)
	for i, name := range header {
		header[i] = recode(name)
	}
	return &Dialect{recode(d.Separator), recode(d.Quote), recode(d.Escape), header, recode(d.HeaderMatch), latin1}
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
